//! The number that `filter` ranks a row by.

use std::collections::BTreeMap;

use textassay_core::{ErrorContext, ErrorKind, OrKind, Result, anyhow};
use textassay_corpus::{Corpus, Field, Record};

use super::{FilterOptions, Filtered};
use crate::scored::{ScoredColumns, prefixes, value_prefix};
use textassay_corpus::numbers::number;

pub enum Ranking {
    Score(ScoredColumns),
    /// The probability of a class, by its position.
    Class(ScoredColumns, usize),
    Column(Field, String),
}

impl Ranking {
    pub fn new(corpus: &Corpus, options: &FilterOptions) -> Result<Self> {
        let scored = || ScoredColumns::find(corpus, options.prefix.as_deref());
        Ok(match (&options.class, &options.by) {
            (Some(_), Some(_)) => {
                return Err(ErrorKind::Usage.tag(anyhow!("give `class=` or `by=`, not both")));
            }
            (None, Some(name)) => Self::Column(corpus.field(name)?, name.clone()),
            (Some(name), None) => {
                let scored = scored()?;
                let class = scored.classes().read(name).or_kind(ErrorKind::Usage)?;
                Self::Class(scored, class)
            }
            (None, None) => {
                match value_prefix(corpus, options.prefix.as_deref())?.map(|it| it + "_score") {
                    Some(name) => Self::Column(corpus.field(&name)?, name),
                    None if let Some(name) = span_confidence(corpus) => {
                        Self::Column(corpus.field(&name)?, name)
                    }
                    None => Self::Score(scored()?),
                }
            }
        })
    }

    /// `None` for a row that has none.
    pub fn value(&self, record: &Record) -> Result<Option<f64>> {
        let value = match self {
            Self::Score(scored) => scored.score(record)?,
            Self::Class(scored, class) => {
                let probabilities = scored.probabilities(record)?;
                // Junk has a score of 0, which no probability has, and is never among the best rows.
                let is_junk = scored.score(record).is_ok_and(|score| score == Some(0.0));
                probabilities
                    .map(|all| if is_junk && !all.contains(&0.0) { 0.0 } else { all[*class] })
            }
            Self::Column(field, name) => {
                let number = number(&field.lifted(record).cell(field.column));
                return number.with_context(|| format!("{}: `{name}`", record.place()));
            }
        };
        Ok(value.map(f64::from))
    }

    /// The least value that is kept.
    pub fn threshold(&self, least: f64) -> Result<f64> {
        match self {
            Self::Column(..) if !least.is_nan() => Ok(least),
            _ if (0.0..=1.0).contains(&least) => Ok((least as f32).into()),
            _ => {
                Err(ErrorKind::Usage.tag(anyhow!("a score is from 0 to 1, and `min=` is {least}")))
            }
        }
    }

    /// A value with the digits of its cell. Scores are read as f32, whose 0.9 is not f64's.
    pub fn as_written(&self, value: f64) -> Result<f64> {
        Ok(if matches!(self, Self::Column(..)) {
            value
        } else {
            (value as f32).to_string().parse()?
        })
    }

    /// A summary with nothing counted yet.
    pub fn summary(&self) -> Filtered {
        let (task, column) = match self {
            Self::Score(scored) => (scored.prefix(), format!("{}_score", scored.prefix())),
            Self::Class(scored, class) => (
                scored.prefix(),
                format!("{}_p_{}", scored.prefix(), scored.classes().names()[*class]),
            ),
            Self::Column(_, name) => ("", name.clone()),
        };
        Filtered { task: task.to_owned(), column, ..Filtered::default() }
    }

    /// A 0 for each class, if the ranking may be by confidence.
    pub fn class_counts(&self) -> Option<BTreeMap<String, usize>> {
        let Self::Score(scored) = self else { return None };
        Some(scored.classes().names().iter().map(|name| (name.clone(), 0)).collect())
    }

    /// Counts a kept row under its classes. A row whose score is not its confidence ends the counting.
    pub fn count(
        &self,
        record: &Record,
        is_kept: bool,
        counts: &mut Option<BTreeMap<String, usize>>,
    ) -> Result<()> {
        let (Self::Score(scored), Some(by_class)) = (self, &mut *counts) else { return Ok(()) };
        if !scored.scores_by_confidence(record)? {
            *counts = None;
        } else if is_kept {
            for class in scored.labels(record).unwrap_or_default() {
                *by_class.entry(scored.classes().names()[class].clone()).or_default() += 1;
            }
        }
        Ok(())
    }
}

/// The column to rank by, if the rows are what `extract` wrote and have no scored columns.
fn span_confidence(corpus: &Corpus) -> Option<String> {
    let columns = corpus.columns();
    let spans = columns.iter().filter_map(|name| name.strip_suffix("_start"));
    let mut names = spans.map(|prefix| format!("{prefix}_confidence"));
    names.find(|name| columns.contains(name)).filter(|_| prefixes(columns).is_empty())
}
