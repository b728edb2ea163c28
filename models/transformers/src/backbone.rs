//! The `transformer` backbone.

use std::path::Path;

use rayon::prelude::*;
use serde_json::json;
use textassay_core::options::within;
use textassay_core::random::{Generator, RngExt, derive, generator};
use textassay_core::{
    Backbone, BackboneComponent, Capabilities, Checkpoint, Context, Cost, ErrorContext, Example,
    Loss, ModelFiles, Observer, Reading, Result, Row, Start, TaggedExample, Target, ValueScale,
    WordReading, ensure, register,
};

use crate::asking::reranker;
use crate::checkpoint::{
    PER_TOKEN, Seeded, TOKENIZER_SETTINGS, Weights, load_tokenizer, optional_json, write_weights,
};
use crate::families::MODEL_TYPES;
use crate::inference::{logits, read_texts, word_logits};
use crate::model::{Blueprint, Classifier, Encoder};
use crate::ops::Source;
use crate::options::TransformerOptions;
use crate::precision::Plan;
use crate::training::{EncodedExample, Training, encode_examples, encode_tagged, token_budget};
use crate::window::{Input, Window};

/// The window that a model is trained with, unless one is set. A pass over a longer text takes gigabytes.
const TRAINING_WINDOW: usize = 512;

/// A token classifier's window is no shorter than this, however short the texts that it learned from.
const SHORTEST_WINDOW: usize = 64;

/// What an untrained classifier starts from, unless a checkpoint is named.
pub const DEFAULT_CHECKPOINT: &str = "distilbert/distilbert-base-uncased";

/// A checkpoint that classifies texts or their words, or rates texts with one output.
pub struct Transformer {
    pub(crate) model: Classifier,
    pub(crate) window: Window,
    classes: Vec<String>,
    options: TransformerOptions,
    pub(crate) plan: Plan,
    generator: Generator,
    /// The files that hold exactly the model's weights, for as long as there are any.
    source: Option<Weights>,
    /// Whether the head is as random as it was made.
    is_untrained: bool,
}

register!(Backbone, Transformer);

impl BackboneComponent for Transformer {
    const NAME: &'static str = "transformer";
    const ABOUT: &'static str = "a Hugging Face checkpoint, such as BERT, DeBERTa or ModernBERT";
    type Options = TransformerOptions;

    fn build(options: TransformerOptions, start: &Start, context: &Context) -> Result<Self> {
        options.check()?;
        let device = crate::device::open(context.device)?;
        let (files, untrained, seed) = match start {
            Start::Untrained { classes, checkpoint, seed } => {
                ensure!(!classes.is_empty(), "there are no classes to learn");
                let checkpoint = checkpoint.as_deref().unwrap_or(DEFAULT_CHECKPOINT);
                (context.model_files(checkpoint)?, Some(classes), *seed)
            }
            Start::Checkpoint(checkpoint) => (context.model_files(checkpoint)?, None, 0),
            Start::Saved(folder) => (ModelFiles::folder(folder), None, 0),
        };
        let (name, mut blueprint) = (|| format!("`{}`", files.name()), Blueprint::load(&files)?);
        let is_reranker = untrained.is_none() && reranker::is_one(&blueprint, &files)?;
        blueprint.config.set(reranker::MARK, is_reranker.then(|| json!(true)));
        let classes = match untrained {
            Some(classes) => {
                blueprint.config.set_several(false);
                classes.clone()
            }
            None if is_reranker => vec![reranker::OUTPUT.to_owned()],
            None => blueprint
                .config
                .check_head()
                .and_then(|()| blueprint.config.classes())
                .with_context(name)?,
        };
        if untrained.is_none() && blueprint.config.is_per_token()? {
            blueprint.classify_tokens().with_context(name)?;
        }
        let plan = Plan::new(options.precision, &device, &blueprint)?;
        let saved = || -> Result<_> {
            let size = optional_json(&files, TOKENIZER_SETTINGS)?["model_max_length"].as_u64();
            Ok(size.map(|it| blueprint.window().min(it as usize)))
        };
        let size = match start {
            Start::Untrained { .. } => {
                options.window.or(Some(TRAINING_WINDOW.min(blueprint.window())))
            }
            // A token classifier is saved with the window that it learned, and reads a text in many.
            _ if blueprint.config.is_per_token()? => {
                options.window.into_iter().chain(saved()?).min()
            }
            Start::Checkpoint(_) => options.window,
            Start::Saved(_) => options.window.or(saved()?),
        };
        let tokenizer = load_tokenizer(&files)?;
        let answers = is_reranker.then(|| reranker::answers(&tokenizer, &blueprint)).transpose()?;
        let window = match is_reranker {
            true => reranker::window(tokenizer, &blueprint, size, &options),
            false => Window::new(tokenizer, &blueprint, size, options.truncate),
        };
        let mut window = window.with_context(name)?;
        window.masks_handles = options.mask_handles;

        let weights = blueprint.weights(&files);
        let mut encoder = Encoder::load(&blueprint, &weights, &device.device).with_context(name)?;
        (encoder.batcher.cancel, encoder.separator) =
            (context.cancel.clone(), window.frame.separator);
        within("frozen_layers", options.frozen_layers, 0..=encoder.network.params().layers.len())?;
        let model = if let Some(answers) = answers {
            reranker::classifier(encoder, &weights, answers)?
        } else if untrained.is_some() {
            Classifier::load(encoder, classes.len(), &weights, &new_head(seed))?
        } else {
            let output = format!("{}.weight", blueprint.layout.head.output);
            ensure!(
                weights.has(&output)?,
                "{} has no classification head (no tensor `{output}`); name a fine-tuned \
                 classifier, or give this model as `backbone=` and train it on labelled rows",
                name()
            );
            Classifier::load(encoder, classes.len(), &weights, &weights)?
        };
        let generator = generator(derive(seed, "transformer training", &[]));
        let (source, is_untrained) = (untrained.is_none().then_some(weights), untrained.is_some());
        Ok(Self { model, window, classes, options, plan, generator, source, is_untrained })
    }

    fn capabilities() -> Capabilities {
        Capabilities {
            model_types: MODEL_TYPES.iter().map(|kind| kind.name.to_owned()).collect(),
            marks: ["ForSequenceClassification", PER_TOKEN, reranker::NAMED]
                .map(String::from)
                .into(),
            reads_pairs: true,
            regresses: true,
            tags_words: true,
            checkpoints: vec![Checkpoint::new(DEFAULT_CHECKPOINT, &[])],
            cost: Cost::Heavy,
            window_option: Some("window".to_owned()),
            ..Capabilities::default()
        }
    }
}

impl Backbone for Transformer {
    fn classes(&self) -> Vec<String> {
        self.classes.clone()
    }

    fn read(&self, rows: &[Row]) -> Result<Reading> {
        self.check_head(false)?;
        let read = |inputs: &[Input], kernels| {
            let encode = |input: Input| self.window.encode(input);
            read_texts(inputs, kernels, encode, |sequences| logits(&self.model, sequences, kernels))
        };
        let inputs = Vec::from_iter(rows.iter().map(Input::from));
        let (logits, tokens) =
            self.plan.read(&inputs, read, |row| self.plan.has_clear_lead(row))?;
        Ok(Reading { logits, tokens })
    }

    fn learn(
        &mut self,
        examples: &[Example],
        loss: &dyn Loss,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        ensure!(!self.is_reranker()?, "a reranker has no head to train; give it as `backbone=`");
        self.check_head(false)?;
        // A head with no bias could not give the mean back.
        let is_centred = self.model.encoder.blueprint.layout.head.has_bias;
        let (scale, examples) = ValueScale::standardise(examples, self.classes.len(), is_centred);
        let encoded = encode_examples(&examples, &self.window)?;
        let several = examples.iter().any(|example| matches!(example.target, Target::Several(_)));
        self.model.encoder.blueprint.config.set_several(several);
        if !self.is_untrained {
            scale.iter().for_each(|scale| self.model.rescale(scale.inverse()));
        }
        let outcome = self.train(encoded, loss, observer);
        scale.iter().for_each(|&scale| self.model.rescale(scale));
        outcome
    }

    fn read_words(&self, rows: &[Row]) -> Result<Vec<WordReading>> {
        self.check_head(true)?;
        let texts = rows.par_iter().map(|row| self.window.segment(row.into()));
        word_logits(&self.model, texts.collect::<Result<_>>()?, &self.plan)
    }

    fn learn_words(
        &mut self,
        examples: &[TaggedExample],
        loss: &dyn Loss,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let encoded = encode_tagged(examples, &self.window)?;
        if self.is_untrained {
            self.model.classify_tokens(&new_head(self.generator.random()))?;
            // It tags poorly at positions that it has never learned at.
            let longest = encoded.iter().map(|example| example.sequence.len()).max();
            self.window.shrink(longest.unwrap_or(0).max(SHORTEST_WINDOW));
        }
        self.check_head(true)?;
        self.train(encoded, loss, observer)
    }

    fn save(&self, folder: &Path) -> Result<()> {
        let classes = (!self.is_reranker()?).then_some(&self.classes[..]);
        self.model.encoder.blueprint.save(classes, folder)?;
        self.window.save(folder)?;
        match &self.source {
            Some(weights) => weights.copy_to(folder),
            None => write_weights(self.model.clone().params(true, 0), folder),
        }
    }
}

fn new_head(seed: u64) -> Seeded {
    Seeded { seed, matrices: 0.02, vectors: 0.0 }
}

impl Transformer {
    fn train(
        &mut self,
        encoded: Vec<EncodedExample>,
        loss: &dyn Loss,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        (self.source, self.is_untrained) = (None, false);
        let Self { model, options, plan, generator, .. } = self;
        let budget = token_budget(&mut model.encoder);
        let training = Training { model, options, kernels: plan.training, budget, generator, loss };
        training.run(encoded, observer)
    }

    /// Refuses a head for whole texts if one for tokens is wanted, and the other way round.
    fn check_head(&self, per_token: bool) -> Result<()> {
        let [given, wanted] = [self.model.encoder.blueprint.is_per_token(), per_token]
            .map(|per_token| if per_token { "each word" } else { "whole texts" });
        ensure!(given == wanted, "it classifies {given}; choose a model that classifies {wanted}");
        Ok(())
    }

    fn is_reranker(&self) -> Result<bool> {
        self.model.encoder.blueprint.config.or(reranker::MARK, false)
    }
}
