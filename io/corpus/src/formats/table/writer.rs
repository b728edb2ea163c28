//! Writing a table that reads back as the same rows.

use std::borrow::Cow;

use anyhow::Result;

use super::{DELIMITERS, header};
use crate::formats::{Encoder, Layout, Out, Slot};
use crate::record::Cell;

pub struct Writer {
    delimiter: char,
    header: Vec<Cell>,
    /// Whether it begins with a byte-order mark.
    has_mark: bool,
    escaped: usize,
}

impl Writer {
    pub fn new(
        delimiter: char,
        Layout { corpus, own, names, .. }: &Layout,
        has_mark: bool,
    ) -> Self {
        // A header that came from tables goes back as it came, with its empty and repeated names,
        // unless a column has moved: one without a name is known by its position.
        let from_tables = corpus.parts.iter().all(|part| part.input.delimiter().is_some());
        let heading = |(at, name): (usize, &String)| match own.get(at).filter(|_| from_tables) {
            Some(&from) if from == at => Cell::Delimited(corpus.columns.headings[at].clone()),
            Some(_) => Cell::Delimited(name.clone()),
            None => Cell::Text(name.clone()),
        };
        Self {
            delimiter,
            header: names.iter().enumerate().map(heading).collect(),
            has_mark,
            escaped: 0,
        }
    }

    fn push(&self, texts: &[Cow<str>], quote_all: bool, out: &mut Out) -> Result<()> {
        for (at, (text, quoted)) in texts.iter().zip(quoting(texts, self.delimiter)).enumerate() {
            if at > 0 {
                out.write_all(&[self.delimiter as u8])?;
            }
            if quoted || quote_all {
                write!(out, "\"{}\"", text.replace('"', "\"\""))?;
            } else {
                out.write_all(text.as_bytes())?;
            }
        }
        Ok(out.write_all(b"\n")?)
    }
}

impl Encoder for Writer {
    fn start(&mut self, out: &mut Out) -> Result<()> {
        let names: Vec<_> =
            self.header.iter().map(|name| defuse(name, &mut self.escaped)).collect();
        // Quotes mark a header that might otherwise be taken for a row, and keep a name's spaces.
        let marked = names.len() == 1
            || !header::speaks_for_itself(&names)
            || names
                .iter()
                .any(|name| name.trim() != name || name.starts_with(['\u{feff}', '{', '[']));
        if self.has_mark {
            out.write_all("\u{feff}".as_bytes())?;
        }
        self.push(&names, marked, out)
    }

    fn row(&mut self, slots: &[Slot], out: &mut Out) -> Result<()> {
        let mut texts = vec![Cow::Borrowed(""); self.header.len()];
        for Slot { column, cell, .. } in slots {
            texts[*column] = defuse(cell, &mut self.escaped);
        }
        self.push(&texts, false, out)
    }

    fn escaped(&self) -> usize {
        self.escaped
    }
}

/// For each cell of a row, whether it is written in quotes.
pub(super) fn quoting<S: AsRef<str>>(cells: &[S], delimiter: char) -> impl Iterator<Item = bool> {
    let texts = cells.iter().map(AsRef::as_ref);
    // Unquoted, a row of blanks would be no row, and tabs within cells might make up whole rows.
    let is_blank = texts.clone().all(|text| text.trim().is_empty());
    let holds_tab = delimiter == '\t' && texts.clone().any(|text| text.contains('\t'));
    texts.enumerate().map(move |(at, text)| {
        let has_quote = if delimiter == '\t' { text.starts_with('"') } else { text.contains('"') };
        has_quote
            || holds_tab
            || (is_blank && at == 0)
            || text.bytes().any(|byte| [delimiter as u8, b'\r', b'\n'].contains(&byte))
            || (cells.len() == 1 && text.contains(DELIMITERS))
    })
}

/// A cell's text, with an apostrophe before it if a spreadsheet would run it as a formula.
fn defuse<'a>(cell: &'a Cell, escaped: &mut usize) -> Cow<'a, str> {
    let text = cell.text();
    let start = text.trim_start_matches(['\t', '\r', '\n']);
    let is_number =
        || start.ends_with(|c: char| c.is_ascii_digit()) && start.parse::<f64>().is_ok();
    let is_formula = start.len() > 1 && start.starts_with(['=', '+', '-', '@']) && !is_number();
    if is_formula && !matches!(cell, Cell::Delimited(_)) {
        *escaped += 1;
        return format!("'{text}").into();
    }
    text
}
