//! Rows that a student does not learn from, and what they show of it.

use std::time::Instant;

use serde::Serialize;
use textassay_core::{Matrix, Result};
use textassay_measures::wilson;

use crate::fit::ensemble::Ensemble;
use crate::fit::inputs::Inputs;
use crate::fit::trial;
use crate::job::Job;
use crate::model::Model;
use crate::step::Step;
use crate::training::examples::Sample;

/// About the fewest and the most rows that are held out.
const ROWS: [f64; 2] = [50.0, 1000.0];

/// A student that agrees with its teacher less often is no fair stand-in.
const FAIR_AGREEMENT: f64 = 0.8;

/// How a student does on random rows that it did not learn from.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct StudentCheck {
    /// How many they are.
    pub rows: usize,
    /// The share on which it gives its teacher's label.
    pub agreement: f64,
    /// The 95% interval of that.
    pub agreement_range: [f64; 2],
    /// How fast it read them, apart from reading and writing files.
    pub rows_per_second: f64,
}

/// The rows that a student which would be `taught` these learns from, and those of its random `sample`
/// that are held out. `None` if none are, or there are too few for both.
///
/// Rows are held out by position. A frequent text must still be learned, and new rows repeat it too.
pub fn split(
    step: &Step,
    [taught, sample]: [&Sample; 2],
    ensemble: &Ensemble,
    inputs: &Inputs,
) -> Result<Option<[Sample; 2]>> {
    let Some(share) = step.held_back() else { return Ok(None) };
    let rows = sample.rows.len() as f64;
    let wanted = (share * rows).clamp(ROWS[0], ROWS[1]).min(rows / 2.0);
    let mut draw = inputs.texts.draw(0, inputs.seed);
    draw.share = sample.share * wanted / rows;
    // In a cascade, a distilled student is compared with the teacher, and not with an earlier student.
    let is_after_cascade = step.is_distilled() && ensemble.read_by_first.is_some();
    let teacher = ensemble.first.as_ref().filter(|_| is_after_cascade);
    if teacher.is_some() {
        draw.share = draw.share.min(ensemble.read_at_random.share);
    }

    let mut held = sample.part(|at| draw.has(sample.positions[at]));
    let learned = taught.part(|at| !draw.has(taught.positions[at]));
    if let Some((pass, rule)) = teacher {
        let scale = ensemble.model.config.decider().temperature / rule.temperature;
        let logits = pass.logits(&held.positions)?;
        let scaled = logits.values().iter().map(|logit| logit * scale).collect();
        held.logits = Matrix::new(logits.columns(), scaled)?;
    }
    Ok((!held.rows.is_empty() && !learned.rows.is_empty()).then_some([learned, held]))
}

/// The speed of a `model` on the `held` rows. It must not have read them, since it may remember their vectors.
pub fn rows_per_second(model: &Model, held: &Sample, inputs: &Inputs) -> Result<f64> {
    let started = Instant::now();
    trial::read("timing", model, &held.rows, inputs)?;
    Ok(held.rows.len() as f64 / started.elapsed().as_secs_f64())
}

impl StudentCheck {
    /// Of a model that has this `agreement` on so many held-out `rows`.
    pub(crate) fn new(rows: usize, agreement: f64, rows_per_second: f64) -> Self {
        let same = (agreement * rows as f64).round() as usize;
        let agreement_range = wilson(same, rows).unwrap_or([0.0, 1.0]);
        Self { rows, agreement, agreement_range, rows_per_second }
    }

    /// For a student that is left alone.
    pub(crate) fn warn_if_weak(self, job: &Job) {
        if self.agreement < FAIR_AGREEMENT {
            job.warn(format!(
                "the student gives its teacher's label on only {:.0}% of new rows; it needs a larger corpus, or a backbone that sees more than words, such as `set=student.backbone=encoder`",
                100.0 * self.agreement
            ));
        }
    }
}
