//! How the rows are spread over their classes.

use std::collections::BTreeMap;

use serde::Serialize;
use textassay_core::{Classes, Result, ensure};
use textassay_corpus::{Corpus, Field};

/// A column with more distinct values does not hold labels.
const MOST_LABELS: usize = 10_000;

/// The rows of each class. A row with several classes counts for each.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Balance {
    /// The rows that were counted.
    pub rows: u64,
    /// Those with no class.
    pub unlabelled: u64,
    /// The rows by class.
    pub classes: BTreeMap<String, u64>,
}

impl Balance {
    /// Counts the labels in a column. Spellings that differ in letter case are one class, and a
    /// cell is a list if it has semicolons, or if any of the column is one beyond doubt.
    pub(super) fn of(corpus: &Corpus, field: &Field) -> Result<Self> {
        let column = field.column;
        let (mut balance, mut spellings) = (Self::default(), BTreeMap::new());
        let mut records = corpus.records()?;
        let has_lists =
            records.any(|record| record.is_ok_and(|record| field.lifted(&record).is_list(column)));
        for record in corpus.records()? {
            let record = record?;
            let record = field.lifted(&record);
            let cell = record.cell(column);
            let names = match cell.trim() {
                "" => Vec::new(),
                list if has_lists || list.contains(';') => record.list(column),
                name => vec![name.to_owned()],
            };
            let first_spelling =
                |name: String| spellings.entry(Classes::group(&name)).or_insert(name).clone();
            balance.add(names.into_iter().map(first_spelling).collect());
            ensure!(
                spellings.len() <= MOST_LABELS,
                "{}: `{}` has over {MOST_LABELS} different values; is `label=` the right column?",
                record.place(),
                corpus.columns()[column]
            );
        }
        Ok(balance)
    }

    pub(super) fn add(&mut self, mut names: Vec<String>) {
        names.sort();
        names.dedup();
        self.rows += 1;
        self.unlabelled += u64::from(names.is_empty());
        names.into_iter().for_each(|name| *self.classes.entry(name).or_default() += 1);
    }
}
