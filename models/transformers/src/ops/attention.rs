//! Multi-head self-attention.

use burn::tensor::Tensor;
use textassay_kernels::attention::Attention;

use super::fused::{Dense, fused};
use super::{Keep, Mask, Packing};

/// `[tokens, 3 × width]`, which is queries, keys and values side by side, to `[kept, width]`.
pub fn attention(
    x: Tensor<2>,
    packing: &Packing,
    heads: usize,
    keep: Keep,
    mask: Option<Mask>,
) -> Tensor<2> {
    #[cfg(feature = "gpu")]
    if let Some(batch) = packing.on_gpu(keep) {
        return super::on_gpu::attention(x, batch, heads, mask);
    }
    let (spans, first_only) = (packing.spans.clone(), keep == Keep::First);
    fused([x], |[x]: [Dense; 1]| {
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

/// T5's form, which has no backward pass. Scores are not scaled, and gain their head's bias for the
/// key's offset from the query. Each head has a row of `offsets`, with offset 0 in the middle.
pub fn relative_attention(x: Tensor<2>, packing: &Packing, offsets: &Tensor<2>) -> Tensor<2> {
    #[cfg(feature = "gpu")]
    if let Some(batch) = packing.on_gpu(Keep::All) {
        return super::on_gpu::relative_attention(x, batch, offsets);
    }
    let (x, offsets) = (Dense::of(x), Dense::of(offsets.clone()));
    let kernel = Attention {
        input: x.view(),
        spans: &packing.spans,
        heads: offsets.view().rows,
        first_only: false,
        mask: None,
        offsets: Some(offsets.view()),
    };
    Dense::new(kernel.forward(), x.columns() / 3).into_tensor()
}
