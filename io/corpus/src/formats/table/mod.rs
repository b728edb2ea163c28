//! CSV and TSV.

mod header;
mod layout;
mod parser;
mod reading;
mod top;
mod writer;

use anyhow::{Result, bail};

pub(super) use layout::{open, recognise};
pub(super) use parser::Fields;
use parser::{Dialect, Parser};
pub(super) use top::Top;
pub(super) use writer::Writer;

use super::{Format, Input, RawRow, RawRows};
use crate::lines::TextFile;
use crate::record::{Cell, Position};

/// The separators that are found without being named.
const DELIMITERS: [char; 4] = [',', '\t', ';', '|'];

pub(super) struct Table {
    /// Skips all that stands above the header.
    file: TextFile,
    format: Format,
    dialect: Dialect,
    has_header: bool,
    headings: Vec<String>,
}

impl Input for Table {
    fn format(&self) -> Format {
        self.format
    }

    fn describe(&self) -> String {
        let (name, usual) = if self.format == Format::Tsv { ("TSV", '\t') } else { ("CSV", ',') };
        let Dialect { delimiter, quotes, .. } = self.dialect;
        let details = [
            (delimiter != usual).then(|| format!("separated by {}", show(delimiter))),
            (!quotes).then(|| "quote marks read as text".to_owned()),
            (!self.has_header).then(|| "no header".to_owned()),
        ];
        self.file.describe(name, &details.into_iter().flatten().collect::<Vec<_>>())
    }

    fn headings(&self) -> &[String] {
        &self.headings
    }

    fn rows(&self) -> Result<RawRows> {
        let (name, delimiter) = (self.file.source.name.clone(), self.dialect.delimiter);
        let width = self.headings.len();
        let named = self.headings.iter().rposition(|name| !name.is_empty()).map_or(0, |at| at + 1);
        let rows = Parser::new(&self.file, self.dialect)?.skip(usize::from(self.has_header));
        Ok(Box::new(rows.map(move |fields| {
            let Fields { line, mut cells, .. } = fields?;
            // Only separators at the end of a line may come and go: any other difference in
            // length means that a cell has been split or a row broken.
            if cells.len() < named || cells.iter().skip(width).any(|cell| !cell.trim().is_empty()) {
                bail!(
                    "{name}, line {line}: the first row has {width} cells and this one {}; fix \
                     the line (a cell with {} or a line break needs quotes), or check \
                     `delimiter=` and `skip=`; `format=txt` reads whole lines",
                    cells.len(),
                    show(delimiter)
                );
            }
            cells.resize(width, String::new());
            let cells = cells.into_iter().map(Cell::Delimited).collect();
            Ok(RawRow::new(Position::Line(line), cells))
        })))
    }

    fn delimiter(&self) -> Option<char> {
        Some(self.dialect.delimiter)
    }
}

fn show(delimiter: char) -> String {
    if delimiter == '\t' { "tabs".to_owned() } else { format!("`{delimiter}`") }
}
