//! ModernBERT: norms before each block, rotary positions, a gated feed-forward block, and attention
//! that is local in most layers.

use burn::tensor::Tensor;
use serde_json::Value;
use textassay_core::{Result, bail, ensure};

use super::rope::frequencies;
use crate::checkpoint::Config;
use crate::model::{Batch, Family, Head, Hidden, Layout, Loader, Params, Pass, Pooling, Words};
use crate::ops::{Activation, Attention, Linear, Norm, Param, Rotary, Sight, gated};

/// The kinds of layer, each with the older key and the default of its rotary base.
const KINDS: [(&str, &str, f32); 2] = [
    ("full_attention", "global_rope_theta", 160_000.0),
    ("sliding_attention", "local_rope_theta", 10_000.0),
];

#[derive(Clone)]
pub struct ModernBert {
    /// For each kind of layer, its attention and the frequencies of its positions.
    kinds: [(Attention, Vec<f32>); 2],
    activation: Activation,
    /// Of the embeddings, of attention, and inside the feed-forward block.
    dropouts: [f32; 3],
    tok_embeddings: Words,
    norm: Norm,
    layers: Vec<Layer>,
    final_norm: Norm,
}

#[derive(Clone)]
struct Layer {
    kind: usize,
    /// The first layer has none.
    attn_norm: Option<Norm>,
    wqkv: Linear,
    attn_wo: Linear,
    mlp_norm: Norm,
    wi: Linear,
    mlp_wo: Linear,
}

impl Family for ModernBert {
    fn layout(config: &Config) -> Result<Layout> {
        let hidden = Hidden {
            has_bias: config.or("classifier_bias", false)?,
            norm: Some((
                "head.norm",
                config.rate("norm_eps", 1e-5)?,
                config.or("norm_bias", false)?,
            )),
            is_pretrained: true,
            ..Hidden::new("head.dense", config.activation("classifier_activation", "gelu")?, 0.0)
        };
        let pooling = match &*config.or("classifier_pooling", "cls".to_owned())? {
            "cls" => Pooling::First,
            "mean" => Pooling::Mean,
            other => bail!("`classifier_pooling` is `{other}`; cls and mean are supported"),
        };
        let head = Head::new(hidden, config.rate("classifier_dropout", 0.0)?, "classifier");
        Ok(Layout { suits_int8: true, ..Layout::new(Head { pooling, ..head }) })
    }

    fn load(loader: &Loader) -> Result<Self> {
        let config @ &Config { width, inner_width, heads, .. } = loader.config;
        let (size, reach) =
            (config.head_size(heads)?, config.size("local_attention", Some(128))? / 2);
        let kind = |(name, key, theta), sight| -> Result<_> {
            let rope = config.or("rope_parameters", Value::Null)?[name].clone();
            let rope = if rope.is_null() { config.or("rope_scaling", rope)? } else { rope };
            let attention = Attention { sight, ..Attention::new(heads, size) };
            Ok((attention, frequencies(&rope, config.or(key, theta)?, size)?))
        };
        let kinds =
            [kind(KINDS[0], Sight::ALL)?, kind(KINDS[1], Sight { back: reach, ahead: reach })?];
        let period = config.size("global_attn_every_n_layers", Some(3))?;
        let listed = config.or("layer_types", Vec::<String>::new())?;
        let listed: Vec<_> =
            listed.iter().map(|name| KINDS.iter().position(|it| it.0 == name)).collect();
        ensure!(!listed.contains(&None), "`layer_types` has more than full and sliding attention");
        let activation = config.activation("hidden_activation", "gelu")?;
        let [embeddings, attention, inner] =
            ["embedding_dropout", "attention_dropout", "mlp_dropout"]
                .map(|key| config.rate(key, 0.0));
        let (dropouts, epsilon) =
            ([embeddings?, attention?, inner?], config.rate("norm_eps", 1e-5)?);
        let [norm_bias, attention_bias, mlp_bias] =
            ["norm_bias", "attention_bias", "mlp_bias"].map(|key| config.or(key, false));
        let (norm_bias, attention_bias, mlp_bias) = (norm_bias?, attention_bias?, mlp_bias?);

        let norm = |loader: &Loader, name| loader.norm(name, width, epsilon, norm_bias);
        let layer = |loader: Loader, index: usize| {
            Ok(Layer {
                kind: listed.get(index).copied().flatten().unwrap_or((index % period).min(1)),
                attn_norm: (index > 0).then(|| norm(&loader, "attn_norm")).transpose()?,
                wqkv: loader.linear(&["attn.Wqkv"], [3 * width, width], attention_bias)?,
                attn_wo: loader.linear(&["attn.Wo"], [width, width], attention_bias)?,
                mlp_norm: norm(&loader, "mlp_norm")?,
                wi: loader.linear(&["mlp.Wi"], [2 * inner_width, width], mlp_bias)?,
                mlp_wo: loader.linear(&["mlp.Wo"], [width, inner_width], mlp_bias)?,
            })
        };
        Ok(Self {
            tok_embeddings: loader.words("embeddings.tok_embeddings", width)?,
            norm: norm(loader, "embeddings.norm")?,
            layers: loader.layers("layers", config.layers, layer)?,
            final_norm: norm(loader, "final_norm")?,
            kinds,
            activation,
            dropouts,
        })
    }

    fn params(&mut self) -> Params<'_> {
        let mut layers = Vec::from_iter(self.layers.iter_mut().map(Layer::params));
        layers.last_mut().expect("there is a layer").extend(self.final_norm.params());
        Params { words: &mut self.tok_embeddings, embeddings: self.norm.params(), layers }
    }

    fn forward(&self, batch: &Batch, pass: &mut Pass) -> Tensor<2> {
        let (kernels, [embedding_dropout, attention_dropout, mlp_dropout]) =
            (pass.kernels, self.dropouts);
        let rotaries =
            self.kinds.each_ref().map(|it| Rotary::new(&it.1, batch.positions(), batch.device));
        let x = self.norm.alone(self.tok_embeddings.rows(batch.tokens()), kernels);
        // The states are `x + update`, since a norm takes its input as such a sum.
        let (mut x, mut update) = (pass.dropout(x, embedding_dropout), None);
        for (layer, packing) in batch.through(&self.layers) {
            let mut normed = x.clone();
            if let Some((norm, update)) = layer.attn_norm.as_ref().zip(update) {
                drop(normed);
                (x, normed) = norm.after_adding(x, update, kernels);
            }
            let attention = Attention {
                mask: pass.mask(attention_dropout),
                ..self.kinds[layer.kind].0.clone()
            };
            let all = rotaries[layer.kind].apply(
                pass.linear(&layer.wqkv, normed),
                2 * attention.heads,
                kernels,
            );
            let mixed = pass.linear_f32(&layer.attn_wo, attention.within(all, packing, kernels));
            let mixed = pass.dropout(mixed, attention_dropout);

            (x, normed) = layer.mlp_norm.after_adding(packing.kept(x), mixed, kernels);
            let inner = gated(pass.linear(&layer.wi, normed), self.activation, kernels);
            let inner = pass.dropout(inner, mlp_dropout);
            update = Some(pass.linear_f32(&layer.mlp_wo, inner));
        }
        self.final_norm.forward(update.expect("there is a layer"), x, None, kernels)
    }
}

impl Layer {
    fn params(&mut self) -> Vec<&mut Param> {
        let norms = self.attn_norm.iter_mut().chain([&mut self.mlp_norm]).flat_map(Norm::params);
        let linears = [&mut self.wqkv, &mut self.attn_wo, &mut self.wi, &mut self.mlp_wo];
        norms.chain(linears.into_iter().flat_map(Linear::params)).collect()
    }
}
