//! The page of `evaluate`.

pub mod words;

use std::cmp::Reverse;

use textassay_analysis::Evaluation;
use textassay_core::{Result, TaskKind};
use textassay_measures::wilson;

use self::words::{BY_CLASS, by_class, interval, measures, notes};
use super::kit::{Axis, Block, Page, Plot, capital, thousands};
use super::mistakes::add_mistakes;
use crate::table::{decimal, percent};

/// The curves that one chart can keep apart.
const MAX_CURVES: usize = 5;
/// The largest mean gap between confidence and accuracy that is called close: one bin's width.
const TOLERABLE_GAP: f64 = 0.05;

/// `source` names the scored files.
pub fn page(result: &Evaluation, source: &str) -> Result<String> {
    let title = super::titled("How good the labels are", &result.task);
    let subtitle = format!("{source}, against {} true labels", thousands(result.rows));
    let mut page = Page::new(&title, &subtitle, &verdict(result));
    let measures = measures(result);
    let is_headline =
        |key| !["absolute_error", "mcc", "mrr", "ranking", "calibration_error"].contains(&key);
    for measure in measures.iter().filter(|measure| is_headline(measure.key)) {
        page.figure(&capital(measure.name), &measure.value, &measure.interval);
    }
    let gap = format!("chance alone gives about {:.3}", result.calibration_noise);
    page.figure("Calibration error", &decimal(result.calibration_error), &gap);
    page.warn(&result.warnings);

    page.section("Where it goes wrong");
    let f1: Vec<_> = result.classes.iter().map(|name| result.by_class[name].scores.f1).collect();
    add_mistakes(&mut page, &result.classes, result.confusion.as_deref(), &f1);
    curves(&mut page, result);
    let cell = |value: f64, interval: Option<&[f64; 2]>| match interval {
        Some([low, high]) => format!("{value:.3}\n{low:.2} to {high:.2}"),
        None => decimal(value),
    };
    page.wide(
        "Class by class",
        "Precision: of the rows given a class, the share that have it. Recall: of the rows that have it, the share found.",
        Block::table(&BY_CLASS, by_class(result, cell)),
    );

    page.section("Whether the confidence can be trusted");
    confidence(&mut page, result);

    page.section("All the measures");
    let row = |measure: &words::Measure| {
        let name = format!("{}\n{}", capital(measure.name), measure.meaning);
        vec![name, format!("{}\n{}", measure.value, measure.interval)]
    };
    page.wide("", "", Block::table(&["measure", "value"], measures.iter().map(row)));
    let assumed = "Every range is a 95% interval. It takes the true labels to be right, and these rows \
                   to be a random sample of the rows that matter.";
    page.wide("", "", Block::text([assumed.to_owned()].into_iter().chain(notes(result))));
    page.render()
}

fn verdict(result: &Evaluation) -> String {
    let (accuracy, baseline) = (percent(result.accuracy), percent(result.baseline));
    let range = interval(&result.intervals, "accuracy", percent);
    let right = match result.kind {
        TaskKind::Several => format!(
            "The model finds {} of the classes that the rows have, and {} of those that it gives are right.",
            percent(result.micro.recall),
            percent(result.micro.precision)
        ),
        _ => format!(
            "{accuracy} of the labels are right ({range}), against {baseline} for always predicting the most common class."
        ),
    };
    let missed = result
        .absolute_error
        .map(|error| format!(" On average a label is {error:.2} classes off."));
    let excess = result.mean_confidence - result.accuracy;
    let mean = percent(result.mean_confidence);
    let (error, noise) = (result.calibration_error, result.calibration_noise);
    let trust = if noise > TOLERABLE_GAP && error <= 2.0 * noise {
        "The rows are too few to show whether the confidence can be taken at face value.".to_owned()
    } else if error <= TOLERABLE_GAP.max(2.0 * noise) {
        format!(
            "The confidence is close to the truth: it is off by {:.1} points on average.",
            100.0 * error
        )
    } else if excess.abs() <= TOLERABLE_GAP {
        "The confidence is right on average, but too high on some rows and too low on others."
            .to_owned()
    } else {
        let way = if excess > 0.0 { "more confident" } else { "less confident" };
        format!(
            "The model is {way} than it should be: it expects {mean} of the rows to be right, and {accuracy} are."
        )
    };
    format!("{right}{} {trust}", missed.unwrap_or_default())
}

fn curves(page: &mut Page, result: &Evaluation) {
    let mut drawn: Vec<_> =
        result.classes.iter().filter(|name| result.roc.contains_key(*name)).collect();
    let mut caption =
        "Each point is a threshold on a class's probability. Closer to the top left is better."
            .to_owned();
    if drawn.len() > MAX_CURVES {
        drawn.sort_by_key(|name| Reverse(result.by_class[*name].scores.support));
        drawn.truncate(MAX_CURVES);
        caption += &format!(" These are the {MAX_CURVES} most common classes.");
    }
    let plot =
        Plot::new(Axis::share("False positive rate"), Axis::share("Rows of the class found"));
    let plot = drawn.iter().fold(plot, |plot, &name| plot.line(name, result.roc[name].clone()));
    page.card("ROC curves", &caption, plot.guide("guessing", [0.0; 2], [1.0; 2]));
}

fn confidence(page: &mut Page, result: &Evaluation) {
    let dots = result.reliability.iter().filter_map(|bin| {
        Some(([bin.confidence, bin.right as f64 / bin.rows as f64], wilson(bin.right, bin.rows)?))
    });
    let lowest =
        result.reliability.first().map_or(0.0, |bin| (bin.confidence * 10.0).floor() / 10.0);
    page.card(
        "Confidence against accuracy",
        "Each dot is a bin of rows with similar confidence. Below the line, the model is overconfident.",
        Plot::new(Axis::share("Confidence").zoomed(), Axis::share("Labels that are right"))
            .dots("rows, with a 95% interval", dots)
            .guide("perfect calibration", [lowest; 2], [1.0; 2]),
    );
    let half = result.kept.iter().find(|kept| kept.share >= 0.5).filter(|kept| kept.share < 1.0);
    let caption = half.map(|half| {
        let (share, right) = (100.0 * half.share, percent(half.accuracy));
        format!(
            "The {share:.0}% of the rows with a confidence of {:.3} or more are {right} right.",
            half.confidence
        )
    });
    let dots =
        result.kept.iter().filter_map(|kept| Some(([kept.share, kept.accuracy], kept.interval?)));
    page.card(
        "Keeping only the most confident rows",
        &caption.unwrap_or_default(),
        Plot::new(
            Axis::share("Rows kept, most confident first"),
            Axis::share("Labels that are right").zoomed(),
        )
        .dots("rows kept, with a 95% interval", dots)
        .guide("all the rows", [0.0, result.accuracy], [1.0, result.accuracy]),
    );
}
