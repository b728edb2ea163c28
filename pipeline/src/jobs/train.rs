//! A model from labelled rows.

use std::path::PathBuf;

use serde::Serialize;
use textassay_core::{Cost, ErrorKind, OrKind, Result, TaskKind, TaskSpec, anyhow, bail, ensure};
use textassay_corpus::{Corpus, Labelled, Rows, TextColumns};
use textassay_disk::folder;
use textassay_tasks::defaults::SPAN_RECIPE;

use crate::job::Job;
use crate::model::task::TaskChoice;
use crate::model::{ClassFeatures, Model};
use crate::recipe::plan::{Plan, Request};
use crate::recipe::sections::Recipe;
use crate::runtime::Runtime;
use crate::setting::{Setting, is_set};
use crate::step::Source;
use crate::training::cross_validation::{Validated, Validator};
use crate::training::data::Data;
use crate::training::few_shot::{self, Taught};
use crate::training::fine_tune::{FineTuning, Reference};
use crate::training::regression;
use crate::training::spans::SpanSet;
use crate::training::split::FoldCount;
use crate::training::validation::CrossValidation;

/// The options of [`train`]. Each is the flag of the same name.
#[derive(Clone, Debug, Default)]
pub struct TrainOptions {
    /// The column of labels.
    pub label: String,
    /// The columns of a span's start and end, in characters, for a model that finds spans.
    pub span: Option<[String; 2]>,
    /// Those of the opinion about that span. The label is then its polarity.
    pub opinion: Option<[String; 2]>,
    /// Which columns are read.
    pub columns: TextColumns,
    /// What is asked.
    pub task: TaskChoice,
    /// What the model starts from.
    pub backbone: Option<String>,
    /// The folds to cross-validate on. Without any, a light backbone gets five, and any other has
    /// some rows held out.
    pub folds: Option<FoldCount>,
    /// A class to tell from all the others, which then count as one.
    pub against_rest: Option<String>,
    /// What the model minimises.
    pub loss: Option<String>,
    /// The random seed.
    pub seed: Option<u64>,
    /// The numeric precision of transformers: `auto`, `f32` or `int8`.
    pub precision: Option<String>,
    /// Options of the backbone and of the loss.
    pub set: Vec<Setting>,
    /// A folder to save the model in. It is checked before training, whose checkpoints are kept
    /// beside it.
    pub save: Option<PathBuf>,
}

/// What [`train`] returns.
pub struct Trained {
    /// The model.
    pub model: Model,
    /// How training went.
    pub summary: TrainSummary,
}

/// The summary of a `train`.
#[derive(Clone, Debug, Serialize)]
pub struct TrainSummary {
    /// The task's name.
    pub task: String,
    /// Its classes, or the labels of its spans.
    pub classes: Vec<String>,
    /// Its kind.
    pub kind: TaskKind,
    /// How training went.
    #[serde(flatten)]
    pub fine_tuning: FineTuning,
    /// How the model did in cross-validation, if there was any.
    pub cross_validation: Option<CrossValidation>,
    /// What speaks most for each class, if the backbone can tell.
    pub strongest_features: Vec<ClassFeatures>,
    /// What the user should know, in sentences.
    pub warnings: Vec<String>,
}

/// Trains and calibrates a classifier, or trains a regression or a model that finds spans.
pub fn train(rows: impl Rows, options: &TrainOptions, runtime: &Runtime) -> Result<Trained> {
    Job::run(&rows, runtime, |corpus, job| run(corpus, options, job))
}

fn run(corpus: Corpus, options: &TrainOptions, job: &Job) -> Result<Trained> {
    let labelled = Labelled::new(corpus, &options.label, &options.columns)?;
    job.introduce(&labelled.texts)?;
    let spans = options.spans(&labelled)?;
    let (task, plan) = options.plan(&labelled, spans.as_ref(), job).or_kind(ErrorKind::Usage)?;
    let classes = spans.as_ref().map_or(&task.classes, |spans| &spans.labels).clone();
    if let Some(save) = &options.save {
        Model::check_replaceable(save)?;
        folder::check_writable(save)?;
        drop(job.checkpoints.set(folder::for_progress(save)?));
    }
    let (mut model, fine_tuning, cross_validation) =
        options.fit(&plan, &labelled, spans, &task, job).or_kind(ErrorKind::Input)?;
    fine_tuning.warn_if_weak(job);
    model.config.labelled.add_learned(&labelled)?;
    if !labelled.are_random()? {
        model.config.measure(None);
        job.warn(
            "the rows are not a random sample, so the accuracy on them is not that on their corpus",
        );
    }
    let (TaskSpec { name: task, kind, .. }, strongest_features) =
        (task, model.strongest_features()?);
    options.save.iter().try_for_each(|save| model.save(save))?;
    // The model is whole without them, so a failure to delete them is no error.
    drop(job.checkpoints.get().map(std::fs::remove_dir_all));
    let summary = TrainSummary {
        task,
        classes,
        kind,
        fine_tuning,
        cross_validation,
        strongest_features,
        warnings: job.warnings(),
    };
    Ok(Trained { model, summary })
}

impl TrainOptions {
    /// The defaults, for rows whose labels are in the column `label`.
    pub fn new(label: &str) -> Self {
        Self { label: label.to_owned(), ..Self::default() }
    }

    fn settings(&self) -> Vec<Setting> {
        let arguments = [
            Setting::of("backbone", "backbone", &self.backbone),
            Setting::of("loss", "loss.name", &self.loss),
            Setting::of("seed", "seed", &self.seed),
            Setting::of("precision", "every.precision", &self.precision),
        ];
        arguments.into_iter().flatten().chain(self.set.iter().map(Setting::for_teacher)).collect()
    }

    /// Whether the user chose this option of the model.
    fn is_chosen(&self, option: &str) -> bool {
        ["teacher", "every"]
            .iter()
            .any(|section| is_set(&self.settings(), &format!("{section}.{option}")))
    }

    /// The marked texts, if the model is to find spans.
    fn spans(&self, labelled: &Labelled) -> Result<Option<SpanSet>> {
        let is_plain = self.task.is_default()
            && self.folds.is_none()
            && self.against_rest.is_none()
            && !labelled.texts.has_pair();
        let fault = match &self.span {
            None if self.opinion.is_none() => return Ok(None),
            None => "`opinion=` needs `span=`, for what the opinion is about",
            Some(span) if is_plain => {
                super::extract::check_one_text(&self.columns.text)?;
                let texts = labelled.marked_texts(span, self.opinion.as_ref());
                let set = texts.and_then(|texts| SpanSet::new(texts, self.opinion.is_some()));
                return set.map(Some).or_kind(ErrorKind::Input);
            }
            Some(_) => {
                "`span=` takes its classes from `label=`, and cannot be given with `task=`, `classes=`, `kind=`, `pair=`, `folds=` or `against_rest=`"
            }
        };
        Err(ErrorKind::Usage.tag(anyhow!(fault)))
    }

    /// The task, and a plan of one step.
    fn plan(
        &self,
        labelled: &Labelled,
        spans: Option<&SpanSet>,
        job: &Job,
    ) -> Result<(TaskSpec, Plan)> {
        ensure!(
            self.folds.is_none() || !self.is_chosen("held_back"),
            "`folds=` learns from every row; leave out `held_back`"
        );
        let (mut task, recipe) = match spans {
            Some(spans) => (spans.task.clone(), toml::from_str(SPAN_RECIPE)?),
            None => {
                let task =
                    self.task.settle(Some(labelled), None, &|| bail!("there is no task"), job)?;
                ensure!(task.kind != TaskKind::Spans, "name the spans' columns with `span=`");
                (task, Recipe::default())
            }
        };
        if let Some(class) = &self.against_rest {
            task = against_rest(task, class)?;
        }
        let request = Request {
            settings: &self.settings(),
            task: &task,
            data: &Data::new(None, Some(labelled)),
            job,
        };
        let plan = request.plan(&recipe, "training")?;
        Ok((task, plan))
    }

    fn fit(
        &self,
        plan: &Plan,
        labelled: &Labelled,
        spans: Option<SpanSet>,
        task: &TaskSpec,
        job: &Job,
    ) -> Result<(Model, FineTuning, Option<CrossValidation>)> {
        let (seed, unvalidated) = (plan.recipe.seed, |(model, report)| (model, report, None));
        let (learner, held_back) = match &plan.steps[0].source {
            Source::FewShot(learner) if self.folds.is_none() => {
                let data = &Data::new(None, Some(labelled));
                let Taught { model, report, .. } =
                    few_shot::teacher(learner, task, data, seed, job)?;
                return Ok((model, report, None));
            }
            Source::FewShot(learner) => (learner, 0.0),
            Source::Labelled { learner, held_back, .. } => (learner, *held_back),
            Source::Pretrained(_) | Source::Corpus(_) | Source::Student { .. } => {
                bail!("there is no model to train")
            }
        };
        if let Some(spans) = spans {
            return spans.fine_tune(learner, held_back, seed, job).map(unvalidated);
        }
        let (declared, is_regression) =
            (&learner.backbone.capabilities, task.kind == TaskKind::Regression);
        if is_regression {
            regression::check(learner, job).or_kind(ErrorKind::Usage)?;
        }
        let reference = Reference::read(labelled, task, seed, job)?;
        // A head on a frozen model is tuned too, if it has no class names to start from.
        let is_cheap =
            declared.cost == Cost::Light || is_regression && declared.cost == Cost::Moderate;
        let usual = (is_cheap && !self.is_chosen("held_back")).then_some(FoldCount::Count(5));
        if let Some(folds) = self.folds.or(usual) {
            let validator = Validator::new(&reference, folds, job);
            if self.folds.is_some() || validator.has_enough() {
                let tune =
                    declared.penalty_option.as_ref().is_some_and(|option| !self.is_chosen(option));
                if is_regression {
                    return regression::cross_validated(&validator, &reference, learner, tune)
                        .map(unvalidated);
                }
                let Validated { model, report, validation, .. } = validator.train(learner, tune)?;
                return Ok((model, report, Some(validation)));
            }
        }
        match is_regression {
            true => regression::held_back(reference, learner, held_back, job),
            false => reference.fine_tune(learner, held_back, job),
        }
        .map(unvalidated)
    }
}

/// The task of telling `class` from the rest, whose names become spellings of `not <class>`. Its
/// score is the probability of `class`.
fn against_rest(mut task: TaskSpec, class: &str) -> Result<TaskSpec> {
    ensure!(
        [TaskKind::One, TaskKind::Ordered].contains(&task.kind),
        "`against_rest=` needs rows that have one class each"
    );
    let classes = task.class_list()?;
    let own = classes.require(class)?;
    let sides = vec![format!("not {}", task.classes[own]), task.classes[own].clone()];
    let spellings =
        task.classes.iter().chain(task.aliases.keys()).filter(|name| !sides.contains(name));
    let side = |name: &String| sides[usize::from(classes.find(name) == Some(own))].clone();
    let aliases = spellings.map(|name| (name.clone(), side(name))).collect();
    task.descriptions.retain(|name, _| classes.find(name) == Some(own));
    Ok(TaskSpec {
        aliases,
        good_class: Some(sides[1].clone()),
        other_class: None,
        classes: sides,
        kind: TaskKind::One,
        ..task
    })
}
