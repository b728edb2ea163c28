//! Training one backbone: a teacher on a reference set, or a student.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};
use textassay_core::{CHECKPOINT_BACKBONE, Example, Options, Result, Start, Step, bail};

use crate::model::{Model, Usage, revision};
use crate::recipe::{Loss, overlay};
use crate::scorer::{Card, Member, Mix, Scorer};
use crate::stages::task::TaskFacts;
use crate::store::digest;
use crate::{Host, Progress, markup};

/// The most points that a loss curve is thinned to.
const CURVE_POINTS: usize = 20;

/// A backbone, what it starts from and the loss that it learns under, with all their options.
pub struct Learner {
    pub backbone: String,
    /// The pretrained weights, by folder or hub id.
    pub checkpoint: Option<String>,
    pub options: Options,
    pub loss: Loss,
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

impl Learner {
    /// The backbone and the checkpoint that a `MODEL` argument stands for.
    pub fn start_of(model: &str, host: &Host) -> Result<(String, Option<String>)> {
        Ok(match Model::find(model, host)? {
            Model::Registered(name) => (name, None),
            Model::Checkpoint(name) => (Usage::of(&name, host)?.backbone.to_owned(), Some(name)),
            Model::Scorer(folder) => {
                // The last member is the one that was trained last.
                let members = Card::read(&folder)?.members;
                let Some(member) =
                    members.iter().rfind(|member| member.backbone == CHECKPOINT_BACKBONE)
                else {
                    bail!("`{model}` holds no transformer to start from");
                };
                (
                    member.backbone.clone(),
                    Some(folder.join(&member.folder).to_string_lossy().into_owned()),
                )
            }
        })
    }

    /// `options` are all the backbone's. Those of `loss` that it does not have are passed over.
    pub fn new(
        backbone: String,
        checkpoint: Option<String>,
        options: Options,
        loss: &Loss,
        host: &Host,
    ) -> Result<Self> {
        let entry = host.registry.losses.get(&loss.name)?;
        let loss_options =
            entry.options(&overlay(entry.options(&Options::new())?, &loss.options))?;
        // Built now, so that a bad value is refused before the long stages.
        entry.build(&loss_options, &(), &host.context)?;
        Ok(Self {
            backbone,
            checkpoint,
            options,
            loss: Loss { name: loss.name.clone(), options: loss_options },
        })
    }

    /// The checkpoint, if there is one, and what pins its weights.
    pub fn revision(&self, host: &Host) -> Result<Option<(String, String)>> {
        self.checkpoint.as_ref().map(|name| Ok((name.clone(), revision(name, host)?))).transpose()
    }

    /// A digest of all that the trained model depends on, but its examples and seed.
    pub fn digest(&self, host: &Host) -> Result<String> {
        let revision = self.revision(host)?;
        digest::of_value(&(
            &self.backbone,
            revision,
            digest::of_options(&self.options)?,
            &self.loss,
        ))
    }

    /// A model that has learned nothing. `role` names its folder.
    pub fn untrained(
        &self,
        role: &str,
        task: &TaskFacts,
        seed: u64,
        host: &Host,
    ) -> Result<Scorer> {
        let start = Start::Untrained {
            classes: task.classes.clone(),
            checkpoint: self.checkpoint.clone(),
            seed,
        };
        let backbone = host.registry.backbones.get(&self.backbone)?.build(
            &self.options,
            &start,
            &host.context,
        )?;
        let member = Member {
            folder: role.to_owned(),
            backbone: self.backbone.clone(),
            options: self.options.clone(),
            classes: backbone.classes(),
            mix: Mix::ONLY,
        };
        Scorer::of(task, member, backbone)
    }

    /// Trains a new model, which is uncalibrated. `role` names it in messages and on disk.
    pub fn train(
        &self,
        role: &str,
        task: &TaskFacts,
        examples: &[Example],
        seed: u64,
        host: &Host,
    ) -> Result<(Scorer, Training)> {
        let mut scorer = self.untrained(role, task, seed, host)?;
        host.progress.start(&format!("training the {role} ({})", self.name()), "steps", 0);
        let training = self.teach(&mut scorer, examples, host.progress.as_ref(), host)?;
        host.progress.finish();
        if training.steps > 0 && training.loss.is_empty() {
            host.warn(format!(
                "the loss `{}` masked out every row, so the {role} learned nothing",
                self.loss.name
            ));
        }
        Ok((scorer, training))
    }

    /// Has the model from [`Self::untrained`] learn `examples`.
    pub fn teach(
        &self,
        scorer: &mut Scorer,
        examples: &[Example],
        progress: &dyn Progress,
        host: &Host,
    ) -> Result<Training> {
        let loss = host.registry.losses.get(&self.loss.name)?.build(
            &self.loss.options,
            &(),
            &host.context,
        )?;
        let examples: Vec<_> = examples.iter().map(markup::render_example).collect();
        scorer.card.takes_language = examples.iter().any(|example| example.row.language.is_some());
        let (mut steps, mut losses) = (0, Vec::new());
        scorer.backbone_mut().learn(&examples, loss.as_ref(), &mut |step: Step| {
            steps = step.done;
            losses.extend(step.loss);
            progress.advance(step.done as u64, step.total as u64);
            ControlFlow::Continue(())
        })?;
        let stretches = losses.chunks(losses.len().div_ceil(CURVE_POINTS).max(1));
        Ok(Training {
            backbone: self.name().to_owned(),
            examples: examples.len(),
            steps,
            loss: stretches
                .map(|stretch| stretch.iter().sum::<f32>() / stretch.len() as f32)
                .collect(),
        })
    }

    fn name(&self) -> &str {
        self.checkpoint.as_ref().unwrap_or(&self.backbone)
    }
}
