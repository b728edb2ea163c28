//! Rows with true labels: a reference set, or rows to calibrate on.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashSet};

use textassay_core::{
    Classes, Error, ErrorContext, ErrorKind, LabelSet, OrKind, Result, Row, TaskKind, TaskSpec,
    bail, ensure, names,
};
use textassay_disk::digest;

use crate::numbers::{is_missing, number};
use crate::sheet::{self, ID_COLUMN, LABEL_COLUMN, NO_CLASS};
use crate::{Corpus, Field, Record, TextColumns, Texts};

/// Numbers with fractions are taken for classes, such as half stars, only if there are at most so many.
const MOST_GRADES: usize = 11;

/// With more different words than this among them, numbers are taken for classes too.
const MOST_STRAYS: usize = 3;

/// A corpus with a column of labels.
pub struct Labelled {
    /// The rows.
    pub texts: Texts,
    /// What each row counts, by its position. If it is empty, each counts 1.
    pub weights: Vec<f32>,
    label: Field,
    /// The column that a person fills in on a sheet, if the rows have it.
    filled: Option<Field>,
    /// The column of ids, if the rows are of a sheet.
    id: Option<usize>,
    /// What it is called in place of its files.
    name: Option<String>,
}

/// A row that has both a text and a label.
#[derive(Clone, Debug)]
pub struct LabelledRow {
    /// Its position in the corpus.
    pub position: usize,
    /// What a model reads.
    pub row: Row,
    /// Its classes.
    pub label: LabelSet,
    /// What it counts.
    pub weight: f32,
    /// Whether it may be a random row. One that was chosen for training, or drawn within a group, is not.
    pub is_random: bool,
}

impl Labelled {
    /// Finds the columns.
    pub fn new(corpus: Corpus, label: &str, columns: &TextColumns) -> Result<Self> {
        let (label, id) = (corpus.field(label)?, corpus.column(ID_COLUMN).ok());
        let filled = corpus.column(LABEL_COLUMN).ok();
        let others = Vec::from_iter(id.into_iter().chain(filled).chain([label.column]));
        let filled = filled.map(Field::from);
        Ok(Self {
            texts: Texts::new(corpus, columns, &others)?,
            weights: Vec::new(),
            label,
            filled,
            id,
            name: None,
        })
    }

    /// The same rows under this [`name`](Self::name).
    pub fn named(self, name: String) -> Self {
        Self { name: Some(name), ..self }
    }

    /// A record's row, without the apostrophe that a sheet may have put before its text.
    fn row(&self, record: &Record) -> Row {
        let mut row = self.texts.row(record);
        if self.id.is_some() && row.text.starts_with('\'') {
            row.text.remove(0);
        }
        row
    }

    /// Where a record's label is. A sheet may be read together with a file that has its own column for labels.
    fn field(&self, record: &Record) -> &Field {
        let is_blank = || self.label.text(record).trim().is_empty();
        self.filled.as_ref().filter(|_| is_blank()).unwrap_or(&self.label)
    }

    fn is_answered(&self, record: &Record) -> bool {
        !marks_gap(&self.cell(record))
            || self.field(record).lifted(record).is_list(self.field(record).column)
    }

    fn is_random(&self, record: &Record) -> bool {
        self.id.is_none_or(|id| sheet::is_random(&record.cell(id)))
    }

    /// Whether nothing shows that any of the labelled rows is not a [random](LabelledRow::is_random) one.
    pub fn are_random(&self) -> Result<bool> {
        for record in self.texts.corpus.records()?.take_while(|_| self.id.is_some()) {
            let record = record?;
            if !self.is_random(&record) && self.is_answered(&record) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Up to `most` of the rows that were given a label, be it a class or not, each with any id.
    pub fn answered(&self, most: usize) -> Result<Vec<(Row, String)>> {
        let mut rows = Vec::new();
        for record in self.texts.corpus.records()? {
            let record = record?;
            if rows.len() == most {
                break;
            }
            let id = || self.id.map(|id| record.cell(id).into_owned()).unwrap_or_default();
            rows.extend(self.is_answered(&record).then(|| (self.row(&record), id())));
        }
        Ok(rows)
    }

    /// The files' names without their folders, which are no business of a model that is passed on.
    pub fn name(&self) -> String {
        if let Some(name) = &self.name {
            return name.clone();
        }
        let corpus = &self.texts.corpus;
        let names =
            corpus.paths().iter().filter_map(|path| Some(path.file_name()?.to_string_lossy()));
        let names: Vec<_> = names.collect();
        if names.is_empty() { corpus.name() } else { names.join(", ") }
    }

    /// A digest of the rows and of which columns are read.
    pub fn digest(&self) -> Result<String> {
        digest::of_value(&(self.texts.digest()?, &self.label, &self.weights))
    }

    /// Whether the labels are many different numbers, some with a fraction. A few words among such
    /// numbers are refused, since they would make a class of each number.
    fn are_measurements(&self) -> Result<bool> {
        let (mut distinct, mut has_fraction, mut words) = (HashSet::new(), false, BTreeMap::new());
        for record in self.texts.corpus.records()? {
            let record = record?;
            let cell = self.cell(&record);
            match cell.trim().replacen(',', ".", 1).parse::<f64>() {
                _ if is_missing(cell.trim()) => {}
                Ok(value) => {
                    has_fraction |= value.fract() != 0.0;
                    distinct.extend((distinct.len() <= MOST_GRADES).then_some(value.to_bits()));
                }
                Err(_) if words.len() == MOST_STRAYS && !words.contains_key(&cell) => {
                    return Ok(false);
                }
                Err(_) => _ = words.entry(cell).or_insert_with(|| record.place()),
            }
        }
        let are_many = has_fraction && distinct.len() > MOST_GRADES;
        if let Some((word, place)) = words.first_key_value().filter(|_| are_many) {
            let word = String::from_iter(word.chars().take(60));
            bail!(
                "{place}: `{word}` is not a number, as the other labels are; for a regression, empty such cells, and for classes, give `kind=one` or `kind=several`"
            );
        }
        Ok(are_many)
    }

    pub(crate) fn cell(&self, record: &Record) -> String {
        let field = self.field(record);
        field.lifted(record).cell(field.column).into_owned()
    }

    /// A regression if the labels are measurements, multi-label if they are lists, and else one of n.
    /// Names joined by a separator could be either, so where the parts are labels too, the user must say.
    pub fn kind(&self) -> Result<TaskKind> {
        let (mut plain, mut joined) = (HashSet::new(), BTreeMap::new());
        for record in self.texts.corpus.records()? {
            let record = record?;
            let (record, column) =
                (self.field(&record).lifted(&record), self.field(&record).column);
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
        let doubtful = Vec::from_iter(joined.iter().filter(|it| it.1.iter().all(is_known)));
        // Some numbers with a decimal comma look like two whole ones, but seldom most of them.
        if 4 * doubtful.len() <= 3 * joined.len() && self.are_measurements()? {
            return Ok(TaskKind::Regression);
        }
        let Some((label, _)) = doubtful.first() else { return Ok(TaskKind::One) };
        let or_number = if number(label).is_ok() {
            ", or if it is a number, give `kind=regression`"
        } else {
            ""
        };
        bail!(
            "{}: the label `{label}` may be one class or several; say which with `kind=one` or `kind=several`{or_number}",
            self.texts.corpus.name()
        )
    }

    /// The names in a record's label; `None` if it is blank.
    fn names(&self, record: &Record, kind: TaskKind) -> Option<Vec<String>> {
        let (record, column) = (self.field(record).lifted(record), self.field(record).column);
        let cell = record.cell(column);
        let is_several = kind == TaskKind::Several;
        (!cell.trim().is_empty() || is_several && record.is_list(column))
            .then(|| if is_several { record.list(column) } else { vec![cell.trim().to_owned()] })
    }

    /// The distinct labels, sorted, each as it is first spelt.
    pub fn class_names(&self, kind: TaskKind) -> Result<Vec<String>> {
        if kind == TaskKind::Regression {
            return Ok(TaskSpec::regression().classes);
        }
        let (corpus, mut names) = (&self.texts.corpus, BTreeMap::new());
        for record in corpus.records()? {
            for name in self.names(&record?, kind).unwrap_or_default() {
                names.entry(Classes::group(&name)).or_insert(name);
            }
        }
        names.retain(|_, name| !self.says_no_class(name, kind));
        // Among words, `NA` may well be a class.
        if names.values().all(|name| marks_gap(name) || matches!(number(name), Ok(Some(_)))) {
            names.retain(|_, name| !marks_gap(name));
        }
        ensure!(
            names.len() < corpus.len() || corpus.len() < 20 || kind == TaskKind::Several,
            "{}: every row has a label of its own; is `label=` the right column? For numbers, give `kind=regression`",
            corpus.name()
        );
        let mut names: Vec<String> = names.into_values().collect();
        if kind == TaskKind::Ordered {
            let number = |name: &String| name.split_whitespace().next()?.parse::<f64>().ok();
            ensure!(
                names.iter().all(|name| number(name).is_some()),
                "the order of the labels ({}) is not known; list them from low to high with `classes=`",
                names::list(&names)
            );
            names.sort_by(|a, b| number(a).partial_cmp(&number(b)).unwrap_or(Ordering::Equal));
        }
        Ok(names)
    }

    /// The labelled rows of each of the task's classes.
    pub fn counts(&self, task: &TaskSpec) -> Result<Vec<usize>> {
        if task.kind == TaskKind::Regression {
            return Ok(vec![self.read_values(drop)?.len()]);
        }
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

    /// Each of a task's classes as its first row spells it, such as `1` for `positive`.
    pub fn spellings(&self, task: &TaskSpec) -> Result<Vec<String>> {
        let (classes, mut found) = (task.class_list()?, vec![None; task.classes.len()]);
        for record in self.texts.corpus.records()? {
            for name in self.names(&record?, task.kind).unwrap_or_default() {
                if let Ok(class) = classes.read(&name) {
                    found[class].get_or_insert(name);
                }
            }
            if found.iter().all(Option::is_some) {
                break;
            }
        }
        Ok(found
            .into_iter()
            .zip(&task.classes)
            .map(|(it, own)| it.unwrap_or(own.clone()))
            .collect())
    }

    /// The rows that have both a text and a label. `warn` hears of the others. On a sheet, a person
    /// may write a word that is no class, and such rows are left out too.
    pub fn read(&self, task: &TaskSpec, mut warn: impl FnMut(String)) -> Result<Vec<LabelledRow>> {
        let (mut first, mut outside) = (None, 0);
        let rows = self.read_with(task, &mut warn, |label, error| {
            // A number that is no class shows another coding, in which the known ones mean something else.
            if self.id.is_none() || matches!(number(label), Ok(Some(_))) {
                return Err(error);
            }
            outside += 1;
            first.get_or_insert(error);
            Ok(None)
        })?;
        match first {
            Some(first) if outside > rows.len() => {
                let most = "most of the labels are none of the classes, so is it a sheet of another task? The first";
                return Err(ErrorKind::Input.tag(first.context(most)));
            }
            Some(first) => warn(format!(
                "labels that are none of the classes are not learned from, nor counted in the accuracy. There are {outside}, and the first is in {first:#}"
            )),
            None => {}
        }
        Ok(rows)
    }

    /// The same, where `unknown` says what becomes of a label that is none of the classes.
    pub fn read_with(
        &self,
        task: &TaskSpec,
        warn: impl FnOnce(String),
        mut unknown: impl FnMut(&str, Error) -> Result<Option<LabelSet>>,
    ) -> Result<Vec<LabelledRow>> {
        let (corpus, classes) = (&self.texts.corpus, task.class_list()?);
        let (mut rows, mut labelled) = (Vec::new(), 0);
        let mut read = || {
            for (position, record) in corpus.records()?.enumerate() {
                let record = record?;
                let (row, cell) = (self.row(&record), self.cell(&record));
                let Some(names) = self.names(&record, task.kind).filter(|_| !row.is_blank()) else {
                    continue;
                };
                let label = match classes.read_list(&cell, &names) {
                    Ok(label) => Some(label),
                    Err(_) if marks_gap(&cell) => continue,
                    Err(_) if self.says_no_class(&cell, task.kind) => Some(Vec::new()),
                    Err(error) => unknown(&cell, error.context(record.place()))?,
                };
                let weight = self.weights.get(position).copied().unwrap_or(1.0);
                let is_random = self.is_random(&record);
                rows.extend(label.map(|label| LabelledRow {
                    position,
                    row,
                    label,
                    weight,
                    is_random,
                }));
                labelled += 1;
            }
            ensure!(labelled > 0, "{}: no row has both a text and a label", corpus.name());
            Ok(())
        };
        read().or_kind(ErrorKind::Input)?;
        let hint = if task.kind == TaskKind::Several {
            "; write [] for a row that has no class"
        } else {
            ""
        };
        if let Some(warning) = self.left_out(labelled) {
            warn(warning + hint);
        }
        Ok(rows)
    }

    fn says_no_class(&self, label: &str, kind: TaskKind) -> bool {
        self.id.is_some() && kind == TaskKind::Several && Classes::key(label) == NO_CLASS
    }

    /// What is said if only so many rows are used.
    fn left_out(&self, used: usize) -> Option<String> {
        let (skipped, name) = (self.texts.corpus.len() - used, self.texts.corpus.name());
        (skipped > 0)
            .then(|| format!("{skipped} rows of {name} lack a text or a label, so they were not used as labelled rows"))
    }

    /// The rows that have both a text and a number, with that number. `warn` hears of the others.
    pub fn read_values(&self, warn: impl FnOnce(String)) -> Result<Vec<(Row, f32)>> {
        let (corpus, mut rows) = (&self.texts.corpus, Vec::new());
        let mut read = || {
            for record in corpus.records()? {
                let record = record?;
                let (row, value) = (
                    self.texts.row(&record),
                    number(&self.cell(&record)).with_context(|| record.place())?,
                );
                ensure!(
                    value.is_none_or(|it| it.abs() < 1e15),
                    "{}: a label must be under 1e15 in size",
                    record.place()
                );
                rows.extend(value.filter(|_| !row.is_blank()).map(|value| (row, value)));
            }
            ensure!(!rows.is_empty(), "{}: no row has both a text and a label", corpus.name());
            ensure!(
                !ends_in_total(&Vec::from_iter(rows.iter().map(|it| it.1))),
                "{}: the last row's label is the sum of the others; delete that row, if it is a total",
                corpus.name()
            );
            let [low, high] =
                [f64::min, f64::max].map(|end| rows.iter().map(|it| it.1).fold(rows[0].1, end));
            ensure!(
                low == high || high.max(-low) * f64::from(f32::EPSILON) < (high - low) / 1000.0,
                "{}: the labels differ too little for their size, since a model's numbers have seven digits; subtract {low} from each",
                corpus.name()
            );
            Ok(())
        };
        read().or_kind(ErrorKind::Input)?;
        if let Some(warning) = self.left_out(rows.len()) {
            warn(warning);
        }
        Ok(rows.into_iter().map(|(row, value)| (row, value as f32)).collect())
    }
}

/// Whether a label is how R or a spreadsheet writes that there is none. `none` itself is an answer.
fn marks_gap(label: &str) -> bool {
    is_missing(label.trim()) && !label.trim().eq_ignore_ascii_case("none")
}

/// Whether the last of a spreadsheet's numbers is their sum, which a model would take for a huge label.
fn ends_in_total(values: &[f64]) -> bool {
    let Some((last, others)) = values.split_last() else { return false };
    others.iter().all(|it| 3.0 * it.abs() < last.abs())
        && (others.iter().sum::<f64>() - last).abs() < 1e-3 * last.abs()
}
