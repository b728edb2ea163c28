//! The host, against the real libraries of the example plugins.

mod docs;
mod examples;
mod faults;

use textassay_core::{Backbone, Context, Example, Options, Registry, Row, Start, Target};
use textassay_plugins::testing::library;

fn loaded(names: &[&str]) -> Registry {
    let mut registry = Registry::default();
    for name in names {
        textassay_plugins::load(&library(name), &mut registry).unwrap();
    }
    registry
}

fn untrained(registry: &Registry, name: &str) -> Box<dyn Backbone> {
    let classes = vec!["yes".into(), "no".into()];
    let start = Start::Untrained { classes, checkpoint: None, seed: 3 };
    let entry = registry.backbones.get(name).unwrap();
    entry.build(&Options::new(), &start, &Context::offline()).unwrap()
}

/// Builds a task, an augmenter or a loss at its defaults.
fn built<K: textassay_core::Kind<Input = ()> + ?Sized>(
    catalog: &textassay_core::Catalog<K>,
    name: &str,
) -> Box<K> {
    catalog.get(name).unwrap().build(&Options::new(), &(), &Context::offline()).unwrap()
}

fn lesson() -> [Example; 3] {
    [
        Example::new(Row::new("of course"), Target::Class(0)),
        Example::new(Row::new("never"), Target::Distribution(vec![0.1, 0.9])),
        Example::new(Row::new("nevr"), Target::Anchor(Row::new("never"))),
    ]
}
