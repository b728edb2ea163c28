//! A sentence encoder: each text as one vector.

use std::path::Path;

use rayon::prelude::*;
use textassay_core::{Context, ErrorContext, Matrix, ModelFiles, Result, TokenCount};

use crate::checkpoint::{Config, Weights, load_tokenizer};
use crate::inference::in_batches;
use crate::model::{Encoder, Pass};
use crate::ops::{Keep, Kernels};
use crate::options::{Precision, Truncate};
use crate::precision::Plan;
use crate::window::Window;
use textassay_kernels::vector::add_to;

/// Sentence encoders are trained on short texts, and gain nothing from a longer window.
const WINDOW: usize = 256;

/// A frozen encoder whose token states are averaged, as in `sentence-transformers`' MiniLM models.
pub struct SentenceEncoder {
    encoder: Encoder,
    window: Window,
    kernels: Kernels,
    weights: Weights,
}

impl SentenceEncoder {
    /// Reads the checkpoint.
    pub fn load(
        files: &ModelFiles,
        window: Option<usize>,
        precision: Precision,
        context: &Context,
    ) -> Result<Self> {
        let (config, device) = (Config::load(files)?, crate::device::open(context.device)?);
        let size = window.unwrap_or(WINDOW.min(config.window()));
        let window = Window::new(load_tokenizer(files)?, &config, Some(size), Truncate::HeadTail);
        let weights = Weights::open(files, config.family.prefix())?;
        let mut encoder = Encoder::load(&config, &weights, &device.device)?;
        encoder.cancel = context.cancel.clone();
        Ok(Self {
            window: window.with_context(|| format!("`{}`", files.name()))?,
            kernels: Plan::new(precision, &device, &config)?.reading,
            encoder,
            weights,
        })
    }

    /// The numbers in a vector.
    pub fn width(&self) -> usize {
        self.encoder.config.width
    }

    /// A vector of length 1 for each text, and its token counts.
    pub fn encode(&self, texts: &[&str]) -> Result<(Matrix, Vec<TokenCount>)> {
        let encoded = texts.par_iter().map(|text| self.window.encode(text));
        let (sequences, tokens): (Vec<_>, _) = encoded.collect::<Result<_>>()?;
        let sequences: Vec<_> = sequences.iter().map(Vec::as_slice).collect();
        let means = |batch: &[&[u32]]| self.means(batch);
        let (encoder, kernels) = (&self.encoder, self.kernels);
        let vectors = in_batches(encoder, &sequences, kernels, self.width(), means, |found| found)?;
        Ok((vectors, tokens))
    }

    fn means(&self, sequences: &[&[u32]]) -> Result<Vec<f32>> {
        let states = self.encoder.forward(sequences, Keep::All, &mut Pass::inference(self.kernels));
        let states: Vec<f32> = states.try_into_vec_as()?;
        let mut states = states.chunks(self.width());
        let mut vectors = vec![0.0; sequences.len() * self.width()];
        for (vector, sequence) in vectors.chunks_mut(self.width()).zip(sequences) {
            states.by_ref().take(sequence.len()).for_each(|state| add_to(vector, state));
            let length = vector.iter().map(|x| x * x).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
            vector.iter_mut().for_each(|x| *x /= length);
        }
        Ok(vectors)
    }

    /// Writes the checkpoint into `folder`, in the Hugging Face layout.
    pub fn save(&self, folder: &Path) -> Result<()> {
        self.encoder.config.save(None, folder)?;
        self.window.save(folder)?;
        self.weights.copy_to(folder)
    }
}
