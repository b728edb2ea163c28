//! Training: its result, its targets, its folds and its ends.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::*;

const PROBE: &str = "great soup, but slow service";

fn steps_of(model: &mut dyn Backbone, loss: &dyn Loss, stop_at: usize) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    let mut observer = |step: Step| {
        steps.push(step);
        if step.done == stop_at { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    model.learn(&examples(2), loss, &mut observer)?;
    Ok(steps)
}

#[test]
fn probabilities_are_those_of_scikit_learn() {
    // `TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)`, `LogisticRegression(C)`.
    for (classes, c, expected) in [
        (2, 10.0, &[0.5846, 0.4154][..]),
        (2, 0.5, &[0.5721, 0.4279][..]),
        (3, 10.0, &[0.5199, 0.3913, 0.0888][..]),
    ] {
        let model = trained(json!({"c": c}), classes, &examples(classes));
        assert_near(&probabilities(&*model, PROBE), expected);
    }
}

#[test]
fn a_distribution_is_weighted_classes() {
    let with = |targets: &[(Target, f32)]| {
        let mut examples = examples(2);
        let row = || Row::new(PROBE);
        examples.extend(targets.iter().cloned().map(|(target, weight)| Example {
            row: row(),
            target,
            weight,
        }));
        probabilities(&*trained(json!({}), 2, &examples), PROBE)
    };
    let soft = (Target::Distribution(vec![0.1, 0.9]), 1.0);
    assert_near(
        &with(&[soft.clone(), soft]),
        &with(&[(Target::Class(0), 0.2), (Target::Class(1), 1.8)]),
    );
}

#[test]
fn an_anchor_passes_its_answer_to_words_that_have_no_label() {
    let mut examples = examples(2);
    for (copy, original) in [("superb", "great food"), ("dire", "cold slow service")].repeat(2) {
        examples.push(Example::new(Row::new(copy), Target::Anchor(Row::new(original))));
    }
    let model = trained(json!({}), 2, &examples);
    assert!(probabilities(&*model, "superb")[1] > 0.7);
    assert!(probabilities(&*model, "dire")[0] > 0.7);
}

#[test]
fn with_folds_no_row_is_read_by_a_model_that_saw_it() {
    assert_out_of_fold(json!({"folds": 10}));
    assert_out_of_fold(json!({"folds": 10, "balance": true}));
    assert_out_of_fold(json!({"folds": 10, "weights": "chi2"}));
    assert_out_of_fold(json!({"folds": 10, "features": ["word-class"]}));
}

fn assert_out_of_fold(options: Value) {
    let mut examples = examples(2);
    examples.push(examples[0].clone());
    let [text, other] = [TEXTS[0].0, TEXTS[5].0];
    examples.push(Example::new(Row::new("cold soup and service"), Target::Anchor(Row::new(text))));
    let before = trained(options.clone(), 2, &examples);
    for i in [0, examples.len() - 2] {
        examples[i].target = Target::Class(1);
    }
    examples.last_mut().unwrap().weight = 5.0;
    let after = trained(options.clone(), 2, &examples);
    assert_eq!(probabilities(&*before, text), probabilities(&*after, text));
    assert_ne!(probabilities(&*before, other), probabilities(&*after, other));
}

#[test]
fn a_fold_s_model_learns_from_all_the_other_folds() {
    let model = trained(json!({"folds": 3}), 2, &examples(2));
    let fold = |text: &str| random::hash(SEED, text.as_bytes()) % 3;
    for (text, _) in TEXTS {
        let mut others = examples(2);
        others
            .iter_mut()
            .for_each(|other| other.weight = f32::from(fold(&other.row.text) != fold(text)));
        assert_near(
            &probabilities(&*model, text),
            &probabilities(&*trained(json!({}), 2, &others), text),
        );
    }
}

#[test]
fn the_thread_count_and_the_batch_change_no_bit() {
    let examples = noisy(1500, 3, 1);
    let rows = rows(&examples);
    for options in [json!({"folds": 2}), json!({"features": ["chars", "word-class"]})] {
        let on = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| trained(options.clone(), 3, &examples))
        };
        let logits = on(1).read(&rows).unwrap().logits;
        let model = on(4);
        assert_eq!(model.read(&rows).unwrap().logits, logits);
        assert_eq!(model.read(&rows[9..10]).unwrap().logits.row(0), logits.row(9));
    }
}

#[test]
fn too_little_to_learn_from_gives_the_shares_of_the_classes() {
    let of = |texts: &[(&str, usize)]| {
        Vec::from_iter(
            texts.iter().map(|&(text, class)| Example::new(Row::new(text), Target::Class(class))),
        )
    };
    let blanks = of(&[("", 0), (" ", 1), ("?!", 1), ("once", 1)]);
    assert_near(&probabilities(&*trained(json!({}), 2, &blanks), "once"), &[0.25, 0.75]);
    assert_near(&probabilities(&*trained(json!({}), 3, &blanks), "")[2..], &[0.0]);
    let one = of(&[("alone", 1)]);
    assert_near(&probabilities(&*trained(json!({}), 2, &one), "alone"), &[0.0, 1.0]);
    assert_near(&probabilities(&*trained(json!({"folds": 10}), 2, &one), "alone"), &[0.5, 0.5]);
    assert_near(&probabilities(&*trained(json!({}), 1, &of(&[("alone", 0)])), ""), &[1.0]);
}

#[test]
fn a_loss_that_masks_rows_still_teaches_and_ends() {
    for mask in [
        |p: &[f32], progress: f32| p.iter().any(|&p| p > 0.5 + progress / 2.0),
        |p: &[f32], _| p.iter().any(|&p| p > 0.7),
        |p: &[f32], _| p.iter().any(|p| (0.55..0.7).contains(p)),
    ] {
        let mut model = untrained(json!({}), 2);
        steps_of(&mut *model, &CrossEntropy(mask), 0).unwrap();
        for (text, class) in &TEXTS[..7] {
            assert_eq!(argmax(&probabilities(&*model, text)), *class, "{text}");
        }
    }
}

#[test]
fn a_loss_that_masks_every_row_is_reported() {
    let mut model = untrained(json!({}), 2);
    let steps = steps_of(&mut *model, &CrossEntropy(|_, _| true), 0).unwrap();
    assert_eq!(steps, [Step { done: 1, total: 200, loss: None }]);
    assert_eq!(probabilities(&*model, PROBE), [0.5, 0.5]);
}

#[test]
fn an_error_of_the_loss_within_a_line_search_comes_out() {
    struct Tiring(AtomicUsize);
    impl Loss for Tiring {
        fn evaluate(&self, input: &LossInput) -> Result<LossOutput> {
            ensure!(self.0.fetch_add(1, Ordering::Relaxed) < 2, "tired");
            PLAIN.evaluate(input)
        }
    }
    assert_fails(steps_of(&mut *untrained(json!({}), 2), &Tiring(0.into()), 0), "tired");
}

#[test]
fn the_observer_sees_each_step_and_can_stop() {
    let steps =
        steps_of(&mut *untrained(json!({"folds": 3, "iterations": 2}), 2), &PLAIN, 0).unwrap();
    assert_eq!(
        Vec::from_iter(steps.iter().map(|step| (step.done, step.total))),
        [1, 2, 3, 4, 5, 6].map(|done| (done, 6))
    );

    let mut model = untrained(json!({}), 2);
    let steps = steps_of(&mut *model, &PLAIN, 2).unwrap();
    assert!(steps.len() == 2 && steps[1].loss < steps[0].loss, "{steps:?}");
    assert!(probabilities(&*model, "great food")[1] > 0.6);
    assert_eq!(steps_of(&mut *untrained(json!({"folds": 3}), 2), &PLAIN, 2).unwrap().len(), 2);
}
