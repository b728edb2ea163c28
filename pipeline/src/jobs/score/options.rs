//! What a `score` is told, and the task and the plan that follow from that.

use std::path::PathBuf;

use textassay_core::{ErrorContext, ErrorKind, OrKind, Result, TaskKind, TaskSpec, ensure};
use textassay_corpus::sheet::{ID_COLUMN, LABEL_COLUMN};
use textassay_corpus::{Corpus, Destination, Labelled, TextColumns, Texts};

use crate::job::Job;
use crate::jobs::ask::{self, Labeller};
use crate::model::location::{LLM, adapts};
use crate::model::pretrained::Pretrained;
use crate::model::task::TaskChoice;
use crate::recipe::choice;
use crate::recipe::plan::{Plan, Request};
use crate::recipe::sections::Recipe;
use crate::setting::{Setting, is_set};
use crate::training::data::Data;

/// The options of [`score`]. Each is the flag of the same name.
#[derive(Clone, Debug, Default)]
pub struct ScoreOptions {
    /// What is asked.
    pub task: TaskChoice,
    /// The class for rows that fit no other. It is added to the task's, if they lack it.
    pub other: Option<String>,
    /// Aspects, of which each gets its own sentiment in every row, or none if it is not mentioned.
    pub aspects: Vec<String>,
    /// Which columns are read.
    pub columns: TextColumns,
    /// Labelled rows to learn from, such as filled sheets.
    pub reference: Option<Corpus>,
    /// Labelled rows like the corpus's, to fit the confidence on.
    pub calibrate: Option<Corpus>,
    /// The label column of those two; by default, that of a sheet.
    pub label: Option<String>,
    /// A finished classifier: a run, a saved model, a checkpoint folder or a hub id. Or `llm:` and the
    /// name of a model on the `endpoint`, which is sent some of the rows to label.
    pub teacher: Option<String>,
    /// The address of an OpenAI-compatible server; by default, that in `OPENAI_BASE_URL`.
    pub endpoint: Option<String>,
    /// The most rows that the LLM is asked about; by default 500.
    pub budget: Option<usize>,
    /// A built-in recipe or a TOML file, in place of the task's.
    pub recipe: Option<String>,
    /// What any model that is trained starts from. With no `recipe`, a student is added if need be.
    pub backbone: Option<String>,
    /// The augmenters for the rows that the teacher is unsure of. They may add a student too.
    pub augment: Option<Vec<String>>,
    /// What the student minimises.
    pub loss: Option<String>,
    /// The random seed.
    pub seed: Option<u64>,
    /// The numeric precision of transformers: `auto`, `f32` or `int8`.
    pub precision: Option<String>,
    /// Any other keys of the recipe.
    pub set: Vec<Setting>,
    /// Where the rows go.
    pub output: Destination,
    /// How the new columns' names begin; by default, with the task's name.
    pub prefix: Option<String>,
    /// Whether a further column gives the words that weighed most for each label.
    pub explain: bool,
    /// A folder that keeps the model, the recipe and the summary. Without one, nothing is kept.
    pub run: Option<PathBuf>,
}

impl ScoreOptions {
    /// Refuses an output that would replace a file which a backbone reads, such as a word list.
    pub(super) fn check_spares_files_of(&self, steps: &[crate::step::Step]) -> Result<()> {
        let Some(path) = self.output.path() else { return Ok(()) };
        let target = textassay_disk::Target::File(path.to_owned());
        let learners = steps.iter().filter_map(|step| step.source.learner());
        let mut files = learners.flat_map(|it| textassay_disk::digest::paths_in(&it.options));
        if files.any(|file| target.overwrites(file)) {
            let fault = textassay_core::anyhow!(
                "cannot write {}: it is also an input; write to another file",
                path.display()
            );
            return Err(ErrorKind::Usage.tag(fault));
        }
        Ok(())
    }

    /// Labelled rows have the corpus's text and language columns if they have columns of those names.
    pub(super) fn labelled(
        &self,
        rows: &Option<Corpus>,
        corpus: &Texts,
        job: &Job,
    ) -> Result<Option<Labelled>> {
        let Some(rows) = rows else { return Ok(None) };
        self.output.path().map_or(Ok(()), |path| rows.check_spared_by(path))?;
        let of_sheet = rows.column(LABEL_COLUMN).ok().map(|_| LABEL_COLUMN);
        // `label` may be meant for the other file.
        let label = self.label.as_deref().filter(|it| of_sheet.is_none() || rows.field(it).is_ok());
        let label = label.or(of_sheet);
        if of_sheet.is_some() && rows.column(ID_COLUMN).is_err() {
            job.warn(format!(
                "{} has no column `{ID_COLUMN}`, so its rows are taken to be random; if they were chosen for training, the accuracy is not to be trusted",
                rows.name()
            ));
        }
        let label =
            label.context("name its column of labels with `label=`").or_kind(ErrorKind::Usage)?;
        let columns = match of_sheet {
            Some(_) => corpus.columns_for(rows, &self.columns),
            None => self.columns.found_in(rows, &[rows.field(label)?.column]),
        };
        Labelled::new(rows.watching(&job.context.cancel), label, &columns).map(Some)
    }

    /// Those for the recipe. An LLM is no part of that, so that a saved recipe can never name one.
    fn settings(&self) -> Vec<Setting> {
        let has_llm = ask::llm_name(&self.teacher).is_some();
        let arguments = [
            Setting::of("teacher", "teacher.model", &self.teacher),
            Setting::of("backbone", "backbone", &self.backbone),
            Setting::of("augment", "augment.with", &self.augment),
            Setting::of("loss", "loss.name", &self.loss),
            Setting::of("seed", "seed", &self.seed),
            Setting::of("precision", "every.precision", &self.precision),
        ];
        let all = arguments.into_iter().flatten().chain(self.set.clone());
        all.filter(|setting| !(has_llm && ask::is_for_teacher(setting))).collect()
    }

    /// What is asked. `named` is the recipe that the options name.
    pub(super) fn task(
        &self,
        named: Option<&Recipe>,
        data: &Data,
        calibrate: Option<&Labelled>,
        job: &Job,
    ) -> Result<TaskSpec> {
        ensure!(
            self.run.is_none() || self.run.as_deref() != self.output.path(),
            "`output=` and `run=` name the same path"
        );
        ensure!(
            ask::llm_name(&self.teacher).is_some()
                || self.endpoint.is_none() && self.budget.is_none(),
            "`endpoint=` and `budget=` are for an LLM; name one with `teacher={LLM}MODEL`"
        );
        // The teacher may tell the task, and the task the recipe.
        let settings = &self.settings();
        let of_teacher = settings.iter().filter(|setting| ask::is_for_teacher(setting));
        let teacher = named.cloned().unwrap_or_default().with(of_teacher)?.teacher;
        let model = teacher.model.filter(|name| data.reference.is_none() && !adapts(name, job));
        let model = model.map(|name| Pretrained::find(&name, teacher.classes, job)).transpose()?;
        let implied = || choice::implied_task(named, settings, (data, calibrate), job);
        // Sheets of a run that named no task may lack one of its classes, or have a word such as `unclear`.
        let mut reference = data.reference;
        if let (Some(sheets), None) = (reference, &self.label)
            && self.task.is_default()
            && !is_set(settings, "teacher.model")
            && 2 * sheets.counts(&implied()?)?.iter().sum::<usize>()
                > sheets.answered(usize::MAX)?.len()
        {
            reference = None;
        }
        let settle = |task: &TaskChoice| task.settle(reference, model.as_ref(), &implied, job);
        let task = match &self.other {
            Some(other) => self.task.with_other(other.trim(), settle)?,
            None => settle(&self.task)?,
        };
        task.check_whole_texts()?;
        ensure!(
            task.kind != TaskKind::Regression,
            "`score` is for classes, and this is a regression; use `train` to learn numbers, and `predict` to give them. For classes, give `kind=one`"
        );
        Ok(task)
    }

    /// The LLM that `teacher` names, if it does.
    pub(super) fn labeller(&self, task: &TaskSpec, job: &Job) -> Result<Option<Labeller>> {
        let Some(model) = ask::llm_name(&self.teacher) else { return Ok(None) };
        Labeller::new((model, self.endpoint.as_deref(), self.budget), task, &self.set, job)
            .map(Some)
    }

    /// The recipe's name, and its steps.
    pub(super) fn plan(
        &self,
        named: Option<Recipe>,
        task: &TaskSpec,
        data: &Data,
        job: &Job,
    ) -> Result<(String, Plan)> {
        let request = Request { settings: &self.settings(), task, data, job };
        let (name, recipe) =
            self.recipe.as_deref().zip(named).map_or_else(|| request.default_recipe(), Ok)?;
        let mut plan = request.plan(&recipe, &format!("the recipe `{name}`"))?;
        plan.recipe.task = choice::recorded_task(task, recipe, job)?;
        Ok((name.to_owned(), plan))
    }
}
