//! The one move that every recipe is made of: get a model, let it read some rows, and mix its
//! logits into those so far.

use textassay_core::{ReferenceSet, Result, TokenCost};

use crate::job::Job;
use crate::model::pretrained::Pretrained;
use crate::training::examples::Augment;
use crate::training::learner::Learner;
use crate::training::selection::Select;

pub struct Step {
    /// What messages call its model, and the name of that model's folder.
    pub role: String,
    /// What they call its pass over the corpus.
    pub pass: &'static str,
    pub source: Source,
    /// The rows on which it is fitted and weighed. The first step has nothing to be weighed against.
    pub sample: Option<Select>,
    pub reads: Gate,
    pub weight: Weight,
}

impl Step {
    /// Whether it is a student that the run is better off without if it has not learned well. One
    /// that is there for its speed is not: a budget depends on it, or the summary says how it does.
    pub fn may_be_set_aside(&self) -> bool {
        matches!(self.source, Source::Student { .. })
            && !matches!(self.reads, Gate::Budgeted(_))
            && !self.is_distilled()
    }

    /// Whether it is a student that takes the place of all models so far, and is checked on new rows.
    pub fn is_distilled(&self) -> bool {
        self.weight.rule == Weighing::Alone && self.held_back().is_some()
    }

    /// The share of its sample that it does not learn from, if any.
    pub fn held_back(&self) -> Option<f64> {
        self.sample.as_ref().map(|select| select.held_back).filter(|&share| share > 0.0)
    }
}

/// How an error begins that is about a finished model which the run could do without.
pub fn optional(role: &str) -> String {
    format!("the {role} (`set={role}.weight=0` does without it)")
}

/// Where a step's model comes from.
pub enum Source {
    /// A checkpoint or a saved model.
    Pretrained(Pretrained),
    /// It learns from the classes' names, labelled rows if there are any, and the rows of the corpus
    /// that it and any models before it are surest of.
    FewShot(Learner),
    /// It adapts to the corpus's rows, and learns from the user's labelled ones if there are any.
    Corpus(Learner),
    /// It learns from the task's reference set, or else the user's, less the share that is held out.
    Labelled { learner: Learner, set: Option<ReferenceSet>, held_back: f64 },
    /// It learns from the answers so far on the sample. `augment` is for the rows that take no label.
    Student { learner: Learner, augment: Option<Augment> },
}

impl Source {
    pub fn learner(&self) -> Option<&Learner> {
        match self {
            Self::Pretrained(_) => None,
            Self::FewShot(learner)
            | Self::Corpus(learner)
            | Self::Labelled { learner, .. }
            | Self::Student { learner, .. } => Some(learner),
        }
    }

    /// Whether it is a checkpoint that answers for any classes, by their names.
    pub fn goes_by_names(&self) -> bool {
        let Self::Pretrained(model) = self else { return false };
        model.backbone().is_some_and(|it| {
            it.capabilities.is_zero_shot && it.capabilities.known_classes.is_empty()
        })
    }

    /// What a text costs it, for a task of so many classes.
    pub fn token_cost(&self, classes: usize) -> TokenCost {
        match self {
            Self::Pretrained(model) => model.token_cost(classes),
            _ => self.learner().map_or(TokenCost::PLAIN, |learner| learner.token_cost(classes)),
        }
    }

    /// Its checkpoint, saved model or backbone, for messages.
    pub fn name(&self) -> &str {
        match self {
            Self::Pretrained(model) => &model.name,
            _ => self.learner().map_or("", Learner::name),
        }
    }

    /// The name of the weights that it starts from, if any, and what pins them.
    pub fn revision(&self, job: &Job) -> Result<Option<(String, String)>> {
        match self {
            Self::Pretrained(model) => Ok(Some((model.revision_key(), model.revision(job)?))),
            _ => self.learner().map_or(Ok(None), |learner| learner.revision(job)),
        }
    }
}

/// Which rows a step's model reads.
pub enum Gate {
    All,
    /// A sample. It reads more only as the next step turns out to need them, and up to about this
    /// many tokens in all.
    Sample {
        select: Select,
        max_tokens: Option<u64>,
    },
    /// Those that the models so far are least sure of, up to about this many tokens.
    Unsure {
        max_tokens: u64,
    },
    /// All, and ahead of the models so far, which then read only this share: its own least sure.
    Ahead {
        unsure: f64,
    },
    /// The same, where the teacher reads what its budget covers.
    Budgeted(Budget),
}

/// What a teacher may read for a student.
pub struct Budget {
    /// With its random sample.
    pub max_tokens: u64,
    pub cost: TokenCost,
    /// How often a student is trained to choose the teacher's next rows.
    pub rounds: usize,
    /// The rows among which it chooses.
    pub pool: Select,
}

/// How a step's logits join those so far.
pub struct Weight {
    pub rule: Weighing,
    /// The share of its lead that counts where it backs the label so far.
    pub agreement: f32,
    /// What the weights of later steps are multiplied by once it has joined.
    pub discount: f32,
}

impl Weight {
    pub const ALONE: Self = Self { rule: Weighing::Alone, agreement: 1.0, discount: 1.0 };
}

/// What a step's logits count beside the calibrated ones so far.
#[derive(Clone, Copy, PartialEq)]
pub enum Weighing {
    /// They take the place of those.
    Alone,
    Fixed(f32),
    /// What does best on held-out rows that both were calibrated on, or else what a trial earns.
    Tried,
    /// It outweighs a teacher that had only the classes' names. At this temperature, if one is
    /// known, its mean confidence is about the accuracy of the two.
    Leading {
        temperature: Option<f32>,
    },
    /// Up to this much, as far as they follow those on the sample.
    Earned(f32),
    /// What does best on the user's labels. As far as they do not tell, it counts this many times
    /// as much as the models so far.
    ByLabels(f32),
}
