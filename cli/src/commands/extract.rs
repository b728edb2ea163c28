//! `textassay extract`.

use std::path::PathBuf;

use clap::Args;
use textassay_core::Result;
use textassay_pipeline::{ExtractOptions, LoadOptions, Model, extract};

use crate::account;
use crate::args::{Machine, Precision, ReadingFlags, Settings, Writing};
use crate::host::check_before_loading;

#[derive(Args)]
pub struct Extract {
    /// The files to read, or - for standard input
    #[arg(required = true)]
    corpus: Vec<PathBuf>,
    /// A model from `train --span`, or a token classifier's folder or hub id
    #[arg(long)]
    model: String,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    writing: Writing,
    /// The text column, by name or position from 0; several are joined [default: `text`, else the one with prose]
    #[arg(long, value_name = "COLUMN", help_heading = "Reading")]
    text: Vec<String>,
    #[command(flatten)]
    reading: ReadingFlags,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    precision: Precision,
}

impl Extract {
    pub fn run(self) -> Result<()> {
        let options = ExtractOptions {
            output: self.writing.destination()?,
            prefix: self.writing.prefix,
            text: self.text,
        };
        let loading = LoadOptions {
            precision: self.precision.precision,
            set: self.settings.set,
            ..LoadOptions::default()
        };
        let (runtime, corpus) = (self.machine.runtime()?, self.reading.open(&self.corpus)?);
        check_before_loading(&corpus, &options.columns(), &[], Some(&options.output))?;
        let model = Model::load_with(&self.model, &loading, &runtime)?;
        let summary = extract(corpus, &model, &options)?.summary;
        account::close(account::rows::extracted(&summary), &[], self.writing.json, &summary)
    }
}
