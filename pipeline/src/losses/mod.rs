//! The built-in losses. Of those for classes, each is the one before it with something added.

mod annealing;
mod consistency;
mod cross_entropy;
mod squared_error;

use textassay_core::{Label, LossInput, LossOutput, Matrix, log_softmax};

pub use self::squared_error::SQUARED_ERROR;

/// One row's part in a loss: `scale` times the cross-entropy with `target`, less `floor`.
struct Term {
    target: Vec<f32>,
    scale: f32,
    floor: f32,
}

impl Term {
    fn cross_entropy(label: &Label, classes: usize) -> Self {
        let target = match label {
            Label::Class(class) => (0..classes).map(|other| f32::from(other == *class)).collect(),
            Label::Distribution(each) | Label::Several(each) => each.clone(),
        };
        Self { target, scale: 1.0, floor: 0.0 }
    }
}

fn log_sigmoid(logit: &f32) -> f32 {
    logit.min(0.0) - (-logit.abs()).exp().ln_1p()
}

/// Sums the terms of a batch. `term` sees a row's label and log-probabilities, and may mask it out.
fn sum(input: &LossInput, term: impl Fn(&Label, &[f32]) -> Option<Term>) -> LossOutput {
    let gradient = Matrix::zeros(input.logits.len(), input.logits.columns());
    let mut output = LossOutput { value: 0.0, weight: 0.0, gradient };
    for (row, (label, &weight)) in input.labels.iter().zip(input.weights).enumerate() {
        let logits = input.logits.row(row);
        let is_several = matches!(label, Label::Several(_));
        let logs =
            if is_several { logits.iter().map(log_sigmoid).collect() } else { log_softmax(logits) };
        let Some(Term { target, scale, floor }) = term(label, &logs) else { continue };
        let pairs = || target.iter().zip(&logs);
        let mut value: f64 =
            pairs().filter(|&(&p, _)| p > 0.0).map(|(&p, &log)| -f64::from(p * log)).sum();
        if is_several {
            // Each class also answers for its absence, whose log-probability is less by the logit.
            let absent = pairs().zip(logits).map(|((p, log), logit)| (1.0 - p) * (logit - log));
            value += absent.map(f64::from).sum::<f64>();
        }
        output.value += f64::from(weight * scale) * (value - f64::from(floor));
        output.weight += f64::from(weight);
        for (slope, (p, log)) in output.gradient.row_mut(row).iter_mut().zip(pairs()) {
            *slope = weight * scale * (log.exp() - p);
        }
    }
    output
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use textassay_core::{Context, Registry, conformance};

    use super::*;

    /// The loss of one row whose probabilities are 0.2 and 0.8.
    fn loss(name: &str, options: serde_json::Value, label: Label, progress: f32) -> LossOutput {
        let registry = Registry::linked().unwrap();
        let entry = registry.losses.get(name).unwrap();
        let loss = entry.build(options.as_object().unwrap(), &(), &Context::offline()).unwrap();
        let logits = Matrix::new(2, vec![0.0, 4f32.ln()]).unwrap();
        loss.evaluate(&LossInput { logits: &logits, labels: &[label], weights: &[1.0], progress })
            .unwrap()
    }

    #[test]
    fn cross_entropy_is_the_negative_log_probability() {
        let output = loss("cross-entropy", json!({}), Label::Class(0), 0.0);
        assert!((output.value - 5f64.ln()).abs() < 1e-6);
        assert!((output.gradient.row(0)[0] + 0.8).abs() < 1e-6);
    }

    #[test]
    fn several_classes_are_each_judged_alone() {
        // The logits stand for 0.5 and 0.8.
        let output = loss("cross-entropy", json!({}), Label::Several(vec![1.0, 0.0]), 0.0);
        assert!((output.value - 10f64.ln()).abs() < 1e-6);
        let slopes = output.gradient.row(0);
        assert!((slopes[0] + 0.5).abs() < 1e-6 && (slopes[1] - 0.8).abs() < 1e-6);
    }

    #[test]
    fn consistency_is_a_weighted_divergence_from_the_sharpened_target() {
        let value = |options, target: [f32; 2]| {
            loss("consistency", options, Label::Distribution(target.into()), 0.0).value
        };
        assert!(value(json!({}), [0.2, 0.8]).abs() < 1e-6);
        assert!((value(json!({"consistency": 2}), [0.5, 0.5]) - 2.0 * 1.25f64.ln()).abs() < 1e-6);
        assert!(value(json!({"sharpening": 0.5}), [1.0 / 3.0, 2.0 / 3.0]).abs() < 1e-6);
    }

    #[test]
    fn a_threshold_masks_copies_whose_target_is_unsure() {
        let kept = |top: f32| {
            loss(
                "consistency",
                json!({"threshold": 0.9}),
                Label::Distribution(vec![1.0 - top, top]),
                0.0,
            )
            .weight
        };
        assert_eq!((kept(0.85), kept(0.95)), (0.0, 1.0));
    }

    #[test]
    fn annealing_releases_a_well_learned_row_on_schedule() {
        // A probability of 0.8 is let in once the schedule passes 0.6.
        for (schedule, before, after) in
            [("linear", 0.59, 0.61), ("exp", 0.89, 0.91), ("log", 0.17, 0.19)]
        {
            let at = |progress| {
                loss("annealing", json!({"schedule": schedule}), Label::Class(1), progress)
            };
            assert_eq!((at(before).weight, at(before).gradient.values()), (0.0, &[0.0, 0.0][..]));
            assert_eq!(at(after).weight, 1.0, "{schedule}");
        }
        assert_eq!(
            loss("annealing", json!({}), Label::Distribution(vec![0.0, 1.0]), 0.0).weight,
            1.0
        );
    }

    #[test]
    fn every_loss_conforms() {
        let registry = Registry::linked().unwrap();
        for name in ["annealing", "consistency", "cross-entropy", SQUARED_ERROR] {
            for finding in
                conformance::check(&registry, name, &Default::default(), None, &Context::offline())
                    .unwrap()
            {
                assert_eq!(finding.failure, None, "{name}: {}", finding.property);
            }
        }
    }
}
