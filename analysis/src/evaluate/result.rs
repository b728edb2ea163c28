//! What `evaluate` finds.

use std::collections::BTreeMap;

use serde::Serialize;
use textassay_core::TaskKind;
use textassay_measures::{ClassScores, ReliabilityBin};

/// 95% intervals, by the key of the measure. One that the rows cannot give is missing.
pub type Intervals = BTreeMap<&'static str, [f64; 2]>;

/// Metrics over the rows that have both a label and a true label.
#[derive(Clone, Debug, Serialize)]
pub struct Evaluation {
    /// The share of labels that are right; for multi-label, right in every class.
    pub accuracy: f64,
    /// The Matthews correlation; for multi-label, of all decisions on a row and a class.
    pub mcc: f64,
    /// The mean F1 of the classes that occur; for multi-label, of all.
    pub macro_f1: f64,
    /// The F1 of the classes' pooled counts.
    pub micro_f1: f64,
    /// The mean of the classes' AUCs; `None` if no class has rows both with and without it.
    pub auc: Option<f64>,
    /// The mean reciprocal rank of the true class, with the classes sorted by probability. For
    /// multi-label it is that of the first true class, and `None` if no row has one.
    pub mrr: Option<f64>,
    /// The AUC of the confidence for telling right labels from wrong; `None` if there are not both.
    pub ranking: Option<f64>,
    /// The expected gap between confidence and accuracy, over bins 0.05 wide.
    pub calibration_error: f64,
    /// The gap that chance alone would give on this many rows.
    pub calibration_noise: f64,
    /// The mean over the rows.
    pub mean_confidence: f64,
    /// For ordered classes, by how many places a label misses on average.
    pub absolute_error: Option<f64>,
    /// The same, with every true class counting alike.
    pub macro_absolute_error: Option<f64>,
    /// The accuracy of always predicting the most common true label.
    pub baseline: f64,
    /// For the measures above.
    pub intervals: Intervals,
    /// The prefix of the scored columns.
    pub task: String,
    /// What kind of task it was taken to be.
    pub kind: TaskKind,
    /// The rows that count.
    pub rows: usize,
    /// The rows that lack a label or a true label, or were to be ignored.
    pub skipped: usize,
    /// The true labels that are not a class's name, each with the class that it was taken for.
    pub read_as: BTreeMap<String, String>,
    /// What the user should know, in sentences.
    pub warnings: Vec<String>,
    /// The classes, in the order of `confusion`.
    pub classes: Vec<String>,
    /// Each class against the rest.
    pub by_class: BTreeMap<String, ClassResult>,
    /// The scores of the pooled counts.
    pub micro: ClassScores,
    /// The means of the classes' scores.
    #[serde(rename = "macro")]
    pub macro_average: ClassScores,
    /// Rows by true class, then by label. `None` for multi-label, and above 1,000 classes.
    pub confusion: Option<Vec<Vec<usize>>>,
    /// The points of the reliability diagram.
    pub reliability: Vec<ReliabilityBin>,
    /// The accuracy on the surest 5% of the rows, 10%, and so on.
    pub kept: Vec<Kept>,
    /// Each class's ROC curve as false and true positive rates, thinned to about 100 points.
    pub roc: BTreeMap<String, Vec<[f64; 2]>>,
}

/// How well one class was found.
#[derive(Clone, Debug, Serialize)]
pub struct ClassResult {
    /// Precision, recall, F1, and the rows that have it.
    #[serde(flatten)]
    pub scores: ClassScores,
    /// The rows that were given it.
    pub given: usize,
    /// Of its probability; `None` if no row or every row has it.
    pub auc: Option<f64>,
    /// For `precision`, `recall`, `f1` and `auc`.
    pub intervals: Intervals,
}

/// The rows whose confidence reaches a cut.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Kept {
    /// Their share of all rows.
    pub share: f64,
    /// The cut.
    pub confidence: f32,
    /// The share of them that are right.
    pub accuracy: f64,
    /// Its 95% interval.
    pub interval: Option<[f64; 2]>,
}
