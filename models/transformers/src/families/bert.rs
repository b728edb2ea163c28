//! BERT, and the models that differ from it only in names and heads: DistilBERT, RoBERTa and XLM-R.

use burn::tensor::Tensor;
use textassay_core::Result;

use crate::checkpoint::Config;
use crate::model::blocks::{BERT_NAMES, Embeddings, Layer, Names, Settings, Tables};
use crate::model::{Batch, Family, Head, Hidden, Layout, Loader, Params, Pass};
use crate::ops::Activation::{Relu, Tanh};

#[rustfmt::skip]
const DISTILBERT_NAMES: Names = [
    "attention.q_lin", "attention.k_lin", "attention.v_lin", "attention.out_lin", "sa_layer_norm",
    "ffn.lin1", "ffn.lin2", "output_layer_norm",
];

#[derive(Clone)]
pub struct Bert {
    settings: Settings,
    embeddings: Embeddings,
    layers: Vec<Layer>,
}

impl Family for Bert {
    fn layout(config: &Config) -> Result<Layout> {
        let dropout =
            config.rate("classifier_dropout", config.rate("hidden_dropout_prob", 0.1)?)?;
        let head = match &*config.model_type {
            "distilbert" => {
                let dropout = config.rate("seq_classif_dropout", 0.2)?;
                Head::new(Hidden::new("pre_classifier", Relu, 0.0), dropout, "classifier")
            }
            "bert" => {
                let pooler =
                    Hidden { is_pretrained: true, ..Hidden::new("bert.pooler.dense", Tanh, 0.0) };
                Head::new(pooler, dropout, "classifier")
            }
            // RoBERTa's error in int8 is three times BERT's.
            _ => {
                let hidden = Hidden::new("classifier.dense", Tanh, dropout);
                let first_position = config.or("pad_token_id", 1u32)? as usize + 1;
                let head = Head::new(hidden, dropout, "classifier.out_proj");
                return Ok(Layout { first_position, ..Layout::new(head) });
            }
        };
        Ok(Layout { has_types: config.model_type == "bert", suits_int8: true, ..Layout::new(head) })
    }

    fn load(loader: &Loader) -> Result<Self> {
        let (config, mut settings) = (loader.config, Settings::of(loader.config, 1e-12)?);
        let (stack, names, types) = if config.model_type == "distilbert" {
            settings = Settings {
                activation: config.activation("activation", "gelu")?,
                epsilon: 1e-12,
                dropout: config.rate("dropout", 0.1)?,
                weight_dropout: config.rate("attention_dropout", 0.1)?,
                attention_dropout: 0.0,
                ..settings
            };
            ("transformer.layer", DISTILBERT_NAMES, 0)
        } else {
            ("encoder.layer", BERT_NAMES, config.size("type_vocab_size", Some(2))?)
        };
        let first_position = Some(Self::layout(config)?.first_position);
        let tables = Tables { width: config.width, first_position, types };
        Ok(Self {
            embeddings: Embeddings::load(loader, tables, &settings)?,
            layers: Layer::stack(loader, stack, names, &settings)?,
            settings,
        })
    }

    fn params(&mut self) -> Params<'_> {
        self.embeddings.params(&mut self.layers)
    }

    fn forward(&self, batch: &Batch, pass: &mut Pass) -> Tensor<2> {
        let x = self.embeddings.forward(batch, &self.settings, pass);
        Layer::run(&self.layers, x, batch, &self.settings, pass)
    }
}
