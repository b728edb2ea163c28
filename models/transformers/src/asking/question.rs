//! The words around a row's texts.

use std::path::Path;

use serde::{Deserialize, Serialize};
use textassay_core::{ErrorContext, Result};

use crate::checkpoint::{optional_json, write_file};
use crate::window::Frame;

const FILE: &str = "question.json";

/// What stands before and after every text. Any part may be empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Question {
    /// What comes first.
    pub before: String,
    /// If it is about a pair, what stands between the two texts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub between: Option<String>,
    /// Whether the pair comes before the text.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_swapped: bool,
    /// What comes last.
    pub after: String,
}

impl Question {
    /// The one that was saved with a model. Models of scorer format 2 have none.
    pub fn saved_in(folder: &Path) -> Result<Option<Self>> {
        let json = optional_json(&textassay_core::ModelFiles::folder(folder), FILE)?;
        Option::deserialize(json).context(FILE)
    }

    pub(crate) fn save(&self, folder: &Path) -> Result<()> {
        write_file(&folder.join(FILE), serde_json::to_string_pretty(self)?)
    }

    /// A frame with no tokens yet.
    pub(crate) fn frame(&self) -> Frame {
        Frame {
            is_swapped: self.is_swapped,
            needs_pair: self.between.is_some(),
            ..Frame::default()
        }
    }
}
