//! A calibrated classifier from a reference set.

use std::mem::take;

use serde::{Deserialize, Serialize};
use textassay_core::random::IndexedRandom;
use textassay_core::{
    ErrorKind, Example, LabelSet, Matrix, Result, Row, Target, TaskKind, TaskSpec, anyhow, random,
};
use textassay_corpus::Labelled;
use textassay_language::Languages;
use textassay_measures::Fit;

use crate::job::Job;
use crate::model::Model;
use crate::model::calibrate::HeldOut;
use crate::training::learner::{Learner, Training};
use crate::training::span_scores::SpanScores;
use crate::training::split::{self, LabelledRows};

/// Telling a row's language takes longer than a linear model takes to learn it.
const ENOUGH_FOR_LANGUAGES: usize = 500;

/// A token classifier below this is of little use.
const WEAK_F1: f64 = 0.3;

/// How fine-tuning went.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FineTuning {
    /// The training.
    #[serde(flatten)]
    pub training: Training,
    /// The reference rows that it did not learn from.
    pub held_back: usize,
    /// The share of those that it labels rightly.
    pub held_back_accuracy: Option<f64>,
    /// The share of those that have the most common label: the accuracy of guessing.
    pub held_back_baseline: Option<f64>,
    /// For a regression, in place of those two: how near its numbers are on those rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fit: Option<Fit>,
    /// For a token classifier, in their place: how many spans it finds in those texts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spans: Vec<SpanScores>,
}

impl FineTuning {
    /// Calibrates a model that has just been trained on rows of the shares `prior`, if any were held out.
    pub(crate) fn calibrating(
        model: &mut Model,
        training: Training,
        held_out: Option<&HeldOut>,
        prior: Vec<f32>,
    ) -> Self {
        if let Some(held_out) = held_out {
            model.config.calibrate(held_out, prior);
        }
        Self {
            training,
            held_back: held_out.map_or(0, |rows| rows.gold.len()),
            held_back_accuracy: model.config.evidence.map(|evidence| evidence.accuracy),
            held_back_baseline: held_out.map(HeldOut::baseline),
            fit: None,
            spans: Vec::new(),
        }
    }

    pub(crate) fn warn_if_weak(&self, job: &Job) {
        if let Some(fit) = &self.fit {
            if fit.mean_absolute_error >= fit.baseline_error {
                job.warn("on the held-out rows the model is no better than always predicting the median; it needs more rows, more epochs or another `backbone=`");
            }
            return;
        }
        if let Some(whole) = self.spans.last() {
            if whole.f1 < WEAK_F1 {
                job.warn("the model finds few of the held-out spans; it needs more rows, more epochs or another `backbone=`");
            }
            return;
        }
        match self.held_back_accuracy.zip(self.held_back_baseline) {
            Some((accuracy, baseline)) if accuracy <= baseline => job.warn(format!(
                "the model is right on {:.0}% of the held-out reference rows, no better than always predicting the most common label; \
                 it needs more rows, more epochs or another `backbone=`",
                100.0 * accuracy
            )),
            Some(_) => {}
            None => job.warn("too few labelled rows were held out, so the model's accuracy is unknown and its confidence uncalibrated"),
        }
    }
}

/// A reference set in memory, with a row of every class.
pub struct Reference<'a> {
    pub name: String,
    pub rows: LabelledRows,
    /// For a regression, the number of each row. They then have no classes.
    pub values: Vec<f32>,
    /// Rows of the corpus, for a backbone that adapts.
    pub unlabelled: Vec<Row>,
    pub task: &'a TaskSpec,
    pub seed: u64,
}

impl<'a> Reference<'a> {
    pub fn read(labelled: &Labelled, task: &'a TaskSpec, seed: u64, job: &Job) -> Result<Self> {
        let (name, unlabelled, warn) = (labelled.name(), Vec::new(), |warning| job.warn(warning));
        if task.kind == TaskKind::Regression {
            let found = labelled.read_values(warn)?.into_iter();
            let (rows, values) = found.map(|(row, value)| ((row, Vec::new()), value)).unzip();
            return Ok(Self { name, rows, values, unlabelled, task, seed });
        }
        let reference = Self {
            name,
            rows: labelled.read(task, warn)?.into_iter().map(|it| (it.row, it.label)).collect(),
            values: Vec::new(),
            unlabelled,
            task,
            seed,
        };
        match reference.shares().iter().position(|&share| share == 0.0) {
            Some(absent) => Err(ErrorKind::Input.tag(anyhow!(
                "{} has no row of the class `{}`; add some, or let `score` without `backbone=` find them by the class's name",
                labelled.texts.corpus.name(),
                task.classes[absent]
            ))),
            None => Ok(reference),
        }
    }

    pub fn shares(&self) -> Vec<f32> {
        self.task.shares(self.rows.iter().map(|row| &row.1))
    }

    /// The examples for its rows at these `positions`, and then the unlabelled ones.
    pub fn examples(&self, positions: impl Iterator<Item = usize>) -> Vec<Example> {
        let labelled = positions.map(|at| {
            let ((row, label), value) = (&self.rows[at], self.values.get(at).copied());
            Example::new(row.clone(), value.map_or_else(|| self.task.target(label), Target::value))
        });
        labelled.chain(self.unlabelled.iter().cloned().map(Example::unlabelled)).collect()
    }

    /// A model of all the rows, as yet uncalibrated.
    pub fn learn(&self, learner: &Learner, job: &Job) -> Result<(Model, Training)> {
        let examples = self.examples(0..self.rows.len());
        // Drawn at random, since languages may take turns in a file.
        let sample = self.rows.sample(&mut random::generator(self.seed), ENOUGH_FOR_LANGUAGES);
        let sample = Vec::from_iter(sample.map(|row| &row.0));
        let (trained, languages) = rayon::join(
            || learner.train("teacher", self.task, &examples, self.seed, job),
            || Languages::of(sample).learned(),
        );
        let (mut model, training) = trained?;
        model.config.languages = languages;
        Ok((model, training))
    }

    /// The part to learn from, and about `share` of the rows to measure on.
    pub fn hold_back(mut self, share: f64, job: &Job) -> [Self; 2] {
        let parts = split::hold_back(&self.rows, share, self.seed);
        if let unused @ 1.. = self.rows.len() - parts[0].len() - parts[1].len() {
            job.warn(format!(
                "{unused} pairs were not learned, since they share a text with a held-out pair; to learn from all, cross-validate with `folds=`"
            ));
        }
        parts.map(|part| Self {
            name: self.name.clone(),
            rows: part.iter().map(|&at| take(&mut self.rows[at])).collect(),
            values: part.iter().filter_map(|&at| self.values.get(at).copied()).collect(),
            unlabelled: take(&mut self.unlabelled),
            ..self
        })
    }

    /// Learns from most of the rows, and calibrates on about `share` of them.
    pub fn fine_tune(
        self,
        learner: &Learner,
        share: f64,
        job: &Job,
    ) -> Result<(Model, FineTuning)> {
        let [learned, Self { rows: held_back, .. }] = self.hold_back(share, job);
        let (mut model, training) = learned.learn(learner, job)?;
        let source = format!("{} held-out rows of {}", held_back.len(), learned.name);
        let held_out = (!held_back.is_empty())
            .then(|| examine(&model, &held_back, source, "calibrating", job))
            .transpose()?;
        let report =
            FineTuning::calibrating(&mut model, training, held_out.as_ref(), learned.shares());
        Ok((model, report))
    }
}

/// A model's logits for labelled rows that no member of it has learned from.
pub fn examine(
    model: &Model,
    rows: &[(Row, LabelSet)],
    source: String,
    activity: &str,
    job: &Job,
) -> Result<HeldOut> {
    let mut logits = Matrix::zeros(0, model.task().classes.len());
    job.for_each_batch(activity, rows, |batch| {
        let texts: Vec<Row> = batch.iter().map(|(row, _)| row.clone()).collect();
        model.read(&texts)?.logits.rows().for_each(|row| logits.push(row));
        Ok(())
    })?;
    Ok(HeldOut { logits, gold: rows.iter().map(|(_, label)| label.clone()).collect(), source })
}
