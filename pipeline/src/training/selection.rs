//! Which rows a student learns from, and which of them take its teacher's label.

use serde::{Deserialize, Serialize};
use textassay_core::{Matrix, argmax};
use textassay_corpus::{Draw, Texts};
use textassay_measures::lead_of;

/// A sample that `max_share` limits still has this many rows, if the corpus does.
const MIN_SAMPLE: usize = 2000;

#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Select {
    pub rule: Rule,
    pub share: Option<f64>,
    /// Whether selected rows take the teacher's probabilities, and not only its label.
    pub soft: bool,
    /// The sample is a random one that keeps within these three, about.
    pub max_rows: usize,
    pub max_share: f64,
    pub max_tokens: Option<u64>,
    /// With fewer distinct rows, the step is left out.
    pub min_rows: usize,
    /// The share of the sample that the student does not learn from, and is weighed on.
    pub held_back: f64,
}

impl Default for Select {
    fn default() -> Self {
        Self {
            rule: Rule::PerClass,
            share: None,
            soft: false,
            max_rows: 50_000,
            max_share: 1.0,
            max_tokens: None,
            min_rows: 100,
            held_back: 0.0,
        }
    }
}

impl Select {
    /// The sample, before any limit on tokens.
    pub fn draw(&self, texts: &Texts, seed: u64) -> Draw {
        let by_share = (self.max_share * texts.corpus.len() as f64).ceil() as usize;
        texts.draw(self.max_rows.min(by_share.max(MIN_SAMPLE)), seed)
    }
}

/// Which rows take the teacher's label.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// Every row.
    All,
    /// For each class, the surest `share` of the rows that the teacher puts in it.
    PerClass,
    /// For each class, the `share` of all rows that lean to it most. Assumes balanced classes.
    Percentile,
}

/// For each row, the class that it is labelled with, if any.
pub fn sure_labels(logits: &Matrix, rule: Rule, share: f64) -> Vec<Option<usize>> {
    let lead = |row: usize, class: usize| lead_of(logits.row(row), class);
    let predicted: Vec<usize> = logits.rows().map(argmax).collect();
    let mut labels: Vec<Option<usize>> = vec![None; logits.len()];
    for class in 0..logits.columns() {
        let candidates =
            (0..logits.len()).filter(|&row| rule == Rule::Percentile || predicted[row] == class);
        let mut ranked: Vec<(f32, usize)> = candidates.map(|row| (lead(row, class), row)).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        // The allowance keeps 0.15 × 100 from counting as more than 15.
        let taken = (share * ranked.len() as f64 - 1e-9).ceil() as usize;
        for (own_lead, row) in ranked.into_iter().take(taken) {
            if labels[row].is_none_or(|other| own_lead > lead(row, other)) {
                labels[row] = Some(class);
            }
        }
    }
    labels
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(labels: &[Option<usize>], class: usize) -> usize {
        labels.iter().filter(|&&label| label == Some(class)).count()
    }

    /// A hundred rows, ever more positive, of which the last five are positive.
    fn skewed() -> Matrix {
        Matrix::new(2, (0..100).flat_map(|row| [0.0, row as f32 - 94.5]).collect()).unwrap()
    }

    #[test]
    fn a_rare_class_gets_only_rows_that_the_teacher_puts_in_it() {
        let labels = sure_labels(&skewed(), Rule::PerClass, 0.4);
        assert_eq!((count(&labels, 0), count(&labels, 1)), (38, 2));
        assert_eq!((labels[0], labels[97], labels[98]), (Some(0), None, Some(1)));
    }

    #[test]
    fn percentiles_take_both_tails_whatever_the_balance() {
        let labels = sure_labels(&skewed(), Rule::Percentile, 0.15);
        assert_eq!((&labels[..15], &labels[85..]), (&[Some(0); 15][..], &[Some(1); 15][..]));
        assert_eq!(labels.iter().flatten().count(), 30);
    }

    #[test]
    fn any_number_of_classes_is_served_and_a_contested_row_goes_to_its_best() {
        let logits =
            Matrix::new(3, vec![5.0, 0.0, 0.0, 1.0, 0.0, 0.5, 0.0, 3.0, 0.0, 0.0, 0.0, 2.0])
                .unwrap();
        assert_eq!(sure_labels(&logits, Rule::PerClass, 0.5), [Some(0), None, Some(1), Some(2)]);
        for rule in [Rule::All, Rule::Percentile] {
            assert_eq!(sure_labels(&logits, rule, 1.0), [Some(0), Some(0), Some(1), Some(2)]);
        }
    }
}
