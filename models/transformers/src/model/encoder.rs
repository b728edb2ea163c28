//! The encoder of DistilBERT, BERT, RoBERTa and XLM-R.

use burn::tensor::{Device, Tensor};
use textassay_core::Result;

use super::Pass;
use crate::batches::Batcher;
use crate::checkpoint::{Config, Family};
use crate::ops::Activation::Identity;
use crate::ops::{Keep, Linear, Norm, Packing, Param, Source, attention, dropout};

/// Embeddings, and a stack of layers.
#[derive(Clone)]
pub struct Encoder {
    pub config: Config,
    pub device: Device,
    pub batcher: Batcher,
    /// `[vocabulary, width]`.
    pub words: Param,
    positions: Param,
    token_types: Option<Param>,
    norm: Norm,
    layers: Vec<Layer>,
}

#[derive(Clone)]
struct Layer {
    query_key_value: Linear,
    attention_out: Linear,
    attention_norm: Norm,
    expand: Linear,
    contract: Linear,
    output_norm: Norm,
}

impl Encoder {
    pub fn load(config: &Config, source: &dyn Source, device: &Device) -> Result<Self> {
        let embeddings = format!("{}embeddings", config.family.prefix());
        let table = |name: &str, rows: usize| {
            let name = format!("{embeddings}.{name}_embeddings.weight");
            Param::load(source, vec![name], &[rows, config.width], device)
        };
        let norm = format!("{embeddings}.LayerNorm");
        Ok(Self {
            config: config.clone(),
            device: device.clone(),
            batcher: Batcher::new(device, config.width),
            words: table("word", config.vocabulary)?,
            positions: table("position", config.positions)?,
            token_types: config.token_types.map(|rows| table("token_type", rows)).transpose()?,
            norm: Norm::load(source, &norm, config.width, config.epsilon, device)?,
            layers: (0..config.layers)
                .map(|index| Layer::load(config, index, source, device))
                .collect::<Result<_>>()?,
        })
    }

    /// The weights of the layers from number `first` up, and of the embeddings if asked for.
    pub fn params(&mut self, embeddings: bool, first: usize) -> Vec<&mut Param> {
        let tables =
            [&mut self.words, &mut self.positions].into_iter().chain(&mut self.token_types);
        let bottom = tables.chain(self.norm.params()).filter(|_| embeddings);
        bottom.chain(self.layers.iter_mut().skip(first).flat_map(Layer::params)).collect()
    }

    /// The final states of the kept tokens, `[kept, width]`, one sequence after another.
    pub fn forward(&self, sequences: &[&[u32]], keep: Keep, pass: &mut Pass) -> Tensor<2> {
        let lengths = sequences.iter().map(|sequence| sequence.len());
        let packing = Packing::new(lengths, &self.device);
        let mut x = self.embed(sequences, pass);
        for (number, layer) in (1..).zip(&self.layers) {
            let keep = if number == self.layers.len() { keep } else { Keep::All };
            x = layer.forward(x, &packing, keep, &self.config, pass);
        }
        x
    }

    /// `[tokens, width]`.
    fn embed(&self, sequences: &[&[u32]], pass: &mut Pass) -> Tensor<2> {
        let words = sequences.iter().copied().flatten().map(|&word| word as usize);
        let words = self.words.rows(words);
        let first = self.config.first_position;
        let places = sequences.iter().flat_map(|sequence| first..first + sequence.len());
        let mut places = self.positions.rows(places);
        if let Some(types) = &self.token_types {
            places = places + types.value().narrow(0, 0, 1);
        }
        let x = self.norm.forward(words, places, None, pass.kernels);
        dropout(x, pass.mask(self.config.dropout), pass.kernels)
    }
}

impl Layer {
    fn load(config: &Config, index: usize, source: &dyn Source, device: &Device) -> Result<Self> {
        #[rustfmt::skip]
        let (stack, names) = match config.family {
            Family::DistilBert => ("transformer", [
                "attention.q_lin", "attention.k_lin", "attention.v_lin", "attention.out_lin",
                "sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm",
            ]),
            Family::Bert | Family::Roberta | Family::XlmRoberta => ("encoder", [
                "attention.self.query", "attention.self.key", "attention.self.value",
                "attention.output.dense", "attention.output.LayerNorm",
                "intermediate.dense", "output.dense", "output.LayerNorm",
            ]),
        };
        let [query, key, value, attention_out, attention_norm, expand, contract, output_norm] =
            names.map(|name| format!("{}{stack}.layer.{index}.{name}", config.family.prefix()));
        let Config { width, inner_width, epsilon, .. } = *config;
        Ok(Self {
            query_key_value: Linear::load(source, &[query, key, value], [width, width], device)?,
            attention_out: Linear::load(source, &[attention_out], [width, width], device)?,
            attention_norm: Norm::load(source, &attention_norm, width, epsilon, device)?,
            expand: Linear::load(source, &[expand], [inner_width, width], device)?,
            contract: Linear::load(source, &[contract], [width, inner_width], device)?,
            output_norm: Norm::load(source, &output_norm, width, epsilon, device)?,
        })
    }

    fn params(&mut self) -> impl Iterator<Item = &mut Param> {
        let parts = [
            self.query_key_value.params(),
            self.attention_out.params(),
            self.attention_norm.params(),
            self.expand.params(),
            self.contract.params(),
            self.output_norm.params(),
        ];
        parts.into_iter().flatten()
    }

    /// `[tokens, width]` to `[kept, width]`.
    fn forward(
        &self,
        x: Tensor<2>,
        packing: &Packing,
        keep: Keep,
        config: &Config,
        pass: &mut Pass,
    ) -> Tensor<2> {
        let kernels = pass.kernels;
        let projected = self.query_key_value.forward(x.clone(), Identity, kernels);
        let mask = pass.mask(config.attention_dropout);
        let mixed = attention(projected, packing, config.heads, keep, mask);
        let mixed = self.attention_out.forward(mixed, Identity, kernels);
        let x = if keep == Keep::First { x.select(0, packing.firsts.clone()) } else { x };
        // DistilBERT alone has no dropout here.
        let mask = pass.mask(config.dropout).filter(|_| config.family != Family::DistilBert);
        let x = self.attention_norm.forward(mixed, x, mask, kernels);

        let inner = self.expand.forward(x.clone(), config.activation, kernels);
        let output = self.contract.forward(inner, Identity, kernels);
        self.output_norm.forward(output, x, pass.mask(config.dropout), kernels)
    }
}
