//! `textassay sample`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use textassay_analysis::{Purpose, SampleOptions, sample};
use textassay_core::{ErrorContext, Result};

use crate::account;
use crate::args::{Machine, ReadingFlags, Writing, bare_runtime};

#[derive(Args)]
#[command(mut_arg("prefix", |it| it.help("Which scored columns to read, if there are several sets")))]
pub struct Sample {
    /// What `score` or `predict` wrote, or - for standard input
    #[arg(required = true)]
    scored: Vec<PathBuf>,
    /// Rows to draw, in all
    #[arg(short = 'n', long, value_name = "N")]
    rows: NonZeroUsize,
    /// An audit takes random rows, and training those that teach a model most
    #[arg(long = "for", value_name = "PURPOSE", default_value = "audit", value_parser = purposes())]
    purpose: Purpose,
    /// Share the rows equally among the groups of this column
    #[arg(long, value_name = "COLUMN")]
    by: Option<String>,
    /// The columns to show [default: all but the scored ones]
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    text: Vec<String>,
    /// The random seed
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// For training: the run that knows which rows have a label [default: the one beside the file]
    #[arg(long, visible_alias = "model", value_name = "DIR")]
    run: Option<PathBuf>,
    /// For training: filled sheets that the run has not learned from, whose rows are not chosen again
    #[arg(long, value_name = "FILE", num_args = 1..)]
    reference: Vec<PathBuf>,
    #[command(flatten)]
    writing: Writing,
    #[command(flatten)]
    reading: ReadingFlags,
    #[command(flatten)]
    machine: Machine,
}

fn purposes() -> impl TypedValueParser<Value = Purpose> {
    let purpose = |name| if name == "audit" { Purpose::Audit } else { Purpose::Training };
    PossibleValuesParser::new(["audit", "training"]).map(purpose)
}

impl Sample {
    pub fn run(self) -> Result<()> {
        let options = SampleOptions {
            output: self.writing.destination()?,
            prefix: self.writing.prefix,
            rows: self.rows.get(),
            by: self.by,
            text: self.text,
            seed: self.seed,
            purpose: self.purpose,
            run: self.run,
            model: None,
            reference: self.reading.open_labelled(&self.reference, &[]).context("--reference")?,
        };
        let corpus = self.reading.open(&self.scored)?;
        let is_audit = self.purpose == Purpose::Audit;
        let runtime = if is_audit { bare_runtime() } else { self.machine.runtime() }?;
        let result = sample(corpus, &options, &runtime)?.summary;

        account::close(
            account::rows::sampled(&result, options.by.as_deref()),
            &result.warnings,
            self.writing.json,
            &result,
        )
    }
}
