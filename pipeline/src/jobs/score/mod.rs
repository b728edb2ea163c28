//! A model adapted to a corpus, and its answer for every row.

mod by_aspect;
pub mod options;

use textassay_core::{ErrorContext, ErrorKind, OrKind, Result};
use textassay_corpus::{Destination, Labelled, Outcome, Output, Rows, Table, Texts};
use textassay_disk::RunFolder;
use textassay_tasks::defaults::LARGE_CORPUS_RECIPE;

use crate::cache::Stages;
use crate::findings::Collector;
use crate::fit::ensemble::Ensemble;
use crate::fit::inputs::Inputs;
use crate::fit::source::Provenance;
use crate::fit::{Reports, fit, trial};
use crate::job::Job;
use crate::jobs::ask::Answers;
use crate::jobs::output::{self, Writer};
use crate::jobs::recalibrate::{recalibrate, unseen_labels};
use crate::jobs::score::options::ScoreOptions;
use crate::jobs::summary::{AdviserSummary, StudentSummary, Summary};
use crate::model::Model;
use crate::model::predictor::Prediction;
use crate::recipe::plan::Plan;
use crate::recipe::sections::Recipe;
use crate::runtime::Runtime;
use crate::step::{Gate, Source};
use crate::training::data::Data;

/// More text than this takes a large model hours on a laptop.
const HOURS_OF_TEXT: u64 = 200 << 20;

/// What [`score`] returns.
pub struct Scored {
    /// The rows with their new columns, if their destination was memory. Otherwise it is empty.
    pub rows: Table,
    /// The counts, and what each model did.
    pub summary: Summary,
    /// The adapted model, ready for more rows.
    pub model: Model,
}

/// Adapts a model to the rows, and gives each a label, a confidence and a score.
pub fn score(rows: impl Rows, options: &ScoreOptions, runtime: &Runtime) -> Result<Scored> {
    let recipe =
        options.recipe.as_deref().map(Recipe::load).transpose().or_kind(ErrorKind::Usage)?;
    let pinned = recipe.as_ref().filter(|it| !it.revisions.is_empty()).map(|it| it.pin(runtime));
    Job::run(&rows, pinned.as_ref().unwrap_or(runtime), |corpus, job| {
        let texts = &Texts::new(corpus, &options.columns, &[])?;
        job.introduce(texts)?;
        let may_be_repeated = options.run.is_some() || options.reference.is_some();
        let runtime = if may_be_repeated { &job.keeping_vectors(texts)? } else { &**job };
        let run = if options.aspects.is_empty() { run } else { by_aspect::run };
        job.with(runtime, |job| run(texts, options, recipe, job))
    })
}

/// `named` is the recipe that the options name.
fn run(texts: &Texts, options: &ScoreOptions, named: Option<Recipe>, job: &Job) -> Result<Scored> {
    let given = options.labelled(&options.reference, texts, job).context("`reference=`")?;
    let calibrate = options.labelled(&options.calibrate, texts, job).context("`calibrate=`")?;
    let data = &Data::new(Some(texts), given.as_ref());
    let task =
        options.task(named.as_ref(), data, calibrate.as_ref(), job).or_kind(ErrorKind::Usage)?;
    let labeller = options.labeller(&task, job).or_kind(ErrorKind::Usage)?;
    // A wrong setting or a model that is out of reach must not wait until an LLM has been paid.
    let expected = labeller.as_ref().map(|it| it.expected(texts, &task)).transpose()?;
    let planned = expected.as_ref().map(|it| Data::new(Some(texts), Some(it)));
    let (name, Plan { recipe, steps }) = options
        .plan(named, &task, planned.as_ref().unwrap_or(data), job)
        .or_kind(ErrorKind::Usage)?;
    options.check_spares_files_of(&steps)?;
    let columns = output::columns(&task, &options.prefix, options.explain);
    let output = Output::create(&texts.corpus, &options.output, &columns)?;
    let labels =
        calibrate.as_ref().map(|rows| unseen_labels(rows, data, &task, job)).transpose()?;
    let mut folder =
        options.run.as_deref().map(RunFolder::open).transpose().or_kind(ErrorKind::Usage)?;
    let is_light = matches!(steps[0].source, Source::Corpus(_));
    if !is_light && texts.bytes() > HOURS_OF_TEXT && matches!(steps[0].reads, Gate::All) {
        job.say(&format!("the teacher may take hours over this much text; with `recipe={LARGE_CORPUS_RECIPE}` it reads under a third"));
    }
    job.lap("task");

    let answers = labeller
        .map(|it| it.label(texts, [given.as_ref(), calibrate.as_ref()], &task, recipe.seed, job))
        .transpose()?;
    let with_answers = answers.as_ref().map(|it| Data::new(Some(texts), Some(&it.labelled)));
    let data = with_answers.as_ref().unwrap_or(data);
    let (seed, revisions, is_calibrated) =
        (recipe.seed, &recipe.revisions, recipe.calibrated != Some(false));
    let stages = Stages::new(folder.as_ref().map(RunFolder::stages));
    if let Some(folder) = &folder {
        job.checkpoints.get_or_init(|| folder.stages().join("training"));
    }
    let inputs = Inputs { task: &task, texts, data, seed, revisions, is_calibrated, stages, job };
    let (mut ensemble, mut reports) = fit(&steps, &inputs)?;
    ensemble.model.config.takes_pair = Some(texts.has_pair());
    settle_accuracy(&mut ensemble, &mut reports, &inputs)?;
    if let Some((rows, set)) = labels.zip(calibrate.as_ref()) {
        recalibrate(&mut ensemble, rows, set, job)?;
    }
    let record = &mut ensemble.model.config.labelled;
    record.set_columns(texts);
    record.add_held_out(answers.iter().flat_map(Answers::random_rows));
    data.reference.map_or(Ok(()), |set| record.add_learned(set))?;
    let llm = answers.as_ref().map(|it| it.summary(&ensemble.model)).transpose()?;

    if let Some(folder) = &mut folder {
        folder.keep(|new| ensemble.model.save_into(new), recipe.to_toml()?)?;
        // Standard output replaces no rows, and its reader may leave before the last.
        if options.output == Destination::Stdout {
            folder.publish()?;
        }
    }
    let Outcome { rows, mut summary } =
        write(&ensemble, reports, (output, options.explain), &inputs)?;
    (summary.recipe, summary.llm) = (Some(name), llm);
    if let Some(folder) = folder {
        folder.finish(&summary, &inputs.stages.in_use.take())?;
    }
    Ok(Scored { rows, summary, model: ensemble.model })
}

/// Leaves one figure for the accuracy, from random rows. A teacher's own is dropped if the labels went on to
/// weigh more models, or if it is from rows that are not random.
fn settle_accuracy(ensemble: &mut Ensemble, reports: &mut Reports, inputs: &Inputs) -> Result<()> {
    let Some((Provenance::Taught(Some(teacher)), _)) = reports.first_mut() else { return Ok(()) };
    let is_chosen = !inputs.data.reference.map_or(Ok(true), Labelled::are_random)?;
    let is_weighed = ensemble.is_weighed_on_labels();
    if is_weighed || is_chosen {
        (teacher.held_back_accuracy, teacher.held_back_baseline) = (None, None);
    } else {
        teacher.warn_if_weak(inputs.job);
    }
    if is_chosen && !is_weighed {
        ensemble.model.config.measure(None);
    }
    Ok(())
}

/// Writes every row, and looks it over for the report.
fn write(
    ensemble: &Ensemble,
    reports: Reports,
    (output, explains): (Output, bool),
    inputs: &Inputs,
) -> Result<Outcome<Summary>> {
    let (Inputs { task, texts, job, .. }, config) = (inputs, &ensemble.model.config);
    let (mut writer, mut collector, rule) = (
        Writer::new(output, texts.corpus.len(), &ensemble.model, explains),
        Collector::new(task),
        config.decider(),
    );
    job.for_each_chunk("writing", texts, |chunk| {
        let span = chunk.start..chunk.start + chunk.rows.len();
        let first = ensemble
            .first
            .as_ref()
            .map(|(pass, rule)| pass.answers(span.clone()).map(|it| (it, rule)))
            .transpose()?;
        let mut predictions = Vec::new();
        for (at, (row, answer)) in
            chunk.rows.iter().zip(ensemble.pass()?.answers(span)?).enumerate()
        {
            let prediction = Prediction::new(row, &answer, task, &rule);
            if !prediction.is_blank() {
                let first = first.as_ref().filter(|(answers, _)| answers[at].was_read());
                let first =
                    first.map(|(answers, rule)| Prediction::new(row, &answers[at], task, rule));
                collector.add(chunk.start + at, row, &prediction, first);
            }
            predictions.push(prediction);
        }
        writer.write(&chunk, predictions)
    })?;
    let features = ensemble.model.strongest_features()?;
    // A model that had a trial remembers those rows.
    let outside = ensemble.model.shares_outside(|| Ok(trial::rows(texts, inputs.seed)?.1))?;
    let mut findings = collector.finish(features);
    if explains {
        findings.explain(&ensemble.model)?;
    }
    let Outcome { rows, mut summary } = writer.finish("writing", job)?;
    (summary.findings, summary.read_by_teacher, summary.outside_classes) =
        (findings, ensemble.read_by_first, outside);
    for (at, (provenance, contribution)) in reports.into_iter().enumerate() {
        match provenance {
            Provenance::Pretrained(model) => {
                summary.adviser = (at > 0).then_some(AdviserSummary { model, contribution })
            }
            Provenance::Taught(report) => summary.teacher = report,
            Provenance::Student(training, examples, selection) => {
                summary.findings.selection = selection;
                summary.students.push(StudentSummary { training, examples, contribution });
            }
        }
    }
    Ok(Outcome { rows, summary })
}
