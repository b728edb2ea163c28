//! A calibrated classifier from a reference set.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use textassay_core::random::IndexedRandom;
use textassay_core::{Example, Result, Row, bail, random};

use crate::folds::text_hash;
use crate::labelled::shares;
use crate::learner::{Learner, Training};
use crate::recipe::Recipe;
use crate::scorer::{Gold, MIN_HELD_BACK, Scorer, Verdict};
use crate::stages::task::TaskFacts;
use crate::{Host, Labelled, language};

/// More rows do not move a temperature.
const MAX_HELD_BACK: usize = 2000;
/// Telling a row's language takes longer than a linear model takes to learn it.
const ENOUGH_FOR_LANGUAGES: usize = 500;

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
    /// The share of those that have the commonest label: the accuracy of guessing.
    pub held_back_baseline: Option<f64>,
}

impl FineTuning {
    pub(crate) fn new(training: Training, verdict: Option<Verdict>) -> Self {
        Self {
            training,
            held_back: verdict.map_or(0, |verdict| verdict.rows),
            held_back_accuracy: verdict.map(|verdict| verdict.accuracy),
            held_back_baseline: verdict.map(|verdict| verdict.baseline),
        }
    }

    pub(crate) fn warn_if_weak(&self, host: &Host) {
        match self.held_back_accuracy.zip(self.held_back_baseline) {
            Some((accuracy, baseline)) if accuracy <= baseline => host.warn(format!(
                "the model is right on {:.0}% of the held-back reference rows, no better than always naming the commonest label; \
                 it needs more rows, more epochs or another --backbone",
                100.0 * accuracy
            )),
            Some(_) => {}
            None => host.warn("too few labelled rows were held back, so the model's accuracy is unknown and its confidence uncalibrated"),
        }
    }
}

/// A reference set in memory, with a row of every class.
pub struct Reference {
    /// For the account of a calibration.
    pub name: String,
    pub rows: Rows,
}

impl Reference {
    pub fn read(labelled: &Labelled, task: &TaskFacts, host: &Host) -> Result<Self> {
        let rows = labelled.read(task, host)?;
        let shares = shares(rows.iter().map(|row| &row.1), task.classes.len());
        if let Some(absent) = shares.iter().position(|&share| share == 0.0) {
            bail!(
                "{} has no row of the class `{}`; add some, or let `score` without --backbone find them by the class's name",
                labelled.texts.corpus.name(),
                task.classes[absent]
            );
        }
        Ok(Self { name: labelled.name(), rows })
    }

    /// Learns from most of the rows, and calibrates on the share that the recipe holds back.
    pub fn hold_back(
        self,
        learner: &Learner,
        task: &TaskFacts,
        recipe: &Recipe,
        host: &Host,
    ) -> Result<(Scorer, FineTuning)> {
        let (learned, held_back) =
            split(self.rows, recipe.teacher.held_back.unwrap_or(0.0), recipe.seed);
        let prior = shares(learned.iter().map(|row| &row.1), task.classes.len());
        let (mut scorer, training) = learn(learner, &learned, task, recipe.seed, host)?;
        let fitted_on = format!("{} held-back rows of {}", held_back.len(), self.name);
        let verdict = (!held_back.is_empty())
            .then(|| scorer.calibrate(&held_back, fitted_on, prior, host))
            .transpose()?;
        Ok((scorer, FineTuning::new(training, verdict)))
    }
}

pub fn fine_tune(
    learner: &Learner,
    reference: &Labelled,
    task: &TaskFacts,
    recipe: &Recipe,
    host: &Host,
) -> Result<(Scorer, FineTuning)> {
    Reference::read(reference, task, host)?.hold_back(learner, task, recipe, host)
}

/// A model of all of `rows`, as yet uncalibrated.
pub fn learn(
    learner: &Learner,
    rows: &[(Row, Gold)],
    task: &TaskFacts,
    seed: u64,
    host: &Host,
) -> Result<(Scorer, Training)> {
    let example = |(row, gold): &(Row, Gold)| Example::new(row.clone(), task.target(gold));
    let examples = Vec::from_iter(rows.iter().map(example));
    // Drawn at random, since languages may take turns in a file.
    let sample = rows.sample(&mut random::generator(seed), ENOUGH_FOR_LANGUAGES);
    let (sample, mut languages) = (Vec::from_iter(sample.map(|row| &row.0)), Vec::new());
    let (mut scorer, training) = rayon::in_place_scope(|scope| {
        scope.spawn(|_| languages = language::learned_from(&sample));
        learner.train("teacher", task, &examples, random::derive(seed, "teacher", &[]), host)
    })?;
    scorer.card.languages = languages;
    Ok((scorer, training))
}

type Rows = Vec<(Row, Gold)>;

/// The rows to learn from, and about `share` of them held back. Equal texts fall on one side, and
/// no class is held back whole.
fn split(rows: Rows, share: f64, seed: u64) -> (Rows, Rows) {
    let share = share.min(MAX_HELD_BACK as f64 / rows.len() as f64);
    let drawn = |row: &Row| (text_hash(row, seed) as f64) < share * u64::MAX as f64;
    let learned: HashSet<usize> =
        rows.iter().filter(|(row, _)| !drawn(row)).flat_map(|row| row.1.clone()).collect();
    let is_held_back =
        |(row, gold): &(Row, Gold)| drawn(row) && gold.iter().all(|class| learned.contains(class));
    if rows.iter().filter(|row| is_held_back(row)).count() < MIN_HELD_BACK {
        return (rows, Vec::new());
    }
    rows.into_iter().partition(|row| !is_held_back(row))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn held_back_texts_are_unseen_and_every_class_is_learned() {
        let twice = (0..1000).map(|n| (Row::new(format!("text {}", n / 2)), vec![0]));
        let rare = (1..50).map(|class| (Row::new(format!("rare {class}")), vec![class]));
        let (learned, held_back) = split(twice.chain(rare).collect(), 0.2, 7);
        assert!((140..260).contains(&held_back.len()), "{}", held_back.len());
        assert!(held_back.iter().all(|row| !learned.contains(row)));
        assert_eq!(learned.iter().map(|row| &row.1).collect::<HashSet<_>>().len(), 50);
    }

    #[test]
    fn a_small_set_is_learned_whole() {
        let (learned, held_back) =
            split((0..40).map(|n| (Row::new(n.to_string()), vec![n % 2])).collect(), 0.1, 0);
        assert_eq!((learned.len(), held_back.len()), (40, 0));
    }
}
