//! `textassay predict`.

use std::path::PathBuf;

use clap::Args;
use textassay_core::Result;
use textassay_pipeline::predict::{PredictRequest, Shard, predict};

use crate::account;
use crate::args::{Columns, Machine, Precision, Reading, Settings, TaskFlags, Writing};

#[derive(Args)]
pub struct Predict {
    /// The files to score, or - for standard input
    #[arg(required = true)]
    corpus: Vec<PathBuf>,
    /// A run, a saved model, a checkpoint folder or a hub id
    #[arg(long)]
    model: String,
    #[command(flatten)]
    task: TaskFlags,
    /// Score only part I of N, counting from 0
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    settings: Settings,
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

impl Predict {
    pub fn run(self) -> Result<()> {
        let destination = self.writing.destination()?;
        let host = self.machine.host()?;
        let request = PredictRequest {
            task: self.task.choice(&host)?,
            texts: self.columns.of(self.reading.open(&self.corpus)?, &host)?,
            model: self.model,
            overrides: self
                .precision
                .setting()
                .into_iter()
                .chain(self.settings.for_teacher())
                .collect(),
            shard: self.shard,
            destination,
        };
        let summary = predict(request, &host)?;
        account::close(
            account::scoring(&summary),
            &summary.warnings,
            self.writing.json,
            &summary,
            &host,
        )
    }
}
