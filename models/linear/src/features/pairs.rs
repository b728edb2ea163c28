//! Two texts as one vector: how far apart they are in each feature.

use rayon::prelude::*;
use textassay_core::{Example, Result, Row, TokenCount};

use super::Features;
use super::terms::Numbering;
use crate::options::LinearOptions;
use crate::sparse::Entry;

fn texts(row: &Row) -> [&str; 2] {
    [&row.text, row.pair.as_deref().unwrap_or_default()]
}

impl Features {
    /// Fits them on the distinct texts of `examples`, and gives the vector of each pair. Every
    /// feature must be in every vector, as those of style are, and none may depend on the targets.
    pub fn fit_pairs(
        examples: &[Example],
        classes: usize,
        options: &LinearOptions,
    ) -> Result<(Self, Vec<Vec<Entry>>)> {
        let mut distinct = Numbering::default();
        let pairs: Vec<[u32; 2]> =
            examples.iter().map(|it| texts(&it.row).map(|text| distinct.number(text))).collect();
        let singles: Vec<Example> =
            distinct.terms.into_iter().map(|text| Example::unlabelled(text.into())).collect();
        let (features, vectors) = Self::fit(&singles, classes, options)?;
        let of_pair = |&[a, b]: &[u32; 2]| difference(&vectors[a as usize], &vectors[b as usize]);
        Ok((Self { compares_pairs: true, ..features }, pairs.par_iter().map(of_pair).collect()))
    }

    /// The vector of a row's two texts, and their count of words.
    pub(super) fn of_pair(&self, row: &Row) -> (Vec<Entry>, TokenCount) {
        let [(first, count), (second, more)] = texts(row).map(|text| self.of_text(text));
        (difference(&first, &second), TokenCount { all: count.all + more.all, ..count })
    }
}

fn difference(first: &[Entry], second: &[Entry]) -> Vec<Entry> {
    first.iter().zip(second).map(|(&(at, a), (_, b))| (at, (a - b).abs())).collect()
}
