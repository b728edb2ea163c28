//! Which scored columns are meant, and which task and model they are of.

use std::path::{Path, PathBuf};

use textassay_core::{ErrorContext, ErrorKind, OrKind, Result, TaskKind, TaskSpec, ensure, names};
use textassay_corpus::Corpus;
use textassay_disk::RunFolder;
use textassay_pipeline::{Job, ModelConfig};

use super::ScoredColumns;

/// What is known of scored rows beyond their columns. Each is the flag of the same name.
#[derive(Clone, Debug, Default)]
pub struct ScoredOptions {
    /// Which scored columns to read, if there are several sets.
    pub prefix: Option<String>,
    /// The run or saved model that scored the rows; by default, the run beside their file.
    pub run: Option<PathBuf>,
    /// In place of `run`, the configuration of a model that is in memory.
    pub model: Option<ModelConfig>,
    /// A registered task or a TOML file; by default the model's, else the one that the columns are
    /// named after.
    pub task: Option<String>,
    /// The kind of task, whatever else is known.
    pub kind: Option<TaskKind>,
    /// Pairs of a person's label and the class that it means, in place of the task's aliases.
    pub alias: Vec<(String, String)>,
}

/// The model of the run that `score` left beside a file, if there is one.
pub(crate) fn model_beside(scored: &Path) -> Result<Option<ModelConfig>> {
    let folder = RunFolder::beside(scored);
    RunFolder::model_in(&folder)?.map(|_| ModelConfig::read(&folder)).transpose()
}

impl ScoredOptions {
    /// The scored columns, with the kind and aliases of the first task that has their classes. A
    /// model that is named is returned too.
    pub(crate) fn find(
        &self,
        corpus: &Corpus,
        job: &Job,
    ) -> Result<(ScoredColumns, Option<ModelConfig>)> {
        // A scored file stands for the run beside it.
        let run =
            self.run.clone().map(|run| if run.is_file() { RunFolder::beside(&run) } else { run });
        let named =
            run.as_deref().map(ModelConfig::read).transpose()?.or_else(|| self.model.clone());
        let mut scored =
            ScoredColumns::find(corpus, self.prefix.as_deref()).or_kind(ErrorKind::Input)?;
        self.settle_task(&mut scored, named.as_ref(), corpus, job).or_kind(ErrorKind::Usage)?;
        if let Some(kind) = self.kind {
            if kind == TaskKind::Regression {
                return Err(ErrorKind::Usage.tag(textassay_core::anyhow!(
                    "the rows are scored for classes; leave out `kind=`"
                )));
            }
            scored.set_kind(kind);
        }
        if !self.alias.is_empty() {
            scored.set_aliases(&self.alias).context("`alias=`").or_kind(ErrorKind::Usage)?;
        }
        Ok((scored, named))
    }

    fn settle_task(
        &self,
        scored: &mut ScoredColumns,
        named: Option<&ModelConfig>,
        corpus: &Corpus,
        job: &Job,
    ) -> Result<()> {
        let find = |name: &str| textassay_tasks::find(name, job.registry(), job.context());
        let found = names::list(scored.classes().names());
        let mismatch = |holder: &str, task: &TaskSpec| {
            format!(
                "{holder} has the classes {}, and {} is scored for {found}",
                names::list(&task.classes),
                corpus.name()
            )
        };
        if let Some(name) = &self.task {
            let task = find(name)?;
            let holder = format!("the task `{}`", task.name);
            ensure!(
                scored.adopt(&task)?,
                "{}; score it with that task first",
                mismatch(&holder, &task)
            );
        } else if let Some(ModelConfig { task, .. }) = named {
            let holder = self.run.as_ref().map_or("the model".into(), |run| run.to_string_lossy());
            ensure!(scored.adopt(task)?, mismatch(&holder, task));
        } else {
            let beside = corpus.paths().first().map_or(Ok(None), |file| model_beside(file));
            let beside = beside.unwrap_or_else(|error| {
                job.warn(format!("the run's task is not used: {error:#}"));
                None
            });
            let is_adopted = beside.map_or(Ok(false), |model| scored.adopt(&model.task))?;
            if !is_adopted && job.registry().tasks.find(scored.prefix()).is_some() {
                scored.adopt(&find(scored.prefix())?)?;
            }
        }
        Ok(())
    }
}
