//! The matrix product, with bias and GELU applied while a tile is still in the first-level cache.
//!
//! Each output is one chain of steps along the depth, however the work is divided. In f32 a step
//! is a multiply-add; [`super::int8`] runs the same loops with four bytes in the place of a float.

mod tile;

use rayon::prelude::*;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};
use tile::Block;

use super::panels::{Line, PANEL, Panels};
use super::view::{Canvas, View};

/// The rows of a register tile.
pub const TILE: usize = 6;

/// The most rows in a task.
const TASK_ROWS: usize = 96 * TILE;

/// The steps below which a task is not divided.
const TASK_WORK: usize = 1 << 24;

/// The lines of a panel that are kept in the second-level cache while every row passes them.
const DEPTH: usize = 768;

/// What is done to a product on its way out.
#[derive(Clone, Copy, Default)]
pub struct Finish<'a> {
    /// Added to each row.
    pub bias: Option<&'a [f32]>,
    /// Whether GELU follows.
    pub gelu: bool,
}

/// What turns integer sums into floats.
#[derive(Clone, Copy)]
pub struct Scales<'a> {
    /// The integer that each column's sums start from, as the bits of a float.
    pub starts: &'a [f32],
    /// A factor for each row.
    pub rows: &'a [f32],
    /// A factor for each column.
    pub columns: &'a [f32],
}

/// `left × right`.
pub fn product(left: View, right: &Panels, finish: Finish) -> Vec<f32> {
    // SAFETY: `product_into` writes the whole canvas.
    unsafe { Canvas::paint(left.rows, right.columns, |out| product_into(left, right, finish, out)) }
}

/// Fills `out` with `left × right`.
pub fn product_into(left: View, right: &Panels, finish: Finish, out: Canvas) {
    Task::new(left, right, finish, None, out).divide(&|task| task.dispatch());
}

/// `left × right`, where `block` makes each run of `widths` columns of `right`. A block is used at
/// once, while it is still in the cache.
pub fn product_by_blocks(
    left: View,
    widths: &[usize],
    block: impl Fn(usize) -> Panels + Sync,
    finish: Finish,
) -> Vec<f32> {
    let columns = widths.iter().sum();
    let fill = |mut out: Canvas| {
        let part = |&width| (columns - out.columns(), out.take_columns(width));
        let parts = Vec::from_iter(widths.iter().map(part));
        parts.into_par_iter().enumerate().for_each(|(index, (first, out))| {
            let bias = finish.bias.map(|bias| &bias[first..]);
            product_into(left, &block(index), Finish { bias, ..finish }, out)
        })
    };
    // SAFETY: the parts cover the canvas, and `product_into` writes all of each.
    unsafe { Canvas::paint(left.rows, columns, fill) }
}

/// A product, or a rectangle of one.
pub struct Task<'a> {
    left: View<'a>,
    right: &'a Panels,
    finish: Finish<'a>,
    scales: Option<Scales<'a>>,
    /// The row and column of the product at which `out` starts.
    corner: (usize, usize),
    out: Canvas<'a>,
}

impl SimdOp for Task<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        self.run(
            isa,
            #[inline(always)]
            |left, right, sum| isa.f32().mul_add(left, right, sum),
        )
    }
}

impl<'a> Task<'a> {
    /// The task of writing `left × right` into a canvas.
    pub fn new(
        left: View<'a>,
        right: &'a Panels,
        finish: Finish<'a>,
        scales: Option<Scales<'a>>,
        out: Canvas<'a>,
    ) -> Self {
        assert_eq!((left.rows, left.columns), (out.rows(), right.depth));
        assert_eq!(right.columns, out.columns());
        Self { left, right, finish, scales, corner: (0, 0), out }
    }

    /// Shares the task among threads, in whole tiles and panels.
    pub fn divide(mut self, run: &(impl Fn(Task) + Sync)) {
        let (rows, columns, corner) = (self.out.rows(), self.out.columns(), self.corner);
        let out = if rows > TASK_ROWS {
            let half = (rows / 2).next_multiple_of(TILE);
            self.corner.0 += half;
            self.out.take_rows(half)
        } else if columns > PANEL && rows.max(32) * columns * self.right.depth > TASK_WORK {
            let half = (columns / 2).next_multiple_of(PANEL);
            self.corner.1 += half;
            self.out.take_columns(half)
        } else {
            return run(self);
        };
        let first = Self { corner, out, ..self };
        rayon::join(|| first.divide(run), || self.divide(run));
    }

    /// Writes all of the task's output. `step` takes left, right and the sum so far.
    #[inline(always)]
    pub fn run<I: Isa>(mut self, isa: I, step: impl Fn(I::F32, I::F32, I::F32) -> I::F32 + Copy) {
        let (lanes, depth) = (isa.f32().len(), self.right.depth);
        // AVX-512 and NEON have 32 registers; the rest have 16.
        let roomy = lanes == 16 || cfg!(target_arch = "aarch64");
        let tiles = self.out.rows().div_ceil(TILE);
        for first in (0..self.out.columns()).step_by(PANEL) {
            let (end, absolute) = (self.out.columns().min(first + PANEL), self.corner.1 + first);
            let bias = Line::padded(self.finish.bias.map_or(&[], |bias| &bias[absolute..]));
            let (start, scales) = match self.scales {
                Some(Scales { starts, columns, .. }) => (
                    Line::padded(&starts[absolute..]),
                    Some([Line::padded(&columns[absolute..]), bias]),
                ),
                None => (bias, None),
            };
            for from in (0..depth).step_by(DEPTH) {
                let lines = &self.right.lines[absolute / PANEL * depth + from..];
                let (lines, ahead) = lines.split_at(DEPTH.min(depth - from));
                let last = from + DEPTH >= depth;
                let block = Block {
                    lines,
                    depth: from,
                    start: (from == 0).then_some(&start),
                    scales: scales.as_ref().filter(|_| last),
                    gelu: self.finish.gelu && last,
                };
                // Weights come from main memory, so each tile asks for a share of the next block.
                let share = lines.len().div_ceil(tiles).min(32);
                let mut ahead = ahead[..ahead.len().min(lines.len())].chunks(share);
                for row in (0..self.out.rows()).step_by(TILE) {
                    for line in ahead.next().unwrap_or_default() {
                        line.0.chunks(16).for_each(|part| isa.f32().prefetch(part.as_ptr()));
                    }
                    let mut column = first;
                    while column < end {
                        column += if roomy && end - column > 2 * lanes {
                            self.tile::<I, 4>(isa, step, &block, row, column)
                        } else {
                            self.tile::<I, 2>(isa, step, &block, row, column)
                        };
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rten_simd::SimdUnaryOp;
    use rten_simd::isa::GenericIsa;
    use rten_vecmath::Gelu;

    use super::*;
    use crate::testing::{assert_close, noise};

    fn with<I: Isa>(isa: I, left: View, right: &Panels, finish: Finish) -> Vec<f32> {
        let fill = |out: Canvas| Task::new(left, right, finish, None, out).eval(isa);
        // SAFETY: a task writes its whole canvas.
        unsafe { Canvas::paint(left.rows, right.columns, fill) }
    }

    #[test]
    fn every_instruction_set_multiplies_every_shape() {
        for (rows, depth, columns) in [(1, 1, 1), (7, 800, 70), (13, 33, 161), (600, 200, 200)] {
            let (a, b, bias) =
                (noise(1, rows * depth), noise(2, columns * depth), noise(3, columns));
            let (a, b) = (View::new(&a, depth), View::new(&b, depth));
            let expected: Vec<f32> = (0..rows * columns)
                .map(|i| (a.row(i / columns), b.row(i % columns), bias[i % columns]))
                .map(|(a, b, bias)| bias + a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>())
                .map(|x| Gelu {}.scalar_eval(x))
                .collect();
            let (b, finish) = (Panels::of_transposed(b), Finish { bias: Some(&bias), gelu: true });
            assert_close(&product(a, &b, finish), &expected, 1e-4);
            assert_close(&with(GenericIsa::new(), a, &b, finish), &expected, 1e-4);
            #[cfg(target_arch = "x86_64")]
            if let Some(isa) = rten_simd::isa::Avx2Isa::new() {
                assert_close(&with(isa, a, &b, finish), &expected, 1e-4);
            }
        }
    }
}
