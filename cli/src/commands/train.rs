//! `textassay train`.

use std::path::PathBuf;

use clap::Args;
use textassay_core::{Result, TaskKind};
use textassay_disk::{RunFolder, write_atomically};
use textassay_pipeline::{FoldCount, TrainOptions, train};

use crate::account;
use crate::args::{Machine, PairedColumns, Precision, ReadingFlags, Settings, TaskFlags};
use crate::host::offset_columns;
use crate::report::training_page;

#[derive(Args)]
pub struct Train {
    /// The labelled files, or - for standard input
    #[arg(required = true)]
    reference: Vec<PathBuf>,
    /// The label column
    #[arg(long, value_name = "COLUMN")]
    label: String,
    /// The folder for the model
    #[arg(long, value_name = "DIR")]
    save: PathBuf,
    /// Learn to find spans: the columns of each one's start and end, in characters
    #[arg(long, value_name = "START,END", value_parser = two_columns)]
    span: Option<[String; 2]>,
    /// The same for the opinion about that span; the label is then its polarity
    #[arg(long, value_name = "START,END", value_parser = two_columns)]
    opinion: Option<[String; 2]>,
    #[command(flatten)]
    task: TaskFlags,
    /// What the model starts from [default: DistilBERT; under 1,000 labels, `encoder`]
    #[arg(long, value_name = "MODEL")]
    backbone: Option<String>,
    /// Cross-validate on K folds, or with `loo` on each text in turn, and then learn from every row
    /// [default: 5 for `linear` and `style`; other backbones have a tenth of the rows held out]
    #[arg(long, value_name = "K")]
    folds: Option<FoldCount>,
    /// Tell this class from all the others together, such as one author from the rest
    #[arg(long, value_name = "CLASS")]
    against_rest: Option<String>,
    /// The loss [default: cross-entropy]
    #[arg(long, value_name = "NAME")]
    loss: Option<String>,
    /// The random seed [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    settings: Settings,
    /// Print the summary as JSON on standard output
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    columns: PairedColumns,
    #[command(flatten)]
    reading: ReadingFlags,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    precision: Precision,
}

fn two_columns(names: &str) -> Result<[String; 2]> {
    offset_columns(names.split(',').map(|name| name.trim().to_owned()).collect())
}

impl Train {
    pub fn run(self) -> Result<()> {
        let options = TrainOptions {
            label: self.label,
            span: self.span,
            opinion: self.opinion,
            columns: self.columns.into(),
            task: self.task.choice(),
            backbone: self.backbone,
            folds: self.folds,
            against_rest: self.against_rest,
            loss: self.loss,
            seed: self.seed,
            precision: self.precision.precision,
            set: self.settings.set,
            save: Some(self.save.clone()),
        };
        let runtime = self.machine.runtime()?;
        let summary = train(self.reading.open(&self.reference)?, &options, &runtime)?.summary;
        let page = self.save.join(RunFolder::REPORT);
        write_atomically(&page, training_page(&summary)?.as_bytes())?;

        let mut lines = account::trained::describe(&summary);
        let users = match summary.kind {
            TaskKind::Spans => "`extract --model`",
            TaskKind::Regression => "`predict --model`",
            _ => "`predict --model` or `score --teacher`",
        };
        lines.push(format!(
            "It is in {}; give that to {users}. The report is {}.",
            self.save.display(),
            page.display()
        ));
        account::close(lines, &summary.warnings, self.json, &summary)
    }
}
