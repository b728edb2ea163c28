//! Random weights, for a part of a model that has yet to learn.

use burn::tensor::Tensor;
use textassay_core::Result;
use textassay_core::random::{RngExt, derive, generator};

use crate::ops::{Dense, Source};

/// Weights that depend on the seed and on their name alone.
pub struct Seeded {
    pub seed: u64,
    /// The standard deviation of a matrix, whose mean is 0.
    pub matrices: f32,
    /// That of a vector, whose mean is 0 for a bias and 1 for a layer norm's weight.
    pub vectors: f32,
}

impl Source for Seeded {
    fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor<2>> {
        let (mean, deviation) = match shape {
            [_] => (f32::from(name.ends_with("weight")), self.vectors),
            _ => (0.0, self.matrices),
        };
        let mut generator = generator(derive(self.seed, name, &[]));
        let values = (0..shape.iter().product())
            .map(|_: usize| mean + deviation * 3f32.sqrt() * generator.random_range(-1.0..1.0f32));
        Ok(Dense::new(values.collect(), shape[usize::from(shape.len() > 1)..].iter().product())
            .into_tensor())
    }
}
