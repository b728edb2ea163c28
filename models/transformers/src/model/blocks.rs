//! The embeddings and the layer of the original transformer, which several families are made of.

use burn::tensor::Tensor;
use serde_json::json;
use textassay_core::Result;

use super::{Batch, Loader, Params, Pass, Words};
use crate::checkpoint::Config;
use crate::ops::{Activation, Attention, Linear, Norm, Packing, Param, indices};

/// The settings of those blocks.
#[derive(Clone)]
pub struct Settings {
    pub attention: Attention,
    pub inner_width: usize,
    pub activation: Activation,
    pub epsilon: f32,
    /// The rates of dropout: of the embeddings and a layer's output; of attention's weights; of its
    /// output; and inside the feed-forward block.
    pub dropout: f32,
    pub weight_dropout: f32,
    pub attention_dropout: f32,
    pub inner_dropout: f32,
}

impl Settings {
    /// Under BERT's keys.
    pub fn of(config: &Config, epsilon: f32) -> Result<Self> {
        config.require("position_embedding_type", json!("absolute"))?;
        config.require("is_decoder", json!(false))?;
        let dropout = config.rate("hidden_dropout_prob", 0.1)?;
        Ok(Self {
            attention: Attention::new(config.heads, config.head_size(config.heads)?),
            inner_width: config.inner_width,
            activation: config.activation("hidden_act", "gelu")?,
            epsilon: config.rate("layer_norm_eps", epsilon)?,
            dropout,
            weight_dropout: config.rate("attention_probs_dropout_prob", 0.1)?,
            attention_dropout: dropout,
            inner_dropout: 0.0,
        })
    }
}

/// The sum of a token's embeddings, normalised.
#[derive(Clone)]
pub struct Embeddings {
    pub words: Words,
    /// The table of positions, and its row for a text's first token.
    positions: Option<(Param, usize)>,
    types: Option<Param>,
    norm: Norm,
}

/// The sizes of those tables.
pub struct Tables {
    pub width: usize,
    /// `None` if there is no table of positions.
    pub first_position: Option<usize>,
    /// 0 if there is none of token types.
    pub types: usize,
}

impl Embeddings {
    pub fn load(loader: &Loader, tables: Tables, settings: &Settings) -> Result<Self> {
        let (Tables { width, first_position, types }, loader) = (tables, loader.at("embeddings"));
        let positions = || loader.weight("position_embeddings", &[loader.config.positions, width]);
        Ok(Self {
            words: loader.words("word_embeddings", width)?,
            positions: first_position.map(|first| positions().map(|it| (it, first))).transpose()?,
            types: (types > 0)
                .then(|| loader.weight("token_type_embeddings", &[types, width]))
                .transpose()?,
            norm: loader.norm("LayerNorm", width, settings.epsilon, true)?,
        })
    }

    /// Its own, and those of the `layers` above it.
    pub fn params<'a>(&'a mut self, layers: &'a mut [Layer]) -> Params<'a> {
        let tables = self.positions.iter_mut().map(|it| &mut it.0).chain(&mut self.types);
        Params {
            words: &mut self.words,
            embeddings: tables.chain(self.norm.params()).collect(),
            layers: layers.iter_mut().map(Layer::params).collect(),
        }
    }

    /// `[tokens, width]`.
    pub fn forward(&self, batch: &Batch, settings: &Settings, pass: &mut Pass) -> Tensor<2> {
        let words = self.words.rows(batch.tokens());
        let places = (self.positions.iter())
            .map(|(table, first)| table.rows(batch.positions().map(|at| first + at)));
        let types = self.types.iter().map(|table| {
            let rows = batch.types().map(|row| row.min(table.shape[0] - 1));
            table.value().select(0, indices(rows, batch.device))
        });
        let x = match places.chain(types).reduce(Tensor::add) {
            Some(rest) => self.norm.forward(words, rest, None, pass.kernels),
            None => self.norm.alone(words, pass.kernels),
        };
        pass.dropout(x, settings.dropout)
    }
}

/// A linear layer whose output is added to the states, which are then normalised.
#[derive(Clone)]
pub struct Output {
    dense: Linear,
    norm: Norm,
}

impl Output {
    pub fn load(
        loader: &Loader,
        [dense, norm]: [&str; 2],
        inputs: usize,
        epsilon: f32,
    ) -> Result<Self> {
        let width = loader.config.width;
        Ok(Self {
            dense: loader.linear(&[dense], [width, inputs], true)?,
            norm: loader.norm(norm, width, epsilon, true)?,
        })
    }

    pub fn params(&mut self) -> impl Iterator<Item = &mut Param> {
        self.dense.params().into_iter().chain(self.norm.params())
    }

    pub fn forward(
        &self,
        x: Tensor<2>,
        states: Tensor<2>,
        dropout: f32,
        pass: &mut Pass,
    ) -> Tensor<2> {
        self.norm.forward(pass.linear(&self.dense, x), states, pass.mask(dropout), pass.kernels)
    }
}

/// Self-attention and a feed-forward block, each followed by a layer norm.
#[derive(Clone)]
pub struct Layer {
    pub query_key_value: Linear,
    attention_output: Output,
    expand: Linear,
    output: Output,
}

/// A layer's tensors: the query, key and value; attention's output and its norm; the two of the
/// feed-forward block, and its norm.
pub type Names = [&'static str; 8];

/// As BERT names them.
#[rustfmt::skip]
pub const BERT_NAMES: Names = [
    "attention.self.query", "attention.self.key", "attention.self.value",
    "attention.output.dense", "attention.output.LayerNorm",
    "intermediate.dense", "output.dense", "output.LayerNorm",
];

impl Layer {
    pub fn load(loader: &Loader, names: Names, settings: &Settings) -> Result<Self> {
        let [query, key, value, mix, mix_norm, expand, contract, norm] = names;
        let (width, Settings { inner_width, epsilon, .. }) = (loader.config.width, settings);
        Ok(Self {
            query_key_value: loader.linear(&[query, key, value], [width, width], true)?,
            attention_output: Output::load(loader, [mix, mix_norm], width, *epsilon)?,
            expand: loader.linear(&[expand], [*inner_width, width], true)?,
            output: Output::load(loader, [contract, norm], *inner_width, *epsilon)?,
        })
    }

    /// As many as the configuration says, numbered under `stack`.
    pub fn stack(
        loader: &Loader,
        stack: &str,
        names: Names,
        settings: &Settings,
    ) -> Result<Vec<Self>> {
        loader.layers(stack, loader.config.layers, |loader, _| Self::load(&loader, names, settings))
    }

    pub fn params(&mut self) -> Vec<&mut Param> {
        let attention =
            self.query_key_value.params().into_iter().chain(self.attention_output.params());
        attention.chain(self.expand.params()).chain(self.output.params()).collect()
    }

    /// Takes `x` through all of `layers`.
    pub fn run(
        layers: &[Self],
        x: Tensor<2>,
        batch: &Batch,
        settings: &Settings,
        pass: &mut Pass,
    ) -> Tensor<2> {
        batch
            .through(layers)
            .fold(x, |x, (layer, packing)| layer.forward(x, packing, settings, pass))
    }

    /// `[tokens, width]` to `[kept, width]`.
    pub fn forward(
        &self,
        x: Tensor<2>,
        packing: &Packing,
        settings: &Settings,
        pass: &mut Pass,
    ) -> Tensor<2> {
        let x = self.attend(x, packing, settings, pass);
        self.feed_forward(x, settings, pass)
    }

    pub fn attend(
        &self,
        x: Tensor<2>,
        packing: &Packing,
        settings: &Settings,
        pass: &mut Pass,
    ) -> Tensor<2> {
        let mask = pass.mask(settings.weight_dropout);
        let attention = Attention { mask, ..settings.attention.clone() };
        let mixed = attention.projected(&self.query_key_value, x.clone(), packing, pass.kernels);
        self.attention_output.forward(mixed, packing.kept(x), settings.attention_dropout, pass)
    }

    pub fn feed_forward(&self, x: Tensor<2>, settings: &Settings, pass: &mut Pass) -> Tensor<2> {
        let inner = self.expand.forward(x.clone(), settings.activation, pass.kernels);
        let inner = pass.dropout(inner, settings.inner_dropout);
        self.output.forward(inner, x, settings.dropout, pass)
    }
}
