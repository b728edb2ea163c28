//! `textassay score`.

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use textassay_core::{ErrorContext, Result, ensure};
use textassay_corpus::{Corpus, ReadOptions};
use textassay_pipeline::{Labelled, Override, ScoreRequest, score};

use crate::account;
use crate::args::{Columns, Machine, Precision, Reading, Settings, TaskFlags, Writing, spare};

#[derive(Args)]
#[command(group(ArgGroup::new("labelled").args(["reference", "calibrate"]).multiple(true).requires("label")))]
pub struct Score {
    /// The files to score, or - for standard input
    #[arg(required = true)]
    corpus: Vec<PathBuf>,
    #[command(flatten)]
    task: TaskFlags,
    /// Labelled rows to fine-tune a teacher on
    #[arg(long, value_name = "FILE")]
    reference: Option<PathBuf>,
    /// Labelled rows like the corpus's, to fit the confidence on
    #[arg(long, value_name = "FILE")]
    calibrate: Option<PathBuf>,
    /// The label column of --reference and --calibrate
    #[arg(long, value_name = "COLUMN", requires = "labelled")]
    label: Option<String>,
    /// A finished classifier: a run, a saved model, a checkpoint folder or a hub id
    #[arg(long, value_name = "MODEL", conflicts_with = "reference")]
    teacher: Option<String>,
    /// A recipe's name or a TOML file [default: the task's]
    #[arg(long)]
    recipe: Option<String>,
    /// What any model trained in this run starts from
    #[arg(long, value_name = "MODEL")]
    backbone: Option<String>,
    /// The augmenters for the rows that the teacher is unsure of
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    augment: Option<Vec<String>>,
    /// What the student minimises
    #[arg(long, value_name = "NAME")]
    loss: Option<String>,
    /// The source of all randomness [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    settings: Settings,
    /// The folder that keeps the model and finished stages [default: the output's name and .run]
    #[arg(long, value_name = "DIR", help_heading = "Writing")]
    run: Option<PathBuf>,
    #[command(flatten)]
    writing: Writing,
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    precision: Precision,
}

impl Score {
    pub fn run(self) -> Result<()> {
        let destination = self.writing.destination()?;
        spare(self.reference.iter().chain(&self.calibrate), &destination.path)?;
        let host = self.machine.host()?;
        let task = self.task.choice(&host)?;
        let texts = self.columns.of(self.reading.open(&self.corpus)?, &host)?;
        let labelled = |path: &Option<PathBuf>, flag: &str| {
            let file = path.as_deref().zip(self.label.as_deref());
            let open = |(path, label): (&Path, &str)| {
                let is_corpus = self.corpus.iter().any(|file| file == path);
                let reading = is_corpus.then(|| self.reading.options());
                open_labelled(path, reading, label, &self.columns).with_context(|| flag.to_owned())
            };
            file.map(open).transpose()
        };
        let flags = [
            self.teacher.map(|model| Override::new("--teacher", &["teacher.model"], model)),
            self.backbone.map(|model| Override::new("--backbone", &["backbone"], model)),
            self.augment.map(|names| Override::new("--augment", &["augment.with"], names)),
            self.loss.map(|name| Override::new("--loss", &["loss.name"], name)),
            self.seed.map(|seed| Override::new("--seed", &["seed"], seed)),
            self.precision.setting(),
        ];
        let run = self.run.or_else(|| run_beside(destination.path.as_deref()?));
        ensure!(run.is_none() || run != destination.path, "-o and --run name the same path");
        let request = ScoreRequest {
            texts,
            task,
            reference: labelled(&self.reference, "--reference")?,
            calibrate: labelled(&self.calibrate, "--calibrate")?,
            recipe: self.recipe,
            overrides: flags.into_iter().flatten().chain(self.settings.set).collect(),
            destination: destination.clone(),
            run: run.clone(),
            page: crate::report::run_page,
        };
        let summary = score(request, &host)?;

        let mut lines = account::scoring(&summary);
        lines.extend(destination.path.map(|path| format!("The rows are in {}.", path.display())));
        lines.extend(run.map(|path| {
            format!(
                "The report is {}, beside the model and the settings.",
                path.join("report.html").display()
            )
        }));
        account::close(lines, &summary.warnings, self.writing.json, &summary, &host)
    }
}

/// A labelled file has the corpus's text and language columns if it has columns of those names.
/// The other reading flags describe the corpus alone, so there is a `reading` only for a file of it.
fn open_labelled(
    path: &Path,
    reading: Option<ReadOptions>,
    label: &str,
    columns: &Columns,
) -> Result<Labelled> {
    let paths = [path.to_owned()];
    let corpus = match reading {
        Some(reading) => Corpus::open(&paths, &reading)?,
        None => Corpus::open(&paths, &ReadOptions::default()).context(
            "the reading flags describe the corpus alone, so a file that needs one must go through `train`, or be saved plainly",
        )?,
    };
    let label_column = corpus.column(label)?;
    let has = |name: &str| {
        corpus.column(name).is_ok_and(|column| {
            column != label_column && corpus.columns()[column].eq_ignore_ascii_case(name)
        })
    };
    let text = Some(columns.text(&corpus))
        .filter(|names| names.iter().all(|name| has(name)))
        .unwrap_or_default();
    let language = columns.language.as_deref().filter(|name| has(name));
    Labelled::new(corpus, label, &text, language)
}

/// A device or a pipe has no folder beside it.
fn run_beside(output: &Path) -> Option<PathBuf> {
    let is_stream = output.starts_with("/dev") && !output.starts_with("/dev/shm")
        || output.exists() && !output.is_file();
    (!is_stream).then(|| output.with_added_extension("run"))
}
