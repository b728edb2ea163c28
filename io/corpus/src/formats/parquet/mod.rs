//! Parquet. A row keeps the arrays that it came from, so that it can be written with their types.

mod cells;
mod column;
mod sizes;
mod writer;

use std::io::{BufReader, Read};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, FieldRef, Schema, TimeUnit};
use bytes::Bytes;
use parquet::arrow::ARROW_SCHEMA_META_KEY;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type as PhysicalType;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};
use parquet::schema::types::TypePtr;

pub(super) use writer::Writer;

use super::{Format, Input, RawRow, RawRows};
use crate::record::{Cell, Position};
use crate::source::{Cursor, Source};
use crate::{MAX_COLUMNS, MAX_RECORD_BYTES, too_long};
use textassay_core::panics::catch;

/// A row keeps its whole batch in memory, so batches are small.
const BATCH_ROWS: usize = 128;
const BATCH_BYTES: usize = 8 << 20;

pub(crate) struct Parquet {
    source: Source,
    schema: Arc<Schema>,
    /// Each column's type in the file's own terms.
    declared: Vec<TypePtr>,
    headings: Vec<String>,
    batch_rows: usize,
}

impl Parquet {
    pub fn open(source: &Source) -> Result<Self> {
        let source = source.unpacked(u64::MAX).with_context(|| source.cannot_read())?;
        let footer = footer(&source)?;
        let columns = footer.parquet_schema().num_columns();
        ensure!(columns <= MAX_COLUMNS, "{} has more than {MAX_COLUMNS} columns", source.name);
        let largest = catch(|| sizes::largest_row(&source, footer.metadata()));
        let largest = largest.with_context(|| source.cannot_read())?;
        let schema = Arc::clone(footer.schema());
        let headings = schema.fields().iter().map(|field| field.name().clone()).collect();
        let batch_rows = (BATCH_BYTES / largest.max(1)).clamp(1, BATCH_ROWS);
        let declared = footer.parquet_schema().root_schema().get_fields().to_vec();
        Ok(Self { source, schema, declared, headings, batch_rows })
    }
}

/// Read anew for each pass, since those of many files would fill the memory.
fn footer(source: &Source) -> Result<ArrowReaderMetadata> {
    catch(|| widen_timestamps(ArrowReaderMetadata::load(source, ArrowReaderOptions::new())?))
        .with_context(|| format!("{} is not a whole Parquet file; check `format=`", source.name))
}

/// Reads Spark's 96-bit timestamps in microseconds, which is what it writes. In the library's
/// nanoseconds, the year 9999 would wrap round to 1816.
fn widen_timestamps(footer: ArrowReaderMetadata) -> Result<ArrowReaderMetadata> {
    let notes = footer.metadata().file_metadata().key_value_metadata();
    if notes.is_some_and(|notes| notes.iter().any(|note| note.key == ARROW_SCHEMA_META_KEY)) {
        return Ok(footer);
    }
    let widen = |(field, declared): (&FieldRef, &TypePtr)| {
        let field = Field::clone(field);
        if declared.is_primitive()
            && declared.get_physical_type() == PhysicalType::INT96
            && field.data_type().is_temporal()
        {
            return field.with_data_type(DataType::Timestamp(TimeUnit::Microsecond, None));
        }
        field
    };
    let declared = footer.parquet_schema().root_schema().get_fields();
    let fields = footer.schema().fields().iter().zip(declared).map(widen).collect();
    let schema = Arc::new(Schema { fields, ..Schema::clone(footer.schema()) });
    if schema == *footer.schema() {
        return Ok(footer);
    }
    let options = ArrowReaderOptions::new().with_schema(schema);
    Ok(ArrowReaderMetadata::try_new(Arc::clone(footer.metadata()), options)?)
}

impl Input for Parquet {
    fn format(&self) -> Format {
        Format::Parquet
    }

    fn describe(&self) -> String {
        "Parquet".to_owned()
    }

    fn headings(&self) -> &[String] {
        &self.headings
    }

    fn rows(&self) -> Result<RawRows> {
        let (source, footer) = (self.source.clone(), footer(&self.source)?);
        ensure!(*footer.schema() == self.schema, source.changed());
        let groups = footer.metadata().row_groups().iter();
        let expected =
            groups.fold(0, |sum: usize, group| sum.saturating_add(group.num_rows() as usize));
        let name = source.name.clone();
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(source, footer);
        let mut batches = catch(|| Ok(builder.with_batch_size(self.batch_rows).build()?))
            .with_context(|| self.source.cannot_read())?;
        let (mut ready, mut read) = (Vec::new().into_iter(), 0);
        let mut next = move || -> Result<Option<RawRow>> {
            while ready.len() == 0 {
                let batch = catch(|| batches.next().map(|batch| rows(batch?, read)).transpose());
                let Some(rows) = batch.with_context(|| format!("{name}, from row {}", read + 1))?
                else {
                    ensure!(
                        read == expected,
                        "{name} is damaged: it has {read} of {expected} rows"
                    );
                    return Ok(None);
                };
                read += rows.len();
                ready = rows.into_iter();
            }
            Ok(ready.next())
        };
        Ok(Box::new(std::iter::from_fn(move || next().transpose())))
    }

    fn parquet(&self) -> Option<&Self> {
        Some(self)
    }
}

/// The rows of a batch that has `before` rows ahead of it.
fn rows(batch: RecordBatch, before: usize) -> Result<Vec<RawRow>> {
    let mut rows = vec![Vec::with_capacity(batch.num_columns()); batch.num_rows()];
    for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        rows.iter_mut().zip(cells::of(field, array)?).for_each(|(row, cell)| row.push(cell));
    }
    let batch = Arc::new(batch);
    let row = |(at, cells): (usize, Vec<Cell>)| {
        ensure!(cells.iter().map(Cell::len).sum::<usize>() <= MAX_RECORD_BYTES, too_long());
        let stored = Some((Arc::clone(&batch), at));
        Ok(RawRow { stored, ..RawRow::new(Position::Row(before + at + 1), cells) })
    };
    rows.into_iter().enumerate().map(row).collect()
}

impl Length for Source {
    fn len(&self) -> u64 {
        self.len
    }
}

impl ChunkReader for Source {
    type T = BufReader<Cursor>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::new(self.raw(start)?))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        let mut bytes = Vec::with_capacity(length.min(self.len as usize));
        if self.raw(start)?.take(length as u64).read_to_end(&mut bytes)? < length {
            return Err(ParquetError::EOF("the file is cut short".to_owned()));
        }
        Ok(bytes.into())
    }
}
