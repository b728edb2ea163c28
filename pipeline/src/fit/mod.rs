//! The loop that runs the steps of every recipe.

pub mod ensemble;
mod estimate;
mod gate;
pub mod inputs;
mod pace;
pub mod pass;
mod sample;
pub mod source;
pub mod weigh;

use textassay_core::Result;

use crate::fit::ensemble::Ensemble;
use crate::fit::inputs::Inputs;
use crate::fit::source::{Candidate, Provenance};
use crate::fit::weigh::Contribution;
use crate::step::{Gate, Step};

/// What each step whose model read the corpus came to.
pub type Reports = Vec<(Provenance, Contribution)>;

/// Runs the steps in order. It gives their models as one, with its logits for every row.
pub fn fit(steps: &[Step], inputs: &Inputs) -> Result<(Ensemble, Reports)> {
    // A wrong name or option, or a failed download, must not wait for the long stages.
    let opened = steps.iter().map(|step| source::open(step, inputs)).collect::<Result<Vec<_>>>()?;
    let (mut ensemble, mut reports) = (Ensemble::new(inputs), Vec::new());
    for (step, opened) in steps.iter().zip(opened) {
        reports.extend(run(step, opened, &mut ensemble, inputs)?);
        if !matches!(step.reads, Gate::Sample(_)) {
            ensemble.read_rest(None, inputs)?;
        }
        inputs.job.lap(step.pass);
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
    let Candidate { model, identity, provenance } = match opened {
        Some(candidate) => candidate,
        None => source::train(step, &mut sample, ensemble, inputs)?,
    };
    let Some(rows) = gate::rows(step, &sample, ensemble, inputs)? else { return Ok(None) };
    let Some(rule) = weigh::settle(step, &model, ensemble, inputs)? else { return Ok(None) };

    let pass = ensemble.read(step.pass, (&model, &identity), rows, inputs)?;
    let own = pass.logits(&sample.positions)?;
    let (mix, mut contribution) = weigh::mix(step, rule, rows, [&sample.logits, &own], ensemble);
    contribution.read = pass.count_read()?;
    if weigh::is_sound(step, mix, [&sample.logits, &own], ensemble, inputs.job) {
        contribution.weight = mix.weight;
        contribution.changed =
            ensemble.join(model, (pass, rows), mix, [&sample.logits, &own], inputs)?;
        ensemble.discount *= step.weight.discount;
    }
    Ok(Some((provenance, contribution)))
}
