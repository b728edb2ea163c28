//! An evaluation in words and cells, which the page and the terminal share.

use textassay_analysis::{Evaluation, Intervals};
use textassay_core::{TaskKind, names};

use crate::account;
use crate::table::{decimal, percent};

/// One overall measure, ready to show.
pub struct Measure {
    pub key: &'static str,
    pub name: &'static str,
    pub value: String,
    /// Empty if there is none.
    pub interval: String,
    pub meaning: &'static str,
}

/// The interval of `key` as `low to high`, or nothing.
pub fn interval(intervals: &Intervals, key: &str, show: fn(f64) -> String) -> String {
    intervals
        .get(key)
        .map(|&[low, high]| format!("{} to {}", show(low), show(high)))
        .unwrap_or_default()
}

/// The overall measures that the task has and the rows define.
pub fn measures(result: &Evaluation) -> Vec<Measure> {
    let is_several = result.kind == TaskKind::Several;
    let mut all = Vec::new();
    let mut add = |key, name, value: Option<f64>, meaning| {
        let show = if key == "accuracy" { percent } else { decimal };
        let interval = interval(&result.intervals, key, show);
        all.extend(value.map(|value| Measure { key, name, value: show(value), interval, meaning }));
    };
    let (name, meaning) = match is_several {
        true => ("exact matches", "The share of rows whose whole list of classes is right."),
        false => ("accuracy", "The share of labels that are right."),
    };
    add("accuracy", name, Some(result.accuracy), meaning);
    let meaning = "By how many classes a label misses, with every true class counting alike.";
    add("macro_absolute_error", "macro absolute error", result.macro_absolute_error, meaning);
    let meaning = "By how many classes a label misses, on average over the rows.";
    add("absolute_error", "absolute error", result.absolute_error, meaning);
    let meaning = "The harmonic mean of precision and recall, over all rows; 1 is best.";
    add("micro_f1", "micro F1", is_several.then_some(result.micro_f1), meaning);
    let meaning = "The harmonic mean of precision and recall, averaged over classes; 1 is best.";
    add("macro_f1", "macro F1", Some(result.macro_f1), meaning);
    let meaning = "The correlation of predicted and true labels; 0 is guessing and 1 is perfect.";
    add("mcc", "Matthews correlation", Some(result.mcc), meaning);
    let meaning =
        "How often a class's probability is higher on a row that has it; 0.5 is guessing.";
    add("auc", "AUC", result.auc, meaning);
    let meaning =
        "The mean of 1 if the likeliest class is true, else 1/2 if the second is, and so on.";
    add("mrr", "mean reciprocal rank", result.mrr, meaning);
    let meaning =
        "How often a right label has a higher confidence than a wrong one; 0.5 is guessing.";
    add("ranking", "AUC of the confidence", result.ranking, meaning);
    let meaning = "The mean gap between the confidence and the share of such rows that are right.";
    add("calibration_error", "calibration error", Some(result.calibration_error), meaning);
    all
}

/// The heading of [`by_class`].
pub const BY_CLASS: [&str; 6] = ["class", "precision", "recall", "F1", "AUC", "rows"];

/// A row for each class, and the two averages. `cell` is given a value and its interval, if any.
pub fn by_class(
    result: &Evaluation,
    cell: fn(f64, Option<&[f64; 2]>) -> String,
) -> Vec<Vec<String>> {
    let none = Intervals::new();
    let classes = result.classes.iter().map(|name| {
        let class = &result.by_class[name];
        (name.as_str(), class.scores, class.auc, &class.intervals)
    });
    let averages = [
        ("macro average", result.macro_average, result.auc, &none),
        ("micro average", result.micro, None, &none),
    ];
    let mut rows = Vec::new();
    for (name, scores, auc, intervals) in classes.chain(averages) {
        let values =
            [("precision", scores.precision), ("recall", scores.recall), ("f1", scores.f1)];
        let mut row = vec![name.to_owned()];
        row.extend(values.map(|(key, value)| cell(value, intervals.get(key))));
        row.push(auc.map(|auc| cell(auc, intervals.get("auc"))).unwrap_or_default());
        row.push(scores.support.to_string());
        rows.push(row);
    }
    rows
}

/// How the rows were read.
pub fn notes(result: &Evaluation) -> Vec<String> {
    let mut notes = Vec::new();
    if !result.read_as.is_empty() {
        let pairs = result.read_as.iter().map(|(label, class)| format!("`{label}` as {class}"));
        notes.push(format!("True labels were read: {}.", names::list(&Vec::from_iter(pairs))));
    }
    if result.kind == TaskKind::Ordered {
        notes.push(format!(
            "The classes are taken in this order: {}.",
            names::list(&result.classes)
        ));
    }
    notes.extend(account::count(result.skipped, "left out, as blank or ignored"));
    notes
}
