//! How near a model's numbers are to the true ones.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::bootstrap;

/// The measures of a regression.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fit {
    /// Pearson's correlation; `None` if either side is the same in every row.
    pub pearson: Option<f64>,
    /// Spearman's, which is that of the ranks.
    pub spearman: Option<f64>,
    /// By how much a number is off, on average.
    pub mean_absolute_error: f64,
    /// The root of the mean squared error.
    pub root_mean_squared_error: f64,
    /// The mean absolute error of always predicting the median true value.
    pub baseline_error: f64,
    /// 95% intervals for the first four, by name. One that the rows cannot give is missing.
    pub intervals: BTreeMap<String, [f64; 2]>,
}

impl Fit {
    /// There must be a row.
    pub fn of(given: &[f64], truth: &[f64]) -> Self {
        // A resample keeps the ranks of the whole, which spares sorting it.
        let (given_ranks, true_ranks) = (ranks(given), ranks(truth));
        let measure = |rows: &[usize]| {
            let mean = |term: fn(f64) -> f64| {
                rows.iter().map(|&row| term(given[row] - truth[row])).sum::<f64>()
                    / rows.len() as f64
            };
            let correlations =
                [pearson(given, truth, rows), pearson(&given_ranks, &true_ranks, rows)];
            (correlations, [mean(f64::abs), mean(|error| error * error).sqrt()])
        };
        let intervals = bootstrap(truth.len(), |rows| {
            let (correlations, errors) = measure(rows);
            [correlations.map(Option::unwrap_or_default), errors].concat()
        });
        let names = ["pearson", "spearman", "mean_absolute_error", "root_mean_squared_error"];
        let intervals =
            names.iter().zip(intervals).filter_map(|(name, it)| Some((name.to_string(), it?)));
        let ([pearson, spearman], [mean_absolute_error, root_mean_squared_error]) =
            measure(&Vec::from_iter(0..truth.len()));
        let median = *truth.to_vec().select_nth_unstable_by(truth.len() / 2, f64::total_cmp).1;
        let baseline_error =
            truth.iter().map(|it| (it - median).abs()).sum::<f64>() / truth.len() as f64;
        let intervals = intervals.collect();
        Self {
            pearson,
            spearman,
            mean_absolute_error,
            root_mean_squared_error,
            baseline_error,
            intervals,
        }
    }
}

/// Over some `rows` of both.
fn pearson(a: &[f64], b: &[f64], rows: &[usize]) -> Option<f64> {
    // Measured from the first row, equal numbers differ by exactly nothing.
    let pairs = || rows.iter().map(|&row| [a[row] - a[rows[0]], b[row] - b[rows[0]]]);
    let means = [0, 1].map(|side| pairs().map(|pair| pair[side]).sum::<f64>() / rows.len() as f64);
    let [both, first, second] = pairs().fold([0.0; 3], |[both, first, second], [a, b]| {
        let (a, b) = (a - means[0], b - means[1]);
        [both + a * b, first + a * a, second + b * b]
    });
    (first * second > 0.0).then(|| (both / (first * second).sqrt()).clamp(-1.0, 1.0))
}

/// Equal values share the mean of their ranks.
fn ranks(values: &[f64]) -> Vec<f64> {
    let (mut order, mut ranks, mut below) =
        (Vec::from_iter(0..values.len()), vec![0.0; values.len()], 0);
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    for tied in order.chunk_by(|&a, &b| values[a] == values[b]) {
        tied.iter().for_each(|&row| ranks[row] = below as f64 + tied.len() as f64 / 2.0);
        below += tied.len();
    }
    ranks
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::assert_near;

    #[test]
    fn it_agrees_with_scipy_despite_ties() {
        let fit = Fit::of(&[1.0, 2.0, 2.0, 4.0, 9.0], &[2.0, 1.0, 3.0, 3.0, 5.0]);
        assert_near(fit.pearson.unwrap(), 0.8718025680, 1e-9);
        assert_near(fit.spearman.unwrap(), 0.7631578947, 1e-9);
        let errors = [fit.mean_absolute_error, fit.root_mean_squared_error, fit.baseline_error];
        assert_eq!(errors, [1.6, 2.0, 1.0]);
    }

    #[test]
    fn a_side_that_never_varies_has_no_correlation() {
        let fit = Fit::of(&[0.1; 3], &[1.0, 2.0, 3.0]);
        assert_eq!((fit.pearson, fit.spearman, fit.intervals.get("pearson")), (None, None, None));
    }
}
