//! The weights of T5's encoder and decoder, and the parts of a block that both compute alike.

use std::num::NonZeroUsize;

use burn::tensor::Tensor;
use serde::Deserialize;
use textassay_core::Result;

use super::WINDOW;
use crate::checkpoint::Weights;
use crate::generate::layers::Engine;
use crate::ops::{Activation, Dense, Linear, Param, bucket, multiply, rms_norm};

/// The farthest that a key lies from its query: an answer may be twice as long as its prompt.
const REACH: usize = 2 * WINDOW;

#[derive(Deserialize)]
pub struct Config {
    pub vocab_size: NonZeroUsize,
    pub d_model: NonZeroUsize,
    pub d_kv: NonZeroUsize,
    pub d_ff: NonZeroUsize,
    pub num_heads: NonZeroUsize,
    pub num_layers: NonZeroUsize,
    pub num_decoder_layers: Option<NonZeroUsize>,
    pub relative_attention_num_buckets: usize,
    pub relative_attention_max_distance: Option<usize>,
    pub layer_norm_epsilon: f32,
    pub feed_forward_proj: Option<String>,
    pub tie_word_embeddings: Option<bool>,
    pub scale_decoder_outputs: Option<bool>,
    pub decoder_start_token_id: u32,
    pub eos_token_id: u32,
}

pub struct Stack {
    pub blocks: Vec<Block>,
    pub final_layer_norm: Tensor<2>,
    /// For each head, its bias at each offset from `-REACH` to `REACH`.
    pub biases: Tensor<2>,
}

pub struct Block {
    pub own: Attention,
    /// The decoder's attention to the encoder's output.
    pub cross: Option<CrossAttention>,
    layer_norm: Tensor<2>,
    wi: Linear,
    /// With a gate the activation is GELU, and without one ReLU.
    gate: Option<Linear>,
    wo: Linear,
}

pub struct Attention {
    pub layer_norm: Tensor<2>,
    /// Queries, keys and values side by side.
    pub qkv: Linear,
    pub o: Linear,
}

pub struct CrossAttention {
    pub layer_norm: Tensor<2>,
    pub q: Linear,
    /// Keys and values side by side.
    pub kv: Linear,
    pub o: Linear,
}

impl Stack {
    /// The decoder if `causal`, and else the encoder.
    pub fn load(causal: bool, config: &Config, weights: &Weights, engine: &Engine) -> Result<Self> {
        let stack = if causal { "decoder" } else { "encoder" };
        let [width, inner, heads] =
            [config.d_model, config.d_ff, config.num_heads].map(usize::from);
        let mixed = heads.saturating_mul(config.d_kv.get());
        let param = |layer: &str, parts: &[&str], shape: &[usize]| {
            let names = parts.iter().map(|part| format!("{stack}.{layer}{part}.weight")).collect();
            Param::load(weights, names, shape, &engine.device)
        };
        let norm = |layer: &str, name: &str| param(layer, &[name], &[width]).map(|x| x.value());
        let linear = |layer: &str, parts: &[&str], shape: [usize; 2]| {
            param(layer, parts, &shape).map(|x| engine.unbiased(x))
        };
        let gated = config.feed_forward_proj.as_deref() == Some("gated-gelu");
        let block = |index| {
            let layer = |number: usize| format!("block.{index}.layer.{number}.");
            let last = layer(1 + usize::from(causal));
            let (own, cross) = (layer(0) + "SelfAttention.", layer(1) + "EncDecAttention.");
            let cross = || -> Result<_> {
                Ok(CrossAttention {
                    layer_norm: norm(&layer(1), "layer_norm")?,
                    q: linear(&cross, &["q"], [mixed, width])?,
                    kv: linear(&cross, &["k", "v"], [mixed, width])?,
                    o: linear(&cross, &["o"], [width, mixed])?,
                })
            };
            let dense = |name, shape| linear(&format!("{last}DenseReluDense."), &[name], shape);
            Ok(Block {
                own: Attention {
                    layer_norm: norm(&layer(0), "layer_norm")?,
                    qkv: linear(&own, &["q", "k", "v"], [mixed, width])?,
                    o: linear(&own, &["o"], [width, mixed])?,
                },
                cross: causal.then(cross).transpose()?,
                layer_norm: norm(&last, "layer_norm")?,
                wi: dense(if gated { "wi_1" } else { "wi" }, [inner, width])?,
                gate: gated.then(|| dense("wi_0", [inner, width])).transpose()?,
                wo: dense("wo", [width, inner])?,
            })
        };
        let layers = config.num_decoder_layers.filter(|_| causal).unwrap_or(config.num_layers);
        let buckets = config.relative_attention_num_buckets;
        let first = "block.0.layer.0.SelfAttention.";
        let table =
            Dense::of(param(first, &["relative_attention_bias"], &[buckets, heads])?.value());
        let (table, far) = (table.view(), config.relative_attention_max_distance.unwrap_or(128));
        let of_head = |head| {
            let offsets = -(REACH as isize)..=REACH as isize;
            offsets.map(move |offset| table.row(bucket(offset, causal, buckets, far))[head])
        };
        let biases = Dense::new((0..heads).flat_map(of_head).collect(), 2 * REACH + 1);
        Ok(Self {
            blocks: (0..layers.get()).map(block).collect::<Result<_>>()?,
            final_layer_norm: norm("", "final_layer_norm")?,
            biases: biases.into_tensor().to_device(&engine.device),
        })
    }
}

impl Block {
    /// `x`, plus what the block's feed-forward layers make of it.
    pub fn feed_forward(&self, x: Tensor<2>, epsilon: f32, engine: &Engine) -> Tensor<2> {
        let normed = rms_norm(x.clone(), self.layer_norm.clone(), epsilon, engine.kernels);
        let inner = match &self.gate {
            Some(gate) => {
                let gates = engine.apply_gelu(gate, normed.clone());
                multiply(gates, engine.apply(&self.wi, normed), engine.kernels)
            }
            None => self.wi.forward(normed, Activation::Relu, engine.kernels),
        };
        x + engine.update(&self.wo, inner)
    }
}
