//! `textassay filter`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use textassay_analysis::{FilterOptions, Keep, Share, filter};
use textassay_core::Result;

use crate::account;
use crate::args::{ReadingFlags, Writing, bare_runtime};

#[derive(Args)]
#[command(group(ArgGroup::new("keep").required(true)))]
#[command(mut_arg("prefix", |it| it.help("Which scored columns to read, if there are several sets")))]
pub struct Filter {
    /// What `score` or `predict` wrote, or - for standard input. One threshold applies to all files
    #[arg(required = true)]
    scored: Vec<PathBuf>,
    /// Keep this share of the rows, such as 30%
    #[arg(long, value_name = "SHARE", group = "keep")]
    top: Option<Share>,
    /// Keep the rows with at least this score
    #[arg(long, value_name = "SCORE", group = "keep", allow_negative_numbers = true)]
    min: Option<f64>,
    /// Rank by the probability of this class [default: by the score]
    #[arg(long, value_name = "NAME", conflicts_with = "by", allow_negative_numbers = true)]
    class: Option<String>,
    /// Rank by this column of numbers, the highest first
    #[arg(long, value_name = "COLUMN")]
    by: Option<String>,
    /// Write the other rows to this file
    #[arg(long, value_name = "FILE")]
    rejected: Option<PathBuf>,
    #[command(flatten)]
    writing: Writing,
    #[command(flatten)]
    reading: ReadingFlags,
}

impl Filter {
    pub fn run(self) -> Result<()> {
        let keep = self.top.map_or(Keep::Min(self.min.unwrap_or_default()), Keep::Top);
        let options = FilterOptions {
            keep,
            class: self.class,
            by: self.by,
            rejected: self.rejected,
            output: self.writing.destination()?,
            prefix: self.writing.prefix,
        };
        let corpus = self.reading.open(&self.scored)?;
        let result = filter(corpus, &options, &bare_runtime()?)?.summary;

        let mut lines = account::rows::filtered(&result);
        let others = options
            .rejected
            .iter()
            .map(|file| format!("The other rows are in {}.", file.display()));
        lines.extend(others);
        lines.extend(account::escaped(result.escaped));
        account::close(lines, &[], self.writing.json, &result)
    }
}
