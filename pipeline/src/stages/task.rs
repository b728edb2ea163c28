//! Stage 1: what is asked.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use textassay_core::{
    Classes, ErrorContext, Options, PROMPTED_BACKBONE, Preserves, Result, Start, Target, Task,
    TaskKind, TeacherSource, bail, ensure,
};

use crate::model::{Model, Usage};
use crate::recipe::{Recipe, Teacher};
use crate::scorer::{Card, Decision, Gold};
use crate::{Host, Labelled, Override};

/// How the user said what the task is.
pub enum TaskChoice {
    /// By name or by file.
    Named(Box<dyn Task>),
    /// By its classes, its kind, or both. Classes that are not listed are found as for `Default`.
    Own(Vec<String>, Option<TaskKind>),
    /// Not at all. The reference set's labels are the classes, or else those of the teacher that
    /// the user named. If there is neither, or the teacher's classes are this task's, it is this.
    Default(Box<dyn Task>),
}

/// What a finished model needs to know of its task.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskFacts {
    pub name: String,
    pub classes: Vec<String>,
    #[serde(default)]
    pub kind: TaskKind,
    pub aliases: BTreeMap<String, String>,
    pub good: Option<String>,
}

impl TaskFacts {
    /// The classes with their aliases, once all is found consistent.
    pub fn class_list(&self) -> Result<Classes> {
        ensure!(!self.name.trim().is_empty(), "the task has a blank name");
        let mut classes = Classes::new(self.classes.clone())?;
        self.aliases.iter().try_for_each(|(alias, class)| classes.add_alias(alias, class))?;
        self.good
            .as_ref()
            .map(|good| classes.require(good).context("the good class"))
            .transpose()?;
        Ok(classes)
    }

    /// Refuses a model of this `kind` if its logits mean something else than the task's must.
    pub fn check_kind(&self, kind: TaskKind) -> Result<()> {
        let [given, wanted] = [kind, self.kind].map(|kind| match kind {
            TaskKind::Several => "any number of classes",
            TaskKind::One | TaskKind::Ordered => "one class",
        });
        ensure!(given == wanted, "it gives a row {given}, and the task `{}` {wanted}", self.name);
        Ok(())
    }

    pub fn good_class(&self) -> Option<usize> {
        self.good.as_ref().and_then(|good| self.classes.iter().position(|class| class == good))
    }

    /// A row's quality.
    pub fn score(&self, decision: &Decision) -> f32 {
        self.good_class().map_or(decision.confidence, |good| decision.probabilities[good])
    }

    pub fn names(&self, label: &Gold) -> Vec<String> {
        label.iter().map(|&class| self.classes[class].clone()).collect()
    }

    /// What a backbone learns from a row that has this label.
    pub fn target(&self, label: &Gold) -> Target {
        if self.kind != TaskKind::Several {
            return Target::Class(label[0]);
        }
        Target::Several((0..self.classes.len()).map(|at| f32::from(label.contains(&at))).collect())
    }

    /// What a backbone learns from a row that has these probabilities.
    pub fn soft_target(&self, probabilities: Vec<f32>) -> Target {
        match self.kind {
            TaskKind::Several => Target::Several(probabilities),
            TaskKind::One | TaskKind::Ordered => Target::Distribution(probabilities),
        }
    }

    /// Spells the good class as the list does, and returns [`Self::class_list`].
    pub fn tidy(&mut self) -> Result<Classes> {
        let classes = self.class_list()?;
        self.good =
            self.good.take().and_then(|good| Some(self.classes[classes.find(&good)?].clone()));
        Ok(classes)
    }
}

/// A task, with what a run needs to find its teacher and augmenters.
pub struct Assignment {
    pub facts: TaskFacts,
    pub descriptions: BTreeMap<String, String>,
    pub teacher: Option<TeacherSource>,
    pub needs: Preserves,
    pub recipe: Option<String>,
    pub gpu_recipe: Option<String>,
}

/// A task that is no more than its classes and its kind.
struct Own(Vec<String>, TaskKind);

impl Task for Own {
    fn name(&self) -> String {
        "task".to_owned()
    }

    fn classes(&self) -> Vec<String> {
        self.0.clone()
    }

    fn kind(&self) -> TaskKind {
        self.1
    }
}

impl Assignment {
    pub fn of(task: &dyn Task) -> Result<Self> {
        let mut facts = TaskFacts {
            name: task.name(),
            classes: task.classes(),
            kind: task.kind(),
            aliases: task.aliases(),
            good: task.good_class(),
        };
        let descriptions = task.descriptions();
        let check = |classes: Classes| {
            descriptions.keys().try_for_each(|class| classes.require(class).map(drop))
        };
        facts.tidy().and_then(check).with_context(|| format!("task `{}`", facts.name))?;
        Ok(Self {
            facts,
            descriptions,
            teacher: task.teacher(),
            needs: task.needs(),
            recipe: task.recipe(),
            gpu_recipe: task.gpu_recipe(),
        })
    }

    /// Whether a bare model's task is this one. It goes by the classes' own names: a checkpoint
    /// whose classes are 0 and 1 may be about anything.
    fn covers(&self, bare: &TaskFacts) -> Result<bool> {
        let classes = Classes::new(self.facts.classes.clone())?;
        Ok(bare.kind == self.facts.kind && classes.positions_in(&bare.classes).is_some())
    }
}

/// `recipe` is looked at only for a teacher that it or `overrides` may name.
pub fn settle(
    choice: &TaskChoice,
    reference: Option<&Labelled>,
    recipe: &str,
    overrides: &[Override],
    host: &Host,
) -> Result<Assignment> {
    let (listed, kind, default) = match choice {
        TaskChoice::Named(task) => return Assignment::of(task.as_ref()),
        TaskChoice::Own(classes, kind) => {
            (Some(classes).filter(|all| !all.is_empty()), *kind, None)
        }
        TaskChoice::Default(task) => (None, None, Some(Assignment::of(task.as_ref())?)),
    };
    if let Some(reference) = reference {
        let kind = kind.map_or_else(|| reference.kind(), Ok)?;
        let classes = listed.cloned().map_or_else(|| reference.class_names(kind), Ok)?;
        return Assignment::of(&Own(classes, kind))
            .with_context(|| format!("the labels of {}", reference.texts.corpus.name()));
    }
    let taught = task_of_teacher(recipe, overrides, listed, host)?;
    match (listed, taught, default) {
        (Some(classes), taught, _) => {
            let kind = kind.or(taught.map(|(task, _)| task.facts.kind)).unwrap_or_default();
            Assignment::of(&Own(classes.clone(), kind))
        }
        (None, Some((taught, true)), Some(default)) if default.covers(&taught.facts)? => {
            Ok(default)
        }
        (None, Some((mut taught, _)), _) => {
            taught.facts.kind = kind.unwrap_or(taught.facts.kind);
            Ok(taught)
        }
        (None, None, Some(default)) => Ok(default),
        (None, None, None) => {
            bail!("--kind is for a task of your own; name its classes with --classes")
        }
    }
}

/// The task of the finished teacher that the settings name, if they name one, and whether it is
/// a bare checkpoint. That is opened only if no classes are `listed`.
fn task_of_teacher(
    recipe: &str,
    overrides: &[Override],
    listed: Option<&Vec<String>>,
    host: &Host,
) -> Result<Option<(Assignment, bool)>> {
    let is_teachers =
        |setting: &&Override| setting.keys.iter().all(|key| key.starts_with("teacher."));
    let overrides: Vec<Override> = overrides.iter().filter(is_teachers).cloned().collect();
    let Teacher { model: Some(teacher), classes, .. } = Recipe::load(recipe, &overrides)?.teacher
    else {
        return Ok(None);
    };
    Ok(Some(match Model::find(&teacher, host)? {
        Model::Registered(_) => return Ok(None),
        Model::Scorer(folder) => {
            let facts = Card::read(&folder)?.task;
            let task = match host.registry.tasks.find(&facts.name) {
                Some(entry) => entry.build(&Options::new(), &(), &host.context)?,
                None => Box::new(Own(facts.classes.clone(), facts.kind)),
            };
            (Assignment { facts, ..Assignment::of(task.as_ref())? }, false)
        }
        Model::Checkpoint(name) => {
            let Usage { backbone, kind } = Usage::of(&name, host)?;
            if backbone == PROMPTED_BACKBONE {
                return Ok(None);
            }
            let entry = host.registry.backbones.get(backbone)?;
            let open = || entry.build(&Options::new(), &Start::Checkpoint(name), &host.context);
            let classes = classes.or(listed.cloned());
            let classes = classes.map_or_else(|| open().map(|model| model.classes()), Ok)?;
            (Assignment::of(&Own(classes, kind))?, true)
        }
    }))
}
