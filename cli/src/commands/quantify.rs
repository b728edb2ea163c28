//! `textassay quantify`.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use textassay_analysis::{DateOrder, Method, Period, QuantifyOptions, quantify, quantify_aspects};
use textassay_core::Result;
use textassay_corpus::Rows;

use crate::account;
use crate::account::shares::{describe, describe_aspects};
use crate::args::{ReadingFlags, ScoredFlags};
use crate::report::PageFile;
use crate::report::shares::{aspects_page, page};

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
    /// The quantification method [default: the best that the model allows]
    #[arg(long, conflicts_with = "audit", ignore_case = true, value_parser = PossibleValuesParser::new(Method::ALL.map(Method::name)).try_map(|name| serde_json::from_value::<Method>(name.to_lowercase().into())))]
    method: Option<Method>,
    /// Show the other methods' estimates too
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
        let by = options.by.as_deref().unwrap_or_default();
        let write = |page: &dyn Fn() -> Result<String>| -> Result<()> {
            let Some(report) = &report else { return Ok(()) };
            report.write(&page()?)?;
            account::say(&account::places(&[("The report is", Some(report.path()))]).concat());
            Ok(())
        };
        if let Some(result) = quantify_aspects(&corpus, &options, &runtime)? {
            write(&|| aspects_page(&result, &corpus.name(), by))?;
            return account::print(self.json, &result, || describe_aspects(&result));
        }
        let result = quantify(&corpus, &options, &runtime)?;
        write(&|| page(&result, &corpus.name(), by))?;
        account::print(self.json, &result, || describe(&result, self.verbose))
    }
}
