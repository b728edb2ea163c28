//! Noisy copies of texts.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::Row;

/// A strategy that rewrites texts.
pub trait Augmenter: Send + Sync {
    /// What a copy has in common with its original. Must not load a model.
    fn preserves(&self) -> Preserves;

    /// The folders or hub ids of the models that it will load, so that a run can record their revisions.
    fn checkpoints(&self) -> Vec<String> {
        Vec::new()
    }

    /// Learns what it needs from a sample of the corpus. Called once, before [`Self::augment`].
    fn fit(&mut self, _sample: &[Row]) -> Result<()> {
        Ok(())
    }

    /// One text for each row. It depends on that row and its seed alone, never on the rest of the
    /// batch. A text that cannot be changed comes back as it was.
    fn augment(&self, rows: &[Row], seeds: &[u64]) -> Result<Vec<String>>;
}

/// The properties of a text that survive a rewrite.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Preserves {
    /// The topic and the opinion stay, as a rule.
    pub meaning: bool,
    /// A well-formed text stays well formed, and an ill-formed one ill formed.
    pub grammar: bool,
}

impl Preserves {
    /// Meaning, but not grammar.
    pub const MEANING: Self = Self { meaning: true, grammar: false };
    /// Grammar, but not meaning.
    pub const GRAMMAR: Self = Self { meaning: false, grammar: true };

    /// Whether everything in `needed` is preserved.
    pub fn covers(self, needed: Self) -> bool {
        (self.meaning || !needed.meaning) && (self.grammar || !needed.grammar)
    }
}

impl std::fmt::Display for Preserves {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match (self.meaning, self.grammar) {
            (true, true) => "meaning and grammar",
            (true, false) => "meaning",
            (false, true) => "grammar",
            (false, false) => "nothing",
        })
    }
}
