//! The six stages, a file each, and the function that runs them.

mod adviser;
mod first_pass;
mod forecast;
mod noise;
mod second_pass;
pub mod select;
mod sheet;
mod standing;
mod student;
pub mod task;
pub mod teacher;

use std::ops::Range;
use std::path::PathBuf;

use textassay_core::{ErrorContext, Result};

use crate::labelled::Labels;
use crate::recipe::{Override, Plan, Sources, WITHOUT_ADVISER};
use crate::scored::Sheet;
use crate::store::Run;
use crate::summary::Clock;
use crate::{Destination, Host, Labelled, Summary, Texts};
use standing::Standing;
use task::TaskChoice;

/// What `score` is asked to do.
pub struct ScoreRequest {
    /// The corpus.
    pub texts: Texts,
    /// The task.
    pub task: TaskChoice,
    /// Labelled rows to fine-tune the teacher on.
    pub reference: Option<Labelled>,
    /// Labelled rows to fit the final temperature on.
    pub calibrate: Option<Labelled>,
    /// A built-in recipe or a file, in place of the task's.
    pub recipe: Option<String>,
    /// Settings to lay over the recipe.
    pub overrides: Vec<Override>,
    /// Where the rows go.
    pub destination: Destination,
    /// The run folder; `None` keeps nothing.
    pub run: Option<PathBuf>,
    /// Makes the page that the run keeps as `report.html`.
    pub page: fn(&Summary) -> Result<String>,
}

/// How far `correlation` has crossed `range`, from 0 to 1.
fn earned(correlation: f64, range: Range<f64>) -> f32 {
    ((correlation - range.start) / (range.end - range.start)).clamp(0.0, 1.0) as f32
}

/// `teacher`, `teacher-2`, and so on.
fn numbered(role: &str, number: usize) -> String {
    if number == 1 { role.to_owned() } else { format!("{role}-{number}") }
}

/// Gives every row a label, a confidence and a score.
pub fn score(request: ScoreRequest, host: &Host) -> Result<Summary> {
    let ScoreRequest { texts, reference, calibrate, overrides, .. } = &request;
    let sources = Sources { corpus: Some(texts), reference: reference.as_ref() };
    let mut clock = Clock::start();

    let named = request.recipe.as_deref();
    let task = task::settle(
        &request.task,
        sources.reference,
        named.unwrap_or("teacher"),
        overrides,
        host,
    )?;
    let recipe = named.map_or_else(|| Plan::default_recipe(overrides, &task, sources, host), Ok)?;
    let mut plan = Plan::new(recipe, overrides, &task, sources, host)?;
    let sheet = Sheet::create(texts, None, &task.facts, &request.destination)?;
    let labels = calibrate
        .as_ref()
        .map(|rows| Labels::read(rows, sources.reference, &task.facts, host))
        .transpose()?;
    teacher::pin_revisions(&mut plan, &task.facts, host)?;
    let run = Run::open(request.run.as_deref())?;
    forecast::announce(&plan, &task.facts, texts, host)?;
    clock.lap("task");

    let mut teacher = teacher::obtain(&plan, &task, sources, host)?;
    let fine_tuning = teacher.fine_tuning.take();
    let open = |asked| adviser::open(asked, &task.facts, host);
    let second = plan.adviser.as_ref().map(open).transpose().context(WITHOUT_ADVISER)?;
    clock.lap("teacher");

    let mut standing = first_pass::run(teacher, &plan, texts, &run, host)?;
    clock.lap("first pass");

    let mut advice = None;
    if let Some((second, asked)) = second.zip(plan.adviser.as_ref()) {
        let settings = &asked.settings;
        advice = adviser::run(&mut standing, second, settings, &plan.recipe, texts, &run, host)?;
        if advice.is_some() {
            let blends = plan.rounds.iter_mut().flat_map(|round| &mut round.blend);
            blends.for_each(|blend| blend.weight *= settings.students);
        }
        clock.lap("second opinion");
    }

    let mut selection = None;
    for (number, round) in (1..).zip(&plan.rounds) {
        let (seed, role) = (plan.recipe.seed, numbered("student", number));
        let lessons = select::run(round, seed, &standing, texts, &run, host)?;
        clock.lap("select and augment");

        if let Some(mut lessons) = lessons {
            selection = Some(std::mem::take(&mut lessons.selection));
            let student =
                student::train(&role, &round.learner, lessons, &task.facts, seed, &run, host)?;
            clock.lap("student");

            second_pass::run(&mut standing, student, round, &plan.recipe, texts, &run, host)?;
        }
        first_pass::finish(&mut standing, None, texts, &run, host)?;
        clock.lap("second pass");
    }

    labels.map(|labels| labels.calibrate(&mut standing.scorer, host)).transpose()?;
    run.keep(&standing.scorer, &plan.recipe.to_toml()?)?;
    // Standard output replaces no rows, and its reader may leave before the last.
    if request.destination.path.is_none() {
        run.publish()?;
    }
    let (tally, findings) = sheet::write(&standing, selection, texts, sheet, host)?;
    clock.lap("writing");

    let summary = Summary {
        recipe: Some(recipe.to_owned()),
        teacher: fine_tuning,
        adviser: advice,
        read_by_teacher: standing.read_by_teacher,
        students: standing.students,
        findings,
        ..Summary::new(&standing.scorer.card, tally, clock, host)
    };
    run.finish(&summary, &(request.page)(&summary)?)?;
    Ok(summary)
}
