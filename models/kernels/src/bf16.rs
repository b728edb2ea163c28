//! The matrix product with its factors rounded to bf16, and its sums in f32.
//!
//! Two neighbours along the depth travel as the bits of one float, so the loops are those of
//! [`super::gemm`], over half the depth.

use rayon::prelude::*;

use super::dot::PairDot;
use super::gemm::{Finish, Task, product_into};
use super::panels::{Panels, transpose};
use super::vector::{ROWS, vectorized};
use super::view::{Canvas, View};

/// A factor of a product.
#[derive(Clone, Copy)]
pub enum Factor<'a> {
    /// This matrix.
    Plain(View<'a>),
    /// Its transpose.
    Transposed(View<'a>),
}

/// The right factor of several products.
pub struct Right {
    panels: Panels,
    dot: Option<PairDot>,
}

impl Right {
    /// In bf16 if there is a `dot` for that, and else in f32.
    pub fn new(factor: Factor, dot: Option<PairDot>) -> Self {
        let panels = match (factor, dot) {
            (Factor::Plain(right), None) => Panels::of(right),
            (Factor::Transposed(right), None) => Panels::of_transposed(right),
            (Factor::Plain(right), Some(_)) => {
                Panels::of(View::new(&pairs_of_rows(right), right.columns))
            }
            (Factor::Transposed(right), Some(_)) => {
                Panels::of_transposed(View::new(&pairs_in_rows(right), right.columns.div_ceil(2)))
            }
        };
        Self { panels, dot }
    }

    /// Its width.
    pub fn columns(&self) -> usize {
        self.panels.columns
    }

    /// `left` times it.
    pub fn product(&self, left: Factor, finish: Finish) -> Vec<f32> {
        let (Factor::Plain(View { rows, .. }) | Factor::Transposed(View { columns: rows, .. })) =
            left;
        // SAFETY: `product_into` writes the whole canvas.
        unsafe { Canvas::paint(rows, self.columns(), |out| self.product_into(left, finish, out)) }
    }

    /// Fills `out` with that.
    pub fn product_into(&self, left: Factor, finish: Finish, out: Canvas) {
        let right = &self.panels;
        let words = match (left, self.dot) {
            (Factor::Plain(left), None) => return product_into(left, right, finish, out),
            (Factor::Transposed(left), None) => transpose(left),
            (Factor::Plain(left), Some(_)) => pairs_in_rows(left),
            (Factor::Transposed(left), Some(_)) => {
                transpose(View::new(&pairs_of_rows(left), left.columns))
            }
        };
        let left = View::new(&words, right.depth);
        match self.dot {
            Some(dot) => Task::new(left, right, finish, None, out).divide(&|task| dot.run(task)),
            None => product_into(left, right, finish, out),
        }
    }
}

/// `left × right`, for a right factor that is used once.
pub fn product(left: Factor, right: Factor, finish: Finish, dot: Option<PairDot>) -> Vec<f32> {
    Right::new(right, dot).product(left, finish)
}

/// Both rounded to the nearest bf16, or to the even one of two.
#[inline(always)]
fn pair(first: f32, second: f32) -> f32 {
    let rounded = |bits: u32| bits.wrapping_add(0x7fff + (bits >> 16 & 1));
    f32::from_bits(rounded(first.to_bits()) >> 16 | rounded(second.to_bits()) & 0xffff_0000)
}

/// A matrix of so many rows and columns, each row of which `fill` writes.
#[inline(always)]
fn by_row(rows: usize, columns: usize, fill: impl Fn(usize, &mut [f32]) + Sync) -> Vec<f32> {
    let mut words = vec![0.0; rows * columns];
    words.par_chunks_mut(ROWS * columns).enumerate().for_each(|(block, words)| {
        vectorized(
            #[inline(always)]
            || {
                for (row, words) in words.chunks_mut(columns).enumerate() {
                    fill(block * ROWS + row, words);
                }
            },
        )
    });
    words
}

/// Half as many columns. An odd one out is paired with zero.
fn pairs_in_rows(matrix: View) -> Vec<f32> {
    by_row(
        matrix.rows,
        matrix.columns.div_ceil(2),
        #[inline(always)]
        |row, words| {
            let (pairs, rest) = matrix.row(row).as_chunks::<2>();
            for (word, [first, second]) in words.iter_mut().zip(pairs) {
                *word = pair(*first, *second);
            }
            if let [last] = rest {
                words[pairs.len()] = pair(*last, 0.0);
            }
        },
    )
}

/// The same, with half as many rows.
fn pairs_of_rows(matrix: View) -> Vec<f32> {
    let zeros = vec![0.0; matrix.columns];
    by_row(
        matrix.rows.div_ceil(2),
        matrix.columns,
        #[inline(always)]
        |row, words| {
            let second = if 2 * row + 1 < matrix.rows { matrix.row(2 * row + 1) } else { &zeros };
            for ((word, first), second) in words.iter_mut().zip(matrix.row(2 * row)).zip(second) {
                *word = pair(*first, *second);
            }
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_close, noise};

    #[test]
    fn it_is_the_product_of_the_rounded_factors_in_every_layout() {
        let rounded = |values: &[f32]| Vec::from_iter(values.iter().map(|&it| pair(0.0, it)));
        for (rows, depth, columns) in [(1, 1, 1), (7, 1601, 70), (13, 34, 161), (600, 200, 200)] {
            let (a, b, bias) =
                (noise(1, rows * depth), noise(2, depth * columns), noise(3, columns));
            let finish = Finish { bias: Some(&bias), gelu: false };
            let both = |a: &[f32], b: &[f32], dot| {
                let (a, b) = (View::new(a, depth), View::new(b, columns));
                let (turned_a, turned_b) = (transpose(a), transpose(b));
                let left = [Factor::Plain(a), Factor::Transposed(View::new(&turned_a, rows))];
                let right = [Factor::Plain(b), Factor::Transposed(View::new(&turned_b, depth))];
                left.map(|left| right.map(|right| product(left, right, finish, dot))).concat()
            };
            let expected = both(&rounded(&a), &rounded(&b), None);
            let dots = PairDot::fast().into_iter().chain([PairDot::PORTABLE]);
            for found in dots.flat_map(|dot| both(&a, &b, Some(dot))).chain(expected.clone()) {
                assert_close(&found, &expected[0], 2e-4);
            }
        }
        let tie = |steps: f32| pair(0.0, 1.0 + steps / 256.0);
        assert_eq!([1.0, 1.1, 3.0].map(tie), [1.0, 1.0 + 1.0 / 128.0, 1.0 + 2.0 / 128.0]);
    }
}
