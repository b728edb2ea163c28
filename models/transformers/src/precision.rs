//! Which arithmetic each job gets.

use burn::tensor::FloatDType;
use textassay_core::{Matrix, Result, bail};

use crate::batches::pick;
use crate::checkpoint::{Config, Family};
use crate::device::Opened;
use crate::inference::logits;
use crate::model::Classifier;
use crate::ops::Kernels;
use crate::options::Precision;
use textassay_kernels::dot::Dot;

/// The gap between the best two logits below which fewer bits might change the label. It is about
/// five times the typical error of that gap in int8.
const NEAR_TIE: f32 = 0.25;

/// The kernels for reading and for training.
pub struct Plan {
    pub reading: Kernels,
    /// What reads the near-ties again, if anything does.
    second_reading: Option<Kernels>,
    pub training: Kernels,
}

impl Plan {
    pub fn new(precision: Precision, device: &Opened, config: &Config) -> Result<Self> {
        const F32: Kernels = Kernels::Plain(FloatDType::F32);
        let (reading, second_reading, training) = match (precision, device.is_cpu()) {
            (Precision::Auto, true) if suits_int8(config) && Dot::best().is_fast() => {
                (Kernels::Int8, Some(Kernels::Fused), Kernels::Packed)
            }
            (Precision::Auto | Precision::F32, true) => {
                (Kernels::exact(&device.device), None, Kernels::Packed)
            }
            (Precision::Int8, true) => (Kernels::Int8, None, Kernels::Packed),
            (Precision::Auto, false) => {
                let [reading, training] = [false, true].map(|x| Kernels::Plain(device.half(x)));
                (reading, (reading != F32).then_some(F32), training)
            }
            (Precision::F32, false) => (F32, None, F32),
            (Precision::Int8, false) => {
                bail!("int8 runs only on the CPU; use `device=cpu`, or another precision")
            }
        };
        Ok(Self { reading, second_reading, training })
    }

    /// One row of logits for each sequence.
    pub fn read(&self, model: &Classifier, sequences: &[&[u32]]) -> Result<Matrix> {
        let mut found = logits(model, sequences, self.reading)?;
        if let Some(kernels) = self.second_reading {
            let unsure: Vec<_> =
                (0..found.len()).filter(|&row| !is_clear(found.row(row))).collect();
            let exact = logits(model, &pick(sequences, &unsure), kernels)?;
            for (row, exact) in unsure.into_iter().zip(exact.rows()) {
                found.row_mut(row).copy_from_slice(exact);
            }
        }
        Ok(found)
    }
}

/// A narrow model gains little from int8, and RoBERTa's error in it reaches past [`NEAR_TIE`].
fn suits_int8(config: &Config) -> bool {
    config.width >= 256 && matches!(config.family, Family::DistilBert | Family::Bert)
}

/// Whether one class leads by a margin. f16 can overflow, and then none does.
fn is_clear(logits: &[f32]) -> bool {
    let best = logits[textassay_core::argmax(logits)];
    logits.iter().all(|logit| logit.is_finite())
        && logits.iter().filter(|&&logit| logit > best - NEAR_TIE).count() == 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_finite_lead_is_clear() {
        assert!(is_clear(&[-1.0, -1.1, 0.0]));
        for logits in
            [[-1.0, -0.1, 0.0], [2.0, 0.0, 2.0], [f32::NAN, 0.0, 9.0], [0.0, 0.0, f32::INFINITY]]
        {
            assert!(!is_clear(&logits), "{logits:?}");
        }
    }
}
