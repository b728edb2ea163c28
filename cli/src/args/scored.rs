//! The flags of the commands that set scored rows against labels or a model.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use textassay_analysis::scored::Scored;
use textassay_core::{ErrorContext, Options, Result, Task, TaskKind, ensure, names};
use textassay_corpus::Corpus;
use textassay_pipeline::{Saved, TaskChoice};

use super::{Plugins, TaskFlags};

/// Which scored columns are meant, and what their task is.
#[derive(Args)]
#[command(next_help_heading = "The scored task")]
pub struct ScoredFlags {
    /// Which scored columns to read, if there are several sets
    #[arg(long, value_name = "NAME")]
    prefix: Option<String>,
    /// The run or model that scored the rows [default: the run beside the file]
    #[arg(long, visible_alias = "model", value_name = "DIR")]
    run: Option<PathBuf>,
    /// A task's name or a TOML file [default: that of the run beside the file, else the one that the columns are named after]
    #[arg(long)]
    task: Option<String>,
    /// Whether a row has one class, several, or one of ordered classes [default: the task's, else by the rows]
    #[arg(long, value_parser = PossibleValuesParser::new(["one", "several", "ordered"]).try_map(|name| name.parse::<TaskKind>()))]
    kind: Option<TaskKind>,
    /// What a person's label means, in place of the task's aliases; may be repeated
    #[arg(long, value_name = "LABEL=CLASS", value_parser = alias, allow_hyphen_values = true)]
    alias: Vec<(String, String)>,
    #[command(flatten)]
    plugins: Plugins,
}

fn alias(text: &str) -> Result<(String, String)> {
    let (label, class) = text.split_once('=').context("write it as LABEL=CLASS")?;
    Ok((label.to_owned(), class.to_owned()))
}

impl ScoredFlags {
    /// The scored columns of `corpus`, with the kind and aliases of the first task that has their
    /// classes. A run that is named must have them, and is returned too.
    pub fn find(self, corpus: &Corpus) -> Result<(Scored, Option<Saved>)> {
        let named = self.run.as_deref().map(Saved::read).transpose()?;
        let mut scored = Scored::find(corpus, self.prefix.as_deref())?;
        let host = self.plugins.host()?;
        let adopt = |scored: &mut Scored, task: &dyn Task| {
            scored.adopt(&task.classes(), &task.aliases(), task.kind())
        };
        let found = names::list(scored.classes().names());
        let mismatch = |holder: String, classes: &[String]| {
            format!(
                "{holder} has the classes {}, and {} is scored for {found}",
                names::list(classes),
                corpus.name()
            )
        };
        if let TaskChoice::Named(task) = TaskFlags::named(self.task).choice(&host)? {
            let holder = format!("the task `{}`", task.name());
            ensure!(adopt(&mut scored, task.as_ref())?, mismatch(holder, &task.classes()));
        } else if let Some(run) = &named {
            let fits = scored.adopt(&run.classes, &run.aliases, run.kind)?;
            ensure!(fits, mismatch(run.folder.display().to_string(), &run.classes));
        } else {
            let run = Saved::beside(&corpus.paths()[0]).unwrap_or_else(|error| {
                host.progress.say(&format!("warning: the run's task is not used: {error:#}"));
                None
            });
            let adopted = run.map(|run| scored.adopt(&run.classes, &run.aliases, run.kind));
            if adopted.transpose()? != Some(true)
                && let Some(entry) = host.registry.tasks.find(scored.prefix())
            {
                adopt(&mut scored, entry.build(&Options::new(), &(), &host.context)?.as_ref())?;
            }
        }
        if let Some(kind) = self.kind {
            scored.set_kind(kind);
        }
        if !self.alias.is_empty() {
            scored.set_aliases(&self.alias).context("--alias")?;
        }
        Ok((scored, named))
    }
}
