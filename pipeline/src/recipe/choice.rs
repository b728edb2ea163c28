//! The task of a run that tells none, and the recipe for classes that a head ships for.

use textassay_core::{NOT_MENTIONED, Result, TaskKind, TaskSpec, TeacherSource};
use textassay_corpus::Labelled;
use textassay_tasks::defaults::{self, ADVISER, ADVISER_LANGUAGES, TASK, TASK_WITH_NEUTRAL};
use textassay_tasks::known_model;

use crate::model::task::find;
use crate::recipe::sections::Recipe;
use crate::runtime::Runtime;
use crate::setting::{Setting, is_set};
use crate::training::data::Data;

/// Above this share in its languages, the best model leads. A multilingual one would lose more on
/// those rows than it gains on the rest.
const MOSTLY: f64 = 0.9;

pub fn sets_adviser(settings: &[Setting]) -> bool {
    settings.iter().any(|setting| setting.key.starts_with("adviser."))
}

pub fn is_multilingual(data: &Data) -> Result<bool> {
    Ok(!data.is_in(&ADVISER_LANGUAGES)? && data.share_in(&ADVISER_LANGUAGES)? <= MOSTLY)
}

/// Whether the task's own teacher is the model that needs a budget.
pub fn has_costly_teacher(task: &TaskSpec) -> bool {
    matches!(&task.teacher, Some(TeacherSource::Model(name)) if name == ADVISER)
}

pub fn has_shipped_head(task: &TaskSpec) -> bool {
    known_model(ADVISER).is_some_and(|known| known.positions_for(task).is_some())
}

/// Whether the task is the sentiment towards each row's pair, in the language of the backbone for that.
pub fn is_about_aspects(task: &TaskSpec, data: &Data, runtime: &Runtime) -> Result<bool> {
    let backbone = runtime.registry.backbones.find(defaults::ASPECT_BACKBONE);
    let texts = data.corpus.or(data.reference.map(|labelled| &labelled.texts));
    Ok(texts.is_some_and(|texts| texts.has_pair())
        && backbone.is_some_and(|it| it.capabilities.knows(task))
        // With labels in another language, a transformer is fine-tuned.
        && (data.reference.is_none() || !is_multilingual(data)?))
}

/// The recipe for a run with neither a teacher nor labels of the user's.
pub fn without_labels(task: &TaskSpec, data: &Data, settings: &[Setting]) -> Result<&'static str> {
    Ok(if has_shipped_head(task) && is_multilingual(data)? {
        defaults::MULTILINGUAL_RECIPE
    } else if sets_adviser(settings) && !has_costly_teacher(task) {
        defaults::ADVISED_RECIPE
    } else {
        defaults::ZERO_SHOT_RECIPE
    })
}

/// The recipe that labels are added to, for classes that a head ships for.
pub fn with_labels(data: &Data, settings: &[Setting]) -> Result<&'static str> {
    Ok(match (is_multilingual(data)?, sets_adviser(settings)) {
        (true, _) => defaults::MULTILINGUAL_RECIPE,
        (false, true) => defaults::ADVISED_RECIPE,
        (false, false) => defaults::ZERO_SHOT_RECIPE,
    })
}

/// The task of a run that names none, and whose teacher and reference set tell none. It has a neutral
/// class, unless the run names something that was made for two classes.
pub fn implied_task(
    recipe: Option<&Recipe>,
    settings: &[Setting],
    (data, calibrate): (&Data, Option<&Labelled>),
    runtime: &Runtime,
) -> Result<TaskSpec> {
    let two = find(TASK, runtime)?;
    let name = match recipe {
        Some(recipe) => recipe.task.as_deref(),
        None if is_set(settings, "teacher.model") => None,
        None if sets_adviser(settings) && !is_multilingual(data)? => None,
        None => Some(TASK_WITH_NEUTRAL),
    };
    if name != Some(TASK_WITH_NEUTRAL) {
        return name.map_or(Ok(two), |name| find(name, runtime));
    }
    let classes = two.class_list()?;
    let labels = calibrate.map(|rows| rows.class_names(TaskKind::One)).transpose()?;
    if labels.is_some_and(|labels| labels.iter().all(|label| classes.read(label).is_ok())) {
        return Ok(two);
    }
    Ok(TaskSpec { name: two.name, ..find(TASK_WITH_NEUTRAL, runtime)? })
}

/// What a run's saved recipe says of its task, so that it can be repeated with no task named.
pub fn recorded_task(task: &TaskSpec, recipe: Recipe, runtime: &Runtime) -> Result<Option<String>> {
    let own = task.classes.iter().filter(|class| *class != NOT_MENTIONED);
    if own.eq(&find(TASK_WITH_NEUTRAL, runtime)?.classes) {
        return Ok(Some(TASK_WITH_NEUTRAL.to_owned()));
    }
    Ok(recipe.task.filter(|name| name != TASK_WITH_NEUTRAL))
}
