//! The backbone as the registry gives it.

mod features;
mod learners;
mod learning;
mod lexicon;
mod pairs;
mod saving;
mod scaling;

use std::ops::ControlFlow;

use serde_json::{Value, json};
use textassay_core::random::RngExt;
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
            if let Label::Several(each) = &input.labels[i] {
                for (class, (&logit, wanted)) in logits.iter().zip(each).enumerate() {
                    let logs = log_softmax(&[0.0, logit]);
                    output.value -=
                        f64::from(weight * ((1.0 - wanted) * logs[0] + wanted * logs[1]));
                    output.gradient.row_mut(i)[class] = weight * (sigmoid(logit) - wanted);
                }
                continue;
            }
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

/// Texts about food, and texts about staff: some are both, and some neither.
fn several(classes: usize) -> Vec<Example> {
    let topics = &["food", "staff", "soup"][..classes];
    let target = |text: &str| topics.iter().map(|topic| f32::from(text.contains(topic))).collect();
    TEXTS.map(|(text, _)| Example::new(Row::new(text), Target::Several(target(text)))).into()
}

/// Texts of random words, whose likely ones differ a little from class to class.
fn noisy(rows: usize, classes: usize, seed: u64) -> Vec<Example> {
    let mut generator = random::generator(seed);
    let example = |i: usize| {
        let class = i % classes;
        let words = (0..12).map(|_| format!("w{}", generator.random_range(0..40) + 4 * class));
        Example::new(Row::new(Vec::from_iter(words).join(" ")), Target::Class(class))
    };
    (0..rows).map(example).collect()
}

fn rows(examples: &[Example]) -> Vec<Row> {
    examples.iter().map(|example| example.row.clone()).collect()
}

fn build(options: Value, start: &Start) -> Result<Box<dyn Backbone>> {
    let registry = Registry::linked()?;
    registry.backbones.get("linear")?.build(
        options.as_object().unwrap(),
        start,
        &Context::offline(),
    )
}

/// On words alone, unless `options` say otherwise.
fn untrained(given: Value, classes: usize) -> Box<dyn Backbone> {
    let mut options = json!({"features": ["words"], "punctuation": false});
    options.as_object_mut().unwrap().extend(given.as_object().unwrap().clone());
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
    for key in
        ["ngrams", "chars", "vector_words", "min_rows", "max_features", "c", "iterations", "folds"]
    {
        assert_fails(build(json!({key: 0}), &start(None)), &format!("`{key}` is 0"));
    }
    for (options, phrase) in [
        (json!({"features": []}), "at least one"),
        (json!({"features": ["words", "words"]}), "none twice"),
        (json!({"features": ["vectors"]}), "need both"),
        (json!({"vectors": "glove.txt"}), "need both"),
        (json!({"features": ["style"], "learner": "naive-bayes"}), "counts terms"),
        (json!({"weights": "idf"}), "expected one of `tfidf`"),
    ] {
        assert_fails(build(options, &start(None)), phrase);
    }
}

#[test]
fn an_untrained_model_knows_no_word() {
    let reading = untrained(json!({}), 3).read(&[Row::new("great food")]).unwrap();
    assert_eq!(reading.logits.values(), [0.0; 3]);
    assert_eq!(reading.tokens, [TokenCount { all: 2, unknown: 2, cut: 0 }]);
}

#[test]
fn it_conforms_whatever_the_options() {
    conformance::assert_conforms("linear");
    let (registry, context) = (Registry::linked().unwrap(), Context::offline());
    for options in [
        json!({"folds": 10}),
        json!({"learner": "svm", "weights": "bm25", "balance": true}),
        json!({"learner": "naive-bayes", "select": "chi2", "max_features": 20}),
        json!({"features": ["word-class", "style"], "folds": 3}),
    ] {
        let given = options.as_object().unwrap();
        for finding in conformance::check(&registry, "linear", given, None, &context).unwrap() {
            assert_eq!(finding.failure, None, "{options}: {}", finding.property);
        }
    }
}
