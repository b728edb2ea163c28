//! The `transformer` backbone.

use std::path::Path;

use textassay_core::options::within;
use textassay_core::random::{Generator, derive, generator};
use textassay_core::{
    Backbone, BackboneComponent, Capabilities, Checkpoint, Context, Cost, ErrorContext, Example,
    Loss, ModelFiles, Observer, Reading, Result, Row, Start, Target, ensure, register,
};

use crate::checkpoint::{Config, Family, Seeded, Weights, load_tokenizer, write_weights};
use crate::inference::{logits, read_texts};
use crate::model::{Classifier, Encoder, head_names};
use crate::ops::Source;
use crate::options::TransformerOptions;
use crate::precision::Plan;
use crate::training::{Training, encode_examples, token_budget};
use crate::window::Window;

/// What an untrained classifier starts from, unless a checkpoint is named.
pub const DEFAULT_CHECKPOINT: &str = "distilbert/distilbert-base-uncased";

/// A DistilBERT, BERT, RoBERTa or XLM-R classifier.
pub struct Transformer {
    pub(crate) model: Classifier,
    window: Window,
    classes: Vec<String>,
    options: TransformerOptions,
    plan: Plan,
    generator: Generator,
    /// The file that holds exactly the model's weights, for as long as there is one.
    source: Option<Weights>,
}

register!(Backbone, Transformer);

impl BackboneComponent for Transformer {
    const NAME: &'static str = "transformer";
    const ABOUT: &'static str = "a DistilBERT, BERT, RoBERTa or XLM-R checkpoint from Hugging Face";
    type Options = TransformerOptions;

    fn build(options: TransformerOptions, start: &Start, context: &Context) -> Result<Self> {
        options.check()?;
        let device = crate::device::open(context.device)?;
        let (files, untrained, seed) = match start {
            Start::Untrained { classes, checkpoint, seed } => {
                ensure!(classes.len() > 1, "a classifier needs at least two classes");
                let checkpoint = checkpoint.as_deref().unwrap_or(DEFAULT_CHECKPOINT);
                (context.model_files(checkpoint)?, Some(classes), *seed)
            }
            Start::Checkpoint(checkpoint) => (context.model_files(checkpoint)?, None, 0),
            Start::Saved(folder) => (ModelFiles::folder(folder), None, 0),
        };
        let name = || format!("`{}`", files.name());
        let mut config = Config::load(&files)?;
        if untrained.is_some() {
            config.set_several(false);
        } else {
            config.check_head().with_context(name)?;
        }
        within("frozen_layers", options.frozen_layers, 0..=config.layers)?;
        let plan = Plan::new(options.precision, &device, &config)?;
        let window =
            Window::new(load_tokenizer(&files)?, &config, options.window, options.truncate);
        let mut window = window.with_context(name)?;
        window.masks_handles = options.mask_handles;
        let weights = Weights::open(&files, config.family.prefix())?;

        let [hidden, output] = head_names(config.family).map(|layer| format!("{layer}.weight"));
        let fresh = Seeded { seed, matrices: 0.02, vectors: 0.0 };
        let (classes, head): (_, [&dyn Source; 2]) = match untrained {
            // BERT's pooler is pretrained with the encoder.
            Some(classes) if config.family == Family::Bert && weights.has(&hidden) => {
                (classes.clone(), [&weights, &fresh])
            }
            Some(classes) => (classes.clone(), [&fresh, &fresh]),
            None => {
                ensure!(
                    weights.has(&output),
                    "{} has no classification head (no tensor `{output}`); name a fine-tuned \
                     classifier, or give this model as `backbone=` and train it on labelled rows",
                    name()
                );
                (config.classes().with_context(name)?, [&weights, &weights])
            }
        };
        let mut encoder = Encoder::load(&config, &weights, &device.device)?;
        encoder.batcher.cancel = context.cancel.clone();
        let model = Classifier::load(encoder, classes.len(), head)?;
        let generator = generator(derive(seed, "transformer training", &[]));
        let source = untrained.is_none().then_some(weights);
        Ok(Self { model, window, classes, options, plan, generator, source })
    }

    fn capabilities() -> Capabilities {
        Capabilities {
            model_types: Family::MODEL_TYPES.map(|(name, _)| name.to_owned()).into(),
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
        let texts = Vec::from_iter(rows.iter().map(|row| row.text.as_str()));
        let read = |texts: &[&str], kernels| {
            let encode = |text: &str| self.window.encode(text);
            read_texts(texts, kernels, encode, |sequences| logits(&self.model, sequences, kernels))
        };
        let (logits, tokens) = self.plan.read(&texts, read, |row| self.plan.has_clear_lead(row))?;
        Ok(Reading { logits, tokens })
    }

    fn learn(
        &mut self,
        examples: &[Example],
        loss: &dyn Loss,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let encoded = encode_examples(examples, &self.window)?;
        self.source = None;
        let several = examples.iter().any(|example| matches!(example.target, Target::Several(_)));
        self.model.encoder.config.set_several(several);
        let Self { model, options, plan, generator, .. } = self;
        let budget = token_budget(&model.encoder);
        Training { model, options, kernels: plan.training, budget, generator, loss }
            .run(encoded, observer)
    }

    fn save(&self, folder: &Path) -> Result<()> {
        self.model.encoder.config.save(Some(&self.classes), folder)?;
        self.window.save(folder)?;
        match &self.source {
            Some(weights) => weights.copy_to(folder),
            None => write_weights(self.model.clone().params(true, 0), folder),
        }
    }
}
