//! What is known about how far a model's confidence can be trusted.

use serde::{Deserialize, Serialize};

/// A temperature, and the evidence that it was fitted on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// What logits are divided by.
    pub temperature: f32,
    /// Completes the sentence "calibrated on …".
    pub fitted_on: String,
    /// The share of each class among the rows that the model learned from.
    pub prior: Vec<f32>,
    /// The model's answers on labelled rows that it did not learn from. May be empty.
    pub held_back: Vec<HeldBack>,
}

impl Calibration {
    /// Puts the class that was at `positions[i]` at `i`. A class that is left out goes, with its rows.
    pub fn reorder(&mut self, positions: &[usize]) {
        let pick = |values: &[f32]| positions.iter().map(|&position| values[position]).collect();
        self.prior = pick(&self.prior);
        self.held_back.retain_mut(|HeldBack(class, logits)| {
            let Some(now) = positions.iter().position(|it| it == class) else { return false };
            (*class, *logits) = (now, pick(logits));
            true
        });
    }
}

/// One held-out row: its true class, and the logits before the temperature.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeldBack(pub usize, pub Vec<f32>);
