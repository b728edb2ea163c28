//! What a job says of itself when it ends: the content of `summary.json`.

use std::time::Instant;

use serde::Serialize;
use textassay_core::TaskKind;

use crate::findings::Findings;
use crate::scorer::Card;
use crate::{FineTuning, Host, Tally, Training};

/// The account of a `score` or a `predict`.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// The task's name.
    pub task: String,
    /// Its classes.
    pub classes: Vec<String>,
    /// Its kind. Unless that is several-of-n, every row is taken to be of one of the classes.
    pub kind: TaskKind,
    /// The recipe, for a `score`.
    pub recipe: Option<String>,
    /// The counts.
    #[serde(flatten)]
    pub tally: Tally,
    /// What the confidence was calibrated on; `None` if it is uncalibrated.
    pub calibrated_on: Option<String>,
    /// How the teacher was fine-tuned, if it was.
    pub teacher: Option<FineTuning>,
    /// What the adviser did, if one was asked.
    pub adviser: Option<AdviserSummary>,
    /// The rows that the teacher read, if a cascade spared it the rest.
    pub read_by_teacher: Option<usize>,
    /// The student of each round.
    pub students: Vec<StudentSummary>,
    /// The time that each stage took.
    pub stages: Vec<StageTime>,
    /// What the user should know, in sentences.
    pub warnings: Vec<String>,
    /// What the report shows besides, for a `score`.
    #[serde(skip)]
    pub findings: Findings,
}

impl Summary {
    pub(crate) fn new(card: &Card, tally: Tally, clock: Clock, host: &Host) -> Self {
        Self {
            task: card.task.name.clone(),
            classes: card.task.classes.clone(),
            kind: card.task.kind,
            recipe: None,
            tally,
            calibrated_on: card
                .calibration
                .as_ref()
                .map(|calibration| calibration.fitted_on.clone()),
            teacher: None,
            adviser: None,
            read_by_teacher: None,
            students: Vec::new(),
            stages: clock.laps,
            warnings: host.take_warnings(),
            findings: Findings::default(),
        }
    }
}

/// The adviser's part in a run.
#[derive(Clone, Debug, Serialize)]
pub struct AdviserSummary {
    /// Its folder or hub id.
    pub model: String,
    /// The rows that it read.
    pub read: usize,
    /// The share of those on which it gives the teacher's label.
    pub agreement: f64,
    /// What its logits count beside the teacher's.
    pub weight: f32,
}

/// The student's part in a run.
#[derive(Clone, Debug, Serialize)]
pub struct StudentSummary {
    /// The training.
    #[serde(flatten)]
    pub training: Training,
    /// Rows that took the teacher's label.
    pub labelled: usize,
    /// Augmented copies of the other rows.
    pub copies: usize,
    /// Copies that were dropped, because the teacher changed its mind on them.
    pub flipped: usize,
    /// The share of the sampled rows on which the student alone gives the teacher's label.
    pub agreement: f64,
    /// The correlation of its logits with the teacher's on those rows.
    pub correlation: f64,
    /// What its logits count beside the teacher's; 0 if it was set aside.
    pub weight: f32,
}

/// One stage's time.
#[derive(Clone, Debug, Serialize)]
pub struct StageTime {
    /// The stage.
    pub stage: &'static str,
    /// Wall-clock seconds.
    pub seconds: f64,
}

pub struct Clock {
    last: Instant,
    laps: Vec<StageTime>,
}

impl Clock {
    pub fn start() -> Self {
        Self { last: Instant::now(), laps: Vec::new() }
    }

    /// Adds the time since the last lap to that of `stage`.
    pub fn lap(&mut self, stage: &'static str) {
        let seconds =
            std::mem::replace(&mut self.last, Instant::now()).elapsed().as_millis() as f64 / 1000.0;
        match self.laps.iter_mut().find(|lap| lap.stage == stage) {
            Some(lap) => lap.seconds += seconds,
            None => self.laps.push(StageTime { stage, seconds }),
        }
    }
}
