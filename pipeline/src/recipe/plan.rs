//! A recipe resolved against the task and the registry, before any model loads.

use std::path::PathBuf;

use textassay_core::names::suggest;
use textassay_core::options::Value;
use textassay_core::{
    Device, ErrorContext, Kind, Options, ReferenceSet, Result, Shelf, bail, ensure,
};

use super::planner::Planner;
use super::{Adviser, Augment, Blend, Override, Recipe, Select};
use crate::learner::Learner;
use crate::model::Usage;
use crate::scorer::Card;
use crate::stages::task::Assignment;
use crate::{Host, Labelled, Texts};

/// What a run will do.
pub struct Plan {
    /// Every setting that is used, defaults included, and no other.
    pub recipe: Recipe,
    pub teacher: TeacherPlan,
    pub adviser: Option<AdviserPlan>,
    pub rounds: Vec<RoundPlan>,
}

pub enum TeacherPlan {
    /// A Hugging Face classifier or instruction-tuned model, by folder or hub id.
    Checkpoint(String, Usage),
    /// A saved scorer, with its members' options as this run sets them.
    Scorer(PathBuf, Box<Card>),
    /// A model to fine-tune: on the task's reference set, or else on the user's.
    FineTuned(Box<Learner>, Option<ReferenceSet>),
    /// A model to raise from the names of the classes, a few labelled rows if any, and the corpus.
    Bootstrapped(Box<Learner>),
}

pub struct AdviserPlan {
    /// With all the options of its backbone.
    pub settings: Adviser,
    pub usage: Usage,
}

pub struct RoundPlan {
    pub select: Select,
    /// `None` if every row takes the teacher's label.
    pub augment: Option<Augment>,
    pub learner: Learner,
    /// `None` if the student is used alone.
    pub blend: Option<Blend>,
    pub is_cascade: bool,
}

/// The rows that a job has to learn from.
#[derive(Clone, Copy, Default)]
pub struct Sources<'a> {
    pub corpus: Option<&'a Texts>,
    pub reference: Option<&'a Labelled>,
}

impl Plan {
    /// The recipe for a run that names none.
    pub fn default_recipe<'a>(
        overrides: &[Override],
        task: &'a Assignment,
        sources: Sources,
        host: &Host,
    ) -> Result<&'a str> {
        let on_gpu = task
            .gpu_recipe
            .as_ref()
            .filter(|_| matches!(host.context.device, Device::Wgpu | Device::Cuda));
        let keys = || overrides.iter().flat_map(|setting| &setting.keys);
        let is_asked_for = keys().any(|key| key.starts_with("adviser."));
        let names_models = sources.reference.is_some()
            || keys().any(|key| ["teacher.model", "encoder"].contains(&key.as_str()));
        match on_gpu.or(task.recipe.as_ref()).map(String::as_str) {
            // The user's own teacher may well know the corpus better than an adviser does.
            Some("advised") if names_models && !is_asked_for => return Ok("balanced"),
            Some(name) => return Ok(name),
            None => {}
        }
        let fast = Recipe::load("fast", overrides)?;
        let has_teacher =
            sources.reference.is_none() && (fast.teacher.model.is_some() || task.teacher.is_some());
        let planner = Planner::new(&fast, task, sources, host);
        Ok(if has_teacher || !planner.suits_bootstrap()? {
            "fast"
        } else if is_asked_for || planner.names_suit_adviser()? {
            "advised"
        } else {
            "teacher"
        })
    }

    /// `name` is a built-in recipe or a file.
    pub fn new(
        name: &str,
        overrides: &[Override],
        task: &Assignment,
        sources: Sources,
        host: &Host,
    ) -> Result<Self> {
        let given = Recipe::load(name, overrides)?;
        let is_set =
            |key: &str| overrides.iter().any(|setting| setting.keys.iter().any(|set| set == key));
        check_spelling(&given, &is_set, host).with_context(|| format!("recipe `{name}`"))?;

        let mut planner = Planner::new(&given, task, sources, host);
        let teacher = planner.teacher()?;
        let rounds = planner.rounds(name, is_set("augment.with"))?;
        if let (TeacherPlan::FineTuned(learner, _) | TeacherPlan::Bootstrapped(learner), []) =
            (&teacher, &rounds[..])
        {
            planner.used.loss = Some(learner.loss.clone());
        }
        let adviser = planner.adviser(name)?;
        let recipe = planner.used;

        ensure!(
            recipe.backbone.is_some() || rounds.is_empty() || !is_set("backbone"),
            "the recipe `{name}` would ignore --backbone, since it names its own student; use --set student.backbone=MODEL"
        );
        let used = used_settings(&recipe)?;
        let user = match teacher {
            TeacherPlan::Bootstrapped(_) => format!(
                "with so few labels, the model is a frozen encoder unless --backbone names another, and the recipe `{name}`"
            ),
            _ => format!("the recipe `{name}`"),
        };
        overrides.iter().try_for_each(|setting| setting.check_used(&used, &user))?;
        Ok(Self { recipe, teacher, adviser, rounds })
    }
}

/// A null among a component's options is a value; among these keys, it means unused.
fn used_settings(recipe: &Recipe) -> Result<Options> {
    let mut used = recipe.tree()?;
    used.retain(|_, value| !value.is_null());
    for (section, key) in [
        ("teacher", "model"),
        ("teacher", "classes"),
        ("teacher", "held_back"),
        ("select", "share"),
    ] {
        if let Some(Value::Object(table)) = used.get_mut(section) {
            table.retain(|name, value| name != key || !value.is_null());
        }
    }
    Ok(used)
}

/// A recipe may hold options for another backbone or loss than the run ends up with, and those are
/// passed over. One that no component has is a mistake.
fn check_spelling(recipe: &Recipe, is_set: &dyn Fn(&str) -> bool, host: &Host) -> Result<()> {
    fn keys<K: Kind + ?Sized>(shelf: &Shelf<K>) -> Result<Vec<String>> {
        let defaults =
            shelf.iter().map(|entry| entry.options(&Options::new())).collect::<Result<Vec<_>>>()?;
        Ok(defaults.into_iter().flatten().map(|(key, _)| key).collect())
    }
    let (backbones, losses) = (keys(&host.registry.backbones)?, keys(&host.registry.losses)?);
    let augmenters = host.registry.augmenters.iter().map(|entry| entry.name.clone()).collect();
    let rounds = recipe.rounds();
    let mut sections = vec![
        ("teacher", &recipe.teacher.options, &backbones),
        ("every", &recipe.every, &backbones),
    ];
    sections.extend(recipe.adviser.iter().map(|it| ("adviser", &it.options, &backbones)));
    for round in &rounds {
        sections.push(("student", &round.student.options, &backbones));
        sections.extend(round.loss.as_ref().map(|loss| ("loss", &loss.options, &losses)));
        sections.extend(
            round.augment.as_ref().map(|augment| ("augment", &augment.options, &augmenters)),
        );
    }
    for (section, options, known) in sections {
        // What the user set is checked later against its own component, but an adviser may be skipped.
        let is_checked_later = |key| section != "adviser" && is_set(&format!("{section}.{key}"));
        if let Some(key) =
            options.keys().find(|key| !known.contains(key) && !is_checked_later(*key))
        {
            bail!("unknown key `{section}.{key}`; {}", suggest(key, known));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use textassay_core::{Context, Registry, Task};

    use super::*;

    struct Demanding;

    impl Task for Demanding {
        fn name(&self) -> String {
            "demanding".to_owned()
        }

        fn classes(&self) -> Vec<String> {
            vec!["a".to_owned(), "b".to_owned()]
        }

        fn recipe(&self) -> Option<String> {
            Some("fast".to_owned())
        }

        fn gpu_recipe(&self) -> Option<String> {
            Some("full".to_owned())
        }
    }

    #[test]
    fn a_setting_for_an_earlier_round_leaves_the_tasks_recipe_the_default() {
        let (task, set) = (Assignment::of(&Demanding).unwrap(), "earlier.0.student.c=3");
        let context = Context { device: Device::Cuda, ..Context::offline() };
        let (host, set) = (Host::new(Registry::default(), context), Override::parse(set).unwrap());
        assert_eq!(Plan::default_recipe(&[set], &task, Sources::default(), &host).unwrap(), "full");
    }

    #[test]
    fn the_default_recipe_follows_the_device() {
        let task = Assignment::of(&Demanding).unwrap();
        for (device, recipe) in [(Device::Cpu, "fast"), (Device::Cuda, "full")] {
            let host = Host::new(Registry::default(), Context { device, ..Context::offline() });
            assert_eq!(
                Plan::default_recipe(&[], &task, Sources::default(), &host).unwrap(),
                recipe
            );
        }
    }
}
