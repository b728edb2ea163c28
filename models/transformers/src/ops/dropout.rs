//! Dropout. The mask is a hash of the position, so every device drops the same values.

use burn::tensor::Tensor;
use rayon::prelude::*;

use super::Kernels;
use super::fused::{Dense, fused};
pub use textassay_kernels::dropout::Mask;
use textassay_kernels::vector::{ROWS, vectorized};

/// `x` under `mask`, if there is one.
pub fn dropout(x: Tensor<2>, mask: Option<Mask>, kernels: Kernels) -> Tensor<2> {
    let Some(mask) = mask else { return x };
    match kernels {
        #[cfg(feature = "gpu")]
        Kernels::Gpu(_) => super::on_gpu::dropout(x, mask),
        _ => on_cpu(x, mask),
    }
}

fn on_cpu(x: Tensor<2>, mask: Mask) -> Tensor<2> {
    let apply = move |mut x: Dense| {
        let columns = x.columns();
        let rows = x.values_mut().par_chunks_mut(columns).with_min_len(ROWS);
        rows.enumerate().for_each(|(row, values)| {
            vectorized(
                #[inline(always)]
                || mask.apply(row, values),
            )
        });
        x
    };
    fused([x], |[x]| (apply(x), move |gradient, _| [Some(apply(gradient))]))
}
