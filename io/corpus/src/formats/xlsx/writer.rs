//! Writing a workbook of one sheet. Text is always a string cell, so nothing is ever run.

use anyhow::{Context, Result, bail, ensure};
use rust_xlsxwriter::{DocProperties, ExcelDateTime, Format, Workbook, Worksheet};

use crate::columns::excerpt;
use crate::formats::{Encoder, Layout, Out, Slot};
use crate::kinds::Kind;
use crate::record::Cell;
use textassay_core::panics::catch;

/// Below the header.
const MAX_ROWS: usize = 1_048_575;
const MAX_COLUMNS: usize = 16_384;
const MAX_CHARACTERS: usize = 32_767;
const WAY_OUT: &str = "write .csv, .jsonl or .parquet";

/// Whether a text fits in a cell.
pub(crate) fn holds(text: &str) -> bool {
    text.len() <= MAX_CHARACTERS || text.encode_utf16().nth(MAX_CHARACTERS).is_none()
}

fn overlong(column: &str) -> String {
    let column = excerpt(column);
    format!("{column} has more than the {MAX_CHARACTERS} characters of an xlsx cell; {WAY_OUT}")
}

fn check_rows(rows: usize) -> Result<()> {
    ensure!(rows <= MAX_ROWS, "a sheet holds {MAX_ROWS} rows, and not {rows}; {WAY_OUT}");
    Ok(())
}

pub struct Writer {
    book: Workbook,
    names: Vec<String>,
    rows: usize,
    /// About how much the sheet unpacks to.
    bytes: usize,
}

impl Writer {
    /// Fails if a sheet has no room for what is known to be coming.
    pub fn new(&Layout { corpus, own, names, rows, .. }: &Layout) -> Result<Self> {
        check_rows(rows)?;
        let columns = names.len();
        ensure!(
            columns <= MAX_COLUMNS,
            "a sheet holds {MAX_COLUMNS} columns, and not {columns}; {WAY_OUT}"
        );
        if let Some(name) = names.iter().find(|name| !holds(name)) {
            bail!("the name {}", overlong(name));
        }
        // If only some rows are coming, the long ones may not be among them.
        for &column in own.iter().filter(|_| rows >= corpus.len()) {
            if let Some(place) = &corpus.columns.tallies[column].overlong {
                bail!("{place}: {}", overlong(&corpus.columns()[column]));
            }
        }
        let mut book = Workbook::new();
        // With today's date in it, the same rows would not give the same bytes.
        let created = ExcelDateTime::from_ymd(2000, 1, 1)?;
        book.set_properties(&DocProperties::new().set_creation_datetime(&created));
        let sheet = book.add_worksheet_with_constant_memory();
        let sheet = sheet.context("no temporary file to hold it; set TMPDIR")?;
        sheet.set_freeze_panes(1, 0)?;
        // Bold is also how a header that looks like a row is known again.
        let bold = Format::new().set_bold();
        for (column, name) in (0..).zip(names) {
            sheet.set_column_width(column, name.chars().count().clamp(18, 40) as f64 + 2.0)?;
            sheet.write_string_with_format(0, column, name, &bold)?;
        }
        Ok(Self { book, names: names.to_vec(), rows: 0, bytes: 0 })
    }
}

impl Encoder for Writer {
    fn row(&mut self, slots: &[Slot], _: &mut Out) -> Result<()> {
        self.rows += 1;
        check_rows(self.rows)?;
        let sheet = self.book.worksheet_from_index(0)?;
        catch(|| {
            for Slot { column, cell, .. } in slots {
                ensure!(holds(&cell.text()), overlong(&self.names[*column]));
                self.bytes += cell.len() + 64;
                write(sheet, self.rows as u32, *column as u16, cell)?;
            }
            Ok(())
        })
    }

    fn finish(&mut self, out: &mut Out) -> Result<()> {
        // Not every program opens the zip format that goes beyond 4 GiB.
        self.book.use_zip_large_file(self.bytes > 1 << 30);
        catch(|| Ok(self.book.save_to_writer(out)?))
    }
}

/// Writes a number, truth value or date as such if a sheet keeps it exactly, and else its text.
fn write(sheet: &mut Worksheet, row: u32, column: u16, cell: &Cell) -> Result<()> {
    let text = cell.text();
    match Kind::of(cell) {
        Kind::Whole | Kind::Float => sheet.write_number(row, column, text.parse::<f64>()?),
        Kind::Boolean => sheet.write_boolean(row, column, text == "true"),
        kind if matches!(cell, Cell::Moment(_))
            && let Ok(moment) = ExcelDateTime::parse_from_str(&text) =>
        {
            let shown = match kind {
                Kind::Date => "yyyy-mm-dd",
                Kind::Timestamp => "yyyy-mm-dd hh:mm:ss",
                _ => "hh:mm:ss",
            };
            sheet.write_datetime_with_format(
                row,
                column,
                moment,
                &Format::new().set_num_format(shown),
            )
        }
        _ => sheet.write_string(row, column, text),
    }?;
    Ok(())
}
