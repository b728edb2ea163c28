//! What a network reads in one forward pass, and how.

use burn::tensor::{Device, FloatDType, Tensor};
use textassay_core::random::{Generator, RngExt};

use crate::ops::{Activation, Keep, Kernels, Linear, Mask, Packing, dropout};

/// Sequences of tokens, which lie end to end as the rows of every state.
pub struct Batch<'a> {
    pub sequences: &'a [&'a [u32]],
    pub device: &'a Device,
    /// The token after which a pair's second text begins, if that has a type of its own.
    separator: Option<u32>,
    /// Every token asks.
    pub all: Packing,
    /// Only those ask whose final states are wanted.
    pub kept: Packing,
}

impl<'a> Batch<'a> {
    pub fn new(
        sequences: &'a [&'a [u32]],
        keep: Keep,
        separator: Option<u32>,
        device: &'a Device,
    ) -> Self {
        let [all, kept] = [Keep::All, keep].map(|keep| {
            Packing::new(sequences.iter().map(|sequence| sequence.len()), keep, device)
        });
        Self { sequences, device, separator, all, kept }
    }

    pub fn tokens(&self) -> impl Iterator<Item = u32> {
        self.sequences.iter().copied().flatten().copied()
    }

    /// Each token's place in its sequence.
    pub fn positions(&self) -> impl Iterator<Item = usize> {
        self.sequences.iter().flat_map(|sequence| 0..sequence.len())
    }

    /// 1 for the tokens of a pair's second text, and else 0. No text can hold the separator.
    pub fn types(&self) -> impl Iterator<Item = usize> {
        self.sequences.iter().flat_map(|sequence| {
            let end = sequence.iter().position(|&token| Some(token) == self.separator);
            (0..sequence.len()).map(move |at| usize::from(end.is_some_and(|end| at > end)))
        })
    }

    /// Each of `layers` with its packing: the last need only compute the tokens that are kept.
    pub fn through<'l, L>(&self, layers: &'l [L]) -> impl Iterator<Item = (&'l L, &Packing)> {
        let packing = |number| if number == layers.len() { &self.kept } else { &self.all };
        layers.iter().zip((1..).map(packing))
    }
}

/// How one forward pass is made.
pub struct Pass<'a> {
    pub kernels: Kernels,
    /// The source of dropout, which is off without one.
    pub noise: Option<&'a mut Generator>,
}

impl Pass<'_> {
    /// A pass without dropout.
    pub fn inference(kernels: Kernels) -> Self {
        Self { kernels, noise: None }
    }

    pub fn mask(&mut self, rate: f32) -> Option<Mask> {
        let noise = self.noise.as_mut().filter(|_| rate > 0.0)?;
        Some(Mask { seed: noise.random(), rate })
    }

    pub fn dropout(&mut self, x: Tensor<2>, rate: f32) -> Tensor<2> {
        dropout(x, self.mask(rate), self.kernels)
    }

    /// What `layer` makes of `x`, for another operation. On a GPU it is in half precision.
    pub fn linear(&self, layer: &Linear, x: Tensor<2>) -> Tensor<2> {
        layer.forward(x, Activation::Identity, self.kernels)
    }

    /// The same in f32, for Burn's own arithmetic.
    pub fn linear_f32(&self, layer: &Linear, x: Tensor<2>) -> Tensor<2> {
        self.linear(layer, x).cast(FloatDType::F32)
    }
}
