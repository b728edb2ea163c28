//! A task as plain data.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

use crate::{Classes, ErrorKind, Preserves, Target, Task, TaskKind, TeacherSource};

/// The classes of one row, by position and ascending: exactly one, unless the task is multi-label.
pub type LabelSet = Vec<usize>;

/// The usual name of the class for rows that fit no other.
pub const OTHER: &str = "other";

/// The class for a text that says nothing of the aspect that it is asked about.
pub const NOT_MENTIONED: &str = "not mentioned";

/// Every answer of a [`Task`], whose methods describe the fields. Jobs and models hold a task in
/// this form, and it crosses a plugin's border in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the trait describes them")]
pub struct TaskSpec {
    pub name: String,
    pub classes: Vec<String>,
    pub kind: TaskKind,
    pub aliases: BTreeMap<String, String>,
    pub descriptions: BTreeMap<String, String>,
    #[serde(default)]
    pub question: Option<String>,
    pub good_class: Option<String>,
    pub other_class: Option<String>,
    pub teacher: Option<TeacherSource>,
    pub needs: Preserves,
    pub recipe: Option<String>,
    pub gpu_recipe: Option<String>,
}

impl TaskSpec {
    /// A task called `task` that is no more than its classes and its kind.
    pub fn new(classes: Vec<String>, kind: TaskKind) -> Self {
        Self {
            name: "task".to_owned(),
            classes,
            kind,
            aliases: BTreeMap::new(),
            descriptions: BTreeMap::new(),
            question: None,
            good_class: None,
            other_class: None,
            teacher: None,
            needs: Preserves::MEANING,
            recipe: None,
            gpu_recipe: None,
        }
    }

    /// The task of giving each text a number.
    pub fn regression() -> Self {
        Self::new(vec!["value".to_owned()], TaskKind::Regression)
    }

    /// What `task` answers, unchecked.
    pub fn of(task: &dyn Task) -> Self {
        Self {
            name: task.name(),
            classes: task.classes(),
            kind: task.kind(),
            aliases: task.aliases(),
            descriptions: task.descriptions(),
            question: task.question(),
            good_class: task.good_class(),
            other_class: task.other_class(),
            teacher: task.teacher(),
            needs: task.needs(),
            recipe: task.recipe(),
            gpu_recipe: task.gpu_recipe(),
        }
    }

    /// The task if it is consistent, with its good class spelt as in the list of classes.
    pub fn checked(mut self) -> Result<Self> {
        let check = || {
            ensure!(!self.name.trim().is_empty(), "the task has a blank name");
            let classes = self.class_list()?;
            self.descriptions.keys().try_for_each(|class| classes.require(class).map(drop))?;
            if let Some(name) = &self.other_class {
                let other = classes.require(name).context("the class for other rows")?;
                ensure!(
                    classes.find(OTHER).is_none_or(|called| called == other),
                    "both `{name}` and `{OTHER}` would be for the rows that fit no class; keep one"
                );
                ensure!(
                    self.kind == TaskKind::One,
                    "only a single-label task has a class for the rows that fit no other"
                );
            }
            let good = self.good_class.as_ref().map(|good| classes.require(good));
            good.transpose().context("the good class")
        };
        let good = check().with_context(|| format!("task `{}`", self.name))?;
        self.good_class = good.map(|class| self.classes[class].clone());
        Ok(self)
    }

    /// The classes with their aliases.
    pub fn class_list(&self) -> Result<Classes> {
        if self.kind == TaskKind::Regression {
            ensure!(self.classes.len() == 1, "a regression gives one number, and has no classes");
            return Classes::any(self.classes.clone());
        }
        let mut classes = Classes::new(self.classes.clone())?;
        self.aliases.iter().try_for_each(|(alias, class)| classes.add_alias(alias, class))?;
        Ok(classes)
    }

    /// The position of the good class.
    pub fn good_position(&self) -> Option<usize> {
        self.good_class.as_ref().and_then(|good| self.classes.iter().position(|it| it == good))
    }

    /// The position of the class for rows that fit no other.
    pub fn other_position(&self) -> Option<usize> {
        let name = self.other_class.as_deref().unwrap_or(OTHER);
        self.class_list().ok()?.find(name).filter(|_| self.kind == TaskKind::One)
    }

    /// Refuses a model of this `kind` if its logits do not mean what the task's must.
    pub fn check_kind(&self, kind: TaskKind) -> Result<()> {
        let [given, wanted] = [kind, self.kind].map(|kind| match kind {
            TaskKind::Several => "any number of classes",
            TaskKind::One | TaskKind::Ordered => "one class",
            TaskKind::Regression => "a number",
            TaskKind::Spans => "spans",
        });
        ensure!(given == wanted, "it gives a row {given}, and the task `{}` {wanted}", self.name);
        Ok(())
    }

    /// Refuses a task of spans, in a job that classifies whole texts.
    pub fn check_whole_texts(&self) -> Result<()> {
        if self.kind == TaskKind::Spans {
            return Err(ErrorKind::Usage.tag(anyhow!(
                "the model is a token classifier, which finds spans; give it to `extract`, or choose one that classifies whole texts"
            )));
        }
        Ok(())
    }

    /// What a backbone learns from a row that has this label.
    pub fn target(&self, label: &[usize]) -> Target {
        if self.kind != TaskKind::Several {
            return Target::Class(label[0]);
        }
        Target::Several((0..self.classes.len()).map(|at| f32::from(label.contains(&at))).collect())
    }

    /// What a backbone learns from a row that has these probabilities.
    pub fn soft_target(&self, probabilities: Vec<f32>) -> Target {
        match self.kind {
            TaskKind::Several => Target::Several(probabilities),
            _ => Target::Distribution(probabilities),
        }
    }

    /// The share of `labels` that each class is in.
    pub fn shares<'a>(&self, labels: impl IntoIterator<Item = &'a LabelSet>) -> Vec<f32> {
        let (mut counts, mut total) = (vec![0usize; self.classes.len()], 0usize);
        for label in labels {
            total += 1;
            label.iter().for_each(|&class| counts[class] += 1);
        }
        counts.into_iter().map(|rows| rows as f32 / total.max(1) as f32).collect()
    }
}

// A method left to its default here would silently ignore its field.
#[warn(clippy::missing_trait_methods)]
impl Task for TaskSpec {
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

    fn question(&self) -> Option<String> {
        self.question.clone()
    }

    fn good_class(&self) -> Option<String> {
        self.good_class.clone()
    }

    fn other_class(&self) -> Option<String> {
        self.other_class.clone()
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
