//! `textassay score`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use textassay_core::{ErrorContext, Result};
use textassay_corpus::Rows;
use textassay_corpus::sheet::ID_COLUMN;
use textassay_disk::{RunFolder, write_atomically};
use textassay_pipeline::{ScoreOptions, score};

use crate::account;
use crate::args::{Machine, PairedColumns, Precision, ReadingFlags, Settings, TaskFlags, Writing};
use crate::host::run_beside;
use crate::report::run_page;

#[derive(Args)]
#[command(group(ArgGroup::new("labelled").args(["reference", "calibrate"]).multiple(true)))]
pub struct Score {
    /// The files to score, or - for standard input
    #[arg(required = true)]
    corpus: Vec<PathBuf>,
    #[command(flatten)]
    task: TaskFlags,
    /// The class for rows that fit no other [default: a class called other, if there is one]
    #[arg(long, value_name = "NAME")]
    other: Option<String>,
    /// Give the sentiment towards each of these in every row, or say that it is not mentioned
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    aspects: Vec<String>,
    /// Labelled rows to learn from, such as filled sheets; may be repeated
    #[arg(long, value_name = "FILE")]
    reference: Vec<PathBuf>,
    /// Random labelled rows like the corpus's, to fit the confidence and the classes' biases on
    #[arg(long, value_name = "FILE")]
    calibrate: Option<PathBuf>,
    /// The label column of --reference and --calibrate [default: a sheet's]
    #[arg(long, value_name = "COLUMN", requires = "labelled")]
    label: Option<String>,
    /// A finished classifier: a run, a saved model, a checkpoint folder or a hub id. Or llm:MODEL, which is sent some rows to label
    #[arg(long, value_name = "MODEL")]
    teacher: Option<String>,
    /// The LLM's OpenAI-compatible server [default: OPENAI_BASE_URL]; its key is read from OPENAI_API_KEY
    #[arg(long, value_name = "URL")]
    endpoint: Option<String>,
    /// The most rows that the LLM is asked about [default: 500]
    #[arg(long, value_name = "ROWS")]
    budget: Option<usize>,
    /// A recipe's name or a TOML file [default: the task's]
    #[arg(long)]
    recipe: Option<String>,
    /// What any model trained in this run starts from; with no --recipe, a student is added if none would use it
    #[arg(long, value_name = "MODEL")]
    backbone: Option<String>,
    /// The augmenters for the rows that the teacher is uncertain about; with no --recipe, a student is added to use them
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    augment: Option<Vec<String>>,
    /// The student's loss
    #[arg(long, value_name = "NAME")]
    loss: Option<String>,
    /// The random seed [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    settings: Settings,
    /// Add a column with the words that weighed most for each label; it reads each row many times
    #[arg(long, help_heading = "Writing")]
    explain: bool,
    /// The folder that keeps the model and finished stages [default: the output's name and .run]
    #[arg(long, value_name = "DIR", help_heading = "Writing")]
    run: Option<PathBuf>,
    #[command(flatten)]
    writing: Writing,
    #[command(flatten)]
    columns: PairedColumns,
    #[command(flatten)]
    reading: ReadingFlags,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    precision: Precision,
}

impl Score {
    /// In `--reference a.csv b.csv`, the second sheet would pass for a file of the corpus.
    fn gather_sheets(&mut self) {
        /// No person fills in a larger one.
        const SHEET_BYTES: u64 = 16 << 20;
        let is_sheet = |path: &PathBuf| {
            path.metadata().is_ok_and(|it| it.is_file() && it.len() < SHEET_BYTES)
                && path.open().is_ok_and(|rows| rows.column(ID_COLUMN).is_ok())
        };
        if self.corpus.len() > 1 && !self.reference.is_empty() {
            let (sheets, rest): (Vec<_>, Vec<_>) = self.corpus.iter().cloned().partition(is_sheet);
            if !rest.is_empty() {
                self.reference.extend(sheets);
                self.corpus = rest;
            }
        }
    }

    pub fn run(mut self) -> Result<()> {
        self.gather_sheets();
        let (output, runtime) = (self.writing.destination()?, self.machine.runtime()?);
        let corpus = self.reading.open(&self.corpus)?;
        let options = ScoreOptions {
            task: self.task.choice(),
            other: self.other,
            aspects: self.aspects,
            columns: self.columns.into(),
            reference: self
                .reading
                .open_labelled(&self.reference, &self.corpus)
                .context("--reference")?,
            calibrate: self
                .reading
                .open_labelled(self.calibrate.as_slice(), &self.corpus)
                .context("--calibrate")?,
            label: self.label,
            teacher: self.teacher,
            endpoint: self.endpoint,
            budget: self.budget,
            explain: self.explain,
            recipe: self.recipe,
            backbone: self.backbone,
            augment: self.augment,
            loss: self.loss,
            seed: self.seed,
            precision: self.precision.precision,
            set: self.settings.set,
            run: self.run.or_else(|| run_beside(output.path()?)),
            prefix: self.writing.prefix,
            output,
        };
        let summary = score(corpus, &options, &runtime)?.summary;

        let mut lines = account::scoring(&summary);
        lines.extend(
            options.output.path().map(|path| format!("The rows are in {}.", path.display())),
        );
        if let Some(page) = options.run.map(|run| run.join(RunFolder::REPORT)) {
            write_atomically(&page, run_page(&summary)?.as_bytes())?;
            lines.push(format!(
                "The report is {}, beside the model and the settings.",
                page.display()
            ));
        }
        account::close(lines, &summary.warnings, self.writing.json, &summary)
    }
}
