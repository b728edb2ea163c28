//! Counts over a model's predictions.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use textassay_core::{TaskKind, TaskSpec};

use crate::model::calibrate::MIN_HELD_BACK;
use crate::model::config::ModelConfig;
use crate::model::evidence::{Answers, Evidence};
use crate::model::predictor::Prediction;

const BINS: usize = 20;

/// Rows by a probability.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Histogram {
    /// The class whose probability it is; `None` for the confidence.
    pub class: Option<String>,
    /// The rows in each of 20 equal bins from 0 to 1.
    pub counts: Vec<usize>,
    #[serde(skip)]
    position: Option<usize>,
}

/// An empty one over the confidence.
impl Default for Histogram {
    fn default() -> Self {
        Self { class: None, counts: vec![0; BINS], position: None }
    }
}

impl Histogram {
    /// An empty one over the good class, or else the second of two, or else the confidence.
    pub(crate) fn new(task: &TaskSpec) -> Self {
        let is_binary = task.classes.len() == 2 && task.kind != TaskKind::Several;
        let position = task.good_position().or(is_binary.then_some(1));
        Self { class: position.map(|at| task.classes[at].clone()), position, ..Self::default() }
    }

    /// Counts a row, and returns where it lies.
    pub(crate) fn add(&mut self, confidence: f32, probabilities: &[f32]) -> f32 {
        let value = self.position.map_or(confidence, |at| probabilities[at]);
        self.counts[((value * BINS as f32) as usize).min(BINS - 1)] += 1;
        value
    }
}

/// The numbers that a regression has given.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Values {
    /// The lowest.
    pub min: f32,
    /// Their mean.
    pub mean: f64,
    /// The highest.
    pub max: f32,
}

/// Counts over the rows that a model has answered.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Tally {
    /// All rows.
    pub rows: usize,
    /// Rows with no text, which have no label.
    pub blank: usize,
    /// Rows with no real words, whose score is 0.
    pub junk: usize,
    /// Other rows, none of whose tokens is in the model's vocabulary.
    pub unrecognised: usize,
    /// Rows that were longer than the model's window.
    pub cut: usize,
    /// The tokens of all texts.
    pub tokens: u64,
    /// Those outside the model's vocabulary.
    pub unknown_tokens: u64,
    /// Rows by class. In a multi-label task, a row counts for each of its classes.
    pub labels: BTreeMap<String, usize>,
    /// For a regression: its numbers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub values: Option<Values>,
    /// The mean over the rows that have a label.
    pub mean_confidence: Option<f64>,
    /// The share of labels that are right, estimated from how sure the model is here and was on
    /// held-out rows. `None` if it is uncalibrated, or the rows are too few.
    pub estimated_accuracy: Option<f64>,
    /// The least and the most that this share is likely to be.
    pub accuracy_range: Option<[f64; 2]>,
    /// The rows by confidence.
    #[serde(skip)]
    pub confidences: Histogram,
    #[serde(skip)]
    confidence: f64,
    #[serde(skip)]
    evidence: Option<Evidence>,
    /// The rows that reach the evidence's threshold.
    #[serde(skip)]
    sure: usize,
    /// The accuracy of guessing.
    #[serde(skip)]
    chance: f64,
}

impl Tally {
    /// One of no rows yet.
    pub fn new(config: &ModelConfig) -> Self {
        let TaskSpec { classes, kind, .. } = &config.task;
        let labels = classes.iter().filter(|_| *kind != TaskKind::Regression);
        let labels = labels.map(|class| (class.clone(), 0)).collect();
        let chance = if *kind == TaskKind::Several { 0.0 } else { 1.0 / classes.len() as f64 };
        Self { labels, evidence: config.evidence, chance, ..Self::default() }
    }

    /// Counts a row.
    pub fn add(&mut self, prediction: &Prediction) {
        let &Prediction { ref labels, confidence, tokens, .. } = prediction;
        self.rows += 1;
        if prediction.is_blank() {
            self.blank += 1;
            return;
        }
        labels.iter().for_each(|name| *self.labels.entry(name.clone()).or_default() += 1);
        self.junk += usize::from(prediction.is_junk);
        let is_unrecognised = tokens.all > 0 && tokens.unknown == tokens.all;
        self.unrecognised += usize::from(is_unrecognised && !prediction.is_junk);
        self.cut += usize::from(tokens.cut > 0);
        self.tokens += u64::from(tokens.all);
        self.unknown_tokens += u64::from(tokens.unknown);
        if let Some(value) = prediction.value {
            let rows = self.labelled() as f64;
            let all = self.values.get_or_insert(Values { min: value, mean: 0.0, max: value });
            let mean = all.mean + (f64::from(value) - all.mean) / rows;
            *all = Values { min: all.min.min(value), mean, max: all.max.max(value) };
            return;
        }
        self.confidences.add(confidence, &[]);
        self.confidence += f64::from(confidence);
        self.sure += usize::from(self.evidence.is_some_and(|it| confidence >= it.threshold));
        let (rows, sure) = (self.labelled(), self.sure_share());
        let mean_confidence = *self.mean_confidence.insert(self.confidence / rows as f64);
        let answers = Answers { rows, mean_confidence, sure, chance: self.chance };
        let evidence = self.evidence.filter(|_| rows >= MIN_HELD_BACK);
        (self.estimated_accuracy, self.accuracy_range) =
            evidence.map(|evidence| evidence.estimate(answers)).unzip();
    }

    /// Whether the confidence was fitted on public sets, and not on the user's own labels.
    pub fn is_from_public_sets(&self) -> bool {
        self.evidence.is_some_and(|evidence| evidence.is_public)
    }

    /// The rows that are not blank.
    pub fn labelled(&self) -> usize {
        self.rows - self.blank
    }

    /// The share of those that reach the confidence from which a label is counted right.
    pub fn sure_share(&self) -> f64 {
        self.sure as f64 / self.labelled().max(1) as f64
    }
}
