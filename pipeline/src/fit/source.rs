//! Getting a step's model.

use std::fs::File;
use std::io::BufReader;

use textassay_core::{ErrorContext, ReferenceSet, Repository, Result, anyhow, bail};
use textassay_corpus::{Labelled, Rows, TextColumns};
use textassay_disk::{digest, write_atomically};

use crate::cache::{load_or_train, shared_path};
use crate::findings::Selection;
use crate::fit::by_labels;
use crate::fit::ensemble::Ensemble;
use crate::fit::estimate;
use crate::fit::inputs::Inputs;
use crate::job::Job;
use crate::model::Model;
use crate::step::{Gate, Source, Step, Weighing, optional};
use crate::training::adapt;
use crate::training::examples::{Augment, ExampleCounts, Sample, TrainingSet};
use crate::training::few_shot;
use crate::training::fine_tune::{FineTuning, Reference};
use crate::training::labels::FoldLogits;
use crate::training::learner::Training;
use crate::training::selection::Select;

/// A model that may join the ensemble.
pub struct Candidate {
    pub model: Model,
    /// A digest of all that its logits depend on, beyond the stages before it.
    pub identity: String,
    pub provenance: Provenance,
    /// Its logits in cross-validation, if it learned from the user's labels in their folds.
    pub folded: Option<FoldLogits>,
}

/// How a model came about.
pub enum Provenance {
    /// With its folder or hub id.
    Pretrained(String),
    /// With a report, if there were labels.
    Taught(Option<FineTuning>),
    Student(Training, ExampleCounts, Option<Selection>),
}

impl Candidate {
    fn new(mut model: Model, identity: String, provenance: Provenance, inputs: &Inputs) -> Self {
        if !inputs.is_calibrated {
            model.config.uncalibrate();
        }
        Self { model, identity, provenance, folded: None }
    }
}

/// Loads a model that needs no training. Of a student, it checks that it can be built, and says how
/// long it will take to train.
pub fn open(step: &Step, inputs: &Inputs) -> Result<Option<Candidate>> {
    let Inputs { task, job, .. } = *inputs;
    let mut candidate = None;
    if let Source::Pretrained(found) = &step.source {
        let model = found.load(&step.role, task, job);
        let model = if step.sample.is_some() {
            model.with_context(|| optional(&step.role))
        } else {
            model
        }?;
        model.config.check_pair(inputs.texts.has_pair())?;
        if let Gate::Sample { max_tokens: Some(tokens), .. } = step.reads {
            estimate::announce_teacher(
                &model,
                found.token_cost(task.classes.len()),
                tokens,
                inputs,
            )?;
        }
        inputs.data.learned.get_or_init(|| model.config.labelled.clone());
        let identity =
            digest::of_value(&(inputs.revisions.get(&found.revision_key()), &model.config))?;
        candidate = Some(Candidate::new(
            model,
            identity,
            Provenance::Pretrained(found.name.clone()),
            inputs,
        ));
    } else if let (Source::Student { learner, augment }, Some(select)) =
        (&step.source, &step.sample)
    {
        let untrained = learner.untrained(&step.role, task, 0, job)?;
        if matches!(step.reads, Gate::Budgeted(_)) {
            estimate::announce_reading(&untrained, learner, inputs)?;
        }
        estimate::announce(untrained, learner, select, augment.as_ref(), inputs)?;
    }
    job.lap("teacher");
    Ok(candidate)
}

/// Trains a step's model, unless it is kept from an earlier run. A student uses up the sample's rows.
pub fn train(
    step: &Step,
    sample: &mut Sample,
    ensemble: &Ensemble,
    inputs: &Inputs,
) -> Result<Candidate> {
    let (Inputs { task, data, seed, job, .. }, role) = (inputs, step.role.as_str());
    let mut folded = None;
    let (model, identity, provenance) = match (&step.source, &step.sample) {
        (Source::FewShot(learner), _) if let Weighing::ByLabels(weight) = step.weight.rule => {
            let (labels, so_far) =
                (by_labels::labels(inputs)?, by_labels::so_far(ensemble, inputs)?);
            let (model, training, logits) =
                few_shot::student((learner, role), task, labels, (&so_far, weight), *seed, job)?;
            folded = Some(logits);
            let reference = data.reference.map(Labelled::digest).transpose()?;
            let identity = digest::of_value(&(
                learner.digest(job)?,
                reference,
                task,
                weight,
                seed,
                &ensemble.model.config,
            ))?;
            // Each class's name is an example too.
            let labelled = training.examples.saturating_sub(labels.rows.len() + task.classes.len());
            let counts = ExampleCounts { labelled, ..ExampleCounts::default() };
            (model, identity, Provenance::Student(training, counts, None))
        }
        (Source::FewShot(learner), _) => {
            let taught = few_shot::teacher(learner, task, data, *seed, job)?;
            let (model, report) = (taught.model, taught.report);
            folded = taught.folded;
            let reference = data.reference.map(Labelled::digest).transpose()?;
            let identity =
                digest::of_value(&(learner.digest(job)?, &reference, task, seed, &model.config))?;
            (model, identity, Provenance::Taught(reference.map(|_| report)))
        }
        (Source::Corpus(learner), _) => {
            let (model, report) = adapt::train(learner, task, data, *seed, job)?;
            let reference = data.reference.map(Labelled::digest).transpose()?;
            let identity = digest::of_value(&(learner.digest(job)?, reference, task, seed))?;
            (model, identity, Provenance::Taught(report))
        }
        (Source::Labelled { learner, set, held_back }, _) => {
            let fetched = set.as_ref().map(|set| fetch(set, job)).transpose()?;
            let labelled =
                fetched.as_ref().or(data.reference).context("there is no reference set")?;
            let identity = digest::of_value(&(
                learner.digest(job)?,
                labelled.digest()?,
                task,
                seed,
                held_back,
            ))?;
            let train =
                || Reference::read(labelled, task, *seed, job)?.fine_tune(learner, *held_back, job);
            let (mut model, report) =
                load_or_train(role, shared_path(&identity, job)?.as_deref(), job, train)?;
            if set.as_ref().is_some_and(|set| set.dataset.is_some()) {
                model.config.mark_public();
            }
            (model, identity, Provenance::Taught(Some(report)))
        }
        (Source::Student { learner, augment }, Some(select)) => {
            let set = training_set(
                sample,
                select,
                augment.as_ref(),
                learner.token_limit(),
                &ensemble.model,
                inputs,
            )?;
            sample.rows = Vec::new();
            job.lap("select and augment");
            let stage = inputs.stages.path("student", job, || Ok((role, learner.digest(job)?)))?;
            let train = || learner.train(role, task, &set.examples, *seed, job);
            let (model, training) = load_or_train(role, stage.as_deref(), job, train)?;
            (model, String::new(), Provenance::Student(training, set.counts, Some(set.selection)))
        }
        (Source::Pretrained(_) | Source::Student { .. }, _) => {
            bail!("the {role} has nothing to learn from")
        }
    };
    job.lap(if step.sample.is_some() { "student" } else { "teacher" });
    Ok(Candidate { folded, ..Candidate::new(model, identity, provenance, inputs) })
}

/// A student's examples, made anew unless they are kept from an earlier run.
fn training_set(
    sample: &Sample,
    select: &Select,
    augment: Option<&Augment>,
    token_limit: Option<u64>,
    teacher: &Model,
    Inputs { stages, seed, job, .. }: &Inputs,
) -> Result<TrainingSet> {
    let stage = stages.path("examples", job, || {
        let options =
            augment.iter().flat_map(|it| it.options.values().filter_map(|table| table.as_object()));
        let files = options.map(digest::of_options).collect::<Result<Vec<_>>>()?;
        let weights = augment.map(|it| &it.revisions);
        Ok((select, augment, files, weights, token_limit, seed, &teacher.config))
    })?;
    if let Some(stage) = stage.as_ref().filter(|stage| stage.exists()) {
        job.say("examples: kept from an earlier run");
        let read =
            || -> Result<_> { Ok(serde_json::from_reader(BufReader::new(File::open(stage)?))?) };
        return read().with_context(|| {
            format!("cannot read {} (delete it, and it is redone)", stage.display())
        });
    }
    let set = TrainingSet::new(sample, select, augment, teacher, *seed, job)?;
    if let Some(stage) = stage {
        write_atomically(&stage, &serde_json::to_vec(&set)?)?;
    }
    Ok(set)
}

/// Opens a task's own reference set, downloading it if need be.
fn fetch(set: &ReferenceSet, job: &Job) -> Result<Labelled> {
    let path = match &set.dataset {
        None => set.file.clone().into(),
        Some(dataset) => (job.context.downloader.fetch(&Repository::Dataset(dataset.clone()), &[&set.file]))
            .and_then(|path| path.ok_or_else(|| anyhow!("`{dataset}` has no {}", set.file)))
            .context("the task's reference set is out of reach; pass a copy with `reference=FILE` and `label=COLUMN`")?,
    };
    let columns = TextColumns { text: Vec::from_iter(set.text.clone()), ..Default::default() };
    Labelled::new(path.open()?.watching(&job.context.cancel), &set.label, &columns)
}
