//! The weights that minimise a loss.

use rayon::prelude::*;
use textassay_core::{Label, LossInput, Result, sigmoid, softmax};

use super::descent::Descent;
use super::dual::{Cost, Dual};
use super::objective::{self, Objective};
use super::{Job, Report};

/// L-BFGS needs an objective that holds still, so anchors are read anew only after this many steps.
const STEPS_PER_READING: usize = 10;
/// The examples on which the loss is watched during the dual ascent. With no more than these,
/// L-BFGS takes no time, and is more exact.
const WATCHED: usize = 256;
/// On features that are much alike the dual ascent crawls, and after these passes L-BFGS goes on.
const MOST_PASSES: usize = 50;

/// By the dual ascent for as long as the loss proves to be cross-entropy, and else by L-BFGS.
pub fn ascend(job: &Job, members: &[usize], report: &mut Report) -> Result<Vec<f32>> {
    let (data, iterations) = (job.data, job.options.iterations);
    if members.len() <= WATCHED || members.iter().any(|&i| data.is_anchor(i)) {
        return descend(job, members, data.zeros(), iterations, report);
    }
    let watched = Vec::from_iter(members.iter().copied().step_by(members.len() / WATCHED));
    let wanted = data.wanted(members, &[]);
    let mut dual = Dual::new(data, members, &wanted, Cost::CrossEntropy, job.options.c, job.seed);
    let mut passes = 0;
    while passes < MOST_PASSES {
        let is_settled = dual.pass();
        let Some(loss) = cross_entropy(job, &watched, &dual.weights)? else { break };
        passes += 1;
        if report(Some(loss)).is_break() || passes == iterations {
            return Ok(dual.weights);
        }
        if is_settled {
            let batches = members.par_chunks(WATCHED);
            let losses = batches.map(|batch| cross_entropy(job, batch, &dual.weights));
            if losses.collect::<Result<Option<Vec<_>>>>()?.is_some() {
                return Ok(dual.weights);
            }
            break;
        }
    }
    let start = if passes > 0 { dual.weights } else { data.zeros() };
    descend(job, members, start, iterations - passes, report)
}

/// The mean loss of `weights` on some examples, if its slopes there are those of cross-entropy.
fn cross_entropy(job: &Job, members: &[usize], weights: &[f32]) -> Result<Option<f32>> {
    let Job { data, loss, .. } = job;
    let logits = data.logits(members, weights, 1.0);
    let labels = Vec::from_iter(members.iter().map(|&i| data.label(i, weights, 1.0)));
    let shares = Vec::from_iter(members.iter().map(|&i| data.examples[i].weight));
    let input = LossInput { logits: &logits, labels: &labels, weights: &shares, progress: 1.0 };
    let output = loss.evaluate(&input)?;
    let agrees = |at: usize| {
        let own = logits.row(at);
        let given =
            if data.several { own.iter().copied().map(sigmoid).collect() } else { softmax(own) };
        given.into_iter().zip(output.gradient.row(at)).enumerate().all(|(class, (given, slope))| {
            let wanted = match &labels[at] {
                Label::Class(own) => f32::from(*own == class),
                Label::Distribution(each) | Label::Several(each) => each[class],
            };
            (shares[at] * (given - wanted) - slope).abs() <= 1e-4 * shares[at]
        })
    };
    let is_plain = output.weight > 0.0 && (0..members.len()).all(agrees);
    Ok(is_plain.then(|| (output.value / output.weight) as f32))
}

/// By L-BFGS, from `start`. It reports at least once, so that a loss that masks every row is seen.
pub fn descend(
    job: &Job,
    members: &[usize],
    start: Vec<f32>,
    iterations: usize,
    report: &mut Report,
) -> Result<Vec<f32>> {
    let mut objective = Objective::new(job.data, members, job.loss, job.options.c)?;
    let has_anchors = members.iter().any(|&i| job.data.is_anchor(i));
    let mut descent = Descent::new(objective.label(objective::begin(start, job.data.width))?);
    let mut steps_on_these_labels = 0;
    for _ in 0..iterations {
        let has_moved = !objective.is_settled(descent.point())
            && descent.step(&|weights| objective.evaluate(weights))?;
        steps_on_these_labels += usize::from(has_moved);
        let are_labels_stale = has_anchors && steps_on_these_labels > 0;
        if report(descent.point().mean_loss).is_break() || !(has_moved || are_labels_stale) {
            break;
        }
        if are_labels_stale && (!has_moved || steps_on_these_labels == STEPS_PER_READING) {
            descent = Descent::new(objective.label(descent.point().weights.clone())?);
            steps_on_these_labels = 0;
        }
    }
    Ok(objective::finish(&descent.point().weights, job.data.width))
}
