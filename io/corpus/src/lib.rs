//! Rows in and out of textassay: from files in every format or from memory, and to either.
//!
//! Whatever implements [`Rows`] opens as a [`Corpus`], which has been checked and streams its rows
//! as often as needed. [`Texts`] and [`Labelled`] find its columns, and [`Output`] writes its rows
//! again with added ones.
//!
//! ```
//! use textassay_corpus::{Destination, Holds, Output, Rows, Value};
//!
//! let corpus = ["Cold soup.", "Kind staff."].open()?;
//! let mut output = Output::create(&corpus, &Destination::Memory, &[Holds::Whole.named("bytes")])?;
//! for record in corpus.records()? {
//!     let record = record?;
//!     output.write(&record, &[Value::Whole(record.cell(0).len() as i64)])?;
//! }
//! assert_eq!(output.finish()?.table.column("bytes")?, [&Value::Whole(10), &Value::Whole(11)]);
//! # Ok::<(), anyhow::Error>(())
//! ```

mod added;
mod columns;
mod compression;
mod corpus;
mod feed;
mod field;
mod folder;
mod formats;
mod kinds;
mod labelled;
mod lines;
mod lists;
pub mod numbers;
mod output;
mod python;
mod record;
mod records;
mod rows;
pub mod sheet;
mod source;
mod spans;
mod table;
mod texts;
mod value;
mod writer;

pub use added::{Added, Additions, Holds};
pub use corpus::{Corpus, Piece};
pub use feed::Feed;
pub use field::Field;
pub use formats::{Format, ReadOptions};
pub use labelled::{Labelled, LabelledRow};
pub use output::{Destination, Outcome, Output, Selection, Written};
pub use record::Record;
pub use records::Records;
pub use rows::Rows;
pub use spans::{MarkedText, Span};
pub use table::Table;
pub use texts::{Chunk, ChunkSize, Draw, TextColumns, Texts};
pub use value::Value;

/// The most bytes that one record may hold.
const MAX_RECORD_BYTES: usize = 256 << 20;
/// The most columns that a corpus may have.
const MAX_COLUMNS: usize = 20_000;
/// The most bytes that a workbook, a zip archive or one batch of an Arrow file may unpack to.
const MAX_UNPACKED_BYTES: u64 = 2 << 30;

/// The message for a record of more than [`MAX_RECORD_BYTES`].
fn too_long() -> String {
    format!("a record is longer than {} MiB", MAX_RECORD_BYTES >> 20)
}
