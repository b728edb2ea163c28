//! The rows that have both an answer and a true label.

use std::collections::{BTreeMap, BTreeSet};

use textassay_core::{Classes, Matrix, Result, TaskKind, anyhow, ensure, names};
use textassay_corpus::Corpus;
use textassay_measures::reciprocal_rank;

use super::EvaluateOptions;
use crate::scored::{ScoredColumns, classes_of};

/// Enough unknown labels to show what is wrong, even if the column is the text.
const MAX_UNKNOWN: usize = 5;

/// One entry a row in each list. A label is its classes, in rising order.
pub struct GoldRows {
    pub truth: Vec<Vec<usize>>,
    pub labels: Vec<Vec<usize>>,
    pub confidence: Vec<f32>,
    pub probabilities: Matrix,
    /// `None` for a row that has none of the classes.
    reciprocal_ranks: Vec<Option<f64>>,
    /// The rows that have an answer, and a blank true label.
    pub unlabelled: usize,
    /// The true labels that are not a class's name, each with the class that it was taken for.
    pub read_as: BTreeMap<String, String>,
}

impl GoldRows {
    pub fn read(
        corpus: &Corpus,
        scored: &ScoredColumns,
        kind: TaskKind,
        options: &EvaluateOptions,
    ) -> Result<Self> {
        let gold = corpus.field(&options.gold)?;
        let column = gold.column;
        ensure!(
            corpus.columns()[column] != format!("{}_label", scored.prefix()),
            "`{}` is the model's own answer; give `gold=` the column of true labels",
            corpus.columns()[column]
        );
        let classes = scored.classes();
        let ignored: BTreeSet<String> = options.ignore.iter().map(|it| Classes::key(it)).collect();
        let mut rows = Self {
            truth: Vec::new(),
            labels: Vec::new(),
            confidence: Vec::new(),
            probabilities: Matrix::zeros(0, classes.names().len()),
            reciprocal_ranks: Vec::new(),
            unlabelled: 0,
            read_as: BTreeMap::new(),
        };
        let (mut first_unknown, mut unknown, mut unknown_rows) = (None, BTreeSet::new(), 0);
        for record in corpus.records()? {
            let record = record?;
            let Some(answer) = scored.answer(&record)? else { continue };
            let record = gold.lifted(&record);
            let cell = record.cell(column);
            let key = Classes::key(&cell);
            rows.unlabelled += usize::from(key.is_empty());
            if key.is_empty() || ignored.contains(&key) {
                continue;
            }
            let truth = match kind {
                TaskKind::Several => classes_of(classes, &record, column),
                _ => classes.read(&cell).map(|class| vec![class]),
            };
            match truth {
                Ok(truth) => {
                    let name = truth.first().map(|&class| &classes.names()[class]);
                    let is_other =
                        |name: &&String| kind != TaskKind::Several && Classes::key(name) != key;
                    rows.read_as.extend(name.filter(is_other).map(|name| (key, name.clone())));
                    rows.reciprocal_ranks.push(reciprocal_rank(&answer.probabilities, &truth));
                    rows.truth.push(truth);
                    rows.labels.push(answer.labels);
                    rows.confidence.push(answer.confidence);
                    rows.probabilities.push(&answer.probabilities);
                }
                Err(error) => {
                    first_unknown.get_or_insert_with(|| {
                        format!("{}: the true label {error}", record.place())
                    });
                    unknown_rows += 1;
                    if unknown.len() < MAX_UNKNOWN {
                        unknown.insert(format!(
                            "`{}`",
                            cell.trim().chars().take(30).collect::<String>()
                        ));
                    }
                }
            }
        }
        if let Some(first) = first_unknown {
            let all = format!(
                ", and {unknown_rows} rows have labels such as {}",
                names::list(&Vec::from_iter(unknown))
            );
            return Err(anyhow!(
                "{first}{}; say what each means with `alias=LABEL=CLASS` or `task=`, or leave its rows out with `ignore=LABEL`",
                if unknown_rows > 1 { &all } else { "" }
            ));
        }
        ensure!(
            !rows.truth.is_empty(),
            "{}: no row has both a label and a true label",
            corpus.name()
        );
        Ok(rows)
    }

    pub fn len(&self) -> usize {
        self.truth.len()
    }

    /// Whether each row's whole label is right.
    pub fn right(&self) -> Vec<bool> {
        self.truth.iter().zip(&self.labels).map(|(truth, label)| truth == label).collect()
    }

    /// One class's probability on each row, and whether the row has the class.
    pub fn against_the_rest(&self, class: usize) -> (Vec<f32>, Vec<bool>) {
        let rows = self.probabilities.rows().zip(&self.truth);
        rows.map(|(probabilities, truth)| (probabilities[class], truth.contains(&class))).unzip()
    }

    /// Over the rows at these positions that have a true class, if any has.
    pub fn mean_reciprocal_rank(&self, positions: &[usize]) -> Option<f64> {
        let (mut sum, mut count) = (0.0, 0usize);
        for rank in positions.iter().filter_map(|&row| self.reciprocal_ranks[row]) {
            sum += rank;
            count += 1;
        }
        (count > 0).then(|| sum / count as f64)
    }

    /// The share of the rows that have the most common true label.
    pub fn most_common_share(&self) -> f64 {
        let mut sorted: Vec<_> = self.truth.iter().collect();
        sorted.sort_unstable();
        let most = sorted.chunk_by(|a, b| a == b).map(<[_]>::len).max().unwrap_or(0);
        most as f64 / self.len() as f64
    }
}
