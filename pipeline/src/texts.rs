//! A corpus as the rows that components read.

use textassay_core::{Result, Row, random};
use textassay_corpus::{Corpus, Record};

use crate::store::digest;

/// A chunk ends at this many rows or bytes of text: enough to sort into full batches, and few
/// enough that progress moves and an interruption loses seconds.
const CHUNK_ROWS: usize = 1024;
const CHUNK_BYTES: usize = 128 << 10;
/// Or at this many bytes of all cells, since other columns may be far larger than the text.
const CHUNK_HELD_BYTES: usize = 32 << 20;

/// The most text that a sample holds in memory, on average.
const SAMPLE_BYTES: u64 = 128 << 20;

/// A corpus, and the columns that hold each row's text and language.
pub struct Texts {
    /// The corpus.
    pub corpus: Corpus,
    text: Vec<usize>,
    language: Option<usize>,
}

/// Consecutive records. Where chunks end depends on the corpus alone.
#[derive(Default)]
pub(crate) struct Chunk {
    /// The position of the first record in the corpus.
    pub start: usize,
    pub records: Vec<Record>,
    pub rows: Vec<Row>,
}

impl Texts {
    /// Finds the columns. With no `text` named, the corpus says which one holds the text, and it
    /// is not among `others`.
    pub fn new(
        corpus: Corpus,
        text: &[String],
        language: Option<&str>,
        others: &[usize],
    ) -> Result<Self> {
        let language = language.map(|name| corpus.column(name)).transpose()?;
        let text = if text.is_empty() {
            let taken: Vec<usize> = others.iter().copied().chain(language).collect();
            vec![corpus.text_column(&taken)?]
        } else {
            text.iter().map(|name| corpus.column(name)).collect::<Result<_>>()?
        };
        corpus.check_text_columns(&text)?;
        Ok(Self { corpus, text, language })
    }

    /// The names of the text columns.
    pub fn text_columns(&self) -> Vec<&str> {
        self.text.iter().map(|&column| self.corpus.columns()[column].as_str()).collect()
    }

    /// The first row that is not blank.
    pub fn first(&self) -> Result<Option<Row>> {
        let mut rows = self.corpus.records()?.map(|record| Ok(self.row(&record?)));
        rows.find(|row: &Result<Row>| !row.as_ref().is_ok_and(Row::is_blank)).transpose()
    }

    /// Several text columns are joined by line breaks.
    pub(crate) fn row(&self, record: &Record) -> Row {
        let cells = self.text.iter().map(|&column| record.cell(column));
        let text = cells.filter(|cell| !cell.is_empty()).collect::<Vec<_>>().join("\n");
        let language = self.language.map(|column| record.cell(column).trim().to_owned());
        Row { text, language: language.filter(|language| !language.is_empty()) }
    }

    pub(crate) fn digest(&self) -> Result<String> {
        digest::of_value(&(self.corpus.digest(), &self.text, self.language))
    }

    /// Calls `visit` on each chunk, in order.
    pub(crate) fn for_each_chunk(&self, mut visit: impl FnMut(Chunk) -> Result<()>) -> Result<()> {
        let (mut chunk, mut bytes, mut held) = (Chunk::default(), 0, 0);
        for (position, record) in self.corpus.records()?.enumerate() {
            let record = record?;
            let row = self.row(&record);
            bytes += row.text.len();
            held += record.bytes();
            chunk.records.push(record);
            chunk.rows.push(row);
            if chunk.rows.len() == CHUNK_ROWS || bytes >= CHUNK_BYTES || held >= CHUNK_HELD_BYTES {
                visit(std::mem::replace(
                    &mut chunk,
                    Chunk { start: position + 1, ..Chunk::default() },
                ))?;
                (bytes, held) = (0, 0);
            }
        }
        if chunk.rows.is_empty() { Ok(()) } else { visit(chunk) }
    }

    /// A random draw of about `most` rows, or of all if there are no more.
    pub(crate) fn draw(&self, most: usize, seed: u64) -> Draw {
        let by_rows = most as f64 / self.corpus.len() as f64;
        Draw { seed, share: by_rows.min(SAMPLE_BYTES as f64 / self.corpus.bytes() as f64) }
    }

    /// The drawn rows that are not blank, with their positions and in order.
    pub(crate) fn sample(&self, draw: Draw) -> Result<(Vec<usize>, Vec<Row>)> {
        let (mut positions, mut rows) = (Vec::new(), Vec::new());
        for (position, record) in self.corpus.records()?.enumerate() {
            let record = record?;
            if let Some(row) =
                draw.has(position).then(|| self.row(&record)).filter(|row| !row.is_blank())
            {
                positions.push(position);
                rows.push(row);
            }
        }
        Ok((positions, rows))
    }
}

/// A random share of a corpus's rows. With one seed, a smaller draw is part of a larger.
#[derive(Clone, Copy, serde::Serialize)]
pub(crate) struct Draw {
    seed: u64,
    pub share: f64,
}

impl Draw {
    pub const ALL: Self = Self { seed: 0, share: 1.0 };

    pub fn has(self, position: usize) -> bool {
        random::derive(self.seed, "sample", &[position as u64]) as f64
            <= self.share * u64::MAX as f64
    }
}
