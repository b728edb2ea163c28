//! The examples work, and work alike whether linked or loaded.

// Their sources are compiled in here, where their feature `loadable` does not exist.
#![allow(unexpected_cfgs)]

#[path = "../../examples/focal/src/lib.rs"]
mod focal;
#[path = "../../examples/trigrams/src/lib.rs"]
mod trigrams;
#[path = "../../examples/typos/src/lib.rs"]
mod typos;
#[path = "../../examples/urgency/src/lib.rs"]
mod urgency;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::json;
use textassay_core::*;
use textassay_plugins::testing::library;

use crate::{built, lesson, loaded, untrained};

const EXAMPLES: [&str; 4] = ["typos", "focal", "trigrams", "urgency"];

fn both_ways() -> [Registry; 2] {
    [Registry::linked().unwrap(), loaded(&EXAMPLES)]
}

#[test]
fn every_example_conforms_linked_and_loaded() {
    let registry = loaded(&EXAMPLES);
    for name in EXAMPLES {
        conformance::assert_conforms(name);
        let findings =
            conformance::check(&registry, name, &Options::new(), None, &Context::offline());
        for finding in findings.unwrap() {
            assert_eq!(finding.failure, None, "{finding:?}");
        }
    }
}

#[test]
fn a_loaded_component_knows_its_library() {
    let registry = loaded(&["typos"]);
    let entry = registry.augmenters.get("typos").unwrap();
    assert_eq!(entry.origin, Origin::Loaded(library("typos")));
    assert_eq!(entry.about, typos::Typos::ABOUT);
}

#[test]
fn typos_are_the_same_linked_loaded_and_on_many_threads() {
    let rows: Vec<Row> = (1..20).map(|n| Row::new("déjà vu, @ann 🦑 ".repeat(n * n))).collect();
    let seeds: Vec<u64> = (1..20).map(|n| u64::MAX - n).collect();
    let [linked, loaded] = both_ways().map(|registry| built(&registry.augmenters, "typos"));
    let expected = linked.augment(&rows, &seeds).unwrap();
    assert_ne!(expected[18], rows[18].text);
    assert_eq!(expected[18].matches(", @ann 🦑 ").count(), 19 * 19);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(loaded.augment(&rows, &seeds).unwrap(), expected));
        }
    });
}

#[test]
fn training_is_the_same_wherever_the_backbone_and_the_loss_live() {
    let registries = both_ways();
    let mut outcomes = Vec::new();
    for (backbone, loss) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        let mut model = untrained(&registries[backbone], "trigrams");
        let mut steps = Vec::new();
        let mut observer = |step| {
            steps.push(step);
            ControlFlow::Continue(())
        };
        model.learn(&lesson(), &*built(&registries[loss].losses, "focal"), &mut observer).unwrap();
        outcomes.push((steps, model.read(&[Row::new("never ever")]).unwrap()));
    }
    assert_eq!(argmax(outcomes[0].1.logits.row(0)), 1);
    assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]));
}

#[test]
fn focal_loss_has_its_published_value() {
    let logits = &Matrix::new(2, vec![3f32.ln(), 0.0]).unwrap();
    let input = LossInput { logits, labels: &[Label::Class(0)], weights: &[1.0], progress: 0.0 };
    let value = built(&loaded(&["focal"]).losses, "focal").evaluate(&input).unwrap().value;
    assert!((value + 0.25f64.powi(2) * 0.75f64.ln()).abs() < 1e-6, "{value}");
}

#[test]
fn a_loaded_task_gives_every_answer() {
    let [linked, loaded] = both_ways().map(|registry| {
        let task = built(&registry.tasks, "urgency");
        let names = (task.name(), task.classes(), task.aliases(), task.good_class());
        (names, task.teacher(), task.needs(), task.recipe())
    });
    assert_eq!(linked, loaded);
}

#[test]
fn options_cross_the_border_and_so_do_their_errors() {
    let registry = loaded(&["typos"]);
    let entry = registry.augmenters.get("typos").unwrap();
    let options = |value: serde_json::Value| value.as_object().unwrap().clone();
    assert_eq!(entry.options(&Options::new()).unwrap(), options(json!({"rate": 0.2})));

    let unknown = entry.options(&options(json!({"rat": 1}))).unwrap_err();
    let expected = format!("{}: unknown option `rat`; did you mean `rate`?", entry.label());
    assert_eq!(format!("{unknown:#}"), expected);
    let large = entry.build(&options(json!({"rate": 2})), &(), &Context::offline()).err().unwrap();
    let expected = format!("{}: `rate` is 2, and must be from 0 to 1", entry.label());
    assert_eq!(format!("{large:#}"), expected);
}

#[test]
fn a_plugin_downloads_through_the_host_long_after_it_was_built() {
    struct Cache;
    impl Downloader for Cache {
        fn fetch(&self, repository: &Repository, files: &[&str]) -> Result<Option<PathBuf>> {
            assert_eq!(*repository, Repository::Model("nobody/nothing".into()));
            Ok(Some(format!("cached-{}", files[0]).into()))
        }
    }
    let (registry, context) = (loaded(&["faulty"]), Context::new(Arc::new(Cache), Device::Cpu));
    let augmenter =
        registry.augmenters.get("downloads").unwrap().build(&Options::new(), &(), &context);
    drop((registry, context));
    assert_eq!(augmenter.unwrap().augment(&[Row::new("a")], &[0]).unwrap(), ["cached-config.json"]);
}
