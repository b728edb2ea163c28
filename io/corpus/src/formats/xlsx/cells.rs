//! A sheet's filled cells, kept on disk row by row. Empty ones take no room, however far apart the
//! others lie.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::io::{BufRead, BufReader, Read, Seek, Write};

use anyhow::{Result, ensure};
use calamine::{DataRef, Dimensions, ExcelDateTime, Xlsx};

use super::book::check_unpacked;
use crate::record::Cell;
use crate::source::Source;
use crate::{MAX_COLUMNS, MAX_RECORD_BYTES, too_long};

/// A row that has a value in some cell.
pub(super) struct SheetRow {
    /// From 1, as the sheet shows it.
    pub number: usize,
    pub cells: Vec<Filled>,
}

pub(super) struct Filled {
    pub column: u32,
    pub value: Cell,
    pub is_bold: bool,
}

/// On disk a row is a line of JSON: its number, and these by column.
type Saved = (char, String, bool);
const TEXT: char = 't';
const JSON: char = 'j';
const MOMENT: char = 'm';

pub(super) struct Spool {
    pub source: Source,
    /// For each column that has cells, the number of the last row with one.
    last_rows: BTreeMap<u32, usize>,
}

impl Spool {
    pub fn of(book: &mut Xlsx<impl Read + Seek>, sheet: &str, file: &Source) -> Result<Self> {
        let mut merges = book.merge_cells_by_sheet_name(sheet)?;
        merges.sort_by_key(|merge| Reverse(merge.start));
        let mut saver = Saver { merges, ..Saver::default() };
        let bold = bold_cells(book, sheet)?;
        let mut cells = book.worksheet_cells_reader(sheet)?;
        let source = file.derive(|out| {
            while let Some(cell) = cells.next_cell_with_formula()? {
                let (row, column) = cell.pos;
                // Programs that cannot compute save any text that starts with `=` in this way.
                let unsaved = cell.formula.filter(|_| cell.value == DataRef::Empty);
                let unsaved = unsaved.map(|formula| (TEXT, format!("={formula}")));
                if let Some((kind, text)) = unsaved.or_else(|| value(&cell.value)) {
                    if row != saver.row {
                        ensure!(row > saver.row, "its rows are out of order; save it again");
                        saver.end_row(out)?;
                        saver.row = row;
                    }
                    saver.add(column, (kind, text, bold.contains(&cell.pos)))?;
                }
            }
            saver.end_row(out)
        })?;
        Ok(Self { source, last_rows: saver.last_rows })
    }

    /// The columns that have a cell below a row.
    pub fn columns_below(&self, row: usize) -> impl Iterator<Item = u32> {
        self.last_rows.iter().filter(move |(_, last)| **last > row).map(|(column, _)| *column)
    }

    pub fn rows_below(&self, row: usize) -> Result<impl Iterator<Item = Result<SheetRow>> + use<>> {
        let rows = BufReader::new(self.source.raw(0)?).lines().map(|line| {
            let (number, cells): (usize, BTreeMap<u32, Saved>) = serde_json::from_str(&line?)?;
            let cells = cells.into_iter().map(|(column, (kind, text, is_bold))| {
                let value = match kind {
                    JSON => Cell::Json(text),
                    MOMENT => Cell::Moment(text),
                    _ => Cell::Text(text),
                };
                Filled { column, value, is_bold }
            });
            Ok(SheetRow { number, cells: cells.collect() })
        });
        Ok(rows.skip_while(move |next| next.as_ref().is_ok_and(|next| next.number <= row)))
    }
}

/// The positions of the bold cells among the first.
fn bold_cells(book: &mut Xlsx<impl Read + Seek>, sheet: &str) -> Result<HashSet<(u32, u32)>> {
    let (mut cells, mut bold) = (book.worksheet_cells_reader(sheet)?, HashSet::new());
    for _ in 0..2 * MAX_COLUMNS {
        let Some((cell, style)) = cells.next_cell_with_style_id()? else { break };
        let font = cells.styles().get(style).and_then(|style| style.font.as_ref());
        bold.extend(font.filter(|font| font.is_bold()).map(|_| cell.get_position()));
    }
    Ok(bold)
}

/// Gathers the cells of one row after another.
#[derive(Default)]
struct Saver {
    /// From 0.
    row: u32,
    cells: BTreeMap<u32, Saved>,
    bytes: usize,
    /// Of all rows, in which a shared text counts each time that it is used.
    written: u64,
    /// The merged areas that start in this row or below it, the nearest last.
    merges: Vec<Dimensions>,
    /// By column, a merged cell from above and the last row that it covers.
    spans: BTreeMap<u32, (Saved, u32)>,
    last_rows: BTreeMap<u32, usize>,
}

impl Saver {
    fn add(&mut self, column: u32, cell: Saved) -> Result<()> {
        let number = self.row as usize + 1;
        self.bytes += cell.1.len();
        ensure!(self.bytes <= MAX_RECORD_BYTES, "row {number}: {}", too_long());
        self.cells.insert(column, cell);
        self.last_rows.insert(column, number);
        ensure!(self.last_rows.len() <= MAX_COLUMNS, "there are more than {MAX_COLUMNS} columns");
        Ok(())
    }

    /// Writes the row, if it has a cell of its own. A merged cell belongs to every row that it covers.
    fn end_row(&mut self, out: &mut dyn Write) -> Result<()> {
        let row = self.row;
        if self.cells.is_empty() {
            return Ok(());
        }
        self.spans.retain(|_, (_, last)| *last >= row);
        for (column, (cell, _)) in self.spans.clone() {
            if !self.cells.contains_key(&column) {
                self.add(column, cell)?;
            }
        }
        while let Some(Dimensions { start, end }) = self.merges.pop_if(|merge| merge.start.0 <= row)
        {
            if let Some(cell) = self.cells.get(&start.1).filter(|_| start.0 == row && end.0 > row) {
                self.spans.insert(start.1, (cell.clone(), end.0));
            }
        }
        self.written += std::mem::take(&mut self.bytes) as u64;
        check_unpacked(self.written)?;
        serde_json::to_writer(&mut *out, &(row as usize + 1, std::mem::take(&mut self.cells)))?;
        Ok(out.write_all(b"\n")?)
    }
}

fn value(data: &DataRef) -> Option<(char, String)> {
    let (kind, text) = match data {
        DataRef::Empty => return None,
        DataRef::SharedString(text) => (TEXT, (*text).to_owned()),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            (TEXT, text.clone())
        }
        DataRef::Error(error) => (TEXT, error.to_string()),
        DataRef::Bool(truth) => (JSON, truth.to_string()),
        DataRef::Int(number) => (JSON, number.to_string()),
        DataRef::Float(number) => float(*number),
        DataRef::DateTime(serial) => moment(serial),
    };
    (!text.is_empty()).then_some((kind, text))
}

fn float(number: f64) -> (char, String) {
    // Beyond 15 digits a whole number would look more exact than a sheet keeps it.
    let text = if number.abs() < 1e15 { number.to_string() } else { format!("{number:e}") };
    (if number.is_finite() { JSON } else { TEXT }, text)
}

/// A count of days, as the date, time or length of time that its cell shows.
fn moment(serial: &ExcelDateTime) -> (char, String) {
    let days = serial.as_f64();
    if !(0.0..2_958_466.0).contains(&days) {
        return float(days);
    }
    let clock = |millis: u64| {
        let (seconds, millis) = (millis / 1000, millis % 1000);
        let fraction = if millis > 0 { format!(".{millis:03}") } else { String::new() };
        format!("{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60)
    };
    if serial.is_duration() || days < 1.0 {
        return (
            if days < 1.0 { MOMENT } else { TEXT },
            clock((days * 86_400_000.0).round() as u64),
        );
    }
    let (year, month, day, hour, minute, second, millis) = serial.to_ymd_hms_milli();
    let seconds = (u64::from(hour) * 60 + u64::from(minute)) * 60 + u64::from(second);
    let millis = seconds * 1000 + u64::from(millis);
    let time = if millis > 0 { format!("T{}", clock(millis)) } else { String::new() };
    // Excel has a 29 February 1900, which no other calendar takes.
    let kind = if (year, month, day) == (1900, 2, 29) { TEXT } else { MOMENT };
    (kind, format!("{year:04}-{month:02}-{day:02}{time}"))
}
