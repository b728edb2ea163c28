//! What `train` did, as text.

use textassay_core::{TaskKind, names};
use textassay_pipeline::{CrossValidation, SpanScores, TrainSummary};

use crate::account;
use crate::report::titled;
use crate::table::{percent, table};

pub fn describe(summary: &TrainSummary) -> Vec<String> {
    let mut fine_tuning = summary.fine_tuning.clone();
    fine_tuning.held_back_accuracy.take_if(|_| summary.cross_validation.is_some());
    let classes = names::list(&summary.classes);
    let answers = match summary.kind {
        TaskKind::One => classes,
        TaskKind::Several => format!("any number of {classes}"),
        TaskKind::Ordered => format!("from low to high: {classes}"),
        TaskKind::Regression => "a regression, which gives each row a number".to_owned(),
        TaskKind::Spans => format!("spans labelled {classes}"),
    };
    let mut lines = vec![
        format!("\n{} ({answers}).", titled("Trained a model", &summary.task)),
        account::fine_tuning("model", &fine_tuning),
    ];
    if let Some(validation) = &summary.cross_validation {
        lines.extend(cross_validation(validation, &summary.classes));
    }
    if !fine_tuning.spans.is_empty() {
        lines.push(format!("Exact matches in {} held-out texts:", fine_tuning.held_back));
        let rows = [SPAN_HEADINGS.map(String::from).into()].into_iter();
        lines
            .push(table(&Vec::from_iter(rows.chain(fine_tuning.spans.iter().map(span_row))), true));
    }
    lines
}

pub(crate) const SPAN_HEADINGS: [&str; 5] = ["", "count", "precision", "recall", "F1"];

pub(crate) fn span_row(scores: &SpanScores) -> Vec<String> {
    let shares = [scores.precision, scores.recall, scores.f1].map(percent);
    [scores.of.clone(), scores.count.to_string()].into_iter().chain(shares).collect()
}

fn cross_validation(found: &CrossValidation, classes: &[String]) -> [String; 2] {
    let CrossValidation { folds, rows, micro_f1, macro_f1, .. } = found;
    let right = (found.accuracy * *rows as f64).round();
    let tuned =
        found.c.filter(|_| !found.tried.is_empty()).map(|c| format!(", with c tuned to {c}"));
    let error =
        found.macro_absolute_error.map(|error| format!("; macro absolute error {error:.3}"));
    let header = ["", "rows", "precision", "recall", "F1"].map(String::from).to_vec();
    let each = classes.iter().zip(&found.classes).map(|(class, scores)| {
        let shares = [scores.precision, scores.recall, scores.f1].map(percent);
        [class.clone(), scores.support.to_string()].into_iter().chain(shares).collect()
    });
    [
        format!(
            "In {folds}-fold cross-validation{}: {right} of {rows} right ({}); F1 {micro_f1:.3} micro, {macro_f1:.3} macro{}.",
            tuned.unwrap_or_default(),
            percent(found.accuracy),
            error.unwrap_or_default()
        ),
        table(&Vec::from_iter(std::iter::once(header).chain(each)), true),
    ]
}
