//! A model's answers for rows.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use textassay_core::{Result, Row, TaskKind, TaskSpec, TokenCount, is_junk};
use textassay_corpus::{ChunkSize, Holds, Value};

use crate::markup;
use crate::model::Model;
use crate::model::decide::Decider;
use crate::model::first_window::of_whole;

/// The most logits that are remembered for the sake of repeated texts.
const REMEMBERED: usize = 1 << 17;

/// What a model says of one row. For a blank row it is empty, and its numbers are 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prediction {
    /// The row's classes: exactly one, unless the task is multi-label.
    pub labels: Vec<String>,
    /// The probability that the label is right.
    pub confidence: f32,
    /// The quality: the good class's probability if the task has one, else the confidence. For
    /// junk it is 0. In a regression it is the `value`, and minus infinity for junk.
    pub score: f32,
    /// The number that a regression gives, which has no labels, confidence or probabilities.
    pub value: Option<f32>,
    /// Whether the text has no real words.
    pub is_junk: bool,
    /// One for each of the task's classes, in their order.
    pub probabilities: Vec<f32>,
    /// How the model saw the text.
    pub tokens: TokenCount,
}

impl Prediction {
    /// Whether the row had no text.
    pub fn is_blank(&self) -> bool {
        self.probabilities.is_empty() && self.value.is_none()
    }

    /// The type of a [`Self::label_cell`].
    pub fn label_holds(kind: TaskKind) -> Holds {
        if kind == TaskKind::Several { Holds::List } else { Holds::Text }
    }

    /// The label as a cell of a table: a list, if the task is multi-label.
    pub fn label_cell(&self, kind: TaskKind) -> Value {
        match kind {
            TaskKind::Several => Value::List(self.labels.clone()),
            _ => Value::Text(self.labels.concat()),
        }
    }

    pub(crate) fn new(row: &Row, answer: &Answer, task: &TaskSpec, rule: &Decider) -> Self {
        if row.is_blank() {
            return Self::default();
        }
        let is_junk = is_junk(&row.text) && row.pair.as_deref().is_none_or(is_junk);
        let tokens = answer.tokens;
        if let (TaskKind::Regression, &[value]) = (task.kind, &answer.logits[..]) {
            let score = if is_junk { f32::NEG_INFINITY } else { value };
            return Self { value: Some(value), score, is_junk, tokens, ..Self::default() };
        }
        let decision = rule.decide(&answer.logits);
        let score =
            task.good_position().map_or(decision.confidence, |at| decision.probabilities[at]);
        Self {
            labels: decision.label.iter().map(|&class| task.classes[class].clone()).collect(),
            confidence: decision.confidence,
            score: if is_junk { 0.0 } else { score },
            is_junk,
            probabilities: decision.probabilities,
            value: None,
            tokens,
        }
    }
}

/// A model's logits for one row.
#[derive(Clone)]
pub struct Answer {
    pub logits: Vec<f32>,
    pub tokens: TokenCount,
}

impl Answer {
    /// For a blank row, or one that the model was spared.
    pub fn unread(classes: usize) -> Self {
        Self { logits: vec![0.0; classes], tokens: TokenCount::default() }
    }

    pub fn was_read(&self) -> bool {
        self.logits.iter().any(|&logit| logit != 0.0)
    }
}

impl Model {
    /// A prediction for each row, which may be a string or a [`Row`]. It depends on that row alone.
    pub fn predict(&self, rows: &[impl Clone + Into<Row>]) -> Result<Vec<Prediction>> {
        let (mut predictor, mut predictions) = (self.predictor(), Vec::with_capacity(rows.len()));
        for batch in rows.chunks(ChunkSize::for_model_on(self.runtime.context.device).rows) {
            predictions
                .extend(predictor.predict(&Vec::from_iter(batch.iter().cloned().map(Into::into)))?);
        }
        Ok(predictions)
    }

    pub(crate) fn decide(&self, rows: &[Row], answers: &[Answer]) -> Vec<Prediction> {
        let rule = self.config.decider();
        rows.iter()
            .zip(answers)
            .map(|(row, it)| Prediction::new(row, it, self.task(), &rule))
            .collect()
    }

    /// For many batches in which texts may repeat.
    pub fn predictor(&self) -> Predictor<'_> {
        Predictor { model: self, seen: HashMap::default() }
    }
}

/// Reads batch after batch with a model, and equal rows only once.
pub struct Predictor<'a> {
    model: &'a Model,
    seen: HashMap<blake3::Hash, Answer, RandomState>,
}

fn identity(row: &Row) -> blake3::Hash {
    let language = row.language.as_deref().unwrap_or_default().as_bytes();
    let parts =
        [language, row.text.as_bytes()].into_iter().chain(row.pair.as_deref().map(str::as_bytes));
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(part).update(&[0xFF]);
    }
    hasher.finalize()
}

impl Predictor<'_> {
    /// A prediction for each row.
    pub fn predict(&mut self, rows: &[Row]) -> Result<Vec<Prediction>> {
        let answers = self.model.runtime.install(|| self.read(rows))?;
        Ok(self.model.decide(rows, &answers))
    }

    /// Whether [`Self::read`] would have to ask the model.
    pub(crate) fn is_new(&self, row: &Row) -> bool {
        !self.seen.contains_key(&identity(row))
    }

    /// The answers that some rows already have, with the others' read.
    pub(crate) fn complete(
        &mut self,
        rows: impl Iterator<Item = (Row, Option<Answer>)>,
    ) -> Result<Vec<Answer>> {
        let (new, known): (Vec<_>, Vec<_>) =
            rows.map(|(row, known)| (known.is_none().then_some(row), known)).unzip();
        let mut new = self.read(&new.into_iter().flatten().collect::<Vec<_>>())?.into_iter();
        Ok(known.into_iter().filter_map(|known| known.or_else(|| new.next())).collect())
    }

    pub(crate) fn read(&mut self, rows: &[Row]) -> Result<Vec<Answer>> {
        rows.iter().try_for_each(|row| self.model.config.check_pair(row.pair.is_some()))?;
        let classes = self.model.config.task.classes.len();
        if self.seen.len() * classes > REMEMBERED {
            self.seen.clear();
        }
        let keys: Vec<_> = rows.iter().map(identity).collect();
        let (mut new_keys, mut new_rows) = (Vec::new(), Vec::new());
        for (&key, row) in keys.iter().zip(rows) {
            self.seen.entry(key).or_insert_with(|| {
                if !row.is_blank() {
                    let shortened = markup::each_text(row, |text| markup::shorten(text).into());
                    new_keys.push((key, row.bytes() as f64 / shortened.bytes() as f64));
                    new_rows.push(shortened);
                }
                Answer::unread(classes)
            });
        }
        // The new rows' places are held by zeros, which must not outlast a failure.
        let reading = self.model.read(&new_rows).inspect_err(|_| self.seen.clear())?;
        for ((key, scale), (logits, tokens)) in
            new_keys.into_iter().zip(reading.logits.rows().zip(reading.tokens))
        {
            self.seen
                .insert(key, Answer { logits: logits.to_vec(), tokens: of_whole(tokens, scale) });
        }
        Ok(keys.iter().map(|key| self.seen[key].clone()).collect())
    }
}
