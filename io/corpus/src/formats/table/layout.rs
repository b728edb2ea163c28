//! Choosing among the ways in which a file could be a table.

use std::cmp::Reverse;

use anyhow::{Result, ensure};

use super::header::{Verdict, could_be_name};
use super::parser::Dialect;
use super::reading::Trial;
use super::{DELIMITERS, Table, show};
use crate::formats::{Format, ReadOptions};
use crate::lines::TextFile;

/// Opens a file that is known to be a table.
pub fn open(file: &TextFile, format: Format, options: &ReadOptions) -> Result<Table> {
    let (file, named) = named_delimiter(file, options)?;
    let usual = named.unwrap_or(if format == Format::Tsv { '\t' } else { ',' });
    let mut readings = Vec::new();
    for delimiter in named.map_or(DELIMITERS.to_vec(), |named| vec![named]) {
        let reading = Trial::of(&file, delimiter, options)?;
        let is_plausible = match reading.width() {
            // Ranks last, and reports its fault if nothing else reads the file.
            0 => delimiter == usual && reading.fault.is_some(),
            // Possibly a title over a table without a header.
            1 => reading.top.usual_width() > 1 && !reading.is_punctuation(),
            _ if named.is_some() || reading.top.verdict >= Verdict::Firm => true,
            _ if reading.is_punctuation() => reading.fit() == 100 && format == Format::Csv,
            _ => delimiter == usual || reading.fit() > 50,
        };
        readings.extend(is_plausible.then_some(reading));
    }
    readings.sort_by_key(|reading| Reverse(reading.rank()));
    let name = &file.source.name;
    if let [best, next, ..] = &readings[..] {
        ensure!(
            best.rank() > next.rank(),
            "{name} could be separated by {} or by {}; choose with `delimiter=`",
            show(best.dialect.delimiter),
            show(next.dialect.delimiter)
        );
    }
    let Some(best) = readings.into_iter().next() else {
        let whole_lines = Dialect { splits: false, ..Dialect::of(&file, usual)? };
        return Trial::with(&file, whole_lines, options)?.into_table(format, options);
    };
    let Some(first) = best.top.rows.first() else { return best.into_table(format, options) };
    let (line, delimiter) = (first.line, show(best.dialect.delimiter));
    ensure!(
        best.width() > 1,
        "{name}, line {line} has one cell, but most lines below it are split by {delimiter}; \
         pass `skip={line}` if it is a title, or `format=txt` if each line is one text"
    );
    ensure!(
        named.is_some() || best.top.verdict >= Verdict::Firm || !best.is_punctuation(),
        "in {name}, {delimiter} could separate cells or be punctuation; pass `delimiter='{}'` \
         for cells, or `format=txt` if each line is one text",
        best.dialect.delimiter
    );
    best.into_table(format, options)
}

/// Opens a file as a table if its content shows it to be one. A file that is called plain text
/// has to show it more clearly.
pub fn recognise(
    file: &TextFile,
    called_text: bool,
    options: &ReadOptions,
) -> Result<Option<Table>> {
    let open_with = |delimiter: char| {
        let format = if delimiter == '\t' { Format::Tsv } else { Format::Csv };
        open(file, format, &ReadOptions { delimiter: Some(delimiter as u8), ..options.clone() })
            .map(Some)
    };
    if let (_, Some(named)) = named_delimiter(file, options)? {
        return open_with(named);
    }
    let readings = DELIMITERS.iter().map(|&delimiter| Trial::of(file, delimiter, options));
    let mut readings = readings.collect::<Result<Vec<_>>>()?;
    readings.retain(|reading| {
        let is_headed = reading.top.verdict == Verdict::Certain || reading.fit() > 50;
        let is_headed = is_headed && reading.top.verdict >= Verdict::Firm;
        let is_even = reading.fit() > 90 && reading.top.rows.len() > 1;
        reading.width() > 1
            && if reading.is_punctuation() {
                is_headed && reading.fit() == 100 && !called_text
            } else {
                is_headed || (is_even && !called_text && reading.dialect.delimiter != '\t')
            }
    });
    let best = readings.into_iter().max_by_key(Trial::rank);
    if let Some(best) = best.as_ref().filter(|best| best.top.verdict >= Verdict::Firm) {
        return open_with(best.dialect.delimiter);
    }
    let first = file.first_line()?.unwrap_or_default().1;
    if first == "\"text\"" || has_even_tabs(file, &first)? {
        open_with('\t')
    } else if best.is_some() || (first.eq_ignore_ascii_case("text") && !called_text) {
        open(file, Format::Csv, options).map(Some)
    } else {
        Ok(None)
    }
}

/// Whether every line has as many tabs as the first, other than to indent it.
fn has_even_tabs(file: &TextFile, first: &str) -> Result<bool> {
    let tabs = first.matches('\t').count();
    let mut has_cells = false;
    for line in file.lines()?.filled() {
        let line = line?.1;
        if tabs == 0 || line.matches('\t').count() != tabs {
            return Ok(false);
        }
        has_cells |= line.trim().contains('\t');
    }
    Ok(has_cells)
}

/// The delimiter of the flag, of Excel's `sep=;` line or of R's header, and the file without Excel's line.
fn named_delimiter(file: &TextFile, options: &ReadOptions) -> Result<(TextFile, Option<char>)> {
    let (mut file, mut named) = (file.clone(), options.delimiter);
    if let Some((number, line)) = file.first_line()?
        && let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter] = line
            .strip_prefix('"')
            .and_then(|line| line.strip_suffix('"'))
            .unwrap_or(&line)
            .as_bytes()
    {
        file.skip = number;
        named = named.or(Some(*delimiter));
    }
    // R's `write.table` puts spaces between quoted names.
    let first = file.first_line()?.unwrap_or_default().1;
    let names =
        first.strip_prefix('"').and_then(|names| names.strip_suffix('"')).unwrap_or_default();
    if names.contains("\" \"")
        && names.split("\" \"").all(|name| !name.contains(['"', ' ']) && could_be_name(name))
    {
        named = named.or(Some(b' '));
    }
    ensure!(
        named.is_none_or(|byte| byte.is_ascii() && !b"\"\r\n".contains(&byte)),
        "`delimiter=` must be an ASCII character other than a quote mark or a line break"
    );
    Ok((file, named.map(char::from)))
}
