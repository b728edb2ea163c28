//! Stage 2: a teacher, from a finished model, from a reference set, or from the names of the classes.

use std::collections::BTreeMap;

use textassay_core::{ErrorContext, Options, PROMPTED_BACKBONE, Result, Start, ensure, names};

use super::numbered;
use super::task::{Assignment, TaskFacts};
use crate::bootstrap::bootstrap;
use crate::fine_tune::fine_tune;
use crate::learner::Learner;
use crate::model::{Usage, revision};
use crate::recipe::{Plan, Recipe, Sources, TeacherPlan};
use crate::scorer::{Card, Member, Mix, Scorer, reorder};
use crate::store::{attempt, digest, folder};
use crate::{FineTuning, Host, Labelled};

pub struct Teacher {
    pub scorer: Scorer,
    /// A digest of all that its logits depend on.
    pub digest: String,
    pub fine_tuning: Option<FineTuning>,
}

/// Finds every model that the run starts from, so that a wrong name or option fails before the long stages,
/// and notes in the recipe which weights each name stands for.
pub fn pin_revisions(plan: &mut Plan, task: &TaskFacts, host: &Host) -> Result<()> {
    let mut revisions = BTreeMap::new();
    revisions.extend(match &plan.teacher {
        TeacherPlan::Checkpoint(name, _) => Some((name.clone(), revision(name, host)?)),
        TeacherPlan::Scorer(folder, card) => {
            Some((folder.display().to_string(), Scorer::digest(card, folder)?))
        }
        TeacherPlan::FineTuned(learner, _) | TeacherPlan::Bootstrapped(learner) => {
            learner.revision(host)?
        }
    });
    if let Some(model) = plan.adviser.as_ref().map(|adviser| &adviser.settings.model) {
        revisions.insert(model.clone(), revision(model, host)?);
    }
    for round in &plan.rounds {
        revisions.extend(round.learner.revision(host)?);
        round.learner.untrained("student", task, 0, host)?;
    }
    for (model, found) in &revisions {
        if let Some(recorded) =
            plan.recipe.revisions.get(model).filter(|&recorded| recorded != found)
        {
            host.warn(format!(
                "the recipe records {model} at revision {recorded}, but this run used {found}"
            ));
        }
    }
    plan.recipe.revisions = revisions;
    Ok(())
}

pub fn obtain(
    plan: &Plan,
    assignment: &Assignment,
    sources: Sources,
    host: &Host,
) -> Result<Teacher> {
    let (recipe, task) = (&plan.recipe, &assignment.facts);
    let finished = |scorer: Scorer, source: &str| {
        let digest = digest::of_value(&(recipe.revisions.get(source), &scorer.card))?;
        Ok::<_, textassay_core::Error>(Teacher { scorer, digest, fine_tuning: None })
    };
    let mut teacher = match &plan.teacher {
        TeacherPlan::Checkpoint(name, usage) => {
            let (options, labels) = (&recipe.teacher.options, recipe.teacher.classes.as_ref());
            finished(open_checkpoint("teacher", name, usage, options, labels, task, host)?, name)?
        }
        TeacherPlan::Scorer(folder, card) => {
            let mut scorer = Scorer::load(Card::clone(card), folder, host)?;
            for (number, member) in (1..).zip(&mut scorer.card.members) {
                member.folder = numbered("teacher", number);
            }
            finished(scorer, &folder.display().to_string())?
        }
        TeacherPlan::Bootstrapped(learner) => {
            let (scorer, report) = bootstrap(learner, assignment, sources, recipe.seed, host)?;
            let reference = sources.reference.map(Labelled::digest).transpose()?;
            let inputs = (
                learner.digest(host)?,
                reference,
                &assignment.descriptions,
                recipe.seed,
                &scorer.card,
            );
            Teacher {
                digest: digest::of_value(&inputs)?,
                scorer,
                fine_tuning: sources.reference.map(|_| report),
            }
        }
        TeacherPlan::FineTuned(learner, set) => {
            let fetched = set.as_ref().map(|set| Labelled::fetch(set, host)).transpose()?;
            let reference =
                fetched.as_ref().or(sources.reference).context("there is no reference set")?;
            fine_tune_once(learner, reference, task, recipe, host)?
        }
    };
    teacher.fine_tuning.iter().for_each(|report| report.warn_if_weak(host));
    if !recipe.calibrated {
        teacher.scorer.card.uncalibrate();
    }
    Ok(teacher)
}

/// A scorer of the one checkpoint `name`. `labels` say what its outputs stand for, in place of its
/// own names for them.
pub fn open_checkpoint(
    role: &str,
    name: &str,
    usage: &Usage,
    options: &Options,
    labels: Option<&Vec<String>>,
    task: &TaskFacts,
    host: &Host,
) -> Result<Scorer> {
    let (entry, classes) = (host.registry.backbones.get(usage.backbone)?, task.class_list()?);
    let start = if usage.backbone == PROMPTED_BACKBONE {
        let checkpoint = Some(name.to_owned());
        Start::Untrained { classes: task.classes.clone(), checkpoint, seed: 0 }
    } else {
        Start::Checkpoint(name.to_owned())
    };
    let backbone = entry.build(options, &start, &host.context)?;
    let (own, wanted) = (backbone.classes(), task.classes.len());
    ensure!(
        own.len() == wanted,
        "`{name}` has {} classes ({}), and the task `{}` has {wanted} ({})",
        own.len(),
        names::list(&own),
        task.name,
        names::list(&task.classes)
    );
    task.check_kind(usage.kind).with_context(|| {
        format!("`{name}` cannot be used, by the `problem_type` in its config.json")
    })?;
    let (is_renamed, labels) = (labels.is_some(), labels.unwrap_or(&own));
    ensure!(
        classes.positions_in(labels).is_some(),
        "the classes of `{name}` ({}) are not those of the task `{}` ({}); {}",
        names::list(labels),
        task.name,
        names::list(&task.classes),
        match role {
            "teacher" =>
                "say what its outputs mean, in its order, with --set teacher.classes=[A,B]",
            _ => "give its names as aliases in a task file",
        }
    );
    let member = Member {
        folder: role.to_owned(),
        backbone: usage.backbone.to_owned(),
        options: options.clone(),
        classes: labels
            .iter()
            .map(|label| Ok(task.classes[classes.require(label)?].clone()))
            .collect::<Result<_>>()?,
        mix: Mix::ONLY,
    };
    let mut scorer = Scorer::of(task, member, backbone)?;

    // The hub also answers to an id without its owner.
    let is_named =
        |model: &str| model == name || model.split_once('/').is_some_and(|(_, bare)| bare == name);
    let known = host
        .teachers
        .iter()
        .find(|known| is_named(&known.model) && !std::path::Path::new(name).is_dir());
    if let Some(known) = known {
        scorer.card.languages = known.languages.clone();
        // What a prompted model answers depends on every word of the question.
        let is_reworded = usage.backbone == PROMPTED_BACKBONE
            && (task.classes != known.classes
                || options.get("question") != entry.options(&Options::new())?.get("question"));
        if let Some(positions) =
            classes.positions_in(&known.classes).filter(|_| !is_renamed && !is_reworded)
        {
            reorder(scorer.card.calibration.insert(known.calibration.clone()), &positions);
            scorer.card.weigh_held_back();
        }
    }
    Ok(scorer)
}

/// Fine-tunes, unless the host's cache has the very same teacher.
fn fine_tune_once(
    learner: &Learner,
    reference: &Labelled,
    task: &TaskFacts,
    recipe: &Recipe,
    host: &Host,
) -> Result<Teacher> {
    const REPORT: &str = "fine-tuning.json";
    let settings = (task, recipe.seed, recipe.teacher.held_back);
    let digest =
        digest::of_value(&(host.program()?, learner.digest(host)?, reference.digest()?, settings))?;
    let cached = host.cache.as_ref().map(|cache| cache.join("teachers").join(&digest));
    let (scorer, report) = match &cached {
        Some(cached) if Scorer::is_in(cached) => {
            host.progress
                .say(&format!("teacher: fine-tuned earlier, and kept in {}", cached.display()));
            (
                Scorer::load(Card::read(cached)?, cached, host)?,
                folder::read_json(&cached.join(REPORT))?,
            )
        }
        _ => attempt("teacher", cached.as_deref(), host, || {
            fine_tune(learner, reference, task, recipe, host)
        })?,
    };
    if let Some(cached) = cached.filter(|cached| !Scorer::is_in(cached)) {
        let kept = folder::replace(&cached, |new| {
            scorer.save_into(new)?;
            folder::write_json(&new.join(REPORT), &report)
        });
        // The run has its teacher, and need not fail for want of a cache.
        kept.unwrap_or_else(|error| host.warn(format!("the teacher was not cached: {error:#}")));
    }
    Ok(Teacher { scorer, digest, fine_tuning: Some(report) })
}
