//! `textassay predict`.

use std::path::PathBuf;

use clap::Args;
use textassay_core::{ErrorContext, Result, ensure};
use textassay_corpus::Feed;
use textassay_pipeline::predict::{PredictRequest, Shard, predict};

use crate::account;
use crate::args::{Columns, Machine, Precision, Reading, Settings, TaskFlags, Writing};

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
        let task = self.task.choice(&host)?;
        let may_follow = self.corpus == [PathBuf::from("-")]
            && destination.path.is_none()
            && self.shard.is_none();
        let fed = if may_follow { Feed::of_stdin(&self.reading.options())? } else { None };
        let (texts, feed) = match fed {
            Some((first, feed)) => {
                let is_named =
                    !self.columns.text(&first).is_empty() || first.column("text").is_ok();
                ensure!(
                    is_named || first.columns().len() == 1,
                    "one line cannot tell which of `{}` holds the text; name it with --text",
                    first.columns().join("`, `")
                );
                let texts =
                    self.columns.find(first).context("the first line must have the columns")?;
                host.progress.say(&format!(
                    "standard input: JSON Lines, answered as they arrive; text column `{}`",
                    texts.text_columns().join("`, `")
                ));
                (texts, Some(feed))
            }
            None => (self.columns.of(self.reading.open(&self.corpus)?, &host)?, None),
        };
        let request = PredictRequest {
            task,
            texts,
            feed,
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
