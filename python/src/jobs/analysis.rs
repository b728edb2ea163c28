//! The jobs that answer questions about rows.

use std::path::PathBuf;

use textassay::host::check_before_loading;
use textassay::pipeline::ModelConfig;
use textassay::report::profile::ProfileReport;
use textassay::{
    CleanOptions, Cleaned, ErrorContext, EvaluateOptions, FilterOptions, Keep, Outcome,
    ProfileOptions, QuantifyOptions, Result, SampleOptions, ScoredOptions, account, ensure, report,
};

use super::{Done, Job, Others, on_rows, page_file};
use crate::arguments::Arguments;
use crate::model::{Given, loaded};

pub fn clean(given: &Arguments) -> Job {
    given.need(&["task", "classes", "kind", "backbone", "max_tokens"], &["label"])?;
    let (usual, against, asked) =
        (CleanOptions::default(), Others::of(given, "against")?, given.get("report")?);
    let mut options = CleanOptions {
        columns: given.columns()?,
        against: Vec::new(),
        rules: given.each_parsed("rules")?,
        similar: given.get("similar")?,
        drop: given.each_parsed("drop")?,
        keep: given.each_parsed("keep")?,
        keep_all: given.is_on("keep_all")?,
        label: given.word("label")?,
        task: given.task()?,
        backbone: given.names("backbone")?.unwrap_or_default(),
        encoder: given.word("encoder")?,
        max_tokens: given.get("max_tokens")?.unwrap_or(usual.max_tokens),
        seed: given.get("seed")?.unwrap_or(usual.seed),
        output: given.output()?,
        removed: given.get("removed")?,
        prefix: given.word("prefix")?.unwrap_or(usual.prefix),
    };
    on_rows(given, given.worker()?, move |corpus, runtime| {
        options.against = against.each(runtime)?;
        let file = page_file(asked, &corpus, &options.against)?;
        let Cleaned { rows, removed, summary } = textassay::clean(corpus, &options, runtime)?;
        let removed_to = options.removed_to();
        let done = Done {
            removed: removed_to.is_some().then_some(removed),
            removed_file: removed_to.and_then(|it| it.path().map(PathBuf::from)),
            ..Done::new(&summary, vec![report::clean::text(&summary)])?
        };
        done.with_rows(rows).with_page(&report::clean::page(&summary)?, file)
    })
}

pub fn filter(given: &Arguments) -> Job {
    given.excludes("top", &["min"])?;
    given.excludes("class", &["by"])?;
    let keep = given.parsed("top")?.map(Keep::Top).or(given.get("min")?.map(Keep::Min));
    let options = FilterOptions {
        keep: keep.context("say which rows to keep, with `top=` or `min=`")?,
        class: given.word("class")?,
        by: given.word("by")?,
        rejected: given.get("rejected")?,
        prefix: given.word("prefix")?,
        output: given.output()?,
    };
    on_rows(given, given.worker()?, move |corpus, runtime| {
        let Outcome { rows, summary } = textassay::filter(corpus, &options, runtime)?;
        Ok(Done::new(&summary, account::rows::filtered(&summary))?.with_rows(rows))
    })
}

/// What scored the rows: a folder, or a model in memory.
fn scorer(given: &Arguments) -> Result<(Option<PathBuf>, Option<ModelConfig>)> {
    given.excludes("run", &["model"])?;
    match loaded(given) {
        Some(model) => Ok((None, Some(model.get().inner.config().clone()))),
        None => Ok((given.get("run")?.or(given.get("model")?), None)),
    }
}

fn scored(given: &Arguments) -> Result<ScoredOptions> {
    let ((run, model), prefix) = (scorer(given)?, given.word("prefix")?);
    let (task, kind, alias) = (given.word("task")?, given.parsed("kind")?, given.pairs("alias")?);
    Ok(ScoredOptions { prefix, run, model, task, kind, alias })
}

pub fn evaluate(given: &Arguments) -> Job {
    given.excludes("run", &["task"])?;
    let (gold, ignore, asked) =
        (given.required("gold")?, given.words("ignore")?, given.get("output")?);
    let options = EvaluateOptions { gold, ignore, scored: scored(given)? };
    on_rows(given, given.worker()?, move |corpus, runtime| {
        let file = page_file(asked, &corpus, &[])?;
        if options.are_for_values(&corpus)? {
            let found = textassay::evaluate_values(&corpus, &options, runtime)?;
            let done = Done::new(&found, vec![account::evaluation::describe_values(&found)])?;
            return done.with_page(&report::values::page(&found, &corpus.name())?, file);
        }
        let found = textassay::evaluate(&corpus, &options, runtime)?;
        let done = Done::new(&found, vec![account::evaluation::describe(&found)])?;
        done.with_page(&report::evaluation::page(&found, &corpus.name())?, file)
    })
}

pub fn sample(given: &Arguments) -> Job {
    let ((run, model), reference) = (scorer(given)?, Others::of(given, "reference")?);
    let mut options = SampleOptions {
        purpose: given.choice("for")?.unwrap_or_default(),
        rows: given.get("n")?.unwrap_or_default(),
        by: given.word("by")?,
        text: given.words("text")?,
        seed: given.get("seed")?.unwrap_or_default(),
        prefix: given.word("prefix")?,
        run,
        model,
        reference: None,
        output: given.output()?,
    };
    ensure!(options.rows > 0, "`n=` must be 1 or more");
    on_rows(given, given.worker()?, move |corpus, runtime| {
        options.reference = reference.joined(runtime)?;
        let Outcome { rows, summary } = textassay::sample(corpus, &options, runtime)?;
        let lines = account::rows::sampled(&summary, options.by.as_deref());
        Ok(Done::new(&summary, lines)?.with_rows(rows))
    })
}

pub fn quantify(given: &Arguments) -> Job {
    given.need(&["gold", "also"], &["audit"])?;
    given.need(&["every", "dates"], &["by"])?;
    given.excludes("method", &["audit"])?;
    let (audit, asked, verbose) =
        (Others::of(given, "audit")?, given.get("report")?, given.is_on("verbose")?);
    let mut options = QuantifyOptions {
        audit: Vec::new(),
        gold: given.word("gold")?,
        also: given.names("also")?.unwrap_or_default(),
        by: given.word("by")?,
        every: given.choice("every")?,
        dates: given.choice("dates")?,
        method: given.choice("method")?,
        scored: scored(given)?,
    };
    on_rows(given, given.worker()?, move |corpus, runtime| {
        options.audit = audit.each(runtime)?;
        let file = page_file(asked, &corpus, &options.audit)?;
        let by = options.by.as_deref().unwrap_or_default();
        if let Some(found) = textassay::quantify_aspects(&corpus, &options, runtime)? {
            let done = Done::new(&found, vec![account::shares::describe_aspects(&found)])?;
            let page = report::shares::aspects_page(&found, &corpus.name(), by)?;
            return done.with_page(&page, file);
        }
        let found = textassay::quantify(&corpus, &options, runtime)?;
        let done = Done::new(&found, vec![account::shares::describe(&found, verbose)])?;
        done.with_page(&report::shares::page(&found, &corpus.name(), by)?, file)
    })
}

pub fn profile(given: &Arguments) -> Job {
    let ((model, worker), usual) = (Given::of(given)?, ProfileOptions::default());
    let (reference, asked) = (Others::of(given, "reference")?, given.get("report")?);
    let is_all = given.word("grammar")?.is_some_and(|word| word == "all");
    let options = ProfileOptions {
        columns: given.columns()?,
        label: given.word("label")?,
        model: None,
        reference: None,
        grammar: if is_all { u64::MAX } else { given.get("grammar")?.unwrap_or(usual.grammar) },
        seed: given.get("seed")?.unwrap_or(usual.seed),
        output: Some(given.output()?),
        prefix: given.word("prefix")?.unwrap_or(usual.prefix),
    };
    on_rows(given, worker, move |corpus, runtime| {
        let reference = reference.joined(runtime)?;
        let file = page_file(asked, &corpus, reference.as_slice())?;
        let label = options.label.as_ref().map(|name| corpus.field(name)).transpose()?;
        let (label, output) = (label.map(|it| it.column), options.output.as_ref());
        let check = || check_before_loading(&corpus, &options.columns, label.as_slice(), output);
        let model = model.map(|model| model.load(runtime, check)).transpose()?;
        let options = ProfileOptions { model: model.as_deref(), reference, ..options };
        let Outcome { rows, summary } = textassay::profile(corpus, &options, runtime)?;
        let shown = ProfileReport(&summary);
        Done::new(&summary, vec![shown.text()])?.with_rows(rows).with_page(&shown.page()?, file)
    })
}
