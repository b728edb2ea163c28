//! Attention in plain Burn, for every device and with every gradient. Sequences of like lengths are
//! padded and go together.

use std::ops::Range;

use burn::tensor::activation::softmax;
use burn::tensor::{FloatDType, Tensor, TensorData};
use textassay_kernels::attention::Asking;

use super::{Attention, Bias};
use crate::ops::{Kernels, Mask, dropout, indices};

/// The scores that a group holds for each head, unless it is one sequence.
const SCORES: usize = 1 << 18;

/// What is added to the score of a hidden key.
const HIDDEN: f32 = -1e9;

/// Runs of sequences whose first has the most queries and keys, and not many more than the others.
fn groups(mut rest: &[Asking]) -> Vec<&[Asking]> {
    let mut groups = Vec::new();
    while let [first, others @ ..] = rest {
        let (queries, keys) = (first.queries.len(), first.keys.len());
        let fits = |other: &&Asking| {
            other.position == first.position
                && other.queries.len() <= queries
                && (keys * 2 / 3..=keys).contains(&other.keys.len())
        };
        let count = 1 + others.iter().take(SCORES / (queries * keys)).take_while(fits).count();
        groups.push(&rest[..count]);
        rest = &rest[count..];
    }
    groups
}

impl Attention {
    pub(in crate::ops) fn plain(
        &self,
        queries: Tensor<2>,
        memory: Tensor<2>,
        sequences: &[Asking],
        kernels: Kernels,
    ) -> Tensor<2> {
        let [queries, memory] = [queries, memory].map(|x| x.cast(FloatDType::F32));
        let of_group = |(number, group): (u32, &[Asking])| {
            let mask =
                self.mask.map(|mask| Mask { seed: mask.seed.wrapping_add(number << 24), ..mask });
            self.of_group(&queries, &memory, group, mask, kernels)
        };
        Tensor::cat((0..).zip(groups(sequences)).map(of_group).collect(), 0)
    }

    fn of_group(
        &self,
        queries: &Tensor<2>,
        memory: &Tensor<2>,
        group: &[Asking],
        mask: Option<Mask>,
        kernels: Kernels,
    ) -> Tensor<2> {
        let Self { heads, key_heads, size, .. } = *self;
        let (count, device) = (group.len(), queries.device().without_autodiff());
        let [asking, length] = [group[0].queries.len(), group[0].keys.len()];
        // `[sequences, rows, columns]`, where a shorter sequence repeats its last row.
        let padded = |x: &Tensor<2>, rows: fn(&Asking) -> &Range<usize>| {
            let most = rows(&group[0]).len();
            let each = group.iter().map(rows);
            let rows =
                each.flat_map(|rows| (rows.start..).take(most).map(|at| at.min(rows.end - 1)));
            x.clone().select(0, indices(rows, &device)).reshape([count, most, x.dims()[1]])
        };
        // `[sequences, heads, rows, size]`.
        let by_head = |x: Tensor<3>, first: usize, own: usize| {
            let rows = x.dims()[1];
            let x =
                x.narrow(2, first, own * size).reshape([count, rows, own, size]).swap_dims(1, 2);
            let shared = (0..heads).map(|head| head / (heads / own));
            if own == heads { x } else { x.select(1, indices(shared, &device)) }
        };
        let queries = by_head(padded(queries, |it| &it.queries), 0, heads) * self.scale;
        let (memory, end) = (padded(memory, |it| &it.keys), memory.dims()[1]);
        let [keys, values] =
            [2, 1].map(|parts| by_head(memory.clone(), end - parts * key_heads * size, key_heads));

        let scores = queries.clone().matmul(keys.clone().transpose());
        let scores = self.biased(scores, [queries, keys], group[0].position);
        let hidden = group.iter().flat_map(|Asking { keys, position, .. }| {
            (*position..).take(asking).flat_map(|at| {
                let seen = self.sight.keys(at..at + 1, keys.len());
                (0..length).map(move |key| if seen.contains(&key) { 0.0 } else { HIDDEN })
            })
        });
        let hidden = TensorData::new(hidden.collect(), [count, 1, asking, length]);
        let weights = softmax(scores + Tensor::from_data(hidden, &device), 3);
        let weights = dropout(weights.reshape([count * heads * asking, length]), mask, kernels);
        let mixed = weights.reshape([count, heads, asking, length]).matmul(values);
        let real = (0..).step_by(asking).zip(group).flat_map(|(at, it)| at..at + it.queries.len());
        mixed
            .swap_dims(1, 2)
            .reshape([count * asking, heads * size])
            .select(0, indices(real, &device))
    }

    /// `scores` with the bias. The `queries` are scaled, and the first has this `position`.
    fn biased(
        &self,
        mut scores: Tensor<4>,
        [queries, keys]: [Tensor<4>; 2],
        position: usize,
    ) -> Tensor<4> {
        let (shape @ [count, heads, asking, length], device) =
            (scores.dims(), scores.device().without_autodiff());
        // Each query and key, and their place in a table of so many offsets.
        let pairs = |offsets: usize| {
            (0..asking).flat_map(move |query| {
                (0..length).map(move |key| (query, key, offsets / 2 + key - position - query))
            })
        };
        match &self.bias {
            Bias::None => scores,
            Bias::Offsets(offsets) => {
                let places = indices(pairs(offsets.dims()[1]).map(|pair| pair.2), &device);
                scores + offsets.clone().select(1, places).reshape([1, heads, asking, length])
            }
            Bias::Disentangled { keys: for_queries, queries: for_keys, rows } => {
                let first = rows[rows.len() / 2 + length - 1 - position];
                let used = rows[rows.len() / 2 + 1 - position - asking] + 1 - first;
                for (table, x, of_keys) in [(for_queries, queries, false), (for_keys, keys, true)] {
                    let Some(table) = table.clone() else { continue };
                    let table =
                        table.narrow(0, first, used) * if of_keys { self.scale } else { 1.0 };
                    let table = table.reshape([1, used, heads, self.size]).permute([0, 2, 3, 1]);
                    let products = x.matmul(table).reshape([(count * heads) as i32, -1]);
                    let places = pairs(rows.len()).map(|(query, key, at)| {
                        (if of_keys { key } else { query }) * used + rows[at] - first
                    });
                    scores = scores + products.select(1, indices(places, &device)).reshape(shape);
                }
                scores
            }
        }
    }
}
