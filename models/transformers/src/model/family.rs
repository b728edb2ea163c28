//! The trait that each family of models implements.

use burn::tensor::Tensor;
use textassay_core::Result;

use super::{Batch, Head, Loader, Pass, Words};
use crate::checkpoint::Config;
use crate::ops::Param;

/// A network from tokens to their states.
pub trait Family: Send + Sync + Cloned {
    /// What must be known of it before its weights are.
    fn layout(config: &Config) -> Result<Layout>
    where
        Self: Sized;

    /// It reads all its settings before its first tensor, so that one which is not supported is
    /// refused before the weights are downloaded.
    fn load(loader: &Loader) -> Result<Self>
    where
        Self: Sized;

    /// Every weight, under its name in the checkpoint.
    fn params(&mut self) -> Params<'_>;

    /// The final states, in f32, of the tokens that the batch keeps.
    fn forward(&self, batch: &Batch, pass: &mut Pass) -> Tensor<2>;
}

/// Training makes a copy of a network, which shares its values, for each backward pass.
pub trait Cloned {
    fn cloned(&self) -> Box<dyn Family>;
}

impl<F: Family + Clone + 'static> Cloned for F {
    fn cloned(&self) -> Box<dyn Family> {
        Box::new(self.clone())
    }
}

impl Clone for Box<dyn Family> {
    fn clone(&self) -> Self {
        self.as_ref().cloned()
    }
}

/// What surrounds a family's network.
#[derive(Clone)]
pub struct Layout {
    /// Its head for whole texts.
    pub head: Head,
    /// The positions before a text's first token, which leave that many fewer for the text.
    pub first_position: usize,
    /// A token that it reads although no sequence may hold it.
    pub own_token: Option<u32>,
    /// Whether a token sees only those before it.
    pub is_causal: bool,
    /// Whether it takes the type of each token, which tells the texts of a pair apart.
    pub has_types: bool,
    /// Whether int8 has been measured to keep its labels.
    pub suits_int8: bool,
}

impl Layout {
    pub fn new(head: Head) -> Self {
        Self {
            head,
            first_position: 0,
            own_token: None,
            is_causal: false,
            has_types: false,
            suits_int8: false,
        }
    }
}

/// A network's weights, from the bottom up.
pub struct Params<'a> {
    pub words: &'a mut Words,
    /// What is frozen with the words.
    pub embeddings: Vec<&'a mut Param>,
    pub layers: Vec<Vec<&'a mut Param>>,
}

/// One `model_type` of the hub, and the family that opens it.
pub struct ModelType {
    pub name: &'static str,
    /// How the names of its classes begin in Python.
    pub class: &'static str,
    /// What the network's tensors start with in a checkpoint that has a head.
    pub prefix: &'static str,
    pub(super) layout: fn(&Config) -> Result<Layout>,
    pub(super) load: fn(&Loader) -> Result<Box<dyn Family>>,
}

impl ModelType {
    pub const fn of<F: Family + 'static>([name, class, prefix]: [&'static str; 3]) -> Self {
        Self {
            name,
            class,
            prefix,
            layout: F::layout,
            load: |loader| Ok(Box::new(F::load(loader)?)),
        }
    }
}
