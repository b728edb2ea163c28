//! How likely each label of a corpus is to be right.

use textassay_core::{
    ErrorContext, ErrorKind, Matrix, OrKind, Result, Row, TaskKind, TaskSpec, bail, ensure, names,
};
use textassay_corpus::{Labelled, Texts};
use textassay_measures::{LabelNoise, LabelVerdict};
use textassay_tasks::defaults::{ADVISER, FEW_SHOT_BACKBONE, LINEAR_BACKBONE};
use textassay_tasks::known_model;

use crate::job::Job;
use crate::model::Model;
use crate::model::calibrate::MIN_HELD_BACK;
use crate::model::task::TaskChoice;
use crate::recipe::budget::share_covered;
use crate::recipe::plan::Request;
use crate::training::cross_validation::{Validated, Validator};
use crate::training::data::Data;
use crate::training::fine_tune::{Reference, examine};
use crate::training::learner::Learner;
use crate::training::split::FoldCount;

/// The options of [`check_labels`].
#[derive(Clone, Debug)]
pub struct LabelOptions {
    /// What the labels stand for.
    pub task: TaskChoice,
    /// The models that check them. By default a linear one and a sentence encoder, and Flan-T5 too if it can
    /// read the rows and the classes' names.
    pub backbones: Vec<String>,
    /// The sentence encoder's checkpoint; by default, one for the rows' languages.
    pub encoder: Option<String>,
    /// The most tokens that a model such as Flan-T5 reads.
    pub max_tokens: u64,
    /// The random seed.
    pub seed: u64,
}

impl Default for LabelOptions {
    fn default() -> Self {
        Self {
            task: TaskChoice::Default,
            backbones: Vec::new(),
            encoder: None,
            max_tokens: 2_000_000,
            seed: 0,
        }
    }
}

/// What [`check_labels`] finds.
pub struct LabelCheck {
    /// The class names.
    pub classes: Vec<String>,
    /// The same as the rows spell them.
    pub spellings: Vec<String>,
    /// The models that were asked.
    pub models: Vec<String>,
    /// For each row that has a text and a label, in order: its position, its class and the verdict.
    pub rows: Vec<(usize, usize, LabelVerdict)>,
}

/// Cross-validates some models, and weighs what they say of each row against its label.
pub fn check_labels(labelled: &Labelled, options: &LabelOptions, job: &Job) -> Result<LabelCheck> {
    let task = options.task.settle(Some(labelled), None, &|| bail!("there is no task"), job)?;
    ensure!(
        task.kind != TaskKind::Regression,
        "the labels are numbers with fractions, and only classes can be checked; list them with `classes=`"
    );
    ensure!(
        task.kind != TaskKind::Several,
        "`label=` can check only labels of one class each; leave it out"
    );
    let task = &TaskSpec { kind: TaskKind::One, ..task };
    // Here a row without a label, or a class without a row, is nothing to warn of.
    let (name, all) = (labelled.name(), labelled.read_with(task, drop, |_, error| Err(error))?);
    let all = all.into_iter().map(|it| (it.position, (it.row, it.label)));
    let counts = labelled.counts(task)?;
    let (positions, rows): (Vec<_>, Vec<_>) =
        all.filter(|(_, row)| counts[row.1[0]] >= ENOUGH_OF_A_CLASS).unzip();
    let rare = task.classes.iter().zip(&counts).filter(|it| (1..ENOUGH_OF_A_CLASS).contains(it.1));
    if let rare @ [_, ..] = &Vec::from_iter(rare.map(|it| it.0.clone()))[..] {
        job.warn(format!("labels that under {ENOUGH_OF_A_CLASS} rows have were not checked, and may be typos: {}", names::list(rare)));
    }
    let reference = Reference {
        name,
        rows,
        values: Vec::new(),
        unlabelled: Vec::new(),
        task,
        seed: options.seed,
    };
    ensure!(
        reference.rows.len() >= MIN_HELD_BACK,
        "it takes {MIN_HELD_BACK} labelled rows to check any; leave out `label=`"
    );
    let learners = options.learners(&labelled.texts, task, job).or_kind(ErrorKind::Usage)?;
    let (costly, cheap): (Vec<_>, Vec<_>) =
        learners.iter().partition(|it| it.backbone.capabilities.is_zero_shot);
    ensure!(costly.len() < 2, "`backbone=` can name only one model that needs no labels");

    let labels = Vec::from_iter(reference.rows.iter().map(|row| row.1[0]));
    let cross_validated =
        |learner: &&Learner| Ok(cross_validate(learner, &reference, job)?.out_of_fold);
    let logits = cheap.iter().map(cross_validated).collect::<Result<Vec<_>>>()?;
    let mut verdicts = match logits.is_empty() {
        true => Vec::new(),
        false => judge(&LabelNoise::fit(&logits, None, &labels), &logits, &labels),
    };
    if let Some(learner) = costly.first() {
        let cost = learner.token_cost(task.classes.len());
        let share = share_covered(options.max_tokens, cost, &labelled.texts, options.seed)?;
        let budget =
            ((share * labelled.texts.corpus.len() as f64) as usize).max(2 * ENOUGH_TO_WEIGH);
        let mut sample = Vec::from_iter(0..labels.len());
        if budget < labels.len() && !cheap.is_empty() {
            job.say(&format!(
                "{} reads {budget} rows, half at random and half the most doubtful; `max_tokens=` changes that",
                learner.name()
            ));
            let draw = labelled
                .texts
                .draw(budget / 2 * labelled.texts.corpus.len() / labels.len(), options.seed);
            sample.retain(|&at| draw.has(positions[at]));
        }
        let mut doubtful =
            Vec::from_iter((0..labels.len()).filter(|at| sample.binary_search(at).is_err()));
        doubtful.sort_by(|&a, &b| verdicts[a].score.total_cmp(&verdicts[b].score));
        doubtful.truncate(budget / 2);
        let second = second_opinion(learner, &reference, &logits, [&sample, &doubtful], job)?;
        verdicts.resize(labels.len(), second[0]);
        sample
            .iter()
            .chain(&doubtful)
            .zip(second)
            .for_each(|(&at, verdict)| verdicts[at] = verdict);
    }
    Ok(LabelCheck {
        spellings: labelled.spellings(task)?,
        classes: task.classes.clone(),
        models: learners.iter().map(|it| it.name().to_owned()).collect(),
        rows: positions
            .into_iter()
            .zip(labels)
            .zip(verdicts)
            .map(|((at, label), it)| (at, label, it))
            .collect(),
    })
}

/// No model can learn a class from fewer rows and be tested on it too.
const ENOUGH_OF_A_CLASS: usize = 3;

/// However small the budget, a costly model learns and is weighed on about this many rows.
const ENOUGH_TO_WEIGH: usize = 200;

impl LabelOptions {
    fn learners(&self, texts: &Texts, task: &TaskSpec, job: &Job) -> Result<Vec<Learner>> {
        let (data, mut names) = (&Data::new(Some(texts), None), self.backbones.clone());
        let request = Request { settings: &[], task, data, job };
        if names.is_empty() {
            names = vec![LINEAR_BACKBONE.to_owned(), FEW_SHOT_BACKBONE.to_owned()];
            names.extend(request.suits_adviser()?.then(|| ADVISER.to_owned()));
        }
        let learner = |name: &String| {
            let known = known_model(name).filter(|known| known.positions_for(task).is_some());
            request.learner(
                name,
                &self.encoder,
                &known.map(|it| it.options.clone()).unwrap_or_default(),
            )
        };
        let learners = names.iter().map(learner).collect::<Result<Vec<_>>>()?;
        // A failed download must not wait for the other models.
        for learner in &learners {
            (learner.untrained("teacher", task, self.seed, job)).with_context(|| {
                format!(
                    "{} (`backbone={LINEAR_BACKBONE}` checks labels with no download)",
                    learner.name()
                )
            })?;
        }
        Ok(learners)
    }
}

fn cross_validate(learner: &Learner, reference: &Reference, job: &Job) -> Result<Validated> {
    job.say(&format!("checking the labels with {}", learner.name()));
    Validator::new(reference, FoldCount::Count(5), job).train(learner, true)
}

fn judge(noise: &LabelNoise, models: &[Matrix], labels: &[usize]) -> Vec<LabelVerdict> {
    let verdict =
        |(at, &label)| noise.judge(&Vec::from_iter(models.iter().map(|it| it.row(at))), label);
    labels.iter().enumerate().map(verdict).collect()
}

/// The verdicts on the rows of `sample` and then of `others`, once a model that needs no labels has
/// read them too: as it is, and as it has learned from the sample.
fn second_opinion(
    learner: &Learner,
    reference: &Reference,
    cheap: &[Matrix],
    [sample, others]: [&[usize]; 2],
    job: &Job,
) -> Result<Vec<LabelVerdict>> {
    let Reference { name, task, seed, .. } = reference;
    let rows = |of: &[usize]| Vec::from_iter(of.iter().map(|&at| reference.rows[at].clone()));
    let learned = Reference {
        values: Vec::new(),
        name: name.clone(),
        rows: rows(sample),
        unlabelled: Vec::new(),
        task,
        seed: *seed,
    };
    let (bare, rest) = (learner.untrained("teacher", task, *seed, job)?, rows(others));
    let Validated { model, out_of_fold, .. } = cross_validate(learner, &learned, job)?;
    let read = |model: &Model, rows: &[(Row, _)]| {
        Ok::<_, textassay_core::Error>(examine(model, rows, String::new(), "checking", job)?.logits)
    };
    let picked = |of: &[usize]| {
        let pick = |logits: &Matrix| {
            Matrix::of_rows(logits.columns(), of.iter().map(|&at| logits.row(at)))
        };
        Vec::from_iter(cheap.iter().map(pick))
    };
    let labels = |rows: &[(Row, Vec<usize>)]| Vec::from_iter(rows.iter().map(|row| row.1[0]));

    let mut models = [picked(sample), vec![out_of_fold, read(&bare, &learned.rows)?]].concat();
    let noise = LabelNoise::fit(&models[..=cheap.len()], models.last(), &labels(&learned.rows));
    let mut verdicts = judge(&noise, &models, &labels(&learned.rows));
    if !rest.is_empty() {
        models = [picked(others), vec![read(&model, &rest)?, read(&bare, &rest)?]].concat();
        verdicts.extend(judge(&noise, &models, &labels(&rest)));
    }
    Ok(verdicts)
}

/// The sentence encoder for a corpus, of which [`Model::vectors`] may be asked.
pub fn sentence_encoder(texts: &Texts, checkpoint: &Option<String>, job: &Job) -> Result<Model> {
    let task = &TaskSpec::new(vec!["one".into(), "other".into()], TaskKind::One);
    let request = Request { settings: &[], task, data: &Data::new(Some(texts), None), job };
    request
        .learner(FEW_SHOT_BACKBONE, checkpoint, &Default::default())?
        .untrained("teacher", task, 0, job)
}
