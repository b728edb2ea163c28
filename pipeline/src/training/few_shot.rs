//! Models from next to nothing: the classes' names or descriptions, and labelled rows if there are any.
//! A first fit learns from those, and a second also from the corpus's rows that are surest by then.

use textassay_core::{Matrix, Result, Row, TaskSpec, argmax, bail};
use textassay_corpus::LabelledRow;
use textassay_language::Languages;
use textassay_measures::temperature_for_confidence;

use crate::job::Job;
use crate::model::Model;
use crate::model::calibrate::MIN_HELD_BACK;
use crate::model::mix::Mix;
use crate::training::choice::doubt;
use crate::training::data::Data;
use crate::training::fine_tune::FineTuning;
use crate::training::labels::{self, FoldLogits, Labels};
use crate::training::learner::{Learner, Training};
use crate::training::self_training::{OTHER_SHARE, SelfTraining};
use crate::training::stacking::{SoFar, Stacks};

/// How far a sentence encoder's vectors are taken to lie from their mean, squared, by its penalty.
const USUAL_VARIANCE: f32 = 0.6;
/// The rows on which that is measured.
const ENOUGH_FOR_VARIANCE: usize = 500;

/// A head on a few labels is less confident than it should be, and a [`Draft`] is not calibrated.
const DRAFT_TEMPERATURE: f32 = 0.5;

/// A model that has just been trained.
pub struct Taught {
    pub model: Model,
    pub report: FineTuning,
    /// Its logits in cross-validation, if there were labels.
    pub folded: Option<FoldLogits>,
}

/// A model that has learned nothing, and has read the `pool`. That first reading is the slow one, so
/// it is done where progress can be shown.
fn untrained(
    learner: &Learner,
    role: &str,
    task: &TaskSpec,
    pool: &[Row],
    seed: u64,
    job: &Job,
) -> Result<Model> {
    let model = learner.untrained(role, task, seed, job)?;
    if !pool.is_empty() {
        job.for_each_batch("encoding", pool, |batch| model.read(batch).map(drop))?;
    }
    Ok(model)
}

/// A run's first model.
pub fn teacher(
    learner: &Learner,
    task: &TaskSpec,
    data: &Data,
    seed: u64,
    job: &Job,
) -> Result<Taught> {
    match data.labels(task, seed, job)? {
        Some(labels) => from_labels(learner, task, labels, seed, job),
        None => from_names(learner, task, &labels::pool(data.corpus, seed)?.1, seed, job),
    }
}

fn from_names(
    learner: &Learner,
    task: &TaskSpec,
    pool: &[Row],
    seed: u64,
    job: &Job,
) -> Result<Taught> {
    let run = SelfTraining::new(learner, task, pool, job)?;
    run.check_classes(task, &[])?;
    if let Some(other) = task.other_position() {
        job.warn(format!(
            "with no labels, the share of `{}` is a guess that starts at {:.0}%, and it takes rows from the other classes if that is too high; label some rows, and pass them with `reference=`",
            task.classes[other],
            100.0 * OTHER_SHARE
        ));
    }
    let mut model = untrained(learner, "teacher", task, pool, seed, job)?;
    let (training, first_labels, logits) = run.learn_names(&mut model)?;
    if !pool.is_empty() {
        model.config.members[0].mix = Mix::ONLY.scaled(sharpness(&logits, &first_labels));
    }
    model.config.languages = Languages::of(pool).learned();
    let report = FineTuning::calibrating(&mut model, training, None, Vec::new());
    Ok(Taught { model, report, folded: None })
}

/// So penalised, a model's logits are all near 0. For want of labels, they are multiplied by this,
/// which makes it as sure as its labels have been steady since its first fit.
fn sharpness(logits: &Matrix, first_labels: &[usize]) -> f32 {
    let steady = logits.rows().zip(first_labels).filter(|(last, first)| argmax(last) == **first);
    let goal = steady.count() as f64 / (logits.len() + MIN_HELD_BACK) as f64;
    1.0 / temperature_for_confidence(logits, goal).min(1.0)
}

fn from_labels(
    learner: &Learner,
    task: &TaskSpec,
    labels: &Labels,
    seed: u64,
    job: &Job,
) -> Result<Taught> {
    let Labels { rows, pool, .. } = labels;
    let run = SelfTraining::new(learner, task, pool, job)?;
    run.check_classes(task, rows)?;
    let bare =
        (0..task.classes.len()).find(|class| rows.iter().all(|it| !it.label.contains(class)));
    if let Some(class) = bare.filter(|_| pool.is_empty()) {
        let class = &task.classes[class];
        bail!(
            "there is no row of the class `{class}`; add some, or use `score`, which finds them in a corpus"
        );
    }
    let (mut model, mut last) = (untrained(learner, "teacher", task, pool, seed, job)?, None);
    let (stand_ins, mut first_labels) = (run.stand_ins(&mut model)?, Vec::new());
    let mut folded = labels.cross_validate(&mut model, job, |model, _, learned| {
        // True labels are worth more than guesses, which repeated rounds would bury them under.
        last = Some(if run.guesses_for(task) && !pool.is_empty() {
            run.begin(model, learned, &stand_ins)?;
            let logits = model.read(pool)?.logits;
            first_labels = logits.rows().map(argmax).collect();
            run.go_on(model, learned, &logits)?
        } else {
            run.learn_labels(model, learned)?
        });
        Ok(())
    })?;
    let all = Vec::from_iter(pool.iter().chain(rows.iter().map(|it| &it.row)));
    model.config.languages = Languages::of(all).learned();
    let prior = match run.guesses_for(task) {
        true => vec![1.0 / task.classes.len() as f32; task.classes.len()],
        false => task.shares(rows.iter().map(|it| &it.label)),
    };
    let (training, held_out) = (trained(last)?, labels.held_out(&folded.tested, true));
    if held_out.is_none() && !first_labels.is_empty() {
        let mix = Mix::ONLY.scaled(sharpness(folded.whole(), &first_labels));
        model.config.members[0].mix = mix;
        for logits in folded.pool.iter_mut().chain([&mut folded.tested]) {
            *logits = mix.of(logits, logits);
        }
    }
    let report = FineTuning::calibrating(&mut model, training, held_out.as_ref(), prior);
    Ok(Taught { model, report, folded: Some(folded) })
}

fn trained(last: Option<Training>) -> Result<Training> {
    last.map_or_else(|| bail!("no fold was trained"), Ok)
}

/// A later model, which learns from the labels and from what it and the models `so_far` are surest of
/// together. `weight` is as for [`Stacks::fit`].
pub fn student(
    (learner, role): (&Learner, &str),
    task: &TaskSpec,
    labels: &Labels,
    (so_far, weight): (&SoFar, f32),
    seed: u64,
    job: &Job,
) -> Result<(Model, Training, FoldLogits)> {
    let pool = &labels.pool;
    let mut run = SelfTraining::new(learner, task, pool, job)?;
    let (mut model, mut last) = (untrained(learner, role, task, pool, seed, job)?, None);
    // Some encoders' vectors lie close together, and the same penalty would hold those far tighter.
    if let Some(vectors) = model.vectors(&pool[..pool.len().min(ENOUGH_FOR_VARIANCE)])? {
        run.scale = USUAL_VARIANCE / variance(&vectors).max(0.01);
    }
    let mut folded = labels.cross_validate(&mut model, job, |model, _, learned| {
        run.learn_labels(model, learned).map(|training| last = Some(training))
    })?;
    if run.guesses_for(task) && !pool.is_empty() {
        let own = [&folded.tested, folded.whole()];
        let stacks = Stacks::fit(labels, so_far, own, weight, task.kind);
        let both = stacks.blend(labels, &so_far.logits, &folded, Mix::ONLY);
        folded = labels.cross_validate(&mut model, job, |model, fold, learned| {
            run.go_on(model, learned, &both.pool[fold]).map(|training| last = Some(training))
        })?;
    }
    Ok((model, trained(last)?, folded))
}

/// A quick model of the labels so far, which tells what the next ones should be about.
pub struct Draft<'a> {
    learner: &'a Learner,
    pub model: Model,
    job: &'a Job<'a>,
}

impl<'a> Draft<'a> {
    pub fn new(learner: &'a Learner, task: &TaskSpec, seed: u64, job: &'a Job<'a>) -> Result<Self> {
        Ok(Self { learner, model: learner.untrained("teacher", task, seed, job)?, job })
    }

    /// Its [`doubt`] about each of the `rows`, once it has learned the `labelled` ones.
    pub fn doubts(&mut self, labelled: &[LabelledRow], rows: &[Row]) -> Result<Vec<f32>> {
        if labelled.len() < MIN_HELD_BACK {
            return Ok(vec![1.0; rows.len()]);
        }
        let Self { learner, model, job } = self;
        let (run, kind) = (SelfTraining::new(learner, model.task(), rows, job)?, model.task().kind);
        run.learn_labels(model, &Vec::from_iter(labelled))?;
        Ok(model
            .read(rows)?
            .logits
            .rows()
            .map(|it| doubt(kind, &kind.probabilities(it, DRAFT_TEMPERATURE)))
            .collect())
    }
}

/// The mean squared distance of some vectors from their mean.
fn variance(vectors: &Matrix) -> f32 {
    let (count, mut mean) = (vectors.len().max(1) as f32, vec![0.0; vectors.columns()]);
    for vector in vectors.rows() {
        mean.iter_mut().zip(vector).for_each(|(mean, x)| *mean += x / count);
    }
    let squares = |values: &[f32]| values.iter().map(|x| x * x).sum::<f32>();
    squares(vectors.values()) / count - squares(&mean)
}
