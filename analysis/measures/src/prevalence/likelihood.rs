//! Shares by maximum likelihood (Saerens et al. 2002), and the prior that leads to given ones.

use textassay_core::Matrix;

use super::normalised;

const MAX_ROUNDS: usize = 1000;
const TOLERANCE: f64 = 1e-7;
/// Stands for a probability or a prior of 0, which no evidence could move.
const TINY: f64 = 1e-9;

/// Expectation maximisation, for probabilities that hold where the classes have the shares `prior`.
pub fn maximise(probabilities: &Matrix, prior: &[f64]) -> Vec<f64> {
    maximise_within(probabilities, prior, MAX_ROUNDS)
}

/// The same, stopped after so many `rounds`.
pub fn maximise_within(probabilities: &Matrix, prior: &[f64], rounds: usize) -> Vec<f64> {
    let prior: Vec<f64> = prior.iter().map(|share| share.max(TINY)).collect();
    let mut shares = prior.clone();
    for _ in 0..rounds {
        let next = reweighted(probabilities, &quotients(&shares, &prior));
        if is_settled(&std::mem::replace(&mut shares, next), &shares) {
            break;
        }
    }
    shares
}

/// The prior with which [`maximise`] gives `shares`, by iterative scaling.
pub fn prior_for(probabilities: &Matrix, shares: &[f64]) -> Vec<f64> {
    // Half a row of each class, since a share of 0 fits any prior that is large enough.
    let least = 0.5 / probabilities.len() as f64;
    let shares = normalised(shares.iter().map(|share| share.max(least)).collect());
    let mut prior = shares.clone();
    for _ in 0..MAX_ROUNDS {
        let excess = quotients(&reweighted(probabilities, &quotients(&shares, &prior)), &shares);
        let next = prior.iter().zip(excess).map(|(prior, excess)| (prior * excess).max(TINY));
        let next = normalised(next.collect());
        if is_settled(&std::mem::replace(&mut prior, next), &prior) {
            break;
        }
    }
    prior
}

/// The mean probabilities, once each class's odds are multiplied by its weight.
fn reweighted(probabilities: &Matrix, weights: &[f64]) -> Vec<f64> {
    let mut sums = vec![0.0; weights.len()];
    for row in probabilities.rows() {
        let odds = || row.iter().zip(weights).map(|(&p, weight)| (f64::from(p) + TINY) * weight);
        let scale = odds().sum::<f64>().recip();
        sums.iter_mut().zip(odds()).for_each(|(sum, odds)| *sum += odds * scale);
    }
    normalised(sums)
}

fn quotients(above: &[f64], below: &[f64]) -> Vec<f64> {
    above.iter().zip(below).map(|(above, below)| above / below).collect()
}

fn is_settled(before: &[f64], now: &[f64]) -> bool {
    before.iter().zip(now).all(|(before, now)| (before - now).abs() < TOLERANCE)
}
