//! `continuation`: GPT-2 writes on. The whole original stays, so every word of it is protected.

use serde::{Deserialize, Serialize};
use textassay_core::options::within;
use textassay_core::random::RngExt;
use textassay_core::{Augmenter, Component, Context, Preserves, Result, Row, register, words};
use textassay_transformers::Precision;
use textassay_transformers::generate::{Gpt2, Opening, Sampling};

use crate::shared::model::Lazy;
use crate::{WordOptions, each_row};

struct Continuation {
    options: Options,
    model: Lazy<Gpt2>,
}

register!(Augmenter, Continuation);

#[derive(Serialize, Deserialize)]
struct Options {
    /// Its rate is the count of new words for each word of the text, stop words included.
    #[serde(flatten)]
    words: WordOptions<50>,
    /// The most words to add to one text.
    limit: usize,
    /// A GPT-2 checkpoint.
    model: String,
    /// The arithmetic of the model.
    precision: Precision,
    /// How many of the best tokens may be drawn.
    top: usize,
    /// What the logits are divided by.
    temperature: f32,
}

impl Default for Options {
    fn default() -> Self {
        let model = "distilbert/distilgpt2".into();
        Self {
            words: WordOptions::default(),
            limit: 1000,
            model,
            precision: Precision::Auto,
            top: 40,
            temperature: 0.7,
        }
    }
}

impl Component for Continuation {
    const NAME: &'static str = "continuation";
    const ABOUT: &'static str = "adds the words that GPT-2 writes next";
    type Options = Options;

    fn build(options: Options, context: &Context) -> Result<Self> {
        within("rate", options.words.rate, 0.0..=1.0)?;
        within("top", options.top, 1..=1000)?;
        within("temperature", options.temperature, 0.0..=100.0)?;
        let model = Lazy::checkpoint(&options.model, context, options.precision, Gpt2::load)?;
        Ok(Self { model, options })
    }
}

impl Augmenter for Continuation {
    fn preserves(&self) -> Preserves {
        Preserves::MEANING
    }

    fn checkpoints(&self) -> Vec<String> {
        Vec::from_iter(self.model.name.clone())
    }

    fn augment(&self, rows: &[Row], seeds: &[u64]) -> Result<Vec<String>> {
        let Options { limit, top, temperature, .. } = self.options;
        let openings = each_row(rows, seeds, |row, random| {
            let words = words::find(&row.text);
            let count = words::share(words.len(), self.options.words.rate, random).min(limit);
            // GPT-2 would follow closing URLs and tags with more of their kind, so it sees none.
            let last = words.last().map_or(0, |word| word.end());
            let rest = row.text[last..].trim_start_matches(['.', ',', '!', '?', '"', ')']);
            let text = &row.text[..row.text.len() - rest.len()];
            Opening { text, words: count, seed: random.random() }
        });
        let endings = self.model.get()?.write_on(&openings, Sampling { temperature, top })?;
        let copies = rows.iter().zip(endings).map(|(Row { text, .. }, ending)| {
            let is_spaced = text.ends_with(char::is_whitespace);
            text.clone() + if is_spaced { ending.trim_start() } else { &ending }
        });
        Ok(copies.collect())
    }
}
