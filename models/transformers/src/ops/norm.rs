//! The residual connection and the layer norm that follows it.

use burn::tensor::{Device, FloatDType, Tensor};
use textassay_core::Result;

use super::fused::{Dense, fused};
use super::{Kernels, Mask, Param, Source, dropout};
use textassay_kernels::norm::AddNorm;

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

    pub fn params(&mut self) -> [&mut Param; 2] {
        [&mut self.weight, &mut self.bias]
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
        if kernels.is_plain() {
            let x = dropout(x.cast(FloatDType::F32), mask, kernels) + residual;
            let centred = x.clone() - x.mean_dim(1);
            let deviation = (centred.clone().square().mean_dim(1) + epsilon).sqrt();
            return centred / deviation * weight + bias;
        }
        fused([x, residual, weight, bias], |inputs| {
            let width = inputs[0].columns();
            let output = kernel(&inputs, epsilon, mask).forward(inputs[3].values());
            (Dense::new(output, width), move |gradient: Dense, _| {
                let gradients = kernel(&inputs, epsilon, mask).backward(gradient.view());
                gradients.map(|values| Some(Dense::new(values, width)))
            })
        })
    }
}

fn kernel([x, residual, weight, _]: &[Dense; 4], epsilon: f32, mask: Option<Mask>) -> AddNorm<'_> {
    AddNorm { input: x.view(), residual: residual.view(), weight: weight.values(), epsilon, mask }
}
