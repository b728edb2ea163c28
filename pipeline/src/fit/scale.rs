//! Scaling a mix so that its result needs no temperature, whichever of its two sides reads a row.

use textassay_core::Matrix;
use textassay_measures::{mean_confidence, temperature_for_confidence, temperature_to_match};

use crate::fit::ensemble::SharedRows;
use crate::fit::inputs::Inputs;
use crate::model::Model;
use crate::model::decide::questions;
use crate::model::mix::{Cutoff, Mix};

/// `mix`, for the models `first` and `second`, which gave the logits `so_far` and `own` for some
/// random rows. `confidence` is the mean that the result should have there, if that is known.
pub fn scaled(
    mix: Mix,
    first: &Model,
    second: &Model,
    [so_far, own]: [&Matrix; 2],
    confidence: Option<f64>,
    inputs: &Inputs,
) -> Mix {
    if own.is_empty() {
        return mix;
    }
    let (both, rule) = (mix.of_both(), first.config.decider());
    let factor = match SharedRows::between(&first.config, &second.config) {
        Some(shared) => 1.0 / shared.temperature(both),
        // A student that is left alone is right only as often as its teacher backs it.
        None if inputs.is_calibrated && mix.before == 0.0 => {
            let teacher = Mix { weight: 1.0 / rule.temperature, ..Mix::ONLY }.of(so_far, so_far);
            let [own, teacher] = [own, &teacher].map(|logits| questions(rule.kind, logits));
            1.0 / temperature_to_match(&own, &teacher)
        }
        None if inputs.is_calibrated => {
            // Two models that share their errors would else look surer than they are.
            let as_it_was = || mean_confidence(&questions(rule.kind, so_far), rule.temperature);
            let logits = questions(rule.kind, &both.of(so_far, own));
            1.0 / temperature_for_confidence(&logits, confidence.unwrap_or_else(as_it_was))
        }
        None => 1.0,
    };
    on_one_scale(mix.scaled(factor), so_far, own)
}

/// Where one side answers alone, it is made as sure as the two together are of such rows.
pub fn on_one_scale(mix: Mix, so_far: &Matrix, own: &Matrix) -> Mix {
    let together = mix.of_both().of(so_far, own);
    let matched = |cutoff: Cutoff, side: &Matrix| {
        let rows = || side.rows().zip(together.rows()).filter(|(side, _)| cutoff.is_reached(side));
        let alone = Matrix::of_rows(side.columns(), rows().map(|row| row.0));
        let targets = Matrix::of_rows(side.columns(), rows().map(|row| row.1));
        match alone.is_empty() {
            true => cutoff,
            false => Cutoff { weight: 1.0 / temperature_to_match(&alone, &targets), ..cutoff },
        }
    };
    Mix {
        alone: mix.alone.map(|cutoff| matched(cutoff, own)),
        spared: mix.spared.map(|cutoff| matched(cutoff, so_far)),
        ..mix
    }
}

#[cfg(test)]
mod tests {
    use textassay_core::softmax;

    use super::*;

    #[test]
    fn a_side_that_answers_alone_is_as_sure_as_both_would_have_been() {
        // The sure side gives 0.73, where the other nearly always agrees, and strongly.
        let sure = Matrix::of_rows(2, (0..100).map(|_| [0.0, 1.0]));
        let other = Matrix::of_rows(2, (0..100).map(|row| [0.0, if row < 5 { -9.0 } else { 9.0 }]));
        let (cutoff, plain) =
            (Some(Cutoff { lead: 0.5, weight: 1.0 }), Mix { before: 1.0, ..Mix::ONLY });
        for (mix, so_far, own) in [
            (Mix { spared: cutoff, ..plain }, &sure, &other),
            (Mix { alone: cutoff, ..plain }, &other, &sure),
        ] {
            let logits = on_one_scale(mix, so_far, own).of(so_far, own);
            assert!((softmax(logits.row(0))[1] - 0.95).abs() < 0.001, "{mix:?}");
        }
    }
}
