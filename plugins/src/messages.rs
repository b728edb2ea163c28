//! What host and plugin say to each other. A change here, or in a type of `core` that is named
//! here, needs a new [`INTERFACE_VERSION`](crate::INTERFACE_VERSION), unless it only adds a
//! field that has a default, or a request for a new capability.

use std::borrow::Cow;
use std::path::Path;

use serde::{Deserialize, Serialize};
use textassay_core::{
    Augmenter, Capabilities, Device, Example, Label, Loss, LossInput, LossOutput, Matrix, Options,
    Preserves, Repository, Result, Row, Start, Step, TaggedExample,
};

/// The host's number for a component that lives in a plugin.
pub type Handle = u64;

/// From host to plugin. Each variant names its reply.
#[derive(Serialize, Deserialize)]
pub enum Request<'a> {
    /// `Vec<Offer>`.
    List,
    /// The [`OptionsText`] with its defaults filled in.
    Fill(Cow<'a, Offer>, OptionsText),
    /// `TaskSpec` for a task, [`AugmenterFacts`] for an augmenter, the classes of a backbone, and `()`
    /// for a loss. The callback answers [`Question::Fetch`], and stays valid for good.
    Build {
        handle: Handle,
        offer: Cow<'a, Offer>,
        options: OptionsText,
        start: Option<Start>,
        device: Device,
    },
    /// [`AugmenterFacts`].
    Fit(Handle, Cow<'a, [Row]>),
    /// `Vec<String>`.
    Augment(Handle, Cow<'a, [Row]>, Cow<'a, [u64]>),
    /// `LossOutput`.
    Evaluate(Handle, Batch<'a>),
    /// `Reading`.
    Read(Handle, Cow<'a, [Row]>),
    /// The classes. The callback answers [`Question::Evaluate`] and [`Question::Step`] meanwhile.
    Learn(Handle, Cow<'a, [Example]>),
    /// `Vec<WordReading>`. It is sent only to a backbone that tags words, and so is the next.
    ReadWords(Handle, Cow<'a, [Row]>),
    /// As for `Learn`.
    LearnWords(Handle, Cow<'a, [TaggedExample]>),
    /// `()`.
    Save(Handle, Cow<'a, Path>),
    /// `Vec<Vec<Feature>>`.
    Features(Handle, usize),
    /// `()`.
    Drop(Handle),
}

/// From plugin to host, through the callback. Each variant names its reply.
#[derive(Serialize, Deserialize)]
pub enum Question<'a> {
    /// `LossOutput`.
    Evaluate(Batch<'a>),
    /// Whether to go on.
    Step(Step),
    /// `Option<PathBuf>`.
    Fetch(Repository, Vec<String>),
}

/// One of the four traits.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Trait {
    Task,
    Augmenter,
    Backbone,
    Loss,
}

/// A component that a library has.
#[derive(Clone, Serialize, Deserialize)]
pub struct Offer {
    pub implements: Trait,
    pub name: String,
    pub about: String,
    /// Those of a backbone.
    #[serde(default)]
    pub capabilities: Capabilities,
}

/// What an augmenter says of itself.
#[derive(Serialize, Deserialize)]
pub struct AugmenterFacts {
    #[serde(flatten)]
    pub preserves: Preserves,
    #[serde(default)]
    pub checkpoints: Vec<String>,
}

impl AugmenterFacts {
    pub fn of(augmenter: &dyn Augmenter) -> Self {
        Self { preserves: augmenter.preserves(), checkpoints: augmenter.checkpoints() }
    }
}

/// Options as JSON, since the serde form of a JSON number depends on each side's cargo features.
#[derive(Serialize, Deserialize)]
pub struct OptionsText(String);

impl OptionsText {
    pub fn new(options: &Options) -> Result<Self> {
        Ok(Self(serde_json::to_string(options)?))
    }

    pub fn parse(&self) -> Result<Options> {
        Ok(serde_json::from_str(&self.0)?)
    }
}

/// A [`LossInput`] that can own its numbers.
#[derive(Serialize, Deserialize)]
pub struct Batch<'a> {
    logits: Cow<'a, Matrix>,
    labels: Cow<'a, [Label]>,
    weights: Cow<'a, [f32]>,
    progress: f32,
}

impl<'a> Batch<'a> {
    pub fn new(&LossInput { logits, labels, weights, progress }: &LossInput<'a>) -> Self {
        let logits = Cow::Borrowed(logits);
        Self { logits, labels: labels.into(), weights: weights.into(), progress }
    }

    pub fn evaluate(&self, loss: &dyn Loss) -> Result<LossOutput> {
        let Self { logits, labels, weights, progress } = self;
        loss.evaluate(&LossInput { logits, labels, weights, progress: *progress })
    }
}
