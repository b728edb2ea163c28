//! How common each class is.
//!
//! A [`Quantifier`] estimates the shares from a model's probabilities alone; on the same inputs its
//! methods agree with QuaPy's. An [`Audit`] adds true labels for a random sample, and gives
//! intervals that hold however wrong the model is.

mod adjusted;
mod audit;
mod likelihood;
mod matching;
mod order;
mod quanet;
mod quantifier;

pub use adjusted::trust_in_adjustment;
pub use audit::{Audit, Estimate, MIN_LABELLED, Stratum};
pub use order::Order;
pub use quantifier::{MIN_OF_A_CLASS, Method, Priors, Quantifier};

/// Scales `weights` to sum to 1, unless all are 0.
pub fn normalised(mut weights: Vec<f64>) -> Vec<f64> {
    let total: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight = crate::ratio(*weight, total));
    weights
}
