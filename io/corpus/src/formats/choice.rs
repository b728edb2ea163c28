//! Choosing the format in which a file is read, and that in which rows are written.

use anyhow::{Result, bail};

use super::{Encoder, Format, Input, Layout, Opened, ReadOptions};
use super::{arrow, json, parquet, table, text, xlsx};
use crate::compression::Compression;
use crate::folder;
use crate::lines::TextFile;
use crate::source::Source;

const ZIP: &[u8] = b"PK\x03\x04";

/// The tables in a file: one, unless it is an archive or several sheets of a workbook are asked for.
pub(crate) fn open(source: Source, options: &ReadOptions) -> Result<Vec<Opened>> {
    let is_archive =
        Compression::of_name(&source.path).1 != "xlsx" && source.head()?.starts_with(ZIP);
    if is_archive && let Some(tables) = folder::open_archive(&source, options)? {
        return Ok(tables);
    }
    open_member(source, options)
}

/// The same for a file in a folder or an archive, which is no archive itself.
pub(crate) fn open_member(source: Source, options: &ReadOptions) -> Result<Vec<Opened>> {
    let format = options.format.or(Format::of_extension(&Compression::of_name(&source.path).1));
    let head = source.head()?;
    if let Some((kind, advice)) = unsupported(&head) {
        bail!("{} is {kind}, which cannot be read; {advice}", source.name);
    }
    if format == Some(Format::Xlsx) || head.starts_with(ZIP) {
        return xlsx::open(&source, options);
    }
    // The mark is followed by the first field of a page's header, or of the footer.
    let input: Box<dyn Input> = if arrow::is_arrow(&head) {
        Box::new(arrow::Arrow::open(&source)?)
    } else if format == Some(Format::Parquet) || head.starts_with(b"PAR1\x15") {
        Box::new(parquet::Parquet::open(&source)?)
    } else {
        let skip = options.skip.unwrap_or(0);
        let file = TextFile::open(source.clone(), options.encoding.as_deref(), skip)?;
        open_text(file, format, options)?
    };
    Ok(vec![(source, input)])
}

fn open_text(
    file: TextFile,
    format: Option<Format>,
    options: &ReadOptions,
) -> Result<Box<dyn Input>> {
    let start = file.start()?;
    if start.is_empty() {
        return Ok(Box::new(text::Text::open(file, false)?));
    }
    if matches!(format, Some(Format::Json | Format::JsonLines))
        || (options.format.is_none() && json::is_json(&start, format.is_none()))
    {
        return json::open(file, &start, format);
    }
    let table = match format {
        Some(format @ (Format::Csv | Format::Tsv)) => Some(table::open(&file, format, options)?),
        _ if options.format.is_some() => None,
        _ => table::recognise(&file, format == Some(Format::Text), options)?,
    };
    Ok(match table {
        Some(table) => Box::new(table),
        None => Box::new(text::Text::open(file, options.header == Some(true))?),
    })
}

/// What a file with these first bytes is, and what to do about it.
fn unsupported(head: &[u8]) -> Option<(&'static str, &'static str)> {
    Some(match head {
        [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            ("an xls workbook or one with a password", "save it as xlsx, with none")
        }
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => ("UTF-32", "save it as UTF-8"),
        _ if head.get(257..263) == Some(b"ustar\0") || head.get(257..265) == Some(b"ustar  \0") => {
            ("a tar file", "unpack it")
        }
        _ => return None,
    })
}

/// An encoder for a format, by default the corpus's own. A terminal is shown text in place of bytes.
pub(crate) fn encoder(
    format: Option<Format>,
    layout: &Layout,
    to_terminal: bool,
) -> Result<Box<dyn Encoder>> {
    let input = &layout.corpus.parts[0].input;
    // Without the mark, Excel takes UTF-8 for a legacy encoding and garbles every accent.
    let needs_mark =
        layout.is_sheet || layout.corpus.parts.iter().any(|part| part.input.needs_mark());
    let table =
        |delimiter| Box::new(table::Writer::new(delimiter, layout, needs_mark && !to_terminal));
    Ok(match format.unwrap_or(input.format()) {
        Format::Csv | Format::Tsv if format.is_none() => table(input.delimiter().unwrap_or(',')),
        Format::Csv if input.format() == Format::Csv => table(input.delimiter().unwrap_or(',')),
        Format::Csv => table(','),
        Format::Tsv | Format::Text => table('\t'),
        Format::Parquet if !to_terminal => Box::new(parquet::Writer::new(layout)),
        Format::Xlsx if !to_terminal => Box::new(xlsx::Writer::new(layout)?),
        format => Box::new(json::Writer::new(layout.names, format == Format::Json)),
    })
}
