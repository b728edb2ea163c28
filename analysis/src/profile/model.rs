//! The part of a profile that needs a model.

use serde::Serialize;
use textassay_core::{Result, Row, TaskKind, TokenCount};
use textassay_corpus::{Holds, Value};
use textassay_pipeline::{Model, ModelConfig, Prediction, Predictor, Tally};

use super::Balance;

/// The columns of [`ModelProfiler::cells`].
pub fn columns(kind: TaskKind) -> [(&'static str, Holds); 4] {
    let label = ("label", Prediction::label_holds(kind));
    [label, ("confidence", Holds::Number), ("unknown", Holds::Number), ("fit", Holds::Whole)]
}

/// What a model makes of a corpus: the three of Kiefer's indicators that need one, and its labels.
#[derive(Clone, Debug, Serialize)]
pub struct ModelProfile {
    /// The model's task.
    pub task: String,
    /// The labels that it gives.
    pub balance: Balance,
    /// The mean probability that it gives to its own label.
    pub confidence: Option<f64>,
    /// The rows by confidence, in bins of one width from 0 to 1.
    pub confidences: Vec<usize>,
    /// What that confidence was calibrated on, if anything.
    pub calibrated_on: Option<String>,
    /// The share of tokens that are outside its vocabulary.
    pub unknown: Option<f64>,
    /// The share of rows that it is sure of, over that share among the labelled rows held out
    /// from its training; at most 1. `None` if it was not measured on any.
    pub fit: Option<f64>,
    /// The confidence from which it counts as sure: as many held-out rows reached it as were
    /// labelled rightly.
    pub sure_from: Option<f32>,
    /// The rows that were longer than its window.
    pub cut: usize,
}

/// A model at work on a corpus.
pub struct ModelProfiler<'a> {
    config: &'a ModelConfig,
    predictor: Predictor<'a>,
    tally: Tally,
    /// The rows that it gives no class.
    unlabelled: u64,
}

impl<'a> ModelProfiler<'a> {
    pub fn new(model: &'a Model) -> Self {
        let config = model.config();
        Self { config, predictor: model.predictor(), tally: Tally::new(config), unlabelled: 0 }
    }

    /// For each row, a cell for each of the [`columns`]. A blank row has none.
    pub fn cells(&mut self, rows: &[Row]) -> Result<Vec<Vec<Value>>> {
        Ok(self.predictor.predict(rows)?.iter().map(|prediction| self.count(prediction)).collect())
    }

    fn count(&mut self, prediction: &Prediction) -> Vec<Value> {
        self.tally.add(prediction);
        if prediction.is_blank() {
            return Vec::new();
        }
        self.unlabelled += u64::from(prediction.labels.is_empty());
        let TokenCount { all, unknown, .. } = prediction.tokens;
        let is_sure = self.config.evidence.map(|it| prediction.confidence >= it.threshold);
        vec![
            prediction.label_cell(self.config.task.kind),
            Value::Number(prediction.confidence),
            if all > 0 { Value::Number(unknown as f32 / all as f32) } else { Value::Empty },
            is_sure.map_or(Value::Empty, |is_sure| Value::Whole(is_sure.into())),
        ]
    }

    pub fn finish(self) -> ModelProfile {
        let Self { config, tally, unlabelled, .. } = self;
        let evidence = config.evidence.filter(|it| tally.labelled() > 0 && it.accuracy > 0.0);
        let classes =
            tally.labels.iter().map(|(class, &rows)| (class.clone(), rows as u64)).collect();
        ModelProfile {
            task: config.task.name.clone(),
            balance: Balance { rows: tally.labelled() as u64, unlabelled, classes },
            confidence: tally.mean_confidence,
            calibrated_on: config.calibration.as_ref().map(|it| it.fitted_on.clone()),
            unknown: (tally.tokens > 0).then(|| tally.unknown_tokens as f64 / tally.tokens as f64),
            fit: evidence.map(|it| (tally.sure_share() / it.accuracy).min(1.0)),
            sure_from: evidence.map(|it| it.threshold),
            cut: tally.cut,
            confidences: tally.confidences.counts,
        }
    }
}
