//! The first reading of a corpus.

use rayon::prelude::*;
use textassay_core::{Result, Row};

use crate::duplicates::DuplicateSearch;
use crate::english::grammar::{Checker, MOST_SENTENCES};
use crate::language::Language;
use crate::phrases::{Candidates, Reference, Runs};
use crate::prose::Prose;
use crate::sketches::Distinct;
use crate::survey::{Groundwork, Survey};

/// How a corpus is profiled.
pub struct Options {
    /// About how many sentences grammar is checked on. Whole rows are drawn.
    pub grammar: u64,
    /// The source of that draw.
    pub seed: u64,
    /// The words to compare the corpus's with.
    pub reference: Option<Reference>,
}

impl Options {
    /// Enough for a margin of about a point, in some seconds.
    pub const GRAMMAR: u64 = 2000;
}

impl Default for Options {
    fn default() -> Self {
        Self { grammar: Self::GRAMMAR, seed: 0, reference: None }
    }
}

/// Learns which rows repeat others, which phrases may be frequent, and how large a share of the
/// rows grammar can be checked on.
pub struct Census {
    options: Options,
    /// The sentences that grammar could be checked on.
    checkable: u64,
    search: DuplicateSearch,
    candidates: Candidates,
    vocabulary: Distinct,
}

impl Census {
    /// A census of no rows.
    pub fn new(options: Options) -> Result<Self> {
        Ok(Self {
            options,
            checkable: 0,
            search: DuplicateSearch::new()?,
            candidates: Candidates::default(),
            vocabulary: Distinct::default(),
        })
    }

    /// Takes the next rows: as they are `written` in the corpus, which decides whether two are
    /// the same, and as they are `read` once markup is rendered, which decides all else.
    pub fn add(&mut self, written: &[Row], read: &[Row]) -> Result<()> {
        self.search.add(written, read)?;
        let look = |row: &Row| {
            let prose = Prose::new(&row.text);
            let language = Language::of(row, &prose);
            let checkable = prose.sentences.len().min(MOST_SENTENCES) as u64;
            (Runs::of(&prose, &language), if language.is_english() { checkable } else { 0 })
        };
        let (runs, checkable): (Vec<_>, Vec<u64>) = read.par_iter().map(look).unzip();
        self.candidates.add(&runs);
        runs.iter().flat_map(Runs::words).for_each(|&word| self.vocabulary.add(word));
        self.checkable += checkable.iter().sum::<u64>();
        Ok(())
    }

    /// Searches for duplicates, and makes ready for the second reading.
    pub fn finish(self) -> Result<Survey> {
        let Options { grammar, seed, reference } = self.options;
        Ok(Survey::new(Groundwork {
            origins: self.search.finish()?,
            checker: Checker::new(grammar as f64 / self.checkable.max(1) as f64, seed),
            vocabulary: self.vocabulary.count(),
            similarity: reference.as_ref().and_then(|words| self.candidates.similarity(words)),
            shortlist: self.candidates.shortlist(),
            reference,
        }))
    }
}
