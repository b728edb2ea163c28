//! The models so far as one, with its logits for the corpus.

use std::ops::Range;
use std::path::PathBuf;

use serde::Serialize;
use textassay_core::{ErrorContext, HeldBack, Matrix, Result};
use textassay_corpus::Draw;
use textassay_measures::{fit_temperature, lead};

use crate::fit::inputs::Inputs;
use crate::fit::pass::Pass;
use crate::model::Model;
use crate::model::calibrate::HeldOut;
use crate::model::config::ModelConfig;
use crate::model::decide::Decider;
use crate::model::mix::Mix;
use crate::model::predictor::Answer;
use crate::training::labels::FoldLogits;

/// The rows of the corpus that a pass reads.
#[derive(Clone, Copy, Serialize)]
pub enum Coverage {
    Drawn(Draw),
    /// Those on which the best logit so far leads by less than this.
    Below(f32),
}

pub struct Ensemble {
    pub model: Model,
    /// `None` until the first model has joined.
    pass: Option<Pass>,
    /// The rows that are read at all. That is a sample, as long as the models only teach a later one.
    pub scope: Draw,
    /// Whether the pass lacks some of those rows, as it does at the start of a cascade.
    pub is_partial: bool,
    /// The random rows that the first model read.
    pub read_at_random: Draw,
    /// The rows that the first model read, if a cascade spared it the rest.
    pub read_by_first: Option<usize>,
    /// Once another model has joined: the first one's own pass, and its rule.
    pub first: Option<(Pass, Decider)>,
    /// What the weight of the next model is multiplied by.
    pub discount: f32,
    /// Its logits in cross-validation, once it has learned from the user's labels or been weighed on them.
    pub folded: Option<FoldLogits>,
}

impl Ensemble {
    pub fn new(inputs: &Inputs) -> Self {
        let model = Model::empty(inputs.task, inputs.job);
        Self {
            model,
            pass: None,
            scope: Draw::ALL,
            is_partial: false,
            read_at_random: Draw::ALL,
            read_by_first: None,
            first: None,
            discount: 1.0,
            folded: None,
        }
    }

    /// Whether its weights and its calibration are fitted to the user's labels.
    pub fn is_weighed_on_labels(&self) -> bool {
        self.folded.is_some() && self.first.is_some()
    }

    pub fn pass(&self) -> Result<&Pass> {
        self.pass.as_ref().context("no model has read the corpus")
    }

    /// Has a model, whose logits depend on its `identity` alone, read some `rows`.
    pub fn read(
        &self,
        activity: &str,
        (model, identity): (&Model, &str),
        rows: Coverage,
        inputs: &Inputs,
    ) -> Result<Pass> {
        let Inputs { texts, stages, job, task, .. } = inputs;
        let so_far = matches!(rows, Coverage::Below(_)).then_some(&self.model.config);
        let fitted =
            Vec::from_iter(model.config.members.iter().map(|it| (&it.offsets, it.first_window)));
        let stage = stages.path(activity, job, || {
            Ok((identity, fitted, texts.digest()?, rows, self.scope, so_far))
        })?;
        let skip = |at: usize, is_read: bool| {
            (!is_read || !self.scope.has(at)).then(|| Answer::unread(task.classes.len()))
        };
        let skipped = |span: Range<usize>| {
            Ok(match rows {
                Coverage::Drawn(draw) => span.map(|at| skip(at, draw.has(at))).collect(),
                Coverage::Below(gate) => (span.clone().zip(self.pass()?.answers(span)?))
                    .map(|(at, it)| skip(at, lead(&it.logits) < gate))
                    .collect(),
            })
        };
        Pass::run(activity, model, texts, stage.as_deref(), skipped, job)
    }

    /// Has the first model of a cascade read the rows at these `positions`, which are in order.
    pub fn read_chosen(
        &mut self,
        activity: &str,
        positions: &[usize],
        inputs: &Inputs,
    ) -> Result<()> {
        let stage = inputs.stages.path(activity, inputs.job, || Ok(positions))?;
        let is_chosen = |at| positions.binary_search(&at).is_ok();
        self.read_more(activity, stage, |span| Ok(span.map(is_chosen).collect()), inputs)
    }

    /// Has it read what is left: the rows for which the `next` model's pass and mix need it or, with
    /// no such model, all.
    pub fn read_rest(&mut self, next: Option<(&Pass, Mix)>, inputs: &Inputs) -> Result<()> {
        const ACTIVITY: &str = "rest of the first pass";
        if !std::mem::take(&mut self.is_partial) {
            return Ok(());
        }
        let stage = inputs.stages.path(ACTIVITY, inputs.job, || Ok(next.map(|(_, mix)| mix)))?;
        let are_needed = |span: Range<usize>| {
            let Some((pass, mix)) = next else { return Ok(vec![true; span.len()]) };
            Ok(pass.answers(span)?.iter().map(|own| mix.needs_before(&own.logits)).collect())
        };
        self.read_more(ACTIVITY, stage, are_needed, inputs)?;
        self.read_by_first = Some(self.pass()?.count_read()?);
        Ok(())
    }

    /// Has the models read the rows beyond their scope.
    pub fn read_beyond_scope(&mut self, inputs: &Inputs) -> Result<()> {
        const ACTIVITY: &str = "last pass";
        self.scope = Draw::ALL;
        let stage = inputs.stages.path(ACTIVITY, inputs.job, || Ok(self.model.config.clone()))?;
        self.read_more(ACTIVITY, stage, |span| Ok(vec![true; span.len()]), inputs)
    }

    /// `are_wanted` says of a run of rows which the pass should have.
    fn read_more(
        &mut self,
        activity: &str,
        stage: Option<PathBuf>,
        are_wanted: impl Fn(Range<usize>) -> Result<Vec<bool>>,
        Inputs { texts, job, .. }: &Inputs,
    ) -> Result<()> {
        let known = |span: Range<usize>| {
            let answers =
                self.pass()?.answers(span.clone())?.into_iter().zip(are_wanted(span.clone())?);
            let known = |(at, (it, is_wanted)): (usize, (Answer, bool))| {
                (it.was_read() || !is_wanted || !self.scope.has(at)).then_some(it)
            };
            Ok(span.zip(answers).map(known).collect())
        };
        self.pass = Some(Pass::run(activity, &self.model, texts, stage.as_deref(), known, job)?);
        Ok(())
    }

    /// Takes in a model and its pass, and recalibrates. The result of `mix` must need no temperature.
    /// `so_far` and `own` are the two's logits for the sample. It gives the number of rows whose label has changed.
    pub fn join(
        &mut self,
        model: Model,
        (pass, rows): (Pass, Coverage),
        mix: Mix,
        [so_far, own]: [&Matrix; 2],
        inputs: &Inputs,
    ) -> Result<usize> {
        if self.pass.is_none() {
            if let Coverage::Drawn(draw) = rows {
                (self.read_at_random, self.is_partial) = (draw, draw.share < 1.0);
            }
            (self.model, self.pass) = (model, Some(pass));
            return Ok(0);
        }
        let (rule, shared) =
            (self.model.config.decider(), SharedRows::between(&self.model.config, &model.config));
        self.read_rest(Some((&pass, mix)), inputs)?;
        let biases = model.config.members[0].biases.clone();
        self.model.join(model, mix);
        match shared {
            Some(shared) => {
                let is_public = self.model.config.is_from_public_sets();
                self.model.config.refit(&shared.mixed(mix.of_both()), shared.prior);
                if is_public {
                    self.model.config.mark_public();
                }
            }
            None => self.model.config.inherit_calibration(so_far, &mix.of(so_far, own)),
        }
        let (new_rule, mut changed) = (self.model.config.decider(), 0);
        let mixed = self.pass()?.mixed(&pass, (mix, &biases), |before, after| {
            changed += usize::from(
                before.was_read() && rule.label(&before.logits) != new_rule.label(&after.logits),
            );
        })?;
        let before = self.pass.replace(mixed);
        self.first = self.first.take().or(before.zip(Some(rule)));
        Ok(changed)
    }

    /// Adds `biases` to the logits of the model, and of every row.
    pub fn add_biases(&mut self, biases: &[f32]) -> Result<()> {
        self.model.add_biases(biases);
        self.pass = Some(self.pass()?.mixed(self.pass()?, (Mix::ONLY, biases), |_, _| ())?);
        Ok(())
    }
}

/// The labelled rows that two models were both calibrated on, with each one's logits.
pub struct SharedRows {
    pub logits: [Matrix; 2],
    pub gold: Vec<usize>,
    pub source: String,
    pub prior: Vec<f32>,
}

impl SharedRows {
    pub fn between(first: &ModelConfig, second: &ModelConfig) -> Option<Self> {
        let both @ [first, second] = [first.calibration.as_ref()?, second.calibration.as_ref()?];
        let [gold, same] = both.map(|it| Vec::from_iter(it.held_back.iter().map(|row| row.0)));
        (first.fitted_on == second.fitted_on && gold == same && !gold.is_empty()).then(|| Self {
            logits: both.map(|it| {
                Matrix::of_rows(it.prior.len(), it.held_back.iter().map(|HeldBack(_, row)| row))
            }),
            gold,
            source: first.fitted_on.clone(),
            prior: first.prior.clone(),
        })
    }

    pub fn mixed(&self, mix: Mix) -> HeldOut {
        let gold = self.gold.iter().map(|&class| vec![class]).collect();
        HeldOut {
            logits: mix.of(&self.logits[0], &self.logits[1]),
            gold,
            source: self.source.clone(),
        }
    }

    /// The temperature that the result of `mix` needs.
    pub fn temperature(&self, mix: Mix) -> f32 {
        fit_temperature(&self.mixed(mix).logits, &self.gold)
    }
}
