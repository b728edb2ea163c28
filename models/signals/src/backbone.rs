//! The `signals` backbone.

use std::fs;
use std::path::Path;

use rayon::prelude::*;
use textassay_core::{
    Backbone, BackboneComponent, Capabilities, Classes, Context, Cost, ErrorContext, Example, Loss,
    Matrix, Observer, Reading, Result, Row, Start, Target, TokenCount, bail, ensure, register,
};
use textassay_linear::{Entry, Head, HeadOptions};

use crate::{Assessment, Scorer};

const FILE: &str = "signals.cbor";
const FORMAT: u32 = 1;
/// The classes that it knows without labels.
const CLASSES: [&str; 2] = ["low", "high"];
/// The head sees the log odds times the first, and each signal times the second. Its penalty then holds
/// back only the signals, so few labels adjust the weights that ship, and do not replace them.
const PRIOR: f32 = 3.0;
const SIGNAL: f32 = 0.2;

/// A [`Scorer`] under a linear head.
///
/// It adapts to all the rows that it is given. Its head learns from those that are not their own anchors.
pub struct Signals {
    scorer: Scorer,
    head: Head,
    options: HeadOptions,
}

register!(Backbone, Signals);

fn position(classes: &[String], name: &str) -> Option<usize> {
    classes.iter().position(|class| Classes::key(class) == name)
}

fn knows(classes: &[String]) -> bool {
    classes.len() == CLASSES.len() && CLASSES.iter().all(|name| position(classes, name).is_some())
}

impl BackboneComponent for Signals {
    const NAME: &'static str = "signals";
    const ABOUT: &'static str =
        "a text's shape and how typical it is of its corpus; tells junk without labels";
    type Options = HeadOptions;

    fn build(options: HeadOptions, start: &Start, _: &Context) -> Result<Self> {
        options.check()?;
        let (scorer, head) = match start {
            Start::Untrained { checkpoint: Some(name), .. } | Start::Checkpoint(name) => {
                bail!("it has no use for the checkpoint `{name}`")
            }
            Start::Untrained { classes, seed, .. } if knows(classes) => {
                let mut weights = [0.0; Assessment::WIDTH + 1];
                weights[0] =
                    if position(classes, CLASSES[1]) == Some(1) { 1.0 } else { -1.0 } / PRIOR;
                (
                    Scorer::default(),
                    Head::fitted(classes.clone(), Assessment::WIDTH, *seed, &weights)?,
                )
            }
            Start::Untrained { classes, seed, .. } => {
                (Scorer::default(), Head::untrained(classes.clone(), Assessment::WIDTH, *seed))
            }
            Start::Saved(folder) => {
                let path = folder.join(FILE);
                (
                    load(&path).with_context(|| format!("cannot read {}", path.display()))?,
                    Head::load(folder)?,
                )
            }
        };
        ensure!(head.features() == Assessment::WIDTH, "its head does not fit its signals");
        Ok(Self { scorer, head, options })
    }

    fn capabilities() -> Capabilities {
        Capabilities { adapts: true, cost: Cost::Light, ..HeadOptions::capabilities() }
    }
}

fn load(path: &Path) -> Result<Scorer> {
    let bytes = textassay_disk::read(path, textassay_disk::VOCABULARY_LIMIT)?;
    let mut bytes = &bytes[..];
    let format: u32 = ciborium::from_reader(&mut bytes)?;
    ensure!(
        format == FORMAT,
        "it has format {format}, and this release reads {FORMAT}; upgrade textassay"
    );
    Ok(ciborium::from_reader(bytes)?)
}

fn entries(found: &Assessment) -> Vec<Entry> {
    (0..)
        .zip(found.vector())
        .map(|(at, value)| (at, value * if at == 0 { PRIOR } else { SIGNAL }))
        .collect()
}

impl Backbone for Signals {
    fn classes(&self) -> Vec<String> {
        self.head.classes().to_vec()
    }

    fn read(&self, rows: &[Row]) -> Result<Reading> {
        let found: Vec<_> = rows.par_iter().map(|row| self.scorer.assess(&row.text)).collect();
        let mut logits = Matrix::zeros(rows.len(), self.head.classes().len());
        for ((row, found), logits) in rows.iter().zip(&found).zip(logits.rows_mut()) {
            self.head.read(row, &entries(found), logits);
        }
        let count = |it: &Assessment| TokenCount { all: it.words as u32, ..TokenCount::default() };
        Ok(Reading { logits, tokens: found.iter().map(count).collect() })
    }

    fn learn(
        &mut self,
        examples: &[Example],
        loss: &dyn Loss,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let classes = self.classes();
        let good = position(&classes, CLASSES[1]).unwrap_or(classes.len() - 1);
        let known = |example: &Example| match &example.target {
            Target::Class(class) => Some(f32::from(*class == good)),
            Target::Distribution(each) | Target::Several(each) => Some(each[good]),
            Target::Anchor(_) => None,
        };
        let rows = Vec::from_iter(examples.iter().map(|it| (it.row.text.as_str(), known(it))));
        self.scorer = Scorer::adapted(&rows);
        let labelled = Vec::from_iter(examples.iter().filter(|it| !it.is_unlabelled()).cloned());
        if labelled.is_empty() {
            ensure!(
                knows(&classes),
                "without labels it knows only the classes of the task `quality`, `low` and `high`"
            );
            return Ok(());
        }
        let vector = |row: &Row| entries(&self.scorer.assess(&row.text));
        self.head.learn(&self.options, &labelled, Assessment::WIDTH, vector, loss, observer)
    }

    fn save(&self, folder: &Path) -> Result<()> {
        let mut bytes = Vec::new();
        ciborium::into_writer(&FORMAT, &mut bytes)?;
        ciborium::into_writer(&self.scorer, &mut bytes)?;
        fs::write(folder.join(FILE), bytes)?;
        self.head.save(folder)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_classes_may_come_in_either_order() {
        let rows = [Row::new("The ferry was late, so we walked along the shore.")];
        let logits = |classes: [&str; 2]| {
            let start = Start::Untrained {
                classes: classes.map(Into::into).into(),
                checkpoint: None,
                seed: 0,
            };
            let model =
                Signals::build(HeadOptions::default(), &start, &Context::offline()).unwrap();
            model.read(&rows).unwrap().logits.values().to_vec()
        };
        let (usual, turned) = (logits(["low", "high"]), logits(["High", "Low"]));
        assert!(usual[1] > 0.5 && usual == [turned[1], turned[0]]);
    }
}
