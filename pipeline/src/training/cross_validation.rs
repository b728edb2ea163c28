//! Cross-validation: a model that has learned from every labelled row, and yet is tuned, calibrated
//! and measured on answers to rows that were unseen.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use textassay_core::{Cost, LabelSet, Matrix, Result, Row, TaskKind, ensure};
use textassay_disk::digest;

use crate::job::Job;
use crate::model::Model;
use crate::model::calibrate::{HeldOut, MIN_HELD_BACK};
use crate::runtime::Quiet;
use crate::training::checkpoints;
use crate::training::fine_tune::{FineTuning, Reference};
use crate::training::learner::{Learner, Training};
use crate::training::split::{self, FoldCount, SharedTexts};
use crate::training::validation::{CrossValidation, Trial};
use crate::training::watcher::Watcher;

/// The ratio between neighbouring values that are tried, and the most steps from the first.
const STRIDE: f64 = 3.0;
const MOST_STRIDES: usize = 4;
/// A step must take this share off the log loss to be worth taking.
const LEAST_GAIN: f64 = 0.002;
/// Values are compared on the first folds that hold this many rows.
const ENOUGH_TO_TUNE: usize = 2000;

/// A model of all the rows, and what cross-validation showed.
pub struct Validated {
    pub model: Model,
    pub report: FineTuning,
    pub validation: CrossValidation,
    /// For each row, the logits of a model that had not learned it; zeros if it was in no fold.
    pub out_of_fold: Matrix,
}

/// A model of all the rows, and the answers to those that were [tested](Validator::tested).
pub struct Folded {
    pub model: Model,
    pub training: Training,
    pub logits: Matrix,
    /// Its penalty, and those that it was chosen from.
    c: Option<f64>,
    tried: Vec<Trial>,
}

/// The rows of a reference set, divided into folds.
pub struct Validator<'a> {
    reference: &'a Reference<'a>,
    job: &'a Job<'a>,
    /// The positions of each fold's rows, ascending.
    folds: Vec<Vec<usize>>,
    /// If the rows are pairs that were divided by their texts.
    shared: Option<SharedTexts>,
}

impl<'a> Validator<'a> {
    pub fn new(reference: &'a Reference, count: FoldCount, job: &'a Job) -> Self {
        let Reference { rows, task, seed, .. } = reference;
        if let Some(shared) = SharedTexts::find(rows, *seed) {
            if let Some(folds) = shared.divide(rows, count) {
                job.say("texts recur among the pairs, so each fold is tested on texts that it has not met");
                return Self { reference, job, folds, shared: Some(shared) };
            }
            job.warn("texts recur among the pairs, and are too few to hold out; the cross-validated accuracy is for texts that the model has met, and may be far lower on new ones");
        }
        Self { reference, job, folds: split::divide(rows, count, task, *seed), shared: None }
    }

    /// Whether the folds hold enough rows to tune or calibrate on.
    pub fn has_enough(&self) -> bool {
        self.rows(self.folds.len()) >= MIN_HELD_BACK
    }

    /// The positions of the rows that are in a fold, in the order of their answers.
    pub fn tested(&self) -> impl Iterator<Item = usize> {
        self.folds.iter().flatten().copied()
    }

    /// A calibrated classifier.
    pub fn train(&self, learner: &Learner, tune: bool) -> Result<Validated> {
        let Folded { mut model, training, logits, c, tried } = self.validate(learner, tune)?;
        let (reference @ Reference { name, task, .. }, count) = (self.reference, self.folds.len());
        let source = format!("{} rows of {name}, in {count} folds", logits.len());
        let all = HeldOut { gold: self.gold(logits.len()), logits, source };
        let held_out = self.has_enough().then_some(&all);
        let report = FineTuning::calibrating(&mut model, training, held_out, reference.shares());
        if let (Some(shared), Some(evidence)) = (&self.shared, &mut model.config.evidence) {
            // Pairs of the same few texts are not independent, so the range goes by the texts.
            evidence.rows = evidence.rows.min(shared.count());
        }
        let validation =
            CrossValidation::new(&model.config.decider(), &all.logits, &all.gold, count, c, tried);
        let mut out_of_fold = Matrix::zeros(reference.rows.len(), task.classes.len());
        for (at, logits) in self.tested().zip(all.logits.rows()) {
            out_of_fold.row_mut(at).copy_from_slice(logits);
        }
        Ok(Validated { model, report, validation, out_of_fold })
    }

    /// With `tune`, the learner's penalty is only where the search starts.
    pub fn validate(&self, learner: &Learner, tune: bool) -> Result<Folded> {
        let Self { reference: reference @ Reference { name, task, seed, .. }, job, .. } = *self;
        let (count, tested) = (self.folds.len(), self.rows(self.folds.len()));
        ensure!(
            count >= 2,
            "{name} has too few rows for `folds=`: a class needs two different texts"
        );
        if let untested @ 1.. = reference.rows.len() - tested {
            job.warn(format!(
                "{untested} rows were learned from but never tested on, since no other text has their class"
            ));
        }
        // Built first, so that a bad option is refused once and early.
        let _untrained = learner.untrained("teacher", task, *seed, job)?;
        let option = learner.backbone.capabilities.penalty_option.as_ref();
        let mut c = option.and_then(|option| learner.options.get(option)?.as_f64());
        // A model that remembers what it has read does all of that now, with progress and checkpoints.
        let is_first = learner.backbone.capabilities.cost == Cost::Moderate;
        let first = is_first.then(|| reference.learn(learner, job)).transpose()?.map(|it| (c, it));
        let (mut logits, mut tried) = (Vec::new(), Vec::new());
        if let Some(start) = c.filter(|_| tune && self.has_enough()) {
            let best = self.tune(learner, start, &mut tried)?;
            (c, logits) = (Some(best.0), best.1);
        }
        let learner = &with_penalty(learner, c);
        logits.extend(self.answer(learner, logits.len()..count, "cross-validating")?);
        let (model, training) = match first {
            Some((its, trained)) if its == c => trained,
            _ => reference.learn(learner, job)?,
        };
        Ok(Folded { model, training, logits: self.joined(&logits), c, tried })
    }

    /// Walks from `start` for as long as the log loss falls. It gives the best value, and the logits
    /// of the folds that it was judged on.
    fn tune(
        &self,
        learner: &Learner,
        start: f64,
        tried: &mut Vec<Trial>,
    ) -> Result<(f64, Vec<Matrix>)> {
        let all = self.folds.len();
        let folds = (1..all).find(|&folds| self.rows(folds) >= ENOUGH_TO_TUNE).unwrap_or(all);
        let mut attempt = |c: f64| -> Result<(Trial, Vec<Matrix>)> {
            let activity = format!("trying a penalty of 1/{c}");
            let answers = self.answer(&with_penalty(learner, Some(c)), 0..folds, &activity)?;
            let (logits, Reference { task, values, .. }) = (self.joined(&answers), self.reference);
            let trial = match task.kind {
                TaskKind::Regression => {
                    Trial::of_values(c, &logits, self.tested().map(|at| values[at]))
                }
                kind => Trial::new(c, kind, &logits, &self.gold(logits.len())),
            };
            tried.push(trial);
            Ok((trial, answers))
        };
        let mut best = attempt(start)?;
        for stride in [1.0 / STRIDE, STRIDE] {
            for strides in 1..=MOST_STRIDES as i32 {
                // Two digits are enough to tell the steps apart, and to type.
                let next = attempt(format!("{:.1e}", start * stride.powi(strides)).parse()?)?;
                if next.0.log_loss > (1.0 - LEAST_GAIN) * best.0.log_loss {
                    break;
                }
                best = next;
            }
            if best.0.c != start {
                break;
            }
        }
        tried.sort_by(|a, b| a.c.total_cmp(&b.c));
        Ok((best.0.c, best.1))
    }

    /// The logits for each of `folds`, from a model that learned the other rows.
    fn answer(
        &self,
        learner: &Learner,
        folds: Range<usize>,
        activity: &str,
    ) -> Result<Vec<Matrix>> {
        let Self { reference: reference @ Reference { rows, task, seed, .. }, job, .. } = *self;
        let (folds, done) = (&self.folds[folds], AtomicU64::new(0));
        let is_light = learner.backbone.capabilities.cost == Cost::Light;
        let answer = |fold: &Vec<usize>| {
            let others = match &self.shared {
                Some(shared) => shared.apart_from(fold),
                None => (0..rows.len()).filter(|at| fold.binary_search(at).is_err()).collect(),
            };
            let examples = reference.examples(others.into_iter());
            let unseen: Vec<Row> = fold.iter().map(|&at| rows[at].0.clone()).collect();
            let identity = || learner.identity(task, &examples, *seed, job);
            let train = || {
                let mut model = learner.untrained("teacher", task, *seed, job)?;
                learner.teach(
                    &mut model,
                    &examples,
                    Watcher::new(Some(&identity), &Quiet, job),
                    job,
                )?;
                Ok(model.read(&unseen)?.logits)
            };
            let logits = match is_light {
                true => train(),
                false => {
                    checkpoints::fold(job, &|| digest::of_value(&(identity()?, &unseen)), train)
                }
            }?;
            job.progress.advance(done.fetch_add(1, Ordering::Relaxed) + 1, folds.len() as u64);
            Ok(logits)
        };
        if folds.is_empty() {
            return Ok(Vec::new());
        }
        job.progress.start(activity, "folds", folds.len() as u64);
        // Within batches, so that a thread that waits on one fold cannot take up ever more of them.
        let at_once = if is_light { rayon::current_num_threads() } else { 1 };
        let batch = |folds: &[Vec<usize>]| folds.par_iter().map(answer).collect::<Result<Vec<_>>>();
        let answers = folds.chunks(at_once).map(batch).collect::<Result<Vec<_>>>()?;
        job.progress.finish();
        Ok(answers.concat())
    }

    /// The logits of the first few folds as one table.
    fn joined(&self, answers: &[Matrix]) -> Matrix {
        Matrix::of_rows(self.reference.task.classes.len(), answers.iter().flat_map(Matrix::rows))
    }

    /// The true labels of the first so many rows that are tested.
    fn gold(&self, rows: usize) -> Vec<LabelSet> {
        self.tested().take(rows).map(|at| self.reference.rows[at].1.clone()).collect()
    }

    /// The rows in the first `folds` folds.
    fn rows(&self, folds: usize) -> usize {
        self.folds[..folds].iter().map(Vec::len).sum()
    }
}

fn with_penalty(learner: &Learner, c: Option<f64>) -> Learner {
    let mut learner = learner.clone();
    learner
        .options
        .extend(learner.backbone.capabilities.penalty_option.clone().zip(c.map(Into::into)));
    learner
}
