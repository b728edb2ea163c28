//! What host and plugin say to each other. A change here, or in a type of `core` that is named
//! here, needs a new [`INTERFACE_VERSION`](crate::INTERFACE_VERSION).

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use textassay_core::{
    Device, Example, Label, Loss, LossInput, LossOutput, Matrix, Options, Preserves, Repository,
    Result, Row, Start, Step, Task, TaskKind, TeacherSource,
};

/// The host's number for a component that lives in a plugin.
pub type Handle = u64;

/// From host to plugin. Each variant names its reply.
#[derive(Serialize, Deserialize)]
pub enum Request<'a> {
    /// `Vec<Offer>`.
    List,
    /// The [`OptionsText`] with its defaults filled in.
    Fill(Offer, OptionsText),
    /// [`TaskFacts`] for a task, `Preserves` for an augmenter, the classes of a backbone, and `()`
    /// for a loss. The callback answers [`Question::Fetch`], and stays valid for good.
    Build {
        handle: Handle,
        offer: Offer,
        options: OptionsText,
        start: Option<Start>,
        device: Device,
    },
    /// `Preserves`.
    Fit(Handle, Cow<'a, [Row]>),
    /// `Vec<String>`.
    Augment(Handle, Cow<'a, [Row]>, Cow<'a, [u64]>),
    /// `LossOutput`.
    Evaluate(Handle, Batch<'a>),
    /// `Reading`.
    Read(Handle, Cow<'a, [Row]>),
    /// The classes. The callback answers [`Question::Evaluate`] and [`Question::Step`] meanwhile.
    Learn(Handle, Cow<'a, [Example]>),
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

/// Every answer of a task. They cross once, since a task's methods have no way to fail.
#[derive(Clone, Serialize, Deserialize)]
pub struct TaskFacts {
    name: String,
    classes: Vec<String>,
    kind: TaskKind,
    aliases: BTreeMap<String, String>,
    descriptions: BTreeMap<String, String>,
    good_class: Option<String>,
    teacher: Option<TeacherSource>,
    needs: Preserves,
    recipe: Option<String>,
    gpu_recipe: Option<String>,
}

impl TaskFacts {
    pub fn of(task: &dyn Task) -> Self {
        Self {
            name: task.name(),
            classes: task.classes(),
            kind: task.kind(),
            aliases: task.aliases(),
            descriptions: task.descriptions(),
            good_class: task.good_class(),
            teacher: task.teacher(),
            needs: task.needs(),
            recipe: task.recipe(),
            gpu_recipe: task.gpu_recipe(),
        }
    }
}

// A method left to its default here would silently ignore the plugin's answer.
#[warn(clippy::missing_trait_methods)]
impl Task for TaskFacts {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn classes(&self) -> Vec<String> {
        self.classes.clone()
    }

    fn kind(&self) -> TaskKind {
        self.kind
    }

    fn aliases(&self) -> BTreeMap<String, String> {
        self.aliases.clone()
    }

    fn descriptions(&self) -> BTreeMap<String, String> {
        self.descriptions.clone()
    }

    fn good_class(&self) -> Option<String> {
        self.good_class.clone()
    }

    fn teacher(&self) -> Option<TeacherSource> {
        self.teacher.clone()
    }

    fn needs(&self) -> Preserves {
        self.needs
    }

    fn recipe(&self) -> Option<String> {
        self.recipe.clone()
    }

    fn gpu_recipe(&self) -> Option<String> {
        self.gpu_recipe.clone()
    }
}
