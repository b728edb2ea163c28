//! The shares of `quantify`: their words, and their page.

use textassay_analysis::{Position, Quantified, Shares};
use textassay_core::Result;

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
    page.section("Groups");
    for classes in result.classes.chunks(LINES) {
        if result.sequence.len() > 1 {
            let caption = "A group of few rows moves a line by chance.";
            page.wide("Trend", caption, trend(result, classes, by));
        }
        let (heading, rows) = group_table(result, classes);
        page.wide("Shares in each group", "", Block::table(&heading, rows));
    }
    page.render()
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
