//! A recipe as it is written in TOML. `docs/recipes.md` describes every key.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use textassay_core::names::suggest;
use textassay_core::options::{self, Value, within};
use textassay_core::{ErrorContext, Options, Result, bail, ensure};
use textassay_disk::read_toml;

use crate::setting::Setting;
use crate::training::examples::{Augment, CopyTarget};
use crate::training::learner::LossChoice;
use crate::training::selection::{Rule, Select};

const BUILT_IN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/recipes.rs"));

/// The names of the built-in recipes, each with a line about it.
pub fn built_in_recipes() -> Result<Vec<(&'static str, String)>> {
    BUILT_IN.iter().map(|&(name, _)| Ok((name, Recipe::load(name)?.about))).collect()
}

/// The settings of a run. A section that is `None` plays no part in it.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    pub about: String,
    /// The task of a run that tells none, in place of the two-class default.
    pub task: Option<String>,
    pub seed: u64,
    /// What any model trained in the run starts from.
    pub backbone: Option<String>,
    /// The checkpoint of the few-shot backbone.
    pub encoder: Option<String>,
    /// Whether temperatures are applied; they are, unless this says no.
    pub calibrated: Option<bool>,
    /// Whether the user's labels weigh every model and teach every student, and replace no teacher.
    pub add_labels: Option<bool>,
    /// Options for every backbone that has them, over those of its own section.
    #[serde(skip_serializing_if = "Options::is_empty")]
    pub every: Options,
    pub teacher: Teacher,
    pub adviser: Option<Adviser>,
    /// The rounds before the one that the following sections describe.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<Round>,
    pub select: Option<Select>,
    pub augment: Option<Augment>,
    pub student: Option<Student>,
    pub loss: Option<LossChoice>,
    pub blend: Option<Blend>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub long_texts: Option<LongTexts>,
    /// The models that a saved run used, and what pins each.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub revisions: BTreeMap<String, String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Teacher {
    /// A finished classifier, in place of the task's own teacher.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// What a checkpoint's outputs stand for, where its own names do not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub classes: Option<Vec<String>>,
    /// The share of a reference set that is kept for calibration.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_back: Option<f64>,
    /// About how much it reads. The first round is then for a corpus beyond that, and a cascade.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u64>,
    /// How often, within that budget, a student chooses the rows that it reads next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rounds: Option<usize>,
    /// About how many tokens of a long text it reads first, unless its budget covers the corpus.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_window: Option<usize>,
    /// Whether, with no model named and no labels, it is the best zero-shot model that suits the task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zero_shot: Option<bool>,
    #[serde(flatten)]
    pub options: Options,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Adviser {
    /// Unless set, the best one for the task.
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub classes: Option<Vec<String>>,
    /// What its logits count beside the teacher's calibrated ones. Unless set, it follows the evidence.
    pub weight: Option<f32>,
    /// It reads the rows that the teacher is least sure of, up to about this many tokens.
    pub max_tokens: u64,
    /// What the students' weights are multiplied by once it has joined, since less is left to fix.
    pub students: f32,
    /// It is asked only if most rows are in these languages. None stand for any.
    pub languages: Vec<String>,
    #[serde(flatten)]
    pub options: Options,
}

impl Default for Adviser {
    fn default() -> Self {
        Self {
            model: None,
            classes: None,
            weight: None,
            max_tokens: 2_000_000,
            students: 0.4,
            languages: Vec::new(),
            options: Options::new(),
        }
    }
}

/// What takes the place of the teacher's budget and of the first round, where the corpus is beyond
/// this budget and most of its texts are long.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LongTexts {
    pub max_tokens: u64,
    pub rounds: usize,
    pub round: Round,
}

/// One student. Each round's result is the next one's teacher.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Round {
    pub select: Option<Select>,
    pub augment: Option<Augment>,
    pub student: Student,
    pub loss: Option<LossChoice>,
    pub blend: Option<Blend>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Student {
    /// In place of the recipe's `backbone`.
    pub backbone: Option<String>,
    /// In place of the recipe's `encoder`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoder: Option<String>,
    #[serde(flatten)]
    pub options: Options,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Blend {
    /// The most that the student's logits are multiplied by before they join the teacher's.
    pub weight: f32,
    /// Whether the weight shrinks for a student that follows its teacher poorly.
    pub evidence: bool,
    /// The share of the student's lead that counts where it backs the teacher's label.
    /// Unless set, a tenth for single-label tasks and all of it for the other kinds.
    pub agreement: Option<f32>,
    /// For a cascade: the share of rows, those that the student is least sure of, that the teacher reads.
    pub unsure: Option<f64>,
}

impl Default for Blend {
    fn default() -> Self {
        Self { weight: 1.0, evidence: true, agreement: None, unsure: None }
    }
}

impl Round {
    /// The share of rows that the teacher reads, if the student spares it the others.
    pub fn unsure(&self) -> Option<f64> {
        self.blend.as_ref()?.unsure
    }

    fn check_ranges(&self) -> Result<()> {
        if let Some(select) = &self.select {
            within("select.share", select.share.unwrap_or(1.0), 0.001..=1.0)?;
            within("select.max_share", select.max_share, 0.0..=1.0)?;
            within("select.held_back", select.held_back, 0.0..=0.5)?;
            within("select.min_rows", select.min_rows, 2..=select.max_rows)?;
        }
        if let Some(augment) = &self.augment {
            within("augment.copies", augment.copies, 1..=100)?;
            within("augment.drop_flipped", augment.drop_flipped, 0.0..=1.0)?;
        }
        if let Some(blend) = &self.blend {
            within("blend.weight", blend.weight, 0.0..=100.0)?;
            within("blend.agreement", blend.agreement.unwrap_or(1.0), 0.0..=1.0)?;
            within("blend.unsure", blend.unsure.unwrap_or(0.0), 0.0..=1.0)?;
        }
        Ok(())
    }
}

impl Recipe {
    /// A built-in recipe or a file.
    pub fn load(name: &str) -> Result<Self> {
        match BUILT_IN.iter().find(|(built_in, _)| *built_in == name) {
            Some((_, text)) => Ok(toml::from_str(text)?),
            None if Path::new(name).exists() || name.ends_with(".toml") => {
                read_toml(Path::new(name))
            }
            None => {
                let names = Vec::from_iter(BUILT_IN.iter().map(|(name, _)| *name));
                bail!("unknown recipe `{name}`; {}", suggest(name, &names))
            }
        }
    }

    /// The recipe with `settings` laid over it.
    pub fn with<'a>(&self, settings: impl IntoIterator<Item = &'a Setting>) -> Result<Self> {
        let mut recipe = self.clone();
        for setting in settings {
            let mut tree = options::write(&recipe)?;
            setting.apply(&mut tree)?;
            recipe = serde_json::from_value(tree.into()).or_else(|error| {
                // `train` and `predict` take a model's option without its role.
                let key = &setting.key;
                ensure!(
                    !error.to_string().starts_with(&format!("unknown field `{key}`")),
                    "{}: {error}; a model's option goes under its role, as in `teacher.{key}`",
                    setting.label()
                );
                Err(error).with_context(|| setting.label())
            })?;
        }
        // A setting for the student or the adviser does not call one into being.
        recipe.student = recipe.student.filter(|_| self.student.is_some());
        recipe.adviser = recipe.adviser.filter(|_| self.adviser.is_some());
        Ok(recipe)
    }

    pub fn check_ranges(&self) -> Result<()> {
        within("seed", self.seed, 0..=i64::MAX as u64)?;
        within("teacher.held_back", self.teacher.held_back.unwrap_or(0.0), 0.0..=0.5)?;
        within("teacher.max_tokens", self.teacher.max_tokens.unwrap_or(1), 1..=i64::MAX as u64)?;
        within("teacher.rounds", self.teacher.rounds.unwrap_or(0), 0..=100)?;
        within("teacher.first_window", self.teacher.first_window.unwrap_or(0), 0..=1 << 20)?;
        if let Some(adviser) = &self.adviser {
            within("adviser.weight", adviser.weight.unwrap_or(0.0), 0.0..=100.0)?;
            within("adviser.students", adviser.students, 0.0..=1.0)?;
            within("adviser.max_tokens", adviser.max_tokens, 1..=i64::MAX as u64)?;
        }
        self.rounds().iter().try_for_each(Round::check_ranges)
    }

    /// Whether it suits rows that have any number of classes. An adviser, choosing sure rows, sparing
    /// the teacher and discounting agreement all go by a row's one label.
    pub fn serves_several(&self) -> bool {
        let serves = |round: &Round| {
            round.select.as_ref().is_some_and(|select| select.rule == Rule::All)
                && round.blend.iter().all(|it| it.agreement.is_none_or(|share| share == 1.0))
                && round.augment.iter().all(|it| it.target == CopyTarget::Teacher)
                && round.unsure().is_none()
        };
        self.adviser.is_none()
            && self.teacher.max_tokens.is_none()
            && (self.adds_labels() || self.rounds().iter().all(serves))
    }

    pub fn adds_labels(&self) -> bool {
        self.add_labels == Some(true)
    }

    /// The earlier rounds, and then the last.
    pub fn rounds(&self) -> Vec<Round> {
        let Self { select, augment, student, loss, blend, mut earlier, .. } = self.clone();
        earlier.extend(student.map(|student| Round { select, augment, student, loss, blend }));
        earlier
    }

    /// Makes `round` the last.
    pub fn add_round(&mut self, Round { select, augment, student, loss, blend }: Round) {
        self.earlier = self.rounds();
        (self.select, self.augment, self.student) = (select, augment, Some(student));
        (self.loss, self.blend) = (loss, blend);
    }

    /// The recipe as a file that [`Self::load`] reads.
    pub fn to_toml(&self) -> Result<String> {
        let mut tree = Value::Object(options::write(self)?);
        drop_nulls(&mut tree);
        Ok(toml::to_string(&tree)?)
    }
}

/// TOML says "none" by leaving a key out.
fn drop_nulls(value: &mut Value) {
    if let Value::Object(table) = value {
        table.retain(|_, value| !value.is_null());
        table.values_mut().for_each(drop_nulls);
    }
    value.as_array_mut().into_iter().flatten().for_each(drop_nulls);
}
