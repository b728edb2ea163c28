//! The unit that every component reads.

use serde::{Deserialize, Serialize};

/// A text and, if the corpus states it, its language.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Row {
    /// The text, as it stands in the corpus.
    pub text: String,
    /// The language, as the corpus spells it.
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

    /// Whether there is nothing to read but white space.
    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }
}

impl From<String> for Row {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}

impl From<&str> for Row {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}
