//! What one pass gathers about the corpus, or about one of its groups.

use std::collections::BTreeMap;

use textassay_core::Matrix;
use textassay_core::random::derive;
use textassay_measures::prevalence::{Method, Quantifier, Stratum};

use super::sheet::SheetRow;
use crate::scored::Answer;

/// The methods that need every row's probabilities get a random sample of about this many numbers,
/// and of no fewer than `MIN_KEPT_ROWS` rows.
const KEPT_NUMBERS: usize = 200_000;
const MIN_KEPT_ROWS: usize = 10_000;

#[derive(Default)]
pub struct Part {
    pub rows: usize,
    /// Rows by the classes in their label.
    pub counts: Vec<usize>,
    kept: Option<Matrix>,
    /// By the stratum that an audit was drawn within.
    cells: BTreeMap<String, Cell>,
}

#[derive(Default)]
struct Cell {
    rows: usize,
    /// Sums over the rows.
    probabilities: Vec<f64>,
    confidence: f64,
    /// The model's answer, and the true classes.
    labelled: Vec<(Answer, Vec<usize>)>,
    skipped: usize,
}

/// Something that is true or false of a row.
#[derive(Clone, Copy)]
pub enum Question {
    /// Is it of this class? The model need not have it.
    Class(usize),
    /// Is its label right?
    Right,
}

impl Part {
    pub fn add(&mut self, answer: &Answer, stratum: &str, audited: Option<&SheetRow>) {
        let classes = answer.probabilities.len();
        self.counts.resize(classes, 0);
        answer.labels.iter().for_each(|&class| self.counts[class] += 1);
        self.rows += 1;

        let kept = self.kept.get_or_insert_with(|| Matrix::zeros(0, classes));
        if kept.len() < (KEPT_NUMBERS / classes).max(MIN_KEPT_ROWS) {
            kept.push(&answer.probabilities);
        } else {
            let lot = (derive(0, "kept", &[self.rows as u64]) % self.rows as u64) as usize;
            if lot < kept.len() {
                kept.row_mut(lot).copy_from_slice(&answer.probabilities);
            }
        }

        let cell = self.cells.entry(stratum.to_owned()).or_default();
        cell.rows += 1;
        cell.probabilities.resize(classes, 0.0);
        let sums = cell.probabilities.iter_mut().zip(&answer.probabilities);
        sums.for_each(|(sum, &probability)| *sum += f64::from(probability));
        cell.confidence += f64::from(answer.confidence);
        if let Some(row) = audited {
            cell.labelled.extend(row.truth.clone().map(|truth| (answer.clone(), truth)));
            cell.skipped += usize::from(row.is_skipped);
        }
    }

    pub fn labelled(&self) -> usize {
        self.cells.values().map(|cell| cell.labelled.len()).sum()
    }

    pub fn skipped(&self) -> usize {
        self.cells.values().map(|cell| cell.skipped).sum()
    }

    /// The shares by one method. The two plain ones take in every row, and hold for multi-label.
    pub fn estimate(&self, method: Method, quantifier: &Quantifier) -> Option<Vec<f64>> {
        let sum = |class: usize| match method {
            Method::Cc => self.counts[class] as f64,
            _ => self.cells.values().map(|cell| cell.probabilities[class]).sum(),
        };
        if method > Method::Pcc {
            return quantifier.estimate(method, self.kept.as_ref()?);
        }
        Some((0..self.counts.len()).map(|class| sum(class) / self.rows as f64).collect())
    }

    pub fn strata(&self, question: Question) -> Vec<Stratum> {
        let judged = |(answer, truth): &(Answer, Vec<usize>)| match question {
            Question::Class(class) => {
                (answer.probabilities.get(class).copied().unwrap_or(0.0), truth.contains(&class))
            }
            Question::Right => (answer.confidence, answer.labels == *truth),
        };
        let stratum = |cell: &Cell| {
            let sum = match question {
                Question::Class(class) => cell.probabilities.get(class).copied().unwrap_or(0.0),
                Question::Right => cell.confidence,
            };
            Stratum {
                rows: cell.rows,
                predicted: sum / cell.rows as f64,
                labelled: cell.labelled.iter().map(judged).collect(),
                skipped: cell.skipped,
            }
        };
        self.cells.values().map(stratum).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kept_rows_are_few_and_come_from_the_whole_of_a_sorted_corpus() {
        let mut part = Part::default();
        for row in 0..300_000 {
            let class = usize::from(row >= 225_000);
            let probabilities = vec![1.0 - class as f32, class as f32];
            part.add(&Answer { labels: vec![class], confidence: 1.0, probabilities }, "", None);
        }
        let (kept, quantifier) = (part.kept.as_ref().unwrap(), Quantifier::default());
        assert_eq!(kept.values().len(), KEPT_NUMBERS);
        assert!((quantifier.estimate(Method::Cc, kept).unwrap()[1] - 0.25).abs() < 0.005);
        assert_eq!(part.estimate(Method::Cc, &quantifier).unwrap(), [0.75, 0.25]);
    }
}
