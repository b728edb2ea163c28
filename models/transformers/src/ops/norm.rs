//! The residual connection with the layer norm that follows it, and the RMS norm.

use burn::tensor::{Device, FloatDType, Tensor};
use rayon::prelude::*;
use textassay_core::Result;

use super::fused::{Dense, fused};
use super::{Kernels, Mask, Param, Source};
use textassay_kernels::norm::AddNorm;
use textassay_kernels::vector::{CHUNK, ROWS, add_to, sum, vectorized};

/// A layer norm.
#[derive(Clone)]
pub struct Norm {
    pub weight: Param,
    pub bias: Param,
    pub epsilon: f32,
}

impl Norm {
    /// Reads `NAME.weight` and `NAME.bias`.
    pub fn load(
        source: &dyn Source,
        name: &str,
        width: usize,
        epsilon: f32,
        device: &Device,
    ) -> Result<Self> {
        let load = |end| Param::load(source, vec![format!("{name}.{end}")], &[width], device);
        Ok(Self { weight: load("weight")?, bias: load("bias")?, epsilon })
    }

    /// Those that are in the checkpoint.
    pub fn params(&mut self) -> Vec<&mut Param> {
        Param::named([&mut self.weight, &mut self.bias])
    }

    /// `x + update`, and its layer norm.
    pub fn after_adding(
        &self,
        x: Tensor<2>,
        update: Tensor<2>,
        kernels: Kernels,
    ) -> (Tensor<2>, Tensor<2>) {
        let normed = self.forward(update.clone(), x.clone(), None, kernels);
        (add(x, update, kernels), normed)
    }

    /// `layer_norm(x)`, in f32.
    pub fn alone(&self, x: Tensor<2>, kernels: Kernels) -> Tensor<2> {
        let zeros = Tensor::zeros(x.dims(), &x.device().without_autodiff());
        self.forward(x, zeros, None, kernels)
    }

    /// `layer_norm(dropout(x) + residual)`, in f32; all are `[rows, width]`.
    pub fn forward(
        &self,
        x: Tensor<2>,
        residual: Tensor<2>,
        mask: Option<Mask>,
        kernels: Kernels,
    ) -> Tensor<2> {
        let (weight, bias, epsilon) = (self.weight.value(), self.bias.value(), self.epsilon);
        let inputs = [x, residual, weight, bias];
        match kernels {
            #[cfg(feature = "gpu")]
            Kernels::Gpu(_) => super::on_gpu::add_norm(inputs, epsilon, mask),
            _ => fused(inputs, |inputs: [Dense; 4]| {
                let width = inputs[0].columns();
                let output = kernel(&inputs, epsilon, mask).forward(inputs[3].values());
                (Dense::new(output, width), move |gradient: Dense, _| {
                    let gradients = kernel(&inputs, epsilon, mask).backward(gradient.view());
                    gradients.map(|values| Some(Dense::new(values, width)))
                })
            }),
        }
    }
}

fn kernel([x, residual, weight, _]: &[Dense; 4], epsilon: f32, mask: Option<Mask>) -> AddNorm<'_> {
    AddNorm { input: x.view(), residual: residual.view(), weight: weight.values(), epsilon, mask }
}

/// The states `x`, plus a layer's `update` to them.
pub fn add(x: Tensor<2>, update: Tensor<2>, kernels: Kernels) -> Tensor<2> {
    if x.is_tracked() || update.is_tracked() || kernels.is_gpu() {
        return x + update.cast(FloatDType::F32);
    }
    let (mut x, update) = (Dense::of(x), Dense::of(update));
    x.values_mut().par_chunks_mut(CHUNK).zip(update.values().par_chunks(CHUNK)).for_each(
        |(x, update)| {
            vectorized(
                #[inline(always)]
                || add_to(x, update),
            )
        },
    );
    x.into_tensor()
}

/// Each row of `x` divided by its root mean square, times `weight`. On a GPU it may be in the
/// products' type.
pub fn rms_norm(x: Tensor<2>, weight: Tensor<2>, epsilon: f32, kernels: Kernels) -> Tensor<2> {
    match kernels {
        _ if x.is_tracked() || weight.is_tracked() => {
            x.clone() / (x.square().mean_dim(1) + epsilon).sqrt() * weight
        }
        #[cfg(feature = "gpu")]
        Kernels::Gpu(float) => super::on_gpu::rms_norm(x, weight, epsilon, float),
        _ => {
            let (mut x, weight) = (Dense::of(x), Dense::of(weight));
            let weight = weight.values();
            x.values_mut().par_chunks_mut(weight.len()).with_min_len(ROWS).for_each(|row| {
                vectorized(
                    #[inline(always)]
                    || {
                        let mean = sum(row, row, |a, b| a * b) / row.len() as f32;
                        let scale = (mean + epsilon).sqrt().recip();
                        row.iter_mut().zip(weight).for_each(|(x, weight)| *x *= scale * weight);
                    },
                )
            });
            x.into_tensor()
        }
    }
}
