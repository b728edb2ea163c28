//! The matrix product in 8-bit integers.
//!
//! A few of a transformer's channels are far larger than the rest, and would leave the rest only a
//! few levels. So each row, of the weights and of the activations alike, is first rotated by a
//! Hadamard transform, which spreads those channels evenly and keeps every dot product. Each row
//! then gets a scale of its own, so that it does not depend on its batch.

use rayon::prelude::*;

use super::dot::Dot;
use super::gemm::{Finish, Scales, Task};
use super::hadamard::{BLOCK, rotate, rotated_length};
use super::panels::Panels;
use super::vector::{ROWS, largest_magnitude, vectorized};
use super::view::{Canvas, View};

/// A weight matrix in int8.
pub struct Quantized {
    dot: Dot,
    panels: Panels,
    scales: Vec<f32>,
    /// What cancels the offset of the activations, for each output.
    starts: Vec<f32>,
}

/// Rotated rows, in bytes. Four of those travel as the bits of one float.
struct Bytes {
    words: Vec<f32>,
    scales: Vec<f32>,
}

impl Quantized {
    /// `weight` is `[outputs, inputs]`.
    pub fn new(weight: View, dot: Dot) -> Self {
        let bytes = Bytes::of(weight, dot.weight_limit(), 0);
        let start = |row: usize| {
            let row: &[i8] = bytemuck::cast_slice(bytes.view().row(row));
            let sum = vectorized(
                #[inline(always)]
                || row.iter().map(|&x| i32::from(x)).sum::<i32>(),
            );
            f32::from_bits(sum.wrapping_mul(-i32::from(dot.offset())) as u32)
        };
        let starts = (0..weight.rows).map(start).collect();
        Self { dot, panels: Panels::of_transposed(bytes.view()), starts, scales: bytes.scales }
    }

    /// `input × weightᵀ`.
    pub fn product(&self, input: View, finish: Finish) -> Vec<f32> {
        let bytes = Bytes::of(input, 127.0, self.dot.offset());
        let scales = Scales { starts: &self.starts, rows: &bytes.scales, columns: &self.scales };
        let fill = |out: Canvas| {
            let task = Task::new(bytes.view(), &self.panels, finish, Some(scales), out);
            task.divide(&|task| self.dot.run(task))
        };
        // SAFETY: the tasks write the whole canvas.
        unsafe { Canvas::paint(input.rows, self.panels.columns, fill) }
    }
}

impl Bytes {
    /// Each row is scaled to reach `limit`, rounded, and raised by `offset`.
    fn of(matrix: View, limit: f32, offset: u8) -> Self {
        let length = rotated_length(matrix.columns);
        let (mut words, mut scales) =
            (vec![0.0f32; matrix.rows * length / 4], vec![0.0; matrix.rows]);
        let blocks = bytemuck::cast_slice_mut(&mut words).par_chunks_mut(ROWS * length);
        blocks.zip(scales.par_chunks_mut(ROWS)).enumerate().for_each(|(block, (bytes, scales))| {
            let mut rotated = vec![0.0; length];
            vectorized(
                #[inline(always)]
                || {
                    for (row, (bytes, scale)) in bytes.chunks_mut(length).zip(scales).enumerate() {
                        rotate(matrix.row(block * ROWS + row), &mut rotated);
                        *scale = round(&rotated, limit, offset, bytes);
                    }
                },
            )
        });
        Self { words, scales }
    }

    fn view(&self) -> View<'_> {
        View::new(&self.words, self.words.len() / self.scales.len())
    }
}

/// Writes rotated `values` as bytes, and returns what a byte's unit stands for: NaN, unless all are finite.
#[inline(always)]
fn round(values: &[f32], limit: f32, offset: u8, bytes: &mut [u8]) -> f32 {
    // Floats of this size are whole, so adding it rounds, and leaves the result in the low bits.
    const WHOLE: f32 = (3 << 22) as f32;
    let scale = largest_magnitude(values).max(1e-30) / limit;
    let (factor, shift) = (scale.recip(), WHOLE + f32::from(offset));
    for (byte, value) in bytes.iter_mut().zip(values) {
        *byte = (value * factor + shift).to_bits() as u8;
    }
    // The rotation has spread a NaN or an infinity over its whole block.
    if values.iter().step_by(BLOCK).all(|value| value.is_finite()) { scale } else { f32::NAN }
}

#[cfg(test)]
mod tests {
    use super::super::gemm::product;
    use super::*;
    use crate::testing::{noise, relative_error};

    #[test]
    fn every_instruction_set_stays_near_f32_despite_an_outlier() {
        for (rows, depth, columns) in [(5, 20, 3), (7, 384, 70), (40, 3200, 130)] {
            let (mut input, weight) = (noise(1, rows * depth), noise(2, columns * depth));
            input[..depth].fill(0.0);
            input.chunks_mut(depth).skip(1).for_each(|row| row[3] = 2.0 * (depth as f32).sqrt());
            let (input, weight) = (View::new(&input, depth), View::new(&weight, depth));
            let finish = Finish { bias: Some(&noise(3, columns)), gelu: true };
            let expected = product(input, &Panels::of_transposed(weight), finish);
            for dot in Dot::available() {
                let found = Quantized::new(weight, dot).product(input, finish);
                let error = relative_error(&found, &expected);
                assert!(error < 0.025, "{depth}: {error}");
            }
        }
    }

    #[test]
    fn a_value_that_is_not_finite_spoils_its_own_outputs_and_no_others() {
        const DEPTH: usize = 300;
        for (at, bad) in [(0, f32::NAN), (255, f32::INFINITY), (299, f32::NAN)] {
            let (mut input, mut weight) = (noise(1, 2 * DEPTH), noise(2, 3 * DEPTH));
            (input[at], weight[2 * DEPTH + at]) = (bad, bad);
            for (dot, gelu) in Dot::available().flat_map(|it| [(it, false), (it, true)]) {
                let found = Quantized::new(View::new(&weight, DEPTH), dot)
                    .product(View::new(&input, DEPTH), Finish { bias: None, gelu });
                let finite = Vec::from_iter(found.iter().map(|value| value.is_finite()));
                assert_eq!(finite, [false, false, false, true, true, false], "{bad} at {at}");
            }
        }
    }
}
