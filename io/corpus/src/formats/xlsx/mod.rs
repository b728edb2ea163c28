//! Excel workbooks. A sheet is read once, into a temporary file of rows.

mod book;
mod cells;
mod writer;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context, Result};

use book::Book;
use cells::{SheetRow, Spool};
pub(super) use writer::Writer;
pub(crate) use writer::holds;

use super::table::{Fields, Top};
use super::{Format, Input, Opened, RawRow, RawRows, ReadOptions};
use crate::columns::excerpt;
use crate::record::{Cell, Position};
use crate::source::Source;
use textassay_core::panics::catch;

/// The sheets that the options name, or else the only one with cells.
pub(super) fn open(source: &Source, options: &ReadOptions) -> Result<Vec<Opened>> {
    let mut book = catch(|| Book::open(source)).with_context(|| source.cannot_read())?;
    let names = catch(|| book.choose(&options.sheet)).context(Arc::clone(&source.name))?;
    let open = |name: &String| -> Result<Opened> {
        let mut source = source.clone();
        if names.len() > 1 {
            source.name = format!("{}, sheet {}", source.name, excerpt(name)).into();
        }
        let spool = catch(|| Spool::of(&mut book.xlsx, name, &source));
        let sheet = Sheet::new(spool.with_context(|| source.cannot_read())?, name, options)?;
        Ok((source, Box::new(sheet)))
    };
    names.iter().map(open).collect()
}

struct Sheet {
    name: String,
    spool: Spool,
    /// The rows above the header that were skipped, and the last row that is not data.
    skipped: usize,
    head: usize,
    has_header: bool,
    /// For each of the sheet's columns that has cells, its position.
    positions: Arc<BTreeMap<u32, usize>>,
    headings: Vec<String>,
}

impl Sheet {
    fn new(spool: Spool, name: &str, options: &ReadOptions) -> Result<Self> {
        // A title need not stand over the table, so columns are counted again without it.
        let title = top(&spool, options.skip.unwrap_or(0), options)?.0.title;
        let skipped = title.or(options.skip).unwrap_or(0);
        let mut options = ReadOptions { skip: title.or(options.skip), ..options.clone() };
        let (top, columns) = top(&spool, skipped, &options)?;
        if let [first, second, ..] = &top.rows[..]
            && first.quoted == [true]
            && second.quoted == [false]
        {
            options.header.get_or_insert(true);
        }
        let (has_header, names) = top.headings(&spool.source.name, "row", &options)?;
        let names: BTreeMap<_, _> = columns.into_iter().zip(names).collect();
        let positions: BTreeMap<_, _> = spool.columns_below(skipped).zip(0..).collect();
        let heading = |(column, at): (&u32, &usize)| match has_header {
            true => names.get(column).map_or("", |name| name.trim()).to_owned(),
            false => at.to_string(),
        };
        Ok(Self {
            name: name.to_owned(),
            skipped,
            head: if has_header {
                top.more_header.last().unwrap_or(&top.rows[0]).line
            } else {
                skipped
            },
            has_header,
            headings: positions.iter().map(heading).collect(),
            positions: Arc::new(positions),
            spool,
        })
    }
}

/// The first rows after `skip` as a table, and the sheet's columns that its cells stand for.
fn top(spool: &Spool, skip: usize, options: &ReadOptions) -> Result<(Top, Vec<u32>)> {
    let (mut fault, mut places) = (Ok(()), Vec::new());
    let rows =
        spool.rows_below(skip)?.map_while(|row| row.map_err(|error| fault = Err(error)).ok());
    let mut rows = Top::sample(rows.map(|SheetRow { number, cells }| {
        places.push(cells.iter().map(|cell| cell.column).collect::<Vec<_>>());
        let texts = cells.iter().map(|cell| cell.value.text().into_owned()).collect();
        Fields { line: number, cells: texts, quoted: cells.iter().map(|c| c.is_bold).collect() }
    }));
    fault?;
    let columns = Vec::from_iter(BTreeSet::from_iter(places.concat()));
    for (row, places) in rows.iter_mut().zip(places) {
        let (mut cells, mut bold) =
            (vec![String::new(); columns.len()], vec![false; columns.len()]);
        for ((cell, is_bold), place) in row.cells.drain(..).zip(&row.quoted).zip(places) {
            let at = columns.partition_point(|&column| column < place);
            (cells[at], bold[at]) = (cell, *is_bold);
        }
        (row.cells, row.quoted) = (cells, bold);
    }
    Ok((Top::new(rows, '\t', options), columns))
}

impl Input for Sheet {
    fn format(&self) -> Format {
        Format::Xlsx
    }

    fn describe(&self) -> String {
        let header = if self.has_header { "" } else { ", no header" };
        let from = (self.skipped > 0).then(|| format!(", from row {}", self.skipped + 1));
        format!("xlsx, sheet {}{header}{}", excerpt(&self.name), from.unwrap_or_default())
    }

    fn headings(&self) -> &[String] {
        &self.headings
    }

    fn rows(&self) -> Result<RawRows> {
        let positions = Arc::clone(&self.positions);
        Ok(Box::new(self.spool.rows_below(self.head)?.map(move |row| {
            let SheetRow { number, cells: filled } = row?;
            let mut cells = vec![Cell::null(); positions.len()];
            filled.into_iter().for_each(|cell| cells[positions[&cell.column]] = cell.value);
            Ok(RawRow::new(Position::Row(number), cells))
        })))
    }
}
