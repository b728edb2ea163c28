//! What a backbone minimises, as plain numbers.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::Matrix;

/// An objective over logits.
///
/// Everything that it returns is a sum over rows, so a backbone may split a batch, add the parts,
/// and divide by the weight kept (or by 1, if that is less).
pub trait Loss: Send + Sync {
    /// The value and the gradient for one batch.
    fn evaluate(&self, input: &LossInput) -> Result<LossOutput>;
}

/// What a row's logits should say.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Label {
    /// One class, by position.
    Class(usize),
    /// A probability for each class. For regression there is one class, and this is its number.
    Distribution(Vec<f32>),
    /// A probability for each class, each on its own: the logits are independent log odds. A loss
    /// that does not serve multi-label tasks returns an error for it.
    Several(Vec<f32>),
}

/// One batch.
#[derive(Clone, Copy, Debug)]
pub struct LossInput<'a> {
    /// The backbone's answers.
    pub logits: &'a Matrix,
    /// One for each row.
    pub labels: &'a [Label],
    /// One for each row.
    pub weights: &'a [f32],
    /// The share of training that is done, from 0 to 1.
    pub progress: f32,
}

/// A loss's verdict on one batch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LossOutput {
    /// The weighted sum of the rows' losses.
    pub value: f64,
    /// The summed weight of the rows that were not masked out.
    pub weight: f64,
    /// The derivative of `value` with respect to each logit.
    pub gradient: Matrix,
}
