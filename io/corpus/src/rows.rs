//! What a job can read.

use std::path::{Path, PathBuf};

use anyhow::Result;
use textassay_core::Row;

use crate::{Corpus, ReadOptions, Table};

/// Rows in memory or in files: a list of strings or of [`Row`]s, a [`Table`], a path, or a
/// [`Corpus`] that is open already.
///
/// A list has the column `text`, and `language` too if a row states one. A path is read with the
/// default [`ReadOptions`]; for others, or for several files, use [`Corpus::open`].
pub trait Rows {
    /// Checks every row, and makes them ready to be read any number of times.
    fn open(&self) -> Result<Corpus>;
}

impl Rows for Corpus {
    fn open(&self) -> Result<Corpus> {
        Ok(self.clone())
    }
}

impl Rows for Table {
    fn open(&self) -> Result<Corpus> {
        Corpus::in_memory(self.clone())
    }
}

impl Rows for Path {
    fn open(&self) -> Result<Corpus> {
        Corpus::open(&[self.to_owned()], &ReadOptions::default())
    }
}

impl Rows for PathBuf {
    fn open(&self) -> Result<Corpus> {
        self.as_path().open()
    }
}

impl<T: Clone + Into<Row>> Rows for [T] {
    fn open(&self) -> Result<Corpus> {
        let rows: Vec<Row> = self.iter().cloned().map(Into::into).collect();
        let width = 1 + usize::from(rows.iter().any(|row| row.language.is_some()));
        let cells = |Row { text, language }| {
            [text, language.unwrap_or_default()].into_iter().take(width).map(Into::into).collect()
        };
        let mut table = Table::new(&["text", "language"][..width]);
        table.rows = rows.into_iter().map(cells).collect();
        let mut corpus = Corpus::in_memory(table)?;
        corpus.language = (width == 2).then_some(1);
        Ok(corpus)
    }
}

impl<T: Clone + Into<Row>> Rows for Vec<T> {
    fn open(&self) -> Result<Corpus> {
        self.as_slice().open()
    }
}

impl<T: Clone + Into<Row>, const N: usize> Rows for [T; N] {
    fn open(&self) -> Result<Corpus> {
        self.as_slice().open()
    }
}

impl<R: Rows + ?Sized> Rows for &R {
    fn open(&self) -> Result<Corpus> {
        R::open(self)
    }
}
