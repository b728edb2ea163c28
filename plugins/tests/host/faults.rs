//! Every fault is one error, and it names the plugin.

use std::ops::ControlFlow;
use std::path::Path;
use std::process::Command;

use textassay_core::*;
use textassay_plugins::testing::library;

use crate::{built, lesson, loaded, untrained};

#[track_caller]
fn assert_blames<T>(outcome: Result<T>, plugin: &Path, fault: &str) {
    let message = format!("{:#}", outcome.err().expect("an error"));
    assert!(message.contains(&format!("plugin {}", plugin.display())), "{message}");
    assert!(message.contains(fault) && !message.contains('\n'), "{message}");
}

fn load(path: &Path) -> Result<()> {
    textassay_plugins::load(path, &mut Registry::default())
}

#[test]
fn a_faulty_augmenter_is_blamed_each_time() {
    let registry = loaded(&["faulty"]);
    for (name, fault) in [
        ("panics", "panicked at plugins"),
        ("worker-panics", "out of ideas"),
        ("too-few", "0 texts for 1 rows"),
        ("downloads", "downloads are off"),
    ] {
        let augmenter = built(&registry.augmenters, name);
        for _ in 0..2 {
            assert_blames(augmenter.augment(&[Row::new("a")], &[0]), &library("faulty"), fault);
        }
    }
}

#[test]
fn nan_crosses_the_border_and_is_reported_as_such() {
    let registry = loaded(&["faulty", "trigrams"]);
    let reading = untrained(&registry, "nan-backbone").read(&[Row::new("a")]);
    assert_blames(reading, &library("faulty"), "logits that are NaN");

    let loss = built(&registry.losses, "nan-loss");
    let mut model = untrained(&registry, "trigrams");
    let learned = model.learn(&lesson(), &*loss, &mut |_| ControlFlow::Continue(()));
    assert_blames(learned, &library("faulty"), "gradients that are NaN");
}

#[test]
fn tagged_words_cross_the_border_both_ways() {
    let registry = loaded(&["faulty", "focal"]);
    let (mut model, mut totals) = (untrained(&registry, "nan-backbone"), Vec::new());
    let spans = vec![TaggedSpan { bytes: 0..4, first: 1, rest: 1 }];
    let examples = [TaggedExample { row: Row::new("soup"), spans }];
    let mut observer = |step: Step| {
        totals.push(step.total);
        ControlFlow::Continue(())
    };
    model.learn_words(&examples, &*built(&registry.losses, "focal"), &mut observer).unwrap();
    assert_eq!(totals, [4]);
    assert_blames(model.read_words(&[Row::new("soup")]), &library("faulty"), "NaN");
}

#[test]
fn a_panic_of_the_host_does_not_unwind_through_the_plugin() {
    struct Panics;
    impl Loss for Panics {
        fn evaluate(&self, _: &LossInput) -> Result<LossOutput> {
            panic!("a bad\nloss")
        }
    }
    let registry = loaded(&["trigrams", "focal"]);
    let mut model = untrained(&registry, "trigrams");
    let learned = model.learn(&lesson(), &Panics, &mut |_| ControlFlow::Continue(()));
    assert_blames(learned, &library("trigrams"), "a bad loss");

    let loss = built(&registry.losses, "focal");
    let learned = model.learn(&lesson(), &*loss, &mut |_| panic!("a bad observer"));
    assert_blames(learned, &library("trigrams"), "a bad observer");
}

#[test]
fn another_interface_version_is_refused() {
    assert_blames(load(&library("outdated")), &library("outdated"), "interface version 0");
}

#[test]
fn a_file_that_is_no_plugin_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let (source, other) = (folder.path().join("other.rs"), folder.path().join("other.so"));
    std::fs::write(&source, "//! A library with nothing in it.\n").unwrap();
    assert_blames(load(&source), &source, "not a shared library");
    assert_blames(load(folder.path()), folder.path(), "not a file");
    assert_blames(load(&other), &other, "os error 2");

    let mut rustc = Command::new("rustc");
    assert!(
        rustc
            .arg("--crate-type=cdylib")
            .arg(&source)
            .arg("-o")
            .arg(&other)
            .status()
            .unwrap()
            .success()
    );
    assert_blames(load(&other), &other, "not one made with");
}

#[test]
fn a_bare_name_is_not_looked_for_on_the_search_path() {
    // Cargo puts the folder that holds this library on a test's search path.
    let bare = library("typos").file_name().map(std::path::PathBuf::from).unwrap();
    assert_blames(load(&bare), &bare, "os error 2");
}

#[test]
fn a_name_that_is_taken_names_both_holders() {
    let outcome = textassay_plugins::load(&library("typos"), &mut Registry::linked().unwrap());
    assert_blames(outcome, &library("typos"), "both crate textassay-plugins and plugin");
}
