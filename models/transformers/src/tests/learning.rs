//! Training, on the tiny checkpoint.

use std::ops::ControlFlow;

use serde_json::json;
use textassay_core::random::{IndexedRandom, generator};
use textassay_core::{Example, Step, Target, argmax, softmax};

use super::*;
use crate::ops::Dense;
use crate::testing::write_checkpoint;

pub fn reviews(seed: u64, count: usize) -> Vec<Example> {
    let mut generator = generator(seed);
    let example = |index: usize| {
        let mut any = |words: &[&'static str]| *words.choose(&mut generator).unwrap();
        let verdict = any([&["bad", "awful", "dull"], &["good", "great", "lovely"]][index % 2]);
        let (thing, very) = (any(&["film", "food", "room", "soup"]), any(&["", "very", "so very"]));
        Example::new(
            Row::new(format!("the {thing} was {very} {verdict}")),
            Target::Class(index % 2),
        )
    };
    (0..count).map(example).collect()
}

fn untrained(options: Value, seed: u64) -> Transformer {
    let folder = tiny(None);
    let (classes, checkpoint) =
        (vec!["no".into(), "yes".into()], folder.path().display().to_string());
    let start = Start::Untrained { classes, checkpoint: Some(checkpoint), seed };
    build_in(&Context::offline(), &start, options).unwrap()
}

/// The loss of each step.
pub fn train(model: &mut Transformer, examples: &[Example]) -> Vec<Option<f32>> {
    let mut losses = Vec::new();
    let mut observer = |step: Step| {
        losses.push(step.loss);
        ControlFlow::Continue(())
    };
    model.learn(examples, &CrossEntropy, &mut observer).unwrap();
    losses
}

#[track_caller]
fn assert_knows_the_rule(model: &Transformer) {
    for Example { row, target, .. } in reviews(2, 40) {
        let class = argmax(read(model, &[&row.text]).row(0));
        assert_eq!(Target::Class(class), target, "{:?}: {}", model.plan.training, row.text);
    }
}

const PROBES: [&str; 2] = ["the room was awful", "the film was very great"];

#[test]
fn a_word_rule_is_learned_and_survives_saving() {
    for frozen in [true, false] {
        let options = json!({"learning_rate": 0.003, "batch": 8, "freeze_embeddings": frozen});
        let mut model = untrained(options, 0);
        assert_eq!(train(&mut model, &reviews(1, 400)).len(), 100);
        assert_knows_the_rule(&model);
        let folder = TempDir::new().unwrap();
        model.save(folder.path()).unwrap();
        let start = Start::Saved(folder.path().into());
        let saved = build_in(&Context::offline(), &start, json!({})).unwrap();
        assert_eq!(saved.classes(), ["no", "yes"]);
        assert_eq!(read(&saved, &PROBES), read(&model, &PROBES));
    }
}

/// A model that is wide enough for int8, with batches that are long enough.
fn wide(precision: &str) -> Transformer {
    let folder = TempDir::new().unwrap();
    write_checkpoint(folder.path(), Some(&["no", "yes"]), 1, 256).unwrap();
    let options =
        json!({"precision": precision, "batch": 48, "learning_rate": 0.0005, "epochs": 2});
    open(folder.path(), options).unwrap()
}

#[test]
fn the_default_precision_learns_what_f32_does() {
    for precision in ["f32", "auto"] {
        let mut model = wide(precision);
        train(&mut model, &reviews(1, 960));
        assert_knows_the_rule(&model);
    }
}

#[test]
fn a_nan_in_an_inner_weight_stops_training_at_every_precision() {
    for precision in ["f32", "auto", "int8"] {
        let mut model = wide(precision);
        let mut params = model.model.params(false, 0).into_iter();
        let inner = params.find(|it| it.names[0].contains("layer.0.ffn.lin1.weight")).unwrap();
        inner.update(|weight| weight * f32::NAN);
        let mut observer = |_: Step| ControlFlow::Break(());
        let error = model.learn(&reviews(1, 48), &CrossEntropy, &mut observer).unwrap_err();
        assert!(error.to_string().contains("training diverged"), "{precision}: {error}");
    }
}

#[test]
fn distributions_and_anchors_teach_too() {
    let mut examples = Vec::new();
    for _ in 0..40 {
        examples.push(Example::new(Row::new("good"), Target::Distribution(vec![0.2, 0.8])));
        examples.push(Example::new(Row::new("bad"), Target::Class(0)));
        examples.push(Example::new(Row::new("lovely"), Target::Anchor(Row::new("good"))));
        examples.push(Example::new(Row::new("awful"), Target::Anchor(Row::new("bad"))));
    }
    let mut model = untrained(json!({"learning_rate": 0.003, "batch": 8, "epochs": 6}), 0);
    train(&mut model, &examples);
    let logits = read(&model, &["good", "lovely", "bad", "awful"]);
    let yes: Vec<_> = logits.rows().map(|row| softmax(row)[1]).collect();
    assert_close(&yes, &[0.8, 0.8, 0.0, 0.0], 0.1);
}

#[test]
fn the_seed_decides_the_result_and_the_thread_count_does_not() {
    let mut examples = reviews(1, 24);
    examples.iter_mut().for_each(|example| example.row.text += &" so it is".repeat(60));
    let run = |threads, seed| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let options = json!({"learning_rate": 0.003, "batch": 12, "freeze_embeddings": false});
            let mut model = untrained(options, seed);
            (train(&mut model, &examples), read(&model, &PROBES))
        })
    };
    assert_eq!(run(1, 0), run(4, 0));
    assert_ne!(run(1, 0), run(1, 1));
}

#[test]
fn a_batch_that_is_masked_out_changes_nothing() {
    let mut model = untrained(json!({}), 0);
    let before = read(&model, &PROBES);
    let masked: Vec<_> = reviews(1, 4).into_iter().map(|x| Example { weight: 0.0, ..x }).collect();
    assert_eq!(train(&mut model, &masked), [None, None]);
    assert_eq!(read(&model, &PROBES), before);
}

#[test]
fn the_observer_can_stop_training() {
    let mut model = untrained(json!({"batch": 4, "freeze_embeddings": false}), 0);
    let (before, mut steps) = (read(&model, &PROBES), Vec::new());
    let mut observer = |step: Step| {
        steps.push((step.done, step.total));
        if step.done == 2 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    model.learn(&reviews(1, 10), &CrossEntropy, &mut observer).unwrap();
    assert_eq!(steps, [(1, 6), (2, 6)]);
    assert_ne!(read(&model, &PROBES), before);
}

#[test]
fn frozen_weights_stay_and_no_weight_keeps_a_graph() {
    let mut model = untrained(json!({"frozen_layers": 1, "learning_rate": 0.01}), 0);
    let mut before = model.model.clone();
    train(&mut model, &reviews(1, 8));
    for (before, after) in before.params(true, 0).into_iter().zip(model.model.params(true, 0)) {
        let name = &after.names[0];
        let same = Dense::of(before.value()).values() == Dense::of(after.value()).values();
        assert_eq!(same, name.contains("embeddings") || name.contains("layer.0"), "{name}");
        assert!(!after.value().is_autodiff(), "{name}");
    }
}
