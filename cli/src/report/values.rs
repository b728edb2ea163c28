//! How near a regression's numbers are to the true ones, in words and on a page.

use textassay_analysis::ValueEvaluation;
use textassay_core::Result;
use textassay_measures::Fit;

use super::kit::{Axis, Page, Plot, thousands};
use super::titled;

/// Three decimals, unless those would hide a number on a small scale.
fn decimal(value: f64) -> String {
    if value != 0.0 && value.abs() < 0.01 {
        format!("{value:.2e}")
    } else {
        crate::table::decimal(value)
    }
}

/// Each measure's name, value and 95% interval.
pub fn measures(fit: &Fit) -> [[String; 3]; 4] {
    let all = [
        ("Pearson correlation", "pearson", fit.pearson),
        ("Spearman correlation", "spearman", fit.spearman),
        ("Mean absolute error", "mean_absolute_error", Some(fit.mean_absolute_error)),
        ("Root mean squared error", "root_mean_squared_error", Some(fit.root_mean_squared_error)),
    ];
    all.map(|(name, key, value)| {
        let interval = fit.intervals.get(key).map(|it| it.map(decimal).join(" to "));
        [
            name.to_owned(),
            value.map_or("undefined".to_owned(), decimal),
            interval.unwrap_or_default(),
        ]
    })
}

/// A sentence on some `rows`, such as "120 held-out rows".
pub fn verdict(fit: &Fit, rows: &str) -> String {
    let correlation =
        fit.pearson.map(|it| format!(" Its correlation with the true values is {}.", decimal(it)));
    format!(
        "On {rows} it is off by {} on average, against {} for always predicting the median.{}",
        decimal(fit.mean_absolute_error),
        decimal(fit.baseline_error),
        correlation.unwrap_or_default()
    )
}

/// What `evaluate` prints under the measures.
pub fn notes(result: &ValueEvaluation) -> String {
    let skipped =
        (result.skipped > 0).then(|| format!("\nRows left out: {}.", thousands(result.skipped)));
    format!(
        "Always predicting the median would be off by {} on average.{}",
        decimal(result.fit.baseline_error),
        skipped.unwrap_or_default()
    )
}

pub fn add_figures(page: &mut Page, fit: &Fit) {
    for [name, value, interval] in measures(fit) {
        let note = (!interval.is_empty()).then(|| format!("95% interval {interval}"));
        page.figure(&name, &value, &note.unwrap_or_default());
    }
}

/// The page of `evaluate`, for the file called `name`.
pub fn page(result: &ValueEvaluation, name: &str) -> Result<String> {
    let verdict = verdict(&result.fit, &format!("{} rows", thousands(result.rows)));
    let mut page =
        Page::new(&titled("How close the predictions are", &result.task), name, &verdict);
    add_figures(&mut page, &result.fit);
    page.warn(&result.warnings);
    let plot = Plot::new(Axis::number("The model's number"), Axis::number("The true value"));
    let caption =
        "The means of each tenth of the rows, from the model's lowest numbers to its highest.";
    page.card(
        "True against predicted values",
        caption,
        plot.line("", result.tenths.iter().copied()),
    );
    page.render()
}
