//! The flags of the commands that set scored rows against labels or a model.

use std::path::PathBuf;

use clap::Args;
use textassay_analysis::ScoredOptions;
use textassay_core::{ErrorContext, Result, TaskKind};
use textassay_pipeline::Runtime;

use super::{Plugins, kinds};

/// Which scored columns are meant, and what their task is.
#[derive(Args)]
#[command(next_help_heading = "The scored task")]
pub struct ScoredFlags {
    /// Which scored columns to read, if there are several sets
    #[arg(long, value_name = "NAME")]
    prefix: Option<String>,
    /// The run or model that scored the rows [default: the run beside the file]
    #[arg(long, visible_alias = "model", value_name = "DIR")]
    run: Option<PathBuf>,
    /// A task's name or a TOML file [default: that of the run beside the file, else the one that the columns are named after]
    #[arg(long)]
    task: Option<String>,
    /// Whether a row has one class, several, or one of ordered classes [default: the task's, else by the rows]
    #[arg(long, value_parser = kinds())]
    kind: Option<TaskKind>,
    /// What a person's label means, in place of the task's aliases; may be repeated
    #[arg(long, value_name = "LABEL=CLASS", value_parser = alias, allow_hyphen_values = true)]
    alias: Vec<(String, String)>,
    #[command(flatten)]
    plugins: Plugins,
}

fn alias(text: &str) -> Result<(String, String)> {
    let (label, class) = text.split_once('=').context("write it as LABEL=CLASS")?;
    Ok((label.to_owned(), class.to_owned()))
}

impl ScoredFlags {
    pub fn split(self) -> Result<(ScoredOptions, Runtime)> {
        let Self { prefix, run, task, kind, alias, plugins } = self;
        Ok((ScoredOptions { prefix, run, model: None, task, kind, alias }, plugins.runtime()?))
    }
}
