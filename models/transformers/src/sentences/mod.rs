//! A sentence encoder: each text as one vector.

mod definition;
mod modules;

use std::path::Path;

use rayon::prelude::*;
use textassay_core::{Context, ErrorContext, Matrix, ModelFiles, Result, TokenCount};

use self::definition::Definition;
use crate::checkpoint::{Config, Weights, load_tokenizer};
use crate::inference::in_batches;
use crate::model::{Encoder, Pass};
use crate::ops::{Keep, Kernels};
use crate::options::{Precision, Truncate};
use crate::precision::Plan;
use crate::window::Window;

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
    kernels: Kernels,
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
        let (config, device) = (Config::load(files)?, crate::device::open(context.device)?);
        let name = || format!("`{}`", files.name());
        let mut definition = Definition::read(files, &config).with_context(name)?;
        if let Some(prompt) = &overrides.prompt {
            definition.prompt.clone_from(prompt);
        }
        let size = overrides.window.unwrap_or(definition.window);
        let truncate = overrides.truncate.unwrap_or(definition.truncate());
        let window = Window::new(load_tokenizer(files)?, &config, Some(size), truncate)
            .with_context(name)?;
        let prompt_tokens = match definition.prompt.is_empty() {
            true => 0,
            false => window.encode(&definition.prepare(""))?.0.len() - 1,
        };
        let weights = Weights::open(files, config.family.prefix())?;
        let mut encoder = Encoder::load(&config, &weights, &device.device)?;
        encoder.cancel = context.cancel.clone();
        let kernels = Plan::new(precision, &device, &config)?.reading;
        Ok(Self { encoder, definition, window, prompt_tokens, kernels, weights })
    }

    /// The numbers in a vector.
    pub fn width(&self) -> usize {
        self.definition.width
    }

    /// A vector for each text, and its token counts. It has length 1 even if the checkpoint does not
    /// normalise, so that a head's penalty means the same on every encoder.
    pub fn encode(&self, texts: &[&str]) -> Result<(Matrix, Vec<TokenCount>)> {
        let encoded =
            texts.par_iter().map(|text| self.window.encode(&self.definition.prepare(text)));
        let (sequences, tokens): (Vec<_>, _) = encoded.collect::<Result<_>>()?;
        let sequences: Vec<_> = sequences.iter().map(Vec::as_slice).collect();
        let start = |batch: &[&[u32]]| self.vectors(batch);
        let (encoder, kernels) = (&self.encoder, self.kernels);
        let vectors = in_batches(encoder, &sequences, kernels, self.width(), start, |found| found)?;
        Ok((vectors, tokens))
    }

    fn vectors(&self, sequences: &[&[u32]]) -> Result<Vec<f32>> {
        let states = self.encoder.forward(sequences, Keep::All, &mut Pass::inference(self.kernels));
        let states: Vec<f32> = states.try_into_vec_as()?;
        let mut states = states.chunks(self.encoder.config.width);
        let mut vectors = Vec::with_capacity(sequences.len() * self.width());
        for sequence in sequences {
            let own = Vec::from_iter(states.by_ref().take(sequence.len()));
            let mut vector = self.definition.pooling.pool(&own, self.prompt_tokens);
            for module in &self.definition.after_pooling {
                vector = module.apply(vector);
            }
            vectors.extend(modules::normalised(vector));
        }
        Ok(vectors)
    }

    /// Writes the checkpoint into `folder`, in the layout that it came in.
    pub fn save(&self, folder: &Path) -> Result<()> {
        self.encoder.config.save(None, folder)?;
        self.window.save(folder)?;
        self.definition.save(folder)?;
        self.weights.copy_to(folder)
    }
}
