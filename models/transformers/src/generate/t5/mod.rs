//! T5 and Flan-T5, which answer a prompt: in their own words, or by a choice among given answers.

mod choice;
mod stack;

use std::collections::BTreeSet;

use burn::tensor::{FloatDType, Tensor};
use rayon::prelude::*;
use textassay_core::{Device, ModelFiles, Result, ensure};

pub use self::choice::ZeroShotT5;
use self::stack::{Config, Stack};
use super::Sampling;
use super::cache::{Rule, Sequence, Step};
use super::decode::{Decoder, Job, decode};
use super::layers::{Engine, read_config};
use super::tokens::Tokens;
use crate::Precision;
use crate::checkpoint::Weights;
use crate::ops::{Attention, Bias, Dense, Keep, Linear, Packing, Param, Source, rms_norm};

/// The most tokens in a prompt: T5 has learnt from none that were longer.
const WINDOW: usize = 512;

/// A text to answer.
pub struct Prompt<'a> {
    /// The instruction, and what it applies to.
    pub text: String,
    /// A text that the answer should resemble, and what each of its tokens gains in logit until the
    /// answer has used it.
    pub hint: Option<(&'a str, f32)>,
    /// The seed of this text's sampler.
    pub seed: u64,
}

/// A T5 or Flan-T5 checkpoint.
pub struct T5 {
    pub(super) tokens: Tokens,
    config: Config,
    pub(super) engine: Engine,
    shared: Param,
    encoder: Stack,
    decoder: Stack,
    lm_head: Linear,
    weights: Weights,
}

impl T5 {
    /// Reads the checkpoint.
    pub fn load(files: &ModelFiles, device: Device, precision: Precision) -> Result<Self> {
        let config: Config = read_config(files, "t5")?;
        let table = [config.vocab_size.get(), config.d_model.get()];
        ensure!(
            matches!(config.feed_forward_proj.as_deref(), None | Some("relu" | "gated-gelu"))
                && config.relative_attention_num_buckets >= 4
                && (config.decoder_start_token_id as usize) < table[0],
            "`{}` differs from T5 in its activation, positions or tokens; choose a T5 or Flan-T5",
            files.name()
        );
        let (engine, weights) = (Engine::open(device, precision)?, Weights::new(files, ""));
        let untied = config.tie_word_embeddings == Some(false) || weights.has("lm_head.weight")?;
        let head = if untied { "lm_head.weight" } else { "shared.weight" };
        Ok(Self {
            tokens: Tokens::load(files, table[0])?,
            shared: engine.param(&weights, "shared.weight", &table)?,
            encoder: Stack::load(false, &config, &weights, &engine)?,
            decoder: Stack::load(true, &config, &weights, &engine)?,
            lm_head: engine.unbiased(engine.param(&weights, head, &table)?),
            weights,
            config,
            engine,
        })
    }

    /// The answer to each prompt. There is none to a prompt of over 512 tokens, or if the answer
    /// runs on to twice the length of the hint or, without one, of the prompt, or to 1,024 tokens.
    pub fn answer(&self, prompts: &[Prompt], sampling: Sampling) -> Result<Vec<Option<String>>> {
        let (close, end) = (self.tokens.special(&["</s>"])?, self.config.eos_token_id);
        let job = |Prompt { text, hint, seed }: &Prompt| {
            let prompt = [self.tokens.encode(text)?, vec![close]].concat();
            let (hint, gain) = hint.unwrap_or_default();
            let hint = self.tokens.encode(hint)?;
            let expected = if hint.is_empty() { prompt.len() } else { hint.len() };
            let limit = if prompt.len() > WINDOW { 0 } else { 2 * expected.min(WINDOW) };
            Ok((Job { prompt, limit, seed: *seed }, (hint, gain)))
        };
        let (jobs, hints): (Vec<_>, Vec<_>) = prompts.par_iter().map(job).collect::<Result<_>>()?;
        let written = decode(self, &jobs, |draft, logits| {
            let (hint, gain) = &hints[draft.job];
            for token in unused(hint, &draft.written) {
                logits[token as usize] += gain;
            }
            let allowed = |id| id == end as usize || !self.tokens.piece(id).is_empty();
            sampling.token(logits, allowed, &mut draft.random).filter(|&token| token != end)
        })?;
        let text = |(job, ids): (&Job, Vec<u32>)| {
            (ids.len() < job.limit).then(|| self.tokens.decode(&ids)).transpose()
        };
        jobs.iter().zip(written).map(text).collect()
    }

    /// The length of a query, a key or a value, with all its heads.
    fn attention_width(&self) -> usize {
        self.config.num_heads.get() * self.config.d_kv.get()
    }

    fn norm(&self, x: &Tensor<2>, weight: &Tensor<2>) -> Tensor<2> {
        rms_norm(x.clone(), weight.clone(), self.config.layer_norm_epsilon, self.engine.kernels)
    }

    /// The encoder's final states for the step's rows, `[rows, width]`.
    fn encode(&self, step: &Step) -> Tensor<2> {
        let (engine, Stack { blocks, biases, .. }) = (&self.engine, &self.encoder);
        let packing = Packing::new(step.lengths(), Keep::All, &engine.device);
        let plain = Attention::new(self.config.num_heads.get(), self.config.d_kv.get());
        let attention = Attention { scale: 1.0, bias: Bias::Offsets(biases.clone()), ..plain };
        let mut x = self.shared.rows(step.tokens());
        for block in blocks {
            let all = engine.apply(&block.own.qkv, self.norm(&x, &block.own.layer_norm));
            x = x + engine.update(&block.own.o, attention.within(all, &packing, engine.kernels));
            x = block.feed_forward(x, self.config.layer_norm_epsilon, engine);
        }
        self.norm(&x, &self.encoder.final_layer_norm)
    }

    /// Has the decoder read each sequence's new tokens, and gives the states that `lm_head` turns
    /// into the logits of its next. Block number `n` keeps its own keys in slot `2n`, and finds the
    /// encoder's in slot `2n + 1`.
    fn next_states(&self, sequences: &mut [Sequence]) -> Tensor<2> {
        let (config, engine) = (&self.config, &self.engine);
        let (width, heads) = (self.attention_width(), config.num_heads.get());
        let cross_rule = Rule { width, heads, scale: 1.0, causal: false, offsets: None };
        let own_rule = Rule { causal: true, offsets: Some(&self.decoder.biases), ..cross_rule };

        let mut step = Step::new(sequences, engine.kernels);
        let mut x = self.shared.rows(step.tokens());
        for (slot, block) in (0..).step_by(2).zip(&self.decoder.blocks) {
            let all = engine.apply(&block.own.qkv, self.norm(&x, &block.own.layer_norm));
            step.remember(slot, all.clone(), width);
            x = x + engine.update(&block.own.o, step.attend(slot, all, own_rule));
            if let Some(cross) = &block.cross {
                let queries = engine.apply(&cross.q, self.norm(&x, &cross.layer_norm));
                x = x + engine.update(&cross.o, step.attend(slot + 1, queries, cross_rule));
            }
            x = block.feed_forward(x, config.layer_norm_epsilon, engine);
        }
        let x = self.norm(&engine.rows(x, &step.lasts()), &self.decoder.final_layer_norm);
        let x = x.cast(FloatDType::F32);
        match config.scale_decoder_outputs.or(config.tie_word_embeddings) {
            Some(false) => x,
            _ => x / (config.d_model.get() as f32).sqrt(),
        }
    }

    /// Takes back what the decoder has read, and begins each answer with `opening`.
    fn begin_answers(&self, sequences: &mut [Sequence], opening: &[u32]) {
        let tokens = [&[self.config.decoder_start_token_id], opening].concat();
        let own_slots = (0..self.decoder.blocks.len()).map(|number| 2 * number);
        sequences.iter_mut().for_each(|one| one.restart(&tokens, own_slots.clone()));
    }
}

impl Decoder for T5 {
    fn start(&self, prompts: &[&[u32]]) -> Vec<Sequence> {
        let slots = 2 * self.decoder.blocks.len();
        let mut sequences: Vec<_> = prompts.iter().map(|ids| Sequence::new(ids, slots)).collect();
        // A CPU takes a few prompts at a time, so that their states stay in its cache.
        let kernels = self.engine.kernels;
        for group in sequences.chunks_mut(if kernels.is_gpu() { usize::MAX } else { 32 }) {
            let mut step = Step::new(group, kernels);
            let encoded = self.encode(&step);
            for (number, cross) in self.decoder.blocks.iter().flat_map(|b| &b.cross).enumerate() {
                let both = self.engine.apply(&cross.kv, encoded.clone());
                step.remember(2 * number + 1, both, self.attention_width());
            }
        }
        self.begin_answers(&mut sequences, &[]);
        sequences
    }

    fn step(&self, sequences: &mut [Sequence]) -> Result<Dense> {
        self.engine.logits(&self.lm_head, self.next_states(sequences))
    }
}

/// The tokens that `hint` has more often than `written`.
fn unused(hint: &[u32], written: &[u32]) -> BTreeSet<u32> {
    let count = |tokens: &[u32], token| tokens.iter().filter(|&&other| other == token).count();
    hint.iter().copied().filter(|&token| count(hint, token) > count(written, token)).collect()
}
