//! CSV and TSV.

mod header;
mod layout;
mod parser;
mod reading;
mod short_rows;
mod top;
mod writer;

use anyhow::{Result, bail};

pub(super) use layout::{open, recognise};
pub(super) use parser::Fields;
use parser::{Dialect, Parser};
use short_rows::ShortRows;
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
    /// The rows that are the header: none, one, or more in a survey's export.
    header_rows: usize,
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
            (self.header_rows == 0).then(|| "no header".to_owned()),
            (self.header_rows > 1).then(|| format!("a survey's {} header rows", self.header_rows)),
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
        let mut parser = Parser::new(&self.file, self.dialect)?;
        let rows = std::iter::from_fn(move || Some((parser.next()?, parser.has_line_end())));
        let mut short_rows = ShortRows::new(named);
        Ok(Box::new(rows.skip(self.header_rows).map(move |(fields, has_line_end)| {
            let Fields { line, mut cells, .. } = fields?;
            // Separators at the end of a line may come and go. A cell too many has been split.
            if short_rows.is_broken(&cells, has_line_end)
                || cells.iter().skip(width).any(|cell| !cell.trim().is_empty())
            {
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
        // No other program would expect R's spaces.
        Some(if self.dialect.delimiter == ' ' { ',' } else { self.dialect.delimiter })
    }

    fn needs_mark(&self) -> bool {
        self.file.needs_mark
    }
}

fn show(delimiter: char) -> String {
    match delimiter {
        '\t' => "tabs".to_owned(),
        ' ' => "spaces".to_owned(),
        _ => format!("`{delimiter}`"),
    }
}
