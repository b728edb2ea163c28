//! Any family's network, on its device.

use burn::tensor::{Device, Tensor};
use textassay_core::Result;

use super::{Batch, Blueprint, Family, Loader, Params, Pass};
use crate::batches::Batcher;
use crate::ops::{Keep, Param, Source};

/// A network from tokens to their states.
#[derive(Clone)]
pub struct Encoder {
    pub blueprint: Blueprint,
    pub device: Device,
    pub batcher: Batcher,
    pub network: Box<dyn Family>,
    /// The token after which a pair's second text begins, if the tokenizer gives that its own type.
    pub separator: Option<u32>,
}

impl Encoder {
    pub fn load(blueprint: &Blueprint, source: &dyn Source, device: &Device) -> Result<Self> {
        let Blueprint { config, kind, .. } = blueprint;
        Ok(Self {
            network: (kind.load)(&Loader::new(config, source, kind.prefix, device))?,
            blueprint: blueprint.clone(),
            device: device.clone(),
            batcher: Batcher::new(device, config.width),
            separator: None,
        })
    }

    /// The weights of the layers from number `first` up, and of the embeddings if asked for.
    pub fn params(&mut self, with_embeddings: bool, first: usize) -> Vec<&mut Param> {
        let Params { words, embeddings, layers } = self.network.params();
        let bottom = [&mut words.table].into_iter().chain(embeddings).filter(|_| with_embeddings);
        bottom.chain(layers.into_iter().skip(first).flatten()).collect()
    }

    /// The final states of the kept tokens, `[kept, width]`, one sequence after another.
    pub fn forward(&self, sequences: &[&[u32]], keep: Keep, pass: &mut Pass) -> Tensor<2> {
        self.network.forward(&Batch::new(sequences, keep, self.separator, &self.device), pass)
    }
}
