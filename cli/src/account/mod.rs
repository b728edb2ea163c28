//! What the user is told before and after a job.

pub mod evaluation;
pub mod rows;
pub mod shares;
pub mod trained;

use std::io::Write;
use std::path::Path;

use serde::Serialize;
use textassay_core::conformance::Finding;
use textassay_core::{Result, TaskKind};
use textassay_pipeline::{
    AdviserSummary, Contribution, FineTuning, LlmSummary, Summary, Training, Values,
};

use crate::report::aspects;
use crate::report::values::verdict;
pub use crate::table::printable;
use crate::table::{percent, table};

/// Writes on standard error, since the rows may be on standard output.
pub fn say(text: &str) {
    // A closed standard error is no reason to give up a long job.
    drop(writeln!(std::io::stderr(), "{}", printable(text)));
}

/// Prints a command's result on standard output: `value` as one JSON object, or else `text`.
pub fn print(json: bool, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
    let text = if json { serde_json::to_string_pretty(value)? } else { printable(&text()) };
    Ok(writeln!(std::io::stdout(), "{text}")?)
}

/// Says `lines` and `warnings` on standard error and, with `json`, prints `value` too.
pub fn close(
    lines: Vec<String>,
    warnings: &[String],
    json: bool,
    value: &impl Serialize,
) -> Result<()> {
    let warnings = warnings.iter().map(|warning| format!("warning: {warning}"));
    say(&lines.into_iter().chain(warnings).collect::<Vec<_>>().join("\n"));
    if json { print(true, value, String::new) } else { Ok(()) }
}

/// The closing lines of `score` and `predict`.
pub fn scoring(summary: &Summary) -> Vec<String> {
    let Summary { tally, classes, .. } = summary;
    let seconds: f64 = summary.stages.iter().map(|stage| stage.seconds).sum();
    let recipe = summary
        .recipe
        .as_ref()
        .map(|recipe| format!(" with the recipe `{recipe}`"))
        .unwrap_or_default();
    let scored =
        format!("\nScored {} rows for `{}`{recipe} in {seconds:.1} s.", tally.rows, summary.task);
    if summary.kind == TaskKind::Regression {
        let values = tally.values.map(|Values { min, mean, max }| {
            format!("The values run from {min:.3} to {max:.3}, with a mean of {mean:.3}.")
        });
        return [scored].into_iter().chain(values).chain(unusual_rows(summary)).collect();
    }
    if !summary.aspects.is_empty() {
        let (heading, rows) = aspects::table(summary);
        let heading = heading.into_iter().map(str::to_owned).collect();
        let lines =
            [scored, table(&[vec![heading], rows].concat(), true), aspects::UNCHECKED.into()];
        return lines.into_iter().chain(unusual_rows(summary)).collect();
    }
    let share = |class: &String| {
        let rows = tally.labels[class];
        vec![class.clone(), rows.to_string(), percent(rows as f64 / tally.labelled().max(1) as f64)]
    };
    let assumed = match summary.kind {
        TaskKind::Several => "A row may have any number of them".to_owned(),
        _ if let [most @ .., last] = &classes[..]
            && classes.len() <= 3 =>
        {
            format!("Every row is labelled {} or {last}, even if none fits", most.join(", "))
        }
        _ => "Every row gets one of these classes, even if none fits".to_owned(),
    };
    let mut lines = vec![
        scored,
        table(&classes.iter().map(share).collect::<Vec<_>>(), true),
        format!("These are counts of predicted labels. {assumed}."),
    ];
    lines.extend(outside_classes(summary));
    lines.extend(
        tally
            .mean_confidence
            .map(|mean| format!("Mean confidence {mean:.2}, {}.", confidence_basis(summary))),
    );
    if tally.labelled() > 0 {
        lines.push(accuracy(summary));
    }
    lines.extend(summary.llm.as_ref().map(asking));
    lines
        .extend(summary.teacher.as_ref().map(|teacher| training("teacher", &teacher.training, "")));
    lines.extend(summary.adviser.as_ref().map(advice));
    lines.extend(summary.students.iter().enumerate().map(|(round, student)| {
        let copies = if student.examples.copies > 0 {
            format!(", {} of them augmented copies", student.examples.copies)
        } else {
            String::new()
        };
        let learned = training(&student_role(summary, round), &student.training, &copies);
        format!("{learned} {}", contribution(&student.contribution))
    }));
    let read = |rows: usize| {
        format!("The teacher read {rows} rows ({}).", percent(rows as f64 / tally.rows as f64))
    };
    lines.extend(summary.read_by_teacher.map(read));
    lines.extend(unusual_rows(summary));
    lines
}

fn unusual_rows(summary: &Summary) -> Vec<String> {
    let (tally, mut lines) = (&summary.tally, Vec::new());
    lines.extend(count(tally.cut, "longer than the model's window, and read in part"));
    lines.extend(count(
        summary.other_languages.values().sum(),
        "taken to be in a language that the model does not know",
    ));
    let is_regression = summary.kind == TaskKind::Regression;
    let junk = if is_regression { "without real words: given a value, but no score" } else { JUNK };
    lines.extend(count(tally.junk, junk));
    lines.extend(count(tally.unrecognised, "without any word that the model knows"));
    lines.extend(count(tally.blank, "blank, and left without a label"));
    lines.extend(escaped(summary.escaped));
    lines
}

/// What is said of some rows that have no real words.
pub const JUNK: &str = "without real words: labelled and counted, but with a score of 0";

/// What the confidence rests on. Only the user's own labels make it calibrated.
fn confidence_basis(summary: &Summary) -> String {
    match &summary.calibrated_on {
        _ if summary.tally.is_from_public_sets() => {
            "not checked against labels of this corpus".to_owned()
        }
        Some(rows) => format!("calibrated on {rows}"),
        None => "uncalibrated".to_owned(),
    }
}

/// A range of shares, in whole points.
fn range([low, high]: [f64; 2]) -> String {
    format!("{:.0}% to {:.0}%", 100.0 * low, 100.0 * high)
}

/// How many labels are likely to be right, and how to know better.
pub fn accuracy(summary: &Summary) -> String {
    let Summary { tally, classes, .. } = summary;
    let rows = if tally.labelled() > 100 { "100 rows" } else { "the rows" };
    let audit = format!(
        "label {rows} from `textassay sample` and pass them to `textassay quantify --audit`"
    );
    let Some((estimate, expected)) = tally.estimated_accuracy.zip(tally.accuracy_range.map(range))
    else {
        if let Some(llm) = &summary.llm
            && let Some((share, interval)) = llm.agreement.zip(llm.agreement_range.map(range))
        {
            return format!(
                "The model agrees with {} on {:.0}% of {} random rows (95% interval {interval}). To measure how many labels are right, {audit}.",
                llm.model,
                100.0 * share,
                llm.checked
            );
        }
        return format!("How many labels are right is not known. To measure it, {audit}.");
    };
    let labels = match summary.kind {
        TaskKind::Several => "lists of labels are wholly",
        _ => "labels are",
    };
    let found = format!("Probably {expected} of the {labels} right");
    if !tally.is_from_public_sets() {
        let estimate = 100.0 * estimate;
        format!(
            "About {estimate:.0}% of the {labels} right (probably {expected}), if the corpus is like the labelled rows."
        )
    } else if classes.len() == 2 {
        format!(
            "{found}, among rows that really are {}. To narrow that, {audit}.",
            classes.join(" or ")
        )
    } else {
        format!("{found}. To narrow that, {audit}.")
    }
}

/// How many rows look like a class that the task lacks.
pub fn outside_classes(summary: &Summary) -> impl Iterator<Item = String> {
    summary.outside_classes.iter().map(|(class, share)| {
        format!(
            "About {:.0}% of the rows look {class}, and were labelled {} all the same; `--task sentiment3` has that class.",
            100.0 * share,
            summary.classes.join(" or ")
        )
    })
}

/// What the student of a round, counted from 0, is called.
pub fn student_role(summary: &Summary, round: usize) -> String {
    match summary.students.len() {
        1 => "student".to_owned(),
        _ => format!("student of round {}", round + 1),
    }
}

fn training(role: &str, training: &Training, detail: &str) -> String {
    let ends = training.loss.first().zip(training.loss.last()).filter(|_| training.loss.len() > 1);
    let loss = ends
        .map(|(first, last)| format!("; its loss went from {first:.3} to {last:.3}"))
        .unwrap_or_default();
    format!(
        "The {role} ({}) learned from {} examples{detail}{loss}.",
        training.backbone, training.examples
    )
}

/// What an LLM was asked, and what that cost.
pub fn asking(LlmSummary { model, asked, unusable, usage, .. }: &LlmSummary) -> String {
    format!(
        "The LLM ({model}) labelled {} of {asked} rows. This run sent {} of them, for {} prompt and {} completion tokens.",
        asked - unusable,
        usage.sent,
        usage.prompt_tokens,
        usage.completion_tokens
    )
}

pub fn advice(adviser: &AdviserSummary) -> String {
    let (model, read) = (&adviser.model, adviser.contribution.read);
    format!("The adviser ({model}) read {read} rows. {}", contribution(&adviser.contribution))
}

/// What a model did beside those before it.
pub fn contribution(contribution: &Contribution) -> String {
    let &Contribution { agreement, weight, changed, held_back, .. } = contribution;
    let agreement = percent(agreement);
    if let Some(check) = held_back.filter(|_| weight > 0.0) {
        return format!(
            "It agrees with the teacher on {agreement} of {} held-out rows (95% interval {}), and scores {:.0} rows a second.",
            check.rows,
            range(check.agreement_range),
            check.rows_per_second
        );
    }
    if weight == 0.0 {
        return format!(
            "It agrees with the teacher on {agreement} of the rows. It got no weight in the result, so it changed 0 labels."
        );
    }
    let weight = if weight < 0.1 { "under 0.1".to_owned() } else { format!("{weight:.1}") };
    let plural = if changed == 1 { "" } else { "s" };
    format!(
        "It agrees with the teacher on {agreement} of the rows. With a weight of {weight} in the result, it changed {changed} label{plural}."
    )
}

pub fn fine_tuning(role: &str, report: &FineTuning) -> String {
    let held_back = |accuracy| {
        format!(" It is right on {} of {} held-out rows.", percent(accuracy), report.held_back)
    };
    let fit = |fit| {
        format!(
            " {}",
            verdict(fit, &format!("{} rows that it had not learned from,", report.held_back))
        )
    };
    let measured = report.held_back_accuracy.map(held_back).or(report.fit.as_ref().map(fit));
    training(role, &report.training, "") + &measured.unwrap_or_default()
}

/// A sentence about some rows, unless there are none.
pub fn count(rows: usize, what: &str) -> Option<String> {
    (rows > 0)
        .then(|| format!("{rows} {} {what}.", if rows == 1 { "row was" } else { "rows were" }))
}

pub fn escaped(cells: usize) -> Option<String> {
    (cells > 0).then(|| {
        format!(
            "Cells given a leading apostrophe, so that a spreadsheet keeps them as text: {cells}."
        )
    })
}

/// A line for each thing that was written to a file, such as "The report is in a.html."
pub fn places(places: &[(&str, Option<&Path>)]) -> Vec<String> {
    places
        .iter()
        .filter_map(|&(what, path)| Some(format!("{what} in {}.", path?.display())))
        .collect()
}

/// What the conformance suite found, a line for each property.
pub fn findings(findings: &[Finding]) -> String {
    let row = |Finding { component, property, failure }: &Finding| match failure {
        None => vec!["ok".to_owned(), component.clone(), property.clone()],
        Some(why) => vec!["FAILED".to_owned(), component.clone(), format!("{property}: {why}")],
    };
    table(&Vec::from_iter(findings.iter().map(row)), false)
}
