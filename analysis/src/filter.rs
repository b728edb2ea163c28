//! The best rows of scored files.

use std::str::FromStr;

use serde::Serialize;
use textassay_core::{Error, ErrorContext, ErrorKind, OrKind, Result, anyhow, ensure, nth_counted};
use textassay_corpus::{Corpus, Destination, Outcome, Output, Rows, Selection};
use textassay_pipeline::{Job, Runtime};

use crate::scored::ScoredColumns;

/// Which rows to keep.
#[derive(Clone, Copy, Debug)]
pub enum Keep {
    /// This share of those that have a score, to the nearest row and at least one.
    Top(Share),
    /// Those with at least this score.
    Min(f32),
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
    /// Which scored columns to read, if there are several sets.
    pub prefix: Option<String>,
    /// Where the rows go.
    pub output: Destination,
}

impl FilterOptions {
    /// The defaults, for these rows to keep.
    pub fn new(keep: Keep) -> Self {
        Self { keep, prefix: None, output: Destination::default() }
    }
}

/// The summary of a [`filter`].
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Filtered {
    /// The prefix of the scored columns.
    pub task: String,
    /// The rows that have a score.
    pub rows: usize,
    /// Those that have none, because their text was blank. They are never kept.
    pub blank: usize,
    /// The rows written.
    pub kept: usize,
    /// The lowest score among them.
    pub cut: Option<f32>,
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
    let scored = ScoredColumns::find(corpus, options.prefix.as_deref())?;
    let create = |rows| {
        Output::select(corpus, &options.output, &[], &Selection { columns: None, rows: Some(rows) })
    };
    // A bad name should fail before the passes, and a format that is too small once they are done.
    create(0)?;
    let scores = |visit: &mut dyn FnMut(f32)| {
        corpus.records()?.try_for_each(|record| {
            scored.score(&record?)?.map(&mut *visit);
            Ok(())
        })
    };
    let Bar { score: bar, mut places, kept } = match options.keep {
        Keep::Top(share) => Bar::for_share(share, scores)?,
        Keep::Min(score) => Bar::at(score, scores)?,
    };
    let (mut output, mut result) =
        (create(kept)?, Filtered { task: scored.prefix().to_owned(), kept, ..Filtered::default() });
    for record in corpus.records()? {
        let record = record?;
        let Some(score) = scored.score(&record)? else { continue };
        result.rows += 1;
        if score == bar && places == 0 {
            result.tied += 1;
        } else if score >= bar {
            places -= usize::from(score == bar);
            result.cut = Some(result.cut.map_or(score, |cut| cut.min(score)));
            output.write(&record, &[])?;
        }
    }
    ensure!(result.rows > 0, "no row of {} has a score", corpus.name());
    let written = output.finish()?;
    let summary =
        Filtered { blank: corpus.len() - result.rows, escaped: written.escaped, ..result };
    Ok(Outcome { rows: written.table, summary })
}

/// Rows above `score` are kept, and so are the first `places` rows at it: `kept` in all.
#[derive(Debug, PartialEq)]
struct Bar {
    score: f32,
    places: usize,
    kept: usize,
}

impl Bar {
    fn at(score: f32, scores: impl Fn(&mut dyn FnMut(f32)) -> Result<()>) -> Result<Self> {
        if !(0.0..=1.0).contains(&score) {
            return Err(
                ErrorKind::Usage.tag(anyhow!("a score is from 0 to 1, and `min=` is {score}"))
            );
        }
        let mut kept = 0;
        scores(&mut |other| kept += usize::from(other >= score))?;
        Ok(Self { score, places: kept, kept })
    }

    /// Scores sort as their bits do. One pass counts them by their upper 16 bits, and another by the
    /// lower 16 within the bucket where the bar lies, so memory does not grow with the rows.
    fn for_share(share: Share, scores: impl Fn(&mut dyn FnMut(f32)) -> Result<()>) -> Result<Self> {
        let bits = |score: f32| score.abs().to_bits() as usize;
        let mut counts = vec![0; 1 << 16];
        scores(&mut |score| counts[bits(score) >> 16] += 1)?;
        let kept = ((share.0 * counts.iter().sum::<usize>() as f64).round() as usize).max(1);
        let (upper, places) = bucket_of(kept, &counts);
        counts.fill(0);
        scores(&mut |score| {
            counts[bits(score) & 0xffff] += usize::from(bits(score) >> 16 == upper)
        })?;
        let (lower, places) = bucket_of(places, &counts);
        Ok(Self { score: f32::from_bits((upper << 16 | lower) as u32), places, kept })
    }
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
        for _ in 0..200 {
            // Ties, neighbouring floats and both zeros.
            let score = |_| match random.random_range(0..4) {
                0 => [-0.0, 0.0, 0.5, 1.0][random.random_range(0..4)],
                1 => f32::from_bits(0.5f32.to_bits() - 3 + random.random_range(0..6)),
                _ => random.random::<f32>(),
            };
            let mut scores: Vec<f32> = (0..50).map(score).collect();
            let kept = random.random_range(1..=50);
            let visit = |visit: &mut dyn FnMut(f32)| {
                scores.iter().copied().for_each(visit);
                Ok(())
            };
            let bar = Bar::for_share(Share(kept as f64 / 50.0), visit).unwrap();
            scores.sort_by(|a, b| b.total_cmp(a));
            let score = scores[kept - 1];
            let places = scores[..kept].iter().filter(|&&other| other == score).count();
            assert_eq!(bar, Bar { score, places, kept });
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
