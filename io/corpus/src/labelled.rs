//! Rows with true labels: a reference set, or rows to calibrate on.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashSet};

use textassay_core::{
    Classes, Error, ErrorContext, ErrorKind, LabelSet, OrKind, Result, Row, TaskKind, TaskSpec,
    bail, ensure,
};
use textassay_disk::digest;

use crate::{Corpus, Field, Record, TextColumns, Texts};

/// A corpus with a column of labels.
pub struct Labelled {
    /// The rows.
    pub texts: Texts,
    label: Field,
}

impl Labelled {
    /// Finds the columns.
    pub fn new(corpus: Corpus, label: &str, columns: &TextColumns) -> Result<Self> {
        let label = corpus.field(label)?;
        Ok(Self { texts: Texts::new(corpus, columns, &[label.column])?, label })
    }

    /// The files' names without their folders, which are no business of a model that is passed on.
    pub fn name(&self) -> String {
        let corpus = &self.texts.corpus;
        let names =
            corpus.paths().iter().filter_map(|path| Some(path.file_name()?.to_string_lossy()));
        let names: Vec<_> = names.collect();
        if names.is_empty() { corpus.name() } else { names.join(", ") }
    }

    /// A digest of the rows and of which columns are read.
    pub fn digest(&self) -> Result<String> {
        digest::of_value(&(self.texts.digest()?, &self.label))
    }

    /// Several-of-n if the labels are lists, and else one of n. Names joined by a separator could
    /// be either, so where the parts are labels too, the user must say.
    pub fn kind(&self) -> Result<TaskKind> {
        let (mut plain, mut joined) = (HashSet::new(), BTreeMap::new());
        for record in self.texts.corpus.records()? {
            let record = record?;
            let (record, column) = (self.label.lifted(&record), self.label.column);
            let (cell, parts) = (record.cell(column), record.list(column));
            if record.is_list(column) {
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
                "{}: the label `{label}` may be one class or several; say which with `kind=one` or `kind=several`",
                self.texts.corpus.name()
            ),
            None => Ok(TaskKind::One),
        }
    }

    /// The names in a record's label; `None` if it is blank.
    fn names(&self, record: &Record, kind: TaskKind) -> Option<Vec<String>> {
        let (record, column) = (self.label.lifted(record), self.label.column);
        let cell = record.cell(column);
        let is_several = kind == TaskKind::Several;
        (!cell.trim().is_empty())
            .then(|| if is_several { record.list(column) } else { vec![cell.trim().to_owned()] })
    }

    /// The distinct labels, sorted, each as it is first spelt.
    pub fn class_names(&self, kind: TaskKind) -> Result<Vec<String>> {
        let (corpus, mut names) = (&self.texts.corpus, BTreeMap::new());
        for record in corpus.records()? {
            for name in self.names(&record?, kind).unwrap_or_default() {
                names.entry(Classes::group(&name)).or_insert(name);
            }
        }
        ensure!(
            names.len() < corpus.len() || corpus.len() < 20 || kind == TaskKind::Several,
            "{}: every row has a label of its own; is `label=` the right column?",
            corpus.name()
        );
        let mut names: Vec<String> = names.into_values().collect();
        if kind == TaskKind::Ordered {
            let number = |name: &String| name.split_whitespace().next()?.parse::<f64>().ok();
            ensure!(
                names.iter().all(|name| number(name).is_some()),
                "the order of the labels ({}) is not known; list them from low to high with `classes=`",
                textassay_core::names::list(&names)
            );
            names.sort_by(|a, b| number(a).partial_cmp(&number(b)).unwrap_or(Ordering::Equal));
        }
        Ok(names)
    }

    /// The labelled rows of each of the task's classes.
    pub fn counts(&self, task: &TaskSpec) -> Result<Vec<usize>> {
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

    /// The rows that have both a text and a label, with their classes. `warn` hears of the others.
    pub fn read(&self, task: &TaskSpec, warn: impl FnOnce(String)) -> Result<Vec<(Row, LabelSet)>> {
        self.read_with(task, warn, |_, error| Err(error))
    }

    /// The same, where `unknown` says what becomes of a label that is none of the classes.
    pub fn read_with(
        &self,
        task: &TaskSpec,
        warn: impl FnOnce(String),
        unknown: impl FnMut(&str, Error) -> Result<LabelSet>,
    ) -> Result<Vec<(Row, LabelSet)>> {
        let (corpus, rows) = (&self.texts.corpus, self.read_placed(task, unknown)?);
        if rows.len() < corpus.len() {
            let skipped = corpus.len() - rows.len();
            let hint = match task.kind {
                TaskKind::Several => "; write [] for a row that has no class",
                TaskKind::One | TaskKind::Ordered => "",
            };
            warn(format!(
                "{skipped} rows of {} lack a text or a label, and were not used{hint}",
                corpus.name()
            ));
        }
        Ok(rows.into_iter().map(|(_, row)| row).collect())
    }

    /// The same with each row's position in the corpus, and no warning.
    pub fn read_placed(
        &self,
        task: &TaskSpec,
        mut unknown: impl FnMut(&str, Error) -> Result<LabelSet>,
    ) -> Result<Vec<(usize, (Row, LabelSet))>> {
        let (corpus, classes) = (&self.texts.corpus, task.class_list()?);
        let mut read = || {
            let mut rows = Vec::new();
            for (position, record) in corpus.records()?.enumerate() {
                let record = record?;
                let row = self.texts.row(&record);
                if let Some(names) = self.names(&record, task.kind).filter(|_| !row.is_blank()) {
                    let cell = self.label.lifted(&record).cell(self.label.column).into_owned();
                    let label = classes.read_list(&cell, &names).with_context(|| record.place());
                    rows.push((position, (row, label.or_else(|error| unknown(&cell, error))?)));
                }
            }
            ensure!(!rows.is_empty(), "{}: no row has both a text and a label", corpus.name());
            Ok(rows)
        };
        read().or_kind(ErrorKind::Input)
    }
}
