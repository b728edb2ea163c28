//! Writing Parquet: a column that came from Parquet keeps its type, and any other gets the
//! narrowest that holds all its cells.

use std::mem::take;
use std::sync::Arc;

use anyhow::Result;
use arrow_array::builder::{ListBuilder, StringBuilder};
use arrow_array::{Array, ArrayRef, RecordBatch, StringArray, new_null_array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use arrow_select::interleave::interleave;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use crate::corpus::Corpus;
use crate::formats::guard::guarded;
use crate::formats::{Encoder, Layout, Out, Slot};
use crate::kinds::Kind;
use crate::record::Cell;

const BATCH_ROWS: usize = 1024;
const BATCH_BYTES: usize = 8 << 20;
const GROUP_BYTES: usize = 32 << 20;

pub struct Writer {
    columns: Vec<Column>,
    /// With the notes of the input's writer, by which pandas finds its index and types again.
    blank: Schema,
    /// The size of the batch being gathered.
    rows: usize,
    bytes: usize,
    /// Batches, and their lengths, that wait for a cell to show the type of every added column.
    held: Vec<(Vec<Option<ArrayRef>>, usize)>,
    file: Option<(ArrowWriter<Vec<u8>>, Arc<Schema>)>,
}

struct Column {
    name: String,
    cells: Cells,
}

/// A column's cells in the batch being gathered.
enum Cells {
    /// For each row an array and a row in it; the first array is one null.
    Stored { field: Field, arrays: Vec<ArrayRef>, picks: Vec<(usize, usize)> },
    /// The kind is `Null` until an added column has had a value.
    Plain { kind: Kind, cells: Vec<Option<Cell>> },
}

impl Writer {
    pub fn new(&Layout { corpus, own, names, .. }: &Layout) -> Self {
        let column = |(at, name): (usize, &String)| {
            let own_kind = |&from: &usize| match corpus.columns.tallies[from].kind {
                Kind::Null => Kind::Text,
                kind => kind,
            };
            let cells = match own.get(at).and_then(|&from| stored_field(corpus, from)) {
                Some(field) => {
                    let arrays = vec![new_null_array(field.data_type(), 1)];
                    Cells::Stored { field, arrays, picks: Vec::new() }
                }
                None => Cells::Plain {
                    kind: own.get(at).map_or(Kind::Null, own_kind),
                    cells: Vec::new(),
                },
            };
            Column { name: name.clone(), cells }
        };
        let mut blank = Schema::empty();
        if let [part] = &*corpus.parts
            && let Some(schema) = part.input.schema().filter(|_| own.len() == part.positions.len())
        {
            blank.metadata = schema.metadata.clone();
        }
        let columns = names.iter().enumerate().map(column).collect();
        Self { columns, blank, rows: 0, bytes: 0, held: Vec::new(), file: None }
    }

    /// Ends the batch, and writes what is held if all types are known or no row will follow.
    fn flush(&mut self, is_last: bool, out: &mut Out) -> Result<()> {
        let arrays = self.columns.iter_mut().map(|column| column.cells.take_array());
        self.held.push((arrays.collect::<Result<_>>()?, take(&mut self.rows)));
        self.bytes = 0;
        if !is_last && self.columns.iter().any(|column| column.cells.is_untyped()) {
            return Ok(());
        }
        let (file, schema) = match &mut self.file {
            Some(file) => file,
            none => {
                let fields = self.columns.iter().map(Column::field).collect();
                let schema = Arc::new(Schema { fields, ..self.blank.clone() });
                let properties = WriterProperties::builder()
                    .set_compression(Compression::SNAPPY)
                    .set_max_row_group_bytes(Some(GROUP_BYTES));
                let file =
                    ArrowWriter::try_new(Vec::new(), schema.clone(), Some(properties.build()));
                none.insert((file?, schema))
            }
        };
        for (arrays, rows) in self.held.drain(..) {
            let arrays = arrays.into_iter().zip(schema.fields()).map(|(array, field)| {
                array.unwrap_or_else(|| new_null_array(field.data_type(), rows))
            });
            file.write(&RecordBatch::try_new(schema.clone(), arrays.collect())?)?;
            out.write_all(&take(file.inner_mut()))?;
        }
        if let Some((file, _)) = self.file.take_if(|_| is_last) {
            out.write_all(&file.into_inner()?)?;
        }
        Ok(())
    }
}

/// The field of a corpus's column, if all the files that have it are Parquet and agree on its type.
fn stored_field(corpus: &Corpus, column: usize) -> Option<Field> {
    let mut fields = Vec::new();
    for part in corpus.parts.iter() {
        if let Some(at) = part.positions.iter().position(|&position| position == column) {
            fields.push(part.input.schema()?.field(at));
        }
    }
    let first = *fields.first()?;
    let is_nullable = fields.len() < corpus.parts.len() || fields.iter().any(|f| f.is_nullable());
    // Categories are written in the order in which they appear, which ranks nothing.
    let field = first.clone().with_nullable(is_nullable).with_dict_is_ordered(false);
    fields.iter().all(|other| other.data_type() == first.data_type()).then_some(field)
}

impl Encoder for Writer {
    fn row(&mut self, slots: &[Slot], out: &mut Out) -> Result<()> {
        let mut row = vec![None; self.columns.len()];
        for slot in slots {
            self.bytes += slot.cell.len();
            row[slot.column] = Some(slot);
        }
        self.columns.iter_mut().zip(row).for_each(|(column, slot)| column.cells.push(slot));
        self.rows += 1;
        if self.rows == BATCH_ROWS || self.bytes >= BATCH_BYTES {
            guarded(|| self.flush(false, out))?;
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Out) -> Result<()> {
        guarded(|| self.flush(true, out))
    }
}

impl Column {
    fn field(&self) -> Field {
        match &self.cells {
            Cells::Stored { field, .. } => field.clone().with_name(&self.name),
            Cells::Plain { kind, .. } => Field::new(&self.name, data_type(*kind), true),
        }
    }
}

impl Cells {
    fn is_untyped(&self) -> bool {
        matches!(self, Self::Plain { kind: Kind::Null, .. })
    }

    fn push(&mut self, slot: Option<&Slot>) {
        match self {
            Self::Stored { arrays, picks, .. } => match slot.and_then(|slot| slot.stored) {
                Some((array, row)) => {
                    if !arrays.last().is_some_and(|last| Arc::ptr_eq(last, array)) {
                        arrays.push(Arc::clone(array));
                    }
                    picks.push((arrays.len() - 1, row));
                }
                None => picks.push((0, 0)),
            },
            Self::Plain { kind, cells } => {
                let cell = slot.map(|slot| slot.cell).filter(|cell| !cell.is_null());
                if *kind == Kind::Null {
                    *kind = cell.map_or(Kind::Null, Kind::of);
                }
                cells.push(cell.cloned());
            }
        }
    }

    /// The batch's cells, or `None` for nulls of a type that is not yet known.
    fn take_array(&mut self) -> Result<Option<ArrayRef>> {
        let (kind, cells) = match self {
            Self::Stored { arrays, picks, .. } => {
                let sources: Vec<&dyn Array> = arrays.iter().map(AsRef::as_ref).collect();
                let array = interleave(&sources, &take(picks))?;
                arrays.truncate(1);
                return Ok(Some(array));
            }
            Self::Plain { kind, cells } => (*kind, take(cells)),
        };
        Ok(match kind {
            Kind::Null => None,
            Kind::List => {
                let mut lists = ListBuilder::new(StringBuilder::new());
                for cell in cells {
                    let names: Option<Vec<String>> = match cell {
                        Some(Cell::List(names)) => Some(names),
                        other => {
                            other.map(|cell| serde_json::from_str(&cell.text())).transpose()?
                        }
                    };
                    lists.append_option(names.map(|names| names.into_iter().map(Some)));
                }
                Some(Arc::new(lists.finish()))
            }
            _ => {
                let texts: StringArray = cells.iter().map(|c| c.as_ref().map(Cell::text)).collect();
                let strict = CastOptions { safe: false, ..CastOptions::default() };
                Some(cast_with_options(&texts, &data_type(kind), &strict)?)
            }
        })
    }
}

fn data_type(kind: Kind) -> DataType {
    match kind {
        Kind::Boolean => DataType::Boolean,
        Kind::Whole | Kind::Long => DataType::Int64,
        Kind::Float => DataType::Float64,
        Kind::Date => DataType::Date32,
        Kind::Timestamp => DataType::Timestamp(TimeUnit::Millisecond, None),
        Kind::List => DataType::new_list(DataType::Utf8, true),
        Kind::Null | Kind::Json | Kind::Text => DataType::Utf8,
    }
}
