//! The suite against components with one flaw each: the first property to fail must be that one.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::Deserialize;

use super::backbone::CrossEntropy;
use super::*;
use crate::*;

/// The options of every component here, and all the state of most.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Flawed {
    flaw: String,
    rate: Option<f64>,
}

impl Flawed {
    fn is(&self, flaw: &str) -> bool {
        self.flaw == flaw
    }
}

/// Another number at each call.
fn fickle() -> u64 {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    CALLS.fetch_add(1, Ordering::Relaxed)
}

impl Component for Flawed {
    const NAME: &'static str = "flawed";
    const ABOUT: &'static str = "";
    type Options = Self;

    fn build(flawed: Self, _: &Context) -> Result<Self> {
        ensure!(!flawed.is("unbuildable"), "no");
        Ok(flawed)
    }
}

fn findings(registry: &Registry, name: &str, key: &str, value: &str) -> Result<Vec<Finding>> {
    check(registry, name, &with(&Options::new(), key, value), None, &Context::offline())
}

/// Each flaw comes with a part of the first property that it must fail; no flaw fails none.
fn assert_catches(add: fn(&mut Registry) -> Result<()>, flaws: &[(&str, &str)]) {
    let mut registry = Registry::default();
    add(&mut registry).unwrap();
    let first_failure = |flaw| {
        let findings = findings(&registry, "flawed", "flaw", flaw).unwrap();
        findings.into_iter().find(|finding| finding.failure.is_some())
    };
    assert_eq!(first_failure(""), None);
    for (flaw, property) in flaws {
        let failure = first_failure(flaw).unwrap_or_else(|| panic!("`{flaw}` passed"));
        assert!(failure.property.contains(property), "`{flaw}`: {failure:?}");
    }
}

impl Task for Flawed {
    fn name(&self) -> String {
        if self.is("nameless") { " " } else { "flawed" }.into()
    }

    fn classes(&self) -> Vec<String> {
        vec!["a".into(), if self.is("twins") { "A" } else { "b" }.into()]
    }

    fn aliases(&self) -> BTreeMap<String, String> {
        [(if self.is("alias") { "b" } else { "0" }.into(), "a".into())].into()
    }

    fn good_class(&self) -> Option<String> {
        Some(if self.is("good") { "c" } else { "b" }.into())
    }
}

#[test]
fn flawed_tasks_are_caught() {
    assert_catches(
        |registry| add_component!(registry, Task, Flawed),
        &[
            ("unbuildable", "builds"),
            ("nameless", "blank"),
            ("twins", "distinct"),
            ("alias", "alias"),
            ("good", "good class"),
        ],
    );
}

impl Augmenter for Flawed {
    fn preserves(&self) -> Preserves {
        Preserves::MEANING
    }

    fn augment(&self, rows: &[Row], seeds: &[u64]) -> Result<Vec<String>> {
        ensure!(!(self.is("needs rows") && rows.is_empty()), "no rows");
        let copy = |(Row { text, .. }, seed): (&Row, &u64)| match &*self.flaw {
            "pads" => format!("{text}!"),
            "idle" => text.clone(),
            "eager" => text.replace('a', "b"),
            _ if text.trim().is_empty() || self.rate == Some(0.0) => text.clone(),
            "bytes" => format!("{}!", &text[..1]),
            "empties" => text.chars().skip(1).collect(),
            "fickle" => format!("{text} {}", fickle()),
            "first seed" => format!("{text} {}", seeds[0]),
            _ => format!("{text} {seed}"),
        };
        Ok(rows.iter().zip(seeds).skip(self.is("too few").into()).map(copy).collect())
    }
}

#[test]
fn flawed_augmenters_are_caught() {
    assert_catches(
        |registry| add_component!(registry, Augmenter, Flawed),
        &[
            ("too few", "one text for each"),
            ("needs rows", "empty batch"),
            ("bytes", "Unicode"),
            ("empties", "never empties"),
            ("pads", "blank one"),
            ("idle", "changes something"),
            ("fickle", "same seed"),
            ("first seed", "any batch"),
            ("eager", "rate 0"),
        ],
    );
}

impl Loss for Flawed {
    /// Unflawed, it masks the rows whose first logit is large, as annealing does.
    fn evaluate(&self, input: &LossInput) -> Result<LossOutput> {
        let weigh = |(logits, &weight): (&[f32], &f32)| match &*self.flaw {
            "masks all" => 0.0,
            "unweighted" => 1.0,
            "mean" => weight / input.weights.len() as f32,
            "divides" => weight * weight / weight,
            _ if logits[0] > input.progress => 0.0,
            _ => weight,
        };
        let weights: Vec<f32> = input.logits.rows().zip(input.weights).map(weigh).collect();
        let mut output =
            CrossEntropy::default().evaluate(&LossInput { weights: &weights, ..*input })?;
        match &*self.flaw {
            "slope" => output.value *= 1.05,
            "empty" if weights.is_empty() => output.weight = 1.0,
            "overflows" if input.logits.values().iter().any(|x| x.exp().is_infinite()) => {
                output.value = f64::INFINITY;
            }
            _ => {}
        }
        Ok(output)
    }
}

#[test]
fn flawed_losses_are_caught() {
    assert_catches(
        |registry| add_component!(registry, Loss, Flawed),
        &[
            ("masks all", "teach"),
            ("slope", "gradient"),
            ("mean", "sum over rows"),
            ("unweighted", "scales"),
            ("divides", "zero weights"),
            ("empty", "empty batch"),
            ("overflows", "extreme"),
        ],
    );
}

/// Each word's vote for the second class.
#[derive(Serialize, Deserialize)]
struct Votes(Flawed, Vec<String>, HashMap<String, f32>);

impl BackboneComponent for Votes {
    const NAME: &'static str = "flawed";
    const ABOUT: &'static str = "";
    type Options = Flawed;

    fn build(flawed: Flawed, start: &Start, _: &Context) -> Result<Self> {
        let mut model: Self = match start {
            Start::Untrained { classes, .. } => Self(flawed, classes.clone(), HashMap::new()),
            Start::Saved(folder) => serde_json::from_slice(&std::fs::read(folder.join("votes"))?)?,
            Start::Checkpoint(_) => bail!("no"),
        };
        match &*model.0.flaw {
            "sorts" => model.1.sort(),
            "forgets" => model.2.clear(),
            "fickle" => _ = model.2.entry("ha".into()).or_insert(fickle() as f32),
            _ => {}
        }
        Ok(model)
    }
}

impl Backbone for Votes {
    fn classes(&self) -> Vec<String> {
        self.1.clone()
    }

    fn read(&self, rows: &[Row]) -> Result<Reading> {
        let offset = if self.0.is("batch") { rows.len() as f32 } else { 0.0 };
        let vote = |row: &Row| row.text.split(' ').filter_map(|word| self.2.get(word)).sum::<f32>();
        let logits = rows.iter().flat_map(|row| [offset, offset + vote(row)]).collect();
        let count = TokenCount { all: 1, unknown: 0, cut: if self.0.is("counts") { 2 } else { 0 } };
        Ok(Reading { logits: Matrix::new(2, logits)?, tokens: vec![count; rows.len()] })
    }

    fn learn(
        &mut self,
        all: &[Example],
        loss: &dyn Loss,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let varied = all.iter().any(|example| example.target != all[0].target);
        ensure!(varied || !self.0.is("needs two"), "one class");
        for (done, Example { row, target, weight }) in (1..).zip(all) {
            let logits = |row: &Row| self.read(std::slice::from_ref(row)).map(|read| read.logits);
            let label = match target {
                Target::Class(class) => Label::Class(*class),
                Target::Distribution(p) => Label::Distribution(p.clone()),
                Target::Several(p) => Label::Several(p.clone()),
                Target::Anchor(_) if self.0.is("no anchors") => continue,
                Target::Anchor(other) => Label::Distribution(softmax(logits(other)?.values())),
            };
            let (logits, labels, weights) = (&logits(row)?, &[label], &[*weight]);
            let slope = match loss.evaluate(&LossInput { logits, labels, weights, progress: 0.0 }) {
                Err(_) if self.0.is("swallows") => 0.0,
                output => output?.gradient.row(0)[1],
            };
            for word in row.text.split(' ').filter(|_| !self.0.is("dull")) {
                *self.2.entry(word.into()).or_default() -= slope;
            }
            let total = if self.0.is("total") { 1 } else { all.len() };
            if observer.step(Step { done, total, loss: None }).is_break() && !self.0.is("deaf") {
                break;
            }
        }
        Ok(())
    }

    fn save(&self, folder: &Path) -> Result<()> {
        Ok(std::fs::write(folder.join("votes"), serde_json::to_vec(self)?)?)
    }
}

#[test]
fn flawed_backbones_are_caught() {
    assert_catches(
        |registry| add_component!(registry, Backbone, Votes),
        &[
            ("sorts", "classes given"),
            ("total", "steps"),
            ("dull", "word rule"),
            ("counts", "Unicode"),
            ("batch", "any batch"),
            ("forgets", "reloaded"),
            ("no anchors", "anchors"),
            ("fickle", "same seed"),
            ("needs two", "one class"),
            ("deaf", "observer"),
            ("swallows", "loss fails"),
        ],
    );
}

#[test]
fn careless_options_are_caught() {
    let mut registry = Registry::default();
    let fill = |given: &Options| Ok(with(given, "calls", fickle()));
    let build =
        |_: &Options, (): &(), _: &Context| Ok(Box::new(Flawed::default()) as Box<dyn Task>);
    registry.tasks.add(Entry::new("careless", "", Origin::Linked("".into()), fill, build)).unwrap();
    let findings = findings(&registry, "careless", "any", "").unwrap();
    let failed = findings.iter().filter(|finding| finding.failure.is_some());
    assert_eq!(failed.filter(|finding| finding.property.contains("option")).count(), 2);
}

#[test]
fn every_holder_of_a_name_is_checked_and_a_wrong_name_or_option_is_an_error() {
    let mut registry = Registry::default();
    add_component!(registry, Task, Flawed).unwrap();
    add_component!(registry, Loss, Flawed).unwrap();
    let all = findings(&registry, "flawed", "flaw", "").unwrap();
    assert_eq!(
        [&*all[0].component, &*all[all.len() - 1].component],
        ["task `flawed`", "loss `flawed`"]
    );

    let error = |name, key| format!("{:#}", findings(&registry, name, key, "").unwrap_err());
    assert!(error("flawd", "flaw").ends_with("; did you mean `flawed`?"));
    assert!(error("flawed", "flaws").contains("unknown option `flaws`"));
}
