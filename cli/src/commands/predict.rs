//! `textassay predict`.

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use textassay_core::Result;
use textassay_corpus::{Destination, Feed};
use textassay_pipeline::{
    LoadOptions, Model, PredictOptions, Shard, StageTime, predict, predict_feed,
};

use crate::account;
use crate::args::{Machine, PairedColumns, Precision, ReadingFlags, Settings, TaskFlags, Writing};
use crate::host::check_before_loading;

#[derive(Args)]
pub struct Predict {
    /// The files to score, or - for standard input, from which JSON Lines are answered as they arrive
    #[arg(required = true)]
    corpus: Vec<PathBuf>,
    /// A run, a saved model, a checkpoint folder or a hub id
    #[arg(long)]
    model: String,
    #[command(flatten)]
    task: TaskFlags,
    /// Ask a model of pairs about each of these for every row [default: those of the run]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    aspects: Vec<String>,
    /// Score only part I of N, counting from 0
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Add a column with the words that weighed most for each label; it reads each row many times
    #[arg(long, help_heading = "Writing")]
    explain: bool,
    #[command(flatten)]
    settings: Settings,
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

impl Predict {
    pub fn run(self) -> Result<()> {
        let options = PredictOptions {
            output: self.writing.destination()?,
            prefix: self.writing.prefix,
            columns: self.columns.into(),
            aspects: self.aspects,
            shard: self.shard,
            explain: self.explain,
        };
        let loading = LoadOptions {
            task: self.task.choice(),
            precision: self.precision.precision,
            set: self.settings.set,
        };
        let runtime = self.machine.runtime()?;
        let may_follow = self.corpus == [PathBuf::from("-")]
            && options.output == Destination::Stdout
            && self.shard.is_none();
        let fed = if may_follow { Feed::of_stdin(&self.reading.options())? } else { None };
        let (corpus, feed) = match fed {
            Some((first, feed)) => (first, Some(feed)),
            None => (self.reading.open(&self.corpus)?, None),
        };
        if feed.is_none() {
            check_before_loading(&corpus, &options.columns, &[], Some(&options.output))?;
        }

        let started = Instant::now();
        let model = Model::load_with(&self.model, &loading, &runtime)?;
        let loaded = StageTime::since("model", started);
        let mut summary = match feed {
            Some(feed) => predict_feed(&corpus, feed, &model, &options)?.summary,
            None => predict(corpus, &model, &options)?.summary,
        };
        summary.stages.insert(0, loaded);
        account::close(account::scoring(&summary), &summary.warnings, self.writing.json, &summary)
    }
}
