//! The second tier: one classifier for every language, over the views' probabilities.

use std::collections::HashMap;

use textassay_core::{Example, Matrix, Result, Row, Target};
use textassay_linear::{Entry, Head, HeadOptions};

use crate::member::Trainer;
use crate::odds::Odds;
use crate::steps::Steps;

/// The trainings that [`Meta::learn`] reports.
pub const TRAININGS: usize = 2;

/// The inverse strength of the head's penalty. Its inputs are few and lie between 0 and 1.
const C: f64 = 1.0;

/// A weighted sum of logits: each view's own, and those of a head that learns how classes bear on
/// one another. The head has a weight for every pair of classes, and with few rows for each it does
/// worse than the views it reads; so it counts only as far as it helps on rows that it has not seen.
pub struct Meta {
    /// Logistic regression on all the views' probabilities.
    pub head: Head,
    /// One for each view, and then the head's.
    pub weights: Vec<f32>,
}

/// One row's probabilities in every view, end to end.
fn vector(views: &[Matrix], at: usize) -> Vec<Entry> {
    (0..).zip(views.iter().flat_map(|view| view.row(at)).copied()).collect()
}

impl Meta {
    /// The plain mean of the views' logits.
    pub fn mean(views: usize, classes: &[String], seed: u64) -> Self {
        Self {
            head: Head::untrained(classes.to_vec(), views * classes.len(), seed),
            weights: (0..views).map(|_| 1.0 / views as f32).chain([0.0]).collect(),
        }
    }

    /// Learns from `views`, which each have a row of probabilities for each example.
    pub fn learn(
        views: &[Matrix],
        examples: &[Example],
        trainer: &Trainer,
        steps: &mut Steps,
    ) -> Result<Self> {
        let mean = || Self::mean(views.len(), trainer.classes, trainer.seed);
        // An anchor teaches the first tier to be steady, and has no answer to teach this one.
        let has_answer = |example: &&Example| !matches!(example.target, Target::Anchor(_));
        let answered: Vec<Example> = examples.iter().filter(has_answer).cloned().collect();
        if answered.is_empty() {
            return Ok(mean());
        }
        let places: HashMap<&Row, usize> = examples.iter().map(|e| &e.row).zip(0..).collect();
        let mut trained = |folds| -> Result<Self> {
            let mut meta = mean();
            let options = HeadOptions { c: C, folds, ..HeadOptions::default() };
            let (width, vector) = (meta.head.features(), |row: &Row| vector(views, places[row]));
            meta.head.learn(&options, &answered, width, vector, trainer.loss, steps.begin())?;
            Ok(meta)
        };
        let (cross_fitted, Self { head, weights }) = (trained(trainer.options.k)?, trained(1)?);
        if steps.is_stopped() {
            return Ok(mean());
        }
        let terms = cross_fitted.terms(views, examples.iter().map(|e| &e.row), trainer.odds);
        let weights = trainer.weigh(&terms, &Vec::from_iter(examples), &weights)?;
        Ok(Self { head, weights })
    }

    /// The logits of `rows`, given their probabilities in each view.
    pub fn read(&self, views: &[Matrix], rows: &[Row], odds: Odds) -> Matrix {
        let mut sum = Matrix::zeros(rows.len(), self.head.classes().len());
        for (term, weight) in self.terms(views, rows.iter(), odds).iter().zip(&self.weights) {
            sum.rows_mut().flatten().zip(term.values()).for_each(|(sum, x)| *sum += weight * x);
        }
        sum
    }

    fn terms<'a>(
        &self,
        views: &[Matrix],
        rows: impl ExactSizeIterator<Item = &'a Row>,
        odds: Odds,
    ) -> Vec<Matrix> {
        let mut own = Matrix::zeros(rows.len(), self.head.classes().len());
        for (at, (row, logits)) in rows.zip(own.rows_mut()).enumerate() {
            self.head.read(row, &vector(views, at), logits);
        }
        views.iter().map(|view| odds.logits(view)).chain([own]).collect()
    }
}
