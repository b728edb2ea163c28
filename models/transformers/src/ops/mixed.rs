//! The arithmetic of a linear layer's three products in training.
//!
//! As in SwitchBack (Wortsman et al. 2023), the output and the input's gradient may be computed in int8.
//! The weight's gradient is a sum over every token of a batch, and keeps more bits.

use textassay_kernels::bf16::Factor::{Plain, Transposed};
use textassay_kernels::bf16::product;
use textassay_kernels::dot::{Dot, PairDot};
use textassay_kernels::gemm::Finish;
use textassay_kernels::int8::Quantized;
use textassay_kernels::panels::transpose;
use textassay_kernels::view::View;

/// A weight is converted at every step. With fewer rows, or fewer inputs or outputs, int8 does not repay that.
const INT8_FROM: usize = 256;

/// The narrow types that products may use. The default has none, and is f32.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mixed {
    pub bf16: Option<PairDot>,
    pub int8: bool,
}

impl Mixed {
    /// `x × weightᵀ`.
    pub fn output(self, x: View, weight: View, finish: Finish) -> Vec<f32> {
        if self.takes_int8(x, weight) {
            return Quantized::new(weight, Dot::best()).product(x, finish);
        }
        product(Plain(x), Transposed(weight), finish, self.bf16)
    }

    /// `gradient × weight`.
    pub fn input_gradient(self, gradient: View, weight: View) -> Vec<f32> {
        if self.takes_int8(gradient, weight) {
            let turned = transpose(weight);
            return self.output(gradient, View::new(&turned, weight.rows), Finish::default());
        }
        product(Plain(gradient), Plain(weight), Finish::default(), self.bf16)
    }

    /// `gradientᵀ × x`.
    pub fn weight_gradient(self, gradient: View, x: View) -> Vec<f32> {
        product(Transposed(gradient), Plain(x), Finish::default(), self.bf16)
    }

    fn takes_int8(self, left: View, weight: View) -> bool {
        self.int8 && left.rows.min(weight.rows).min(weight.columns) >= INT8_FROM
    }
}

#[cfg(test)]
mod tests {
    use textassay_kernels::testing::{noise, relative_error};

    use super::*;

    #[test]
    fn each_product_is_near_that_of_f32_though_rows_and_channels_differ_in_size() {
        let matrix = |seed: u64, rows: usize, columns: usize| {
            let size = |at: usize| {
                let outlier = if at % columns == 7 { 20.0 } else { 1.0 };
                outlier * 0.1f32.powi((at / columns % 5) as i32)
            };
            Vec::from_iter(
                noise(seed, rows * columns).iter().enumerate().map(|(at, x)| size(at) * x),
            )
        };
        let (x, weight, gradient) = (matrix(1, 257, 300), matrix(2, 260, 300), matrix(3, 257, 260));
        let (x, weight, gradient) =
            (View::new(&x, 300), View::new(&weight, 300), View::new(&gradient, 260));
        let products = |mixed: Mixed| {
            [
                (mixed.output(x, weight, Finish::default()), 260),
                (mixed.input_gradient(gradient, weight), 300),
                (mixed.weight_gradient(gradient, x), 300),
            ]
        };
        let exact = products(Mixed::default());
        for (bf16, int8) in [(None, true), (Some(PairDot::PORTABLE), false)] {
            let found = products(Mixed { bf16, int8 });
            assert_ne!(found[..2], exact[..2]);
            for ((found, width), (exact, _)) in found.iter().zip(&exact) {
                for (found, exact) in found.chunks(*width).zip(exact.chunks(*width)) {
                    let error = relative_error(found, exact);
                    assert!(error < 0.15, "{bf16:?}: {error}");
                }
            }
        }
    }
}
