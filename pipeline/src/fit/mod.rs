//! The loop that runs the steps of every recipe.

mod active;
mod by_labels;
pub mod ensemble;
mod estimate;
mod first_window;
mod gate;
pub mod held_back;
pub mod inputs;
pub mod pace;
pub mod pass;
mod sample;
mod scale;
pub mod source;
pub mod trial;
pub mod weigh;

use textassay_core::Result;

use crate::fit::active::Pool;
use crate::fit::ensemble::{Coverage, Ensemble};
use crate::fit::held_back::StudentCheck;
use crate::fit::inputs::Inputs;
use crate::fit::source::{Candidate, Provenance};
use crate::fit::trial::Trial;
use crate::fit::weigh::Contribution;
use crate::model::pretrained::Pretrained;
use crate::step::{Gate, Source, Step, Weighing};

/// What each step whose model read the corpus came to.
pub type Reports = Vec<(Provenance, Contribution)>;

/// Runs the steps in order. It gives their models as one, with its logits for every row.
pub fn fit(steps: &[Step], inputs: &Inputs) -> Result<(Ensemble, Reports)> {
    // A wrong name or option, or a failed download, must not wait for the long stages.
    let opened = steps.iter().map(|step| source::open(step, inputs)).collect::<Result<Vec<_>>>()?;
    let (mut ensemble, mut reports) = (Ensemble::new(inputs), Reports::new());
    ensemble.scope = sample::scope(steps, inputs);
    for (step, opened) in steps.iter().zip(opened) {
        reports.extend(run(step, opened, &mut ensemble, inputs)?);
        if !matches!(step.reads, Gate::Sample { .. }) {
            ensemble.read_rest(None, inputs)?;
        }
        inputs.job.lap(step.pass);
    }
    if ensemble.scope.share < 1.0 {
        ensemble.read_beyond_scope(inputs)?;
        if let (Some((_, last)), Some(step)) = (reports.last_mut(), steps.last())
            && ensemble.model.config.members[0].folder == step.role
        {
            last.read = ensemble.pass()?.count_read()?;
        }
        inputs.job.lap("second pass");
    }
    Ok((ensemble, reports))
}

/// One step. Where it is of no use, it warns and leaves the ensemble as it was.
fn run(
    step: &Step,
    opened: Option<Candidate>,
    ensemble: &mut Ensemble,
    inputs: &Inputs,
) -> Result<Option<(Provenance, Contribution)>> {
    let Some(mut sample) = sample::draw(step, ensemble, inputs)? else { return Ok(None) };
    // A student is weighed on random rows. It may learn from others.
    let (mut pool, mut taught) = (None, None);
    if let (Gate::Budgeted(budget), Some(learner)) = (&step.reads, step.source.learner())
        && ensemble.is_partial
    {
        let pool = pool.insert(Pool::run((step, learner), budget, ensemble, inputs)?);
        taught = Some(pool.taught(ensemble)?);
    }
    let both = [taught.as_ref().unwrap_or(&sample), &sample];
    let split = held_back::split(step, both, ensemble, inputs)?;
    let is_held_back = split.is_some();
    if let Some([learned, held]) = split {
        (taught, sample) = (Some(learned), held);
    }
    let Candidate { mut model, identity, provenance, folded } = match opened {
        Some(candidate) => candidate,
        None => source::train(step, taught.as_mut().unwrap_or(&mut sample), ensemble, inputs)?,
    };
    let Some(rows) = gate::rows(step, &sample, ensemble, inputs)? else { return Ok(None) };
    if step.source.goes_by_names() {
        trial::remove_name_bias(&mut model, inputs)?;
    }
    if let Source::Pretrained(Pretrained { first_window: Some(tokens), .. }) = step.source {
        first_window::fit(&mut model, tokens, inputs)?;
    }
    if let Weighing::ByLabels(weight) = step.weight.rule {
        let (step, candidate) = ((step, weight), (model, identity.as_str(), folded));
        let contribution = by_labels::join(step, candidate, (&sample, rows), ensemble, inputs)?;
        return Ok(Some((provenance, contribution)));
    }
    let speed =
        is_held_back.then(|| held_back::rows_per_second(&model, &sample, inputs)).transpose()?;
    let is_tried = matches!(rows, Coverage::Below(_)) || weigh::needs_trial(step, &model, ensemble);
    let trial = is_tried.then(|| Trial::read(&model, ensemble, inputs)).transpose()?;
    let Some(terms) = weigh::settle(step, &model, trial.as_ref(), ensemble, inputs.job) else {
        return Ok(None);
    };

    let pass = ensemble.read(step.pass, (&model, &identity), rows, inputs)?;
    let own = pass.logits(&sample.positions)?;
    let sampled = [&sample.logits, &own];
    let (mut mix, mut contribution) = weigh::mix(step, terms.rule, rows, sampled, ensemble);
    if let Some(pool) = pool {
        mix = mix.alone_from(pool.last_cutoff(&pass)?);
    }
    if let Some(speed) = speed {
        let check = StudentCheck::new(sample.rows.len(), contribution.agreement, speed);
        if step.is_distilled() {
            check.warn_if_weak(inputs.job);
        }
        contribution.held_back = Some(check);
    }
    contribution.read = pass.count_read()?;
    if weigh::is_sound(step, mix, sampled, ensemble, inputs.job) {
        contribution.weight = mix.weight;
        // A budget may have kept it from rows of the sample, but not from those of the trial.
        let both_read = trial.as_ref().map_or(sampled, |trial| [&trial.so_far, &trial.own]);
        let confidence = terms.confidence.filter(|_| inputs.is_calibrated);
        let mix = scale::scaled(mix, &ensemble.model, &model, both_read, confidence, inputs);
        contribution.changed = ensemble.join(model, (pass, rows), mix, sampled, inputs)?;
        if confidence.is_some() {
            ensemble.model.config.trust_confidence(&mix.of(&sample.logits, &own));
        }
        ensemble.folded = folded;
        ensemble.discount *= step.weight.discount;
    }
    Ok(Some((provenance, contribution)))
}
