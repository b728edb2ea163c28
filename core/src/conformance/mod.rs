//! The properties that every component must have, built in or not.
//!
//! `textassay check NAME` runs [`check`]. A crate's own tests can call [`assert_conforms`].

mod augmenter;
mod backbone;
mod loss;
mod task;
#[cfg(test)]
mod tests;

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use crate::names::suggest;
use crate::{Catalog, Context, Entry, Kind, Options, Registry};

/// Whether one component has one property.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// The component, as messages name it.
    pub component: String,
    /// What it should do.
    pub property: String,
    /// What it did instead, if it failed.
    pub failure: Option<String>,
}

/// Checks every component called `name`, built with `options`. A backbone starts from `checkpoint`.
///
/// A component's failure is a [`Finding`]; an unknown name or option is an error. A property that
/// builds on a failed one is left out.
pub fn check(
    registry: &Registry,
    name: &str,
    options: &Options,
    checkpoint: Option<&str>,
    context: &Context,
) -> Result<Vec<Finding>> {
    let mut suite = Suite { name, options, context, names: Vec::new(), findings: Vec::new() };
    suite.run(&registry.tasks, task::check)?;
    suite.run(&registry.augmenters, augmenter::check)?;
    suite.run(&registry.backbones, |subject| backbone::check(subject, checkpoint))?;
    suite.run(&registry.losses, loss::check)?;
    if suite.findings.is_empty() {
        suite.names.sort();
        suite.names.dedup();
        bail!(
            "no task, augmenter, backbone or loss is called `{name}`; {}",
            suggest(name, &suite.names)
        );
    }
    Ok(suite.findings)
}

/// For a test: checks the linked component called `name` at its default options, with no downloads.
///
/// # Panics
/// With every property that fails.
#[track_caller]
pub fn assert_conforms(name: &str) {
    let findings = Registry::linked()
        .and_then(|registry| check(&registry, name, &Options::new(), None, &Context::offline()))
        .expect("the check runs");
    let failures: Vec<String> = findings
        .into_iter()
        .filter_map(|finding| Some(format!("{}: {}", finding.property, finding.failure?)))
        .collect();
    assert!(failures.is_empty(), "`{name}` does not conform:\n{}", failures.join("\n"));
}

/// One call of [`check`].
struct Suite<'a> {
    name: &'a str,
    options: &'a Options,
    context: &'a Context,
    /// Every name seen, to suggest from.
    names: Vec<String>,
    findings: Vec<Finding>,
}

impl Suite<'_> {
    fn run<K: Kind + ?Sized>(
        &mut self,
        catalog: &Catalog<K>,
        properties: impl FnOnce(&mut Subject<K>) -> Option<()>,
    ) -> Result<()> {
        self.names.extend(catalog.iter().map(|entry| entry.name.clone()));
        let Some(entry) = catalog.find(self.name) else { return Ok(()) };
        let options = entry.options(self.options)?;
        let maker = Maker { entry, options: &options, context: self.context };
        let mut subject = Subject { maker, findings: &mut self.findings };

        subject.must("reads back the options that it writes", || {
            let again = entry.options(&options)?;
            ensure!(again == options, "{} came back as {}", json(&options), json(&again));
            Ok(())
        });
        subject.must("rejects an unknown option", || {
            let unknown = with(&options, "no-such-option", 1);
            ensure!(entry.options(&unknown).is_err(), "it accepted `no-such-option`");
            Ok(())
        });
        properties(&mut subject);
        Ok(())
    }
}

/// Builds the component under test.
struct Maker<'a, K: Kind + ?Sized> {
    entry: &'a Entry<K>,
    /// With the defaults filled in.
    options: &'a Options,
    context: &'a Context,
}

impl<K: Kind + ?Sized> Maker<'_, K> {
    fn build(&self, input: &K::Input) -> Result<Box<K>> {
        self.entry.build(self.options, input, self.context)
    }
}

/// The component under test, and what has been found.
struct Subject<'a, K: Kind + ?Sized> {
    maker: Maker<'a, K>,
    findings: &'a mut Vec<Finding>,
}

impl<'a, K: Kind + ?Sized> Subject<'a, K> {
    fn maker(&self) -> Maker<'a, K> {
        Maker { ..self.maker }
    }

    /// Records whether `test` passes, and gives its value for the properties that build on it.
    fn must<T>(&mut self, property: &str, test: impl FnOnce() -> Result<T>) -> Option<T> {
        let outcome = crate::panics::catch(test);
        let component = self.maker.entry.label();
        let failure = outcome.as_ref().err().map(|error| {
            let message = format!("{error:#}");
            message.strip_prefix(&format!("{component}: ")).unwrap_or(&message).to_owned()
        });
        self.findings.push(Finding { component, property: property.to_owned(), failure });
        outcome.ok()
    }
}

/// Texts on which tokenizers and byte offsets tend to break. The first three are blank.
const AWKWARD: [&str; 9] = [
    "",
    "   ",
    "\t\n",
    "a",
    "?!",
    "ha ha ha ha",
    "l'été  à Łódź, İyi cafe\u{301} 🦑🦑",
    "很好吃 مرحبا",
    "see [MASK] or [SEP]\r\nbelow",
];

fn with(options: &Options, key: &str, value: impl Into<serde_json::Value>) -> Options {
    let mut options = options.clone();
    options.insert(key.to_owned(), value.into());
    options
}

fn json(options: &Options) -> serde_json::Value {
    options.clone().into()
}

/// Whether two numbers agree but for the rounding of `f32` arithmetic done in another order.
fn close(a: impl Into<f64>, b: impl Into<f64>) -> bool {
    let (a, b) = (a.into(), b.into());
    (a - b).abs() <= 1e-3 * (1.0 + a.abs().max(b.abs()))
}

fn all_close(a: &[f32], b: &[f32]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| close(a, b))
}
