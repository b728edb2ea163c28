//! The loss of a regression.

use textassay_core::{
    Component, Context, Loss, LossInput, LossOutput, NoOptions, Result, register,
};

use super::Term;

/// Its name.
pub const SQUARED_ERROR: &str = "squared-error";

struct SquaredError;

register!(Loss, SquaredError);

impl Component for SquaredError {
    const NAME: &'static str = SQUARED_ERROR;
    const ABOUT: &'static str = "half the squared difference from a number; for regression";
    type Options = NoOptions;

    fn build(_: NoOptions, _: &Context) -> Result<Self> {
        Ok(Self)
    }
}

impl Loss for SquaredError {
    fn evaluate(&self, input: &LossInput) -> Result<LossOutput> {
        let mut output = LossOutput { value: 0.0, weight: 0.0, gradient: input.logits.clone() };
        for ((row, label), &weight) in
            output.gradient.rows_mut().zip(input.labels).zip(input.weights)
        {
            let Term { target, .. } = Term::cross_entropy(label, row.len());
            for (slope, target) in row.iter_mut().zip(target) {
                let error = *slope - target;
                output.value += f64::from(weight) * f64::from(error).powi(2) / 2.0;
                *slope = weight * error;
            }
            output.weight += f64::from(weight);
        }
        Ok(output)
    }
}
