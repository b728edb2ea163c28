//! A sentence encoder: each text as one vector.

mod definition;
mod modules;

use std::path::Path;

use burn::tensor::Tensor;
use rayon::prelude::*;
use textassay_core::{Context, ErrorContext, Matrix, ModelFiles, Result, TokenCount};

use self::definition::Definition;
use crate::checkpoint::{Weights, load_tokenizer};
use crate::inference::{cpu_tokens, read_texts, side_by_side};
use crate::model::{Blueprint, Encoder, Pass};
use crate::ops::{Keep, Kernels, spans};
use crate::options::{Precision, Truncate};
use crate::precision::Plan;
use crate::window::{Input, Window};

/// Where a sentence encoder is to differ from what its checkpoint defines.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    /// The most tokens read from a text.
    pub window: Option<usize>,
    /// Which tokens of a longer text are read.
    pub truncate: Option<Truncate>,
    /// What is put before each text.
    pub prompt: Option<String>,
}

/// A frozen encoder, with the pooling and the further modules that `sentence-transformers` gives it.
pub struct SentenceEncoder {
    encoder: Encoder,
    definition: Definition,
    window: Window,
    /// The tokens of the prompt, with the one that opens the sequence; 0 if there is no prompt.
    prompt_tokens: usize,
    plan: Plan,
    weights: Weights,
}

impl SentenceEncoder {
    /// Reads the checkpoint.
    pub fn load(
        files: &ModelFiles,
        overrides: &Overrides,
        precision: Precision,
        context: &Context,
    ) -> Result<Self> {
        let (model, device) = (Blueprint::load(files)?, crate::device::open(context.device)?);
        let name = || format!("`{}`", files.name());
        let mut definition = Definition::read(files, &model).with_context(name)?;
        if let Some(prompt) = &overrides.prompt {
            definition.prompt.clone_from(prompt);
        }
        let size = overrides.window.unwrap_or(definition.window);
        let truncate = overrides.truncate.unwrap_or(definition.truncate());
        let window =
            Window::new(load_tokenizer(files)?, &model, Some(size), truncate).with_context(name)?;
        let prompt_tokens = match definition.prompt.is_empty() {
            true => 0,
            false => window.encode(&*definition.prepare(""))?.0.len() - window.frame.close.len(),
        };
        let weights = model.weights(files);
        let mut encoder = Encoder::load(&model, &weights, &device.device).with_context(name)?;
        encoder.batcher.cancel = context.cancel.clone();
        let plan = Plan::new(precision, &device, &model)?;
        Ok(Self { encoder, definition, window, prompt_tokens, plan, weights })
    }

    /// The numbers in a vector.
    pub fn width(&self) -> usize {
        self.definition.width
    }

    /// A vector for each text, and its token counts. It has length 1 even if the checkpoint does not
    /// normalise, so that a head's penalty means the same on every encoder.
    pub fn encode(&self, texts: &[&str]) -> Result<(Matrix, Vec<TokenCount>)> {
        let read = |texts: &[Input], kernels| {
            let encode = |input: Input| self.window.encode(&*self.definition.prepare(input.text));
            let (batcher, tokens) = (&self.encoder.batcher, cpu_tokens(kernels));
            let start = |batch: &[&[u32]]| self.pooled(batch, kernels);
            read_texts(texts, kernels, encode, |sequences| {
                batcher.run(sequences, tokens, self.width(), start, |pooled| self.vectors(pooled))
            })
        };
        self.plan.read(&Vec::from_iter(texts.iter().map(|&text| text.into())), read, |_| true)
    }

    fn pooled(&self, sequences: &[&[u32]], kernels: Kernels) -> Vec<Tensor<2>> {
        let states = self.encoder.forward(sequences, Keep::All, &mut Pass::inference(kernels));
        let spans = spans(sequences.iter().map(|sequence| sequence.len()));
        self.definition.pooling.pool(states, &spans, self.prompt_tokens, kernels)
    }

    fn vectors(&self, pooled: Vec<Tensor<2>>) -> Result<Vec<f32>> {
        let pooled = side_by_side(pooled)?;
        let vector = |pooled: &[f32]| {
            let modules = self.definition.after_pooling.iter();
            modules::normalised(
                modules.fold(pooled.to_vec(), |vector, module| module.apply(vector)),
            )
        };
        Ok(pooled.values().par_chunks(pooled.columns()).flat_map_iter(vector).collect())
    }

    /// Writes the checkpoint into `folder`, in the layout that it came in.
    pub fn save(&self, folder: &Path) -> Result<()> {
        self.encoder.blueprint.save(None, folder)?;
        self.window.save(folder)?;
        self.definition.save(folder)?;
        self.weights.copy_to(folder)
    }
}
