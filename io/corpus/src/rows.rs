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
        let has_language = rows.iter().any(|row| row.language.is_some());
        let has_pair = rows.iter().any(|row| row.pair.is_some());
        let used = |cells: [String; 3]| {
            cells.into_iter().zip([true, has_language, has_pair]).filter(|it| it.1).map(|it| it.0)
        };
        let cells = |Row { text, language, pair }| {
            used([text, language.unwrap_or_default(), pair.unwrap_or_default()])
                .map(Into::into)
                .collect()
        };
        let names = Vec::from_iter(used(["text", "language", "pair"].map(String::from)));
        let mut table = Table::new(&Vec::from_iter(names.iter().map(String::as_str)));
        table.rows = rows.into_iter().map(cells).collect();
        let mut corpus = Corpus::in_memory(table)?;
        (corpus.language, corpus.pair) =
            (has_language.then_some(1), has_pair.then(|| names.len() - 1));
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
