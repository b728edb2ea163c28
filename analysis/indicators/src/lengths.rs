//! How long the rows are.

use std::collections::BTreeMap;

use serde::Serialize;

/// The histogram has at most this many bins, and one more for the longest hundredth.
const BINS: u64 = 24;

/// The distribution of the words in a row, over the rows that are not blank.
#[derive(Clone, Debug, Serialize)]
pub struct Lengths {
    /// The mean.
    pub mean: f64,
    /// The least.
    pub min: u64,
    /// The 5th percentile.
    pub p5: u64,
    /// The median; of two in the middle, the lower.
    pub median: u64,
    /// The 95th percentile.
    pub p95: u64,
    /// The most.
    pub max: u64,
    /// Bins of one width from 0; the last may be wider.
    pub histogram: Vec<Bin>,
}

/// The rows with `from` to `to` words, both included.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Bin {
    /// The fewest words.
    pub from: u64,
    /// The most words.
    pub to: u64,
    /// The rows.
    pub rows: u64,
}

impl Lengths {
    /// From the number of rows of each length.
    pub(crate) fn of(rows: &BTreeMap<u64, u64>) -> Option<Self> {
        let (total, max) = (rows.values().sum::<u64>(), *rows.keys().next_back()?);
        let percentile = |percent: u64| {
            let rank = (percent * total).div_ceil(100).saturating_sub(1);
            let counted = rows.iter().map(|(&length, &count)| (length, count));
            textassay_core::nth_counted(counted, rank).map_or(max, |(length, _)| length)
        };
        let most = percentile(99);
        let round = (0..).flat_map(|power| [1, 2, 5].map(|step| step * 10u64.pow(power)));
        let width = round.into_iter().find(|width| most / width < BINS)?;
        let last = (most / width + 1).min(max / width);
        let bin = |index: u64| {
            let from = index * width;
            let to = if index == last { max.max(from + width - 1) } else { from + width - 1 };
            Bin { from, to, rows: rows.range(from..=to).map(|(_, count)| count).sum() }
        };
        let words: u64 = rows.iter().map(|(length, count)| length * count).sum();
        Some(Self {
            mean: words as f64 / total as f64,
            min: percentile(0),
            p5: percentile(5),
            median: percentile(50),
            p95: percentile(95),
            max,
            histogram: (0..=last).map(bin).collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_huge_row_does_not_flatten_the_histogram() {
        let lengths = Lengths::of(&(1..100).chain([90_000]).map(|n| (n, 1)).collect()).unwrap();
        let Lengths { min, p5, median, p95, max, ref histogram, .. } = lengths;
        assert_eq!([min, p5, median, p95, max], [1, 5, 50, 95, 90_000]);
        assert_eq!(histogram[1], Bin { from: 5, to: 9, rows: 5 });
        assert_eq!(histogram.last(), Some(&Bin { from: 100, to: 90_000, rows: 1 }));
        assert!(Lengths::of(&BTreeMap::new()).is_none());
    }
}
