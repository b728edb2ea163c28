//! The flags that say how to read a corpus.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use textassay_core::{ErrorContext, Result};
use textassay_corpus::{Corpus, Format, ReadOptions, TextColumns};

/// How a file is laid out, where that cannot be told from the file.
#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct ReadingFlags {
    /// csv, tsv, jsonl, json, txt, parquet or xlsx [default: by extension]
    #[arg(long)]
    format: Option<Format>,
    /// Such as utf-8 or windows-1252 [default: detected]
    #[arg(long)]
    encoding: Option<String>,
    /// The character between cells, or `tab` [default: detected]
    #[arg(long, value_parser = ReadOptions::delimiter)]
    delimiter: Option<u8>,
    /// Whether the first row names the columns [default: detected]
    #[arg(long, value_parser = PossibleValuesParser::new(["yes", "no"]).map(|answer| answer == "yes"))]
    header: Option<bool>,
    /// Lines to skip at the top
    #[arg(long, value_name = "N")]
    skip: Option<usize>,
    /// A workbook's sheet, by name or position from 0; several are one corpus [default: the only one with cells]
    #[arg(long, value_name = "SHEET")]
    sheet: Vec<String>,
}

impl ReadingFlags {
    /// Labelled rows, if any files are named. The flags apply only if one of those is in the `corpus`.
    pub fn open_labelled(&self, paths: &[PathBuf], corpus: &[PathBuf]) -> Result<Option<Corpus>> {
        if paths.is_empty() {
            return Ok(None);
        } else if paths.iter().any(|path| corpus.contains(path)) {
            return self.open(paths).map(Some);
        }
        Corpus::open(paths, &ReadOptions::default()).map(Some).context(
            "the reading flags describe the corpus alone, so a file that needs one must go through `train`, or be saved plainly",
        )
    }

    pub fn options(&self) -> ReadOptions {
        ReadOptions {
            format: self.format,
            encoding: self.encoding.clone(),
            delimiter: self.delimiter,
            header: self.header,
            skip: self.skip,
            sheet: self.sheet.clone(),
        }
    }

    pub fn open(&self, paths: &[PathBuf]) -> Result<Corpus> {
        Corpus::open(paths, &self.options())
    }
}

/// Which columns a model reads.
#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct Columns {
    /// The text column, by name or position from 0; several are joined [default: `text`, else the one with prose]
    #[arg(long, value_name = "COLUMN")]
    text: Vec<String>,
    /// A column that states each row's language
    #[arg(long, value_name = "COLUMN")]
    language: Option<String>,
}

impl From<Columns> for TextColumns {
    fn from(Columns { text, language }: Columns) -> Self {
        Self { text, language, pair: None }
    }
}

/// The same, for a command whose models can read two texts together.
#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct PairedColumns {
    #[command(flatten)]
    columns: Columns,
    /// A second text that is read with the first, such as an aspect, a hypothesis or a passage
    #[arg(long, value_name = "COLUMN")]
    pair: Option<String>,
}

impl From<PairedColumns> for TextColumns {
    fn from(PairedColumns { columns, pair }: PairedColumns) -> Self {
        Self { pair, ..columns.into() }
    }
}
