//! T5 and Flan-T5, which answer a prompt: in their own words, or by a choice among given answers.

mod choice;
mod stack;

use std::collections::BTreeSet;
use std::ops::Range;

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
use crate::ops::{
    Asking, Attention, Bias, Dense, Keep, Kernels, Linear, Packing, Param, Source, rms_norm, spans,
};

/// The most tokens in a prompt: T5 has learnt from none that were longer.
const WINDOW: usize = 512;

/// Up to so many tokens of an answer, attending to a prompt's states is cheaper than computing its keys.
const FEW_TOKENS: usize = 5;

/// The encoder's final states for some prompts, and the rows of each.
struct Encoded {
    states: Tensor<2>,
    rows: Vec<Range<usize>>,
}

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

    fn attention(&self) -> Attention {
        let usual = Attention::new(self.config.num_heads.get(), self.config.d_kv.get());
        Attention { scale: 1.0, ..usual }
    }

    fn unread(&self, prompts: &[&[u32]]) -> Vec<Sequence> {
        prompts.iter().map(|ids| Sequence::new(ids, 2 * self.decoder.blocks.len())).collect()
    }

    /// Like [`Decoder::start`], for answers of so many `tokens` in all. For a few, the prompts' keys
    /// and values are not worth computing, and their states are given instead.
    fn start_for(&self, prompts: &[&[u32]], tokens: usize) -> (Vec<Sequence>, Option<Encoded>) {
        if self.engine.kernels != Kernels::Int8 || tokens > FEW_TOKENS {
            return (self.start(prompts), None);
        }
        let mut sequences = self.unread(prompts);
        let step = Step::new(&mut sequences, self.engine.kernels);
        let encoded = Encoded { states: self.encode(&step), rows: spans(step.lengths()) };
        (sequences, Some(encoded))
    }

    fn norm(&self, x: &Tensor<2>, weight: &Tensor<2>) -> Tensor<2> {
        rms_norm(x.clone(), weight.clone(), self.config.layer_norm_epsilon, self.engine.kernels)
    }

    /// The encoder's final states for the step's rows, `[rows, width]`.
    fn encode(&self, step: &Step) -> Tensor<2> {
        let (engine, Stack { blocks, biases, .. }) = (&self.engine, &self.encoder);
        let packing = Packing::new(step.lengths(), Keep::All, &engine.device);
        let attention = Attention { bias: Bias::Offsets(biases.clone()), ..self.attention() };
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
    /// encoder's in slot `2n + 1`, unless the prompts' states are given as `encoded`.
    fn next_states(&self, sequences: &mut [Sequence], encoded: Option<&Encoded>) -> Tensor<2> {
        let (config, engine) = (&self.config, &self.engine);
        let (width, heads) = (self.attention_width(), config.num_heads.get());
        let cross_rule = Rule { width, heads, scale: 1.0, causal: false, offsets: None };
        let own_rule = Rule { causal: true, offsets: Some(&self.decoder.biases), ..cross_rule };

        let mut step = Step::new(sequences, engine.kernels);
        let mut x = self.shared.rows(step.tokens());
        let encoded = encoded.map(|Encoded { states, rows }| {
            let pairs = spans(step.lengths()).into_iter().zip(rows.clone());
            let sequences = pairs.map(|(queries, keys)| Asking { queries, keys, position: 0 });
            (states, Packing::of(sequences.collect()))
        });
        for (slot, block) in (0..).step_by(2).zip(&self.decoder.blocks) {
            let all = engine.apply(&block.own.qkv, self.norm(&x, &block.own.layer_norm));
            step.remember(slot, all.clone(), width);
            x = x + engine.update(&block.own.o, step.attend(slot, all, own_rule));
            if let Some(cross) = &block.cross {
                let queries = engine.apply(&cross.q, self.norm(&x, &cross.layer_norm));
                let mixed = match &encoded {
                    Some((states, packing)) => {
                        self.attention().absorbed(&cross.kv, queries, (*states).clone(), packing)
                    }
                    None => step.attend(slot + 1, queries, cross_rule),
                };
                x = x + engine.update(&cross.o, mixed);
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
        let mut sequences = self.unread(prompts);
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
        self.engine.logits(&self.lm_head, self.next_states(sequences, None))
    }
}

/// The tokens that `hint` has more often than `written`.
fn unused(hint: &[u32], written: &[u32]) -> BTreeSet<u32> {
    let count = |tokens: &[u32], token| tokens.iter().filter(|&&other| other == token).count();
    hint.iter().copied().filter(|&token| count(hint, token) > count(written, token)).collect()
}
