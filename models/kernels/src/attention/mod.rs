//! Attention over packed sequences, one task for each sequence and head.

mod absorbed;
mod head;

use std::ops::Range;

use rayon::prelude::*;

pub use self::absorbed::Absorbed;
use self::head::Head;
use super::dot::PairDot;
use super::dropout::Mask;
use super::view::{Canvas, View};

/// The part that one sequence has in attention.
#[derive(Clone, Debug)]
pub struct Asking {
    /// Its rows of the queries, of which there is at least one.
    pub queries: Range<usize>,
    /// Its rows of the keys and values.
    pub keys: Range<usize>,
    /// The position of its first query. The first key has position 0.
    pub position: usize,
}

/// How far from its own position a query sees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sight {
    /// The earlier keys that it sees.
    pub back: usize,
    /// The later ones.
    pub ahead: usize,
}

impl Sight {
    /// Every key.
    pub const ALL: Self = Self { back: usize::MAX, ahead: usize::MAX };
    /// No later key.
    pub const CAUSAL: Self = Self { ahead: 0, ..Self::ALL };

    /// Which of `count` keys are seen from any of these `positions`.
    pub fn keys(self, positions: Range<usize>, count: usize) -> Range<usize> {
        positions.start.saturating_sub(self.back)
            ..positions.end.saturating_add(self.ahead).min(count)
    }
}

/// What a score gains by its key's offset from the query.
#[derive(Clone, Copy)]
pub enum Bias<'a> {
    /// Nothing.
    None,
    /// A number from its head's row, which has offset 0 in the middle.
    Offsets(View<'a>),
    /// DeBERTa's: the query's product with a key for the offset, and the key's with a query for it.
    Disentangled {
        /// The keys of the offsets, with all their heads.
        keys: Option<View<'a>>,
        /// Their queries.
        queries: Option<View<'a>>,
        /// The row of those for each offset, with offset 0 in the middle. It never rises.
        rows: &'a [usize],
    },
}

/// One layer's attention.
#[derive(Clone, Copy)]
pub struct Attention<'a> {
    /// `[rows, heads × size]`.
    pub queries: View<'a>,
    /// It may have fewer heads, each of which then serves a group of neighbouring ones.
    pub keys: View<'a>,
    /// In the shape of the keys.
    pub values: View<'a>,
    /// Which queries weigh which keys.
    pub sequences: &'a [Asking],
    /// The heads of a query.
    pub heads: usize,
    /// What each product of a query and a key is multiplied by.
    pub scale: f32,
    /// The keys that are not hidden.
    pub sight: Sight,
    /// What is added to the scores.
    pub bias: Bias<'a>,
    /// Dropout of the weights. Its row for a query is `row × heads + head`.
    pub mask: Option<Mask>,
    /// What multiplies in bf16, if the products of long sequences may be rounded so.
    pub dot: Option<PairDot>,
}

impl Attention<'_> {
    fn size(&self) -> usize {
        self.queries.columns / self.heads
    }

    /// A row for each query that asks.
    pub fn forward(&self) -> Vec<f32> {
        let rows = self.sequences.iter().map(|sequence| sequence.queries.len()).sum();
        let fill = |mut canvas: Canvas| {
            let mut tasks = Vec::new();
            for sequence in self.sequences {
                let mut rows = canvas.take_rows(sequence.queries.len());
                for head in 0..self.heads {
                    tasks.push((Head { of: self, sequence, head }, rows.take_columns(self.size())));
                }
            }
            tasks.into_par_iter().for_each(|(head, out)| head.forward(out));
        };
        // SAFETY: the heads, which divide the width, cover the canvas, and each fills its part.
        unsafe { Canvas::paint(rows, self.queries.columns, fill) }
    }

    /// The gradients of the queries, keys and values, side by side. The weights are computed again,
    /// not kept. The sequences must lie end to end and attend to themselves, with as many heads of
    /// keys as of queries, and with no disentangled bias.
    pub fn backward(&self, gradient: View) -> Vec<f32> {
        let (size, width) = (self.size(), self.queries.columns);
        assert!(self.keys.columns == width && !matches!(self.bias, Bias::Disentangled { .. }));
        let fill = |mut canvas: Canvas| {
            let (mut tasks, mut first) = (Vec::new(), 0);
            for sequence in self.sequences {
                let mut rows = canvas.take_rows(sequence.keys.len());
                let mut thirds = [(); 3].map(|()| rows.take_columns(width));
                let queries = first..first + sequence.queries.len();
                first = queries.end;
                for head in 0..self.heads {
                    let gradient = gradient.part(queries.clone(), head * size..(head + 1) * size);
                    let out = thirds.each_mut().map(|third| third.take_columns(size));
                    tasks.push((Head { of: self, sequence, head }, gradient, out));
                }
            }
            tasks.into_par_iter().for_each(|(head, gradient, out)| head.backward(gradient, out));
        };
        let tokens = self.sequences.iter().map(|sequence| sequence.keys.len()).sum();
        // SAFETY: as in `forward`, for each third.
        unsafe { Canvas::paint(tokens, 3 * width, fill) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{noise, relative_error};

    #[test]
    fn long_sequences_in_bf16_stay_near_f32_and_short_ones_are_exact() {
        let values = noise(1, 208 * 90);
        let [queries, keys, values] =
            [0, 30, 60].map(|first| View::new(&values, 90).part(0..208, first..first + 30));
        let sequences =
            &[0..7, 7..208].map(|keys| Asking { queries: keys.clone(), keys, position: 0 });
        let (heads, scale, bias, mask) = (2, 0.7, Bias::None, None);
        for sight in [Sight::ALL, Sight::CAUSAL] {
            let [exact, found] = [None, PairDot::fast().or(Some(PairDot::PORTABLE))].map(|dot| {
                Attention { queries, keys, values, sequences, heads, scale, sight, bias, mask, dot }
                    .forward()
            });
            assert_eq!(found[..7 * 30], exact[..7 * 30]);
            assert!((1e-5..0.01).contains(&relative_error(&found, &exact)));
        }
    }
}
