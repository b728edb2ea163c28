//! The jobs that make, run and check models.

use std::path::{Path, PathBuf};

use textassay::corpus::Additions;
use textassay::host::{check_before_loading, offset_columns, run_beside};
use textassay::report::{PageFile, run_page, training_page};
use textassay::{
    AugmentOptions, Corpus, ErrorContext, ErrorKind, ExtractOptions, Options, OrKind, Outcome,
    PredictOptions, Result, ScoreOptions, Scored, Table, TrainOptions, Trained, account, anyhow,
    conformance,
};
use textassay_disk::RunFolder;

use super::{Done, Job, Others, on_rows};
use crate::arguments::Arguments;
use crate::model::Given;

/// The file for the page in a run's or a model's folder, if there is one.
fn page_in(folder: Option<&Path>, corpus: &Corpus) -> Result<Option<PageFile>> {
    folder.map(|folder| PageFile::check(&folder.join(RunFolder::REPORT), corpus)).transpose()
}

pub fn score(given: &Arguments) -> Job {
    given.need(&["label"], &["reference", "calibrate"])?;
    let (reference, calibrate) = (Others::of(given, "reference")?, Others::of(given, "calibrate")?);
    let output = given.output()?;
    let mut options = ScoreOptions {
        task: given.task()?,
        other: given.word("other")?,
        aspects: given.names("aspects")?.unwrap_or_default(),
        columns: given.columns()?,
        reference: None,
        calibrate: None,
        label: given.word("label")?,
        teacher: given.word("teacher")?,
        endpoint: given.word("endpoint")?,
        budget: given.get("budget")?,
        recipe: given.word("recipe")?,
        backbone: given.word("backbone")?,
        augment: given.names("augment")?,
        loss: given.word("loss")?,
        seed: given.get("seed")?,
        precision: given.word("precision")?,
        set: given.settings()?,
        prefix: given.word("prefix")?,
        explain: given.is_on("explain")?,
        run: given.get("run")?.or_else(|| run_beside(output.path()?)),
        output,
    };
    on_rows(given, given.worker()?, move |corpus, runtime| {
        (options.reference, options.calibrate) =
            (reference.joined(runtime)?, calibrate.joined(runtime)?);
        let file = page_in(options.run.as_deref(), &corpus)?;
        let Scored { rows, summary, model } = textassay::score(corpus, &options, runtime)?;
        let done =
            Done { model: Some(model.into()), ..Done::new(&summary, account::scoring(&summary))? };
        done.with_rows(rows).with_page(&run_page(&summary)?, file)
    })
}

pub fn predict(given: &Arguments) -> Job {
    let (model, worker) = Given::of(given)?;
    let model = model.context("`model=` must be given")?;
    let options = PredictOptions {
        columns: given.columns()?,
        aspects: given.names("aspects")?.unwrap_or_default(),
        shard: given.parsed("shard")?,
        output: given.output()?,
        prefix: given.word("prefix")?,
        explain: given.is_on("explain")?,
    };
    if let (Some(columns), Given::Loaded(model)) = (given.get("columns_if_empty")?, &model) {
        let additions = Some(Additions::none(columns, &options.added(model))?);
        let done = Done::new(&Options::new(), Vec::new())?;
        return Ok((
            worker,
            Box::new(|_| Ok(done.with_rows(Table { additions, ..Table::default() }))),
        ));
    }
    on_rows(given, worker, move |corpus, runtime| {
        let check = || check_before_loading(&corpus, &options.columns, &[], Some(&options.output));
        let model = model.load(runtime, check)?;
        let Outcome { rows, summary } = textassay::predict(corpus, &model, &options)?;
        Ok(Done { model: Some(model), ..Done::new(&summary, account::scoring(&summary))? }
            .with_rows(rows))
    })
}

pub fn train(given: &Arguments) -> Job {
    let offsets = |name| {
        given.names(name)?.map(offset_columns).transpose().with_context(|| format!("`{name}=`"))
    };
    let options = TrainOptions {
        label: given.required("label")?,
        span: offsets("span")?,
        opinion: offsets("opinion")?,
        columns: given.columns()?,
        task: given.task()?,
        backbone: given.word("backbone")?,
        folds: given.parsed("folds")?,
        against_rest: given.word("against_rest")?,
        loss: given.word("loss")?,
        seed: given.get("seed")?,
        precision: given.word("precision")?,
        set: given.settings()?,
        save: given.get("save")?,
    };
    on_rows(given, given.worker()?, move |corpus, runtime| {
        let file = page_in(options.save.as_deref(), &corpus)?;
        let Trained { model, summary } = textassay::train(corpus, &options, runtime)?;
        let done = Done::new(&summary, account::trained::describe(&summary))?;
        Done { model: Some(model.into()), ..done }.with_page(&training_page(&summary)?, file)
    })
}

pub fn extract(given: &Arguments) -> Job {
    let (model, worker) = Given::of(given)?;
    let model = model.context("`model=` must be given")?;
    let (text, prefix) = (given.columns()?.text, given.word("prefix")?);
    let options = ExtractOptions { text, output: given.output()?, prefix };
    on_rows(given, worker, move |corpus, runtime| {
        let check =
            || check_before_loading(&corpus, &options.columns(), &[], Some(&options.output));
        let model = model.load(runtime, check)?;
        let Outcome { rows, summary } = textassay::extract(corpus, &model, &options)?;
        let done = Done::new(&summary, account::rows::extracted(&summary))?;
        Ok(Done { model: Some(model), ..done }.with_rows(rows))
    })
}

pub fn augment(given: &Arguments) -> Job {
    let options = AugmentOptions {
        columns: given.columns()?,
        with: given.names("with")?.unwrap_or_default(),
        copies: given.get("copies")?,
        rate: given.get("rate")?,
        protect: given.names("protect")?,
        seed: given.get("seed")?.unwrap_or_default(),
        set: given.settings()?,
        output: given.output()?,
        prefix: given.word("prefix")?,
    };
    on_rows(given, given.worker()?, move |corpus, runtime| {
        let Outcome { rows, summary } = textassay::augment(corpus, &options, runtime)?;
        Ok(Done::new(&summary, account::rows::augmented(&summary))?.with_rows(rows))
    })
}

pub fn load(given: &Arguments) -> Job {
    with_model(given, |_| Ok(()))
}

pub fn save(given: &Arguments) -> Job {
    let folder: PathBuf = given.required("folder")?.into();
    with_model(given, |model| model.save(folder))
}

fn with_model(
    given: &Arguments,
    work: impl FnOnce(&textassay::Model) -> Result<()> + Send + 'static,
) -> Job {
    let (model, worker) = Given::of(given)?;
    let model = model.context("`model=` must be given")?;
    let work = move |runtime: &_| {
        let model = model.load(runtime, || Ok(()))?;
        work(&model)?;
        Ok(Done { model: Some(model), ..Done::new(&Options::new(), Vec::new())? })
    };
    Ok((worker, Box::new(work)))
}

pub fn check(given: &Arguments) -> Job {
    let (name, checkpoint, mut options) =
        (given.required("name")?, given.word("backbone")?, Options::new());
    given.settings()?.iter().try_for_each(|setting| setting.apply(&mut options))?;
    let work = move |runtime: &textassay::Runtime| {
        let (registry, context) = (runtime.registry(), runtime.context());
        let findings =
            conformance::check(registry, &name, &options, checkpoint.as_deref(), context);
        let findings = findings.or_kind(ErrorKind::Usage)?;
        let failed = Vec::from_iter(findings.iter().filter(|it| it.failure.is_some()).cloned());
        if !failed.is_empty() {
            let (count, all, lines) = (failed.len(), findings.len(), account::findings(&failed));
            return Err(ErrorKind::Component
                .tag(anyhow!("`{name}` failed {count} of {all} checks:\n{lines}")));
        }
        let summary = serde_json::json!({ "passed": true, "findings": findings });
        Done::new(&summary, vec![account::findings(&findings)])
    };
    Ok((given.worker()?, Box::new(work)))
}
