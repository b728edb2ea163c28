//! The unit that every component reads.

use serde::{Deserialize, Serialize};

/// A text and, if the corpus states it, its language.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Row {
    /// The text, as it stands in the corpus.
    pub text: String,
    /// The cell of the `--language` column.
    pub language: Option<String>,
}

impl Row {
    /// A row of unstated language.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), language: None }
    }

    /// Another text in this row's language.
    pub fn with_text(&self, text: impl Into<String>) -> Self {
        Self { text: text.into(), language: self.language.clone() }
    }

    /// A hash that texts share if they differ only in letter case or spacing, which a model may not
    /// see. Rows that are held back from training are chosen by it.
    pub fn likeness(&self, seed: u64) -> u64 {
        let text = self.text.to_lowercase();
        crate::random::hash(seed, Vec::from_iter(text.split_whitespace()).join(" ").as_bytes())
    }

    /// Whether there is nothing to read but white space.
    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }
}
