//! ELECTRA: BERT's layers, on embeddings that may be narrower.

use burn::tensor::Tensor;
use textassay_core::Result;

use crate::checkpoint::Config;
use crate::model::blocks::{BERT_NAMES, Embeddings, Layer, Settings, Tables};
use crate::model::{Batch, Family, Head, Hidden, Layout, Loader, Params, Pass};
use crate::ops::{Activation, Linear};

#[derive(Clone)]
pub struct Electra {
    settings: Settings,
    embeddings: Embeddings,
    embeddings_project: Option<Linear>,
    layers: Vec<Layer>,
}

impl Family for Electra {
    fn layout(config: &Config) -> Result<Layout> {
        let dropout =
            config.rate("classifier_dropout", config.rate("hidden_dropout_prob", 0.1)?)?;
        let hidden = Hidden::new("classifier.dense", Activation::Gelu, dropout);
        Ok(Layout {
            has_types: true,
            ..Layout::new(Head::new(hidden, dropout, "classifier.out_proj"))
        })
    }

    fn load(loader: &Loader) -> Result<Self> {
        let (config, settings) = (loader.config, Settings::of(loader.config, 1e-12)?);
        let width = config.size("embedding_size", Some(128))?;
        let types = config.size("type_vocab_size", Some(2))?;
        let tables = Tables { width, first_position: Some(0), types };
        let project = || loader.linear(&["embeddings_project"], [config.width, width], true);
        Ok(Self {
            embeddings: Embeddings::load(loader, tables, &settings)?,
            embeddings_project: (width != config.width).then(project).transpose()?,
            layers: Layer::stack(loader, "encoder.layer", BERT_NAMES, &settings)?,
            settings,
        })
    }

    fn params(&mut self) -> Params<'_> {
        let mut params = self.embeddings.params(&mut self.layers);
        params.embeddings.extend(self.embeddings_project.iter_mut().flat_map(Linear::params));
        params
    }

    fn forward(&self, batch: &Batch, pass: &mut Pass) -> Tensor<2> {
        let x = self.embeddings.forward(batch, &self.settings, pass);
        let x = self.embeddings_project.iter().fold(x, |x, layer| pass.linear_f32(layer, x));
        Layer::run(&self.layers, x, batch, &self.settings, pass)
    }
}
