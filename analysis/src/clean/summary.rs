//! What `clean` found, with examples.

use std::collections::BTreeMap;

use serde::Serialize;
use textassay_core::{Result, Row};
use textassay_indicators::excerpt;

use super::issue::Issue;
use super::labels::LabelSummary;
use super::repeats::Repeat;

/// The examples of each kind.
const EXAMPLES: usize = 5;

/// The summary of a [`clean`](super::clean).
#[derive(Clone, Debug, Serialize)]
pub struct CleanSummary {
    /// The name of the files.
    pub corpus: String,
    /// The rows read.
    pub rows: usize,
    /// Those that were kept.
    pub kept: usize,
    /// The others.
    pub removed: usize,
    /// Each kind of issue that some row has. A row may have several.
    pub issues: Vec<IssueCount>,
    /// The languages that are taken for the corpus's own.
    pub languages: Vec<String>,
    /// What was found of the labels, if they were checked.
    pub labels: Option<LabelSummary>,
    /// The first duplicates whose label is not that of the row that they repeat.
    pub conflict_examples: Vec<FlaggedRow>,
    /// Cells that were given a leading apostrophe, so that a spreadsheet does not run them.
    pub escaped: usize,
    /// What the user should know, in sentences.
    pub warnings: Vec<String>,
}

/// The rows with one kind of issue.
#[derive(Clone, Debug, Serialize)]
pub struct IssueCount {
    /// The kind.
    pub issue: Issue,
    /// How many rows have it.
    pub rows: usize,
    /// Whether a row is removed for it, and not only marked.
    pub is_removed: bool,
    /// The first of them; of doubtful labels, the most doubtful.
    pub examples: Vec<FlaggedRow>,
}

/// A row with an issue.
#[derive(Clone, Debug, Serialize)]
pub struct FlaggedRow {
    /// Its number, counting from 1.
    pub row: usize,
    /// The start of its text.
    pub text: String,
    /// What is wrong with it.
    pub reason: String,
    /// The start of the text that it repeats, if that is the issue.
    pub original: Option<String>,
}

/// Counts rows, and keeps a few of them.
#[derive(Default)]
pub(super) struct Examples<'a> {
    pub count: usize,
    /// By their rank, of which the lowest are kept.
    kept: Vec<(f32, FlaggedRow, Option<Repeat<'a>>)>,
}

impl<'a> Examples<'a> {
    pub fn add(
        &mut self,
        rank: f32,
        (position, row): (usize, &Row),
        reason: &str,
        repeat: Option<Repeat<'a>>,
    ) {
        self.count += 1;
        let place = self.kept.partition_point(|it| it.0 <= rank);
        if place < EXAMPLES {
            let example = FlaggedRow {
                row: position + 1,
                text: excerpt(&row.text),
                reason: reason.to_owned(),
                original: None,
            };
            self.kept.insert(place, (rank, example, repeat));
            self.kept.truncate(EXAMPLES);
        }
    }

    pub fn finish(self) -> Result<Vec<FlaggedRow>> {
        let example = |(_, example, repeat): (f32, FlaggedRow, Option<Repeat>)| {
            let original = match repeat {
                Some(repeat) if repeat.is_exact() => Some(example.text.clone()),
                repeat => repeat.map(|it| it.row()).transpose()?.map(|row| excerpt(&row.text)),
            };
            Ok(FlaggedRow { original, ..example })
        };
        self.kept.into_iter().map(example).collect()
    }
}

pub(super) fn counts(
    all: BTreeMap<Issue, Examples>,
    is_removed: impl Fn(Issue) -> bool,
) -> Result<Vec<IssueCount>> {
    let count = |(issue, examples): (Issue, Examples)| {
        Ok(IssueCount {
            issue,
            rows: examples.count,
            is_removed: is_removed(issue),
            examples: examples.finish()?,
        })
    };
    all.into_iter().map(count).collect()
}
