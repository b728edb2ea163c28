//! `textassay evaluate`.

use std::iter::once;
use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use textassay_analysis::evaluate::{Evaluation, Gold, evaluate};
use textassay_analysis::scored::Scored;
use textassay_core::{ErrorContext, Options, Result, Task, TaskKind, ensure, names};
use textassay_corpus::Corpus;
use textassay_pipeline::{Saved, TaskChoice};

use crate::account;
use crate::args::{Plugins, Reading, TaskFlags};
use crate::report::evaluation::page;
use crate::report::evaluation::words::{BY_CLASS, by_class, measures, notes};
use crate::report::{MAX_CONFUSION, PageFile};
use crate::table::{decimal, printable, table};

#[derive(Args)]
pub struct Evaluate {
    /// What `score` or `predict` wrote, or - for standard input
    #[arg(required = true)]
    scored: Vec<PathBuf>,
    /// The column of true labels
    #[arg(long, value_name = "COLUMN")]
    gold: String,
    /// A true label whose rows are left out; may be repeated
    #[arg(long, value_name = "LABEL", allow_negative_numbers = true)]
    ignore: Vec<String>,
    /// The run or model that scored the rows [default: the run beside the file]
    #[arg(long, visible_alias = "model", value_name = "DIR", conflicts_with = "task")]
    run: Option<PathBuf>,
    /// The page to write [default: evaluation.html in the run beside the file, if there is one]
    #[arg(short, long, value_name = "PAGE.html")]
    output: Option<PathBuf>,
    /// Print the metrics as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: ScoredFlags,
    #[command(flatten)]
    reading: Reading,
}

impl Evaluate {
    pub fn run(self) -> Result<()> {
        let corpus = self.reading.open(&self.scored)?;
        let asked =
            self.output.as_deref().map(|path| PageFile::check(path, &corpus)).transpose()?;
        let gold = Gold { column: self.gold, ignore: self.ignore };
        let run = self.run.as_deref().map(Saved::read).transpose()?;
        let result = evaluate(&corpus, self.flags.find_with(&corpus, run.as_ref())?, &gold)?;
        let html = || page(&result, &corpus.name());
        let where_it_is = |path: &PathBuf| format!("The page is {}.", path.display());
        let outcome = match (asked, &self.scored[..]) {
            (Some(file), _) => {
                file.write(&html()?).map(|()| self.output.as_ref().map(where_it_is))?
            }
            // The metrics were what was asked for, so a run that takes no page does not stop them.
            (None, [only]) => Saved::beside(only).ok().flatten().map(|run| {
                let path = run.folder.join("evaluation.html");
                let written = PageFile::check(&path, &corpus).and_then(|file| file.write(&html()?));
                written.map_or_else(|error| format!("warning: {error:#}"), |()| where_it_is(&path))
            }),
            (None, _) => None,
        };
        account::print(self.json, &result, || describe(&result))?;
        let warnings = result.warnings.iter().map(|warning| format!("warning: {warning}"));
        warnings.chain(outcome).for_each(|line| eprintln!("{}", printable(&line)));
        Ok(())
    }
}

/// Which scored columns are meant, and what their task is.
#[derive(Args)]
#[command(next_help_heading = "The scored task")]
pub struct ScoredFlags {
    /// Which scored columns to read, if there are several sets
    #[arg(long, value_name = "NAME")]
    prefix: Option<String>,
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
    /// classes. A given `run` takes the place of the one beside the file, and must have them.
    pub fn find_with(self, corpus: &Corpus, run: Option<&Saved>) -> Result<Scored> {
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
        } else if let Some(run) = run {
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
        Ok(scored)
    }
}

fn describe(result: &Evaluation) -> String {
    let headed = |heading: Vec<String>, rows: Vec<Vec<String>>| {
        table(&once(heading).chain(rows).collect::<Vec<_>>(), true)
    };
    let overall =
        measures(result).into_iter().map(|it| vec![it.name.to_owned(), it.value, it.interval]);
    let mut parts = vec![
        headed(
            vec![format!("{} rows", result.rows), String::new(), "95% interval".to_owned()],
            overall.collect(),
        ),
        headed(BY_CLASS.map(str::to_owned).to_vec(), by_class(result, |value, _| decimal(value))),
    ];
    if let Some(confusion) = result.confusion.as_ref().filter(|it| it.len() <= MAX_CONFUSION) {
        let heading = once("true \\ label".to_owned()).chain(result.classes.clone()).collect();
        let rows = result.classes.iter().zip(confusion).map(|(class, counts)| {
            once(class.clone()).chain(counts.iter().map(usize::to_string)).collect()
        });
        parts.push(headed(heading, rows.collect()));
    }
    parts.extend(notes(result));
    parts.join("\n\n")
}
