//! Which rows of the corpus a step's model reads.

use std::collections::HashSet;

use textassay_core::{Result, nth_counted};
use textassay_corpus::Draw;
use textassay_measures::lead;

use crate::fit::ensemble::{Coverage, Ensemble};
use crate::fit::inputs::Inputs;
use crate::step::{Gate, Step};
use crate::training::examples::Sample;

/// `None` if the step's budget covers no row.
pub fn rows(
    step: &Step,
    sample: &Sample,
    ensemble: &Ensemble,
    inputs: &Inputs,
) -> Result<Option<Coverage>> {
    let max_tokens = match &step.reads {
        Gate::All | Gate::Ahead { .. } | Gate::Budgeted(_) => {
            return Ok(Some(Coverage::Drawn(Draw::ALL)));
        }
        Gate::Sample { select, .. } => {
            let draw = select.draw(inputs.texts, inputs.seed);
            return Ok(Some(Coverage::Drawn(if draw.share < 1.0 { draw } else { Draw::ALL })));
        }
        Gate::Unsure { max_tokens } => *max_tokens,
    };
    let cost = step.source.token_cost(inputs.task.classes.len());
    // A repeated text is read once.
    let mut met = HashSet::new();
    let distinct = sample
        .rows
        .iter()
        .zip(ensemble.pass()?.at(&sample.positions)?)
        .filter(|(row, _)| met.insert((&row.text, &row.pair)));
    let costs: Vec<_> =
        distinct.map(|(_, answer)| (lead(&answer.logits), cost.of(answer.tokens.read()))).collect();
    Ok(match threshold(costs, (max_tokens as f64 * sample.share / ensemble.scope.share) as u64) {
        None => Some(Coverage::Drawn(Draw::ALL)),
        Some(gate) if sample.logits.rows().any(|logits| lead(logits) < gate) => {
            Some(Coverage::Below(gate))
        }
        Some(_) => {
            inputs.job.warn(format!(
                "`{0}.max_tokens` covers no row, so the {0} was left out",
                step.role
            ));
            None
        }
    })
}

/// The lead from which rows are not read, given some rows' leads and tokens and their part of the
/// budget; `None` if that covers them all. It lies between two rows, so that rounding moves neither.
pub fn threshold(mut rows: Vec<(f32, u64)>, budget: u64) -> Option<f32> {
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (beyond, _) = nth_counted(rows.iter().copied(), budget)?;
    let within = rows.iter().map(|row| row.0).rfind(|&lead| lead < beyond);
    Some(within.unwrap_or(0.0).midpoint(beyond))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_budget_goes_to_the_least_sure_rows() {
        let gate = |budget| super::threshold(vec![(3.0, 10), (0.5, 40), (2.0, 30)], budget);
        assert_eq!([80, 79, 69, 39].map(gate), [None, Some(2.5), Some(1.25), Some(0.25)]);
    }
}
