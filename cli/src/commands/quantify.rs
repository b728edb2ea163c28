//! `textassay quantify`.

use std::iter::once;
use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use textassay_analysis::{
    DateOrder, Method, Period, Quantified, QuantifyOptions, Ranking, Shares, quantify,
};
use textassay_core::{Result, names};
use textassay_corpus::Rows;

use crate::account;
use crate::args::{ReadingFlags, ScoredFlags};
use crate::report::PageFile;
use crate::report::shares::{cell, group_table, group_title, page, within};
use crate::table::{percent, table};

/// With more classes, the groups get a table for each and not a column.
const MAX_ACROSS: usize = 4;

const PERIODS: [(&str, Period); 4] = [
    ("day", Period::Day),
    ("week", Period::Week),
    ("month", Period::Month),
    ("year", Period::Year),
];
const DATE_ORDERS: [(&str, DateOrder); 2] =
    [("day-first", DateOrder::DayFirst), ("month-first", DateOrder::MonthFirst)];

fn one_of<T: Copy + Send + Sync>(
    choices: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().map(|choice| choice.0)).try_map(|name| {
        let found = choices.iter().find(|choice| choice.0.eq_ignore_ascii_case(&name));
        found.map(|choice| choice.1).ok_or("it is not one of the choices")
    })
}

#[derive(Args)]
pub struct Quantify {
    /// What `score` or `predict` wrote, or - for standard input
    #[arg(required = true)]
    scored: Vec<PathBuf>,
    /// A sheet from `textassay sample`, filled in; may be repeated
    #[arg(long, value_name = "SHEET")]
    audit: Vec<PathBuf>,
    /// The sheet's column of labels [default: audit_label]
    #[arg(long, value_name = "COLUMN", requires = "audit")]
    gold: Option<String>,
    /// Labels on the sheet that are classes of their own, though they look like typos
    #[arg(
        long,
        value_name = "LABEL",
        value_delimiter = ',',
        allow_hyphen_values = true,
        requires = "audit"
    )]
    also: Vec<String>,
    /// Give the shares for each group of this column too
    #[arg(long, value_name = "COLUMN")]
    by: Option<String>,
    /// Take that column for dates, and group them by this period
    #[arg(long, value_name = "PERIOD", requires = "by", ignore_case = true, value_parser = one_of(&PERIODS))]
    every: Option<Period>,
    /// How to read a date such as 01/02/2024 [default: as the column's other dates show]
    #[arg(long, value_name = "ORDER", requires = "by", ignore_case = true, value_parser = one_of(&DATE_ORDERS))]
    dates: Option<DateOrder>,
    /// Write the shares, and their trend, as a web page
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Whose estimate to give [default: the best that the model allows]
    #[arg(long, conflicts_with = "audit", ignore_case = true, value_parser = PossibleValuesParser::new(Method::ALL.map(Method::name)).try_map(|name| serde_json::from_value::<Method>(name.to_lowercase().into())))]
    method: Option<Method>,
    /// Show every method's estimate too
    #[arg(long)]
    verbose: bool,
    /// Print the answer as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    task: ScoredFlags,
    #[command(flatten)]
    reading: ReadingFlags,
}

impl Quantify {
    pub fn run(self) -> Result<()> {
        let corpus = self.reading.open(&self.scored)?;
        let (scored, runtime) = self.task.split()?;
        let audit = self.audit.iter().map(Rows::open).collect::<Result<Vec<_>>>()?;
        let report =
            self.report.as_deref().map(|path| PageFile::check(path, &corpus)).transpose()?;
        let options = QuantifyOptions {
            audit,
            gold: self.gold,
            also: self.also,
            by: self.by,
            every: self.every,
            dates: self.dates,
            method: self.method,
            scored,
        };
        let result = quantify(&corpus, &options, &runtime)?;
        if let Some(report) = report {
            report.write(&page(
                &result,
                &corpus.name(),
                options.by.as_deref().unwrap_or_default(),
            )?)?;
        }
        account::print(self.json, &result, || describe(&result, self.verbose))
    }
}

fn describe(result: &Quantified, verbose: bool) -> String {
    let mut parts = match result.method {
        Some(method) => unaudited(result, method, verbose),
        None => audited(result),
    };
    if !result.groups.is_empty() {
        let width = if result.classes.len() <= MAX_ACROSS { MAX_ACROSS } else { 1 };
        parts.extend(result.classes.chunks(width).map(|classes| groups(result, classes)));
    }
    let order = |class: &String| Some(ranking(class, result.order.get(class)?));
    let order: Vec<String> = result.classes.iter().filter_map(order).collect();
    parts.extend((!order.is_empty()).then(|| order.join("\n")));
    if result.method.is_some() {
        let basis = match (&result.calibrated_on, result.adjustment) {
            (Some(rows), Some(_)) => format!("Corrected for the model's errors on {rows}."),
            _ => "Estimated from the model's answers alone.".to_owned(),
        };
        parts.push(format!(
            "{basis} It can be far off.\nTo check it, label a sheet from `textassay sample` and pass it with --audit."
        ));
    }
    parts.extend(account::count(result.blank, "blank, and not counted"));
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

fn groups(result: &Quantified, classes: &[String]) -> String {
    let (heading, rows) = group_table(result, classes);
    headed(heading, rows.into_iter())
}

fn ranking(class: &str, Ranking { tiers, highest }: &Ranking) -> String {
    let list = |groups: &Vec<String>| {
        names::list(&groups.iter().map(|name| group_title(name)).collect::<Vec<_>>())
    };
    let close = if highest.len() > 1 { "too close to call between " } else { "" };
    let mut text = format!("Most {class}: {close}{}.", list(highest));
    if tiers.len() > 1 {
        text +=
            &format!("\n  Sure order: {}.", tiers.iter().map(list).collect::<Vec<_>>().join(" > "));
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
