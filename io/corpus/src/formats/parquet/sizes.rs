//! Measuring the rows of a Parquet file before any is built. A few bytes can stand for a huge page,
//! or for a long text many times over, so the columns are walked one by one with no text copied.

use std::collections::HashMap;
use std::io::Read;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use parquet::column::page::PageReader;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::{AsBytes, DataType};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::file::reader::{ChunkReader, Length, SerializedPageReader};

use crate::columns::excerpt;
use crate::source::Source;
use crate::{MAX_RECORD_BYTES, too_long};

/// What an item of a list is counted as, beside its content.
const ITEM_BYTES: usize = 8;

/// A bound on the size of any row. Fails if a row or a page is over the limit.
pub(super) fn largest_row(source: &Source, footer: &ParquetMetaData) -> Result<usize> {
    let (mut largest, mut before) = (0, 0_usize);
    for group in footer.row_groups() {
        let rows = usize::try_from(group.num_rows())?;
        // Only cells with more than an even share of the limit can take a row over it.
        let share = MAX_RECORD_BYTES / group.num_columns().max(1);
        let (mut large, mut bound) = (HashMap::<usize, usize>::new(), 0);
        for chunk in group.columns() {
            let (mut row, mut most) = (before, 0);
            let mut note = |size: usize| {
                (row, most) = (row + 1, size.max(most));
                if size > share {
                    let sum = large.entry(row).or_default();
                    *sum += size;
                    ensure!(*sum <= MAX_RECORD_BYTES, "row {row}: {}", too_long());
                }
                Ok(())
            };
            let column = || format!("column {}", excerpt(&chunk.column_path().string()));
            measure(source, chunk, rows, &mut note).with_context(column)?;
            bound += most;
        }
        (largest, before) = (bound.max(largest), before.saturating_add(rows));
    }
    Ok(largest)
}

type Note<'a> = &'a mut dyn FnMut(usize) -> Result<()>;

/// Notes the size of each row's cell in a column.
fn measure(source: &Source, chunk: &ColumnChunkMetaData, rows: usize, note: Note) -> Result<()> {
    let pages = || SerializedPageReader::new(Arc::new(Pages(source.clone())), chunk, rows, None);
    if chunk.column_descr().max_rep_level() > 0 {
        let (mut pages, mut items) = (pages()?, 0);
        while let Some(page) = pages.peek_next_page()? {
            let here = page.num_levels.unwrap_or(0);
            items += here;
            ensure!(here.max(items / rows.max(1)) <= MAX_RECORD_BYTES / ITEM_BYTES, too_long());
            pages.skip_next_page()?;
        }
    }
    match get_column_reader(chunk.column_descr_ptr(), Box::new(pages()?)) {
        ColumnReader::BoolColumnReader(reader) => walk(reader, note),
        ColumnReader::Int32ColumnReader(reader) => walk(reader, note),
        ColumnReader::Int64ColumnReader(reader) => walk(reader, note),
        ColumnReader::Int96ColumnReader(reader) => walk(reader, note),
        ColumnReader::FloatColumnReader(reader) => walk(reader, note),
        ColumnReader::DoubleColumnReader(reader) => walk(reader, note),
        ColumnReader::ByteArrayColumnReader(reader) => walk(reader, note),
        ColumnReader::FixedLenByteArrayColumnReader(reader) => walk(reader, note),
    }
}

fn walk<T: DataType>(mut reader: ColumnReaderImpl<T>, note: Note) -> Result<()> {
    let (mut defined, mut repeated, mut values) = (Vec::new(), Vec::new(), Vec::new());
    loop {
        let (rows, _, items) =
            reader.read_records(1, Some(&mut defined), Some(&mut repeated), &mut values)?;
        if rows == 0 {
            return Ok(());
        }
        let content: usize = values.drain(..).map(|value| value.as_bytes().len()).sum();
        note(content + items * ITEM_BYTES)?;
        defined.clear();
        repeated.clear();
    }
}

/// A file in which every reader starts at a page's header, which is checked first: the library
/// takes the size there on trust, and does not show it.
struct Pages(Source);

impl Length for Pages {
    fn len(&self) -> u64 {
        self.0.len
    }
}

impl ChunkReader for Pages {
    type T = <Source as ChunkReader>::T;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        let mut header = Vec::new();
        self.0.raw(start)?.take(8).read_to_end(&mut header)?;
        // In Thrift: the page's type, and then its unpacked size, doubled, in digits of seven bits.
        if let [0x15, _, 0x15, size @ ..] = &header[..] {
            let len =
                size.iter().position(|digit| digit & 0x80 == 0).map_or(size.len(), |at| at + 1);
            let doubled =
                size[..len].iter().rfold(0, |sum, digit| sum << 7 | u64::from(digit & 0x7f));
            if doubled / 2 > MAX_RECORD_BYTES as u64 {
                return Err(ParquetError::General(format!(
                    "a page unpacks to more than {} MiB, the limit for a record; write the file \
                     with smaller pages or row groups",
                    MAX_RECORD_BYTES >> 20
                )));
            }
        }
        self.0.get_read(start)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        self.0.get_bytes(start, length)
    }
}
