//! A random sheet for a person to label.

pub(crate) mod ticket;

use std::collections::BTreeMap;

use serde::Serialize;
use textassay_core::random::derive;
use textassay_core::{ErrorKind, OrKind, Result, TaskKind, ensure};
use textassay_corpus::{Corpus, Destination, Outcome, Output, Record, Rows, Selection, Value};
use textassay_pipeline::{Job, Runtime};

use self::ticket::Ticket;
use crate::scored::{ScoredColumns, scored_columns};

/// The sheet's column for the person to fill in.
pub const LABEL_COLUMN: &str = "audit_label";
/// The sheet's column that ties each row to the corpus.
pub const ID_COLUMN: &str = "audit_id";

/// The most values that the column `by` may have.
const MAX_GROUPS: usize = 1000;

/// The options of [`sample`]. Each is the flag of the same name.
#[derive(Clone, Debug, Default)]
pub struct SampleOptions {
    /// How many rows in all.
    pub rows: usize,
    /// A column whose groups get equal numbers of rows, as far as they have them.
    pub by: Option<String>,
    /// The columns to show; if none, all that scoring did not add.
    pub text: Vec<String>,
    /// With the same seed, a longer sheet begins with the rows of a shorter one.
    pub seed: u64,
    /// Which scored columns to read, if there are several sets.
    pub prefix: Option<String>,
    /// Where the sheet goes.
    pub output: Destination,
}

impl SampleOptions {
    /// The defaults, for a sheet of so many rows.
    pub fn new(rows: usize) -> Self {
        Self { rows, ..Self::default() }
    }
}

/// The summary of a [`sample`].
#[derive(Clone, Debug, Serialize)]
pub struct Sampled {
    /// The classes that a person is to choose from.
    pub classes: Vec<String>,
    /// The kind of task.
    pub kind: TaskKind,
    /// The rows of the corpus that have a label.
    pub rows: usize,
    /// The rows on the sheet.
    pub drawn: usize,
    /// Both counts for each group.
    pub groups: BTreeMap<String, Group>,
    /// Cells that were given a leading apostrophe, lest a spreadsheet take them for formulas.
    pub escaped: usize,
}

/// One group's part in a sheet.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Group {
    /// Its rows in the corpus.
    pub rows: usize,
    /// Those on the sheet.
    pub drawn: usize,
}

/// Draws a sheet of scored rows in random order, without what any model said of them.
pub fn sample(
    rows: impl Rows,
    options: &SampleOptions,
    runtime: &Runtime,
) -> Result<Outcome<Sampled>> {
    Job::run_here(&rows, runtime, |corpus, _| run(&corpus, options).or_kind(ErrorKind::Input))
}

fn run(corpus: &Corpus, options: &SampleOptions) -> Result<Outcome<Sampled>> {
    let mut scored = ScoredColumns::find(corpus, options.prefix.as_deref())?;
    let kind = scored.settle_kind(corpus)?;
    let by = options.by.as_ref().map(|name| corpus.column(name)).transpose()?;
    let hidden = scored_columns(corpus);
    let own: Vec<usize> = (0..corpus.columns().len()).filter(|at| !hidden.contains(at)).collect();
    let named = options
        .text
        .iter()
        .map(|name| Ok(corpus.field(name)?.column))
        .collect::<Result<Vec<_>>>()?;
    ensure!(
        named.iter().all(|column| own.contains(column)),
        "`text=` names a scored column, which would give the model's answer away"
    );
    let shown: Vec<usize> =
        own.into_iter().filter(|column| named.is_empty() || named.contains(column)).collect();
    ensure!(!shown.is_empty(), "{} has only scored columns, and no text to label", corpus.name());

    let mut groups = BTreeMap::<String, Group>::new();
    for record in corpus.records()? {
        let record = record?;
        if scored.answer(&record)?.is_some() {
            group_of(&mut groups, &record, group_name(&record, by))?.rows += 1;
        }
    }
    ensure!(!groups.is_empty(), "no row of {} has a label", corpus.name());
    ensure!(
        options.rows >= groups.len(),
        "{} rows cannot cover {} groups; raise `rows=`",
        options.rows,
        groups.len()
    );
    let turns = deal(&mut groups, options.rows, options.seed);
    let selection =
        Selection { columns: Some(shown.clone()), rows: Some(turns.len()), is_sheet: true };
    let added = [LABEL_COLUMN, ID_COLUMN].map(str::to_owned);
    let mut output = Output::select(corpus, &options.output, &added, &selection)?;

    // Each group keeps its rows with the lowest lots.
    let mut drawn = BTreeMap::<String, BTreeMap<(u64, usize), Record>>::new();
    for (record, row) in corpus.records()?.zip(1..) {
        let record = record?;
        if scored.answer(&record)?.is_some() {
            let quota = group_of(&mut groups, &record, group_name(&record, by))?.drawn;
            let kept = group_of(&mut drawn, &record, group_name(&record, by))?;
            kept.insert((derive(options.seed, "lot", &[row as u64]), row), record);
            if kept.len() > quota {
                kept.pop_last();
            }
        }
    }
    let design = Ticket::design(corpus.len(), by.map(|column| corpus.columns()[column].as_str()));
    let rows = turns.iter().filter_map(|group| drawn.get_mut(group)?.pop_first());
    for (((_, row), mut record), serial) in rows.zip(1..) {
        let text = shown.iter().map(|&column| record.cell(column)).max_by_key(|cell| cell.len());
        let check = Ticket::check(&group_cell(&record, by), &text.unwrap_or_default());
        let ticket = Ticket { serial, row, design, draw: Ticket::draw(options.seed), check };
        // Strangers wrote these texts, and a sheet is made to be opened in a spreadsheet.
        record.disarm();
        output.write(&record, &[Value::Empty, Value::Text(ticket.to_string())])?;
    }
    let rows = groups.values().map(|group| group.rows).sum();
    groups.retain(|_, _| by.is_some());
    let (written, classes) = (output.finish()?, scored.classes().names().to_vec());
    let summary =
        Sampled { classes, kind, rows, drawn: turns.len(), groups, escaped: written.escaped };
    Ok(Outcome { rows: written.table, summary })
}

/// Deals up to `rows` places on the sheet to the groups, in rounds, and gives each place's group.
/// Each round is shuffled, since the groups may be the model's labels.
fn deal(groups: &mut BTreeMap<String, Group>, rows: usize, seed: u64) -> Vec<String> {
    let mut turns = Vec::new();
    for round in 0.. {
        let mut open: Vec<_> = groups.iter_mut().filter(|(_, group)| group.rows > round).collect();
        open.sort_by_cached_key(|(name, _)| derive(seed, name, &[round as u64]));
        open.truncate(rows - turns.len());
        if open.is_empty() {
            break;
        }
        for (name, group) in open {
            group.drawn += 1;
            turns.push(name.clone());
        }
    }
    turns
}

/// The name of a row's group: empty if there are no groups.
pub(crate) fn group_name(record: &Record, by: Option<usize>) -> String {
    textassay_core::composed(&group_cell(record, by)).into_owned()
}

/// That name as the row spells it, which is what its ticket checks.
pub(crate) fn group_cell(record: &Record, by: Option<usize>) -> String {
    by.map(|column| record.cell(column).trim().to_owned()).unwrap_or_default()
}

/// What `groups` holds for a row's group, which is added if it is new.
pub(crate) fn group_of<'a, T: Default>(
    groups: &'a mut BTreeMap<String, T>,
    record: &Record,
    name: String,
) -> Result<&'a mut T> {
    ensure!(
        groups.len() < MAX_GROUPS || groups.contains_key(&name),
        "{}: the column of `by=` has over {MAX_GROUPS} values; choose one that forms groups, or for dates give `quantify` a longer `every=`",
        record.place()
    );
    Ok(groups.entry(name).or_default())
}
