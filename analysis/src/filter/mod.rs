//! The best rows of scored files.

mod ranking;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;

use serde::Serialize;
use textassay_core::{Error, ErrorContext, ErrorKind, OrKind, Result, ensure, nth_counted};
use textassay_corpus::{Corpus, Destination, Outcome, Output, Rows, Selection};
use textassay_pipeline::{Job, Runtime};

use self::ranking::Ranking;

/// Which rows to keep.
#[derive(Clone, Copy, Debug)]
pub enum Keep {
    /// This share of those that have a score, to the nearest row and at least one.
    Top(Share),
    /// Those with at least this score.
    Min(f64),
}

/// A number above 0 and at most 1, written as `30%` or `0.3`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Share(f64);

impl FromStr for Share {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
        let share = number.trim().parse::<f64>().ok().map(|number| number / whole);
        // A bare 1 could be one row, one per cent or all.
        let is_share = |&share: &f64| share > 0.0 && (share < 1.0 || share == 1.0 && whole > 1.0);
        let share = share.filter(is_share).map(Self);
        share
            .with_context(|| {
                format!("give a share of the rows, such as 30% or 0.3, in place of `{text}`")
            })
            .or_kind(ErrorKind::Usage)
    }
}

/// The options of [`filter`].
#[derive(Clone, Debug)]
pub struct FilterOptions {
    /// Which rows to keep.
    pub keep: Keep,
    /// Ranks by this class's probability, in place of the score.
    pub class: Option<String>,
    /// Ranks by this column of numbers, in place of the score.
    pub by: Option<String>,
    /// A file for the rows that are not kept.
    pub rejected: Option<PathBuf>,
    /// Which scored columns to read, if there are several sets.
    pub prefix: Option<String>,
    /// Where the rows go.
    pub output: Destination,
}

impl FilterOptions {
    /// The defaults, for these rows to keep.
    pub fn new(keep: Keep) -> Self {
        Self {
            keep,
            class: None,
            by: None,
            rejected: None,
            prefix: None,
            output: Destination::default(),
        }
    }
}

/// The summary of a [`filter`].
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Filtered {
    /// The prefix of the scored columns; empty if the rows were ranked `by` a column.
    pub task: String,
    /// The column that the rows were ranked by.
    pub column: String,
    /// If that is the confidence of whichever label a row has: the rows kept of each class.
    pub kept_by_class: Option<BTreeMap<String, usize>>,
    /// The rows that have a score.
    pub rows: usize,
    /// Those that have none, as when their text was blank. They are never kept.
    pub blank: usize,
    /// The rows written.
    pub kept: usize,
    /// The lowest score among them.
    pub cut: Option<f64>,
    /// Rows that have that very score, and were left out for coming later.
    pub tied: usize,
    /// Cells that were given a leading apostrophe, lest a spreadsheet take them for formulas.
    pub escaped: usize,
}

/// Keeps the best of scored rows, unchanged and in their order.
pub fn filter(
    rows: impl Rows,
    options: &FilterOptions,
    runtime: &Runtime,
) -> Result<Outcome<Filtered>> {
    Job::run_here(&rows, runtime, |corpus, _| run(&corpus, options).or_kind(ErrorKind::Input))
}

fn run(corpus: &Corpus, options: &FilterOptions) -> Result<Outcome<Filtered>> {
    let ranking = Ranking::new(corpus, options)?;
    let create = |destination: &Destination, rows| {
        Output::select(
            corpus,
            destination,
            &[],
            &Selection { rows: Some(rows), ..Selection::default() },
        )
    };
    let rejected = options.rejected.as_ref().map(Destination::file);
    options.output.check_apart(rejected.as_ref(), "rejected")?;
    // A bad name should fail before the passes, and a format that is too small once they are done.
    rejected.iter().chain([&options.output]).try_for_each(|to| create(to, 0).map(drop))?;
    let values = |visit: &mut dyn FnMut(f64)| {
        corpus.records()?.try_for_each(|record| {
            ranking.value(&record?)?.map(&mut *visit);
            Ok(())
        })
    };
    let Bar { value: bar, mut places, kept } = match options.keep {
        Keep::Top(share) => Bar::for_share(share, values)?,
        Keep::Min(least) => Bar::at(ranking.threshold(least)?, values)?,
    };
    let mut output = create(&options.output, kept)?;
    let mut rejected = rejected.map(|to| create(&to, corpus.len() - kept)).transpose()?;
    let (mut result, mut by_class) =
        (Filtered { kept, ..ranking.summary() }, ranking.class_counts());
    for record in corpus.records()? {
        let record = record?;
        let value = ranking.value(&record)?;
        let is_tied = value == Some(bar) && places == 0;
        result.rows += usize::from(value.is_some());
        result.tied += usize::from(is_tied);
        let kept = value.filter(|&value| value >= bar && !is_tied);
        ranking.count(&record, kept.is_some(), &mut by_class)?;
        if let Some(value) = kept {
            places -= usize::from(value == bar);
            result.cut = Some(result.cut.map_or(value, |cut| cut.min(value)));
            output.write(&record, &[])?;
        } else if let Some(rejected) = &mut rejected {
            rejected.write(&record, &[])?;
        }
    }
    ensure!(result.rows > 0, "no row of {} has a score in `{}`", corpus.name(), result.column);
    let rejected = rejected.map(Output::finish).transpose()?;
    let written = output.finish()?;
    result.cut = result.cut.map(|cut| ranking.as_written(cut)).transpose()?;
    let escaped = written.escaped + rejected.map_or(0, |written| written.escaped);
    let summary =
        Filtered { blank: corpus.len() - result.rows, escaped, kept_by_class: by_class, ..result };
    Ok(Outcome { rows: written.table, summary })
}

/// Rows above `value` are kept, and so are the first `places` rows at it: `kept` in all.
#[derive(Debug, PartialEq)]
struct Bar {
    value: f64,
    places: usize,
    kept: usize,
}

impl Bar {
    fn at(value: f64, values: impl Fn(&mut dyn FnMut(f64)) -> Result<()>) -> Result<Self> {
        let mut kept = 0;
        values(&mut |other| kept += usize::from(other >= value))?;
        Ok(Self { value, places: kept, kept })
    }

    /// Numbers sort as their [`key`]s do. Each pass counts the keys that begin as the bar's does by
    /// their next 16 bits, so memory does not grow with the rows.
    fn for_share(share: Share, values: impl Fn(&mut dyn FnMut(f64)) -> Result<()>) -> Result<Self> {
        let (mut known, mut places, mut kept) = (0, 0, 0);
        for rest in [48, 32, 16, 0] {
            // With each bucket's lowest and highest key, since the search ends where those are one.
            let (mut counts, mut ends) = (vec![0; 1 << 16], vec![(u64::MAX, 0); 1 << 16]);
            values(&mut |value| {
                let key = key(value);
                let bucket = (key >> rest & 0xffff) as usize;
                if key >> rest >> 16 == known {
                    counts[bucket] += 1;
                    ends[bucket] = (ends[bucket].0.min(key), ends[bucket].1.max(key));
                }
            })?;
            if kept == 0 {
                kept = ((share.0 * counts.iter().sum::<usize>() as f64).round() as usize).max(1);
                places = kept;
            }
            let bucket;
            (bucket, places) = bucket_of(places, &counts);
            known = known << 16 | bucket as u64;
            if ends[bucket].0 >= ends[bucket].1 {
                known = ends[bucket].1;
                break;
            }
        }
        let bits = if known >> 63 == 1 { known ^ 1 << 63 } else { !known };
        Ok(Self { value: f64::from_bits(bits), places, kept })
    }
}

/// A whole number that sorts as `value` does, and is the same for both zeros.
fn key(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    if bits >> 63 == 1 { !bits } else { bits ^ 1 << 63 }
}

/// The bucket of the row in this `place` from the top, counting from 1, and its place there.
fn bucket_of(place: usize, counts: &[usize]) -> (usize, usize) {
    let buckets = counts.iter().map(|&count| count as u64).enumerate().rev();
    let found = place.checked_sub(1).and_then(|rank| nth_counted(buckets, rank as u64));
    found.map_or((0, 0), |(bucket, rank)| (bucket, rank as usize + 1))
}

#[cfg(test)]
mod tests {
    use textassay_core::random::{RngExt, generator};

    use super::*;

    #[test]
    fn the_bar_is_where_sorting_would_put_it() {
        let mut random = generator(0);
        for _ in 0..100 {
            // Ties, neighbouring floats and both zeros.
            let score = |_| match random.random_range(0..4) {
                0 => [-0.0, 0.0, 0.5, 1.0][random.random_range(0..4)],
                1 => f64::from_bits(0.5f64.to_bits() - 3 + random.random_range(0..6)),
                _ => (random.random::<f64>() - 0.3) * 1e9,
            };
            let mut scores: Vec<f64> = (0..50).map(score).collect();
            let kept = random.random_range(1..=50);
            let visit = |visit: &mut dyn FnMut(f64)| {
                scores.iter().copied().for_each(visit);
                Ok(())
            };
            let bar = Bar::for_share(Share(kept as f64 / 50.0), visit).unwrap();
            scores.sort_by(|a, b| b.total_cmp(a));
            let score = scores[kept - 1];
            let places = scores[..kept].iter().filter(|&&other| other == score).count();
            assert_eq!(bar, Bar { value: score, places, kept });
        }
    }

    #[test]
    fn a_share_is_never_a_bare_whole_number() {
        let parsed = ["25%", "0.25", "100%"].map(|text| text.parse().ok());
        assert_eq!(parsed, [0.25, 0.25, 1.0].map(|share| Some(Share(share))));
        for text in ["30", "1", "0%", "101%", "-0.5", "NaN", "%"] {
            assert!(text.parse::<Share>().is_err(), "{text}");
        }
    }
}
