//! An encoder with a classification head on its first token.

use burn::tensor::Tensor;
use textassay_core::Result;

use super::{Encoder, Pass};
use crate::checkpoint::Family;
use crate::ops::{Activation, Keep, Linear, Param, Source, dropout};

/// A sequence classifier.
#[derive(Clone)]
pub struct Classifier {
    pub encoder: Encoder,
    hidden: Linear,
    output: Linear,
}

/// The names of the head's hidden layer and output layer.
pub fn head_names(family: Family) -> [&'static str; 2] {
    match family {
        Family::DistilBert => ["pre_classifier", "classifier"],
        Family::Bert => ["bert.pooler.dense", "classifier"],
        Family::Roberta | Family::XlmRoberta => ["classifier.dense", "classifier.out_proj"],
    }
}

impl Classifier {
    /// `sources` are those of the head's hidden layer and output layer.
    pub fn load(encoder: Encoder, classes: usize, sources: [&dyn Source; 2]) -> Result<Self> {
        let (width, device) = (encoder.config.width, &encoder.device);
        let [hidden, output] = head_names(encoder.config.family);
        Ok(Self {
            hidden: Linear::load(sources[0], &[hidden], [width, width], device)?,
            output: Linear::load(sources[1], &[output], [classes, width], device)?,
            encoder,
        })
    }

    pub fn classes(&self) -> usize {
        self.output.bias.shape[0]
    }

    /// The head's weights, after those that [`Encoder::params`] gives.
    pub fn params(&mut self, embeddings: bool, first_layer: usize) -> Vec<&mut Param> {
        let mut params = self.encoder.params(embeddings, first_layer);
        params.extend(self.hidden.params().into_iter().chain(self.output.params()));
        params
    }

    /// The logits, `[sequences, classes]`.
    pub fn forward(&self, sequences: &[&[u32]], pass: &mut Pass) -> Tensor<2> {
        let config = &self.encoder.config;
        let mut x = self.encoder.forward(sequences, Keep::First, pass);
        // The head is too small to gain from fewer bits.
        let kernels = pass.kernels.in_f32();
        if matches!(config.family, Family::Roberta | Family::XlmRoberta) {
            x = dropout(x, pass.mask(config.head_dropout), kernels);
        }
        let distil = config.family == Family::DistilBert;
        let x = self.hidden.forward(
            x,
            if distil { Activation::Relu } else { Activation::Tanh },
            kernels,
        );
        let x = dropout(x, pass.mask(config.head_dropout), kernels);
        self.output.forward(x, Activation::Identity, kernels)
    }
}
