//! Dropout. The mask is a hash of the position, so every device drops the same values.

use burn::tensor::{Int, Tensor};
use rayon::prelude::*;

use super::Kernels;
use super::fused::{Dense, fused};
pub use textassay_kernels::dropout::Mask;
use textassay_kernels::dropout::{BITS, ROUNDS};
use textassay_kernels::vector::{ROWS, vectorized};

/// `x` under `mask`, if there is one.
pub fn dropout(x: Tensor<2>, mask: Option<Mask>, kernels: Kernels) -> Tensor<2> {
    let Some(mask) = mask else { return x };
    if kernels.is_plain() {
        let rows = Tensor::arange(0..x.dims()[0] as i64, &x.device().without_autodiff());
        return plain(x, rows.unsqueeze_dim(1), mask);
    }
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

/// The plain form. `rows` numbers the rows of `x`, and has 1 for its last dimension.
pub(super) fn plain<const D: usize>(x: Tensor<D>, rows: Tensor<D, Int>, mask: Mask) -> Tensor<D> {
    // The integers are signed, so a shift must clear the copies of the sign bit.
    let shift = |x: Tensor<D, Int>, by: u32| {
        x.bitwise_right_shift_scalar(by as i32).bitwise_and_scalar((u32::MAX >> by) as i32)
    };
    let mix = |x: Tensor<D, Int>| {
        ROUNDS
            .iter()
            .fold(x, |x, &(by, factor)| x.clone().bitwise_xor(shift(x, by)) * factor as i32)
    };
    let columns = Tensor::arange(0..x.dims()[D - 1] as i64, &rows.device()).unsqueeze::<D>();
    let hashes = shift(mix(mix(rows + mask.seed as i32) + columns), 32 - BITS);
    (x * mask.gain()).mask_fill(hashes.lower_elem(mask.threshold() as i32), 0.0)
}
