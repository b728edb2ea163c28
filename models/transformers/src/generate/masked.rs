//! The masked-word head of DistilBERT, BERT, RoBERTa and XLM-R.

use std::ops::Range;

use rayon::prelude::*;
use textassay_core::{Device, ErrorContext, ModelFiles, Result, bail};

use super::Candidate;
use super::layers::{Engine, length};
use super::sampler::best;
use super::tokens::Tokens;
use crate::Precision;
use crate::batches::{batches, pick};
use crate::checkpoint::Config;
use crate::model::{Blueprint, Encoder, Pass};
use crate::ops::{Activation, Dense, Keep, Linear, Norm, Source};
use textassay_kernels::vector::add_to;

/// The tokens in a batch.
const TOKENS: usize = 1024;

/// A text with gaps to fill.
pub struct Cloze<'a> {
    /// The whole text.
    pub text: &'a str,
    /// The byte ranges to mask, in order and apart. An empty one asks for a word to insert there.
    pub gaps: Vec<Range<usize>>,
}

/// An encoder with the head that it was pretrained with.
pub struct MaskedWords {
    pub(super) tokens: Tokens,
    pub(super) engine: Engine,
    encoder: Encoder,
    transform: Linear,
    activation: Activation,
    norm: Norm,
    /// The last layer, without its bias. Its weight is `embeddings`.
    projector: Linear,
    bias: Dense,
    embeddings: Dense,
    /// For each token, one over the length of its embedding if it is a whole word, and else 0.
    scales: Vec<f32>,
    /// The tokens that open a sequence, mask a word, and close a sequence.
    marks: [u32; 3],
}

/// A part of a text that fits the model.
struct Window {
    text: usize,
    tokens: Vec<u32>,
    /// For each mask, the tokens that it hides.
    hidden: Vec<Vec<u32>>,
}

impl MaskedWords {
    /// Reads the checkpoint.
    pub fn load(files: &ModelFiles, device: Device, precision: Precision) -> Result<Self> {
        let (model, engine) = (Blueprint::load(files)?, Engine::open(device, precision)?);
        let (config, weights) = (&model.config, model.weights(files));
        #[rustfmt::skip]
        let [transform, norm, projector, bias] = match model.kind.name {
            "distilbert" =>
                ["vocab_transform", "vocab_layer_norm", "vocab_projector.weight", "vocab_projector.bias"],
            "bert" => [
                "cls.predictions.transform.dense", "cls.predictions.transform.LayerNorm",
                "cls.predictions.decoder.weight", "cls.predictions.bias",
            ],
            "roberta" | "xlm-roberta" =>
                ["lm_head.dense", "lm_head.layer_norm", "lm_head.decoder.weight", "lm_head.bias"],
            other => bail!("words are proposed by distilbert, bert, roberta and xlm-roberta, and `{}` is of type `{other}`", files.name()),
        };
        let (&Config { width, vocabulary, .. }, epsilon) =
            (config, config.rate("layer_norm_eps", 1e-12)?);
        let activation = match model.kind.name {
            "distilbert" => config.activation("activation", "gelu")?,
            "bert" => config.activation("hidden_act", "gelu")?,
            _ => Activation::Gelu,
        };
        let transform = Linear::load(&weights, &[transform], [width, width], &engine.device)
            .context("choose a model that has its masked-word head")?;
        let mut encoder = Encoder::load(&model, &weights, &engine.device)?;
        let embeddings = Dense::of(match weights.has(projector)? {
            true => weights.tensor(projector, &[vocabulary, width])?,
            false => encoder.network.params().words.table.value(),
        });
        let tokens = Tokens::load(files, vocabulary)?;
        let scale =
            |id| tokens.whole_word(id).map_or(0.0, |_| length(embeddings.view().row(id)).recip());
        let [open, mask, close] =
            [["[CLS]", "<s>"], ["[MASK]", "<mask>"], ["[SEP]", "</s>"]].map(|x| tokens.special(&x));
        Ok(Self {
            norm: Norm::load(&weights, norm, width, epsilon, &engine.device)?,
            projector: engine
                .unbiased(embeddings.clone().into_tensor().to_device(&engine.device).into()),
            bias: Dense::of(weights.tensor(bias, &[vocabulary])?),
            scales: (0..vocabulary).into_par_iter().map(scale).collect(),
            marks: [open?, mask?, close?],
            tokens,
            engine,
            encoder,
            transform,
            activation,
            embeddings,
        })
    }

    /// For each gap of each text, the whole words among its `count` best tokens, the best first.
    ///
    /// A word's score is its logit, plus `likeness` times the cosine between its embedding and that
    /// of the masked word. All the gaps of a text are masked at once.
    pub fn propose(
        &self,
        texts: &[Cloze],
        count: usize,
        likeness: f32,
    ) -> Result<Vec<Vec<Vec<Candidate<&str>>>>> {
        let windows = texts.par_iter().enumerate().map(|(place, text)| self.windows(place, text));
        let windows: Vec<_> = windows.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        let sequences: Vec<_> = windows.iter().map(|window| &window.tokens[..]).collect();
        let batches = batches(&sequences, TOKENS).into_par_iter();
        let read = |batch: Vec<usize>| -> Result<Vec<_>> {
            let hidden: Vec<_> = batch.iter().flat_map(|&at| &windows[at].hidden).collect();
            let mut scores = self.logits(&pick(&sequences, &batch))?;
            self.favour_likeness(&mut scores, &hidden, likeness)?;
            let rows = scores.values().chunks(scores.columns());
            let owners = batch.iter().flat_map(|&at| vec![at; windows[at].hidden.len()]);
            Ok(owners.zip(rows.map(|scores| self.words(scores, count))).collect())
        };
        let found = batches.map(read).collect::<Result<Vec<_>>>()?;
        let mut found = Vec::from_iter(found.into_iter().flatten());
        found.sort_by_key(|&(window, _)| window);
        let mut proposals = vec![Vec::new(); texts.len()];
        found.into_iter().for_each(|(window, words)| proposals[windows[window].text].push(words));
        Ok(proposals)
    }

    /// The masked text in parts of one length, less those that have no gap.
    fn windows(&self, place: usize, Cloze { text, gaps }: &Cloze) -> Result<Vec<Window>> {
        let [open, mask, close] = self.marks;
        let (mut tokens, mut hidden, mut done) = (Vec::new(), Vec::new(), 0);
        let mut between = String::new();
        for gap in gaps {
            // In some vocabularies a word owns the space before it, and so does a mask.
            tokens.extend(self.tokens.encode((between + &text[done..gap.start]).trim_end())?);
            tokens.push(mask);
            hidden.push(self.tokens.encode(format!(" {}", &text[gap.clone()]).trim_end())?);
            (between, done) = (if gap.is_empty() { " " } else { "" }.to_owned(), gap.end);
        }
        tokens.extend(self.tokens.encode(&(between + &text[done..]))?);

        let parts = tokens.len().div_ceil(self.encoder.blueprint.window() - 2).max(1);
        let mut hidden = hidden.into_iter();
        let windows = tokens.chunks(tokens.len().div_ceil(parts).max(1)).map(|part| Window {
            text: place,
            tokens: [&[open], part, &[close]].concat(),
            hidden: hidden.by_ref().take(part.iter().filter(|&&id| id == mask).count()).collect(),
        });
        Ok(windows.filter(|window| !window.hidden.is_empty()).collect())
    }

    /// The logits at every mask: `[masks, vocabulary]`.
    pub(super) fn logits(&self, sequences: &[&[u32]]) -> Result<Dense> {
        let (kernels, config) = (self.engine.kernels, &self.encoder.blueprint.config);
        let tokens = sequences.iter().copied().flatten().enumerate();
        let masks: Vec<_> =
            tokens.filter(|(_, id)| **id == self.marks[1]).map(|(row, _)| row).collect();
        let states = self.encoder.forward(sequences, Keep::All, &mut Pass::inference(kernels));
        let x = self.transform.forward(self.engine.rows(states, &masks), self.activation, kernels);
        let x = self.norm.alone(x, kernels);
        let mut logits = self.engine.logits(&self.projector, x)?;
        let rows = logits.values_mut().chunks_mut(config.vocabulary);
        rows.for_each(|logits| add_to(logits, self.bias.values()));
        Ok(logits)
    }

    /// A masked word of several tokens has the sum of their embeddings for its own.
    fn favour_likeness(
        &self,
        scores: &mut Dense,
        hidden: &[&Vec<u32>],
        likeness: f32,
    ) -> Result<()> {
        if likeness == 0.0 {
            return Ok(());
        }
        let table = self.embeddings.view();
        let mut words = vec![0.0; hidden.len() * table.columns];
        for (word, tokens) in words.chunks_mut(table.columns).zip(hidden) {
            tokens.iter().for_each(|&id| add_to(word, table.row(id as usize)));
            let length = length(word);
            word.iter_mut().for_each(|x| *x = *x / length * likeness);
        }
        let words = Dense::new(words, table.columns).into_tensor().to_device(&self.engine.device);
        let products = self.engine.logits(&self.projector, words)?;
        for (row, scores) in scores.values_mut().chunks_mut(table.rows).enumerate() {
            let gains = products.view().row(row).iter().zip(&self.scales);
            scores.iter_mut().zip(gains).for_each(|(score, (dot, scale))| *score += dot * scale);
        }
        Ok(())
    }

    fn words(&self, scores: &[f32], count: usize) -> Vec<Candidate<&str>> {
        let tokens = best(scores, count, |_| true).into_iter();
        tokens.filter_map(|(id, score)| Some((self.tokens.whole_word(id)?, score))).collect()
    }
}
