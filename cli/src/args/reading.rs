//! The flags that say how to read a corpus.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use textassay_core::{Result, bail};
use textassay_corpus::{Corpus, Format, ReadOptions};
use textassay_pipeline::{Host, Texts};

/// How a file is laid out, where that cannot be told from the file.
#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct Reading {
    /// csv, tsv, jsonl, json, txt, parquet or xlsx [default: by extension]
    #[arg(long)]
    format: Option<Format>,
    /// Such as utf-8 or windows-1252 [default: detected]
    #[arg(long)]
    encoding: Option<String>,
    /// The character between cells, or `tab` [default: detected]
    #[arg(long, value_parser = delimiter)]
    delimiter: Option<u8>,
    /// Whether the first row names the columns [default: detected]
    #[arg(long, value_parser = PossibleValuesParser::new(["yes", "no"]).map(|answer| answer == "yes"))]
    header: Option<bool>,
    /// Lines to pass over at the top
    #[arg(long, value_name = "N")]
    skip: Option<usize>,
    /// A workbook's sheet, by name or position from 0; several are one corpus [default: the only one with cells]
    #[arg(long, value_name = "SHEET")]
    sheet: Vec<String>,
}

fn delimiter(text: &str) -> Result<u8> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] => Ok(byte),
        _ => bail!("give one ASCII character, or `tab`"),
    }
}

impl Reading {
    pub fn options(&self) -> ReadOptions {
        ReadOptions {
            format: self.format,
            encoding: self.encoding.clone(),
            delimiter: self.delimiter,
            header: self.header,
            skip: self.skip,
            sheets: self.sheet.clone(),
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
    pub language: Option<String>,
}

impl Columns {
    /// The text columns named. A comma separates names, unless it is part of one.
    pub fn text(&self, corpus: &Corpus) -> Vec<String> {
        let split = |names: &String| match corpus.column(names) {
            Ok(_) => vec![names.clone()],
            Err(_) => names.split(',').map(|name| name.trim().to_owned()).collect(),
        };
        self.text.iter().flat_map(split).collect()
    }

    pub fn find(&self, corpus: Corpus) -> Result<Texts> {
        let text = self.text(&corpus);
        Texts::new(corpus, &text, self.language.as_deref(), &[])
    }

    /// Finds the columns, and shows the user what will be read.
    pub fn of(&self, corpus: Corpus, host: &Host) -> Result<Texts> {
        let texts = self.find(corpus)?;
        crate::account::introduce(&texts, host)?;
        Ok(texts)
    }
}
