//! What the answers to unseen rows say of a model.

use serde::Serialize;
use textassay_core::{LabelSet, Matrix, TaskKind};
use textassay_measures::{
    ClassScores, Confusion, Overlap, calibration_error, fit_temperature, log_loss,
};

use crate::model::decide::{Decider, answers, questions};

/// How a model did in cross-validation. Its penalty and its decision rule were
/// chosen on the same rows, which flatters it a little.
#[derive(Clone, Debug, Serialize)]
pub struct CrossValidation {
    /// The number of folds.
    pub folds: usize,
    /// The rows in them.
    pub rows: usize,
    /// The inverse strength of the penalty that the model has, if it has one.
    pub c: Option<f64>,
    /// The values that it was chosen from, ascending.
    pub tried: Vec<Trial>,
    /// The share of rows whose whole label is right.
    pub accuracy: f64,
    /// The Matthews correlation.
    pub mcc: f64,
    /// The F1 of all claims together.
    pub micro_f1: f64,
    /// The mean F1 of the classes.
    pub macro_f1: f64,
    /// For ordered classes: by how many a label is off, averaged within each class and then over them.
    pub macro_absolute_error: Option<f64>,
    /// The expected calibration error of the confidence.
    pub calibration_error: f64,
    /// In the task's order.
    pub classes: Vec<ClassScores>,
    /// The rows by true class and then by label, where each has one.
    pub confusion: Option<Vec<Vec<usize>>>,
}

impl CrossValidation {
    pub(crate) fn new(
        rule: &Decider,
        logits: &Matrix,
        gold: &[LabelSet],
        folds: usize,
        c: Option<f64>,
        tried: Vec<Trial>,
    ) -> Self {
        let decisions = rule.decide_all(logits).into_iter();
        let (confidence, labels): (Vec<f32>, Vec<LabelSet>) =
            decisions.map(|decision| (decision.confidence, decision.label)).unzip();
        let right = Vec::from_iter(labels.iter().zip(gold).map(|(label, gold)| label == gold));
        let overlap = Overlap::new(logits.columns(), gold, &labels);
        let confusion = (rule.kind != TaskKind::Several)
            .then(|| Confusion::new(logits.columns(), &gold.concat(), &labels.concat()));
        let ordered = confusion.as_ref().filter(|_| rule.kind == TaskKind::Ordered);
        Self {
            folds,
            rows: gold.len(),
            c,
            tried,
            accuracy: overlap.accuracy(),
            mcc: confusion.as_ref().map_or_else(|| overlap.mcc(), Confusion::mcc),
            micro_f1: overlap.micro().f1,
            macro_f1: confusion.as_ref().map_or_else(|| overlap.macro_f1(), Confusion::macro_f1),
            macro_absolute_error: ordered.map(Confusion::macro_absolute_error),
            calibration_error: calibration_error(&confidence, &right),
            classes: (0..logits.columns()).map(|class| overlap.class(class)).collect(),
            confusion: confusion.as_ref().map(Confusion::counts),
        }
    }
}

/// One strength of the penalty, and how well it did.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Trial {
    /// The inverse strength.
    pub c: f64,
    /// The mean log loss of a row at the best temperature. It is far less noisy than accuracy.
    pub log_loss: f64,
}

impl Trial {
    /// For a regression, whose log loss is half the squared error.
    pub(crate) fn of_values(c: f64, given: &Matrix, truth: impl Iterator<Item = f32>) -> Self {
        let errors =
            given.values().iter().zip(truth).map(|(given, truth)| f64::from(given - truth).powi(2));
        Self { c, log_loss: errors.sum::<f64>() / (2 * given.len()) as f64 }
    }

    pub(crate) fn new(c: f64, kind: TaskKind, logits: &Matrix, gold: &[LabelSet]) -> Self {
        let (questions, answers) = (questions(kind, logits), answers(kind, gold, logits.columns()));
        let temperature = fit_temperature(&questions, &answers);
        Self { c, log_loss: log_loss(&questions, &answers, temperature) / gold.len() as f64 }
    }
}
