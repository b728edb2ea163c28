//! The linear layer, with its bias and activation.

use std::sync::OnceLock;

use burn::tensor::{Device, FloatDType, Tensor, activation};
use rayon::prelude::*;
use rten_simd::SimdUnaryOp;
use rten_vecmath::{Gelu, Silu};
use textassay_core::Result;

use super::fused::{Dense, fused};
use super::{Kernels, Mixed, Param, Source};
use textassay_kernels::dot::Dot;
use textassay_kernels::gemm::{Finish, product, product_by_blocks};
use textassay_kernels::int8::Quantized;
use textassay_kernels::panels::{PANEL, Panels};
use textassay_kernels::vector::{GeluSlope, ROWS, column_sums, map, vectorized};
use textassay_kernels::view::View;

/// What follows a linear layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Activation {
    Identity,
    Gelu,
    /// GELU's approximation by `tanh`.
    GeluTanh,
    Relu,
    Tanh,
    Silu,
}

impl Activation {
    pub fn plain(self, x: Tensor<2>) -> Tensor<2> {
        match self {
            Self::Identity => x,
            // On a GPU, Burn's gradient of `gelu` is that of its approximation.
            Self::Gelu if x.device().is_autodiff() => {
                x.clone() * ((x * std::f32::consts::FRAC_1_SQRT_2).erf() + 1.0) * 0.5
            }
            Self::Gelu => activation::gelu(x),
            Self::GeluTanh => activation::gelu_approximate(x),
            Self::Relu => activation::relu(x),
            Self::Tanh => x.tanh(),
            Self::Silu => activation::silu(x),
        }
    }
}

/// `activation(x × weightᵀ + bias)`.
#[derive(Clone)]
pub struct Linear {
    /// `[outputs, inputs]`, as PyTorch keeps it.
    pub weight: Param,
    /// `[1, outputs]`.
    pub bias: Param,
}

impl Linear {
    /// Reads `NAME.weight` and `NAME.bias`. Several names make one layer, their outputs side by side.
    pub fn load(
        source: &dyn Source,
        names: &[impl AsRef<str>],
        [outputs, inputs]: [usize; 2],
        device: &Device,
    ) -> Result<Self> {
        let load = |end: &str, shape: &[usize]| {
            let names = names.iter().map(|name| format!("{}.{end}", name.as_ref())).collect();
            Param::load(source, names, shape, device)
        };
        Ok(Self { weight: load("weight", &[outputs, inputs])?, bias: load("bias", &[outputs])? })
    }

    /// A layer that has only a weight.
    pub fn unbiased(weight: Param, device: &Device) -> Self {
        Self { bias: Tensor::zeros([1, weight.height()], device).into(), weight }
    }

    /// Those that are in the checkpoint.
    pub fn params(&mut self) -> Vec<&mut Param> {
        Param::named([&mut self.weight, &mut self.bias])
    }

    /// `[rows, inputs]` to `[rows, outputs]`, which on a GPU is in the products' type.
    pub fn forward(&self, x: Tensor<2>, activation: Activation, kernels: Kernels) -> Tensor<2> {
        #[cfg(feature = "gpu")]
        if let Kernels::Gpu(float) = kernels {
            return super::on_gpu::linear(self, x, activation, float);
        }
        let gelu = activation == Activation::Gelu;
        let output = if x.is_tracked() || self.weight.is_tracked() {
            let output = tracked([x, self.weight.value(), self.bias.value()], kernels.mixed());
            if gelu { tracked_gelu(output) } else { output }
        } else {
            self.infer(Dense::of(x).view(), gelu, kernels)
        };
        if gelu { output } else { activation.plain(output) }
    }

    fn infer(&self, x: View, gelu: bool, kernels: Kernels) -> Tensor<2> {
        let (weight, bias) = (&self.weight, Dense::of(self.bias.value()));
        let finish = Finish { bias: Some(bias.values()), gelu };
        let pack = || weight.convert(Panels::of_transposed);
        let quantize = || weight.convert(|weight| Quantized::new(weight, Dot::best()));
        let output = match kernels {
            Kernels::Int8 => kept(&weight.forms.quantized, quantize).product(x, finish),
            Kernels::Packed => product(x, kept(&weight.forms.packed, pack), finish),
            Kernels::Mixed(mixed) => weight.convert(|weight| mixed.output(x, weight, finish)),
            _ => {
                let blocks = weight.blocks(PANEL);
                let widths = Vec::from_iter(blocks.iter().map(Param::height));
                product_by_blocks(
                    x,
                    &widths,
                    |at| blocks[at].convert(Panels::of_transposed),
                    finish,
                )
            }
        };
        Dense::new(output, bias.columns()).into_tensor()
    }
}

/// The activation of the first half of each row, times the second half.
pub fn gated(x: Tensor<2>, activation: Activation, kernels: Kernels) -> Tensor<2> {
    fn fast(x: Dense, op: impl SimdUnaryOp<f32> + Sync) -> Tensor<2> {
        let width = x.columns() / 2;
        let mut out = vec![0.0; x.values().len() / 2];
        let rows = out.par_chunks_mut(width).zip(x.values().par_chunks(2 * width));
        rows.with_min_len(ROWS).for_each(|(out, row)| {
            out.copy_from_slice(&row[..width]);
            op.map_mut(out);
            vectorized(
                #[inline(always)]
                || out.iter_mut().zip(&row[width..]).for_each(|(out, factor)| *out *= factor),
            )
        });
        Dense::new(out, width).into_tensor()
    }
    let (is_fast, width) = (!x.is_tracked() && !kernels.is_gpu(), x.dims()[1] / 2);
    match activation {
        Activation::Gelu if is_fast => fast(Dense::of(x), Gelu {}),
        Activation::Silu if is_fast => fast(Dense::of(x), Silu {}),
        _ => {
            let x = x.cast(FloatDType::F32);
            let [gates, values] = [0, width].map(|first| x.clone().narrow(1, first, width));
            let is_gelu = activation == Activation::Gelu && !kernels.is_gpu();
            values * if is_gelu { tracked_gelu(gates) } else { activation.plain(gates) }
        }
    }
}

/// Two layers' outputs, value by value. It has no backward pass.
pub fn multiply(a: Tensor<2>, b: Tensor<2>, kernels: Kernels) -> Tensor<2> {
    match kernels {
        #[cfg(feature = "gpu")]
        Kernels::Gpu(_) => super::on_gpu::multiply(a, b),
        _ => a * b,
    }
}

/// Like `get_or_init`, but without blocking: while `make` waits for the thread pool, its thread
/// may take up a task that asks for the same cell.
pub(super) fn kept<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let made = make();
        cell.get_or_init(|| made)
    })
}

fn tracked(inputs: [Tensor<2>; 3], mixed: Mixed) -> Tensor<2> {
    fused(inputs, move |[x, weight, bias]: [Dense; 3]| {
        let finish = Finish { bias: Some(bias.values()), gelu: false };
        let output = mixed.output(x.view(), weight.view(), finish);
        (Dense::new(output, bias.columns()), move |gradient: Dense, needed: [bool; 3]| {
            let (gradient, matrix) = (gradient.view(), |values| Dense::new(values, x.columns()));
            [
                needed[0].then(|| matrix(mixed.input_gradient(gradient, weight.view()))),
                needed[1].then(|| matrix(mixed.weight_gradient(gradient, x.view()))),
                needed[2].then(|| Dense::new(column_sums(gradient), gradient.columns)),
            ]
        })
    })
}

fn tracked_gelu(x: Tensor<2>) -> Tensor<2> {
    fused([x], |[x]: [Dense; 1]| {
        (Dense::new(map(Gelu {}, x.values(), None), x.columns()), move |gradient: Dense, _| {
            [Some(Dense::new(map(GeluSlope, x.values(), Some(gradient.values())), x.columns()))]
        })
    })
}
