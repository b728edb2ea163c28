//! The backbone as the registry gives it.

mod learning;
mod saving;

use std::ops::ControlFlow;

use serde_json::{Value, json};
use textassay_core::*;
use textassay_linear as _;

/// Cross-entropy, without the rows for which the function of probabilities and progress is true.
struct CrossEntropy(fn(&[f32], f32) -> bool);

const PLAIN: CrossEntropy = CrossEntropy(|_, _| false);

impl Loss for CrossEntropy {
    fn evaluate(&self, input: &LossInput) -> Result<LossOutput> {
        let classes = input.logits.columns();
        let gradient = Matrix::zeros(input.logits.len(), classes);
        let mut output = LossOutput { value: 0.0, weight: 0.0, gradient };
        for (i, logits) in input.logits.rows().enumerate() {
            if self.0(&softmax(logits), input.progress) {
                continue;
            }
            let weight = input.weights[i];
            output.weight += f64::from(weight);
            for (class, log) in log_softmax(logits).into_iter().enumerate() {
                let wanted = match &input.labels[i] {
                    Label::Class(own) => f32::from(*own == class),
                    Label::Distribution(each) | Label::Several(each) => each[class],
                };
                output.value -= f64::from(weight * wanted * log);
                output.gradient.row_mut(i)[class] = weight * (log.exp() - wanted);
            }
        }
        Ok(output)
    }
}

const SEED: u64 = 7;

const TEXTS: [(&str, usize); 9] = [
    ("cold soup and slow service", 0),
    ("slow service, rude staff", 0),
    ("rude staff and cold cold food", 0),
    ("never again, cold food", 0),
    ("great food and kind staff", 1),
    ("great soup, great service", 1),
    ("kind staff, great food", 1),
    ("the food was okay", 2),
    ("the soup was okay and the service was slow", 2),
];

fn examples(classes: usize) -> Vec<Example> {
    let kept = TEXTS.into_iter().filter(|&(_, class)| class < classes);
    kept.map(|(text, class)| Example::new(Row::new(text), Target::Class(class))).collect()
}

fn build(options: Value, start: &Start) -> Result<Box<dyn Backbone>> {
    let registry = Registry::linked()?;
    registry.backbones.get("linear")?.build(
        options.as_object().unwrap(),
        start,
        &Context::offline(),
    )
}

fn untrained(options: Value, classes: usize) -> Box<dyn Backbone> {
    let classes = (0..classes).map(|class| format!("class {class}")).collect();
    build(options, &Start::Untrained { classes, checkpoint: None, seed: SEED }).unwrap()
}

fn trained(options: Value, classes: usize, examples: &[Example]) -> Box<dyn Backbone> {
    let mut model = untrained(options, classes);
    model.learn(examples, &PLAIN, &mut |_| ControlFlow::Continue(())).unwrap();
    model
}

fn probabilities(model: &dyn Backbone, text: &str) -> Vec<f32> {
    softmax(model.read(&[Row::new(text)]).unwrap().logits.row(0))
}

#[track_caller]
fn assert_near(actual: &[f32], expected: &[f32]) {
    let is_near = actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 2e-3);
    assert!(is_near && actual.len() == expected.len(), "{actual:?} is not {expected:?}");
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T>, phrase: &str) {
    let message = format!("{:#}", outcome.err().expect("it should fail"));
    assert!(message.contains(phrase), "{message}");
}

#[test]
fn a_checkpoint_or_a_senseless_option_is_refused() {
    let start = |checkpoint| Start::Untrained { classes: vec!["a".into()], checkpoint, seed: 0 };
    assert_fails(build(json!({}), &start(Some("org/bert".into()))), "checkpoint `org/bert`");
    assert_fails(build(json!({}), &Start::Checkpoint("org/bert".into())), "checkpoint `org/bert`");
    for key in ["ngrams", "min_rows", "max_features", "c", "iterations", "folds"] {
        assert_fails(build(json!({key: 0}), &start(None)), &format!("`{key}` is 0"));
    }
}

#[test]
fn an_untrained_model_knows_no_word() {
    let reading = untrained(json!({}), 3).read(&[Row::new("great food")]).unwrap();
    assert_eq!(reading.logits.values(), [0.0; 3]);
    assert_eq!(reading.tokens, [TokenCount { all: 2, unknown: 2, cut: 0 }]);
}

#[test]
fn it_conforms_with_and_without_folds() {
    conformance::assert_conforms("linear");
    let (registry, folds) = (Registry::linked().unwrap(), json!({"folds": 10}));
    let findings = conformance::check(
        &registry,
        "linear",
        folds.as_object().unwrap(),
        None,
        &Context::offline(),
    );
    for finding in findings.unwrap() {
        assert_eq!(finding.failure, None, "{}", finding.property);
    }
}
