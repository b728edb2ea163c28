//! The shares of `quantify`: their words, and their page.

use textassay_analysis::{Position, Quantified, QuantifiedAspects, Shares};
use textassay_core::Result;

use super::aspects::UNCHECKED;
use super::kit::{Axis, Block, Page, Plot, thousands};
use crate::table::percent;

/// The colours that a chart has.
const LINES: usize = 6;

/// A share, with its interval if it has one.
pub fn cell(shares: &Shares, class: &str) -> String {
    match (&shares.prevalence, &shares.interval) {
        (Some(shares), Some(intervals)) => within(shares[class], intervals[class]),
        (Some(shares), None) => percent(shares[class]),
        (None, _) => "too few".to_owned(),
    }
}

pub fn within(share: f64, [low, high]: [f64; 2]) -> String {
    format!("{} ({:.1} to {:.1})", percent(share), 100.0 * low, 100.0 * high)
}

/// A group's name, on one line and never empty.
pub fn group_title(name: &str) -> String {
    if name.is_empty() { "(empty)".to_owned() } else { name.replace('\n', " ") }
}

/// A heading, and a row for each group: in their own order if they have one, and else from the
/// largest share of the first of `classes` down.
pub fn group_table<'a>(
    result: &Quantified,
    classes: &'a [String],
) -> (Vec<&'a str>, Vec<Vec<String>>) {
    let share = |shares: &Shares| shares.prevalence.as_ref().map_or(-1.0, |it| it[&classes[0]]);
    let mut groups: Vec<_> = result.groups.iter().collect();
    groups.sort_by(|a, b| share(b.1).total_cmp(&share(a.1)));
    let place = |name: &String| result.sequence.iter().position(|it| it.group == *name);
    groups.sort_by_cached_key(|(name, _)| place(name).unwrap_or(usize::MAX));
    let is_audited = result.method.is_none();
    let row = |(name, shares): (&String, &Shares)| {
        let last = is_audited.then(|| shares.labelled.to_string());
        let cells = classes.iter().map(|class| cell(shares, class));
        [group_title(name), shares.rows.to_string()].into_iter().chain(cells).chain(last).collect()
    };
    let last = is_audited.then_some("audited");
    let heading = ["", "rows"].into_iter().chain(classes.iter().map(String::as_str)).chain(last);
    (heading.collect(), groups.into_iter().map(row).collect())
}

/// `by` is the column of the groups.
pub fn page(result: &Quantified, corpus: &str, by: &str) -> Result<String> {
    let basis = match result.method {
        Some(_) => "No person has checked them, so they can be far off.",
        None => "They come from an audit, with 95% intervals.",
    };
    let verdict =
        format!("These are the classes' shares of {} rows. {basis}", thousands(result.whole.rows));
    let mut page = Page::new("Class shares", corpus, &verdict);
    page.warn(&result.warnings);
    let overall =
        result.classes.iter().map(|class| vec![class.clone(), cell(&result.whole, class)]);
    page.card("All rows", "", Block::table(&["Class", "Share"], overall));
    add_groups(&mut page, "Groups", result, by);
    page.render()
}

/// A heading, and a row of shares for each aspect.
pub fn aspect_table(result: &QuantifiedAspects) -> (Vec<&str>, Vec<Vec<String>>) {
    let classes = &result.aspects[0].1.classes;
    let row = |(aspect, shares): &(String, Quantified)| {
        let cells = classes.iter().map(|class| cell(&shares.whole, class));
        [aspect.clone()].into_iter().chain(cells).collect()
    };
    let heading = [""].into_iter().chain(classes.iter().map(String::as_str));
    (heading.collect(), result.aspects.iter().map(row).collect())
}

/// The [`page`] of several aspects.
pub fn aspects_page(result: &QuantifiedAspects, corpus: &str, by: &str) -> Result<String> {
    let rows = thousands(result.aspects[0].1.whole.rows);
    let verdict = format!("These are each aspect's shares of {rows} rows. {UNCHECKED}");
    let mut page = Page::new("Shares by aspect", corpus, &verdict);
    page.warn(&result.warnings);
    let (heading, rows) = aspect_table(result);
    page.wide("All rows", "", Block::table(&heading, rows));
    for (aspect, shares) in &result.aspects {
        add_groups(&mut page, aspect, shares, by);
    }
    page.render()
}

fn add_groups(page: &mut Page, heading: &str, result: &Quantified, by: &str) {
    page.section(heading);
    for classes in result.classes.chunks(LINES) {
        if result.sequence.len() > 1 {
            let caption = "A group of few rows moves a line by chance.";
            page.wide("Trend", caption, trend(result, classes, by));
        }
        let (heading, rows) = group_table(result, classes);
        page.wide("Shares in each group", "", Block::table(&heading, rows));
    }
}

fn trend(result: &Quantified, classes: &[String], by: &str) -> Plot {
    let names = result.sequence.iter().map(|it| (it.at, group_title(&it.group))).collect();
    classes.iter().fold(Plot::new(Axis::named(by, names), Axis::share("Share")), |plot, class| {
        let point = |Position { group, at }: &Position| {
            Some([*at, result.groups[group].prevalence.as_ref()?[class]])
        };
        plot.line(class, result.sequence.iter().filter_map(point))
    })
}
