//! Scored rows against true labels.

mod counts;
mod result;
mod rows;
mod values;

use std::collections::BTreeMap;

use textassay_core::{ErrorKind, OrKind, Result, TaskKind, ensure, names};
use textassay_corpus::{Corpus, Rows};
use textassay_measures::{
    Area, bootstrap, calibration_error, calibration_noise, kept_accuracy, reliability, roc, wilson,
};
use textassay_pipeline::{Job, Runtime};

use self::counts::Counts;
pub use self::result::{ClassResult, Evaluation, Intervals, Kept};
use self::rows::GoldRows;
pub use self::values::{ValueEvaluation, evaluate_values};
use crate::scored::ScoredOptions;

/// With more classes the confusion matrix has over a million cells.
const MAX_CONFUSION: usize = 1000;

/// The options of [`evaluate`]. Each is the flag of the same name.
#[derive(Clone, Debug, Default)]
pub struct EvaluateOptions {
    /// The column of true labels, by name or position.
    pub gold: String,
    /// True labels whose rows are left out, such as a class that the model lacks.
    pub ignore: Vec<String>,
    /// Which scored columns are meant, and what their task is.
    pub scored: ScoredOptions,
}

impl EvaluateOptions {
    /// The defaults, for rows whose true labels are in the column `gold`.
    pub fn new(gold: &str) -> Self {
        Self { gold: gold.to_owned(), ..Self::default() }
    }
}

/// Compares the answers in scored rows to their true labels. One that is no class is an error.
pub fn evaluate(
    rows: impl Rows,
    options: &EvaluateOptions,
    runtime: &Runtime,
) -> Result<Evaluation> {
    Job::run_here(&rows, runtime, |corpus, job| {
        run(&corpus, options, job).or_kind(ErrorKind::Input)
    })
}

fn run(corpus: &Corpus, options: &EvaluateOptions, job: &Job) -> Result<Evaluation> {
    let (mut scored, _) = options.scored.find(corpus, job)?;
    let kind = scored.settle_kind(corpus)?;
    let classes = scored.classes().names().to_vec();
    if kind == TaskKind::Ordered {
        check_order(&classes)?;
    }
    let rows = GoldRows::read(corpus, &scored, kind, options)?;
    let counts = Counts::of(&rows, kind, &Vec::from_iter(0..rows.len()));
    let (right, confidence) = (rows.right(), &rows.confidence);
    let hits = right.iter().filter(|&&right| right).count();

    let mut resampled = bootstrap(rows.len(), |positions| {
        let resample = Counts::of(&rows, kind, positions);
        let overall = resample.resampled(&counts).into_iter().map(|(_, value)| value);
        overall.chain(resample.f1s(&counts)).collect()
    });
    let f1_intervals = resampled.split_off(resampled.len() - classes.len());

    let (mut by_class, mut curves) = (BTreeMap::new(), BTreeMap::new());
    // Of two classes that exclude each other, the first's curve only mirrors the second's.
    let first_curve = usize::from(classes.len() == 2 && kind != TaskKind::Several);
    let areas = classes.iter().enumerate().filter_map(|(class, name)| {
        let (probabilities, has) = rows.against_the_rest(class);
        let (area, (count, scores)) = (Area::of(&probabilities, &has), counts.classes[class]);
        let intervals = known([
            ("precision", wilson(count.right, count.given)),
            ("recall", wilson(count.right, count.support)),
            ("f1", f1_intervals[class]),
            ("auc", area.as_ref().and_then(Area::interval)),
        ]);
        let auc = area.as_ref().map(|area| area.value);
        by_class.insert(name.clone(), ClassResult { scores, given: count.given, auc, intervals });
        let area = area.filter(|_| class >= first_curve)?;
        curves.insert(name.clone(), thinned(roc(&probabilities, &has)));
        Some(area)
    });
    let (area, ranking) = (Area::mean(areas), Area::of(confidence, &right));

    let exact = [
        ("accuracy", wilson(hits, rows.len())),
        ("auc", area.as_ref().and_then(Area::interval)),
        ("ranking", ranking.as_ref().and_then(Area::interval)),
    ];
    let resampled = counts.resampled(&counts).into_iter().map(|(key, _)| key).zip(resampled);
    let bins = reliability(confidence, &right);
    let mut evaluation = Evaluation {
        accuracy: hits as f64 / rows.len() as f64,
        mcc: counts.mcc,
        macro_f1: counts.macro_average.f1,
        micro_f1: counts.micro.f1,
        auc: area.map(|area| area.value),
        mrr: counts.mrr,
        ranking: ranking.map(|area| area.value),
        calibration_error: calibration_error(confidence, &right),
        calibration_noise: calibration_noise(&bins),
        mean_confidence: confidence.iter().copied().map(f64::from).sum::<f64>() / rows.len() as f64,
        absolute_error: counts.absolute_errors.map(|[plain, _]| plain),
        macro_absolute_error: counts.absolute_errors.map(|[_, by_class]| by_class),
        baseline: rows.most_common_share(),
        intervals: known(exact.into_iter().chain(resampled)),
        task: scored.prefix().to_owned(),
        kind,
        rows: rows.len(),
        skipped: corpus.len() - rows.len(),
        warnings: Vec::new(),
        by_class,
        micro: counts.micro,
        macro_average: counts.macro_average,
        confusion: counts
            .confusion
            .filter(|_| classes.len() <= MAX_CONFUSION)
            .map(|it| it.counts()),
        classes,
        reliability: bins,
        kept: kept(confidence, &right),
        roc: curves,
        read_as: rows.read_as,
    };
    warn(&evaluation, rows.unlabelled, job);
    evaluation.warnings = job.warnings();
    Ok(evaluation)
}

/// Distances between classes such as 1, 10, 2 would be nonsense.
fn check_order(classes: &[String]) -> Result<()> {
    let numbers: Option<Vec<f64>> = classes.iter().map(|name| name.parse().ok()).collect();
    ensure!(
        numbers.is_none_or(|all| all.is_sorted() || all.iter().rev().is_sorted()),
        "the classes {} are not in order; list them from low to high in a task file, and give that to `task=`",
        names::list(classes)
    );
    Ok(())
}

fn known(intervals: impl IntoIterator<Item = (&'static str, Option<[f64; 2]>)>) -> Intervals {
    intervals.into_iter().filter_map(|(key, interval)| Some((key, interval?))).collect()
}

fn kept(confidence: &[f32], right: &[bool]) -> Vec<Kept> {
    let shares: Vec<f64> = (1..=20).map(|step| f64::from(step) / 20.0).collect();
    let cut = |(confidence, rows, hits)| Kept {
        share: rows as f64 / right.len() as f64,
        confidence,
        accuracy: hits as f64 / rows as f64,
        interval: wilson(hits, rows),
    };
    kept_accuracy(confidence, right, &shares).into_iter().map(cut).collect()
}

/// Drops the points that are within 0.02 of the last one kept, but for the end.
fn thinned(mut curve: Vec<[f64; 2]>) -> Vec<[f64; 2]> {
    curve.dedup_by(|next, kept| *next != [1.0; 2] && next[0] + next[1] < kept[0] + kept[1] + 0.02);
    curve
}

fn warn(result: &Evaluation, unlabelled: usize, job: &Job) {
    let is_several = result.kind == TaskKind::Several;
    if result.intervals.get("mcc").map_or(result.mcc, |[_, high]| *high) < 0.0 {
        job.warn(
            "the labels are worse than chance; check that the true labels do not mean the opposite",
        );
    } else if !is_several && result.accuracy <= result.baseline && result.baseline < 1.0 {
        job.warn(format!(
            "always predicting the most common class would be right on {:.1}% of these rows, which the model does not beat",
            100.0 * result.baseline
        ));
    }
    let absent = result.classes.iter().filter(|name| result.by_class[*name].scores.support == 0);
    let absent: Vec<_> = absent.collect();
    if !absent.is_empty() {
        job.warn(format!(
            "no true label is {}, so nothing shows whether the model finds such rows",
            names::list(&absent)
        ));
    }
    if is_several && unlabelled > 0 {
        job.warn(format!(
            "rows with a blank true label ({unlabelled}) were left out; write `[]` for a row that has none of the classes"
        ));
    }
}

#[cfg(test)]
mod tests;
