//! Models that read rows and learn from examples.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::{Label, Loss, Matrix, Row, TaggedExample, WordReading, softmax};

/// A classifier. It owns its tokenizer, batching, device and random generator, and takes its
/// training settings (epochs, learning rate) as options.
pub trait Backbone: Send + Sync {
    /// The class names, in the order of the logits.
    fn classes(&self) -> Vec<String>;

    /// Logits and token counts. A row's result does not depend on the other rows.
    fn read(&self, rows: &[Row]) -> Result<Reading>;

    /// Trains on `examples`. When `observer` breaks, it returns `Ok` with what it has learned.
    fn learn(
        &mut self,
        examples: &[Example],
        loss: &dyn Loss,
        observer: &mut dyn Observer,
    ) -> Result<()>;

    /// Writes into an empty folder all that [`Start::Saved`] needs.
    fn save(&self, folder: &Path) -> Result<()>;

    /// For each class, the `count` features that speak most for it, strongest first. Empty if the
    /// model has none that a person could read.
    fn strongest_features(&self, _count: usize) -> Result<Vec<Vec<Feature>>> {
        Ok(Vec::new())
    }

    /// A vector for each row, near to those of rows with a like meaning; `None` if it has none.
    fn vectors(&self, _rows: &[Row]) -> Result<Option<Matrix>> {
        Ok(None)
    }

    /// For a backbone that [tags words](crate::Capabilities::tags_words): logits for each word of
    /// each row's text, however long that is.
    fn read_words(&self, _rows: &[Row]) -> Result<Vec<WordReading>> {
        bail!("it does not tag words")
    }

    /// Trains such a backbone to tag words, as [`learn`](Self::learn) trains it on whole texts.
    fn learn_words(
        &mut self,
        _examples: &[TaggedExample],
        _loss: &dyn Loss,
        _observer: &mut dyn Observer,
    ) -> Result<()> {
        bail!("it does not tag words")
    }
}

/// Something in a text that a model goes by.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    /// Such as a word.
    pub name: String,
    /// How much it speaks for a class.
    pub weight: f32,
}

/// What a backbone is built from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Start {
    /// A classifier that has yet to learn these classes.
    Untrained {
        /// The class names.
        classes: Vec<String>,
        /// The folder or hub id of the pretrained weights, if the user named any.
        checkpoint: Option<String>,
        /// The source of all its randomness.
        seed: u64,
    },
    /// A finished classifier in a checkpoint, named by folder or hub id.
    Checkpoint(String),
    /// A folder that [`Backbone::save`] wrote.
    Saved(PathBuf),
}

/// A backbone's answer for a batch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// One row of logits for each row read.
    pub logits: Matrix,
    /// One count for each row read.
    pub tokens: Vec<TokenCount>,
}

/// How a backbone saw one text. Special tokens do not count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TokenCount {
    /// The tokens of the text, read or not.
    pub all: u32,
    /// Those outside the vocabulary.
    pub unknown: u32,
    /// Those left out to fit the window.
    pub cut: u32,
}

impl TokenCount {
    /// The tokens that were read.
    pub fn read(self) -> u64 {
        self.all.saturating_sub(self.cut).into()
    }
}

/// A row to learn from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Example {
    /// What the backbone reads.
    pub row: Row,
    /// What it should answer.
    pub target: Target,
    /// How much it counts; 1 is usual.
    pub weight: f32,
}

impl Example {
    /// An example of weight 1.
    pub fn new(row: Row, target: Target) -> Self {
        Self { row, target, weight: 1.0 }
    }

    /// A row that teaches no answer, for a backbone that [adapts](crate::Capabilities::adapts). It is its own anchor.
    pub fn unlabelled(row: Row) -> Self {
        Self::new(row.clone(), Target::Anchor(row))
    }

    /// Whether it is such a row.
    pub fn is_unlabelled(&self) -> bool {
        matches!(&self.target, Target::Anchor(row) if *row == self.row)
    }
}

/// What an example should be answered with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Target {
    /// One class, by position.
    Class(usize),
    /// A probability for each class. For regression there is one class, and this is its number.
    Distribution(Vec<f32>),
    /// For a multi-label task: a probability for each class, each on its own.
    Several(Vec<f32>),
    /// Whatever the backbone itself says of this other row at that moment, taken without gradient.
    Anchor(Row),
}

impl Target {
    /// The target of a regression.
    pub fn value(number: f32) -> Self {
        Self::Distribution(vec![number])
    }

    /// The other row, if it is an anchor.
    pub fn anchor(&self) -> Option<&Row> {
        if let Self::Anchor(row) = self { Some(row) } else { None }
    }

    /// What a loss is told. `logits` is asked what the backbone now says of an anchor.
    pub fn label(&self, logits: impl FnOnce(&Row) -> Vec<f32>) -> Label {
        match self {
            Self::Class(class) => Label::Class(*class),
            Self::Distribution(probabilities) => Label::Distribution(probabilities.clone()),
            Self::Several(probabilities) => Label::Several(probabilities.clone()),
            Self::Anchor(row) => Label::Distribution(softmax(&logits(row))),
        }
    }
}

/// Watches training, and may stop it. It also keeps the checkpoints of a slow backbone, which calls
/// [`resume`](Self::resume) once and [`offer_checkpoint`](Self::offer_checkpoint) after each step.
pub trait Observer: Send {
    /// Called after each step.
    fn step(&mut self, step: Step) -> ControlFlow<()>;

    /// If this same training was stopped earlier, has `read` take up the folder of its last
    /// checkpoint. The backbone then takes, and reports, only the steps that are left.
    fn resume(&mut self, _read: &mut dyn FnMut(&Path) -> Result<()>) -> Result<()> {
        Ok(())
    }

    /// If a checkpoint is due, has `write` fill an empty folder with all that is needed to go on from
    /// the last step. Training goes on whether or not that succeeds.
    fn offer_checkpoint(&mut self, _write: &mut dyn FnMut(&Path) -> Result<()>) {}
}

impl<F: FnMut(Step) -> ControlFlow<()> + Send> Observer for F {
    fn step(&mut self, step: Step) -> ControlFlow<()> {
        self(step)
    }
}

/// One step of training.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// The steps taken, this one included.
    pub done: usize,
    /// The most steps that there will be.
    pub total: usize,
    /// The loss for each unit of weight kept; `None` if every row was masked out.
    pub loss: Option<f32>,
}
