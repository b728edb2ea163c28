//! AdamW with clipping by the global norm, as PyTorch defines them.

use burn::tensor::Tensor;
use rayon::prelude::*;

use super::{Dense, Kernels, Param};
use textassay_kernels::vector::{CHUNK, sum_of_squares, vectorized};

const BETAS: (f32, f32) = (0.9, 0.999);
const EPSILON: f32 = 1e-8;

/// The optimiser and its state.
pub struct AdamW {
    weight_decay: f32,
    clip: f32,
    kernels: Kernels,
    steps: i32,
    /// The running means of each gradient and of its square.
    moments: Vec<[Tensor<2>; 2]>,
}

/// The factors of one step.
#[derive(Clone, Copy)]
struct Factors {
    /// What decay leaves of a weight.
    kept: f32,
    /// The learning rate, over the first moment's bias.
    rate: f32,
    /// One over the root of the second moment's bias.
    root: f32,
}

impl AdamW {
    /// A `clip` of 0 turns clipping off.
    pub fn new(weight_decay: f32, clip: f32, kernels: Kernels) -> Self {
        Self { weight_decay, clip, kernels, steps: 0, moments: Vec::new() }
    }

    /// One step down `gradients / divisor`. Biases and layer norms do not decay.
    pub fn step(
        &mut self,
        params: Vec<&mut Param>,
        gradients: Vec<Tensor<2>>,
        divisor: f32,
        rate: f32,
    ) {
        self.steps = self.steps.saturating_add(1);
        let scale = self.scale(&gradients, divisor);
        let mut moments = std::mem::take(&mut self.moments).into_iter();
        for (param, gradient) in params.into_iter().zip(gradients) {
            let before = moments.next().unwrap_or_else(|| [(); 2].map(|()| gradient.zeros_like()));
            let factors = Factors {
                kept: if param.shape.len() == 2 { 1.0 - rate * self.weight_decay } else { 1.0 },
                rate: rate / (1.0 - BETAS.0.powi(self.steps)),
                root: (1.0 - BETAS.1.powi(self.steps)).sqrt().recip(),
            };
            let form = if self.kernels.is_plain() { plain } else { fused };
            param.update(|weight| {
                let (weight, after) = form(weight, before, gradient, scale.clone(), factors);
                self.moments.push(after);
                weight
            });
        }
    }

    /// What every gradient is multiplied by, as `[1, 1]`, so that a GPU is not waited for.
    fn scale(&self, gradients: &[Tensor<2>], divisor: f32) -> Tensor<2> {
        let device = gradients[0].device();
        if self.clip == 0.0 {
            return Tensor::full([1, 1], divisor.recip(), &device);
        }
        let squares = if self.kernels.is_plain() {
            let parts = gradients.iter().map(|x| x.clone().square().sum_dim(1).sum_dim(0));
            Tensor::cat(parts.collect(), 0).sum_dim(0)
        } else {
            let parts = gradients.iter().map(|x| sum_of_squares(Dense::of(x.clone()).values()));
            Tensor::full([1, 1], parts.sum::<f64>(), &device)
        };
        let norm = squares.sqrt() / divisor;
        ((norm + 1e-6).recip() * self.clip).clamp_max(1.0) / divisor
    }
}

fn plain(
    weight: Tensor<2>,
    [mean, square]: [Tensor<2>; 2],
    gradient: Tensor<2>,
    scale: Tensor<2>,
    Factors { kept, rate, root }: Factors,
) -> (Tensor<2>, [Tensor<2>; 2]) {
    let gradient = gradient * scale;
    let mean = mean * BETAS.0 + gradient.clone() * (1.0 - BETAS.0);
    let square = square * BETAS.1 + gradient.square() * (1.0 - BETAS.1);
    let step = mean.clone() * rate / (square.clone().sqrt() * root + EPSILON);
    (weight * kept - step, [mean, square])
}

fn fused(
    weight: Tensor<2>,
    [mean, square]: [Tensor<2>; 2],
    gradient: Tensor<2>,
    scale: Tensor<2>,
    Factors { kept, rate, root }: Factors,
) -> (Tensor<2>, [Tensor<2>; 2]) {
    let [mut weight, mut mean, mut square, gradient, scale] =
        [weight, mean, square, gradient, scale].map(Dense::of);
    let scale = scale.values()[0];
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
    (weight.into_tensor(), [mean, square].map(Dense::into_tensor))
}
