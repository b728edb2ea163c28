//! Attention of a few queries to many states, without computing the states' keys and values.
//!
//! `q · (K x)` is `(Kᵀ q) · x`, and a weighted mean of the `V x` is `V` times that mean of the `x`.
//! So the two projections cost as much for each query as they otherwise would for each state. A
//! key's bias adds the same to all of a query's scores, and so changes nothing.

use rayon::prelude::*;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, Simd, SimdOp};

use super::Asking;
use crate::dot::Dot;
use crate::gemm::Finish;
use crate::int8::Quantized;
use crate::panels::transpose;
use crate::vector::{across_lanes, softmax};
use crate::view::View;

/// The projections of one attention layer, in int8.
pub struct Absorbed {
    queries: Option<Quantized>,
    /// For each head, the transpose of its keys' weights, and its values' weights.
    heads: Vec<[Quantized; 2]>,
    size: usize,
}

impl Absorbed {
    /// `weight` has the rows of the queries, if the layer makes those, then the keys' and the values'.
    pub fn new(weight: View, heads: usize, size: usize, dot: Dot) -> Self {
        let rows = |first, count| weight.part(first..first + count, 0..weight.columns);
        let keys = weight.rows - 2 * heads * size;
        let of_head = |head| {
            let turned = transpose(rows(keys + head * size, size));
            [View::new(&turned, size), rows(keys + (heads + head) * size, size)]
                .map(|weight| Quantized::new(weight, dot))
        };
        let queries = (keys > 0).then(|| Quantized::new(rows(0, keys), dot));
        Self { queries, heads: (0..heads).into_par_iter().map(of_head).collect(), size }
    }

    /// A row for each of `asking`, which are queries, or else what the layer makes its queries of.
    /// The sequences take those rows in order, and `bias` has a value for each row of the weight.
    pub fn forward(
        &self,
        [asking, states]: [View; 2],
        sequences: &[Asking],
        bias: &[f32],
        scale: f32,
    ) -> Vec<f32> {
        let (heads, size, rows) = (self.heads.len(), self.size, asking.rows);
        let with_bias = |first: usize| Finish { bias: Some(&bias[first..]), gelu: false };
        let made = self.queries.as_ref().map(|layer| layer.product(asking, with_bias(0)));
        let queries = made.as_ref().map_or(asking, |made| View::new(made, heads * size));
        let turned = self.by_head(rows, |head, [keys, _]| {
            keys.product(queries.part(0..rows, head * size..(head + 1) * size), Finish::default())
        });

        let width = states.columns;
        let mut means = vec![0.0; turned.len()];
        let keys = sequences.iter().flat_map(|it| it.queries.clone().map(|_| it.keys.clone()));
        let each = means.par_chunks_mut(heads * width).zip(turned.par_chunks(heads * width));
        each.zip(Vec::from_iter(keys)).for_each(|((means, query), keys)| {
            let (query, states) = (View::new(query, width), states.part(keys, 0..width));
            Means { query, states, scale, means }.dispatch()
        });

        let means = View::new(&means, heads * width);
        self.by_head(rows, |head, [_, values]| {
            let own = means.part(0..rows, head * width..(head + 1) * width);
            values.product(own, with_bias(bias.len() - (heads - head) * size))
        })
    }

    /// The matrices that `product` makes for the heads, side by side.
    fn by_head(
        &self,
        rows: usize,
        product: impl Fn(usize, &[Quantized; 2]) -> Vec<f32> + Sync,
    ) -> Vec<f32> {
        let parts: Vec<_> =
            self.heads.par_iter().enumerate().map(|(head, own)| product(head, own)).collect();
        let width = parts[0].len() / rows;
        let mut joined = Vec::with_capacity(rows * width * parts.len());
        for row in 0..rows {
            parts.iter().for_each(|part| joined.extend_from_slice(&part[row * width..][..width]));
        }
        joined
    }
}

/// For each head of one query, the mean of the states that it weighs. Packing the states for a
/// matrix product would take longer than all of this.
struct Means<'a> {
    /// A row for each head, as wide as a state.
    query: View<'a>,
    states: View<'a>,
    scale: f32,
    /// Zeros, in the shape of the query.
    means: &'a mut [f32],
}

/// The states that are read together.
const GROUP: usize = 8;

impl SimdOp for Means<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let (Self { query, states, scale, means }, ops) = (self, isa.f32());
        let (count, width, lanes) = (states.rows, states.columns, ops.len());
        let (whole, padded) = (width / lanes * lanes, count.next_multiple_of(GROUP));
        // Past the last state, a group repeats it, with no weight.
        let group = |first: usize| -> [&[f32]; GROUP] {
            std::array::from_fn(|at| states.row((first + at).min(count - 1)))
        };

        let mut weights = vec![0.0; query.rows * padded];
        for first in (0..count).step_by(GROUP) {
            let group = group(first);
            for (head, scores) in weights.chunks_mut(padded).enumerate() {
                let (query, mut sums) = (query.row(head), [ops.zero(); GROUP]);
                for from in (0..whole).step_by(lanes) {
                    let factor = ops.load(&query[from..]);
                    for at in 0..GROUP {
                        sums[at] = ops.mul_add(factor, ops.load(&group[at][from..]), sums[at]);
                    }
                }
                for at in 0..GROUP {
                    let sum = across_lanes(isa, sums[at], false).to_array()[0];
                    let rest: f32 = (whole..width).map(|i| query[i] * group[at][i]).sum();
                    scores[first + at] = (sum + rest) * scale;
                }
            }
        }
        for row in weights.chunks_mut(padded) {
            softmax(&mut row[..count]);
            row[count..].fill(0.0);
        }
        for first in (0..count).step_by(GROUP) {
            let group = group(first);
            for (mean, weights) in means.chunks_mut(width).zip(weights.chunks(padded)) {
                let weights = &weights[first..first + GROUP];
                for from in (0..whole).step_by(lanes) {
                    let mut sum = ops.load(&mean[from..]);
                    for at in 0..GROUP {
                        sum =
                            ops.mul_add(ops.splat(weights[at]), ops.load(&group[at][from..]), sum);
                    }
                    ops.store(sum, &mut mean[from..]);
                }
                for i in whole..width {
                    mean[i] += (0..GROUP).map(|at| weights[at] * group[at][i]).sum::<f32>();
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::attention::{Attention, Bias, Sight};
    use crate::gemm::product;
    use crate::panels::Panels;
    use crate::testing::{noise, relative_error};

    #[test]
    fn it_is_attention_to_the_projected_states() {
        let (heads, size, width, inner) = (3, 20, 50, 60);
        let weight = Vec::from_iter(noise(1, 3 * inner * width).iter().map(|x| x / 3.0));
        let (states, bias) = (noise(2, 90 * width), noise(3, 3 * inner));
        let [weight, states] = [&weight, &states].map(|values| View::new(values, width));
        let sequences = [(0..1, 0..1), (1..3, 1..20), (3..4, 20..90)]
            .map(|(queries, keys)| Asking { queries, keys, position: 0 });
        let finish = Finish { bias: Some(&bias), gelu: false };
        let projected = product(states, &Panels::of_transposed(weight), finish);
        let [queries, keys, values] = [0, 1, 2].map(|part| {
            View::new(&projected, 3 * inner).part(0..90, part * inner..(part + 1) * inner)
        });
        let (sight, scale, sequences) = (Sight::ALL, 0.4, &sequences[..]);
        let (mask, dot) = (None, None);
        let expected = Attention {
            queries,
            keys,
            values,
            sequences,
            heads,
            scale,
            sight,
            bias: Bias::None,
            mask,
            dot,
        }
        .forward();

        for (first, asking) in [(0, states), (inner, queries)] {
            let own = weight.part(first..3 * inner, 0..width);
            let asking = asking.part(0..4, 0..asking.columns);
            let found = Absorbed::new(own, heads, size, Dot::best()).forward(
                [asking, states],
                sequences,
                &bias[first..],
                scale,
            );
            assert!(relative_error(&found, &expected) < 0.02, "{first}");
        }
    }
}
