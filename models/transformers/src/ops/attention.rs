//! Multi-head self-attention.

use burn::tensor::activation::softmax;
use burn::tensor::{FloatDType, Tensor, module};

use super::fused::{Dense, fused};
use super::packing::Grid;
use super::{Keep, Mask, Packing, dropout};
use textassay_kernels::attention::Attention;

/// `[tokens, 3 × width]`, which is queries, keys and values side by side, to `[kept, width]`.
pub fn attention(
    x: Tensor<2>,
    packing: &Packing,
    heads: usize,
    keep: Keep,
    mask: Option<Mask>,
) -> Tensor<2> {
    if let Some(grid) = &packing.grid {
        return plain(x, grid, heads, keep, mask);
    }
    let (spans, first_only) = (packing.spans.clone(), keep == Keep::First);
    fused([x], |[x]| {
        let output =
            Attention { input: x.view(), spans: &spans, heads, first_only, mask, offsets: None }
                .forward();
        (Dense::new(output, x.columns() / 3), move |gradient: Dense, _| {
            let kernel = Attention {
                input: x.view(),
                spans: &spans,
                heads,
                first_only,
                mask,
                offsets: None,
            };
            [Some(Dense::new(kernel.backward(gradient.view()), x.columns()))]
        })
    })
}

fn plain(x: Tensor<2>, grid: &Grid, heads: usize, keep: Keep, mask: Option<Mask>) -> Tensor<2> {
    let ([sequences, length], width) = (grid.shape, x.dims()[1] / 3);
    let (size, float, tracked) = (width / heads, x.dtype(), x.is_tracked());
    let asking = if keep == Keep::First { 1 } else { length };
    let x = x.select(0, grid.tokens.clone()).reshape([sequences, length, 3 * heads, size]);
    // Each is [sequences, heads, length, size].
    let [queries, keys, values] =
        [0, 1, 2].map(|third| x.clone().narrow(2, third * heads, heads).swap_dims(1, 2));
    let queries = queries.narrow(2, 0, asking);
    let empty = grid.empty.clone().expand([sequences, heads, asking, length]);

    let mixed = if mask.is_none() && !tracked {
        // Burn's kernel never holds all the scores, but it has no dropout and no backward pass.
        module::attention(queries, keys, values, Some(empty), None, Default::default())
    } else {
        let scores = queries.matmul(keys.transpose()).cast(FloatDType::F32) / (size as f32).sqrt();
        let mut weights = softmax(scores.mask_fill(empty, -1e30), 3);
        if let Some(mask) = mask {
            let tokens =
                grid.tokens.clone().reshape([sequences, 1, length, 1]).narrow(2, 0, asking);
            let head = Tensor::arange(0..heads as i64, &tokens.device()).reshape([1, heads, 1, 1]);
            weights = dropout::plain(weights, tokens * heads as i32 + head, mask);
        }
        weights.cast(float).matmul(values)
    };
    let mixed = mixed.swap_dims(1, 2).reshape([sequences * asking, width]);
    if keep == Keep::First { mixed } else { mixed.select(0, grid.cells.clone()) }
}
