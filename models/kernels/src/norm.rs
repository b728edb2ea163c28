//! Dropout, residual and layer norm in one pass over each row.

use rayon::prelude::*;
use rten_simd::SimdOp;
use rten_vecmath::{Sum, SumSquareSub};

use super::dropout::Mask;
use super::vector::{ROWS, add_to, sum, vectorized};
use super::view::{Canvas, View};

/// `layer_norm(dropout(input) + residual)`.
#[derive(Clone, Copy)]
pub struct AddNorm<'a> {
    /// What dropout applies to.
    pub input: View<'a>,
    /// What is added to it.
    pub residual: View<'a>,
    /// A factor for each column.
    pub weight: &'a [f32],
    /// Added to the variance.
    pub epsilon: f32,
    /// The dropout, in training.
    pub mask: Option<Mask>,
}

impl AddNorm<'_> {
    /// Writes a row with mean 0 and variance 1, and returns the factor that scaled it.
    #[inline(always)]
    fn standardize(&self, row: usize, out: &mut [f32]) -> f32 {
        let (input, residual) = (self.input.row(row), self.residual.row(row));
        if let Some(mask) = self.mask {
            out.copy_from_slice(input);
            mask.apply(row, out);
            add_to(out, residual);
        } else {
            out.iter_mut().zip(input).zip(residual).for_each(|((out, a), b)| *out = a + b);
        }
        let count = out.len() as f32;
        let mean = Sum::new(out).dispatch() / count;
        let variance = SumSquareSub::new(out, mean).dispatch() / count;
        let factor = (variance + self.epsilon).sqrt().recip();
        out.iter_mut().for_each(|x| *x = (*x - mean) * factor);
        factor
    }

    /// The normalised rows, plus `bias`.
    pub fn forward(&self, bias: &[f32]) -> Vec<f32> {
        let View { rows, columns, .. } = self.input;
        let fill = |mut canvas: Canvas| {
            let blocks: Vec<_> = (0..rows)
                .step_by(ROWS)
                .map(|first| (first, canvas.take_rows(ROWS.min(rows - first))))
                .collect();
            blocks.into_par_iter().for_each(|(first, mut block)| {
                let mut values = vec![0.0; columns];
                vectorized(
                    #[inline(always)]
                    || {
                        for row in 0..block.rows() {
                            self.standardize(first + row, &mut values);
                            for ((x, weight), bias) in values.iter_mut().zip(self.weight).zip(bias)
                            {
                                *x = *x * weight + bias;
                            }
                            block.write(row, 0, &values);
                        }
                    },
                )
            });
        };
        // SAFETY: the blocks cover the canvas, and each row is written whole.
        unsafe { Canvas::paint(rows, columns, fill) }
    }

    /// The gradients of the input, the residual, the weight and the bias.
    pub fn backward(&self, gradient: View) -> [Vec<f32>; 4] {
        let View { rows, columns, .. } = gradient;
        let (mut inputs, mut residuals) = (vec![0.0; rows * columns], vec![0.0; rows * columns]);
        let blocks =
            inputs.par_chunks_mut(ROWS * columns).zip(residuals.par_chunks_mut(ROWS * columns));
        let parts: Vec<_> = blocks
            .enumerate()
            .map(|(block, (inputs, residuals))| {
                let (mut weight, mut bias) = (vec![0.0; columns], vec![0.0; columns]);
                let rows = inputs.chunks_mut(columns).zip(residuals.chunks_mut(columns));
                vectorized(
                    #[inline(always)]
                    || {
                        for (row, (input, residual)) in (block * ROWS..).zip(rows) {
                            add_to(&mut bias, gradient.row(row));
                            self.backward_row(row, gradient.row(row), input, residual, &mut weight);
                        }
                    },
                );
                (weight, bias)
            })
            .collect();
        let (mut weight, mut bias) = (vec![0.0; columns], vec![0.0; columns]);
        for part in parts {
            add_to(&mut weight, &part.0);
            add_to(&mut bias, &part.1);
        }
        [inputs, residuals, weight, bias]
    }

    #[inline(always)]
    fn backward_row(
        &self,
        row: usize,
        gradient: &[f32],
        input: &mut [f32],
        residual: &mut [f32],
        weight: &mut [f32],
    ) {
        // `input` holds the standardised row until it is needed for its own gradient.
        let factor = self.standardize(row, input);
        for ((total, gradient), x) in weight.iter_mut().zip(gradient).zip(&*input) {
            *total += gradient * x;
        }
        for ((out, gradient), weight) in residual.iter_mut().zip(gradient).zip(self.weight) {
            *out = gradient * weight;
        }
        let count = input.len() as f32;
        let mean = Sum::new(residual).dispatch() / count;
        let along = sum(residual, input, |gradient, x| gradient * x) / count;
        for (gradient, x) in residual.iter_mut().zip(input.iter_mut()) {
            *gradient = (*gradient - mean - *x * along) * factor;
            *x = *gradient;
        }
        if let Some(mask) = self.mask {
            mask.apply(row, input);
        }
    }
}
