//! Asking about several aspects of every row.

use std::collections::BTreeMap;

use serde::Serialize;
use textassay_core::{Classes, ErrorKind, OrKind, Result, Row, TaskSpec, ensure};
use textassay_tasks::defaults::ASPECT_BACKBONE;

use crate::job::Job;
use crate::model::Model;
use crate::model::predictor::Prediction;

/// Each aspect adds columns, and a reading of the corpus.
const MOST_ASPECTS: usize = 100;

/// The rows of each class that are kept to be shown, and their characters.
const EXAMPLES: usize = 3;
const SHOWN: usize = 400;

/// The aspects without spaces around them, if they can be asked.
pub fn checked(aspects: &[String], has_pair: bool) -> Result<Vec<String>> {
    let aspects = Vec::from_iter(aspects.iter().map(|aspect| aspect.trim().to_owned()));
    let check = || {
        ensure!(
            aspects.is_empty() || !has_pair,
            "`aspects=` asks about each aspect for every row, and `pair=` about a row's own; give one"
        );
        ensure!(aspects.len() <= MOST_ASPECTS, "`aspects=` takes at most {MOST_ASPECTS}");
        for (at, aspect) in aspects.iter().enumerate() {
            ensure!(!aspect.is_empty(), "`aspects=` has a blank name");
            let is_same = |other: &String| Classes::key(other) == Classes::key(aspect);
            ensure!(!aspects[..at].iter().any(is_same), "`aspects=` has `{aspect}` twice");
        }
        Ok(())
    };
    check().or_kind(ErrorKind::Usage).map(|()| aspects)
}

/// A checkpoint does not say whether it has learned from pairs.
pub fn warn_unless_of_pairs(model: &Model, job: &Job) {
    if model.config.takes_pair.is_none()
        && !model.config.members.iter().any(|it| it.backbone == ASPECT_BACKBONE)
    {
        job.warn("unless the model was trained on pairs of a text and an aspect, every aspect gets the label of the whole text");
    }
}

/// Each row once for each aspect, which is its pair. With no aspects, the rows are as they were.
pub fn paired(rows: Vec<Row>, aspects: &[String]) -> Vec<Row> {
    if aspects.is_empty() {
        return rows;
    }
    rows.iter().flat_map(|row| aspects.iter().map(|aspect| row.clone().paired(aspect))).collect()
}

/// What a model said of one aspect.
#[derive(Clone, Debug, Serialize)]
pub struct AspectSummary {
    /// The aspect.
    pub aspect: String,
    /// Rows by class.
    pub labels: BTreeMap<String, usize>,
    /// For each class, the rows that it is surest of, the surest first.
    #[serde(skip)]
    pub examples: BTreeMap<String, Vec<AspectExample>>,
}

/// A row that a report shows.
#[derive(Clone, Debug)]
pub struct AspectExample {
    /// Its number in the corpus, from 1.
    pub row: usize,
    /// The start of its text.
    pub text: String,
    /// The probability that its label is right.
    pub confidence: f32,
}

impl AspectSummary {
    pub(crate) fn new(aspect: &str, task: &TaskSpec) -> Self {
        let labels = task.classes.iter().map(|class| (class.clone(), 0)).collect();
        Self { aspect: aspect.to_owned(), labels, examples: BTreeMap::new() }
    }

    /// Counts the row at this `position`.
    pub(crate) fn add(&mut self, position: usize, row: &Row, prediction: &Prediction) {
        for label in &prediction.labels {
            *self.labels.entry(label.clone()).or_default() += 1;
            let (kept, confidence) =
                (self.examples.entry(label.clone()).or_default(), prediction.confidence);
            let place = kept.partition_point(|other| other.confidence >= confidence);
            if place < EXAMPLES && !prediction.is_junk {
                let text: String = row.text.chars().take(SHOWN).collect();
                if kept.iter().all(|other| other.text != text) {
                    kept.insert(place, AspectExample { row: position + 1, text, confidence });
                    kept.truncate(EXAMPLES);
                }
            }
        }
    }
}
