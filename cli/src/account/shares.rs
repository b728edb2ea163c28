//! What `quantify` found, as text.

use std::iter::once;

use textassay_analysis::{Method, Quantified, QuantifiedAspects, Ranking, Shares};
use textassay_core::names;

use crate::account;
use crate::report::aspects::UNCHECKED;
use crate::report::shares::{aspect_table, cell, group_table, group_title, within};
use crate::table::{percent, table};

/// With more classes, the groups get a table for each and not a column.
const MAX_ACROSS: usize = 4;

/// With `verbose`, it has every method's estimate.
pub fn describe(result: &Quantified, verbose: bool) -> String {
    let mut parts = match result.method {
        Some(method) => unaudited(result, method, verbose),
        None => audited(result),
    };
    parts.extend(groups(result));
    let order = |class: &String| Some(ranking(class, result.order.get(class)?));
    let order: Vec<String> = result.classes.iter().filter_map(order).collect();
    parts.extend((!order.is_empty()).then(|| order.join("\n")));
    if result.method.is_some() {
        let basis = match (&result.calibrated_on, result.adjustment) {
            (Some(rows), Some(_)) => format!("Corrected for the model's errors on {rows}."),
            _ => "Estimated from the model's answers alone.".to_owned(),
        };
        parts.push(format!(
            "{basis} It can be far off.\nTo check it, label a sheet from `textassay sample` and pass it with `--audit`."
        ));
    }
    parts.extend(account::count(result.blank, "blank, and not counted"));
    parts.extend(result.warnings.iter().map(|warning| format!("warning: {warning}")));
    parts.join("\n\n")
}

/// A table of all the aspects, and then each one's groups.
pub fn describe_aspects(result: &QuantifiedAspects) -> String {
    let ((heading, rows), first) = (aspect_table(result), &result.aspects[0].1);
    let mut parts = vec![format!("{} rows.", first.whole.rows), headed(heading, rows.into_iter())];
    for (aspect, shares) in &result.aspects {
        parts.extend(groups(shares).map(|table| format!("{aspect}:\n{table}")));
    }
    parts.push(UNCHECKED.to_owned());
    parts.extend(account::count(first.blank, "blank, and not counted"));
    parts.extend(result.warnings.iter().map(|warning| format!("warning: {warning}")));
    parts.join("\n\n")
}

fn unaudited(result: &Quantified, method: Method, verbose: bool) -> Vec<String> {
    let Shares { rows, methods, .. } = &result.whole;
    let shown = || methods.iter().filter(|_| verbose);
    let heading = ["", "share"].into_iter().chain(shown().map(|(method, _)| method.name()));
    let row = |class: &String| {
        let each = shown().map(|(_, shares)| percent(shares[class]));
        [class.clone(), cell(&result.whole, class)].into_iter().chain(each).collect()
    };
    let how = match (verbose, result.adjustment) {
        (false, _) => String::new(),
        (true, None) => format!(", estimated by {}", method.name()),
        (true, Some(part)) => {
            format!(", estimated {:.0}% of the way from cc to {}", 100.0 * part, method.name())
        }
    };
    vec![format!("{rows} rows{how}."), headed(heading, result.classes.iter().map(row))]
}

fn audited(result: &Quantified) -> Vec<String> {
    let Shares { rows, labelled, accuracy, methods, .. } = &result.whole;
    let row = |class: &String| {
        let counted = methods[&Method::Cc].get(class).map(|&share| percent(share));
        vec![
            class.clone(),
            cell(&result.whole, class),
            counted.unwrap_or("no such class".to_owned()),
        ]
    };
    let mut parts = vec![
        format!("{rows} rows, of which {labelled} were audited."),
        headed(["", "share (95% interval)", "model's labels"], result.classes.iter().map(row)),
    ];
    parts.extend(accuracy.map(|accuracy| {
        format!("The model's label is right on {}.", within(accuracy.share, accuracy.interval))
    }));
    parts
}

fn groups(result: &Quantified) -> impl Iterator<Item = String> {
    let width = if result.classes.len() <= MAX_ACROSS { MAX_ACROSS } else { 1 };
    result.classes.chunks(width).filter(|_| !result.groups.is_empty()).map(|classes| {
        let (heading, rows) = group_table(result, classes);
        headed(heading, rows.into_iter())
    })
}

fn ranking(class: &str, Ranking { tiers, highest }: &Ranking) -> String {
    let list = |groups: &Vec<String>| {
        names::list(&groups.iter().map(|name| group_title(name)).collect::<Vec<_>>())
    };
    let close = if highest.len() > 1 { "too close to call between " } else { "" };
    let mut text = format!("Most {class}: {close}{}.", list(highest));
    if tiers.len() > 1 {
        text += &format!(
            "\n  Significant differences: {}.",
            tiers.iter().map(list).collect::<Vec<_>>().join(" > ")
        );
    }
    text
}

fn headed<'a>(
    heading: impl IntoIterator<Item = &'a str>,
    rows: impl Iterator<Item = Vec<String>>,
) -> String {
    table(
        &once(heading.into_iter().map(str::to_owned).collect()).chain(rows).collect::<Vec<_>>(),
        true,
    )
}
