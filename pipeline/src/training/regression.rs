//! A model that gives each text a number.

use textassay_core::{Label, LossInput, Matrix, Result, ensure};
use textassay_measures::Fit;

use crate::job::Job;
use crate::losses::SQUARED_ERROR;
use crate::model::Model;
use crate::training::cross_validation::{Folded, Validator};
use crate::training::fine_tune::{FineTuning, Reference, examine};
use crate::training::learner::{Learner, Training};

/// Refuses a backbone or a loss that is for classes alone.
pub fn check(learner: &Learner, job: &Job) -> Result<()> {
    let backbones = job.registry.backbones.iter().filter(|it| it.capabilities.regresses);
    ensure!(
        learner.backbone.capabilities.regresses,
        "the backbone `{}` learns classes, not numbers; choose from {}",
        learner.backbone.name,
        textassay_core::names::list(&Vec::from_iter(backbones.map(|it| &it.name)))
    );
    // Such a loss pulls an output towards its number from either side.
    let (logits, labels) =
        (&Matrix::new(1, vec![-1.0, 1.0])?, &[(); 2].map(|()| Label::Distribution(vec![0.0])));
    let input = LossInput { logits, labels, weights: &[1.0; 2], progress: 1.0 };
    let output = learner.loss.build(job)?.evaluate(&input);
    ensure!(
        output.is_ok_and(|it| it.gradient.values()[0] < 0.0 && it.gradient.values()[1] > 0.0),
        "the loss `{}` is for classes, not numbers; use `{SQUARED_ERROR}`",
        learner.loss.name
    );
    Ok(())
}

/// Learns from every row, and is measured by cross-validation.
pub fn cross_validated(
    validator: &Validator,
    reference: &Reference,
    learner: &Learner,
    tune: bool,
) -> Result<(Model, FineTuning)> {
    let Folded { model, training, logits, .. } = validator.validate(learner, tune)?;
    Ok((model, report(training, &logits, validator.tested().map(|at| reference.values[at]))))
}

/// Learns from most of the rows, and is measured on about `share` of them.
pub fn held_back(
    reference: Reference,
    learner: &Learner,
    share: f64,
    job: &Job,
) -> Result<(Model, FineTuning)> {
    let [learned, unseen] = reference.hold_back(share, job);
    let (model, training) = learned.learn(learner, job)?;
    let logits = examine(&model, &unseen.rows, String::new(), "measuring", job)?.logits;
    Ok((model, report(training, &logits, unseen.values.into_iter())))
}

fn report(training: Training, given: &Matrix, truth: impl Iterator<Item = f32>) -> FineTuning {
    let (given, truth): (Vec<_>, Vec<_>) = given
        .values()
        .iter()
        .zip(truth)
        .map(|(&given, truth)| (f64::from(given), f64::from(truth)))
        .unzip();
    let fit = (!truth.is_empty()).then(|| Fit::of(&given, &truth));
    FineTuning {
        training,
        held_back: truth.len(),
        held_back_accuracy: None,
        held_back_baseline: None,
        fit,
        spans: Vec::new(),
    }
}
