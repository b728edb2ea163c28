//! A teacher from next to nothing: the classes' names or descriptions, and a few labelled rows if
//! there are any. A first model learns from those, and then from the corpus rows that it is surest of.

use textassay_core::{Example, Matrix, Result, Row, Target, argmax, bail, ensure};
use textassay_measures::temperature_for_confidence;

use crate::folds::text_hash;
use crate::learner::{Learner, Training};
use crate::recipe::{Rule, Sources};
use crate::scorer::{Gold, MIN_HELD_BACK, Mix, Scorer};
use crate::stages::select::sure_labels;
use crate::stages::task::Assignment;
use crate::{FineTuning, Host, Quiet, language};

/// The corpus rows that are learned from, and the share of each class among them that is trusted.
const SAMPLE: usize = 5000;
const SURE_SHARE: f64 = 0.5;
/// The share for a class that has no labelled row, which is likely to be a rare one.
const STAND_IN_SHARE: f64 = 0.1;

/// The mean weight of an example. It is low, so that the penalty keeps the head near the classes'
/// centres and it does not learn its own mistakes. On descriptions alone, it finds the nearest one.
const WEIGHT: f32 = 0.2;
const WEIGHT_OF_DESCRIPTIONS_ALONE: f32 = 0.01;

/// What a row with a true label counts beside a description or a guessed row.
const TRUE_LABEL: f32 = 5.0;

/// Labelled rows are too few to spare any, so each is held back in turn for one of this many fits.
const FOLDS: u64 = 5;

type Seed = (Row, usize);

struct Nursery<'a> {
    learner: &'a Learner,
    scorer: Scorer,
    descriptions: Vec<Seed>,
    corpus: Vec<Row>,
    host: &'a Host,
}

pub fn bootstrap(
    learner: &Learner,
    task: &Assignment,
    sources: Sources,
    seed: u64,
    host: &Host,
) -> Result<(Scorer, FineTuning)> {
    let classes = task.facts.classes.len();
    let labelled = sources.reference.map(|set| set.read(&task.facts, host)).transpose()?;
    let labelled: Vec<Seed> =
        labelled.into_iter().flatten().map(|(row, gold)| (row, gold[0])).collect();
    let corpus = sources
        .corpus
        .map(|texts| texts.sample(texts.draw(SAMPLE, seed)))
        .transpose()?
        .unwrap_or_default()
        .1;
    let descriptions = descriptions(task, &labelled)?;
    let bare = (0..classes).find(|&class| labelled.iter().all(|row| row.1 != class));
    if let Some(class) = bare.filter(|_| sources.corpus.is_none()) {
        bail!(
            "there is no row of the class `{}`; add some, or use `score`, which finds them in a corpus",
            task.facts.classes[class]
        );
    }
    let scorer = learner.untrained("teacher", &task.facts, seed, host)?;
    let mut nursery = Nursery { learner, scorer, descriptions, corpus, host };
    nursery.meet_corpus()?;

    let held_back = (labelled.len() >= MIN_HELD_BACK)
        .then(|| nursery.cross_validate(&labelled, seed))
        .transpose()?;
    let (training, first_labels) = nursery.raise(&labelled)?;
    let Nursery { mut scorer, corpus, .. } = nursery;
    let mut verdict = None;
    if let Some(((logits, gold), reference)) = held_back.zip(sources.reference) {
        let fitted_on =
            format!("{} rows of {}, each held back in turn", gold.len(), reference.name());
        let prior = vec![1.0 / classes as f32; classes];
        verdict = Some(scorer.card.calibrate(&logits, &gold, fitted_on, prior));
    } else if !corpus.is_empty() {
        // So penalised, its logits are all near 0. For want of labels, it is made as sure as it is steady.
        let logits = scorer.read(&corpus)?.logits;
        let steady = logits
            .rows()
            .map(argmax)
            .zip(first_labels)
            .filter(|(last, first)| last == first)
            .count();
        let temperature = temperature_for_confidence(
            &logits,
            steady as f64 / (corpus.len() + MIN_HELD_BACK) as f64,
        );
        scorer.card.members[0].mix = Mix::ONLY.scaled(1.0 / temperature.min(1.0));
    }
    scorer.card.languages = language::learned_from(
        &corpus.iter().chain(labelled.iter().map(|row| &row.0)).collect::<Vec<_>>(),
    );
    Ok((scorer, FineTuning::new(training, verdict)))
}

/// A text for each class that has a description, or a name that is a word.
fn descriptions(task: &Assignment, labelled: &[Seed]) -> Result<Vec<Seed>> {
    let classes = task.facts.class_list()?;
    let mut found = Vec::new();
    for (class, name) in classes.names().iter().enumerate() {
        let described = task.descriptions.iter().find(|(key, _)| classes.find(key) == Some(class));
        let text =
            described.map_or_else(|| name.replace(['_', '-'], " "), |(_, text)| text.clone());
        if text.chars().any(char::is_alphabetic) {
            found.push((Row::new(text), class));
        } else {
            ensure!(
                labelled.iter().any(|row| row.1 == class),
                "the class `{name}` has no labelled row, and its name says nothing; describe it in a task file"
            );
        }
    }
    Ok(found)
}

impl Nursery<'_> {
    /// The first reading is the slow one, so it is done where progress can be shown.
    fn meet_corpus(&self) -> Result<()> {
        const BATCH: usize = 256;
        let (progress, total) = (&self.host.progress, self.corpus.len() as u64);
        if total > 0 {
            progress.start("encoding", "rows", total);
            for (index, batch) in self.corpus.chunks(BATCH).enumerate() {
                self.scorer.read(batch)?;
                progress.advance((index * BATCH + batch.len()) as u64, total);
            }
            progress.finish();
        }
        Ok(())
    }

    /// Trains the scorer. Also returns the labels that its first form gave the corpus.
    fn raise(&mut self, labelled: &[Seed]) -> Result<(Training, Vec<usize>)> {
        // True labels are worth more than guesses, which repeated rounds would bury them under.
        let (weight, rounds) =
            if labelled.is_empty() { (WEIGHT_OF_DESCRIPTIONS_ALONE, 3) } else { (WEIGHT, 1) };
        let stand_ins = self.stand_ins(labelled)?;
        let mut training = self.fit(labelled, 1.0, &stand_ins, weight)?;
        let first_labels = self.scorer.read(&self.corpus)?.logits.rows().map(argmax).collect();
        for _ in 0..if self.corpus.is_empty() { 0 } else { rounds } {
            training = self.fit(labelled, TRUE_LABEL, &self.guesses(SURE_SHARE)?, WEIGHT)?;
        }
        Ok((training, first_labels))
    }

    /// The corpus rows that the scorer is surest of, with its labels for them.
    fn guesses(&self, share: f64) -> Result<Vec<Seed>> {
        let labels = sure_labels(&self.scorer.read(&self.corpus)?.logits, Rule::PerClass, share);
        Ok(self
            .corpus
            .iter()
            .zip(labels)
            .filter_map(|(row, class)| Some((row.clone(), class?)))
            .collect())
    }

    /// Guessed rows for the classes that have no labelled one. Real rows resemble each other more
    /// than any description, so a class with nothing else would lose all its rows to the others.
    fn stand_ins(&mut self, labelled: &[Seed]) -> Result<Vec<Seed>> {
        let is_bare = |(_, class): &Seed| labelled.iter().all(|row| row.1 != *class);
        if labelled.is_empty() || !self.descriptions.iter().any(is_bare) {
            return Ok(Vec::new());
        }
        self.fit(&[], 1.0, &[], WEIGHT_OF_DESCRIPTIONS_ALONE)?;
        Ok(self.guesses(STAND_IN_SHARE)?.into_iter().filter(is_bare).collect())
    }

    /// Every class weighs the same in all, or a common one would swallow its neighbours round by round.
    fn fit(
        &mut self,
        labelled: &[Seed],
        trust: f32,
        guesses: &[Seed],
        weight: f32,
    ) -> Result<Training> {
        let others = self.descriptions.iter().chain(guesses).map(|seed| (seed, 1.0));
        let seeds: Vec<(&Seed, f32)> =
            labelled.iter().map(|seed| (seed, trust)).chain(others).collect();
        let mut totals = vec![0.0; self.scorer.card.task.classes.len()];
        seeds.iter().for_each(|((_, class), share)| totals[*class] += share);
        let mean = totals.iter().sum::<f32>() / totals.len() as f32;
        let example = |((row, class), share): (&Seed, f32)| Example {
            row: row.clone(),
            target: Target::Class(*class),
            weight: weight * share * mean / totals[*class],
        };
        self.learner.teach(
            &mut self.scorer,
            &seeds.into_iter().map(example).collect::<Vec<_>>(),
            &Quiet,
            self.host,
        )
    }

    /// The logits and the true class of each labelled row, from a model that was not told its label.
    fn cross_validate(&mut self, labelled: &[Seed], seed: u64) -> Result<(Matrix, Vec<Gold>)> {
        let (mut logits, mut gold) =
            (Matrix::zeros(0, self.scorer.card.task.classes.len()), Vec::new());
        self.host.progress.start("cross-validating", "folds", FOLDS);
        for fold in 0..FOLDS {
            let is_held_back = |(row, _): &Seed| text_hash(row, seed) % FOLDS == fold;
            let (held_back, learned): (Vec<Seed>, Vec<Seed>) =
                labelled.iter().cloned().partition(is_held_back);
            self.raise(&learned)?;
            let (rows, classes): (Vec<Row>, Vec<usize>) = held_back.into_iter().unzip();
            self.scorer.read(&rows)?.logits.rows().for_each(|row| logits.push(row));
            gold.extend(classes.into_iter().map(|class| vec![class]));
            self.host.progress.advance(fold + 1, FOLDS);
        }
        self.host.progress.finish();
        Ok((logits, gold))
    }
}
