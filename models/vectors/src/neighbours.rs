//! Nearest neighbours, by cosine and by CSLS.
//!
//! Some vectors, the hubs, are near to many others and so come up as everyone's translation. CSLS
//! (cross-domain similarity local scaling, Conneau et al. 2018) corrects for that: from a cosine it
//! subtracts half of each word's mean cosine with its nearest words in the other language.

use rayon::prelude::*;
use textassay_core::Matrix;
use textassay_kernels::gemm::{Finish, product};
use textassay_kernels::panels::Panels;
use textassay_kernels::view::View;

/// The queries that are compared with the whole index in one matrix product.
const QUERIES: usize = 48;

/// The neighbours that CSLS averages over.
const NEIGHBOURHOOD: usize = 10;

/// A row of an [`Index`] that was found for a query.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Neighbour {
    /// The row.
    pub row: usize,
    /// Its cosine with the query.
    pub cosine: f32,
}

/// Vectors to search. The search is exact.
pub struct Index {
    units: Matrix,
    panels: Panels,
}

pub(crate) fn length(vector: &[f32]) -> f64 {
    vector.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>().sqrt()
}

impl Index {
    /// The index of at least one vector.
    pub fn new(mut vectors: Matrix) -> Self {
        for vector in vectors.rows_mut() {
            let length = length(vector).max(f64::MIN_POSITIVE);
            vector.iter_mut().for_each(|x| *x = (f64::from(*x) / length) as f32);
        }
        let panels = Panels::of_transposed(View::new(vectors.values(), vectors.columns()));
        Self { units: vectors, panels }
    }

    /// The `count` rows with the highest cosine to row `query` of `source`, the nearest first.
    pub fn nearest(&self, source: &Self, query: usize, count: usize) -> Vec<Neighbour> {
        self.search(source.units.row(query), |cosines| highest(cosines, count)).remove(0)
    }

    /// The same by CSLS, where `source` is another language.
    pub fn translations(&self, source: &Self, query: usize, count: usize) -> Vec<Neighbour> {
        // To judge every word of two large vocabularies would take minutes.
        const SPARE_CANDIDATES: usize = 200;
        let candidates = self.nearest(source, query, count + SPARE_CANDIDATES);
        let units = candidates.iter().flat_map(|it| self.units.row(it.row)).copied();
        let penalties = source.hub_penalties(&Vec::from_iter(units));
        let scores = candidates.iter().zip(penalties).map(|(it, penalty)| it.cosine - penalty);
        highest(&Vec::from_iter(scores), count).iter().map(|it| candidates[it.row]).collect()
    }

    /// For every row of `source`, the row that translates it best by CSLS.
    pub(crate) fn best_translations(&self, source: &Self) -> Vec<usize> {
        // The query's own penalty is the same for all its candidates, and so is left out.
        let penalties = source.hub_penalties(self.units.values());
        self.search(source.units.values(), |cosines| {
            cosines.iter_mut().zip(&penalties).for_each(|(cosine, penalty)| *cosine -= penalty);
            highest(cosines, 1).first().map_or(0, |best| best.row)
        })
    }

    /// For each of the other language's unit vectors, half its mean cosine with its neighbours here.
    fn hub_penalties(&self, units: &[f32]) -> Vec<f32> {
        self.search(units, |cosines| {
            let nearest = highest(cosines, NEIGHBOURHOOD);
            nearest.iter().map(|it| it.cosine).sum::<f32>() / (2 * nearest.len()) as f32
        })
    }

    /// For each of the unit vectors in `queries`, what `reduce` makes of its cosines with all rows.
    fn search<T: Send>(&self, queries: &[f32], reduce: impl Fn(&mut [f32]) -> T + Sync) -> Vec<T> {
        let width = self.units.columns();
        let search = |queries: &[f32]| {
            let mut cosines = product(View::new(queries, width), &self.panels, Finish::default());
            Vec::from_iter(cosines.chunks_mut(self.units.len()).map(&reduce))
        };
        queries.par_chunks(QUERIES * width).flat_map_iter(search).collect()
    }
}

/// The `count` highest scores, the highest first. A tie goes to the earlier row.
fn highest(scores: &[f32], count: usize) -> Vec<Neighbour> {
    let (mut best, mut least) = (Vec::<Neighbour>::new(), f32::NEG_INFINITY);
    for (row, &cosine) in scores.iter().enumerate() {
        if cosine > least {
            best.insert(best.partition_point(|it| it.cosine >= cosine), Neighbour { row, cosine });
            if best.len() > count {
                least = best.remove(count).cosine;
            }
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at_angles(degrees: &[f32]) -> Index {
        let point = |angle: &f32| [3.0 * angle.to_radians().cos(), 3.0 * angle.to_radians().sin()];
        Index::new(Matrix::of_rows(2, degrees.iter().map(point)))
    }

    fn rows(found: Vec<Neighbour>) -> Vec<usize> {
        found.iter().map(|it| it.row).collect()
    }

    #[test]
    fn neighbours_come_by_cosine_and_a_zero_vector_is_near_to_none() {
        let index = at_angles(&[0.0, 170.0, 60.0, -10.0]);
        assert_eq!(rows(index.nearest(&index, 0, 9)), [0, 3, 2, 1]);
        assert!((index.nearest(&index, 0, 3)[2].cosine - 0.5).abs() < 1e-6);
        assert_eq!(index.nearest(&Index::new(Matrix::zeros(1, 2)), 0, 1)[0].cosine, 0.0);
    }

    #[test]
    fn csls_passes_over_a_hub() {
        let (source, target) = (at_angles(&[40.0, 0.0, -5.0, 5.0]), at_angles(&[10.0, 75.0]));
        assert_eq!(rows(target.nearest(&source, 0, 2)), [0, 1]);
        assert_eq!(rows(target.translations(&source, 0, 2)), [1, 0]);
        assert_eq!(target.best_translations(&source), [1, 0, 0, 0]);
    }
}
