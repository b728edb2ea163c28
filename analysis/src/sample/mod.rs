//! A sheet for a person to label: random rows for an audit, or those that would teach a model most.

mod audit;
pub(crate) mod ticket;
mod training;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use textassay_core::{ErrorKind, OrKind, Result, TaskKind, ensure};
use textassay_corpus::sheet::{ID_COLUMN, LABEL_COLUMN};
use textassay_corpus::{Corpus, Destination, Holds, Outcome, Output, Rows, Selection, Value};
use textassay_pipeline::{Job, ModelConfig, Runtime};

pub(crate) use self::audit::{group_cell, group_name, group_of};
use crate::scored::{ScoredColumns, model_beside, scored_columns};

/// What a sheet is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    /// To measure shares and accuracy, so its rows are random.
    #[default]
    Audit,
    /// To be learned from, so its rows are those that teach most.
    Training,
}

/// The options of [`sample`]. Each is the flag of the same name.
#[derive(Clone, Debug, Default)]
pub struct SampleOptions {
    /// What the sheet is for: the flag `for`.
    pub purpose: Purpose,
    /// How many rows in all.
    pub rows: usize,
    /// A column whose groups get equal numbers of rows, as far as they have them.
    pub by: Option<String>,
    /// The columns to show; if none, all that scoring did not add. Rows for training are compared by the
    /// columns that the run read, or with no run by these.
    pub text: Vec<String>,
    /// With the same seed, a longer sheet begins with the rows of a shorter one.
    pub seed: u64,
    /// Which scored columns to read, if there are several sets.
    pub prefix: Option<String>,
    /// For training: the run that scored the rows, which knows those that have a label. By default it is
    /// the one beside their file.
    pub run: Option<PathBuf>,
    /// In place of `run`, the configuration of a model that is in memory.
    pub model: Option<ModelConfig>,
    /// For training: filled sheets that the run has not learned from. Their rows are not chosen either.
    pub reference: Option<Corpus>,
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
    /// What the sheet is for.
    pub purpose: Purpose,
    /// The classes that a person is to choose from.
    pub classes: Vec<String>,
    /// The kind of task.
    pub kind: TaskKind,
    /// The rows of the corpus that have a label.
    pub rows: usize,
    /// For training: those that were passed over, since a person or an LLM has labelled them.
    pub labelled: usize,
    /// The rows on the sheet.
    pub drawn: usize,
    /// Both counts for each group.
    pub groups: BTreeMap<String, Group>,
    /// Cells that were given a leading apostrophe, lest a spreadsheet take them for formulas.
    pub escaped: usize,
    /// What the user should know, in sentences.
    pub warnings: Vec<String>,
}

/// One group's part in a sheet.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Group {
    /// Its rows in the corpus.
    pub rows: usize,
    /// Those on the sheet.
    pub drawn: usize,
}

/// Draws a sheet of scored rows, without what any model said of them.
pub fn sample(
    rows: impl Rows,
    options: &SampleOptions,
    runtime: &Runtime,
) -> Result<Outcome<Sampled>> {
    let work = |corpus, job: &Job| run(&corpus, options, job).or_kind(ErrorKind::Input);
    match options.purpose {
        Purpose::Audit => Job::run_here(&rows, runtime, work),
        Purpose::Training => Job::run(&rows, runtime, work),
    }
}

fn run(corpus: &Corpus, options: &SampleOptions, job: &Job) -> Result<Outcome<Sampled>> {
    options.output.path().map_or(Ok(()), check_unfilled)?;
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

    let (mut groups, purpose) = (audit::count(corpus, &scored, by)?, options.purpose);
    let (drawn, labelled) = match purpose {
        Purpose::Training => training::choose(corpus, (&scored, kind), &shown, options, job)?,
        Purpose::Audit => {
            ensure!(
                options.reference.is_none() && options.run.is_none(),
                "an audit sheet is drawn from all rows; `reference=` and `run=` go with `for=training`"
            );
            let drawn = audit::draw(corpus, &scored, (&mut groups, by), &shown, options)?;
            let beside = || model_beside(corpus.paths().first()?).ok()?;
            let model = options.model.clone().or_else(beside);
            if model.is_some_and(|it| drawn.iter().any(|(_, id)| it.labelled.has_learned_id(id))) {
                job.warn("the model has learned from an earlier sheet with these rows, so this one cannot audit it; give another `seed=`");
            }
            (drawn, 0)
        }
    };
    let count = drawn.len();
    let selection = Selection { columns: Some(shown), rows: Some(count), is_sheet: true };
    let added = [LABEL_COLUMN, ID_COLUMN].map(|name| Holds::Text.named(name));
    options
        .reference
        .iter()
        .zip(options.output.path())
        .try_for_each(|(it, path)| it.check_spared_by(path))?;
    let mut output = Output::select(corpus, &options.output, &added, &selection)?;
    for (mut record, id) in drawn {
        // Strangers wrote these texts, and a sheet is made to be opened in a spreadsheet.
        record.disarm();
        output.write(&record, &[Value::Empty, Value::Text(id)])?;
    }
    let rows = groups.values().map(|group| group.rows).sum();
    groups.retain(|_, _| by.is_some());
    let (written, classes) = (output.finish()?, scored.classes().names().to_vec());
    let (escaped, warnings) = (written.escaped, job.warnings());
    let summary =
        Sampled { purpose, classes, kind, rows, labelled, drawn: count, groups, escaped, warnings };
    Ok(Outcome { rows: written.table, summary })
}

/// Refuses to replace a sheet on which a person has written labels.
fn check_unfilled(path: &Path) -> Result<()> {
    // Whatever cannot be read as a sheet is replaced, as any other output is.
    let Some(sheet) = path.is_file().then(|| path.open().ok()).flatten() else { return Ok(()) };
    let Ok(column) = sheet.column(LABEL_COLUMN) else { return Ok(()) };
    for record in sheet.records()? {
        ensure!(
            record?.cell(column).trim().is_empty(),
            "{} is a sheet with labels filled in, which would be lost; give `output=` another name",
            path.display()
        );
    }
    Ok(())
}
