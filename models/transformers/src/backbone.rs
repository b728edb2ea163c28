//! The `transformer` backbone.

use std::path::Path;

use serde_json::json;
use textassay_core::options::within;
use textassay_core::random::{Generator, derive, generator};
use textassay_core::{
    Backbone, BackboneComponent, Capabilities, Checkpoint, Context, Cost, ErrorContext, Example,
    Loss, ModelFiles, Observer, Reading, Result, Row, Start, Target, ValueScale, ensure, register,
};

use crate::asking::reranker;
use crate::checkpoint::{
    Seeded, TOKENIZER_SETTINGS, Weights, load_tokenizer, optional_json, write_weights,
};
use crate::families::MODEL_TYPES;
use crate::inference::{logits, read_texts};
use crate::model::{Blueprint, Classifier, Encoder};
use crate::ops::Source;
use crate::options::TransformerOptions;
use crate::precision::Plan;
use crate::training::{Training, encode_examples, token_budget};
use crate::window::{Input, Window};

/// The window that a model is trained with, unless one is set. A pass over a longer text takes gigabytes.
const TRAINING_WINDOW: usize = 512;

/// What an untrained classifier starts from, unless a checkpoint is named.
pub const DEFAULT_CHECKPOINT: &str = "distilbert/distilbert-base-uncased";

/// A checkpoint that classifies texts, or rates them with one output.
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
        let plan = Plan::new(options.precision, &device, &blueprint)?;
        let usual = match start {
            Start::Untrained { .. } => Some(TRAINING_WINDOW),
            Start::Checkpoint(_) => None,
            Start::Saved(_) => optional_json(&files, TOKENIZER_SETTINGS)?["model_max_length"]
                .as_u64()
                .map(|it| it as usize),
        };
        let size = options.window.or(usual.map(|size| size.min(blueprint.window())));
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
            let fresh = Seeded { seed, matrices: 0.02, vectors: 0.0 };
            Classifier::load(encoder, classes.len(), &weights, &fresh)?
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
            marks: ["ForSequenceClassification", reranker::NAMED].map(String::from).into(),
            reads_pairs: true,
            regresses: true,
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
        // A head with no bias could not give the mean back.
        let is_centred = self.model.encoder.blueprint.layout.head.has_bias;
        let (scale, examples) = ValueScale::standardise(examples, self.classes.len(), is_centred);
        let encoded = encode_examples(&examples, &self.window)?;
        self.source = None;
        let several = examples.iter().any(|example| matches!(example.target, Target::Several(_)));
        self.model.encoder.blueprint.config.set_several(several);
        let Self { model, options, plan, generator, is_untrained, .. } = self;
        if !std::mem::take(is_untrained) {
            scale.iter().for_each(|scale| model.rescale(scale.inverse()));
        }
        let budget = token_budget(&mut model.encoder);
        let training = Training { model, options, kernels: plan.training, budget, generator, loss };
        let outcome = training.run(encoded, observer);
        scale.iter().for_each(|&scale| model.rescale(scale));
        outcome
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

impl Transformer {
    fn is_reranker(&self) -> Result<bool> {
        self.model.encoder.blueprint.config.or(reranker::MARK, false)
    }
}
