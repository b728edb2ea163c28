//! The formats. Each is a module with an [`Input`] and, if it can be written, an [`Encoder`];
//! this file chooses among them.

pub(crate) mod json_lines;
mod parquet;
mod table;
mod text;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use crate::columns::{Names, excerpt};
use crate::compression::Compression;
use crate::corpus::Corpus;
use crate::lines::TextFile;
use crate::record::{Cell, Position, Record};
use crate::source::Source;

pub(crate) const WRITABLE: &str = "use .csv, .tsv, .jsonl or .txt, with .gz or .zst if you like";

/// How a file's rows are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Cells separated by commas or the like.
    Csv,
    /// Cells separated by tabs.
    Tsv,
    /// One JSON object a line.
    JsonLines,
    /// One text a line.
    Text,
    /// Apache Parquet, which is only read.
    Parquet,
}

impl Format {
    pub(crate) fn of_extension(extension: &str) -> Option<Self> {
        match extension {
            "csv" => Some(Self::Csv),
            "tsv" | "tab" => Some(Self::Tsv),
            "jsonl" | "ndjson" => Some(Self::JsonLines),
            "txt" | "text" => Some(Self::Text),
            "parquet" => Some(Self::Parquet),
            _ => None,
        }
    }
}

impl FromStr for Format {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::of_extension(&name.to_ascii_lowercase()).with_context(|| {
            format!("unknown format `{name}`; use csv, tsv, jsonl, txt or parquet")
        })
    }
}

/// The name that [`FromStr`] takes.
impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Csv => "csv",
            Self::Tsv => "tsv",
            Self::JsonLines => "jsonl",
            Self::Text => "txt",
            Self::Parquet => "parquet",
        })
    }
}

/// What the user says about the files. Whatever is `None` is worked out for each file.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// `--format`
    pub format: Option<Format>,
    /// `--encoding`: a name such as `windows-1252`. A byte-order mark overrules it.
    pub encoding: Option<String>,
    /// `--delimiter`
    pub delimiter: Option<u8>,
    /// `--header yes|no`
    pub header: Option<bool>,
    /// `--skip N`: the lines to ignore at the top.
    pub skip: Option<usize>,
}

/// A file whose layout is known.
pub(crate) trait Input: Send + Sync {
    fn format(&self) -> Format;
    fn describe(&self) -> String;
    /// The columns that are known before any row is read.
    fn headings(&self) -> &[String];
    fn rows(&self) -> Result<Rows>;

    fn delimiter(&self) -> Option<char> {
        None
    }
}

pub(crate) type Rows = Box<dyn Iterator<Item = Result<Row>> + Send>;

pub(crate) struct Row {
    position: Position,
    /// A name for each cell, or none if the cells follow the headings.
    keys: Option<Vec<String>>,
    cells: Vec<Cell>,
}

impl Row {
    /// Numbers the cells by the file's own columns, to which new keys are added.
    pub fn into_record(self, source: &Source, names: &mut Names) -> Result<Record> {
        let cells = self.cells.into_iter().enumerate().collect();
        let mut record = Record { file: Arc::clone(&source.name), position: self.position, cells };
        if let Some(keys) = self.keys {
            let columns = keys.iter().map(|key| names.intern(key)).collect::<Result<Vec<_>>>();
            let mut columns = columns.with_context(|| record.place())?;
            record.cells.iter_mut().zip(&columns).for_each(|(cell, column)| cell.0 = *column);
            columns.sort_unstable();
            if let Some(twice) = columns.windows(2).find(|pair| pair[0] == pair[1]) {
                let key = excerpt(&names.list[twice[0]]);
                bail!("{}: the key {key} is there twice; keep one", record.place());
            }
        }
        Ok(record)
    }
}

/// Turns rows into the text of a file.
pub(crate) trait Encoder: Send {
    fn header(&mut self, _out: &mut String) {}
    fn row(&mut self, cells: &[(usize, &Cell)], out: &mut String);

    /// How many cells were given a leading apostrophe.
    fn escaped(&self) -> usize {
        0
    }
}

pub(crate) fn open(source: &Source, options: &ReadOptions) -> Result<Box<dyn Input>> {
    let extension = Compression::of_name(&source.path).1;
    let format = options.format.or(Format::of_extension(&extension));
    if let Some((kind, advice)) = unsupported(&source.head()?) {
        bail!("{} is {kind}, which cannot be read; {advice}", source.name);
    }
    if format == Some(Format::Parquet) || parquet::is_parquet(source) {
        return Ok(Box::new(parquet::Parquet::open(source)?));
    }
    let skip = options.skip.unwrap_or(0);
    let file = TextFile::open(source.clone(), options.encoding.as_deref(), skip)?;
    let Some((_, first)) = file.first_line()? else {
        return Ok(Box::new(text::Text::open(file, false)?));
    };
    let is_json = format == Some(Format::JsonLines)
        || (options.format.is_none() && (extension == "json" || json_lines::is_json(&first)));
    if is_json {
        ensure!(
            !first.trim_start().starts_with('['),
            "{} holds a JSON array, which cannot be read; write one object a line (jq -c '.[]')",
            source.name
        );
        return Ok(Box::new(json_lines::JsonLines(file)));
    }
    let table = match format {
        Some(format @ (Format::Csv | Format::Tsv)) => Some(table::open(&file, format, options)?),
        _ if options.format.is_some() => None,
        _ => table::recognise(&file, format == Some(Format::Text), options)?,
    };
    Ok(match table {
        Some(table) => Box::new(table),
        None => Box::new(text::Text::open(file, options.header == Some(true))?),
    })
}

/// What a file with these first bytes is, and what to do about it.
fn unsupported(head: &[u8]) -> Option<(&'static str, &'static str)> {
    Some(match head {
        [b'P', b'K', 3, 4, ..] => {
            ("an xlsx workbook or a zip file", "save it as CSV, or unpack it")
        }
        [0xd0, 0xcf, 0x11, 0xe0, ..] => ("an xls workbook", "save it as CSV"),
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] | [0xfd, b'7', b'z', b'X', b'Z', ..] => {
            ("a bzip2 or xz file", "unpack it")
        }
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => ("UTF-32", "save it as UTF-8"),
        _ if head.get(257..263) == Some(b"ustar\0") || head.get(257..265) == Some(b"ustar  \0") => {
            ("a tar file", "unpack it")
        }
        _ => return None,
    })
}

/// An encoder for the corpus's columns and those added after them, by default in its own format.
pub(crate) fn encoder(
    format: Option<Format>,
    corpus: &Corpus,
    names: &[String],
    own: usize,
) -> Result<Box<dyn Encoder>> {
    let input = &corpus.parts[0].input;
    let delimiter = match (format, input.format()) {
        (Some(Format::Parquet), _) => bail!("Parquet can only be read; {WRITABLE}"),
        (Some(Format::JsonLines), _) | (None, Format::JsonLines | Format::Parquet) => {
            return Ok(Box::new(json_lines::Writer::new(names)));
        }
        (Some(Format::Csv), Format::Csv) | (None, _) => input.delimiter().unwrap_or('\t'),
        (Some(Format::Csv), _) => ',',
        (Some(Format::Tsv | Format::Text), _) => '\t',
    };
    // A header that came from tables goes back as it came, with its empty and repeated names.
    let from_tables = corpus.parts.iter().all(|part| part.input.delimiter().is_some());
    let header = names.iter().enumerate().map(|(at, name)| match corpus.columns.names.get(name) {
        Some(own_at) if from_tables && at < own => {
            // A column without a name would be known by another position if it moved.
            Cell::Delimited(if own_at == at { &corpus.columns.headings[at] } else { name }.clone())
        }
        _ => Cell::Text(name.clone()),
    });
    Ok(Box::new(table::Writer::new(delimiter, header.collect())))
}
