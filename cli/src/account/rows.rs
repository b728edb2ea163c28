//! What `augment`, `extract`, `filter` and `sample` wrote, as text.

use std::iter::once;

use textassay_analysis::{
    Filtered, Group, ID_COLUMN, LABEL_COLUMN, MIN_LABELLED, NO_CLASS, Purpose, Sampled,
};
use textassay_core::{TaskKind, names};
use textassay_pipeline::{AugmentSummary, ExtractSummary};

use crate::account;
use crate::report::shares::group_title;
use crate::table::{percent, table};

pub fn augmented(summary: &AugmentSummary) -> Vec<String> {
    let mut lines = vec![format!(
        "\nWrote {} copies of {} rows in {:.1} s.",
        summary.copies, summary.rows, summary.seconds
    )];
    lines.extend(account::count(summary.unchanged, "unchanged"));
    lines.extend(account::count(summary.repeated, "the same as another copy"));
    lines.extend(account::escaped(summary.escaped));
    lines
}

pub fn extracted(summary: &ExtractSummary) -> Vec<String> {
    let ExtractSummary { rows, spans, seconds, .. } = summary;
    let mut lines = vec![format!("\nFound {spans} spans in {rows} rows in {seconds:.1} s.")];
    let counts = summary.labels.iter().map(|(label, count)| vec![label.clone(), count.to_string()]);
    lines.extend((*spans > 0).then(|| table(&Vec::from_iter(counts), false)));
    lines
        .extend(account::count(summary.without_spans, "without a span, and kept with empty cells"));
    lines.extend(account::escaped(summary.escaped));
    lines
}

pub fn filtered(result: &Filtered) -> Vec<String> {
    let share = percent(result.kept as f64 / result.rows as f64);
    let cut = result.cut.map(|cut| format!("; their lowest `{}` is {cut}", result.column));
    let mut lines = vec![format!(
        "Kept {} of {} rows ({share}){}.",
        result.kept,
        result.rows,
        cut.unwrap_or_default()
    )];
    if let Some(counts) = &result.kept_by_class {
        let counts = Vec::from_iter(counts.iter().map(|(class, rows)| format!("{rows} {class}")));
        lines.push(format!(
                "They are ranked by confidence, whatever their label: {}. To keep one class, give `--class`.",
                counts.join(", ")
            ));
    }
    lines.extend(account::count(result.tied, "tied at that score, and left out for coming later"));
    lines.extend(account::count(result.blank, "blank, and neither counted nor kept"));
    lines
}

/// `by` is the column of the groups.
pub fn sampled(result: &Sampled, by: Option<&str>) -> Vec<String> {
    let (classes, is_audit) = (names::list(&result.classes), result.purpose == Purpose::Audit);
    let (verb, order) = if is_audit { ("Drew", "") } else { ("Chose", ", the most useful first") };
    let mut lines = vec![format!("{verb} {} of {} rows{order}.", result.drawn, result.rows)];
    lines.extend(account::count(result.labelled, "already labelled, and skipped"));
    if let Some(by) = by {
        let heading = [by, "rows", "drawn"].map(str::to_owned).to_vec();
        let groups = result.groups.iter().map(|(name, group)| {
            vec![group_title(name), group.rows.to_string(), group.drawn.to_string()]
        });
        lines.push(table(&once(heading).chain(groups).collect::<Vec<_>>(), true));
    }
    let what = if result.kind == TaskKind::Several {
        format!("those of {classes} that fit, joined by `;`, or `{NO_CLASS}`")
    } else {
        format!("one of {classes}, or a word of your own where none fits")
    };
    let next = match is_audit {
        true => "pass the sheet to `textassay quantify --audit`",
        false => {
            "repeat your `textassay score` command with `--reference` and all the sheets so far"
        }
    };
    lines.push(format!(
            "Fill in `{LABEL_COLUMN}` from the top with {what}.\nLeave `{ID_COLUMN}` as it is. Then {next}."
        ));
    lines.extend(account::escaped(result.escaped));
    let whole = Group { rows: result.rows, drawn: result.drawn };
    let is_short = |it: &Group| it.drawn < MIN_LABELLED.min(it.rows);
    if is_audit && result.groups.values().chain([&whole]).any(is_short) {
        let needed = MIN_LABELLED * result.groups.len().max(1);
        lines.push(format!("warning: too few rows for every interval; draw {needed} or more"));
    }
    lines
}
