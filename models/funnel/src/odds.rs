//! Between logits, probabilities and targets, for either kind of task.

use serde::{Deserialize, Serialize};
use textassay_core::{Example, Matrix, Target, TaskKind};

/// No single model may rule a class out more firmly than this.
const LEAST: f32 = 1e-5;

/// What a row's logits mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Odds {
    /// The classes compete, and their probabilities sum to 1.
    Joint,
    /// Each logit is the log odds of its own class.
    Separate,
}

impl Odds {
    pub fn of(examples: &[Example]) -> Self {
        let is_several = |example: &Example| matches!(example.target, Target::Several(_));
        if examples.iter().any(is_several) { Self::Separate } else { Self::Joint }
    }

    pub fn probabilities(self, logits: &[f32]) -> Vec<f32> {
        let kind = if self == Self::Joint { TaskKind::One } else { TaskKind::Several };
        kind.probabilities(logits, 1.0)
    }

    /// The logits that stand for each row of `probabilities`.
    pub fn logits(self, probabilities: &Matrix) -> Matrix {
        let log = |p: f32| p.max(LEAST).ln();
        let mut logits = probabilities.clone();
        for value in logits.rows_mut().flatten() {
            *value = match self {
                Self::Joint => log(*value),
                Self::Separate => log(*value) - log(1.0 - *value),
            };
        }
        logits
    }
}

/// The probability that an example asks for each class. An anchor asks for none of its own.
pub fn wanted(example: &Example, classes: usize) -> Option<Vec<f32>> {
    match &example.target {
        Target::Class(class) => Some((0..classes).map(|c| f32::from(c == *class)).collect()),
        Target::Distribution(each) | Target::Several(each) => Some(each.clone()),
        Target::Anchor(_) => None,
    }
}

/// The share of the examples' weight that each class has.
pub fn shares(examples: &[Example], classes: usize) -> Vec<f32> {
    let (mut sums, mut total) = (vec![0.0; classes], f64::MIN_POSITIVE);
    for example in examples {
        let Some(wanted) = wanted(example, classes) else { continue };
        sums.iter_mut().zip(wanted).for_each(|(sum, p)| *sum += f64::from(example.weight * p));
        total += f64::from(example.weight);
    }
    sums.into_iter().map(|sum| (sum / total).clamp(0.0, 1.0) as f32).collect()
}
