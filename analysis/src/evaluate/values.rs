//! The numbers of a regression against the true ones.

use serde::Serialize;
use textassay_core::{Classes, ErrorContext, ErrorKind, OrKind, Result, TaskKind, ensure};
use textassay_corpus::numbers::number;
use textassay_corpus::{Corpus, Field, Rows};
use textassay_measures::Fit;
use textassay_pipeline::{Job, Runtime};

use super::EvaluateOptions;
use crate::scored::value_prefix;

/// The groups that the rows are divided into by the model's number.
const GROUPS: usize = 10;

/// Metrics over the rows that have both numbers.
#[derive(Clone, Debug, Serialize)]
pub struct ValueEvaluation {
    /// The correlations and errors.
    #[serde(flatten)]
    pub fit: Fit,
    /// The prefix of the scored columns.
    pub task: String,
    /// Always that of a regression.
    pub kind: TaskKind,
    /// The rows that count.
    pub rows: usize,
    /// The rows that lack either number, or were to be ignored.
    pub skipped: usize,
    /// For each tenth of the rows by the model's number: the mean of that, and of the true one.
    pub tenths: Vec<[f64; 2]>,
    /// What the user should know, in sentences.
    pub warnings: Vec<String>,
}

impl EvaluateOptions {
    /// Whether the scored columns that are meant hold the numbers of a regression, for [`evaluate_values`].
    pub fn are_for_values(&self, corpus: &Corpus) -> Result<bool> {
        Ok(value_prefix(corpus, self.scored.prefix.as_deref()).or_kind(ErrorKind::Input)?.is_some())
    }
}

/// Compares the numbers that a model with one output gave to the true ones.
pub fn evaluate_values(
    rows: impl Rows,
    options: &EvaluateOptions,
    runtime: &Runtime,
) -> Result<ValueEvaluation> {
    Job::run_here(&rows, runtime, |corpus, job| {
        run(&corpus, options, job).or_kind(ErrorKind::Input)
    })
}

fn run(corpus: &Corpus, options: &EvaluateOptions, job: &Job) -> Result<ValueEvaluation> {
    let task = (value_prefix(corpus, options.scored.prefix.as_deref())?).with_context(|| {
        format!("{} has no numbers from a model with one output", corpus.name())
    })?;
    let scored = &options.scored;
    ensure!(
        scored.alias.is_empty() && scored.kind.is_none_or(|kind| kind == TaskKind::Regression),
        "`{task}_value` holds numbers, which have no classes; leave out `alias=` and `kind=`"
    );
    let (given, gold) = (corpus.field(&format!("{task}_value"))?, corpus.field(&options.gold)?);
    ensure!(
        !(given.column..=given.column + 1).contains(&gold.column),
        "`{}` is the model's own answer; give `gold=` the column of true values",
        options.gold
    );
    let mut pairs = Vec::new();
    for record in corpus.records()? {
        let record = record?;
        let cell = |field: &Field| field.lifted(&record).cell(field.column).into_owned();
        if options.ignore.iter().all(|it| Classes::group(it) != Classes::group(&cell(&gold))) {
            let [given, truth] =
                [&given, &gold].map(|field| number(&cell(field)).with_context(|| record.place()));
            pairs.extend(given?.zip(truth?));
            ensure!(
                pairs.last().is_none_or(|it| (it.0 + it.1).is_finite()),
                "{}: a number is infinite",
                record.place()
            );
        }
    }
    ensure!(!pairs.is_empty(), "{}: no row has both a value and a true value", corpus.name());
    let (given, truth): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
    let fit = Fit::of(&given, &truth);
    if fit.mean_absolute_error >= fit.baseline_error && fit.baseline_error > 0.0 {
        job.warn(format!(
            "always predicting the median would be off by {:.3} on average, which the model does not beat; if its numbers are on another scale, use the correlations",
            fit.baseline_error
        ));
    }
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let means = |rows: &[(f64, f64)]| {
        rows.iter()
            .fold([0.0; 2], |sum, it| [sum[0] + it.0, sum[1] + it.1])
            .map(|sum| sum / rows.len() as f64)
    };
    let (rows, tenths) =
        (pairs.len(), pairs.chunks(pairs.len().div_ceil(GROUPS)).map(means).collect());
    let (kind, skipped) = (TaskKind::Regression, corpus.len() - rows);
    Ok(ValueEvaluation { fit, task, kind, rows, skipped, tenths, warnings: job.warnings() })
}
