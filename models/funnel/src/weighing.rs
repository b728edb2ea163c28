//! Weights for a sum of logits. With one term that is a calibration, and with several a blend.

use textassay_core::{Example, Matrix, log_softmax};

use crate::odds::{Odds, wanted};

/// How hard a weight is pulled to its start: as by a few rows, so that it decides where rows are few.
const PULL: f64 = 2.0;
/// A weight keeps this share of its start. On a handful of rows, held-out answers can run against
/// the truth by chance, and a weight of 0 would erase all that the model had learned.
const FLOOR: f64 = 0.05;
const NEWTON_STEPS: usize = 50;
const HALVINGS: i32 = 20;
const SWEEPS: usize = 500;

/// The sum of `terms`, which have one shape, each times its weight.
pub fn sum(terms: &[Matrix], weights: &[f32]) -> Matrix {
    let mut sum = Matrix::zeros(terms[0].len(), terms[0].columns());
    for (term, weight) in terms.iter().zip(weights) {
        sum.rows_mut().flatten().zip(term.values()).for_each(|(sum, x)| *sum += weight * x);
    }
    sum
}

/// The weights under which the [`sum`] of `terms`, with a row for each example, has the least log
/// loss. Without evidence they stay at `start`.
pub fn fit(terms: &[Matrix], examples: &[&Example], odds: Odds, start: &[f32]) -> Vec<f32> {
    let problem = Problem { terms, examples, odds, start };
    let mut best = problem.at(start.to_vec());
    for _ in 0..NEWTON_STEPS {
        let step = problem.newton_step(&best);
        let moved = |halvings: i32| {
            let each = best.weights.iter().zip(&step);
            problem.at(each.map(|(w, step)| w + *step as f32 / 2f32.powi(halvings)).collect())
        };
        if step.iter().all(|step| step.abs() < 1e-3) {
            break;
        }
        match (0..HALVINGS).map(moved).find(|point| point.loss < best.loss) {
            Some(better) => best = better,
            None => break,
        }
    }
    best.weights
}

struct Problem<'a> {
    terms: &'a [Matrix],
    examples: &'a [&'a Example],
    odds: Odds,
    start: &'a [f32],
}

/// The loss at some weights, with its first and second derivatives.
struct Point {
    weights: Vec<f32>,
    loss: f64,
    slope: Vec<f64>,
    curvature: Vec<Vec<f64>>,
}

impl Problem<'_> {
    fn at(&self, weights: Vec<f32>) -> Point {
        let (logits, count) = (sum(self.terms, &weights), weights.len());
        let away = || weights.iter().zip(self.start).map(|(w, start)| f64::from(w - start));
        let pull = |i| (0..count).map(|j| if i == j { PULL } else { 0.0 }).collect();
        let mut point = Point {
            loss: away().map(|away| PULL * away * away / 2.0).sum(),
            slope: away().map(|away| PULL * away).collect(),
            curvature: (0..count).map(pull).collect(),
            weights,
        };
        for (at, (example, logits)) in self.examples.iter().zip(logits.rows()).enumerate() {
            let Some(wanted) = wanted(example, logits.len()) else { continue };
            let terms: Vec<&[f32]> = self.terms.iter().map(|term| term.row(at)).collect();
            match self.odds {
                Odds::Joint => point.add(logits, &wanted, example.weight, |i, c| terms[i][c]),
                // Each class is a choice of its own, between no and yes.
                Odds::Separate => (0..logits.len()).for_each(|c| {
                    let (logits, wanted) = ([0.0, logits[c]], [1.0 - wanted[c], wanted[c]]);
                    point.add(&logits, &wanted, example.weight, |i, yes| [0.0, terms[i][c]][yes]);
                }),
            }
        }
        point
    }

    /// The step to the least of the quadratic model that the floors allow, by coordinate descent.
    fn newton_step(&self, Point { weights, slope, curvature, .. }: &Point) -> Vec<f64> {
        let mut step = vec![0.0; weights.len()];
        for i in (0..SWEEPS).flat_map(|_| 0..weights.len()) {
            let bent: f64 = curvature[i].iter().zip(&step).map(|(c, step)| c * step).sum();
            let lowest = FLOOR * f64::from(self.start[i]) - f64::from(weights[i]);
            step[i] = (step[i] - (slope[i] + bent) / curvature[i][i]).max(lowest);
        }
        step
    }
}

impl Point {
    /// Adds one choice among `logits`, to which term `i` gives `term(i, choice)`.
    fn add(
        &mut self,
        logits: &[f32],
        wanted: &[f32],
        weight: f32,
        term: impl Fn(usize, usize) -> f32,
    ) {
        let (logs, weight) = (log_softmax(logits), f64::from(weight));
        let given: Vec<f64> = logs.iter().map(|&log| f64::from(log).exp()).collect();
        let term = |i, choice| f64::from(term(i, choice));
        let mean = |i| given.iter().enumerate().map(|(c, p)| p * term(i, c)).sum();
        let means: Vec<f64> = (0..self.weights.len()).map(mean).collect();
        for (c, (&given, &wanted)) in given.iter().zip(wanted).enumerate() {
            self.loss -= weight * f64::from(wanted * logs[c]);
            for (i, mean) in means.iter().enumerate() {
                let own = weight * (term(i, c) - mean);
                self.slope[i] -= f64::from(wanted) * own;
                for (j, mean) in means.iter().enumerate() {
                    self.curvature[i][j] += given * own * (term(j, c) - mean);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use textassay_core::random::{RngExt, generator};
    use textassay_core::{Row, Target};

    use super::*;

    fn noise(seed: u64) -> Matrix {
        let mut random = generator(seed);
        Matrix::new(3, (0..3000).map(|_| random.random_range(-3.0..3.0)).collect()).unwrap()
    }

    /// The weights that are found for targets which `truth` made.
    fn recovered(odds: Odds, truth: &[f32], start: &[f32]) -> Vec<f32> {
        let terms: Vec<_> = (0..truth.len() as u64).map(noise).collect();
        let example =
            |logits| Example::new(Row::default(), Target::Distribution(odds.probabilities(logits)));
        let examples: Vec<_> = sum(&terms, truth).rows().map(example).collect();
        fit(&terms, &Vec::from_iter(&examples), odds, start)
    }

    #[test]
    fn the_weights_that_made_the_targets_are_found() {
        let truth = [0.3, 0.0, 1.5];
        for odds in [Odds::Joint, Odds::Separate] {
            let found = recovered(odds, &truth, &[1.0, 0.0, 1.0]);
            assert!(found.iter().zip(truth).all(|(a, b)| (a - b).abs() < 0.02), "{found:?}");
        }
    }

    #[test]
    fn contrary_evidence_neither_turns_nor_erases_a_model() {
        let found = recovered(Odds::Joint, &[-1.0], &[1.0]);
        assert!((f64::from(found[0]) - FLOOR).abs() < 1e-3, "{found:?}");
    }

    #[test]
    fn without_rows_the_weights_stay() {
        assert_eq!(fit(&[Matrix::zeros(0, 2)], &[], Odds::Joint, &[0.5]), [0.5]);
    }
}
