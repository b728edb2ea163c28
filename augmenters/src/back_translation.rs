//! `back-translation`: into another language and back, sentence by sentence.

use serde::{Deserialize, Serialize};
use textassay_core::options::within;
use textassay_core::random::derive;
use textassay_core::words::{Rewrite, Word};
use textassay_core::{Augmenter, Component, Context, Preserves, Result, Row, register};
use textassay_transformers::Precision;
use textassay_transformers::generate::{Prompt, Sampling, T5};

use crate::shared::model::Lazy;
use crate::shared::sentences;
use crate::{Protection, ProtectionOptions};

struct BackTranslation {
    ways: [Way; 2],
    protection: Protection,
}

/// One of the two translations.
struct Way {
    model: Lazy<T5>,
    instruction: String,
    sampling: Sampling,
    likeness: Option<f32>,
}

register!(Augmenter, BackTranslation);

#[derive(Serialize, Deserialize)]
struct Options {
    #[serde(flatten)]
    protection: ProtectionOptions,
    /// The T5 checkpoint that translates from English.
    model: String,
    /// The one that translates back.
    back_model: String,
    /// The arithmetic of the models.
    precision: Precision,
    /// The language in between, by its English name.
    via: String,
    /// How many of the best tokens may be drawn.
    top: usize,
    /// What the logits are divided by on the way out, which is where copies come to differ.
    temperature: f32,
    /// The same on the way back, where a hot sampler makes up whole sentences.
    back_temperature: f32,
    /// What the original's tokens gain in logit on the way back. Left to themselves, small models
    /// lose names, figures and negations.
    likeness: f32,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            protection: ProtectionOptions::default(),
            model: "google-t5/t5-small".into(),
            back_model: "google/flan-t5-base".into(),
            precision: Precision::Auto,
            via: "French".into(),
            top: 4,
            temperature: 0.7,
            back_temperature: 0.3,
            likeness: 1.5,
        }
    }
}

impl Component for BackTranslation {
    const NAME: &'static str = "back-translation";
    const ABOUT: &'static str = "translates each sentence into French and back";
    type Options = Options;

    fn build(options: Options, context: &Context) -> Result<Self> {
        let Options { top, temperature, back_temperature, likeness, ref via, .. } = options;
        within("top", top, 1..=1000)?;
        within("temperature", temperature, 0.0..=100.0)?;
        within("back_temperature", back_temperature, 0.0..=100.0)?;
        within("likeness", likeness, 0.0..=1000.0)?;
        let out = Way {
            model: Lazy::checkpoint(&options.model, context, options.precision, T5::load)?,
            instruction: format!("translate English to {via}: "),
            sampling: Sampling { temperature, top },
            likeness: None,
        };
        let back = Way {
            model: Lazy::checkpoint(&options.back_model, context, options.precision, T5::load)?,
            instruction: format!("translate {via} to English: "),
            sampling: Sampling { temperature: back_temperature, top },
            likeness: Some(likeness),
        };
        Ok(Self { ways: [out, back], protection: Protection::new(&options.protection) })
    }
}

impl Augmenter for BackTranslation {
    fn preserves(&self) -> Preserves {
        Preserves::MEANING
    }

    fn checkpoints(&self) -> Vec<String> {
        self.ways.iter().filter_map(|way| way.model.name.clone()).collect()
    }

    fn augment(&self, rows: &[Row], seeds: &[u64]) -> Result<Vec<String>> {
        // Each sentence under way: its row, its place there, and what it has become.
        let mut drafts = Vec::new();
        for (row, Row { text, .. }) in rows.iter().enumerate() {
            for range in sentences::find(text) {
                let old = Word { start: range.start, text: &text[range] };
                drafts.push((row, old, sentences::tidied(old.text)));
            }
        }
        for Way { model, instruction, sampling, likeness } in &self.ways {
            let prompts = drafts.iter().map(|(row, old, text)| Prompt {
                text: format!("{instruction}{text}"),
                hint: likeness.map(|gain| (old.text, gain)),
                seed: derive(seeds[*row], instruction, &[old.start as u64]),
            });
            let prompts: Vec<_> = prompts.collect();
            let answers = drafts.into_iter().zip(model.get()?.answer(&prompts, *sampling)?);
            drafts = answers.filter_map(|((row, old, _), new)| Some((row, old, new?))).collect();
        }
        let mut copies: Vec<_> = rows.iter().map(|row| Rewrite::new(&row.text)).collect();
        for (row, old, new) in drafts {
            let new = sentences::dressed_as(old.text, &new, &self.protection);
            if sentences::is_faithful(old.text, &new, &rows[row], &self.protection) {
                copies[row].replace(old, new);
            }
        }
        Ok(copies.into_iter().map(Rewrite::finish).collect())
    }
}
