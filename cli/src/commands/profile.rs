//! `textassay profile`.

mod columns;

use std::path::{Path, PathBuf};

use clap::Args;
use textassay_core::{ErrorContext, Result, ensure};
use textassay_corpus::{Corpus, Output, ReadOptions, Value};
use textassay_indicators::{Census, Options, Reference};
use textassay_pipeline::inspect::{self, Balance, Judge, Model, for_each_batch};
use textassay_pipeline::{Host, Texts};

use crate::account;
use crate::args::{Columns, Machine, Precision, Reading, Settings, TaskFlags, spare};
use crate::report::PageFile;
use crate::report::profile::Findings;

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
    #[arg(long, value_name = "N", default_value_t = Options::GRAMMAR, value_parser = sentences)]
    grammar: u64,
    /// The source of that sample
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
    reading: Reading,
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
        let streams = self.output.as_deref() == Some(Path::new("-"));
        ensure!(
            !(streams && self.json),
            "--json and the rows would both go to standard output; give -o FILE"
        );
        spare(&self.reference, self.output.iter().chain(&self.report))?;
        let host = self.machine.host()?;
        let corpus = self.reading.open(&self.corpus)?;
        let label = self.label.map(|name| corpus.column(&name)).transpose()?;
        let (text, language) = (self.columns.text(&corpus), self.columns.language.as_deref());
        let texts = Texts::new(corpus, &text, language, label.as_slice())?;
        account::introduce(&texts, &host)?;
        let reference = self.reference.map(|path| open_reference(path, &self.columns));
        let reference = reference.transpose().context("--reference")?;

        let names = columns::names(&self.prefix, reference.is_some(), self.model.is_some());
        let output = self.output.as_deref().map(|path| inspect::output(&texts, Some(path), &names));
        let mut output = output.transpose()?;
        let beside = self.output.as_deref().filter(|path| !streams && path.extension().is_some());
        let report = self.report.or_else(|| Some(beside?.with_added_extension("html")));
        let page = report.as_deref().map(|path| PageFile::check(path, &texts.corpus));
        let page = page.transpose()?;
        let labels = label.map(|column| Balance::of(&texts, column)).transpose()?;
        let overrides = self.precision.setting().into_iter().chain(self.settings.for_teacher());
        let open = |name| Model::open(name, &self.task.choice(&host)?, overrides.collect(), &host);
        let model = self.model.map(open).transpose()?;

        let reference = reference.map(|rows| count_words(&rows, &host)).transpose()?;
        let options = Options { grammar: self.grammar, seed: self.seed, reference };
        let mut judge = model.as_ref().map(Model::judge);
        let profile = read_twice(&texts, options, judge.as_mut(), output.as_mut(), &host)?;
        let escaped = output.map(Output::finish).transpose()?.map_or(0, |written| written.escaped);
        let model = judge.map(|judge| judge.finish(&host));
        let findings = Findings::new(texts.corpus.name(), profile, labels, model);
        page.map(|page| page.write(&findings.page()?)).transpose()?;

        if streams {
            host.progress.say(&findings.text());
        } else {
            account::print(self.json, &findings, || findings.text())?;
        }
        let places = [("The rows are", beside), ("The report is", report.as_deref())];
        let places = places.map(|(what, path)| Some(format!("{what} in {}.", path?.display())));
        let lines = places.into_iter().flatten().chain(account::escaped(escaped));
        lines.for_each(|line| host.progress.say(&line));
        Ok(())
    }
}

/// Its text column is the one that `--text` names if it has that, and else its own.
fn open_reference(path: PathBuf, columns: &Columns) -> Result<Texts> {
    let corpus = Corpus::open(&[path], &ReadOptions::default())?;
    let has = |name: &String| corpus.column(name).is_ok();
    let text = Some(columns.text(&corpus)).filter(|names| names.iter().all(has));
    let language = columns.language.clone().filter(has);
    Texts::new(corpus, &text.unwrap_or_default(), language.as_deref(), &[])
}

fn count_words(texts: &Texts, host: &Host) -> Result<Reference> {
    let mut reference = Reference::default();
    for_each_batch("reading the reference", texts, host, |batch| {
        reference.add(&batch.read);
        Ok(())
    })?;
    Ok(reference)
}

fn read_twice(
    texts: &Texts,
    options: Options,
    mut judge: Option<&mut Judge>,
    mut output: Option<&mut Output>,
    host: &Host,
) -> Result<textassay_indicators::Profile> {
    let compares = options.reference.is_some();
    let width = columns::names("", compares, judge.is_some()).len();
    let mut census = Census::new(options)?;
    for_each_batch("counting", texts, host, |batch| census.add(&batch.written, &batch.read))?;
    let mut survey = census.finish()?;
    for_each_batch("profiling", texts, host, |batch| {
        let profiles = survey.add(&batch.written, &batch.read);
        let judged = judge.as_mut().map(|judge| judge.cells(&batch)).transpose()?;
        let mut judged = judged.into_iter().flatten();
        let Some(output) = &mut output else { return Ok(()) };
        for (record, profile) in batch.records.iter().zip(profiles) {
            let mut cells = profile.map(|row| columns::cells(&row, compares)).unwrap_or_default();
            cells.extend(judged.next().unwrap_or_default());
            cells.resize(width, Value::Empty);
            output.write(record, &cells)?;
        }
        Ok(())
    })?;
    Ok(survey.finish())
}
