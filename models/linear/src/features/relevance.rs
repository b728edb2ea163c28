//! How much a term says of the classes.

use rayon::prelude::*;
use textassay_core::Matrix;

use crate::sparse::{self, Entry};

/// The weight of the rows with a term and without it, by those in a class and out of it.
pub type Table = [[f64; 2]; 2];

/// A score of a term against a class.
pub type Measure = fn(Table) -> f64;

/// Pearson's χ².
pub fn chi2([[a, b], [c, d]]: Table) -> f64 {
    let margins = (a + b) * (c + d) * (a + c) * (b + d);
    if margins > 0.0 { (a + b + c + d) * (a * d - b * c).powi(2) / margins } else { 0.0 }
}

/// In bits.
pub fn mutual_information(table: Table) -> f64 {
    let all: f64 = table.as_flattened().iter().sum();
    let part = |(i, j): (usize, usize)| {
        let expected = (table[i][0] + table[i][1]) * (table[0][j] + table[1][j]) / all;
        if table[i][j] > 0.0 { table[i][j] / all * (table[i][j] / expected).log2() } else { 0.0 }
    };
    [(0, 0), (0, 1), (1, 0), (1, 1)].map(part).iter().sum()
}

/// The size of the log odds ratio. Two imagined rows with the term, shared out as all rows are,
/// keep a rare term from looking decisive for a rare class.
pub fn log_odds([[a, b], [c, d]]: Table) -> f64 {
    let share = (a + c + 1.0) / (a + b + c + d + 2.0);
    let odds = |within: f64, outside: f64| (within + 2.0 * share) / (outside + 2.0 - 2.0 * share);
    (odds(a, b) / odds(c, d)).ln().abs()
}

/// For each of `terms`, its highest score against any class. `answers` has, for each of `rows`, its
/// weight in each class and then its whole weight.
pub fn scores(measure: Measure, rows: &[Vec<Entry>], terms: usize, answers: &Matrix) -> Vec<f64> {
    let classes = answers.columns() - 1;
    let (mut with_term, mut totals) = (vec![0.0; terms * (classes + 1)], vec![0.0; classes + 1]);
    for (row, answer) in rows.iter().zip(answers.rows()) {
        let present: Vec<Entry> = row.iter().map(|&(term, _)| (term, 1.0)).collect();
        sparse::accumulate(&present, answer, &mut with_term);
        totals.iter_mut().zip(answer).for_each(|(total, &part)| *total += f64::from(part));
    }
    let highest = |own: &[f32]| {
        let against = |class: usize| {
            let (a, present) = (f64::from(own[class]), f64::from(own[classes]));
            let (c, absent) = (totals[class] - a, totals[classes] - present);
            // Rounding can take a difference just below zero.
            measure([[a, present - a], [c, absent - c]].map(|row| row.map(|cell| cell.max(0.0))))
        };
        (0..classes).map(against).fold(0.0, f64::max)
    };
    with_term.par_chunks(classes + 1).map(highest).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_term_that_decides_the_class_scores_the_most_and_an_independent_one_nothing() {
        let rows = [vec![(0, 3.0), (1, 1.0)], vec![(0, 1.0)], vec![(1, 2.0)], vec![]];
        let answers = [[1.0, 0.0, 1.0], [1.0, 0.0, 1.0], [0.0, 1.0, 1.0], [0.0, 1.0, 1.0]];
        let answers = Matrix::new(3, answers.concat()).unwrap();
        assert_eq!(scores(chi2, &rows, 3, &answers), [4.0, 0.0, 0.0]);
        assert_eq!(scores(mutual_information, &rows, 3, &answers), [1.0, 0.0, 0.0]);
        assert_eq!(scores(log_odds, &rows, 3, &answers), [9f64.ln(), 0.0, 0.0]);
    }
}
