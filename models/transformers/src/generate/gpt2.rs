//! GPT-2, which writes on from a text.

use std::num::NonZeroUsize;

use rayon::prelude::*;
use serde::Deserialize;
use textassay_core::{Device, ModelFiles, Result, ensure};

use super::Sampling;
use super::cache::{Rule, Sequence, Step};
use super::decode::{Decoder, Job, decode};
use super::layers::{Engine, read_config};
use super::tokens::Tokens;
use crate::Precision;
use crate::checkpoint::Weights;
use crate::ops::{Dense, Linear, Norm, Param};
use textassay_kernels::panels::transpose;

/// How many of a text's last tokens are read. When the window is full, it starts from as many.
const CONTEXT: usize = 128;

/// The tokens allowed for each word asked for. Prose needs fewer than two.
const TOKENS_A_WORD: usize = 4;

/// A text to write on from.
pub struct Opening<'a> {
    /// What stands so far.
    pub text: &'a str,
    /// How many words to add.
    pub words: usize,
    /// The seed of this text's sampler.
    pub seed: u64,
}

/// A GPT-2 checkpoint.
pub struct Gpt2 {
    pub(super) tokens: Tokens,
    config: Config,
    pub(super) engine: Engine,
    /// Its weight is the table of token embeddings too.
    head: Linear,
    wpe: Param,
    blocks: Vec<Block>,
    ln_f: Norm,
}

#[derive(Deserialize)]
struct Config {
    vocab_size: NonZeroUsize,
    n_positions: NonZeroUsize,
    n_embd: NonZeroUsize,
    n_head: NonZeroUsize,
    n_layer: usize,
    n_inner: Option<NonZeroUsize>,
    layer_norm_epsilon: f32,
    activation_function: String,
    scale_attn_weights: Option<bool>,
    scale_attn_by_inverse_layer_idx: Option<bool>,
    tie_word_embeddings: Option<bool>,
}

struct Block {
    ln_1: Norm,
    c_attn: Linear,
    attn_c_proj: Linear,
    ln_2: Norm,
    c_fc: Linear,
    mlp_c_proj: Linear,
}

impl Gpt2 {
    /// Reads the checkpoint.
    pub fn load(files: &ModelFiles, device: Device, precision: Precision) -> Result<Self> {
        let config: Config = read_config(files, "gpt2")?;
        let (width, vocabulary) = (config.n_embd.get(), config.vocab_size.get());
        ensure!(
            matches!(&*config.activation_function, "gelu_new" | "gelu_pytorch_tanh")
                && config.scale_attn_weights != Some(false)
                && config.scale_attn_by_inverse_layer_idx != Some(true)
                && config.tie_word_embeddings != Some(false)
                && width.is_multiple_of(config.n_head.get()),
            "`{}` differs from GPT-2 in its activation, attention or head; choose a plain GPT-2",
            files.name()
        );
        let (engine, weights) =
            (Engine::open(device, precision)?, Weights::new(files, "transformer."));
        let param = |name: &str, shape: &[usize]| {
            engine.param(&weights, &format!("transformer.{name}"), shape)
        };
        let norm = |name: &str| {
            let name = format!("transformer.{name}");
            Norm::load(&weights, &name, width, config.layer_norm_epsilon, &engine.device)
        };
        // GPT-2 keeps its weights as [inputs, outputs].
        let linear = |name: &str, inputs, outputs| -> Result<_> {
            let weight = Dense::of(param(&format!("{name}.weight"), &[inputs, outputs])?.glance());
            let weight = Dense::new(transpose(weight.view()), inputs).into_tensor();
            let bias = param(&format!("{name}.bias"), &[outputs])?;
            Ok(Linear { weight: weight.to_device(&engine.device).into(), bias })
        };
        let inner = config.n_inner.map_or(width.saturating_mul(4), NonZeroUsize::get);
        let block = |index| {
            Ok(Block {
                ln_1: norm(&format!("h.{index}.ln_1"))?,
                c_attn: linear(&format!("h.{index}.attn.c_attn"), width, 3 * width)?,
                attn_c_proj: linear(&format!("h.{index}.attn.c_proj"), width, width)?,
                ln_2: norm(&format!("h.{index}.ln_2"))?,
                c_fc: linear(&format!("h.{index}.mlp.c_fc"), width, inner)?,
                mlp_c_proj: linear(&format!("h.{index}.mlp.c_proj"), inner, width)?,
            })
        };
        Ok(Self {
            tokens: Tokens::load(files, vocabulary)?,
            head: engine.unbiased(param("wte.weight", &[vocabulary, width])?),
            wpe: param("wpe.weight", &[config.n_positions.get(), width])?,
            blocks: (0..config.n_layer).map(block).collect::<Result<_>>()?,
            ln_f: norm("ln_f")?,
            config,
            engine,
        })
    }

    /// The words that follow each opening, from a space on. They are one line of plain prose.
    pub fn write_on(&self, openings: &[Opening], sampling: Sampling) -> Result<Vec<String>> {
        let job = |&Opening { text, words, seed }: &Opening| {
            let text = text.trim_end();
            let end = &text[text.ceil_char_boundary(text.len().saturating_sub(16 * CONTEXT))..];
            let prompt = self.context(&self.tokens.encode(end)?).to_vec();
            let limit = if prompt.is_empty() { 0 } else { words * TOKENS_A_WORD };
            Ok(Job { prompt, limit, seed })
        };
        let jobs: Vec<_> = openings.par_iter().map(job).collect::<Result<_>>()?;
        let piece = |id: u32| self.tokens.piece(id as usize);
        let written = decode(self, &jobs, |draft, logits| {
            let last = draft.written.last().map(|&id| piece(id));
            let allowed = |id| may_follow(last, self.tokens.piece(id));
            let token = sampling.token(logits, allowed, &mut draft.random)?;
            let words = draft.written.iter().chain([&token]).filter(|&&id| opens_word(piece(id)));
            (words.count() <= openings[draft.job].words).then_some(token)
        })?;
        written.iter().map(|ids| self.tokens.decode(ids)).collect()
    }

    fn context<'a>(&self, tokens: &'a [u32]) -> &'a [u32] {
        &tokens[tokens.len().saturating_sub(CONTEXT.min(self.config.n_positions.get()))..]
    }
}

/// The vocabulary spells a space `Ġ`.
fn opens_word(piece: &str) -> bool {
    piece.starts_with('Ġ')
}

/// Keeps out line breaks, broken characters, and made-up figures and addresses, and keeps
/// the first new token apart from the opening's last.
fn may_follow(last: Option<&str>, piece: &str) -> bool {
    let is_in_word = |c: char| c.is_ascii_alphabetic() || "'-".contains(c);
    match piece.strip_prefix('Ġ') {
        Some(word) => !word.is_empty() && word.chars().all(|c| c.is_ascii_alphabetic()),
        None => {
            last.is_some_and(|last| last.ends_with(is_in_word))
                && !piece.is_empty()
                && (piece.chars().all(is_in_word) || piece.chars().all(|c| ".,;!?".contains(c)))
        }
    }
}

impl Decoder for Gpt2 {
    fn start(&self, prompts: &[&[u32]]) -> Vec<Sequence> {
        prompts.iter().map(|prompt| Sequence::new(prompt, self.blocks.len())).collect()
    }

    fn step(&self, sequences: &mut [Sequence]) -> Result<Dense> {
        let (engine, kernels) = (&self.engine, self.engine.kernels);
        let (width, heads) = (self.config.n_embd.get(), self.config.n_head.get());
        for full in sequences.iter_mut().filter(|s| s.tokens.len() > self.config.n_positions.get())
        {
            *full = Sequence::new(self.context(&full.tokens), self.blocks.len());
        }
        let scale = ((width / heads) as f32).sqrt().recip();
        let rule = Rule { width, heads, scale, causal: true, offsets: None };
        let mut step = Step::new(sequences, kernels);
        // The state is `x + update`, both [rows, width]: a `Norm` takes its input as such a sum.
        let mut x = self.head.weight.rows(step.tokens());
        let mut update = self.wpe.rows(step.positions());
        for (slot, block) in self.blocks.iter().enumerate() {
            let normed = block.ln_1.forward(update.clone(), x.clone(), None, kernels);
            x = x + update;
            let all = engine.apply(&block.c_attn, normed);
            step.remember(slot, all.clone(), width);
            update = engine.update(&block.attn_c_proj, step.attend(slot, all, rule));

            let normed = block.ln_2.forward(update.clone(), x.clone(), None, kernels);
            x = x + update;
            update = engine.update(&block.mlp_c_proj, engine.apply_gelu(&block.c_fc, normed));
        }
        let [x, update] = [x, update].map(|part| engine.rows(part, &step.lasts()));
        engine.logits(&self.head, self.ln_f.forward(update, x, None, kernels))
    }
}
