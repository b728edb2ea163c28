//! The settings of the `transformer` backbone.

use serde::{Deserialize, Serialize};
use textassay_core::Result;
use textassay_core::options::within;

/// What a recipe can set.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TransformerOptions {
    /// The most tokens read from a text, special ones included. The model's own, if unset.
    pub window: Option<usize>,
    /// Which tokens of a longer text are read.
    pub truncate: Truncate,
    /// Whether handles are read as `@user` and links as `http`, as models of tweets expect.
    pub mask_handles: bool,
    /// What a yes-or-no reranker is told to look for, in place of passages that answer a search.
    pub instruction: Option<String>,
    /// Passes over the examples.
    pub epochs: usize,
    /// The examples in a step.
    pub batch: usize,
    /// AdamW's rate at the end of the warm-up.
    pub learning_rate: f32,
    /// The share of steps over which the rate rises; it then falls linearly to zero.
    pub warmup: f32,
    /// AdamW's decay of weight matrices.
    pub weight_decay: f32,
    /// The limit on the norm of all gradients together; 0 for none.
    pub clip: f32,
    /// Whether the embeddings stay as they are.
    pub freeze_embeddings: bool,
    /// How many of the lowest layers stay as they are.
    pub frozen_layers: usize,
    /// The arithmetic of the matrix products.
    pub precision: Precision,
}

/// Which tokens of a long text are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Truncate {
    /// A quarter of the window from its start, and the rest from its end.
    HeadTail,
    /// Its start.
    Head,
}

/// The arithmetic of the matrix products.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// The device's fastest, with rows whose best two classes nearly tie read again in f32.
    Auto,
    /// f32 throughout.
    F32,
    /// Every row is read in int8, on the CPU.
    Int8,
}

impl Default for TransformerOptions {
    fn default() -> Self {
        Self {
            window: None,
            truncate: Truncate::HeadTail,
            mask_handles: false,
            instruction: None,
            epochs: 2,
            batch: 32,
            learning_rate: 4e-5,
            warmup: 0.1,
            weight_decay: 0.01,
            clip: 1.0,
            freeze_embeddings: true,
            frozen_layers: 0,
            precision: Precision::Auto,
        }
    }
}

impl TransformerOptions {
    /// The checks that need no model.
    pub(crate) fn check(&self) -> Result<()> {
        self.window.map_or(Ok(()), |window| within("window", window, 3..=1 << 20))?;
        within("epochs", self.epochs, 1..=10_000)?;
        within("batch", self.batch, 1..=65_536)?;
        within("learning_rate", self.learning_rate, 1e-9..=1.0)?;
        within("warmup", self.warmup, 0.0..=1.0)?;
        within("weight_decay", self.weight_decay, 0.0..=1.0)?;
        within("clip", self.clip, 0.0..=1e6)
    }
}
