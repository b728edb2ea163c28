//! AdamW with clipping by the global norm, as PyTorch defines them.

use burn::tensor::Tensor;
use rayon::prelude::*;
use textassay_core::Result;

use super::{Dense, Kernels, Param};
use textassay_kernels::vector::{self, CHUNK, vectorized};

pub const BETAS: (f32, f32) = (0.9, 0.999);
pub const EPSILON: f32 = 1e-8;

/// The optimiser and its state.
pub struct AdamW {
    weight_decay: f32,
    clip: f32,
    kernels: Kernels,
    pub steps: i32,
    /// The running means of each gradient and of its square. There are none before the first step.
    pub moments: Vec<[Tensor<2>; 2]>,
}

/// The factors of one step.
#[derive(Clone, Copy)]
pub struct Factors {
    /// What every gradient is multiplied by.
    pub scale: f32,
    /// What decay leaves of a weight.
    pub kept: f32,
    /// The learning rate, over the first moment's bias.
    pub rate: f32,
    /// One over the root of the second moment's bias.
    pub root: f32,
}

impl AdamW {
    /// A `clip` of 0 turns clipping off.
    pub fn new(weight_decay: f32, clip: f32, kernels: Kernels) -> Self {
        Self { weight_decay, clip, kernels, steps: 0, moments: Vec::new() }
    }

    /// One step down `gradients / divisor`. `squares` is their [`sum_of_squares`]. Biases and layer
    /// norms do not decay.
    pub fn step(
        &mut self,
        params: Vec<&mut Param>,
        gradients: Vec<Tensor<2>>,
        squares: f64,
        divisor: f32,
        rate: f32,
    ) {
        self.steps = self.steps.saturating_add(1);
        let norm = (squares as f32).sqrt() / divisor;
        let clipped =
            if self.clip == 0.0 { 1.0 } else { ((norm + 1e-6).recip() * self.clip).min(1.0) };
        let mut moments = std::mem::take(&mut self.moments).into_iter();
        for (param, gradient) in params.into_iter().zip(gradients) {
            let [mean, square] =
                moments.next().unwrap_or_else(|| [(); 2].map(|()| gradient.zeros_like()));
            let factors = Factors {
                scale: clipped / divisor,
                kept: if param.shape.len() > 1 { 1.0 - rate * self.weight_decay } else { 1.0 },
                rate: rate / (1.0 - BETAS.0.powi(self.steps)),
                root: (1.0 - BETAS.1.powi(self.steps)).sqrt().recip(),
            };
            let form = match self.kernels {
                #[cfg(feature = "gpu")]
                Kernels::Gpu(_) => super::on_gpu::adamw,
                _ => on_cpu,
            };
            param.update(|weight| {
                let [weight, mean, square] = form([weight, mean, square], gradient, factors);
                self.moments.push([mean, square]);
                weight
            });
        }
    }
}

/// The sum of the squares of all the values. It fails if a GPU could not compute one of them.
pub fn sum_of_squares(tensors: &[Tensor<2>], kernels: Kernels) -> Result<f64> {
    match kernels {
        #[cfg(feature = "gpu")]
        Kernels::Gpu(_) if !tensors.is_empty() => super::on_gpu::sum_of_squares(tensors),
        _ => {
            Ok(tensors.iter().map(|x| vector::sum_of_squares(Dense::of(x.clone()).values())).sum())
        }
    }
}

/// The weight and its two moments after a step.
fn on_cpu(state: [Tensor<2>; 3], gradient: Tensor<2>, factors: Factors) -> [Tensor<2>; 3] {
    let Factors { scale, kept, rate, root } = factors;
    let ([mut weight, mut mean, mut square], gradient) =
        (state.map(Dense::of), Dense::of(gradient));
    let [weights, means, squares] =
        [&mut weight, &mut mean, &mut square].map(|x| x.values_mut().par_chunks_mut(CHUNK));
    let chunks = (weights, means, squares, gradient.values().par_chunks(CHUNK));
    chunks.into_par_iter().for_each(|(weights, means, squares, gradients)| {
        vectorized(
            #[inline(always)]
            move || {
                let state = weights.iter_mut().zip(means).zip(squares);
                for (((weight, mean), square), gradient) in state.zip(gradients) {
                    let gradient = gradient * scale;
                    *mean = *mean * BETAS.0 + gradient * (1.0 - BETAS.0);
                    *square = *square * BETAS.1 + gradient * gradient * (1.0 - BETAS.1);
                    *weight = *weight * kept - *mean * rate / (square.sqrt() * root + EPSILON);
                }
            },
        )
    });
    [weight, mean, square].map(Dense::into_tensor)
}
