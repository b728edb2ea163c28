//! Which recipe a job follows, and the check that it uses every setting.

use std::collections::BTreeMap;

use textassay_core::options::{self, Value};
use textassay_core::{
    ErrorContext, Options, Result, TaskKind, TaskSpec, TeacherSource, bail, ensure,
};
use textassay_tasks::defaults::{self, Teacher};

use crate::job::Job;
use crate::recipe::planner::Planner;
use crate::recipe::sections::{Recipe, Round, built_in_recipes};
use crate::recipe::spelling;
use crate::recipe::{budget, choice};
use crate::setting::{Setting, is_set};
use crate::step::{Source, Step};
use crate::training::data::Data;
use crate::training::learner::{Learner, LossChoice};
use crate::training::selection::Rule;

/// The settings that spare a teacher, whichever it is.
const SPARING: [&str; 3] = ["teacher.max_tokens", "teacher.rounds", "teacher.first_window"];

/// What a job will do.
pub struct Plan {
    /// Every setting that is used, defaults included, and no other.
    pub recipe: Recipe,
    pub steps: Vec<Step>,
}

/// What a plan is made for.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub settings: &'a [Setting],
    pub task: &'a TaskSpec,
    pub data: &'a Data<'a>,
    pub job: &'a Job<'a>,
}

impl<'a> Request<'a> {
    fn planner(self, given: Recipe) -> Planner<'a> {
        Planner::new(given, self.task, self.data, self.job)
    }

    /// Whether the adviser can read the rows and the classes' names.
    pub fn suits_adviser(self) -> Result<bool> {
        let task = &TaskSpec { descriptions: Default::default(), ..self.task.clone() };
        let data = &Data::new(self.data.corpus, None);
        Planner::new(Recipe::default(), task, data, self.job).names_suit_adviser()
    }

    /// What learns from `start` under these `options`, outside any recipe.
    pub fn learner(
        self,
        start: &str,
        encoder: &Option<String>,
        options: &Options,
    ) -> Result<Learner> {
        let recipe = Recipe { encoder: encoder.clone(), ..Recipe::default() };
        self.planner(recipe).learner(start, options, &LossChoice::default())
    }

    /// The name and the sections of the recipe for a run that names none.
    pub fn default_recipe(self) -> Result<(&'a str, Recipe)> {
        if self.adds_labels()? {
            return self.recipe_with_labels();
        }
        let name = self.default_name()?;
        let mut recipe = Recipe::load(name)?;
        if is_set(self.settings, "encoder") && recipe.teacher.model.is_some() {
            // The recipe has its own teacher, so the encoder is for a student.
            recipe.earlier.extend(Recipe::load(defaults::ENCODER_RECIPE)?.earlier);
        }
        if let Some(unused) = self.unused_by(&recipe)? {
            let mut round: Round = toml::from_str(defaults::ADDED_ROUND)?;
            if self.task.kind == TaskKind::Several {
                // Such rows are not divided into sure and unsure, and have no one class to flip.
                round.augment = round.augment.filter(|_| is_set(self.settings, "augment.with"));
                round
                    .augment
                    .iter_mut()
                    .for_each(|it| (it.all_rows, it.drop_flipped) = (true, 1.0));
                round.select.iter_mut().for_each(|select| select.rule = Rule::All);
            }
            ensure!(
                unused.key != "backbone" || !is_set(self.settings, "student.backbone"),
                "`backbone=` and `set=student.backbone` both name the student; give one"
            );
            recipe.add_round(round);
            self.job.say(&format!(
                "a student is added to the recipe `{name}`, to use {}",
                unused.label()
            ));
        }
        Ok((name, recipe))
    }

    /// Whether the user's labels are added to the models that need none. Otherwise they train a teacher
    /// in the place of those: where the user says how, or no frozen model sees what the task is about.
    fn adds_labels(self) -> Result<bool> {
        let Self { settings, task, data, .. } = self;
        let Some(reference) = data.reference else { return Ok(false) };
        let given = Recipe::default().with(settings.iter().filter(|it| it.key == "add_labels"))?;
        let has_teacher = is_set(settings, "teacher.model");
        let leaves_training = |setting: &Setting| match setting.key.split('.').next() {
            Some("seed" | "encoder" | "adviser") => true,
            Some("teacher") => has_teacher || SPARING.contains(&setting.key.as_str()),
            _ => setting.key == "every.precision",
        };
        let adapts = self.planner(Recipe::default()).adapting_teacher().is_some();
        let suits = settings.iter().all(leaves_training)
            && (adapts || !task.needs.grammar)
            && !reference.texts.has_pair()
            && (adapts || task.recipe.as_ref().is_none_or(|it| it == defaults::ZERO_SHOT_RECIPE));
        Ok(given.add_labels.unwrap_or(suits || has_teacher))
    }

    /// The models of the default recipe without labels, and students that learn from the labels.
    fn recipe_with_labels(self) -> Result<(&'a str, Recipe)> {
        let Self { settings, task, data, .. } = self;
        let has_teacher = is_set(settings, "teacher.model");
        let is_few_shot = !has_teacher && !matches!(task.teacher, Some(TeacherSource::Model(_)));
        let name = if choice::has_shipped_head(task)
            && (is_few_shot || !has_teacher && task.recipe.is_some())
        {
            choice::with_labels(data, settings)?
        } else if choice::sets_adviser(settings) || is_few_shot && self.suits_adviser()? {
            defaults::recipe(Teacher::ClassNames)
        } else {
            defaults::recipe(Teacher::FewShot)
        };
        let mut recipe = Recipe::load(name)?;
        let is_few_shot = is_few_shot && recipe.teacher.model.is_none();
        let for_budget =
            recipe.rounds().into_iter().take(recipe.teacher.max_tokens.is_some().into());
        (recipe.earlier, recipe.student) = (for_budget.collect(), None);
        recipe.add_labels = Some(true);
        let [mut encoder, words] = defaults::LABELLED_ROUNDS.map(toml::from_str::<Round>);
        let is_usual = !is_set(settings, "encoder") && data.is_in(&defaults::ADVISER_LANGUAGES)?;
        if let (Ok(round), false) = (&mut encoder, is_usual) {
            round.student.encoder = None;
        }
        // The teacher's own encoder would add nothing.
        if is_usual || !is_few_shot {
            recipe.add_round(encoder?);
        }
        recipe.add_round(words?);
        Ok((name, recipe))
    }

    fn default_name(self) -> Result<&'a str> {
        let Self { settings, task, data, job } = self;
        if choice::is_about_aspects(task, data, job)? {
            let has_own = data.reference.is_some() || is_set(settings, "teacher.model");
            return Ok(if has_own {
                defaults::recipe(Teacher::FewShot)
            } else {
                defaults::ASPECT_RECIPE
            });
        }
        let on_gpu = task.gpu_recipe.as_ref().filter(|_| job.context.device.is_gpu());
        let has_own_teacher = data.reference.is_some()
            || is_set(settings, "teacher.model")
            || is_set(settings, "encoder") && !choice::has_costly_teacher(task);
        let wants_adviser = choice::sets_adviser(settings);
        if let Some(name) = on_gpu.or(task.recipe.as_ref()) {
            return Ok(match (has_own_teacher, wants_adviser) {
                (true, false) => defaults::recipe_for_own_teacher(name),
                _ if name != defaults::ZERO_SHOT_RECIPE => name,
                (true, true) => defaults::ADVISED_RECIPE,
                (false, _) => choice::without_labels(task, data, settings)?,
            });
        }
        let planner = self.planner(Recipe::default().with(self.settings_without_rounds())?);
        if planner.teacher_source().is_some() || !planner.suits_few_shot()? {
            return Ok(defaults::recipe(Teacher::Trained));
        }
        if planner.has_only_names() && choice::has_shipped_head(task) {
            return choice::without_labels(task, data, settings);
        }
        let is_advised = wants_adviser || planner.names_suit_adviser()?;
        Ok(defaults::recipe(if is_advised { Teacher::ClassNames } else { Teacher::FewShot }))
    }

    /// For a look ahead, when it is not yet known how many rounds there are to be set.
    fn settings_without_rounds(self) -> impl Iterator<Item = &'a Setting> {
        self.settings.iter().filter(|setting| !setting.key.starts_with("earlier."))
    }

    /// The choice of augmenters or of a backbone, if no step of `recipe` would use it.
    fn unused_by(self, recipe: &Recipe) -> Result<Option<&'a Setting>> {
        let mut asked = self
            .settings
            .iter()
            .filter(|it| ["augment.with", "backbone"].contains(&it.key.as_str()))
            .peekable();
        if asked.peek().is_none() {
            return Ok(None);
        }
        let mut planner = self.planner(recipe.with(self.settings_without_rounds())?);
        planner.steps(false)?;
        let used = used_settings(&planner.used)?;
        Ok(asked.find(|setting| setting.check_used(&used, "").is_err()))
    }

    /// Lays the settings over `recipe`, which messages call `title`, and makes its steps.
    pub fn plan(self, recipe: &Recipe, title: &str) -> Result<Plan> {
        let Self { settings, task, job, .. } = self;
        ensure!(
            !settings.iter().any(|setting| setting.key.starts_with("long_texts")),
            "`long_texts` can be set only in a recipe's file; `set=teacher.max_tokens`, `teacher.rounds` and `earlier.0` change what it chose"
        );
        let given = budget::for_corpus(recipe, self.data.corpus)?.with(settings)?;
        (given.check_ranges().and_then(|()| spelling::check(&given, settings, &job.registry)))
            .context(title.to_owned())?;
        if task.kind == TaskKind::Several && !given.serves_several() {
            let mut suitable =
                Vec::from_iter(built_in_recipes()?.into_iter().map(|(name, _)| name));
            suitable.retain(|name| Recipe::load(name).is_ok_and(|it| it.serves_several()));
            bail!(
                "{title} takes every row to have one class, and the task `{}` gives it any number; use one of `{}`",
                task.name,
                suitable.join("`, `")
            );
        }
        let mut planner = self.planner(given);
        let steps = planner.steps(is_set(settings, "augment.with"))?;
        let Planner { used: mut recipe, warnings, notices, .. } = planner;
        ensure!(
            recipe.backbone.is_some() || recipe.student.is_none() || !is_set(settings, "backbone"),
            "{title} would ignore `backbone=`, since it names its own student; use `set=student.backbone=MODEL`"
        );
        let user = match steps[0].source {
            Source::FewShot(_) if !recipe.adds_labels() => format!(
                "with so few labels, the backbone is `{}` unless `backbone=` names another, and {title}",
                defaults::FEW_SHOT_BACKBONE
            ),
            _ => title.to_owned(),
        };
        let used = used_settings(&recipe)?;
        settings.iter().try_for_each(|setting| setting.check_used(&used, &user))?;
        warnings.iter().for_each(|warning| job.warn(warning));
        notices.iter().for_each(|notice| job.say(notice));
        recipe.revisions = revisions(&steps, &recipe.revisions, job)?;
        Ok(Plan { recipe, steps })
    }
}

/// Which weights each name stands for. It warns where those are not the `recorded` ones.
fn revisions(
    steps: &[Step],
    recorded: &BTreeMap<String, String>,
    job: &Job,
) -> Result<BTreeMap<String, String>> {
    let mut revisions = BTreeMap::new();
    for step in steps {
        revisions.extend(step.source.revision(job)?);
        if let Source::Student { augment: Some(augment), .. } = &step.source {
            revisions.extend(augment.revisions.clone());
        }
    }
    for (model, found) in &revisions {
        if let Some(recorded) = recorded.get(model).filter(|&recorded| recorded != found) {
            job.warn(format!(
                "the recipe records {model} at revision {recorded}, but this run used {found}"
            ));
        }
    }
    Ok(revisions)
}

/// A null among a component's options is a value. At the top, and as `select.share`, it means unused.
fn used_settings(recipe: &Recipe) -> Result<Options> {
    let mut used = options::write(recipe)?;
    used.retain(|_, value| !value.is_null());
    if let Some(Value::Object(select)) = used.get_mut("select") {
        select.retain(|key, value| key != "share" || !value.is_null());
    }
    Ok(used)
}

#[cfg(test)]
mod tests {
    use textassay_core::Device;

    use super::*;
    use crate::runtime::Runtime;

    fn default_on(device: Device, settings: &[Setting]) -> String {
        let plain = TaskSpec::new(vec!["a".to_owned(), "b".to_owned()], TaskKind::One);
        let task =
            TaskSpec { recipe: Some("small".into()), gpu_recipe: Some("large".into()), ..plain };
        let mut runtime = Runtime::new().unwrap();
        runtime.context.device = device;
        let name = Job::run(&["a row"], &runtime, |_, job| {
            Ok(Request { settings, task: &task, data: &Data::new(None, None), job }
                .default_name()?
                .to_owned())
        });
        name.unwrap()
    }

    #[test]
    fn the_default_recipe_follows_the_device_whatever_round_is_set() {
        let set = [Setting::new("earlier.0.student.c", 3)];
        assert_eq!(
            [Device::Cpu, Device::Cuda].map(|device| default_on(device, &set)),
            ["small", "large"]
        );
    }
}
