//! One way to read the first rows of a table, and how well it fits them.

use std::cmp::Reverse;

use anyhow::{Error, Result};

use super::Table;
use super::header::Verdict;
use super::parser::{Dialect, Fields, Parser};
use super::top::Top;
use crate::formats::{Format, ReadOptions};
use crate::lines::TextFile;

/// The first rows of a file, read with one dialect.
pub(super) struct Trial {
    file: TextFile,
    pub dialect: Dialect,
    pub top: Top,
    /// What cut the sample short.
    pub fault: Option<Error>,
}

impl Trial {
    pub fn of(file: &TextFile, delimiter: char, options: &ReadOptions) -> Result<Self> {
        let plain = Self::with(file, Dialect::of(file, delimiter)?, options)?;
        let is_spaced = |row: &Fields| row.cells[1..].iter().all(|cell| cell.starts_with(' '));
        let is_marked = plain.top.rows.first().is_some_and(|row| row.quoted[1..].contains(&true));
        if plain.width() > 1 && delimiter != '\t' && is_spaced(&plain.top.rows[0]) && !is_marked {
            return Self::with(file, Dialect { padded: true, ..plain.dialect }, options);
        }
        Ok(plain)
    }

    pub fn with(file: &TextFile, dialect: Dialect, options: &ReadOptions) -> Result<Self> {
        let mut fault = None;
        let rows =
            Parser::new(file, dialect)?.map_while(|row| row.map_err(|e| fault = Some(e)).ok());
        let top = Top::new(Top::sample(rows), dialect.delimiter, options);
        let mut file = file.clone();
        file.skip = top.title.unwrap_or(file.skip);
        Ok(Self { file, dialect, top, fault })
    }

    pub fn width(&self) -> usize {
        self.top.width()
    }

    /// The percentage of rows that are as wide as the first.
    pub fn fit(&self) -> usize {
        let rows = self.top.rows.len() + usize::from(self.fault.is_some());
        100 * self.top.count_of_width(self.width()) / rows.max(1)
    }

    /// Whether the delimiter is followed by a space, as it is within a sentence.
    pub fn is_punctuation(&self) -> bool {
        let after = self.top.rows.iter().flat_map(|row| row.cells.iter().zip(&row.quoted).skip(1));
        let spaced = after.clone().filter(|(cell, quoted)| !**quoted && cell.starts_with(' '));
        self.dialect.padded
            || (self.width() == 1
                && self.dialect.delimiter != '\t'
                && 2 * spaced.count() > after.count())
    }

    /// A tie goes to the reading that makes sense of quotes, and then to tabs, the delimiter least
    /// often found within a text.
    pub fn rank(&self) -> impl Ord + use<> {
        let header = self.top.verdict.max(Verdict::Likely);
        let cells = self.top.rows.iter().flat_map(|row| row.cells.iter().zip(&row.quoted));
        let unquoted = cells.filter(|(_, quoted)| !**quoted);
        let stray_quotes: usize = unquoted.map(|(cell, _)| cell.matches('"').count()).sum();
        let is_tab = self.dialect.delimiter == '\t';
        (
            self.width() > 1,
            header,
            !self.is_punctuation(),
            self.fit(),
            Reverse(stray_quotes),
            is_tab,
        )
    }

    pub fn into_table(mut self, format: Format, options: &ReadOptions) -> Result<Table> {
        if let Some(fault) = self.fault.take() {
            return Err(fault);
        }
        let (has_header, headings) = self.top.headings(&self.file.source.name, "line", options)?;
        let header_rows = usize::from(has_header) + self.top.more_header.len();
        Ok(Table { file: self.file, format, dialect: self.dialect, header_rows, headings })
    }
}
