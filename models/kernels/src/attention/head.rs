//! One head's attention for one sequence.

use std::ops::Range;

use super::{Asking, Attention, Bias, Sight};
use crate::bf16::Factor::{Plain, Transposed};
use crate::bf16::{Factor, Right};
use crate::gemm::{Finish, TILE};
use crate::vector::{add_to, softmax, sum, vectorized};
use crate::view::{Canvas, View};

/// The queries whose scores are held at once in the forward pass.
const QUERIES: usize = 4 * TILE;

/// Where keys are hidden, those that so many queries see are packed at once.
const STRETCH: usize = 3 * QUERIES;

/// With fewer keys, rounding them to bf16 takes longer than it saves.
const MANY_KEYS: usize = 64;

pub struct Head<'a> {
    pub of: &'a Attention<'a>,
    pub sequence: &'a Asking,
    pub head: usize,
}

/// Some keys, in the forms that scores are made from.
struct Keys {
    /// The position of the first.
    first: usize,
    transposed: Right,
    /// For a disentangled bias: the first row of its tables that these keys need,
    first_row: usize,
    /// the offsets' keys from there on, transposed too,
    offset_keys: Option<Right>,
    /// and for each offset's query, its score with each key.
    offset_scores: Option<Vec<f32>>,
}

/// The entries of a table by offset for some `keys`, as seen from this `position`.
fn at_offsets<T>(table: &[T], position: usize, keys: Range<usize>) -> &[T] {
    &table[table.len() / 2 + keys.start - position..][..keys.len()]
}

impl Head<'_> {
    /// The head's own columns of some `rows` of a matrix, whose heads may be fewer.
    fn own<'a>(&self, matrix: View<'a>, rows: Range<usize>) -> View<'a> {
        let size = self.of.size();
        let first = self.head / (self.of.queries.columns / matrix.columns) * size;
        matrix.part(rows, first..first + size)
    }

    /// The queries that ask, the keys and the values.
    fn parts(&self) -> [View<'_>; 3] {
        let (of, Asking { queries, keys, .. }) = (self.of, self.sequence);
        [(of.queries, queries), (of.keys, keys), (of.values, keys)]
            .map(|(matrix, rows)| self.own(matrix, rows.clone()))
    }

    fn right(&self, factor: Factor) -> Right {
        Right::new(factor, self.of.dot.filter(|_| self.sequence.keys.len() >= MANY_KEYS))
    }

    /// The products of `queries` and `keys`, times the scale.
    fn scores(&self, queries: View, keys: &Right) -> Vec<f32> {
        let mut scaled = Vec::with_capacity(queries.rows * queries.columns);
        vectorized(
            #[inline(always)]
            || {
                for row in 0..queries.rows {
                    scaled.extend(queries.row(row).iter().map(|x| x * self.of.scale));
                }
            },
        );
        keys.product(Plain(View::new(&scaled, queries.columns)), Finish::default())
    }

    /// The `seen` ones of `keys`, for the queries at these `positions`.
    fn prepare(&self, keys: View, seen: Range<usize>, positions: Range<usize>) -> Keys {
        let transposed = self.right(Transposed(keys.part(seen.clone(), 0..keys.columns)));
        let (first, first_row, offset_keys, offset_scores) = (seen.start, 0, None, None);
        let mut found = Keys { first, transposed, first_row, offset_keys, offset_scores };
        if let Bias::Disentangled { keys, queries, rows } = self.of.bias {
            let row = |position, key| at_offsets(rows, position, key..key + 1)[0];
            let rows = row(positions.start, seen.end - 1)..row(positions.end - 1, seen.start) + 1;
            found.first_row = rows.start;
            found.offset_keys =
                keys.map(|keys| self.right(Transposed(self.own(keys, rows.clone()))));
            found.offset_scores =
                queries.map(|queries| self.scores(self.own(queries, rows), &found.transposed));
        }
        found
    }

    /// A row of weights for each of `queries`, the first of which has this `position`.
    fn weights(&self, position: usize, queries: View, keys: &Keys) -> Vec<f32> {
        let (count, mut scores) =
            (keys.transposed.columns(), self.scores(queries, &keys.transposed));
        let with_offsets =
            keys.offset_keys.as_ref().map(|table| (self.scores(queries, table), table.columns()));
        for (query, row) in scores.chunks_mut(count).enumerate() {
            let (at, held) = (position + query, keys.first..keys.first + count);
            match self.of.bias {
                Bias::None => {}
                Bias::Offsets(offsets) => vectorized(
                    #[inline(always)]
                    || add_to(row, at_offsets(offsets.row(self.head), at, held)),
                ),
                Bias::Disentangled { rows, .. } => {
                    let rows = at_offsets(rows, at, held).iter().map(|row| row - keys.first_row);
                    if let Some((scores, columns)) = &with_offsets {
                        let own = &scores[query * columns..];
                        row.iter_mut().zip(rows.clone()).for_each(|(score, at)| *score += own[at]);
                    }
                    if let Some(scores) = &keys.offset_scores {
                        for (key, (score, at)) in row.iter_mut().zip(rows).enumerate() {
                            *score += scores[at * count + key];
                        }
                    }
                }
            }
            let seen = self.of.sight.keys(at..at + 1, keys.first + count);
            let (start, end) = (seen.start - keys.first, seen.end - keys.first);
            softmax(&mut row[start..end]);
            row[..start].fill(0.0);
            row[end..].fill(0.0);
        }
        scores
    }

    /// Applies dropout to `weights`, whose rows are for all the keys, and begin at query number `first`.
    fn drop_out(&self, first: usize, weights: &mut [f32]) {
        let (Some(mask), Asking { queries, keys, .. }) = (self.of.mask, self.sequence) else {
            return;
        };
        vectorized(
            #[inline(always)]
            || {
                for (query, row) in (queries.start + first..).zip(weights.chunks_mut(keys.len())) {
                    mask.apply(query * self.of.heads + self.head, row);
                }
            },
        )
    }

    pub fn forward(&self, mut out: Canvas) {
        let ([queries, keys, values], position) = (self.parts(), self.sequence.position);
        let is_whole = self.of.sight == Sight::ALL || self.of.mask.is_some();
        let stretch = if is_whole { queries.rows } else { STRETCH };
        for start in (0..queries.rows).step_by(stretch) {
            let end = queries.rows.min(start + stretch);
            let positions = position + start..position + end;
            let sight = if is_whole { Sight::ALL } else { self.of.sight };
            let seen = sight.keys(positions.clone(), keys.rows);
            let values = self.right(Plain(values.part(seen.clone(), 0..values.columns)));
            let keys = self.prepare(keys, seen, positions);
            for first in (start..end).step_by(QUERIES) {
                let block = queries.part(first..end.min(first + QUERIES), 0..queries.columns);
                let mut weights = self.weights(position + first, block, &keys);
                self.drop_out(first, &mut weights);
                let weights = Plain(View::new(&weights, keys.transposed.columns()));
                values.product_into(weights, Finish::default(), out.take_rows(block.rows));
            }
        }
    }

    pub fn backward(&self, gradient: View, [mut for_queries, for_keys, for_values]: [Canvas; 3]) {
        let ([queries, keys, values], position) = (self.parts(), self.sequence.position);
        let (length, scale, plain) = (keys.rows, self.of.scale, Finish::default());
        let transposed_product = |left: &[f32], right: View, out: Canvas| {
            self.right(Plain(right)).product_into(Transposed(View::new(left, length)), plain, out);
        };

        let prepared = self.prepare(keys, 0..length, position..position + queries.rows);
        let mut weights = self.weights(position, queries, &prepared);
        let mut scores = self.right(Transposed(values)).product(Plain(gradient), plain);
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
        let (before, asking) =
            (for_queries.take_rows(position), for_queries.take_rows(queries.rows));
        self.right(Plain(keys)).product_into(Plain(View::new(&scores, length)), plain, asking);
        let zeros = vec![0.0; keys.columns];
        for mut silent in [before, for_queries] {
            (0..silent.rows()).for_each(|row| silent.write(row, 0, &zeros));
        }
    }
}
