//! A `score` that asks one finished model about several aspects of every row.

use textassay_core::{ErrorKind, NOT_MENTIONED, OrKind, Result, TaskSpec, bail, ensure};
use textassay_corpus::{Outcome, Output, Texts};
use textassay_disk::RunFolder;
use textassay_tasks::defaults::{ASPECT_BACKBONE, ASPECT_RECIPE};

use crate::job::Job;
use crate::jobs::predict::{self, PredictOptions};
use crate::jobs::score::Scored;
use crate::jobs::score::options::ScoreOptions;
use crate::jobs::{ask, aspects, output};
use crate::model::Model;
use crate::recipe::plan::Plan;
use crate::recipe::sections::Recipe;
use crate::step::{Source, Step};
use crate::training::data::Data;

const ONE_MODEL: &str = "`aspects=` asks one finished model, and trains none; to learn from labels, run `train` with `pair=`, and give that model as `teacher=`";

pub fn run(
    texts: &Texts,
    options: &ScoreOptions,
    named: Option<Recipe>,
    job: &Job,
) -> Result<Scored> {
    let aspects = aspects::checked(&options.aspects, texts.has_pair())?;
    let (name, recipe, mut model) =
        prepare(texts, options, &aspects, named, job).or_kind(ErrorKind::Usage)?;
    model.config.check_pair(true)?;
    aspects::warn_unless_of_pairs(&model, job);
    if recipe.calibrated == Some(false) {
        model.config.uncalibrate();
    }
    (model.config.takes_pair, model.config.aspects) = (Some(true), aspects);
    job.lap("teacher");
    let mut folder =
        options.run.as_deref().map(RunFolder::open).transpose().or_kind(ErrorKind::Usage)?;
    if let Some(folder) = &mut folder {
        folder.keep(|new| model.save_into(new), recipe.to_toml()?)?;
    }
    let reading = PredictOptions {
        output: options.output.clone(),
        prefix: options.prefix.clone(),
        explain: options.explain,
        ..PredictOptions::default()
    };
    let Outcome { rows, mut summary } = predict::run(texts, &model, &reading, job)?;
    summary.recipe = Some(name);
    folder.map_or(Ok(()), |folder| folder.finish(&summary, &[]))?;
    Ok(Scored { rows, summary, model })
}

/// The recipe's name, its settings and its model.
fn prepare(
    texts: &Texts,
    options: &ScoreOptions,
    aspects: &[String],
    named: Option<Recipe>,
    job: &Job,
) -> Result<(String, Recipe, Model)> {
    let has_labels = options.reference.is_some() || options.calibrate.is_some();
    ensure!(!has_labels && ask::llm_name(&options.teacher).is_none(), ONE_MODEL);
    let recipe = named.map_or_else(|| Recipe::load(ASPECT_RECIPE), Ok)?;
    let name = options.recipe.as_deref().unwrap_or(ASPECT_RECIPE).to_owned();
    let options = ScoreOptions { recipe: Some(name), ..options.clone() };
    let data = &Data::new(Some(texts), None);
    let mut task = options.task(Some(&recipe), data, None, job)?;
    let is_usual = options.teacher.as_ref().or(recipe.teacher.model.as_ref());
    if is_usual.is_some_and(|it| it == ASPECT_BACKBONE)
        && task.class_list()?.find(NOT_MENTIONED).is_none()
    {
        task.classes.push(NOT_MENTIONED.to_owned());
    }
    let task = TaskSpec::checked(task)?;
    let (name, Plan { recipe, steps }) = options.plan(Some(recipe), &task, data, job)?;
    let [Step { source: Source::Pretrained(found), .. }] = &steps[..] else { bail!(ONE_MODEL) };
    ensure!(found.first_window.is_none(), "`teacher.first_window` cannot be given with `aspects=`");
    // A wrong output must not wait for a download.
    let columns = output::columns_by_aspect(&task, aspects, &options.prefix, options.explain);
    Output::create(&texts.corpus, &options.output, &columns)?;
    Ok((name, recipe, found.load("teacher", &task, job)?))
}
