//! What a job says of itself when it ends: the content of `summary.json`.

use std::collections::BTreeMap;

use serde::Serialize;
use textassay_core::TaskKind;

use crate::findings::Findings;
use crate::fit::weigh::Contribution;
use crate::job::StageTime;
use crate::jobs::ask::LlmSummary;
use crate::jobs::aspects::AspectSummary;
use crate::model::tally::Tally;
use crate::training::examples::ExampleCounts;
use crate::training::fine_tune::FineTuning;
use crate::training::learner::Training;

/// The summary of a `score` or a `predict`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    /// The task's name.
    pub task: String,
    /// Its classes.
    pub classes: Vec<String>,
    /// Its kind. Unless that is multi-label, every row is taken to be of one of the classes.
    pub kind: TaskKind,
    /// The recipe, for a `score`.
    pub recipe: Option<String>,
    /// The counts.
    #[serde(flatten)]
    pub tally: Tally,
    /// The counts for each aspect, if any were asked. The others are then of the first, without labels.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub aspects: Vec<AspectSummary>,
    /// For a `score` whose model knows classes that the task lacks: the share of a sample of the
    /// rows that look like each. They have one of the task's labels all the same.
    pub outside_classes: BTreeMap<String, f64>,
    /// Rows that are surely in a language that the model does not know, by its English name. Beyond
    /// 2,000 rows, it is estimated from so many.
    pub other_languages: BTreeMap<String, usize>,
    /// Cells that were given a leading apostrophe, so that a spreadsheet does not run them.
    pub escaped: usize,
    /// The labelled rows that the confidence was fitted on, which may be public sets of other domains.
    pub calibrated_on: Option<String>,
    /// What an LLM labelled and what that cost, if one was asked.
    pub llm: Option<LlmSummary>,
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

/// The adviser's part in a run.
#[derive(Clone, Debug, Serialize)]
pub struct AdviserSummary {
    /// Its folder or hub id.
    pub model: String,
    /// What it did.
    #[serde(flatten)]
    pub contribution: Contribution,
}

/// A student's part in a run.
#[derive(Clone, Debug, Serialize)]
pub struct StudentSummary {
    /// The training.
    #[serde(flatten)]
    pub training: Training,
    /// What it learned from.
    #[serde(flatten)]
    pub examples: ExampleCounts,
    /// What it did.
    #[serde(flatten)]
    pub contribution: Contribution,
}
