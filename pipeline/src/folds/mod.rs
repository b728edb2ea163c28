//! Cross-validation: a model that has learned from every labelled row, and yet is tuned, calibrated
//! and measured on answers to rows that were unseen.

mod split;
mod validation;

use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use textassay_core::{Example, Matrix, Result, Row, ensure};

pub use self::split::Folds;
pub(crate) use self::split::text_hash;
pub use self::validation::{CrossValidation, Trial};
use crate::fine_tune::{Reference, learn};
use crate::labelled::shares;
use crate::learner::Learner;
use crate::scorer::{Gold, MIN_HELD_BACK, Scorer};
use crate::stages::task::TaskFacts;
use crate::{FineTuning, Host, Quiet};

/// The option that is tuned, where a backbone has it: the inverse strength of its penalty.
pub(crate) const TUNED: &str = "c";
/// The ratio between neighbouring values that are tried, and the most steps from the first.
const STRIDE: f64 = 3.0;
const MOST_STRIDES: usize = 4;
/// A step must take this share off the log loss to be worth taking.
const LEAST_GAIN: f64 = 0.002;
/// Values are compared on the first folds that hold this many rows.
const ENOUGH_TO_TUNE: usize = 2000;

/// Whether it learns in so little time and memory that it is cross-validated unasked, and its folds
/// side by side: it has a penalty to tune, and no pretrained weights.
pub(crate) fn is_light(learner: &Learner) -> bool {
    learner.checkpoint.is_none() && learner.options.contains_key(TUNED)
}

/// The rows of a reference set, divided into folds.
pub(crate) struct Validator<'a> {
    reference: &'a Reference,
    task: &'a TaskFacts,
    seed: u64,
    host: &'a Host,
    /// The positions of each fold's rows, ascending.
    folds: Vec<Vec<usize>>,
}

impl<'a> Validator<'a> {
    pub fn new(
        reference: &'a Reference,
        folds: Folds,
        task: &'a TaskFacts,
        seed: u64,
        host: &'a Host,
    ) -> Self {
        let folds = split::divide(&reference.rows, folds, task, seed);
        Self { reference, task, seed, host, folds }
    }

    /// Whether the folds hold enough rows to tune or calibrate on.
    pub fn has_enough(&self) -> bool {
        self.rows(self.folds.len()) >= MIN_HELD_BACK
    }

    /// With `tune`, the learner's [`TUNED`] option is only where the search starts.
    pub fn train(
        &self,
        learner: &Learner,
        tune: bool,
    ) -> Result<(Scorer, FineTuning, CrossValidation)> {
        let Self { reference, task, host, .. } = *self;
        let (count, tested) = (self.folds.len(), self.rows(self.folds.len()));
        ensure!(
            count >= 2,
            "{} has too few rows for --folds: a class needs two different texts",
            reference.name
        );
        if tested < reference.rows.len() {
            host.warn(format!(
                "{} rows were learned from but never tested on, since no other text has their class",
                reference.rows.len() - tested
            ));
        }
        // Built first, so that a bad option is refused once and early.
        let _untrained = learner.untrained("teacher", task, self.seed, host)?;
        let start = learner.options.get(TUNED).and_then(|c| c.as_f64());
        let (mut logits, mut tried) = (Vec::new(), Vec::new());
        let mut c = start;
        if let Some(start) = start.filter(|_| tune && self.has_enough()) {
            let best = self.tune(learner, start, &mut tried)?;
            (c, logits) = (Some(best.0), best.1);
        }
        let learner = &with_c(learner, c);
        logits.extend(self.answer(learner, logits.len()..count, "cross-validating")?);
        let (logits, gold) = self.joined(&logits)?;

        let (mut scorer, training) = learn(learner, &reference.rows, task, self.seed, host)?;
        let fitted_on = format!("{tested} rows of {}, in {count} folds", reference.name);
        let prior = shares(reference.rows.iter().map(|row| &row.1), task.classes.len());
        let verdict =
            self.has_enough().then(|| scorer.card.calibrate(&logits, &gold, fitted_on, prior));
        let validation =
            CrossValidation::new(&scorer.card.decider(), &logits, &gold, count, c, tried);
        Ok((scorer, FineTuning::new(training, verdict), validation))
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
            let activity = format!("trying {TUNED} = {c}");
            let answers = self.answer(&with_c(learner, Some(c)), 0..folds, &activity)?;
            let (logits, gold) = self.joined(&answers)?;
            let trial = Trial::new(c, self.task.kind, &logits, &gold);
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

    /// The logits for each of `folds`, from a model that learned all the other rows.
    fn answer(
        &self,
        learner: &Learner,
        folds: std::ops::Range<usize>,
        activity: &str,
    ) -> Result<Vec<Matrix>> {
        let Self { reference: Reference { rows, .. }, task, host, .. } = *self;
        let (folds, done) = (&self.folds[folds], AtomicU64::new(0));
        let answer = |fold: &Vec<usize>| {
            let others = rows.iter().enumerate().filter(|(at, _)| fold.binary_search(at).is_err());
            let examples: Vec<_> = others
                .map(|(_, (row, gold))| Example::new(row.clone(), task.target(gold)))
                .collect();
            let mut scorer = learner.untrained("teacher", task, self.seed, host)?;
            learner.teach(&mut scorer, &examples, &Quiet, host)?;
            let unseen: Vec<Row> = fold.iter().map(|&at| rows[at].0.clone()).collect();
            let logits = scorer.read(&unseen)?.logits;
            host.progress.advance(done.fetch_add(1, Ordering::Relaxed) + 1, folds.len() as u64);
            Ok(logits)
        };
        if folds.is_empty() {
            return Ok(Vec::new());
        }
        host.progress.start(activity, "folds", folds.len() as u64);
        // Within batches, so that a thread that waits on one fold cannot take up ever more of them.
        let at_once = if is_light(learner) { rayon::current_num_threads() } else { 1 };
        let batch = |folds: &[Vec<usize>]| folds.par_iter().map(answer).collect::<Result<Vec<_>>>();
        let answers = folds.chunks(at_once).map(batch).collect::<Result<Vec<_>>>()?;
        host.progress.finish();
        Ok(answers.concat())
    }

    /// The logits of the first few folds as one table, and the true labels of its rows.
    fn joined(&self, answers: &[Matrix]) -> Result<(Matrix, Vec<Gold>)> {
        let logits = answers.iter().flat_map(Matrix::values).copied().collect();
        let tested = self.folds[..answers.len()].iter().flatten();
        let gold = tested.map(|&at| self.reference.rows[at].1.clone()).collect();
        Ok((Matrix::new(self.task.classes.len(), logits)?, gold))
    }

    /// The rows in the first `folds` folds.
    fn rows(&self, folds: usize) -> usize {
        self.folds[..folds].iter().map(Vec::len).sum()
    }
}

fn with_c(learner: &Learner, c: Option<f64>) -> Learner {
    let mut options = learner.options.clone();
    options.extend(c.map(|c| (TUNED.to_owned(), c.into())));
    let (backbone, checkpoint) = (learner.backbone.clone(), learner.checkpoint.clone());
    Learner { backbone, checkpoint, options, loss: learner.loss.clone() }
}
