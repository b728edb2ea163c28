//! `textassay profile`.

use std::path::PathBuf;

use clap::Args;
use textassay_analysis::{ProfileOptions, profile};
use textassay_core::{ErrorContext, Result};
use textassay_corpus::{Destination, Rows};
use textassay_pipeline::{LoadOptions, Model};

use crate::account;
use crate::args::{Columns, Machine, Precision, ReadingFlags, Settings, TaskFlags, destination};
use crate::host::check_before_loading;
use crate::report::PageFile;
use crate::report::profile::ProfileReport;

#[derive(Args)]
#[command(group(
    clap::ArgGroup::new("of the model")
        .args(["task", "classes", "kind", "set", "precision"])
        .multiple(true)
        .requires("model")
))]
pub struct Profile {
    /// The files to describe, or - for standard input
    #[arg(required = true)]
    corpus: Vec<PathBuf>,
    /// A column of labels, for the balance of the classes
    #[arg(long, value_name = "COLUMN")]
    label: Option<String>,
    /// A run, a saved model, a checkpoint folder or a hub id, for its confidence, unknown words and fit
    #[arg(long)]
    model: Option<String>,
    #[command(flatten)]
    task: TaskFlags,
    /// Rows to compare the words with, such as those that a model learned from
    #[arg(long, value_name = "FILE")]
    reference: Option<PathBuf>,
    /// About how many sentences to check the grammar of, or `all`
    #[arg(long, value_name = "N", default_value_t = ProfileOptions::default().grammar, value_parser = sentences)]
    grammar: u64,
    /// The random seed of that sample
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    settings: Settings,
    /// Write every row with its own figures, in the format of the extension; - is standard output
    #[arg(short, long, value_name = "FILE", help_heading = "Writing")]
    output: Option<PathBuf>,
    /// How the names of the new columns begin
    #[arg(long, value_name = "NAME", default_value = "profile", requires = "output")]
    #[arg(help_heading = "Writing")]
    prefix: String,
    /// Write the profile as a web page [default: with -o FILE, FILE.html]
    #[arg(long, value_name = "FILE", help_heading = "Writing")]
    report: Option<PathBuf>,
    /// Print the profile as JSON
    #[arg(long, help_heading = "Writing")]
    json: bool,
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    reading: ReadingFlags,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    precision: Precision,
}

fn sentences(text: &str) -> Result<u64> {
    if text == "all" { Ok(u64::MAX) } else { text.parse().ok().context("give a number, or `all`") }
}

impl Profile {
    pub fn run(self) -> Result<()> {
        let output = self.output.as_deref().map(|path| destination(path, self.json)).transpose()?;
        let (streams, runtime) = (output == Some(Destination::Stdout), self.machine.runtime()?);
        let (corpus, columns) = (self.reading.open(&self.corpus)?, self.columns.into());
        let label =
            self.label.as_ref().map(|name| corpus.field(name)).transpose()?.map(|it| it.column);
        check_before_loading(&corpus, &columns, label.as_slice(), output.as_ref())?;
        let reference =
            self.reference.as_ref().map(Rows::open).transpose().context("--reference")?;
        let beside = self.output.as_deref().filter(|path| !streams && path.extension().is_some());
        let page = PageFile::asked_or_beside(self.report, beside, &corpus, reference.as_slice())?;

        let loading = LoadOptions {
            task: self.task.choice(),
            precision: self.precision.precision,
            set: self.settings.set,
        };
        let model =
            self.model.map(|name| Model::load_with(name, &loading, &runtime)).transpose()?;
        let Self { label, grammar, seed, prefix, .. } = self;
        let options = ProfileOptions {
            columns,
            label,
            model: model.as_ref(),
            reference,
            grammar,
            seed,
            output,
            prefix,
        };
        let summary = profile(corpus, &options, &runtime)?.summary;

        let shown = ProfileReport(&summary);
        page.as_ref().map(|page| page.write(&shown.page()?)).transpose()?;
        if streams {
            account::say(&shown.text());
        } else {
            account::print(self.json, &summary, || shown.text())?;
        }
        let places =
            [("The rows are", beside), ("The report is", page.as_ref().map(PageFile::path))];
        let lines = account::places(&places).into_iter().chain(account::escaped(summary.escaped));
        lines.for_each(|line| account::say(&line));
        Ok(())
    }
}
