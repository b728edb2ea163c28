//! The rows that repeat an earlier one, or one of another file.

use rayon::prelude::*;
use textassay_core::{Result, Row};
use textassay_corpus::Texts;
use textassay_indicators::{DuplicateSearch, Origin};
use textassay_pipeline::{Job, markup, sentence_encoder};

use super::CleanOptions;
use super::issue::{Finding, Issue};
use super::similar::Similar;
use super::wording::Wording;

const SAME: &str = "is the same as";

/// The rows are numbered through the files that they are checked against, and then the corpus.
pub struct Repeats<'a> {
    /// Each file, with the number of its first row. The corpus is last.
    files: Vec<(&'a Texts, usize)>,
    origins: Vec<Origin>,
    /// For each row the earlier one nearest in meaning, if any is near enough; empty unless asked for.
    similar: Vec<Option<u32>>,
    wordings: Vec<Wording>,
}

/// What a row repeats.
#[derive(Clone, Copy)]
pub struct Repeat<'a> {
    /// The file that has the other row, and its position there.
    pub texts: &'a Texts,
    pub position: usize,
    pub issue: Issue,
    /// Whether the two differ at most in case, spacing, punctuation, handles and links.
    pub has_same_words: bool,
    verb: &'static str,
}

impl<'a> Repeats<'a> {
    pub fn find(
        texts: &'a Texts,
        against: &'a [Texts],
        options: &CleanOptions,
        job: &Job,
    ) -> Result<Self> {
        let (mut files, mut rows) = (Vec::new(), 0);
        for texts in against.iter().chain([texts]) {
            files.push((texts, rows));
            rows += texts.corpus.len();
        }
        let similar = options.similar.map(|least| {
            Similar::new(least, rows, || sentence_encoder(texts, &options.encoder, job))
        });
        let (mut search, mut similar) = (DuplicateSearch::new()?, similar.transpose()?);
        let mut wordings = Vec::with_capacity(rows);
        for (texts, _) in &files {
            job.for_each_chunk("looking for duplicates", texts, |chunk| {
                let read: Vec<Row> = chunk.rows.par_iter().map(markup::render).collect();
                search.add(&chunk.rows, &read)?;
                wordings.par_extend(read.par_iter().map(|row| Wording::of(&row.text)));
                similar.iter_mut().try_for_each(|similar| similar.add(&chunk.rows))
            })?;
        }
        Ok(Self {
            files,
            wordings,
            origins: search.finish()?,
            similar: similar.map(Similar::finish).unwrap_or_default(),
        })
    }

    fn origin(&self, number: usize) -> Option<(usize, &'static str)> {
        let (earlier, verb) = match self.origins[number] {
            Origin::Same(first) => (first, SAME),
            Origin::Near(earlier) => (earlier, "has nearly the words of"),
            Origin::New => ((*self.similar.get(number)?)?, "has nearly the meaning of"),
        };
        (!self.wordings[number].opposes(self.wordings[earlier as usize]))
            .then_some((earlier as usize, verb))
    }

    /// What the corpus's row at `position` repeats.
    pub fn of(&self, position: usize) -> Option<Repeat<'a>> {
        let own_start = self.files.last()?.1;
        let (mut other, mut verb) = self.origin(own_start + position)?;
        // A copy of a row that leaks leaks too.
        let is_same = |number: usize| matches!(self.origins[number], Origin::Same(_));
        let source = Some(other).filter(|&it| it >= own_start).and_then(|it| self.origin(it));
        if let Some((first, its_verb)) = source.filter(|it| it.0 < own_start) {
            (other, verb) = (
                first,
                if is_same(own_start + position) { its_verb } else { "is near to a copy of" },
            );
        }
        let &(texts, start) = self.files.iter().rfind(|file| file.1 <= other)?;
        let issue = if other < own_start { Issue::Leak } else { Issue::Duplicate };
        let has_same_words = self.wordings[own_start + position].has_words_of(self.wordings[other]);
        Some(Repeat { texts, position: other - start, issue, has_same_words, verb })
    }
}

impl Repeat<'_> {
    pub fn finding(&self) -> Finding {
        let place = format!("it {} row {}", self.verb, self.position + 1);
        match self.issue {
            Issue::Leak => (Issue::Leak, format!("{place} of {}", self.texts.corpus.name())),
            issue => (issue, place),
        }
    }

    pub fn is_exact(&self) -> bool {
        self.verb == SAME
    }

    /// Reads the other row.
    pub fn row(&self) -> Result<Row> {
        let record = self.texts.corpus.records()?.nth(self.position).transpose()?;
        Ok(record.map(|record| self.texts.row(&record)).unwrap_or_default())
    }
}
