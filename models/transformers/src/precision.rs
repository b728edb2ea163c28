//! Which arithmetic each job gets.

use textassay_core::{Matrix, Result, TokenCount, bail};

use crate::batches::pick;
use crate::device::{Opened, Span};
use crate::model::Blueprint;
use crate::ops::{Kernels, Mixed};
use crate::options::Precision;
use crate::window::Input;
use textassay_kernels::dot::{Dot, PairDot};

/// The kernels for reading and for training.
pub struct Plan {
    pub reading: Kernels,
    /// What reads the near-ties again, if anything does.
    second_reading: Option<Kernels>,
    pub training: Kernels,
}

impl Plan {
    pub fn new(precision: Precision, device: &Opened, model: &Blueprint) -> Result<Self> {
        let exact = device.exact();
        let int8 = suits_int8(model) && Dot::best().is_fast();
        // Training has not been checked with the 7-bit weights of plain AVX2.
        let mixed =
            Mixed { bf16: PairDot::fast(), int8: int8 && Dot::best().weight_limit() == 127.0 };
        let fastest =
            if mixed == Mixed::default() { Kernels::Packed } else { Kernels::Mixed(mixed) };
        let (reading, second_reading, training) = match (precision, device.is_cpu()) {
            (Precision::Auto, true) if int8 => (Kernels::Int8, Some(Kernels::Fused), fastest),
            (Precision::Auto, true) => (exact, None, fastest),
            (Precision::F32, _) => (exact, None, exact),
            (Precision::Int8, true) => (Kernels::Int8, None, fastest),
            (Precision::Auto, false) => {
                let reading =
                    device.half(if model.layout.is_causal { Span::Wide } else { Span::Narrow });
                (reading, (reading != exact).then_some(exact), device.half(Span::Wide))
            }
            (Precision::Int8, false) => {
                bail!("int8 runs only on the CPU; use `device=cpu`, or another precision")
            }
        };
        Ok(Self { reading, second_reading, training })
    }

    /// A row of numbers for each text, and its token counts. A row is read again in f32 if it has
    /// overflowed, or `is_clear` says that fewer bits leave it in doubt.
    pub fn read(
        &self,
        texts: &[Input],
        read: impl Fn(&[Input], Kernels) -> Result<(Matrix, Vec<TokenCount>)>,
        is_clear: impl Fn(&[f32]) -> bool,
    ) -> Result<(Matrix, Vec<TokenCount>)> {
        let (mut found, tokens) = read(texts, self.reading)?;
        let (kernels, unsure) = self.in_doubt(found.rows(), is_clear);
        if !unsure.is_empty() {
            let (exact, _) = read(&pick(texts, &unsure), kernels)?;
            for (row, exact) in unsure.into_iter().zip(exact.rows()) {
                found.row_mut(row).copy_from_slice(exact);
            }
        }
        Ok((found, tokens))
    }

    /// What reads for a second time, and the positions of the `answers` that need it.
    pub fn in_doubt<'a>(
        &self,
        answers: impl Iterator<Item = &'a [f32]>,
        is_clear: impl Fn(&[f32]) -> bool,
    ) -> (Kernels, Vec<usize>) {
        let Some(kernels) = self.second_reading else { return (self.reading, Vec::new()) };
        let stands = |answer: &[f32]| answer.iter().all(|x| x.is_finite()) && is_clear(answer);
        (kernels, answers.enumerate().filter(|it| !stands(it.1)).map(|it| it.0).collect())
    }

    /// Whether one class leads by more than the first reading's error could undo. The margin is five
    /// times the gap's typical error in int8, and above the largest that was seen in f16.
    pub fn has_clear_lead(&self, logits: &[f32]) -> bool {
        let margin = if self.reading == Kernels::Int8 { 0.25 } else { 0.03 };
        let best = logits[textassay_core::argmax(logits)];
        logits.iter().filter(|&&logit| logit > best - margin).count() == 1
    }
}

/// A narrow model gains little from int8.
fn suits_int8(model: &Blueprint) -> bool {
    model.config.width >= 256 && model.layout.suits_int8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_finite_lead_is_not_read_again() {
        let rows = [
            [-1.0, -1.1, 0.0],
            [-1.0, -0.1, 0.0],
            [2.0, 0.0, 2.0],
            [f32::NAN, 0.0, 9.0],
            [0.0, 0.0, f32::INFINITY],
        ];
        let plan = Plan {
            reading: Kernels::Int8,
            second_reading: Some(Kernels::Fused),
            training: Kernels::Fused,
        };
        let read = |texts: &[Input], kernels| {
            let again = vec![[7.0; 3]; texts.len()];
            Ok((
                Matrix::of_rows(3, if kernels == Kernels::Int8 { &rows[..] } else { &again }),
                Vec::new(),
            ))
        };
        let (found, _) = plan.read(&["".into(); 5], read, |row| plan.has_clear_lead(row)).unwrap();
        assert_eq!(found.values(), [&rows[0][..], &[7.0; 12]].concat());
    }
}
