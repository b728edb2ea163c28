//! Self-attention over packed sequences, one task for each sequence and head.

use std::ops::Range;

use rayon::prelude::*;
use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use super::dropout::Mask;
use super::gemm::{Finish, TILE, product, product_into};
use super::panels::{Panels, transpose};
use super::vector::{add_to, sum, vectorized};
use super::view::{Canvas, View};

/// The queries whose scores are held at once in the forward pass.
const QUERIES: usize = 4 * TILE;

/// Attention of each sequence to itself.
#[derive(Clone, Copy)]
pub struct Attention<'a> {
    /// `[tokens, 3 × width]`: queries, keys and values side by side.
    pub input: View<'a>,
    /// The tokens of each sequence.
    pub spans: &'a [Range<usize>],
    /// The heads that the width is divided among.
    pub heads: usize,
    /// Whether only the first token of each sequence asks, and so has a row in the output.
    pub first_only: bool,
    /// Dropout of the weights. Its row for a query is `token × heads + head`.
    pub mask: Option<Mask>,
    /// T5's form, which has no backward pass: scores are not scaled, and gain their head's bias for
    /// the key's offset from the query. A head has a row, with offset 0 in the middle.
    pub offsets: Option<View<'a>>,
}

/// One head of one sequence.
struct Head<'a> {
    of: &'a Attention<'a>,
    span: Range<usize>,
    head: usize,
}

impl Attention<'_> {
    fn width(&self) -> usize {
        self.input.columns / 3
    }

    fn queries(&self, span: &Range<usize>) -> usize {
        if self.first_only { 1 } else { span.len() }
    }

    /// `[queries, width]`.
    pub fn forward(&self) -> Vec<f32> {
        let rows = self.spans.iter().map(|span| self.queries(span)).sum();
        let fill = |mut canvas: Canvas| {
            let mut tasks = Vec::new();
            for span in self.spans {
                let mut rows = canvas.take_rows(self.queries(span));
                for head in 0..self.heads {
                    let out = rows.take_columns(self.width() / self.heads);
                    tasks.push((Head { of: self, span: span.clone(), head }, out));
                }
            }
            tasks.into_par_iter().for_each(|(head, out)| head.forward(out));
        };
        // SAFETY: the heads, which divide the width, cover the canvas, and each fills its part.
        unsafe { Canvas::paint(rows, self.width(), fill) }
    }

    /// The gradient of the input. The weights are computed again, not kept.
    pub fn backward(&self, gradient: View) -> Vec<f32> {
        let size = self.width() / self.heads;
        let fill = |mut canvas: Canvas| {
            let (mut tasks, mut first) = (Vec::new(), 0);
            for span in self.spans {
                let mut rows = canvas.take_rows(span.len());
                let mut thirds = [(); 3].map(|()| rows.take_columns(self.width()));
                let queries = first..first + self.queries(span);
                first = queries.end;
                for head in 0..self.heads {
                    let gradient = gradient.part(queries.clone(), head * size..(head + 1) * size);
                    let out = thirds.each_mut().map(|third| third.take_columns(size));
                    tasks.push((Head { of: self, span: span.clone(), head }, gradient, out));
                }
            }
            tasks.into_par_iter().for_each(|(head, gradient, out)| head.backward(gradient, out));
        };
        let tokens = self.spans.iter().map(Range::len).sum();
        // SAFETY: as in `forward`, for each third.
        unsafe { Canvas::paint(tokens, 3 * self.width(), fill) }
    }
}

impl Head<'_> {
    /// The queries that ask, the keys and the values.
    fn parts(&self) -> [View<'_>; 3] {
        let size = self.of.width() / self.of.heads;
        let asking = self.span.start..self.span.start + self.of.queries(&self.span);
        [(0, asking), (1, self.span.clone()), (2, self.span.clone())].map(|(third, rows)| {
            let first = third * self.of.width() + self.head * size;
            self.of.input.part(rows, first..first + size)
        })
    }

    /// The transposed keys, scaled so that their product with a query is a score.
    fn scaled(&self, keys: View) -> Panels {
        let scale = (keys.columns as f32).sqrt().recip();
        let mut panels = Panels::of_transposed(keys);
        if self.of.offsets.is_some() {
            return panels;
        }
        vectorized(
            #[inline(always)]
            || {
                for line in &mut panels.lines {
                    line.0.iter_mut().for_each(|x| *x *= scale);
                }
            },
        );
        panels
    }

    /// A row of weights for each of `queries`, the first of which is number `first`.
    fn weights(&self, first: usize, queries: View, keys: &Panels) -> Vec<f32> {
        let mut scores = product(queries, keys, Finish::default());
        for (query, row) in (first..).zip(scores.chunks_mut(keys.columns)) {
            if let Some(offsets) = self.of.offsets {
                let biases = &offsets.row(self.head)[offsets.columns / 2 - query..][..row.len()];
                vectorized(
                    #[inline(always)]
                    || add_to(row, biases),
                );
            }
            Softmax::new_mut(row).dispatch();
        }
        scores
    }

    /// Applies dropout to the rows of `weights`, the first of which is query number `first`.
    fn drop_out(&self, first: usize, weights: &mut [f32]) {
        let Some(mask) = self.of.mask else { return };
        vectorized(
            #[inline(always)]
            || {
                for (token, row) in
                    (self.span.start + first..).zip(weights.chunks_mut(self.span.len()))
                {
                    mask.apply(token * self.of.heads + self.head, row);
                }
            },
        )
    }

    fn forward(&self, mut out: Canvas) {
        let [queries, keys, values] = self.parts();
        let (keys, values) = (self.scaled(keys), Panels::of(values));
        for first in (0..queries.rows).step_by(QUERIES) {
            let block = queries.part(first..queries.rows.min(first + QUERIES), 0..queries.columns);
            let mut weights = self.weights(first, block, &keys);
            self.drop_out(first, &mut weights);
            let weights = View::new(&weights, keys.columns);
            product_into(weights, &values, Finish::default(), out.take_rows(block.rows));
        }
    }

    fn backward(&self, gradient: View, [mut for_queries, for_keys, for_values]: [Canvas; 3]) {
        let [queries, keys, values] = self.parts();
        let (length, plain) = (self.span.len(), Finish::default());
        let scale = (keys.columns as f32).sqrt().recip();
        let transposed_product = |left: &[f32], right: View, out: Canvas| {
            let left = transpose(View::new(left, length));
            product_into(View::new(&left, right.rows), &Panels::of(right), plain, out);
        };

        let mut weights = self.weights(0, queries, &self.scaled(keys));
        let mut scores = product(gradient, &Panels::of_transposed(values), plain);
        self.drop_out(0, &mut scores);
        vectorized(
            #[inline(always)]
            || {
                for (scores, weights) in scores.chunks_mut(length).zip(weights.chunks(length)) {
                    let mean = sum(scores, weights, |score, weight| score * weight);
                    for (score, weight) in scores.iter_mut().zip(weights) {
                        *score = (*score - mean) * weight * scale;
                    }
                }
            },
        );
        self.drop_out(0, &mut weights);
        transposed_product(&weights, gradient, for_values);
        transposed_product(&scores, queries, for_keys);
        let asking = for_queries.take_rows(queries.rows);
        product_into(View::new(&scores, length), &Panels::of(keys), plain, asking);
        let zeros = vec![0.0; keys.columns];
        (0..for_queries.rows()).for_each(|row| for_queries.write(row, 0, &zeros));
    }
}
