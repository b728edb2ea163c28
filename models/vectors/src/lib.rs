//! Word vectors: their text files, training them ([`Tokens::train`]), rotating one language onto
//! another ([`align`]), and finding neighbours ([`Index`]).
//!
//! ```
//! let file = tempfile::NamedTempFile::new()?;
//! std::fs::write(&file, "cat 1 0\ndog 0.5 0.5\n")?;
//! let (words, numbers) = textassay_vectors::read(file.path(), 100)?;
//! assert_eq!((words[1].as_str(), &numbers[2..]), ("dog", &[0.5, 0.5][..]));
//! # Ok::<(), textassay_core::Error>(())
//! ```

mod alignment;
mod file;
mod neighbours;
#[cfg(test)]
mod testing;
mod training;

use std::collections::HashMap;
use std::path::Path;

use textassay_core::words::Word;
use textassay_core::{Matrix, Result, composed, ensure};

pub use crate::alignment::{Alignment, Pair, align, merge};
pub use crate::file::read;
pub use crate::neighbours::{Index, Neighbour};
pub use crate::training::{Method, Settings, Tokens};

/// Words, the most frequent first, and a vector for each.
#[derive(Clone, Debug, PartialEq)]
pub struct Vectors {
    /// The words.
    pub words: Vec<String>,
    /// A row for each word.
    pub values: Matrix,
}

impl Vectors {
    /// The first `limit` words of a file, which must have at least one.
    pub fn read(path: &Path, limit: usize) -> Result<Self> {
        let (words, values) = read(path, limit)?;
        ensure!(!words.is_empty(), "{} holds no word vectors", path.display());
        Ok(Self { values: Matrix::new(values.len() / words.len(), values)?, words })
    }

    /// A function that gives a word's row: that of its exact spelling, or else of the most frequent
    /// spelling that differs only in letter case.
    pub fn finder(&self) -> impl Fn(&str) -> Option<usize> {
        let key = |text: &str| Word { start: 0, text: &composed(text) }.key().into_owned();
        let (mut exact, mut loose) = (HashMap::new(), HashMap::new());
        for (row, word) in self.words.iter().enumerate() {
            exact.entry(word.as_str()).or_insert(row);
            loose.entry(key(word)).or_insert(row);
        }
        move |word| exact.get(word).or_else(|| loose.get(&key(word))).copied()
    }
}
