//! A loss: cross-entropy that fades for rows the model already gets right (Lin et al. 2017), so
//! that a rare class is not drowned by the easy rows of a common one.

use textassay_core::{
    Component, Context, Label, Loss, LossInput, LossOutput, Result, bail, log_softmax, options,
};

/// The loss, which is also its own options.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Focal {
    /// How fast easy rows fade. At 0 this is plain cross-entropy.
    gamma: f32,
}

impl Default for Focal {
    fn default() -> Self {
        Self { gamma: 2.0 }
    }
}

impl Component for Focal {
    const NAME: &'static str = "focal";
    const ABOUT: &'static str = "cross-entropy that dwells on the hard rows";
    type Options = Self;

    fn build(focal: Self, _: &Context) -> Result<Self> {
        options::within("gamma", focal.gamma, 0.0..=10.0).map(|()| focal)
    }
}

impl Loss for Focal {
    fn evaluate(&self, input: &LossInput) -> Result<LossOutput> {
        let (mut value, mut gradient) = (0.0, input.logits.clone());
        for ((row, label), weight) in gradient.rows_mut().zip(input.labels).zip(input.weights) {
            let logs = log_softmax(row);
            // First the derivative with respect to each log-probability…
            for (class, &log) in logs.iter().enumerate() {
                let target = match label {
                    Label::Class(right) => f32::from(class == *right),
                    Label::Distribution(probabilities) => probabilities[class],
                    Label::Several(_) => bail!("it does not serve multi-label tasks"),
                };
                let doubt = (-log.exp_m1()).max(1e-12);
                let share = weight * target * doubt.powf(self.gamma);
                value -= f64::from(share * log);
                row[class] = share * (self.gamma * log.exp() * log / doubt - 1.0);
            }
            // …and then back through the softmax.
            let total: f32 = row.iter().sum();
            row.iter_mut().zip(logs).for_each(|(slope, log)| *slope -= total * log.exp());
        }
        Ok(LossOutput {
            value,
            weight: input.weights.iter().copied().map(f64::from).sum(),
            gradient,
        })
    }
}

textassay_core::register!(Loss, Focal);
#[cfg(feature = "loadable")]
textassay_plugins::export!(Loss: Focal);
