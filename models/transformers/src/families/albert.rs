//! ALBERT: one layer, applied again and again. It is written in plain Burn, as a new family can be.

use burn::tensor::Tensor;
use burn::tensor::activation::softmax;
use serde_json::json;
use textassay_core::Result;

use crate::checkpoint::Config;
use crate::model::blocks::{Embeddings, Settings, Tables};
use crate::model::{Batch, Family, Head, Hidden, Layout, Loader, Params, Pass};
use crate::ops::{Activation, Linear, Norm};

#[derive(Clone)]
pub struct Albert {
    settings: Settings,
    rounds: usize,
    embeddings: Embeddings,
    mapping_in: Linear,
    /// The query, key and value; attention's output; and the two of the feed-forward block.
    linears: [Linear; 6],
    norms: [Norm; 2],
}

impl Family for Albert {
    fn layout(config: &Config) -> Result<Layout> {
        let pooler =
            Hidden { is_pretrained: true, ..Hidden::new("albert.pooler", Activation::Tanh, 0.0) };
        let head = Head::new(pooler, config.rate("classifier_dropout_prob", 0.1)?, "classifier");
        Ok(Layout { has_types: true, ..Layout::new(head) })
    }

    fn load(loader: &Loader) -> Result<Self> {
        let config @ &Config { width, inner_width, layers: rounds, .. } = loader.config;
        config.require("num_hidden_groups", json!(1))?;
        config.require("inner_group_num", json!(1))?;
        textassay_core::options::within("num_hidden_layers", rounds, 1..=128)?;
        let settings = Settings::of(config, 1e-12)?;
        let (narrow, types) =
            (config.size("embedding_size", None)?, config.size("type_vocab_size", Some(2))?);
        let tables = Tables { width: narrow, first_position: Some(0), types };
        let layer = loader.at("encoder.albert_layer_groups.0.albert_layers.0");
        let square = |name| layer.at("attention").linear(&[name], [width, width], true);
        let norm = |name| layer.norm(name, width, settings.epsilon, true);
        Ok(Self {
            embeddings: Embeddings::load(loader, tables, &settings)?,
            mapping_in: loader.linear(
                &["encoder.embedding_hidden_mapping_in"],
                [width, narrow],
                true,
            )?,
            linears: [
                square("query")?,
                square("key")?,
                square("value")?,
                square("dense")?,
                layer.linear(&["ffn"], [inner_width, width], true)?,
                layer.linear(&["ffn_output"], [width, inner_width], true)?,
            ],
            norms: [norm("attention.LayerNorm")?, norm("full_layer_layer_norm")?],
            settings,
            rounds,
        })
    }

    fn params(&mut self) -> Params<'_> {
        let mut params = self.embeddings.params(&mut []);
        params.embeddings.extend(self.mapping_in.params());
        let linears = self.linears.iter_mut().flat_map(Linear::params);
        params.layers.push(linears.chain(self.norms.iter_mut().flat_map(Norm::params)).collect());
        params
    }

    fn forward(&self, batch: &Batch, pass: &mut Pass) -> Tensor<2> {
        let [query, key, value, dense, ffn, ffn_output] = &self.linears;
        let (heads, size) = (self.settings.attention.heads, self.settings.attention.size);
        let embedded = self.embeddings.forward(batch, &self.settings, pass);
        let states = batch.all.sequences.iter().map(|sequence| {
            let length = sequence.keys.len();
            let by_head = |x: Tensor<2>| x.reshape([length, heads, size]).swap_dims(0, 1);
            let mut x =
                linear(&self.mapping_in, embedded.clone().narrow(0, sequence.keys.start, length));
            for _ in 0..self.rounds {
                let [q, k, v] = [query, key, value].map(|layer| by_head(linear(layer, x.clone())));
                let weights = softmax(q.matmul(k.transpose()) / (size as f32).sqrt(), 2);
                let mixed = weights.matmul(v).swap_dims(0, 1).reshape([length, heads * size]);
                x = layer_norm(&self.norms[0], x + linear(dense, mixed));
                let inner = self.settings.activation.plain(linear(ffn, x.clone()));
                x = layer_norm(&self.norms[1], x + linear(ffn_output, inner));
            }
            x
        });
        batch.kept.kept(Tensor::cat(states.collect(), 0))
    }
}

fn linear(layer: &Linear, x: Tensor<2>) -> Tensor<2> {
    x.matmul(layer.weight.value().transpose()) + layer.bias.value()
}

fn layer_norm(norm: &Norm, x: Tensor<2>) -> Tensor<2> {
    let x = x.clone() - x.mean_dim(1);
    x.clone() / (x.square().mean_dim(1) + norm.epsilon).sqrt() * norm.weight.value()
        + norm.bias.value()
}
