//! Rows with true labels: a reference set, or rows to calibrate on.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashSet};

use textassay_core::{
    Classes, ErrorContext, ReferenceSet, Repository, Result, Row, TaskKind, anyhow, bail, ensure,
};
use textassay_corpus::{Corpus, ReadOptions, Record};

use crate::scorer::{Gold, MIN_HELD_BACK, Scorer};
use crate::stages::task::TaskFacts;
use crate::store::digest;
use crate::{Host, Texts};

/// A corpus with a column of labels.
pub struct Labelled {
    /// The rows.
    pub texts: Texts,
    label: usize,
}

impl Labelled {
    /// Finds the columns, as [`Texts::new`] does.
    pub fn new(
        corpus: Corpus,
        label: &str,
        text: &[String],
        language: Option<&str>,
    ) -> Result<Self> {
        let label = corpus.column(label)?;
        Ok(Self { texts: Texts::new(corpus, text, language, &[label])?, label })
    }

    /// Opens a task's own reference set, downloading it if need be.
    pub(crate) fn fetch(set: &ReferenceSet, host: &Host) -> Result<Self> {
        let path = match &set.dataset {
            None => set.file.clone().into(),
            Some(dataset) => (host.context.downloader)
                .fetch(&Repository::Dataset(dataset.clone()), &[&set.file])
                .and_then(|path| path.ok_or_else(|| anyhow!("`{dataset}` has no {}", set.file)))
                .context("the task's reference set is out of reach; pass a copy with --reference FILE --label COLUMN")?,
        };
        let corpus = Corpus::open(&[path], &ReadOptions::default())?;
        Self::new(corpus, &set.label, set.text.as_slice(), None)
    }

    /// The file's name without its folder, which is no business of a model that is passed on.
    pub(crate) fn name(&self) -> String {
        let names = self.texts.corpus.paths().iter().filter_map(|path| path.file_name());
        names.map(|name| name.to_string_lossy()).collect::<Vec<_>>().join(", ")
    }

    pub(crate) fn digest(&self) -> Result<String> {
        digest::of_value(&(self.texts.digest()?, self.label))
    }

    /// Several-of-n if the labels are lists, and else one of n. Names joined by a separator could
    /// be either, so where the parts are labels too, the user must say.
    pub(crate) fn kind(&self) -> Result<TaskKind> {
        let (mut plain, mut joined) = (HashSet::new(), BTreeMap::new());
        for record in self.texts.corpus.records()? {
            let record = record?;
            let (cell, parts) = (record.cell(self.label), record.list(self.label));
            if is_list(&record, self.label) {
                return Ok(TaskKind::Several);
            } else if parts.len() > 1 {
                joined.insert(cell.into_owned(), parts);
            } else {
                plain.insert(Classes::key(&cell));
            }
        }
        let is_known = |part: &String| plain.contains(&Classes::key(part));
        match joined.iter().find(|(_, parts)| parts.iter().all(is_known)) {
            Some((label, _)) => bail!(
                "{}: the label `{label}` may be one class or several; say which with --kind one or --kind several",
                self.texts.corpus.name()
            ),
            None => Ok(TaskKind::One),
        }
    }

    /// The names in a record's label; `None` if it is blank.
    fn names(&self, record: &Record, kind: TaskKind) -> Option<Vec<String>> {
        let cell = record.cell(self.label);
        let is_several = kind == TaskKind::Several;
        (!cell.trim().is_empty()).then(|| {
            if is_several { record.list(self.label) } else { vec![cell.trim().to_owned()] }
        })
    }

    /// The distinct labels, sorted, each as it is first spelt.
    pub(crate) fn class_names(&self, kind: TaskKind) -> Result<Vec<String>> {
        let (corpus, mut names) = (&self.texts.corpus, BTreeMap::new());
        for record in corpus.records()? {
            for name in self.names(&record?, kind).unwrap_or_default() {
                names.entry(Classes::group(&name)).or_insert(name);
            }
        }
        ensure!(
            names.len() < corpus.len() || corpus.len() < 20 || kind == TaskKind::Several,
            "{}: every row has a label of its own; is --label the right column?",
            corpus.name()
        );
        let mut names: Vec<String> = names.into_values().collect();
        if kind == TaskKind::Ordered {
            let number = |name: &String| name.split_whitespace().next()?.parse::<f64>().ok();
            ensure!(
                names.iter().all(|name| number(name).is_some()),
                "the order of the labels ({}) is not known; list them from low to high with --classes",
                textassay_core::names::list(&names)
            );
            names.sort_by(|a, b| number(a).partial_cmp(&number(b)).unwrap_or(Ordering::Equal));
        }
        Ok(names)
    }

    /// The labelled rows of each of the task's classes.
    pub(crate) fn counts(&self, task: &TaskFacts) -> Result<Vec<usize>> {
        let (classes, mut counts) = (task.class_list()?, vec![0; task.classes.len()]);
        for record in self.texts.corpus.records()? {
            let names = self.names(&record?, task.kind).unwrap_or_default();
            names
                .iter()
                .filter_map(|name| classes.read(name).ok())
                .for_each(|class| counts[class] += 1);
        }
        Ok(counts)
    }

    /// The rows that have both a text and a label, with their classes.
    pub(crate) fn read(&self, task: &TaskFacts, host: &Host) -> Result<Vec<(Row, Gold)>> {
        let (corpus, classes) = (&self.texts.corpus, task.class_list()?);
        let mut rows = Vec::new();
        for record in corpus.records()? {
            let record = record?;
            let row = self.texts.row(&record);
            let Some(names) = self.names(&record, task.kind).filter(|_| !row.is_blank()) else {
                continue;
            };
            let gold = classes.read_list(&record.cell(self.label), &names);
            rows.push((row, gold.with_context(|| record.place())?));
        }
        ensure!(!rows.is_empty(), "{}: no row has both a text and a label", corpus.name());
        if rows.len() < corpus.len() {
            let skipped = corpus.len() - rows.len();
            let hint = if task.kind == TaskKind::Several {
                "; write [] for a row that has no class"
            } else {
                ""
            };
            host.warn(format!(
                "{skipped} rows of {} lack a text or a label, and were not used{hint}",
                corpus.name()
            ));
        }
        Ok(rows)
    }
}

/// Whether a cell is a list beyond doubt. A lone `[deleted]` among plain labels is a name.
pub(crate) fn is_list(record: &Record, column: usize) -> bool {
    let cell = record.cell(column);
    let cell = cell.trim();
    if !(cell.starts_with('[') && cell.ends_with(']')) {
        return false;
    }
    let parts = record.list(column);
    parts != [cell] && (parts.len() != 1 || cell.contains(['"', '\'']))
}

/// The user's own labelled rows, read before the long stages so that a bad label fails early.
pub(crate) struct Labels {
    name: String,
    rows: Vec<(Row, Gold)>,
}

impl Labels {
    /// Leaves out the rows of `reference`: a model is right on what it learned far too often.
    pub fn read(
        labelled: &Labelled,
        reference: Option<&Labelled>,
        task: &TaskFacts,
        host: &Host,
    ) -> Result<Self> {
        let (name, mut rows) = (labelled.name(), labelled.read(task, host)?);
        let learned = reference.map(|set| set.read(task, host)).transpose()?.unwrap_or_default();
        let learned: HashSet<&str> = learned.iter().map(|(row, _)| row.text.as_str()).collect();
        rows.retain(|(row, _)| !learned.contains(row.text.as_str()));
        let beyond = if reference.is_some() { " that are not in the reference set" } else { "" };
        ensure!(
            rows.len() >= MIN_HELD_BACK,
            "{name} has {} labelled rows{beyond}, and --calibrate needs {MIN_HELD_BACK}",
            rows.len()
        );
        Ok(Self { name, rows })
    }

    /// Refits the temperature and any thresholds, and with them the estimate of accuracy.
    pub fn calibrate(self, scorer: &mut Scorer, host: &Host) -> Result<()> {
        let (Self { name, rows }, card) = (self, &scorer.card);
        let prior = card.calibration.as_ref().map(|calibration| calibration.prior.clone());
        let prior =
            prior.unwrap_or_else(|| shares(rows.iter().map(|row| &row.1), card.task.classes.len()));
        let (logits, gold) = scorer.examine(&rows, host)?;
        scorer.card.refit(&logits, &gold, format!("{} rows of {name}", rows.len()), prior);
        Ok(())
    }
}

/// The share of `labels` that each of `count` classes is in.
pub(crate) fn shares<'a>(labels: impl IntoIterator<Item = &'a Gold>, count: usize) -> Vec<f32> {
    let (mut counts, mut total) = (vec![0usize; count], 0usize);
    labels.into_iter().inspect(|_| total += 1).flatten().for_each(|&class| counts[class] += 1);
    counts.into_iter().map(|rows| rows as f32 / total.max(1) as f32).collect()
}
