//! The first reading of a corpus.

use rayon::prelude::*;
use textassay_core::{ErrorContext, Result, Row, ensure};

use crate::duplicates::{Index, Sketch};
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
    rows: usize,
    /// The sentences that grammar could be checked on.
    checkable: u64,
    index: Index,
    candidates: Candidates,
    vocabulary: Distinct,
}

fn no_scratch() -> String {
    let folder = std::env::temp_dir();
    format!("cannot keep scratch files in {}; name another folder in TMPDIR", folder.display())
}

impl Census {
    /// A census of no rows.
    pub fn new(options: Options) -> Result<Self> {
        Ok(Self {
            options,
            rows: 0,
            checkable: 0,
            index: Index::new().with_context(no_scratch)?,
            candidates: Candidates::default(),
            vocabulary: Distinct::default(),
        })
    }

    /// Takes the next rows: as they are `written` in the corpus, which decides whether two are
    /// the same, and as they are `read` once markup is rendered, which decides all else.
    pub fn add(&mut self, written: &[Row], read: &[Row]) -> Result<()> {
        self.rows += read.len();
        ensure!(
            u32::try_from(self.rows).is_ok(),
            "there are too many rows; profile a part of them"
        );
        let look = |(written, row): (&Row, &Row)| {
            let prose = Prose::new(&row.text);
            let language = Language::of(row, &prose);
            let checkable = prose.sentences.len().min(MOST_SENTENCES) as u64;
            let checkable = if language.is_english() { checkable } else { 0 };
            let written = if row.is_blank() { "" } else { &written.text };
            (Runs::of(&prose, &language), (Sketch::new(written, prose.text), checkable))
        };
        let (runs, others): (Vec<_>, Vec<_>) = written.par_iter().zip(read).map(look).unzip();
        self.candidates.add(&runs);
        runs.iter().flat_map(Runs::words).for_each(|&word| self.vocabulary.add(word));
        for (sketch, checkable) in others {
            self.index.add(&sketch).with_context(no_scratch)?;
            self.checkable += checkable;
        }
        Ok(())
    }

    /// Searches for duplicates, and makes ready for the second reading.
    pub fn finish(self) -> Result<Survey> {
        let Options { grammar, seed, reference } = self.options;
        Ok(Survey::new(Groundwork {
            origins: self.index.search().with_context(no_scratch)?,
            checker: Checker::new(grammar as f64 / self.checkable.max(1) as f64, seed),
            vocabulary: self.vocabulary.count(),
            similarity: reference.as_ref().and_then(|words| self.candidates.similarity(words)),
            shortlist: self.candidates.shortlist(),
            reference,
        }))
    }
}
