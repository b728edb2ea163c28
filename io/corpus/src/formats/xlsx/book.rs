//! Opening a workbook within the limits, and choosing its sheets.

use std::io::{BufReader, Read};

use anyhow::{Context, Result, bail, ensure};
use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use zip::ZipArchive;

use crate::columns::excerpt;
use crate::source::{Cursor, Source};
use crate::{MAX_RECORD_BYTES, MAX_UNPACKED_BYTES, too_long};

const NOT_XLSX: &str = "it is not a whole xlsx workbook; save it as xlsx or CSV, or unpack it";
/// What a tag costs in a part that is held in memory, beside its text.
const TAG_BYTES: u64 = 32;

pub(super) struct Book {
    pub xlsx: Xlsx<BufReader<Cursor>>,
}

impl Book {
    pub fn open(source: &Source) -> Result<Self> {
        let source = source.unpacked(MAX_UNPACKED_BYTES)?;
        check_size(&source)?;
        let xlsx = Xlsx::new(BufReader::new(source.raw(0)?)).ok().context(NOT_XLSX)?;
        ensure!(!xlsx.sheets_metadata().is_empty(), NOT_XLSX);
        Ok(Self { xlsx })
    }

    /// The names of the sheets that are `wanted`, or else of the only one that shows cells other
    /// than notes.
    pub fn choose(&mut self, wanted: &[String]) -> Result<Vec<String>> {
        let mut sheets = self.xlsx.sheets_metadata().to_vec();
        sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
        let all: Vec<_> = sheets.iter().map(|sheet| sheet.name.clone()).collect();
        let mut chosen = Vec::new();
        for names in wanted {
            // A comma separates names, unless it is part of one.
            let each = || names.split(',').map(|name| find(name, &all)).collect();
            let found: Option<Vec<_>> = find(names, &all).map(|name| vec![name]).or_else(each);
            let lacks = || format!("there is no sheet `{names}`; it has {}", list(&all));
            for name in found.with_context(lacks)? {
                ensure!(!chosen.contains(name), "the sheet {} is named twice", excerpt(name));
                chosen.push(name.clone());
            }
        }
        if !wanted.is_empty() {
            return Ok(chosen);
        }
        for sheet in sheets {
            if sheet.visible == SheetVisible::Visible && self.has_cells(&sheet.name)? {
                chosen.push(sheet.name);
            }
        }
        if chosen.iter().filter(|name| !is_notes(name)).count() == 1 {
            chosen.retain(|name| !is_notes(name));
        }
        match chosen.len() {
            0 => {
                bail!("there are no rows in its visible sheets; it has {} for `sheet=`", list(&all))
            }
            1 => Ok(chosen),
            _ => bail!("the rows could be in any of {}; choose with `sheet=`", list(&chosen)),
        }
    }

    fn has_cells(&mut self, sheet: &str) -> Result<bool> {
        let mut cells = self.xlsx.worksheet_cells_reader(sheet)?;
        while let Some(cell) = cells.next_cell()? {
            if *cell.get_value() != DataRef::Empty {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Whether a sheet's name says that it explains the others.
fn is_notes(name: &str) -> bool {
    const NAMES: &str = "about codebook contents cover datadictionary help info instructions \
        legend metadata readme";
    let letters = name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    NAMES.split(' ').any(|notes| notes == letters)
}

/// The sheet of this name in any letter case, else at this position.
fn find<'a>(wanted: &str, all: &'a [String]) -> Option<&'a String> {
    let fold = |name: &str| name.trim().to_lowercase();
    let alike = || all.iter().find(|name| fold(name) == fold(wanted));
    let exact = all.iter().find(|name| *name == wanted);
    exact.or_else(alike).or_else(|| all.get(wanted.trim().parse::<usize>().ok()?))
}

fn list(names: &[String]) -> String {
    names.iter().map(|name| excerpt(name)).collect::<Vec<_>>().join(", ")
}

pub(super) fn check_unpacked(bytes: u64) -> Result<()> {
    ensure!(
        bytes <= MAX_UNPACKED_BYTES,
        "the workbook unpacks to more than {} GiB; save the sheet as CSV",
        MAX_UNPACKED_BYTES >> 30
    );
    Ok(())
}

/// Unpacks every part and keeps nothing, since the sizes that a zip file states may be false.
fn check_size(source: &Source) -> Result<()> {
    let mut zip = ZipArchive::new(BufReader::new(source.raw(0)?)).ok().context(NOT_XLSX)?;
    let mut stated = 0_u64;
    for index in 0..zip.len() {
        stated = stated.saturating_add(zip.by_index_raw(index)?.size());
    }
    check_unpacked(stated)?;
    let (mut total, mut chunk) = (0, vec![0; 64 << 10]);
    for index in 0..zip.len() {
        let mut part = zip.by_index(index).context(NOT_XLSX)?;
        let name = part.name().to_lowercase();
        let is_held = name.ends_with("sharedstrings.xml") || name.ends_with("styles.xml");
        // The bytes since the last tag, which are one cell's.
        let mut text = 0;
        while let read @ 1.. = part.read(&mut chunk).context(NOT_XLSX)? {
            let chunk = &chunk[..read];
            let tags = if is_held { chunk.iter().filter(|&&byte| byte == b'<').count() } else { 0 };
            total += read as u64 + tags as u64 * TAG_BYTES;
            check_unpacked(total)?;
            text = if chunk.contains(&b'<') { 0 } else { text + read };
            ensure!(text <= MAX_RECORD_BYTES, too_long());
        }
    }
    Ok(())
}
