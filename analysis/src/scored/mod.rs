//! The columns that scoring wrote, read back.

mod labels;
mod options;

use textassay_core::{
    Classes, ErrorContext, NOT_MENTIONED, Result, TaskKind, TaskSpec, bail, ensure,
};
use textassay_corpus::{Corpus, Record};

pub use self::labels::classes_of;
pub use self::options::ScoredOptions;
pub(crate) use self::options::model_beside;

/// A spreadsheet may have rounded each probability to two places.
const ROUNDING: f32 = 0.005;

/// Where one task's answers stand in a corpus, and what is known of that task.
#[derive(Clone, Debug)]
pub struct ScoredColumns {
    prefix: String,
    classes: Classes,
    /// What the task or the user said; the columns do not record it.
    kind: Option<TaskKind>,
    label: usize,
    confidence: Option<usize>,
    score: Option<usize>,
    probabilities: Vec<usize>,
}

/// What a model said of one row.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// The classes in its label, in rising order: exactly one, unless the task is multi-label.
    pub labels: Vec<usize>,
    /// The probability that the label is right.
    pub confidence: f32,
    /// One for each class.
    pub probabilities: Vec<f32>,
}

impl ScoredColumns {
    /// Finds the columns that begin with `prefix`, or else the only scored columns that there are.
    pub fn find(corpus: &Corpus, prefix: Option<&str>) -> Result<Self> {
        let columns = corpus.columns();
        let prefixes = prefixes(columns);
        let prefix = match (prefix, &prefixes[..]) {
            _ if let Some(prefix) = value_prefix(corpus, prefix)? => {
                bail!(
                    "`{prefix}_value` of {} holds the numbers of a regression, and this needs classes",
                    corpus.name()
                )
            }
            (_, []) => {
                bail!("{} has no scored columns; `textassay score` writes them", corpus.name())
            }
            (Some(prefix), _) if prefixes.contains(&prefix) => prefix,
            (None, &[prefix]) => prefix,
            _ => bail!(
                "{} is scored for {}; choose one with `prefix=`",
                corpus.name(),
                prefixes.join(" and ")
            ),
        };
        let column = |name: &str| columns.iter().position(|it| *it == format!("{prefix}_{name}"));
        let start = format!("{prefix}_p_");
        // The columns of a task called `a_p_b` are not classes of the task `a`.
        let longer: Vec<String> = (prefixes.iter().map(|other| format!("{other}_")))
            .filter(|other| other.starts_with(&start))
            .collect();
        let (probabilities, names) = (columns.iter().enumerate())
            .filter(|(_, name)| !longer.iter().any(|other| name.starts_with(other)))
            .filter_map(|(column, name)| Some((column, name.strip_prefix(&start)?.to_owned())))
            .unzip();
        let label = corpus.column(&format!("{prefix}_label"))?;
        corpus.ensure_in_every_file(label)?;
        Ok(Self {
            prefix: prefix.to_owned(),
            classes: Classes::new(names)
                .with_context(|| format!("{}: the columns {start}…", corpus.name()))?,
            kind: None,
            label,
            confidence: column("confidence"),
            score: column("score"),
            probabilities,
        })
    }

    /// Takes on a task's kind, aliases and order of classes, if its classes are those of the
    /// columns. Says whether they are.
    pub fn adopt(&mut self, task: &TaskSpec) -> Result<bool> {
        let classes = task.class_list()?;
        let Some(positions) = classes.positions_in(self.classes.names()) else { return Ok(false) };
        self.probabilities = positions.iter().map(|&at| self.probabilities[at]).collect();
        (self.classes, self.kind) = (classes, Some(task.kind));
        Ok(true)
    }

    /// Makes these pairs of a spelling and its class the only aliases, in place of any task's.
    pub fn set_aliases(&mut self, aliases: &[(String, String)]) -> Result<()> {
        self.classes = Classes::new(self.classes.names().to_vec())?;
        aliases.iter().try_for_each(|(alias, class)| self.classes.add_alias(alias, class))
    }

    /// Sets the kind of task, whatever was known.
    pub fn set_kind(&mut self, kind: TaskKind) {
        self.kind = Some(kind);
    }

    /// Settles the kind of task. If none was stated it reads `corpus`: the task is multi-label if
    /// some row shows that it must be, and else single-label. An order cannot be told from the rows.
    pub fn settle_kind(&mut self, corpus: &Corpus) -> Result<TaskKind> {
        if let Some(kind) = self.kind {
            return Ok(kind);
        }
        let mut kind = TaskKind::One;
        for record in corpus.records()? {
            let record = record?;
            let Some(probabilities) = self.probabilities(&record)? else { continue };
            let excess = probabilities.iter().sum::<f32>() - 1.0;
            let label = record.cell(self.label);
            let is_list = || classes_of(&self.classes, &record, self.label).is_ok();
            if excess.abs() > ROUNDING * (probabilities.len() + 1) as f32
                || self.classes.read(&label).is_err() && !label.trim().is_empty() && is_list()
            {
                kind = TaskKind::Several;
                break;
            }
        }
        Ok(*self.kind.insert(kind))
    }

    /// How the columns' names begin.
    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// The classes, in the order of [`Answer::probabilities`].
    pub fn classes(&self) -> &Classes {
        &self.classes
    }

    /// A row's quality score; `None` if its text was blank.
    pub fn score(&self, record: &Record) -> Result<Option<f32>> {
        let missing = || format!("{}: there is no column `{}_score`", record.place(), self.prefix);
        probability(record, self.score.with_context(missing)?)
    }

    /// A row's answer; `None` if its text was blank. Unless the kind is known to be multi-label,
    /// the label must be one class.
    pub fn answer(&self, record: &Record) -> Result<Option<Answer>> {
        let Some(probabilities) = self.probabilities(record)? else { return Ok(None) };
        let label = record.cell(self.label);
        let is_several = self.kind == Some(TaskKind::Several);
        let labels = if is_several {
            classes_of(&self.classes, record, self.label)
        } else {
            self.classes.read(&label).map(|class| vec![class])
        };
        let labels =
            labels.with_context(|| format!("{}: {}_label", record.place(), self.prefix))?;
        let stated = self.confidence.map(|column| probability(record, column)).transpose()?;
        let confidence = stated.flatten().unwrap_or_else(|| {
            let right =
                |(class, &p): (usize, &f32)| if labels.contains(&class) { p } else { 1.0 - p };
            if is_several {
                probabilities.iter().enumerate().map(right).product()
            } else {
                probabilities[labels[0]]
            }
        });
        Ok(Some(Answer { labels, confidence, probabilities }))
    }

    /// The classes in a row's label, whatever the kind of task.
    pub(crate) fn labels(&self, record: &Record) -> Result<Vec<usize>> {
        classes_of(&self.classes, record, self.label)
    }

    /// Whether a row's score may be its confidence, as in a task with no good class. Junk's is 0.
    pub(crate) fn scores_by_confidence(&self, record: &Record) -> Result<bool> {
        let Some(column) = self.confidence else { return Ok(false) };
        let score = self.score(record)?;
        Ok(score == Some(0.0) || score == probability(record, column)?)
    }

    pub(crate) fn probabilities(&self, record: &Record) -> Result<Option<Vec<f32>>> {
        let cells = self.probabilities.iter().map(|&column| probability(record, column));
        let found: Vec<f32> = cells.filter_map(Result::transpose).collect::<Result<_>>()?;
        ensure!(
            found.is_empty() || found.len() == self.probabilities.len(),
            "{}: some of the cells {}_p_… are empty; were the files scored for the same classes?",
            record.place(),
            self.prefix
        );
        Ok((!found.is_empty()).then_some(found))
    }
}

/// The positions of the columns that scoring added, for whichever task.
pub fn scored_columns(corpus: &Corpus) -> Vec<usize> {
    let columns = corpus.columns();
    let prefixes = prefixes(columns);
    let is_added = |name: &str, prefix: &str| {
        name.strip_prefix(prefix).is_some_and(|rest| {
            matches!(rest, "_label" | "_confidence" | "_score" | "_because")
                || rest.starts_with("_p_")
        })
    };
    let is_scored = |&at: &usize| prefixes.iter().any(|prefix| is_added(&columns[at], prefix));
    (0..columns.len()).filter(is_scored).collect()
}

/// The prefix of a regression's columns, if those are the ones that `prefix` or its absence means.
pub(crate) fn value_prefix(corpus: &Corpus, prefix: Option<&str>) -> Result<Option<String>> {
    let columns = corpus.columns();
    let (mut own, others) = (Vec::new(), prefixes(columns));
    for (at, pair) in columns.windows(2).enumerate() {
        let named = pair[0].strip_suffix("_value");
        let Some(name) = named.filter(|&it| pair[1].strip_suffix("_score") == Some(it)) else {
            continue;
        };
        // A user's own columns can have such names, but a model's score repeats its value.
        let mut is_repeated = true;
        for record in corpus.records()?.take(100) {
            let record = record?;
            is_repeated &= record.cell(at + 1).is_empty() || record.cell(at + 1) == record.cell(at);
        }
        own.extend(is_repeated.then_some(name));
    }
    Ok(match (prefix, &own[..]) {
        (Some(prefix), _) => own.contains(&prefix).then(|| prefix.to_owned()),
        (None, []) => None,
        (None, [only]) if others.is_empty() => Some((*only).to_owned()),
        (None, _) => bail!(
            "{} is scored for {}; choose one with `prefix=`",
            corpus.name(),
            [others, own].concat().join(" and ")
        ),
    })
}

/// The prefixes that have both a label and probabilities.
pub(crate) fn prefixes(columns: &[String]) -> Vec<&str> {
    let is_scored = |prefix: &&str| {
        let start = format!("{prefix}_p_");
        columns.iter().any(|name| name.starts_with(&start))
    };
    columns.iter().filter_map(|name| name.strip_suffix("_label")).filter(is_scored).collect()
}

/// Those of the prefixes that are of aspects, which a row need not mention.
pub(crate) fn aspect_prefixes(columns: &[String]) -> Vec<&str> {
    let is_aspect = |prefix: &&str| columns.contains(&format!("{prefix}_p_{NOT_MENTIONED}"));
    prefixes(columns).into_iter().filter(is_aspect).collect()
}

fn probability(record: &Record, column: usize) -> Result<Option<f32>> {
    let cell = record.cell(column);
    let text = cell.trim();
    if text.is_empty() {
        return Ok(None);
    }
    // A spreadsheet may have saved it with a decimal comma; up to 1, that is not ambiguous.
    let number = text.parse().or_else(|_| text.replace(',', ".").parse()).ok();
    let number = number.filter(|number| (0.0..=1.0).contains(number));
    let shown = || text.chars().take(60).collect::<String>();
    number
        .map(Some)
        .with_context(|| format!("{}: `{}` is not a probability", record.place(), shown()))
}

#[cfg(test)]
pub(crate) mod tests;
