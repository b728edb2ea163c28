//! The three learners, and the two solvers.

use crate::*;

const LEARNERS: [&str; 3] = ["logistic", "svm", "naive-bayes"];

/// The accuracy and the mean confidence on `examples`.
pub fn judge(model: &dyn Backbone, examples: &[Example]) -> (f32, f32) {
    let logits = model.read(&rows(examples)).unwrap().logits;
    let (mut right, mut confidence) = (0.0, 0.0);
    for (logits, example) in logits.rows().zip(examples) {
        right += f32::from(example.target == Target::Class(argmax(logits)));
        confidence += softmax(logits)[argmax(logits)];
    }
    (right / examples.len() as f32, confidence / examples.len() as f32)
}

#[test]
fn margins_are_calibrated_on_rows_that_the_learner_did_not_see() {
    for (learner, classes) in [("svm", 2), ("svm", 3), ("naive-bayes", 2), ("naive-bayes", 3)] {
        let model = trained(json!({"learner": learner}), classes, &noisy(900, classes, 1));
        let (accuracy, confidence) = judge(&*model, &noisy(3000, classes, 2));
        let is_sound = accuracy > 1.4 / classes as f32 && (accuracy - confidence).abs() < 0.05;
        assert!(is_sound, "{learner}: right on {accuracy}, and sure of {confidence}");
    }
}

/// The rows of `noisy`, with targets of each kind and weights that differ.
fn varied(classes: usize, kind: fn(Vec<f32>) -> Target) -> Vec<Example> {
    let mut examples = noisy(600, classes, 1);
    for (i, example) in examples.iter_mut().enumerate() {
        let share = |class| 0.1 / classes as f32 + 0.9 * f32::from(class == i % classes);
        (example.target, example.weight) =
            (kind((0..classes).map(share).collect()), (i % 5) as f32);
    }
    examples
}

/// Twice the cross-entropy, which the dual ascent must not take for cross-entropy.
struct Doubled;

impl Loss for Doubled {
    fn evaluate(&self, input: &LossInput) -> Result<LossOutput> {
        let weights = Vec::from_iter(input.weights.iter().map(|weight| 2.0 * weight));
        PLAIN.evaluate(&LossInput { weights: &weights, ..*input })
    }
}

#[test]
fn both_solvers_find_the_same_minimum() {
    for (classes, examples) in [
        (2, noisy(600, 2, 1)),
        (3, noisy(600, 3, 1).into_iter().filter(|e| e.row.text.contains("w1")).collect()),
        (3, varied(3, Target::Distribution)),
        (2, varied(2, Target::Several)),
    ] {
        let mut descended = untrained(json!({"c": 1.0}), classes);
        descended.learn(&examples, &Doubled, &mut |_| ControlFlow::Continue(())).unwrap();
        let ascended = trained(json!({"c": 2.0}), classes, &examples);
        let [a, b] =
            [ascended, descended].map(|model| model.read(&rows(&examples)).unwrap().logits);
        let gaps = a.values().iter().zip(b.values()).map(|(a, b)| (a - b).abs());
        let widest = gaps.fold(0.0, f32::max);
        assert!(widest < 0.06, "{classes} classes: {widest}");
    }
}

#[test]
fn a_loss_that_masks_many_rows_is_obeyed_on_a_large_set() {
    let mut model = untrained(json!({}), 2);
    let mut watch = |step: Step| {
        assert_eq!(step.loss, None);
        ControlFlow::Continue(())
    };
    model.learn(&noisy(600, 2, 1), &CrossEntropy(|_, _| true), &mut watch).unwrap();
    assert_eq!(probabilities(&*model, "w0 w1"), [0.5, 0.5]);
}

#[test]
fn several_classes_are_each_learned_on_their_own() {
    for (learner, classes) in LEARNERS.into_iter().flat_map(|learner| [(learner, 2), (learner, 3)])
    {
        let examples: Vec<_> = several(classes).into_iter().cycle().take(45).collect();
        let distinct = (0..).zip(examples).map(|(i, example)| Example {
            row: Row::new(format!("{} {i}", example.row.text)),
            ..example
        });
        let model = trained(json!({"learner": learner}), classes, &Vec::from_iter(distinct));
        for Example { row, target, .. } in several(classes) {
            let logits = model.read(&[row]).unwrap().logits;
            let claimed = logits.values().iter().map(|&logit| f32::from(logit > 0.0)).collect();
            assert_eq!(Target::Several(claimed), target, "{learner}");
        }
    }
}

#[test]
fn targets_of_two_kinds_and_a_balance_of_several_are_refused() {
    let learn = |options, examples: &[Example]| {
        untrained(options, 2).learn(examples, &PLAIN, &mut |_| ControlFlow::Continue(()))
    };
    assert_fails(learn(json!({}), &[examples(2), several(2)].concat()), "others any number");
    assert_fails(learn(json!({"balance": true}), &several(2)), "`balance` cannot");
}

#[test]
fn balance_takes_away_the_lead_of_the_commoner_class() {
    let examples = [0, 1, 1, 1].map(|class| Example::new(Row::new("same"), Target::Class(class)));
    assert_near(
        &probabilities(&*trained(json!({"balance": true}), 2, &examples), "same"),
        &[0.5; 2],
    );
}

#[test]
fn every_learner_survives_next_to_nothing() {
    for (learner, text) in LEARNERS.into_iter().flat_map(|learner| [(learner, ""), (learner, "a")])
    {
        let examples = [Example::new(Row::new(text), Target::Class(1))];
        let model = trained(json!({"learner": learner, "min_rows": 1}), 3, &examples);
        assert_eq!(argmax(&probabilities(&*model, text)), 1, "{learner}");
    }
}
