//! All that is known of a checkpoint from its `config.json`.

use std::path::Path;

use serde_json::{Map, Value};
use textassay_core::{ErrorContext, ModelFiles, Result, bail, ensure};

use super::{Layout, ModelType, Pooling};
use crate::checkpoint::{CONFIG, Config, PER_TOKEN, Weights};
use crate::families::MODEL_TYPES;

/// Attention grows with the square of the window, which a small file could make as long as it likes.
const LONGEST_WINDOW: usize = 8192;

/// A configuration that one of the families takes.
#[derive(Clone)]
pub struct Blueprint {
    pub config: Config,
    pub kind: &'static ModelType,
    pub layout: Layout,
}

impl Blueprint {
    pub fn load(files: &ModelFiles) -> Result<Self> {
        let json = Config::json_of(files)?;
        Self::parse(json).with_context(|| format!("{CONFIG} of `{}`", files.name()))
    }

    pub fn parse(json: Value) -> Result<Self> {
        let config = Config::new(json)?;
        let Some(kind) = MODEL_TYPES.iter().find(|kind| kind.name == config.model_type) else {
            let known = MODEL_TYPES.each_ref().map(|kind| kind.name).join(", ");
            bail!("`model_type` is `{}`; choose one of {known}", config.model_type)
        };
        let config = config.with_sizes()?;
        ensure!(
            config.get::<Value>("quantization_config")?.is_none(),
            "it has a `quantization_config`, which is not supported; use the model's unquantised weights"
        );
        // Saved models of these types may name such code, and open all the same.
        let is_exempt = ["distilbert", "bert", "roberta", "xlm-roberta"].contains(&kind.name);
        let code =
            config.or("auto_map", Map::new())?.into_iter().find(|it| it.0.starts_with("AutoModel"));
        if let Some((_, class)) = code.filter(|_| !is_exempt) {
            bail!(
                "it needs Python code of its own (`auto_map` names {class}); choose a plain `{}`",
                kind.name
            );
        }
        let model = Self { layout: (kind.layout)(&config)?, config, kind };
        ensure!(model.window() > 2, "`max_position_embeddings` leaves no room for a text");
        Ok(model)
    }

    /// Gives it the head of Python's token classifiers in place of that for whole texts.
    pub fn classify_tokens(&mut self) -> Result<()> {
        let head = &mut self.layout.head;
        ensure!(
            !matches!(head.pooling, Pooling::Last),
            "a `{}` does not tag words; choose an encoder, such as BERT, RoBERTa or DeBERTa",
            self.kind.name
        );
        (head.pooling, head.output, head.has_bias) = (Pooling::None, "classifier", true);
        // Only ModernBERT keeps its hidden layer, and only that one has a norm.
        head.hidden.take_if(|hidden| hidden.norm.is_none());
        Ok(())
    }

    pub fn is_per_token(&self) -> bool {
        matches!(self.layout.head.pooling, Pooling::None)
    }

    /// The most tokens in a sequence, special ones included.
    pub fn window(&self) -> usize {
        self.config.positions.saturating_sub(self.layout.first_position).min(LONGEST_WINDOW)
    }

    pub fn weights(&self, files: &ModelFiles) -> Weights {
        Weights::new(files, self.kind.prefix)
    }

    /// Writes the file, as a classifier's if there are `classes`.
    pub fn save(&self, classes: Option<&[String]>, folder: &Path) -> Result<()> {
        let head = if self.is_per_token() { PER_TOKEN } else { "ForSequenceClassification" };
        let class = format!("{}{head}", self.kind.class);
        classes.map_or(self.config.clone(), |it| self.config.with_head(class, it)).save(folder)
    }
}
