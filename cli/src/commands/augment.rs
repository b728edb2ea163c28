//! `textassay augment`.

use std::path::PathBuf;

use clap::Args;
use textassay_core::Result;
use textassay_pipeline::{AugmentOptions, augment};

use crate::account;
use crate::args::{Columns, Machine, ReadingFlags, Settings, Writing};

#[derive(Args)]
pub struct Augment {
    /// The files to copy, or - for standard input
    #[arg(required = true)]
    corpus: Vec<PathBuf>,
    /// The augmenters; each copy draws one
    #[arg(long, value_name = "NAME", value_delimiter = ',', required = true)]
    with: Vec<String>,
    /// Copies of each row
    #[arg(long, value_name = "N", default_value_t = 1)]
    copies: usize,
    /// The share of a text's words to edit [default: each augmenter's own]
    #[arg(long, value_name = "R")]
    rate: Option<f64>,
    /// Words that are never edited
    #[arg(long, value_name = "WORD", value_delimiter = ',')]
    protect: Option<Vec<String>>,
    /// The random seed
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    writing: Writing,
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    reading: ReadingFlags,
    #[command(flatten)]
    machine: Machine,
}

impl Augment {
    pub fn run(self) -> Result<()> {
        let options = AugmentOptions {
            output: self.writing.destination()?,
            prefix: self.writing.prefix,
            columns: self.columns.into(),
            with: self.with,
            copies: Some(self.copies),
            rate: self.rate,
            protect: self.protect,
            seed: self.seed,
            set: self.settings.set,
        };
        let runtime = self.machine.runtime()?;
        let summary = augment(self.reading.open(&self.corpus)?, &options, &runtime)?.summary;

        account::close(account::rows::augmented(&summary), &[], self.writing.json, &summary)
    }
}
