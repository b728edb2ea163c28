//! Parquet.

mod column;
mod sizes;
mod writer;

use std::io::{BufReader, Read};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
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

use super::typed::{BATCH_ROWS, Types, rows_of};
use super::{Format, Input, RawRows};
use crate::MAX_COLUMNS;
use crate::source::{Cursor, Source};
use textassay_core::panics::catch;

/// A row keeps its whole batch in memory, so batches are small.
const BATCH_BYTES: usize = 8 << 20;

pub(crate) struct Parquet {
    source: Source,
    types: Arc<Types>,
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
        let batch_rows = (BATCH_BYTES / largest.max(1)).clamp(1, BATCH_ROWS);
        let declared = footer.parquet_schema().root_schema().get_fields().to_vec();
        Ok(Self { source, types: Types::new(Arc::clone(footer.schema()), declared)?, batch_rows })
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
        &self.types.headings
    }

    fn rows(&self) -> Result<RawRows> {
        let (source, footer) = (self.source.clone(), footer(&self.source)?);
        ensure!(*footer.schema() == self.types.schema, source.changed());
        let groups = footer.metadata().row_groups().iter();
        let expected =
            groups.fold(0, |sum: usize, group| sum.saturating_add(group.num_rows() as usize));
        let (name, types) = (source.name.clone(), Arc::clone(&self.types));
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(source, footer);
        let mut batches = catch(|| Ok(builder.with_batch_size(self.batch_rows).build()?))
            .with_context(|| self.source.cannot_read())?;
        let mut read = 0;
        Ok(rows_of(move || {
            let batch = catch(|| batches.next().map(|batch| types.rows(batch?, read)).transpose());
            let rows = batch.with_context(|| format!("{name}, from row {}", read + 1))?;
            match &rows {
                Some(rows) => read += rows.len(),
                None => {
                    ensure!(read == expected, "{name} is damaged: it has {read} of {expected} rows")
                }
            }
            Ok(rows)
        }))
    }

    fn types(&self) -> Option<&Types> {
        Some(&self.types)
    }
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
