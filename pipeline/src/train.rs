//! A scorer from labelled rows.

use std::path::PathBuf;

use serde::Serialize;
use textassay_core::{Result, TaskKind, bail, ensure};

use crate::bootstrap::bootstrap;
use crate::findings::ClassFeatures;
use crate::fine_tune::Reference;
use crate::folds::{CrossValidation, Folds, TUNED, Validator, is_light};
use crate::recipe::{Override, Plan, Sources, TeacherPlan};
use crate::scorer::Scorer;
use crate::stages::task::{self, Assignment, TaskFacts};
use crate::stages::teacher;
use crate::store::folder;
use crate::{FineTuning, Host, Labelled, TaskChoice};

/// The folds of a backbone that is cross-validated unasked.
const DEFAULT_FOLDS: Folds = Folds::Count(5);

/// What `train` is asked to do.
pub struct TrainRequest {
    /// The labelled rows.
    pub reference: Labelled,
    /// The task.
    pub task: TaskChoice,
    /// A class to tell from all the others, which then count as one.
    pub against_rest: Option<String>,
    /// The folds to cross-validate on. Without any, a light backbone gets five, and any other has
    /// some rows held back.
    pub folds: Option<Folds>,
    /// Settings of the recipe `teacher`, in which the model is the teacher.
    pub overrides: Vec<Override>,
    /// The folder for the scorer: new, empty, or an earlier scorer's.
    pub save: PathBuf,
}

/// The account of a `train`.
#[derive(Clone, Debug, Serialize)]
pub struct TrainSummary {
    /// The task's name.
    pub task: String,
    /// Its classes.
    pub classes: Vec<String>,
    /// Its kind.
    pub kind: TaskKind,
    /// How training went.
    #[serde(flatten)]
    pub fine_tuning: FineTuning,
    /// How the model did on rows left out in turn, if they were.
    pub cross_validation: Option<CrossValidation>,
    /// What speaks most for each class, if the backbone can tell.
    pub strongest_features: Vec<ClassFeatures>,
    /// What the user should know, in sentences.
    pub warnings: Vec<String>,
}

/// Trains and calibrates a classifier, and saves it.
pub fn train(request: TrainRequest, host: &Host) -> Result<TrainSummary> {
    let mut task =
        task::settle(&request.task, Some(&request.reference), "teacher", &request.overrides, host)?;
    if let Some(class) = &request.against_rest {
        task = against_rest(task, class)?;
    }
    let sources = Sources { corpus: None, reference: Some(&request.reference) };
    let mut plan = Plan::new("teacher", &request.overrides, &task, sources, host)?;
    Scorer::check_replaceable(&request.save)?;
    folder::check_writable(&request.save)?;
    teacher::pin_revisions(&mut plan, &task.facts, host)?;
    let (scorer, fine_tuning, cross_validation) = fit(&request, &plan, &task, sources, host)?;
    fine_tuning.warn_if_weak(host);
    let strongest_features = scorer.strongest_features()?;
    // Training is long enough for something to have been put there since.
    Scorer::check_replaceable(&request.save)?;
    scorer.save(&request.save)?;
    Ok(TrainSummary {
        task: task.facts.name,
        classes: task.facts.classes,
        kind: task.facts.kind,
        fine_tuning,
        cross_validation,
        strongest_features,
        warnings: host.take_warnings(),
    })
}

fn fit(
    request: &TrainRequest,
    Plan { teacher, recipe, .. }: &Plan,
    task: &Assignment,
    sources: Sources,
    host: &Host,
) -> Result<(Scorer, FineTuning, Option<CrossValidation>)> {
    let is_set = |option: &str| {
        let keys = [format!("teacher.{option}"), format!("every.{option}")];
        request.overrides.iter().flat_map(|setting| &setting.keys).any(|key| keys.contains(key))
    };
    let (is_asked, holds_back) = (request.folds.is_some(), is_set("held_back"));
    ensure!(!(is_asked && holds_back), "--folds learns from every row; leave out `held_back`");
    let learner = match teacher {
        TeacherPlan::Bootstrapped(learner) if !is_asked => {
            let (scorer, fine_tuning) = bootstrap(learner, task, sources, recipe.seed, host)?;
            return Ok((scorer, fine_tuning, None));
        }
        TeacherPlan::FineTuned(learner, _) | TeacherPlan::Bootstrapped(learner) => learner,
        TeacherPlan::Checkpoint(..) | TeacherPlan::Scorer(..) => {
            bail!("there is no model to train")
        }
    };
    let reference = Reference::read(&request.reference, &task.facts, host)?;
    if is_asked || is_light(learner) && !holds_back {
        let folds = request.folds.unwrap_or(DEFAULT_FOLDS);
        let validator = Validator::new(&reference, folds, &task.facts, recipe.seed, host);
        if is_asked || validator.has_enough() {
            let (scorer, fine_tuning, validation) = validator.train(learner, !is_set(TUNED))?;
            return Ok((scorer, fine_tuning, Some(validation)));
        }
    }
    let (scorer, fine_tuning) = reference.hold_back(learner, &task.facts, recipe, host)?;
    Ok((scorer, fine_tuning, None))
}

/// The task of telling `class` from the rest, whose names become spellings of `not <class>`. Its
/// score is the probability of `class`.
fn against_rest(mut task: Assignment, class: &str) -> Result<Assignment> {
    let facts = &task.facts;
    ensure!(facts.kind != TaskKind::Several, "--against-rest needs rows that have one class each");
    let classes = facts.class_list()?;
    let own = classes.require(class)?;
    let sides = vec![format!("not {}", facts.classes[own]), facts.classes[own].clone()];
    let spellings = facts.classes.iter().chain(facts.aliases.keys());
    let side = |name: &String| sides[usize::from(classes.find(name) == Some(own))].clone();
    let aliases = spellings.filter(|name| !sides.contains(name)).map(|n| (n.clone(), side(n)));
    task.facts = TaskFacts {
        aliases: aliases.collect(),
        good: Some(sides[1].clone()),
        classes: sides,
        kind: TaskKind::One,
        ..task.facts
    };
    task.descriptions.retain(|name, _| classes.find(name) == Some(own));
    Ok(task)
}
