//! The verdicts on a corpus's labels, by row and in sum.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use textassay_corpus::Value;
use textassay_measures::LabelVerdict;
use textassay_pipeline::{Job, LabelCheck};

use super::issue::{Finding, Issue};

/// The most pairs of classes that are listed.
const PAIRS: usize = 12;

/// What was found of the labels.
#[derive(Clone, Debug, Serialize)]
pub struct LabelSummary {
    /// The class names.
    pub classes: Vec<String>,
    /// The models that checked them.
    pub models: Vec<String>,
    /// The rows that have a text and a label.
    pub rows: usize,
    /// How many of those labels are wrong, by the sum of their probabilities. It misses the mistakes that
    /// the models make too.
    pub estimated_wrong: usize,
    /// The share of the labels that the models would have given themselves.
    pub agreement: f64,
    /// The duplicates whose label is not that of the row that they repeat.
    pub conflicts: usize,
    /// The most common changes that are suggested.
    pub confused: Vec<Confusion>,
}

/// The doubtful rows with one label and one suggestion.
#[derive(Clone, Debug, Serialize)]
pub struct Confusion {
    /// The label that they have.
    pub given: String,
    /// The likelier one.
    pub suggested: String,
    /// How many they are.
    pub rows: usize,
}

pub struct Labels(pub LabelCheck);

impl Labels {
    fn at(&self, position: usize) -> Option<(usize, LabelVerdict)> {
        let (_, given, verdict) =
            self.0.rows[self.0.rows.binary_search_by_key(&position, |row| row.0).ok()?];
        Some((given, verdict))
    }

    pub fn given(&self, position: usize) -> Option<&str> {
        Some(&self.0.classes[self.at(position)?.0])
    }

    pub fn score(&self, position: usize) -> Option<f32> {
        Some(self.at(position)?.1.score)
    }

    /// The score and the suggestion.
    pub fn cells(&self, position: usize) -> [Value; 2] {
        self.at(position).map_or([Value::Empty, Value::Empty], |(_, verdict)| {
            [Value::Number(verdict.score), self.0.spellings[verdict.suggested].as_str().into()]
        })
    }

    pub fn finding(&self, position: usize) -> Option<Finding> {
        let (given, verdict) = self.at(position).filter(|(given, it)| it.suggested != *given)?;
        let [given, suggested] = [given, verdict.suggested].map(|class| &self.0.classes[class]);
        Some((Issue::Label, format!("its label is `{given}`, and `{suggested}` is likelier")))
    }

    pub fn summary(self, conflicts: usize, job: &Job) -> LabelSummary {
        let LabelCheck { classes, models, rows, .. } = self.0;
        let (mut pairs, mut counts) = (BTreeMap::new(), vec![0; classes.len()]);
        for &(_, given, LabelVerdict { suggested, .. }) in &rows {
            counts[given] += 1;
            if suggested != given {
                *pairs.entry((given, suggested)).or_insert(0) += 1;
            }
        }
        let mut pairs = Vec::from_iter(pairs);
        pairs.sort_by_key(|&(_, rows)| Reverse(rows));
        let confusion = |&((given, suggested), rows): &((usize, usize), usize)| Confusion {
            given: classes[given].clone(),
            suggested: classes[suggested].clone(),
            rows,
        };
        let agreeing = rows.iter().filter(|(_, given, it)| it.predicted == *given).count();
        let most_common = counts.into_iter().max().unwrap_or(0);
        // A tenth of what guessing gets wrong is more than chance gives a model.
        if agreeing <= most_common + (rows.len() - most_common) / 10 {
            job.warn("the models predict these labels hardly better than by guessing, so they cannot tell which are wrong");
        }
        LabelSummary {
            estimated_wrong: rows
                .iter()
                .map(|row| 1.0 - f64::from(row.2.score))
                .sum::<f64>()
                .round() as usize,
            agreement: agreeing as f64 / rows.len() as f64,
            confused: pairs.iter().take(PAIRS).map(confusion).collect(),
            rows: rows.len(),
            classes,
            models,
            conflicts,
        }
    }
}
