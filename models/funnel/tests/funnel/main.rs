//! The funnel as its host sees it, on made-up languages.

mod learning;
mod saving;

use std::ops::ControlFlow;
use std::path::Path;

use serde_json::{Value, json};
use textassay_core::random::derive;
use textassay_core::{
    Backbone, BackboneComponent, Context, Example, Label, Loss, LossInput, LossOutput, Matrix,
    NoOptions, Observer, Options, Reading, Registry, Result, Row, Start, Target, TokenCount,
    argmax, conformance, register, sigmoid, softmax,
};
use textassay_funnel as _;

const CLASSES: [&str; 3] = ["red", "green", "blue"];

/// Stands in for a multilingual encoder: whatever it learns, it reads the class from a text's
/// trailing spaces, which n-grams cannot see.
struct Spaces;

register!(Backbone, Spaces);

impl BackboneComponent for Spaces {
    const NAME: &'static str = "spaces";
    const ABOUT: &'static str = "counts trailing spaces";
    type Options = NoOptions;

    fn build(_: NoOptions, _: &Start, _: &Context) -> Result<Self> {
        Ok(Self)
    }
}

impl Backbone for Spaces {
    fn classes(&self) -> Vec<String> {
        CLASSES.map(String::from).into()
    }

    fn read(&self, rows: &[Row]) -> Result<Reading> {
        let mut logits = Matrix::zeros(rows.len(), CLASSES.len());
        for (row, logits) in rows.iter().zip(logits.rows_mut()) {
            if let Some(class) = (row.text.len() - row.text.trim_end().len()).checked_sub(1) {
                logits[class] = 1.0;
            }
        }
        Ok(Reading { logits, tokens: vec![TokenCount::default(); rows.len()] })
    }

    fn learn(&mut self, _: &[Example], _: &dyn Loss, _: &mut dyn Observer) -> Result<()> {
        Ok(())
    }

    fn save(&self, _: &Path) -> Result<()> {
        Ok(())
    }
}

struct LogLoss;

impl Loss for LogLoss {
    fn evaluate(&self, input: &LossInput) -> Result<LossOutput> {
        let mut output = LossOutput { value: 0.0, weight: 0.0, gradient: input.logits.clone() };
        let rows = output.gradient.rows_mut().zip(input.labels).zip(input.weights);
        for ((row, label), &weight) in rows {
            let (given, wanted) = match label {
                Label::Class(class) => {
                    (softmax(row), (0..row.len()).map(|c| f32::from(c == *class)).collect())
                }
                Label::Distribution(each) => (softmax(row), each.clone()),
                Label::Several(each) => (row.iter().copied().map(sigmoid).collect(), each.clone()),
            };
            let log = |p: f32| f64::from(p.max(1e-30)).ln();
            for (slope, (given, wanted)) in row.iter_mut().zip(given.into_iter().zip(wanted)) {
                *slope = weight * (given - wanted);
                output.value -= f64::from(weight * wanted) * log(given);
                if matches!(label, Label::Several(_)) {
                    output.value -= f64::from(weight * (1.0 - wanted)) * log(1.0 - given);
                }
            }
            output.weight += f64::from(weight);
        }
        Ok(output)
    }
}

fn context() -> Context {
    Context { backbones: Registry::linked().unwrap().backbones, ..Context::offline() }
}

/// `given`, over options for small sets and no downloads.
fn options(given: Value) -> Options {
    let Value::Object(mut options) = json!({"views": ["linear"], "min_language_rows": 30, "k": 3})
    else {
        unreachable!()
    };
    options.extend(given.as_object().unwrap().clone());
    options
}

fn with_spaces() -> Value {
    json!({"views": ["linear", "spaces"], "view": {"spaces": {"shared": true}}})
}

fn build(given: Value, start: &Start) -> Result<Box<dyn Backbone>> {
    let context = context();
    context.backbones.get("funnel")?.build(&options(given), start, &context)
}

fn untrained(given: Value) -> Result<Box<dyn Backbone>> {
    build(given, &Start::Untrained { classes: Spaces.classes(), checkpoint: None, seed: 1 })
}

fn trained(given: Value, examples: &[Example]) -> Box<dyn Backbone> {
    let mut model = untrained(given).unwrap();
    model.learn(examples, &LogLoss, &mut |_| ControlFlow::Continue(())).unwrap();
    model
}

/// An example for each id, of the classes in turn, whose text has its class's word among fillers.
fn speak(language: Option<&str>, words: [&str; 3], ids: std::ops::Range<usize>) -> Vec<Example> {
    let example = |id: usize| {
        let filler = |place| derive(id as u64, "filler", &[place]) % 12;
        let text = format!("f{} {} f{}", filler(0), words[id % 3], filler(1));
        Example::new(
            Row { text, language: language.map(Into::into), pair: None },
            Target::Class(id % 3),
        )
    };
    ids.map(example).collect()
}

/// Marks each text with its class, for [`Spaces`].
fn marked(mut examples: Vec<Example>) -> Vec<Example> {
    for example in &mut examples {
        let Target::Class(class) = example.target else { unreachable!() };
        example.row.text += &" ".repeat(class + 1);
    }
    examples
}

/// The same words, which mean other things in each language.
const ENGLISH: [&str; 3] = ["gift", "chef", "rat"];
const GERMAN: [&str; 3] = ["chef", "rat", "gift"];

fn false_friends(ids: std::ops::Range<usize>) -> Vec<Example> {
    [speak(Some("en"), ENGLISH, ids.clone()), speak(Some("de"), GERMAN, ids)].concat()
}

fn logits(model: &dyn Backbone, examples: &[Example]) -> Matrix {
    let rows: Vec<Row> = examples.iter().map(|example| example.row.clone()).collect();
    model.read(&rows).unwrap().logits
}

fn accuracy(model: &dyn Backbone, examples: &[Example]) -> f64 {
    let logits = logits(model, examples);
    let each = logits.rows().zip(examples);
    let right = each.filter(|(logits, example)| example.target == Target::Class(argmax(logits)));
    right.count() as f64 / examples.len() as f64
}

fn message<T>(result: Result<T>) -> String {
    format!("{:#}", result.err().expect("it should fail"))
}

#[test]
fn every_form_conforms() {
    let registry = Registry::linked().unwrap();
    for training in ["k-fold", "in-sample", "alone"] {
        let options = options(json!({"training": training, "views": ["linear", "word-class"]}));
        for finding in conformance::check(&registry, "funnel", &options, None, &context()).unwrap()
        {
            assert_eq!(finding.failure, None, "{training}: {}", finding.property);
        }
    }
}

#[test]
fn bad_settings_are_refused_before_training() {
    for (given, words) in [
        (json!({"views": ["lineal"]}), "did you mean `linear`"),
        (json!({"views": []}), "from 1 to 16"),
        (json!({"views": ["linear", "linear"]}), "twice"),
        (json!({"views": ["funnel"]}), "cannot be a view"),
        (json!({"view": {"spaces": {}}}), "not among `views`"),
        (
            json!({"view": {"linear": {"cc": 1}}}),
            "view `linear`: backbone `linear`: unknown option",
        ),
        (json!({"view": {"linear": {"shared": true}}, "training": "alone"}), "stand alone"),
        (json!({"view": {"linear": {"c": -1}}}), "`c` is -1"),
        (json!({"k": 1}), "`k` is 1"),
    ] {
        let message = message(untrained(given));
        assert!(message.contains(words), "{message}");
    }
}
