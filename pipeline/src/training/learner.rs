//! Training one backbone.

use serde::{Deserialize, Serialize};
use textassay_core::{
    Backbone, Capabilities, Entry, Example, Loss, Observer, Options, Result, Start, TaggedExample,
    TaskSpec, TokenCost,
};
use textassay_disk::digest;

use crate::job::Job;
use crate::markup;
use crate::model::Model;
use crate::model::config::Member;
use crate::model::location::revision;
use crate::model::mix::Mix;
use crate::training::watcher::{History, Watcher};

/// The most points that a loss curve is thinned to.
const CURVE_POINTS: usize = 20;

/// A loss by name, with its options.
#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct LossChoice {
    pub name: String,
    #[serde(flatten)]
    pub options: Options,
}

impl Default for LossChoice {
    fn default() -> Self {
        Self { name: "cross-entropy".to_owned(), options: Options::new() }
    }
}

impl LossChoice {
    pub fn build(&self, job: &Job) -> Result<Box<dyn Loss>> {
        job.registry.losses.get(&self.name)?.build(&self.options, &(), &job.context)
    }
}

/// A backbone, what it starts from and the loss that it learns under, with all their options.
#[derive(Clone)]
pub struct Learner {
    pub backbone: Entry<dyn Backbone>,
    /// The pretrained weights, by folder or hub id.
    pub checkpoint: Option<String>,
    pub options: Options,
    pub loss: LossChoice,
}

/// How training went.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Training {
    /// The registered backbone, or the checkpoint that it started from.
    pub backbone: String,
    /// The examples that it learned from.
    pub examples: usize,
    /// The steps that it took.
    pub steps: usize,
    /// The mean loss over equal stretches of training. Empty if every row was always masked out.
    pub loss: Vec<f32>,
}

/// An example of either kind: a whole text with its answer, or a text with its words' tags.
pub trait Learnable: Serialize + Sync + Sized {
    /// Has the last member of `model` learn `examples`, and counts those that held an answer.
    fn teach(
        examples: &[Self],
        model: &mut Model,
        declared: &Capabilities,
        loss: &dyn Loss,
        observer: &mut dyn Observer,
    ) -> Result<usize>;
}

impl Learnable for Example {
    fn teach(
        examples: &[Self],
        model: &mut Model,
        declared: &Capabilities,
        loss: &dyn Loss,
        observer: &mut dyn Observer,
    ) -> Result<usize> {
        model.config.takes_pair = Some(examples.iter().any(|example| example.row.pair.is_some()));
        let render = |example| markup::render_example(example, declared.reads_pairs);
        let examples = Vec::from_iter(examples.iter().map(render));
        model.config.takes_language = examples.iter().any(|example| example.row.language.is_some());
        model.backbone_mut().learn(&examples, loss, observer)?;
        Ok(examples.iter().filter(|it| !(declared.adapts && it.is_unlabelled())).count())
    }
}

impl Learnable for TaggedExample {
    fn teach(
        examples: &[Self],
        model: &mut Model,
        _: &Capabilities,
        loss: &dyn Loss,
        observer: &mut dyn Observer,
    ) -> Result<usize> {
        model.backbone_mut().learn_words(examples, loss, observer).map(|()| examples.len())
    }
}

impl Learner {
    /// The most tokens that it reads of a text, if an option says.
    pub fn token_limit(&self) -> Option<u64> {
        self.backbone.capabilities.token_limit(&self.options)
    }

    /// What a text costs it, for a task of so many classes.
    pub fn token_cost(&self, classes: usize) -> TokenCost {
        self.backbone.capabilities.token_cost(classes, &self.options)
    }

    /// The checkpoint, if there is one, and what pins its weights.
    pub fn revision(&self, job: &Job) -> Result<Option<(String, String)>> {
        self.checkpoint.as_ref().map(|name| Ok((name.clone(), revision(name, job)?))).transpose()
    }

    /// A digest of all that the trained model depends on, but its examples and seed.
    pub fn digest(&self, job: &Job) -> Result<String> {
        let options = digest::of_options(&self.options)?;
        digest::of_value(&(&self.backbone.name, self.revision(job)?, options, &self.loss))
    }

    /// A digest of all that a new model depends on once it has learned `examples`.
    pub fn identity(
        &self,
        task: &TaskSpec,
        examples: &[impl Learnable],
        seed: u64,
        job: &Job,
    ) -> Result<String> {
        digest::of_value(&(self.digest(job)?, task, examples, seed))
    }

    /// A model that has learned nothing. `role` names its folder.
    pub fn untrained(&self, role: &str, task: &TaskSpec, seed: u64, job: &Job) -> Result<Model> {
        let (classes, checkpoint) = (task.classes.clone(), self.checkpoint.clone());
        let start = Start::Untrained { classes, checkpoint, seed };
        let backbone = self.backbone.build(&self.options, &start, &job.context)?;
        let member = Member {
            folder: role.to_owned(),
            backbone: self.backbone.name.clone(),
            options: self.options.clone(),
            classes: backbone.classes(),
            offsets: Vec::new(),
            biases: Vec::new(),
            mix: Mix::ONLY,
            composes: true,
            first_window: None,
        };
        Model::empty(task, job).with(member, backbone)
    }

    /// Trains a new model, which is uncalibrated. `role` names it in messages and on disk.
    pub fn train(
        &self,
        role: &str,
        task: &TaskSpec,
        examples: &[impl Learnable],
        seed: u64,
        job: &Job,
    ) -> Result<(Model, Training)> {
        let seed = textassay_core::random::derive(seed, role, &[]);
        let mut model = self.untrained(role, task, seed, job)?;
        job.progress.start(&format!("training the {role} ({})", self.name()), "steps", 0);
        let identity = || self.identity(task, examples, seed, job);
        let watcher = Watcher::new(Some(&identity), job.progress.as_ref(), job);
        let training = self.teach(&mut model, examples, watcher, job)?;
        job.progress.finish();
        if training.steps > 0 && training.loss.is_empty() {
            let loss = &self.loss.name;
            job.warn(format!(
                "the loss `{loss}` masked out every row, so the {role} learned nothing"
            ));
        }
        Ok((model, training))
    }

    /// Has the model from [`Self::untrained`] learn `examples`.
    pub fn teach(
        &self,
        model: &mut Model,
        examples: &[impl Learnable],
        mut watcher: Watcher,
        job: &Job,
    ) -> Result<Training> {
        let (loss, declared) = (self.loss.build(job)?, &self.backbone.capabilities);
        let examples = Learnable::teach(examples, model, declared, loss.as_ref(), &mut watcher)?;
        let History { steps, losses, .. } = watcher.finish()?;
        let stretches = losses.chunks(losses.len().div_ceil(CURVE_POINTS).max(1));
        let loss = stretches.map(|part| part.iter().sum::<f32>() / part.len() as f32).collect();
        Ok(Training { backbone: self.name().to_owned(), examples, steps, loss })
    }

    pub fn name(&self) -> &str {
        self.checkpoint.as_ref().unwrap_or(&self.backbone.name)
    }
}
