//! Turns margins into logits, by Platt scaling: one slope, and an intercept for each column, that
//! minimise the loss on rows that the learner did not see.

use textassay_core::{Label, LossInput, Matrix, Result, random};

use super::descent::{Descent, Point};
use super::margins::Fit;
use super::vector::Vector;
use super::{Job, Report};
use crate::head::{fold_of, write_logits, write_margins, write_slopes};

const FOLDS: usize = 5;
/// Folds are held out in turn until there are this many rows, which settle so few numbers.
const ENOUGH: usize = 1000;
const STEPS: usize = 50;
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
    let Point { weights: scaling, mean_loss, .. } = best?;
    let slope = (1.0 + scaling[0]).max(LEAST_SLOPE);
    weights.iter_mut().for_each(|weight| *weight *= slope);
    let intercepts = weights[data.features * data.width..].iter_mut();
    intercepts.zip(&scaling[1..]).for_each(|(intercept, shift)| *intercept += shift);
    Ok((weights, mean_loss))
}

/// The best scaling for what `fit` finds: see [`Unseen::evaluate`].
fn scaling(
    job: &Job,
    fit: impl Fn(&[usize]) -> Vec<f32>,
    members: &[usize],
    so_far: &[f32],
) -> Result<Point> {
    let data = job.data;
    let seed = random::derive(job.seed, "calibration", &[]);
    let mut unseen =
        Unseen { margins: Matrix::zeros(0, data.width), labels: Vec::new(), shares: Vec::new() };
    for fold in 0..FOLDS {
        let (held_out, others): (Vec<usize>, Vec<usize>) =
            members.iter().partition(|&&i| fold_of(&data.examples[i].row, seed, FOLDS) == fold);
        if unseen.labels.len() >= ENOUGH || held_out.is_empty() {
            continue;
        }
        let (weights, mut margins) = (fit(&others), vec![0.0; data.width]);
        for &i in held_out.iter().step_by((held_out.len() / (2 * ENOUGH)).max(1)) {
            write_margins(&data.rows[i], &weights, 1.0, &mut margins);
            unseen.margins.push(&margins);
            unseen.labels.push(data.label(i, so_far, 1.0));
            unseen.shares.push(data.examples[i].weight);
        }
    }

    let objective = |scaling: Vector| unseen.evaluate(job, scaling);
    let mut descent = Descent::new(objective(vec![0.0; data.width + 1].into())?);
    for _ in 0..STEPS {
        let before = descent.point().value;
        if !descent.step(&objective)? || before - descent.point().value < 1e-6 * before {
            break;
        }
    }
    Ok(descent.point().clone())
}

/// Held-out rows.
struct Unseen {
    margins: Matrix,
    labels: Vec<Label>,
    shares: Vec<f32>,
}

impl Unseen {
    /// `scaling` is the slope less 1, and then the intercepts. A standard normal prior on each keeps
    /// a few rows from asking for certainty.
    fn evaluate(&self, job: &Job, scaling: Vector) -> Result<Point> {
        let (width, slope) = (job.data.width, 1.0 + scaling[0]);
        let mut logits = Matrix::zeros(self.margins.len(), job.data.classes);
        for (margins, logits) in self.margins.rows().zip(logits.rows_mut()) {
            let scaled = margins.iter().zip(&scaling[1..]).map(|(margin, b)| slope * margin + b);
            write_logits(&[], &Vec::from_iter(scaled), width, 1.0, logits);
        }
        let input = LossInput {
            logits: &logits,
            labels: &self.labels,
            weights: &self.shares,
            progress: 1.0,
        };
        let output = job.loss.evaluate(&input)?;
        let (mut gradient, mut slopes) = (scaling.to_vec(), vec![0.0; width]);
        for (by_logit, margins) in output.gradient.rows().zip(self.margins.rows()) {
            write_slopes(by_logit, &mut slopes);
            gradient[0] += slopes.iter().zip(margins).map(|(slope, m)| slope * m).sum::<f32>();
            gradient[1..].iter_mut().zip(&slopes).for_each(|(sum, slope)| *sum += slope);
        }
        Ok(Point {
            value: output.value + scaling.iter().map(|&x| f64::from(x * x) / 2.0).sum::<f64>(),
            gradient: gradient.into(),
            mean_loss: (output.weight > 0.0).then(|| (output.value / output.weight) as f32),
            weights: scaling,
        })
    }
}
