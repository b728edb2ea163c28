//! Rows in and out of textassay, in every format.
//!
//! [`Corpus::open`] works out how each file is written and checks all of it, [`Corpus::records`]
//! streams the rows as often as needed, and [`Output`] writes them again with added columns.

mod columns;
mod compression;
mod corpus;
mod feed;
mod formats;
mod kinds;
mod lines;
mod lists;
mod output;
mod record;
mod records;
mod source;
mod target;

pub use corpus::Corpus;
pub use feed::Feed;
pub use formats::{Format, ReadOptions};
pub use output::{ColumnTaken, Output, Selection, Written};
pub use record::{Record, Value};
pub use records::Records;
pub use target::write_atomically;

/// The most bytes that one record may hold.
const MAX_RECORD_BYTES: usize = 256 << 20;
/// The most columns that a corpus may have.
const MAX_COLUMNS: usize = 20_000;
/// The most bytes that a workbook may unpack to.
const MAX_WORKBOOK_BYTES: u64 = 2 << 30;

/// The message for a record of more than [`MAX_RECORD_BYTES`].
fn too_long() -> String {
    format!("a record is longer than {} MiB", MAX_RECORD_BYTES >> 20)
}
