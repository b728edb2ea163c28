//! The settings of one round: stages 4 to 6. Each round's result is the next one's teacher.

use serde::{Deserialize, Serialize};
use textassay_core::options::within;
use textassay_core::{Options, Result};

use crate::Texts;
use crate::texts::Draw;

/// A sample that `max_share` limits still has this many rows, if the corpus does.
const MIN_SAMPLE: usize = 2000;

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Round {
    pub select: Option<Select>,
    pub augment: Option<Augment>,
    pub student: Student,
    pub loss: Option<Loss>,
    pub blend: Option<Blend>,
}

impl Round {
    /// Whether the teacher is spared the rows that this round's student is sure of.
    pub fn is_cascade(&self) -> bool {
        self.blend.as_ref().is_some_and(|blend| blend.unsure.is_some())
    }

    pub fn check_ranges(&self) -> Result<()> {
        if let Some(select) = &self.select {
            within("select.share", select.share.unwrap_or(1.0), 0.001..=1.0)?;
            within("select.max_share", select.max_share, 0.0..=1.0)?;
            within("select.min_rows", select.min_rows, 2..=select.max_rows)?;
        }
        if let Some(augment) = &self.augment {
            within("augment.copies", augment.copies, 1..=100)?;
            within("augment.drop_flipped", augment.drop_flipped, 0.0..=1.0)?;
        }
        if let Some(blend) = &self.blend {
            within("blend.weight", blend.weight, 0.0..=100.0)?;
            within("blend.agreement", blend.agreement.unwrap_or(1.0), 0.0..=1.0)?;
            within("blend.unsure", blend.unsure.unwrap_or(0.0), 0.0..=1.0)?;
        }
        Ok(())
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Select {
    pub rule: Rule,
    pub share: Option<f64>,
    /// Whether selected rows take the teacher's probabilities, and not only its label.
    pub soft: bool,
    /// The student learns from a random sample that keeps within these three, about.
    pub max_rows: usize,
    pub max_share: f64,
    pub max_tokens: Option<u64>,
    /// With fewer distinct rows, there is no student.
    pub min_rows: usize,
}

impl Default for Select {
    fn default() -> Self {
        Self {
            rule: Rule::PerClass,
            share: None,
            soft: false,
            max_rows: 50_000,
            max_share: 1.0,
            max_tokens: None,
            min_rows: 100,
        }
    }
}

impl Select {
    /// The sample, before any limit on tokens.
    pub fn draw(&self, texts: &Texts, seed: u64) -> Draw {
        let by_share = (self.max_share * texts.corpus.len() as f64).ceil() as usize;
        texts.draw(self.max_rows.min(by_share.max(MIN_SAMPLE)), seed)
    }
}

/// Which rows take the teacher's label.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// Every row.
    All,
    /// For each class, the surest `share` of the rows that the teacher puts in it.
    PerClass,
    /// For each class, the `share` of all rows that lean to it most. Assumes balanced classes.
    Percentile,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Augment {
    pub with: Vec<String>,
    pub copies: usize,
    pub target: CopyTarget,
    /// A copy is dropped if the teacher gives another class than the original's more than this.
    pub drop_flipped: f32,
    /// Each augmenter's options, under its name.
    #[serde(flatten)]
    pub options: Options,
}

impl Default for Augment {
    fn default() -> Self {
        Self {
            with: Vec::new(),
            copies: 2,
            target: CopyTarget::Teacher,
            drop_flipped: 0.9,
            options: Options::new(),
        }
    }
}

/// Whose reading of the original a copy is trained towards.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CopyTarget {
    Teacher,
    Student,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Student {
    /// In place of the recipe's `backbone`.
    pub backbone: Option<String>,
    #[serde(flatten)]
    pub options: Options,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Loss {
    pub name: String,
    #[serde(flatten)]
    pub options: Options,
}

impl Default for Loss {
    fn default() -> Self {
        Self { name: "cross-entropy".to_owned(), options: Options::new() }
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Blend {
    /// The most that the student's logits are multiplied by before they join the teacher's.
    pub weight: f32,
    /// Whether the weight shrinks for a student that follows its teacher poorly.
    pub evidence: bool,
    /// The share of the student's lead that counts where it backs the teacher's label.
    /// Unless set, a tenth for one-of-n tasks and all of it for the other kinds.
    pub agreement: Option<f32>,
    /// For a cascade: the share of rows, those that the student is least sure of, that the teacher reads.
    pub unsure: Option<f64>,
}

impl Default for Blend {
    fn default() -> Self {
        Self { weight: 1.0, evidence: true, agreement: None, unsure: None }
    }
}
