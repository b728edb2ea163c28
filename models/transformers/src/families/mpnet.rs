//! MPNet: BERT's layers, whose scores all gain one learned bias for the distance between two tokens.

use burn::tensor::Tensor;
use serde_json::json;
use textassay_core::Result;

use crate::checkpoint::Config;
use crate::model::blocks::{Embeddings, Layer, Names, Settings, Tables};
use crate::model::{Batch, Family, Head, Hidden, Layout, Loader, Params, Pass};
use crate::ops::{Activation, Bias, Param, bucket, contiguous};

#[rustfmt::skip]
const NAMES: Names = [
    "attention.attn.q", "attention.attn.k", "attention.attn.v", "attention.attn.o",
    "attention.LayerNorm", "intermediate.dense", "output.dense", "output.LayerNorm",
];

/// These are fixed in Python, whatever the configuration says.
const FIRST_POSITION: usize = 2;
const BUCKETS: usize = 32;
const FARTHEST: usize = 128;

#[derive(Clone)]
pub struct Mpnet {
    settings: Settings,
    embeddings: Embeddings,
    /// `[buckets, heads]`.
    relative_attention_bias: Param,
    layers: Vec<Layer>,
}

impl Family for Mpnet {
    fn layout(config: &Config) -> Result<Layout> {
        let dropout = config.rate("hidden_dropout_prob", 0.1)?;
        let hidden = Hidden::new("classifier.dense", Activation::Tanh, dropout);
        let head = Head::new(hidden, dropout, "classifier.out_proj");
        Ok(Layout { first_position: FIRST_POSITION, suits_int8: true, ..Layout::new(head) })
    }

    fn load(loader: &Loader) -> Result<Self> {
        let (config, settings) = (loader.config, Settings::of(loader.config, 1e-12)?);
        config.require("relative_attention_num_buckets", json!(BUCKETS))?;
        let tables = Tables { width: config.width, first_position: Some(FIRST_POSITION), types: 0 };
        Ok(Self {
            embeddings: Embeddings::load(loader, tables, &settings)?,
            relative_attention_bias: loader
                .weight("encoder.relative_attention_bias", &[BUCKETS, config.heads])?,
            layers: Layer::stack(loader, "encoder.layer", NAMES, &settings)?,
            settings,
        })
    }

    fn params(&mut self) -> Params<'_> {
        let mut params = self.embeddings.params(&mut self.layers);
        params.embeddings.push(&mut self.relative_attention_bias);
        params
    }

    fn forward(&self, batch: &Batch, pass: &mut Pass) -> Tensor<2> {
        let (reach, mut settings) = (batch.all.longest() as isize, self.settings.clone());
        let buckets = (-reach..=reach).map(|offset| bucket(offset, false, BUCKETS, FARTHEST));
        settings.attention.bias =
            Bias::Offsets(contiguous(self.relative_attention_bias.rows(buckets).transpose()));
        let x = self.embeddings.forward(batch, &settings, pass);
        Layer::run(&self.layers, x, batch, &settings, pass)
    }
}
