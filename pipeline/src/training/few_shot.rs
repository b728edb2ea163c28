//! A teacher from next to nothing: the classes' names or descriptions, and a few labelled rows if
//! there are any. A first model learns from those, and then from the corpus rows that it is surest of.

use textassay_core::folds::Folds;
use textassay_core::{Example, Matrix, Result, Row, Target, TaskSpec, argmax, bail, ensure};
use textassay_language::Languages;
use textassay_measures::{centred, temperature_for_confidence};

use crate::job::Job;
use crate::markup;
use crate::model::Model;
use crate::model::calibrate::{HeldOut, MIN_HELD_BACK};
use crate::model::mix::Mix;
use crate::runtime::Quiet;
use crate::training::data::Data;
use crate::training::fine_tune::FineTuning;
use crate::training::learner::{Learner, Training};
use crate::training::selection::{Rule, sure_labels};
use crate::training::watcher::Watcher;

/// The corpus rows that are learned from, and the share of each class among them that is trusted.
const SAMPLE: usize = 5000;
const SURE_SHARE: f64 = 0.5;
/// The share for a class that has no labelled row, which is likely to be a rare one.
const STAND_IN_SHARE: f64 = 0.1;
/// With no labels, the share of the corpus that the class for other rows first learns from.
const OTHER_SHARE: f64 = 0.3;

/// The mean weight of an example. It is low, so that the penalty keeps the head near the classes'
/// centres and it does not learn its own mistakes. On descriptions alone, it finds the nearest one.
const WEIGHT: f32 = 0.2;
const WEIGHT_OF_DESCRIPTIONS_ALONE: f32 = 0.01;

/// What a row with a true label counts beside a description or a guessed row.
const TRUE_LABEL: f32 = 5.0;

/// Labelled rows are too few to spare any, so the model is cross-validated on this many folds.
const FOLDS: usize = 5;

type Seed = (Row, usize);

struct SelfTraining<'a> {
    learner: &'a Learner,
    model: Model,
    descriptions: Vec<Seed>,
    corpus: Vec<Row>,
    job: &'a Job<'a>,
}

pub fn train(
    learner: &Learner,
    task: &TaskSpec,
    data: &Data,
    seed: u64,
    job: &Job,
) -> Result<(Model, FineTuning)> {
    let classes = task.classes.len();
    let labelled =
        data.reference.map(|set| set.read(task, |warning| job.warn(warning))).transpose()?;
    let labelled: Vec<Seed> =
        labelled.into_iter().flatten().map(|(row, gold)| (row, gold[0])).collect();
    let sample = data.corpus.map(|texts| texts.sample(texts.draw(SAMPLE, seed))).transpose()?;
    let (corpus, descriptions) = (sample.unwrap_or_default().1, descriptions(task, &labelled)?);
    let bare = (0..classes).find(|&class| labelled.iter().all(|row| row.1 != class));
    if let Some(class) = bare.filter(|_| data.corpus.is_none()) {
        let class = &task.classes[class];
        bail!(
            "there is no row of the class `{class}`; add some, or use `score`, which finds them in a corpus"
        );
    }
    if let Some(other) = task.other_position().filter(|_| labelled.is_empty()) {
        job.warn(format!(
            "with no labels, the share of `{}` is a guess that starts at {:.0}%, and it takes rows from the other classes if that is too high; label some rows, and pass them with `reference=`",
            task.classes[other],
            100.0 * OTHER_SHARE
        ));
    }
    let model = learner.untrained("teacher", task, seed, job)?;
    // The first reading is the slow one, so it is done where progress can be shown.
    if !corpus.is_empty() {
        job.for_each_batch("encoding", &corpus, |batch| model.read(batch).map(drop))?;
    }
    let mut run = SelfTraining { learner, model, descriptions, corpus, job };
    let reference = data.reference.filter(|_| labelled.len() >= MIN_HELD_BACK);
    let held_out =
        reference.map(|set| run.cross_validate(&labelled, &set.name(), seed)).transpose()?;
    let (training, first_labels) = run.train(&labelled)?;

    let SelfTraining { mut model, corpus, .. } = run;
    if held_out.is_none() && !corpus.is_empty() {
        // So penalised, its logits are all near 0. For want of labels, it is made as sure as it is steady.
        let logits = model.read(&corpus)?.logits;
        let steady =
            logits.rows().zip(first_labels).filter(|(last, first)| argmax(last) == *first).count();
        let goal = steady as f64 / (corpus.len() + MIN_HELD_BACK) as f64;
        model.config.members[0].mix =
            Mix::ONLY.scaled(1.0 / temperature_for_confidence(&logits, goal).min(1.0));
    }
    let rows = corpus.iter().chain(labelled.iter().map(|row| &row.0));
    model.config.languages = Languages::of(Vec::from_iter(rows)).learned();
    let prior = vec![1.0 / classes as f32; classes];
    let report = FineTuning::calibrating(&mut model, training, held_out.as_ref(), prior);
    Ok((model, report))
}

/// A text for each class that has a description, or a name that is a word.
fn descriptions(task: &TaskSpec, labelled: &[Seed]) -> Result<Vec<Seed>> {
    let (classes, other) = (task.class_list()?, task.other_position());
    let mut found = Vec::new();
    for (class, name) in classes.names().iter().enumerate() {
        let described = task.descriptions.iter().find(|(key, _)| classes.find(key) == Some(class));
        if described.is_none() && other == Some(class) {
            // Its name says nothing of its rows. The empty text is as near to one topic as to another.
            found.push((Row::default(), class));
            continue;
        }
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

/// The class `other` for the `other_share` of the rows in which no named class stands out, and of the
/// rest, the surest `share` of each named class.
fn labels_with_other(
    logits: &Matrix,
    other: usize,
    share: f64,
    other_share: f64,
) -> Vec<Option<usize>> {
    let best_named = |row: &[f64]| {
        let named = row.iter().enumerate().filter(|&(class, _)| class != other);
        named.map(|(_, &logit)| logit).fold(f64::MIN, f64::max)
    };
    let fit = Vec::from_iter(centred(logits).chunks(logits.columns()).map(best_named));
    let mut order = Vec::from_iter(0..logits.len());
    order.sort_by(|&a, &b| fit[a].total_cmp(&fit[b]));
    let (worst, rest) = order.split_at((other_share * order.len() as f64) as usize);

    let mut named = Matrix::of_rows(logits.columns(), rest.iter().map(|&row| logits.row(row)));
    for row in named.rows_mut() {
        // Far below the rest, but so that a lone named class still has a lead to be ranked by.
        row[other] -= 100.0;
    }
    let mut labels = vec![None; logits.len()];
    worst.iter().for_each(|&row| labels[row] = Some(other));
    rest.iter()
        .zip(sure_labels(&named, Rule::PerClass, share))
        .for_each(|(&row, it)| labels[row] = it);
    labels
}

impl SelfTraining<'_> {
    /// Trains the model. Also returns the labels that its first form gave the corpus.
    fn train(&mut self, labelled: &[Seed]) -> Result<(Training, Vec<usize>)> {
        // True labels are worth more than guesses, which repeated rounds would bury them under.
        let (stand_ins, by_names) = self.stand_ins(labelled)?;
        let (weight, rounds) = match (labelled.is_empty(), stand_ins.is_empty()) {
            (true, true) => (WEIGHT_OF_DESCRIPTIONS_ALONE, 3),
            (true, false) => (WEIGHT, 2),
            (false, _) => (WEIGHT, 1),
        };
        let mut training = self.fit(labelled, 1.0, &stand_ins, weight)?;
        let first_labels = match by_names.filter(|_| labelled.is_empty()) {
            Some(labels) => labels,
            None => self.model.read(&self.corpus)?.logits.rows().map(argmax).collect(),
        };
        for _ in 0..if self.corpus.is_empty() { 0 } else { rounds } {
            training = self.fit(labelled, TRUE_LABEL, &self.guesses(SURE_SHARE)?, WEIGHT)?;
        }
        Ok((training, first_labels))
    }

    /// The corpus rows that the model is surest of, with its labels for them.
    fn guesses(&self, share: f64) -> Result<Vec<Seed>> {
        let labels = sure_labels(&self.model.read(&self.corpus)?.logits, Rule::PerClass, share);
        Ok(self.seeds(labels))
    }

    /// The corpus rows that have one of these labels.
    fn seeds(&self, labels: Vec<Option<usize>>) -> Vec<Seed> {
        self.corpus.iter().zip(labels).filter_map(|(row, it)| Some((row.clone(), it?))).collect()
    }

    /// Guessed rows for the classes that have no labelled one. Real rows resemble each other more
    /// than any description, so a class with nothing else would lose all its rows to the others.
    /// If there are any, it also gives the labels that the descriptions alone gave the corpus.
    fn stand_ins(&mut self, labelled: &[Seed]) -> Result<(Vec<Seed>, Option<Vec<usize>>)> {
        let is_bare = |class: usize| labelled.iter().all(|row| row.1 != class);
        let other = self.model.task().other_position().filter(|&class| is_bare(class));
        let any_bare = self.descriptions.iter().any(|seed| is_bare(seed.1));
        if other.is_none() && (labelled.is_empty() || !any_bare) {
            return Ok((Vec::new(), None));
        }
        let (share, other_share) = match labelled.is_empty() {
            true => (SURE_SHARE, OTHER_SHARE),
            false => (STAND_IN_SHARE, STAND_IN_SHARE),
        };
        self.fit(&[], 1.0, &[], WEIGHT_OF_DESCRIPTIONS_ALONE)?;
        let logits = self.model.read(&self.corpus)?.logits;
        let labels = match other {
            Some(other) => labels_with_other(&logits, other, share, other_share),
            None => sure_labels(&logits, Rule::PerClass, share),
        };
        let all = labels
            .iter()
            .zip(logits.rows())
            .map(|(label, row)| label.unwrap_or(argmax(row)))
            .collect();
        Ok((self.seeds(labels).into_iter().filter(|seed| is_bare(seed.1)).collect(), Some(all)))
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
        let mut totals = vec![0.0; self.model.task().classes.len()];
        seeds.iter().for_each(|((_, class), share)| totals[*class] += share);
        let mean = totals.iter().sum::<f32>() / totals.len() as f32;
        let example = |((row, class), share): (&Seed, f32)| Example {
            row: row.clone(),
            target: Target::Class(*class),
            weight: weight * share * mean / totals[*class],
        };
        self.learner.teach(
            &mut self.model,
            &seeds.into_iter().map(example).collect::<Vec<_>>(),
            Watcher::new(None, &Quiet, self.job),
            self.job,
        )
    }

    /// The logits of each labelled row, from a model that was not told its label.
    fn cross_validate(&mut self, labelled: &[Seed], name: &str, seed: u64) -> Result<HeldOut> {
        let (mut logits, mut gold) =
            (Matrix::zeros(0, self.model.task().classes.len()), Vec::new());
        let (folds, progress) = (Folds { count: FOLDS, seed }, &self.job.progress);
        progress.start("cross-validating", "folds", FOLDS as u64);
        for fold in 0..FOLDS {
            let is_held_out = |(row, _): &Seed| folds.of(&markup::render(row)) == fold;
            let (held_out, learned): (Vec<Seed>, Vec<Seed>) =
                labelled.iter().cloned().partition(is_held_out);
            self.train(&learned)?;
            let (rows, classes): (Vec<Row>, Vec<usize>) = held_out.into_iter().unzip();
            self.model.read(&rows)?.logits.rows().for_each(|row| logits.push(row));
            gold.extend(classes.into_iter().map(|class| vec![class]));
            progress.advance(fold as u64 + 1, FOLDS as u64);
        }
        progress.finish();
        Ok(HeldOut {
            logits,
            source: format!("{} rows of {name}, in {FOLDS} folds", gold.len()),
            gold,
        })
    }
}
