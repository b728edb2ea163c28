//! Splitting lines into cells. Strict about quotes, because a lenient reader takes an unclosed
//! one for a long cell and swallows the rows after it.

use anyhow::{Context, Result, ensure};

use crate::MAX_COLUMNS;
use crate::lines::{Lines, TextFile, content};

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub delimiter: char,
    /// False in a table of one column, where a delimiter is only punctuation.
    pub splits: bool,
    /// Whether a quote mark at the start of a cell opens a quoted cell.
    pub quotes: bool,
    /// Whether a space after a delimiter belongs to it.
    pub padded: bool,
    /// Whether a quote mark within a quoted cell is written `\"`, as by R, and not `""`.
    pub backslashes: bool,
}

impl Dialect {
    /// The dialect that reads the file's quotes. With tabs, they count only if all are well formed.
    pub fn of(file: &TextFile, delimiter: char) -> Result<Self> {
        let usual =
            Self { delimiter, splits: true, quotes: true, padded: false, backslashes: false };
        let first = file.first_line()?.unwrap_or_default().1;
        // R quotes every name.
        let may_be_r = first
            .split(delimiter)
            .all(|name| name.len() > 1 && name.starts_with('"') && name.ends_with('"'));
        if (delimiter != '\t' && !may_be_r) || usual.reads(file)? {
            return Ok(usual);
        }
        let r = Self { backslashes: true, ..usual };
        Ok(if may_be_r && r.reads(file)? { r } else { Self { quotes: delimiter != '\t', ..usual } })
    }

    /// Whether all of the file's quotes are well formed.
    fn reads(self, file: &TextFile) -> Result<bool> {
        let mut parser = Parser::new(file, self)?;
        while let Some(fields) = parser.next() {
            if !fields.is_ok_and(|fields| !parser.joined_whole_rows(&fields)) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// One row of a table.
pub struct Fields {
    pub line: usize,
    pub cells: Vec<String>,
    /// In a workbook, whether each cell is bold: either can set a header apart.
    pub quoted: Vec<bool>,
}

impl Fields {
    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
    }
}

/// Yields the rows. A line of nothing but spaces and delimiters is not one.
pub(super) struct Parser {
    lines: Lines,
    dialect: Dialect,
    /// The lines of the last row.
    record: String,
}

impl Parser {
    pub fn new(file: &TextFile, dialect: Dialect) -> Result<Self> {
        Ok(Self { lines: file.lines()?, dialect, record: String::new() })
    }

    /// Whether the last row that was read ended with a line break.
    pub fn has_line_end(&self) -> bool {
        self.record.ends_with(['\r', '\n'])
    }

    /// Whether two stray quote marks happened to pair up across lines that are each a full row.
    fn joined_whole_rows(&self, fields: &Fields) -> bool {
        let width = fields.cells.len();
        let mut lines = self.record.split(['\r', '\n']).filter(|line| !line.is_empty());
        self.lines.number > fields.line
            && fields.quoted.contains(&false)
            && lines.all(|line| line.split(self.dialect.delimiter).count() == width)
    }

    fn read(&mut self) -> Result<Option<Fields>> {
        let Dialect { delimiter, splits, quotes, padded, .. } = self.dialect;
        loop {
            self.record.clear();
            if !self.lines.append(&mut self.record)? {
                return Ok(None);
            }
            if !self.record.chars().all(|c| c.is_whitespace() || c == delimiter) {
                break;
            }
        }
        let mut fields = Fields { line: self.lines.number, cells: Vec::new(), quoted: Vec::new() };
        let mut at = 0;
        loop {
            ensure!(
                fields.cells.len() < MAX_COLUMNS,
                "{}, line {}: there are more than {MAX_COLUMNS} columns; check `delimiter=`",
                self.lines.name,
                fields.line
            );
            let quoted = quotes && self.record[at..].starts_with('"');
            let (cell, end) = if quoted {
                self.quoted_cell(at)?
            } else {
                let rest = content(&self.record[at..]);
                let len = if splits { rest.find(delimiter) } else { None }.unwrap_or(rest.len());
                (rest[..len].to_owned(), at + len)
            };
            fields.cells.push(cell);
            fields.quoted.push(quoted);
            if !self.record[end..].starts_with(delimiter) {
                return Ok(Some(fields));
            }
            at = end + 1;
            if padded {
                at = self.record.len() - self.record[at..].trim_start_matches(' ').len();
            }
        }
    }

    /// The cell whose opening quote is at `start`, and where it ends. Reads more lines as needed.
    fn quoted_cell(&mut self, start: usize) -> Result<(String, usize)> {
        let (name, opened) = (self.lines.name.clone(), self.lines.number);
        let fault = |what: &str| {
            format!(
                "{name}, line {opened}: a quote opens a cell and {what}; close it, and double \
                 each quote mark within it; `format=txt` reads whole lines"
            )
        };
        let mut end = start + 1;
        loop {
            if let Some(quote) = self.record[end..].find('"') {
                end += quote + 1;
                if self.dialect.backslashes {
                    if !self.record[start + 1..end - 1].ends_with('\\') {
                        break;
                    }
                } else if self.record[end..].starts_with('"') {
                    end += 1;
                } else {
                    break;
                }
            } else {
                end = self.record.len();
                let more = self.lines.append(&mut self.record);
                let more = more.with_context(|| format!("in a quote opened on line {opened}"))?;
                ensure!(more, fault("is never closed"));
            }
        }
        let escaped = if self.dialect.backslashes { "\\\"" } else { "\"\"" };
        let cell = self.record[start + 1..end - 1].replace(escaped, "\"");
        let delimiter = self.dialect.delimiter;
        if !delimiter.is_whitespace() {
            end = self.record.len() - self.record[end..].trim_start_matches(' ').len();
        }
        let rest = content(&self.record[end..]);
        ensure!(
            rest.is_empty() || rest.starts_with(delimiter),
            fault(&format!("text follows the next one, on line {}", self.lines.number))
        );
        Ok((cell, end))
    }
}

impl Iterator for Parser {
    type Item = Result<Fields>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}
