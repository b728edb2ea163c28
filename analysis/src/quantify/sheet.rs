//! A sheet that a person has filled in, read back and tied to the corpus.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use textassay_core::{Classes, ErrorContext, Result, bail, ensure};
use textassay_corpus::sheet::{ID_COLUMN, LABEL_COLUMN, is_chosen};
use textassay_corpus::{Corpus, Record};

use textassay_pipeline::LabelRecord;

use super::QuantifyOptions;
use super::labels::Labels;
use crate::sample::group_cell;
use crate::sample::ticket::{Ticket, bare};

/// The rows of one or more sheets.
pub struct AuditSheet {
    /// The corpus's column within whose groups they were drawn.
    pub strata: Option<usize>,
    /// The model's classes, and then those that only the sheet has.
    pub classes: Vec<String>,
    /// By their row in the corpus, from 1.
    pub rows: BTreeMap<usize, SheetRow>,
}

pub struct SheetRow {
    ticket: Ticket,
    pub record: Record,
    /// The columns of the record's own sheet.
    columns: usize,
    /// Its true classes in rising order, if it was labelled.
    pub truth: Option<Vec<usize>>,
    /// Whether it has no label although a later row has. The rows after the last label were never
    /// reached, and leaving those out biases nothing.
    pub is_skipped: bool,
}

impl AuditSheet {
    pub fn read(
        options: &QuantifyOptions,
        corpus: &Corpus,
        classes: &Classes,
        is_several: bool,
        learned: &LabelRecord,
    ) -> Result<Self> {
        let mut labels = Labels::new(classes, &options.also, is_several);
        let mut all = Vec::new();
        for sheet in &options.audit {
            let id =
                sheet.column(ID_COLUMN).context("a sheet must come from `textassay sample`")?;
            let label = sheet.column(options.gold.as_deref().unwrap_or(LABEL_COLUMN))?;
            let columns = sheet.columns().len();
            for record in sheet.records()? {
                let record = record?;
                if (0..columns).all(|column| record.cell(column).trim().is_empty()) {
                    continue;
                }
                ensure!(
                    !is_chosen(&record.cell(id)),
                    "{}: this sheet's rows were chosen for training and are not random, so they cannot measure shares or accuracy; give it to `score` as `reference=`, and draw an audit sheet with `for=audit`",
                    record.place()
                );
                ensure!(
                    !learned.has_learned_id(&record.cell(id)),
                    "{}: the model has learned from this sheet, and would seem far better on it than it is; draw a new one with another `seed=`, or score without it. The summary of `score` has the accuracy by cross-validation",
                    record.place()
                );
                let ticket = Ticket::parse(&record.cell(id)).with_context(|| {
                    format!("{}: {ID_COLUMN} is not as `textassay sample` wrote it", record.place())
                })?;
                let truth = labels.read(&record, label).with_context(|| record.place())?;
                all.push(SheetRow { ticket, record, columns, truth, is_skipped: false });
            }
        }
        let strata = strata(&all, corpus)?;
        mark_skipped(&mut all)?;
        let classes = labels.finish(&all)?;
        Ok(Self { strata, classes, rows: merged(all)? })
    }

    /// The sheet's row for the corpus's `row`th, once `record` is found to be the one drawn.
    pub fn find(&self, row: usize, record: &Record, columns: usize) -> Result<Option<&SheetRow>> {
        let Some(found) = self.rows.get(&row) else { return Ok(None) };
        let group = group_cell(record, self.strata);
        let mut cells = (0..columns).map(|column| record.cell(column));
        let text = cells.find(|cell| Ticket::check(&group, cell) == found.ticket.check);
        let text = text.with_context(|| {
            format!(
                "{} was not drawn from {}: the sheet is of another file, or the rows or their groups \
                 have changed since",
                found.record.place(),
                record.place()
            )
        })?;
        // A spreadsheet may garble a text or lose it, but only a partial sort moves it to another row.
        let shows =
            |row: &SheetRow| (0..row.columns).any(|at| bare(&row.record.cell(at)) == bare(&text));
        if !shows(found) && text.contains(' ') {
            ensure!(
                !self.rows.values().any(shows),
                "{}: the text and the {ID_COLUMN} are of different rows; were only some columns sorted?",
                found.record.place()
            );
        }
        Ok(Some(found))
    }
}

/// The column that the rows were drawn within, which their tickets name by a hash.
fn strata(rows: &[SheetRow], corpus: &Corpus) -> Result<Option<usize>> {
    let first = rows.first().context("the sheet has no rows")?;
    if let Some(other) = rows.iter().find(|row| row.ticket.design != first.ticket.design) {
        bail!(
            "{} and {} were drawn from different files or with different `by=`, and cannot be pooled",
            first.record.place(),
            other.record.place()
        );
    }
    let names = corpus.columns();
    let fits = |by: &Option<usize>| {
        Ticket::design(corpus.len(), by.map(|column| names[column].as_str())) == first.ticket.design
    };
    [None].into_iter().chain((0..names.len()).map(Some)).find(fits).with_context(|| {
        format!(
            "{}: this sheet does not match {}. It was drawn from another file, or rows or the \
             group column have since been added or removed",
            first.record.place(),
            corpus.name()
        )
    })
}

fn mark_skipped(rows: &mut [SheetRow]) -> Result<()> {
    let draws: BTreeSet<u64> = rows.iter().map(|row| row.ticket.draw).collect();
    for draw in draws {
        let mut rows: Vec<_> = rows.iter_mut().filter(|row| row.ticket.draw == draw).collect();
        let labelled = rows.iter().filter(|row| row.truth.is_some());
        let last = labelled.map(|row| row.ticket.serial).max().unwrap_or(0);
        let present: HashSet<usize> = rows.iter().map(|row| row.ticket.serial).collect();
        if let Some(missing) = (1..last).find(|serial| !present.contains(serial)) {
            bail!(
                "the sheet's row whose {ID_COLUMN} begins s{missing:03} was deleted, and what is left \
                 is no random sample; put deleted rows back, with a label such as `unclear` or with none"
            );
        }
        for row in &mut rows {
            row.is_skipped = row.truth.is_none() && row.ticket.serial < last;
        }
    }
    Ok(())
}

/// Counts a row once, however many sheets have it.
fn merged(all: Vec<SheetRow>) -> Result<BTreeMap<usize, SheetRow>> {
    let mut rows = BTreeMap::new();
    for row in all {
        match rows.entry(row.ticket.row) {
            Entry::Vacant(place) => drop(place.insert(row)),
            Entry::Occupied(mut place) => match (&place.get().truth, &row.truth) {
                (Some(earlier), Some(truth)) => ensure!(
                    earlier == truth,
                    "{} and {} give one row different labels; settle on one",
                    place.get().record.place(),
                    row.record.place()
                ),
                (None, truth) if truth.is_some() || row.is_skipped => drop(place.insert(row)),
                _ => {}
            },
        }
    }
    Ok(rows)
}
