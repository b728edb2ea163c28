//! Loading a model by its name.

use std::path::Path;

use serde::Deserialize;
use serde_json::json;
use textassay_core::{ErrorContext, ErrorKind, Options, OrKind, Result};
use textassay_tasks::defaults;

use crate::model::Model;
use crate::model::pretrained::Pretrained;
use crate::model::task::{self, TaskChoice};
use crate::runtime::Runtime;
use crate::setting::Setting;

/// How a [`Model`] is loaded.
#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    /// The task, which must have the model's classes unless it is a zero-shot one.
    pub task: TaskChoice,
    /// The numeric precision of transformers: `auto`, `f32` or `int8`.
    pub precision: Option<String>,
    /// Options of its backbones; `classes`, for what a checkpoint's outputs stand for; and
    /// `calibrated`, which can turn the temperature off.
    pub set: Vec<Setting>,
}

/// The settings, under the keys that they have in a recipe.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Sections {
    teacher: Options,
    every: Options,
    calibrated: Option<bool>,
}

impl Model {
    /// Loads a run (or the scored file beside it), a saved model, a checkpoint folder or a hub id.
    pub fn load(name: impl AsRef<Path>, runtime: &Runtime) -> Result<Self> {
        Self::load_with(name, &LoadOptions::default(), runtime)
    }

    /// The same, with options.
    pub fn load_with(
        name: impl AsRef<Path>,
        options: &LoadOptions,
        runtime: &Runtime,
    ) -> Result<Self> {
        let name = name.as_ref().to_string_lossy();
        runtime.install(|| load(&name, options, runtime)).or_kind(ErrorKind::Usage)
    }
}

fn load(name: &str, options: &LoadOptions, runtime: &Runtime) -> Result<Model> {
    let precision = Setting::of("precision", "every.precision", &options.precision);
    let settings: Vec<_> =
        precision.into_iter().chain(options.set.iter().map(Setting::for_teacher)).collect();
    let mut tree = Options::new();
    settings.iter().try_for_each(|setting| setting.apply(&mut tree))?;
    let Sections { teacher, every, calibrated } = Sections::deserialize(tree).context("`set=`")?;
    let classes =
        teacher.get("classes").map(Vec::deserialize).transpose().context("`set=classes`")?;

    let mut found = Pretrained::find(name, classes, runtime)?;
    let fallback = || task::find(defaults::TASK, runtime);
    let task = options.task.settle(None, Some(&found), &fallback, runtime)?;
    let known = found.configure(&task, [&teacher, &every], runtime)?;
    let mut used = Options::from_iter([
        ("every".to_owned(), json!(known)),
        ("teacher".to_owned(), json!(known)),
    ]);
    used.insert("calibrated".to_owned(), json!(calibrated));
    if let Some(classes) = found.classes() {
        used["teacher"]["classes"] = json!(classes);
    }
    settings.iter().try_for_each(|setting| setting.check_used(&used, "the model"))?;

    let mut model = found.load("teacher", &task, runtime)?;
    if calibrated == Some(false) {
        model.config.uncalibrate();
    }
    model.origin = Some(Box::new(move |runtime| found.revision(runtime)));
    Ok(model)
}
