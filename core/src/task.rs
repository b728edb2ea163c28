//! What is asked of a text.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Preserves, sigmoid, softmax};

/// A question with a fixed set of answers.
pub trait Task: Send + Sync {
    /// The name, which is also the prefix of the output's columns.
    fn name(&self) -> String;

    /// The class names, in the order of the output's columns.
    fn classes(&self) -> Vec<String>;

    /// How many of the classes a row has, and whether their order means anything.
    fn kind(&self) -> TaskKind {
        TaskKind::One
    }

    /// Other spellings that data sets and checkpoints use, each with the class that it means.
    fn aliases(&self) -> BTreeMap<String, String> {
        BTreeMap::new()
    }

    /// A phrase for each class whose name says too little. With no teacher, these stand in for one.
    fn descriptions(&self) -> BTreeMap<String, String> {
        BTreeMap::new()
    }

    /// What an LLM is asked of each text. Without one, it is which class the text is in.
    fn question(&self) -> Option<String> {
        None
    }

    /// The class whose probability is the quality score. Without one, the confidence is.
    fn good_class(&self) -> Option<String> {
        None
    }

    /// The class for rows that fit no other. Without one, it is a class called `other`, if any.
    fn other_class(&self) -> Option<String> {
        None
    }

    /// Where the teacher comes from when the user names neither a teacher nor a reference set.
    fn teacher(&self) -> Option<TeacherSource> {
        None
    }

    /// What an augmenter must preserve for a label to stay true of the copy.
    fn needs(&self) -> Preserves {
        Preserves::MEANING
    }

    /// The recipe to use when the user names none. Without one, it depends on where the teacher
    /// comes from.
    fn recipe(&self) -> Option<String> {
        None
    }

    /// The recipe to use in its place on a GPU, where a costlier one is within reach.
    fn gpu_recipe(&self) -> Option<String> {
        None
    }
}

/// What an answer is made of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TaskKind {
    /// One of the classes.
    #[default]
    One,
    /// Any number of the classes, none included. Each logit is the log odds of its own class.
    Several,
    /// One of the classes, which are listed from low to high, so that a near miss costs less.
    Ordered,
    /// A number. The task has one class, which names it, and its logit is that number.
    Regression,
    /// Spans of the text. The classes are the tags of its words, such as `O`, `B-PER` and `I-PER`.
    Spans,
}

impl TaskKind {
    /// The probabilities that `logits` stand for, once they are divided by `temperature`. A number
    /// stands for none.
    pub fn probabilities(self, logits: &[f32], temperature: f32) -> Vec<f32> {
        let logits = logits.iter().map(|logit| logit / temperature);
        match self {
            Self::Several => logits.map(sigmoid).collect(),
            Self::Regression => Vec::new(),
            Self::One | Self::Ordered | Self::Spans => softmax(&logits.collect::<Vec<_>>()),
        }
    }
}

impl std::str::FromStr for TaskKind {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> anyhow::Result<Self> {
        Ok(serde_json::from_value(name.into())?)
    }
}

/// The two ways to a teacher.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TeacherSource {
    /// A finished classifier: a folder or a hub id.
    Model(String),
    /// Labelled rows to fine-tune one on.
    Reference(ReferenceSet),
}

/// A file of labelled rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReferenceSet {
    /// The hub data set that holds `file`. Without one, `file` is a local path.
    pub dataset: Option<String>,
    /// The file.
    pub file: String,
    /// The text column, where it cannot be told without help.
    pub text: Option<String>,
    /// The label column.
    pub label: String,
}
