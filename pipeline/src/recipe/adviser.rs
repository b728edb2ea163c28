//! The settings of a second opinion, which comes between the first pass and the rounds.

use serde::{Deserialize, Serialize};
use textassay_core::options::within;
use textassay_core::{Options, PROMPTED_CHECKPOINT, Result};

/// How an error about the adviser begins.
pub const WITHOUT_ADVISER: &str =
    "the adviser (the recipes `teacher`, `fast` and `balanced` need none)";

#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Adviser {
    /// A finished classifier or an instruction-tuned model.
    pub model: String,
    /// What its logits count beside the teacher's calibrated ones. Unless set, it follows the evidence.
    pub weight: Option<f32>,
    /// It reads the rows that the teacher is least sure of, up to about this many tokens.
    pub max_tokens: u64,
    /// What the students' weights are multiplied by once it has joined, since less is left to mend.
    pub students: f32,
    #[serde(flatten)]
    pub options: Options,
}

impl Default for Adviser {
    fn default() -> Self {
        Self {
            model: PROMPTED_CHECKPOINT.to_owned(),
            weight: None,
            max_tokens: 2_000_000,
            students: 0.4,
            options: Options::new(),
        }
    }
}

impl Adviser {
    /// A smaller corpus cannot show whether an adviser understands the task, nor is it worth a download.
    pub const MIN_ROWS: usize = 40;
    /// Every row is read with the names of all the classes, and a small model loses its way among more.
    pub const MOST_CLASSES: usize = 20;

    pub fn check_ranges(&self) -> Result<()> {
        within("adviser.weight", self.weight.unwrap_or(0.0), 0.0..=100.0)?;
        within("adviser.students", self.students, 0.0..=1.0)?;
        within("adviser.max_tokens", self.max_tokens, 1..=i64::MAX as u64)
    }
}
