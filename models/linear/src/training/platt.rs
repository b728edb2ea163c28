//! Turns margins into logits, by Platt scaling: one slope, and an intercept for each column, that
//! minimise the loss on rows that the learner did not see.

use textassay_core::folds::Folds;
use textassay_core::{Matrix, Result, random};

use super::margins::Fit;
use super::scaling::Scaling;
use super::{Job, Report};
use crate::head::write_margins;

const FOLDS: usize = 5;
/// Folds are held out in turn until there are this many rows, which settle so few numbers.
const ENOUGH: usize = 1000;
/// A handful of rows may ask for a slope under 0, which would turn the learner on its head.
const LEAST_SLOPE: f32 = 0.02;

/// The calibrated weights that `fit` finds. It all counts as one step.
pub fn learn(job: &Job, fit: Fit, members: &[usize], report: &mut Report) -> Result<Vec<f32>> {
    let data = job.data;
    let labelled = Vec::from_iter(members.iter().copied().filter(|&i| !data.is_anchor(i)));
    let mut learned = calibrated(job, fit, &labelled, &[])?;
    if labelled.len() < members.len() {
        learned = calibrated(job, fit, members, &learned.0)?;
    }
    let _ = report(learned.1);
    Ok(learned.0)
}

/// The weights and their held-out loss. `so_far` labels the anchors.
fn calibrated(
    job: &Job,
    fit: Fit,
    members: &[usize],
    so_far: &[f32],
) -> Result<(Vec<f32>, Option<f32>)> {
    let data = job.data;
    let fit = |members: &[usize]| fit(job, members, &data.wanted(members, so_far));
    let (mut weights, best) = rayon::join(|| fit(members), || scaling(job, fit, members, so_far));
    let (scaling, mean_loss) = best?;
    weights.iter_mut().for_each(|weight| *weight *= scaling[0]);
    let intercepts = weights[data.features * data.width..].iter_mut();
    intercepts.zip(&scaling[1..]).for_each(|(intercept, shift)| *intercept += shift);
    Ok((weights, mean_loss))
}

/// The slope and then the intercepts for what `fit` finds, and the held-out loss under them.
fn scaling(
    job: &Job,
    fit: impl Fn(&[usize]) -> Vec<f32>,
    members: &[usize],
    so_far: &[f32],
) -> Result<(Vec<f32>, Option<f32>)> {
    let data = job.data;
    let folds = Folds { count: FOLDS, seed: random::derive(job.seed, "calibration", &[]) };
    let fold_of: Vec<usize> = data.examples.iter().map(|example| folds.of(&example.row)).collect();
    let (mut unseen, mut labels, mut row_weights) = (Matrix::zeros(0, data.width), vec![], vec![]);
    for fold in 0..FOLDS {
        let (held_out, others): (Vec<usize>, Vec<usize>) =
            members.iter().partition(|&&i| fold_of[i] == fold);
        if labels.len() >= ENOUGH || held_out.is_empty() {
            continue;
        }
        let (weights, mut margins) = (fit(&others), vec![0.0; data.width]);
        for &i in held_out.iter().step_by((held_out.len() / (2 * ENOUGH)).max(1)) {
            write_margins(&data.rows[i], &weights, 1.0, &mut margins);
            unseen.push(&margins);
            labels.push(data.label(i, so_far, 1.0));
            row_weights.push(data.examples[i].weight);
        }
    }
    let scaling = Scaling {
        terms: &[unseen],
        classes: data.classes,
        labels: &labels,
        row_weights: &row_weights,
        loss: job.loss,
        start: &[1.0],
        pull: 1.0,
        floor: LEAST_SLOPE,
        has_intercepts: true,
    };
    scaling.fit()
}
