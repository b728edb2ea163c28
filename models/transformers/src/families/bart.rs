//! BART: an encoder, and a decoder that reads the same tokens, one step behind.

use burn::tensor::Tensor;
use textassay_core::{Result, ensure};

use crate::checkpoint::Config;
use crate::model::blocks::{Layer, Names, Output, Settings};
use crate::model::{Batch, Family, Head, Hidden, Layout, Loader, Params, Pass, Pooling, Words};
use crate::ops::{Activation, Attention, Linear, Norm, Param, Sight};

#[rustfmt::skip]
const NAMES: Names = [
    "self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.out_proj",
    "self_attn_layer_norm", "fc1", "fc2", "final_layer_norm",
];

const EPSILON: f32 = 1e-5;

/// The rows of a table of positions that come before the first token's.
const SKIPPED: usize = 2;

#[derive(Clone)]
pub struct Bart {
    shared: Words,
    embed_scale: f32,
    /// The token that the decoder reads first.
    start: u32,
    encoder: Stack,
    decoder: Stack,
    /// For each of the decoder's layers.
    encoder_attn: Vec<CrossAttention>,
}

#[derive(Clone)]
struct Stack {
    settings: Settings,
    embed_positions: Param,
    layernorm_embedding: Norm,
    layers: Vec<Layer>,
}

#[derive(Clone)]
struct CrossAttention {
    query: Linear,
    key_value: Linear,
    output: Output,
}

/// Those of the `encoder` or the `decoder`, and its number of layers.
fn settings(config: &Config, side: &str, sight: Sight) -> Result<(Settings, usize)> {
    let size = |key| config.size(&format!("{side}_{key}"), None);
    let (heads, dropout) = (size("attention_heads")?, config.rate("dropout", 0.1)?);
    let settings = Settings {
        attention: Attention { sight, ..Attention::new(heads, config.head_size(heads)?) },
        inner_width: size("ffn_dim")?,
        activation: config.activation("activation_function", "gelu")?,
        epsilon: EPSILON,
        dropout,
        weight_dropout: config.rate("attention_dropout", 0.0)?,
        attention_dropout: dropout,
        inner_dropout: config.rate("activation_dropout", 0.0)?,
    };
    Ok((settings, size("layers")?))
}

fn start(config: &Config) -> Result<u32> {
    let token = config.or("decoder_start_token_id", 2)?;
    ensure!((token as usize) < config.vocabulary, "`decoder_start_token_id` is not a token");
    Ok(token)
}

impl Family for Bart {
    fn layout(config: &Config) -> Result<Layout> {
        let dropout = config.rate("classifier_dropout", 0.0)?;
        let hidden = Hidden::new("classification_head.dense", Activation::Tanh, dropout);
        let head = Head::new(hidden, dropout, "classification_head.out_proj");
        Ok(Layout {
            own_token: Some(start(config)?),
            suits_int8: true,
            ..Layout::new(Head { pooling: Pooling::Last, ..head })
        })
    }

    fn load(loader: &Loader) -> Result<Self> {
        let (config, width) = (loader.config, loader.config.width);
        let encoder = settings(config, "encoder", Sight::ALL)?;
        let decoder @ (_, layers) = settings(config, "decoder", Sight::CAUSAL)?;
        let embed_scale =
            if config.or("scale_embedding", false)? { (width as f32).sqrt() } else { 1.0 };

        // The three tables are one, and a file holds it under any of their names.
        let mut table = "shared";
        for other in ["encoder.embed_tokens", "decoder.embed_tokens"] {
            if !loader.has(table)? && loader.has(other)? {
                table = other;
            }
        }
        let cross = |loader: Loader, _| {
            let linear = |names| loader.at("encoder_attn").linear(names, [width, width], true);
            let output = ["encoder_attn.out_proj", "encoder_attn_layer_norm"];
            Ok(CrossAttention {
                query: linear(&["q_proj"])?,
                key_value: linear(&["k_proj", "v_proj"])?,
                output: Output::load(&loader, output, width, EPSILON)?,
            })
        };
        Ok(Self {
            shared: loader.words(table, width)?,
            encoder: Stack::load(&loader.at("encoder"), encoder)?,
            decoder: Stack::load(&loader.at("decoder"), decoder)?,
            encoder_attn: loader.layers("decoder.layers", layers, cross)?,
            embed_scale,
            start: start(config)?,
        })
    }

    fn params(&mut self) -> Params<'_> {
        let (mut embeddings, mut layers) = (Vec::new(), Vec::new());
        for stack in [&mut self.encoder, &mut self.decoder] {
            embeddings.push(&mut stack.embed_positions);
            embeddings.extend(stack.layernorm_embedding.params());
            layers.extend(stack.layers.iter_mut().map(Layer::params));
        }
        for (layer, cross) in layers.iter_mut().rev().zip(self.encoder_attn.iter_mut().rev()) {
            layer.extend(
                [&mut cross.query, &mut cross.key_value].into_iter().flat_map(Linear::params),
            );
            layer.extend(cross.output.params());
        }
        Params { words: &mut self.shared, embeddings, layers }
    }

    fn forward(&self, batch: &Batch, pass: &mut Pass) -> Tensor<2> {
        let Self { encoder, decoder, .. } = self;
        let x = encoder.embed(self.shared.rows(batch.tokens()) * self.embed_scale, batch, pass);
        let memory = (encoder.layers.iter())
            .fold(x, |x, layer| layer.forward(x, &batch.all, &encoder.settings, pass));

        let shifted = batch
            .sequences
            .iter()
            .flat_map(|it| [&self.start].into_iter().chain(&it[..it.len() - 1]));
        let mut x =
            decoder.embed(self.shared.rows(shifted.copied()) * self.embed_scale, batch, pass);
        let settings = &decoder.settings;
        for ((layer, packing), cross) in batch.through(&decoder.layers).zip(&self.encoder_attn) {
            x = layer.attend(x, packing, settings, pass);
            let mask = pass.mask(settings.weight_dropout);
            let attention = Attention { sight: Sight::ALL, mask, ..settings.attention.clone() };
            let (queries, keys) = (
                pass.linear(&cross.query, x.clone()),
                pass.linear(&cross.key_value, memory.clone()),
            );
            let mixed = attention.across(queries, keys, &packing.among_kept(), pass.kernels);
            x = cross.output.forward(mixed, x, settings.attention_dropout, pass);
            x = layer.feed_forward(x, settings, pass);
        }
        x
    }
}

impl Stack {
    fn load(loader: &Loader, (settings, layers): (Settings, usize)) -> Result<Self> {
        let Config { width, positions, .. } = *loader.config;
        Ok(Self {
            embed_positions: loader.weight("embed_positions", &[positions + SKIPPED, width])?,
            layernorm_embedding: loader.norm("layernorm_embedding", width, EPSILON, true)?,
            layers: loader
                .layers("layers", layers, |loader, _| Layer::load(&loader, NAMES, &settings))?,
            settings,
        })
    }

    fn embed(&self, words: Tensor<2>, batch: &Batch, pass: &mut Pass) -> Tensor<2> {
        let places = self.embed_positions.rows(batch.positions().map(|at| at + SKIPPED));
        let x = self.layernorm_embedding.forward(words, places, None, pass.kernels);
        pass.dropout(x, self.settings.dropout)
    }
}
