//! The group that a row is in, and the order of groups that are dates or numbers.

use chrono::{Datelike, NaiveDate};
use serde::Serialize;
use textassay_core::{ErrorContext, ErrorKind, Result, anyhow};
use textassay_corpus::{Corpus, Record};

use super::QuantifyOptions;
use super::dates::{DateOrder, Period, month};
use crate::sample::group_name;
use textassay_corpus::numbers::{is_missing, number};

/// A group's place on a line.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Position {
    /// The group's name.
    pub group: String,
    /// Its number or, for a date, its days since 1970.
    pub at: f64,
}

pub(super) struct Grouping {
    column: usize,
    periods: Option<(Period, DateOrder)>,
}

impl Grouping {
    pub fn new(corpus: &Corpus, options: &QuantifyOptions) -> Result<Option<Self>> {
        let Some(name) = &options.by else {
            let error = ErrorKind::Usage.tag(anyhow!("`every=` needs a column of dates in `by=`"));
            return if options.every.is_some() { Err(error) } else { Ok(None) };
        };
        let column = corpus.column(name)?;
        let cell = |record: Result<Record>| Ok(group_name(&record?, Some(column)));
        let order = || options.dates.map_or_else(|| DateOrder::of(corpus.records()?.map(cell)), Ok);
        let periods = options.every.map(|period| order().map(|it| (period, it))).transpose()?;
        Ok(Some(Self { column, periods }))
    }

    /// Empty for a row with an empty cell.
    pub fn name(&self, record: &Record) -> Result<String> {
        let cell = group_name(record, Some(self.column));
        let Some((period, order)) = self.periods else { return Ok(cell) };
        if is_missing(&cell) {
            return Ok(String::new());
        }
        order.read(&cell).map(|date| period.name(date)).with_context(|| {
            let shown: String = cell.chars().take(40).collect();
            format!(
                "{}: `{shown}` is no date, or has its day and month the other way round; \
                 write it as 2024-03-31",
                record.place()
            )
        })
    }
}

/// The groups from first to last, if all that have a name are numbers, or all are dates. Else none.
pub(super) fn sequence<'a>(
    names: impl Iterator<Item = &'a String>,
    dates: Option<DateOrder>,
) -> Result<Vec<Position>> {
    let names = Vec::from_iter(names.filter(|name| !is_missing(name)));
    let place = |at: &dyn Fn(&str) -> Option<f64>| -> Option<Vec<Position>> {
        names.iter().map(|&name| Some(Position { group: name.clone(), at: at(name)? })).collect()
    };
    let days = |date: NaiveDate| {
        f64::from(date.num_days_from_ce() - NaiveDate::default().num_days_from_ce())
    };
    let as_dates = |order: DateOrder| place(&|name| order.read(name).map(days));
    let mut positions = place(&|name| month(name).map(days))
        .or_else(|| place(&|name| number(name).ok()?.filter(|it| it.is_finite())));
    if positions.is_none()
        && [DateOrder::DayFirst, DateOrder::MonthFirst].into_iter().any(|it| as_dates(it).is_some())
    {
        let cells = names.iter().map(|&name| Ok(name.clone()));
        let order = dates.map_or_else(|| DateOrder::of(cells), Ok)?;
        positions = Some(as_dates(order).context("not all of them fit `dates=`")?);
    }
    let mut positions = positions.unwrap_or_default();
    positions.sort_by(|a, b| a.at.total_cmp(&b.at));
    // Such as the times of one day, or the versions 3.1 and 3.10.
    if positions.windows(2).any(|pair| pair[0].at == pair[1].at) {
        positions.clear();
    }
    Ok(positions)
}
