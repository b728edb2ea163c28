//! The unit that every component reads.

use serde::{Deserialize, Serialize};

/// A text and, if the corpus has them, its language and a second text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Row {
    /// The text, as it stands in the corpus.
    pub text: String,
    /// The language, as the corpus spells it.
    pub language: Option<String>,
    /// A second text, such as a hypothesis. Only a backbone that
    /// [reads pairs](crate::Capabilities::reads_pairs) is given one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pair: Option<String>,
}

impl Row {
    /// A row of unstated language.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// The row with a second text.
    pub fn paired(self, pair: impl Into<String>) -> Self {
        Self { pair: Some(pair.into()), ..self }
    }

    /// The row with its pair, if it has one, as a further line of its text.
    pub fn joined(mut self) -> Self {
        self.text.extend(self.pair.take().iter().flat_map(|pair| ["\n", pair]));
        self
    }

    /// The bytes of its text and its pair.
    pub fn bytes(&self) -> usize {
        self.text.len() + self.pair.as_ref().map_or(0, String::len)
    }

    /// Another text, with this row's language and pair.
    pub fn with_text(&self, text: impl Into<String>) -> Self {
        Self { text: text.into(), language: self.language.clone(), pair: self.pair.clone() }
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
