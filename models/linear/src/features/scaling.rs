//! Brings a few numbers of any size to the scale of the other features.

use serde::{Deserialize, Serialize};

use crate::sparse::Entry;

/// The most standard deviations that one number counts for, so that a rare one cannot decide alone.
const FARTHEST: f32 = 4.0;

/// For each number, its mean and the inverse of its standard deviation: 0 if it does not vary.
#[derive(Serialize, Deserialize)]
pub struct Scaling(Vec<(f32, f32)>);

impl Scaling {
    /// From `rows` of `width` numbers.
    pub fn fit<'a>(rows: impl Iterator<Item = &'a [f32]>, width: usize) -> Self {
        let (mut count, mut sums) = (0.0f64, vec![(0.0, 0.0); width]);
        for row in rows {
            count += 1.0;
            for ((sum, squares), &value) in sums.iter_mut().zip(row) {
                *sum += f64::from(value);
                *squares += f64::from(value).powi(2);
            }
        }
        let scale = |(sum, squares): (f64, f64)| {
            let (mean, square) = (sum / count.max(1.0), squares / count.max(1.0));
            let variance = square - mean * mean;
            (mean as f32, if variance > 1e-9 * square { variance.powf(-0.5) as f32 } else { 0.0 })
        };
        Self(sums.into_iter().map(scale).collect())
    }

    pub fn width(&self) -> usize {
        self.0.len()
    }

    /// The standard scores of `values`.
    pub fn scores(&self, values: &[f32]) -> impl Iterator<Item = f32> {
        values.iter().zip(&self.0).map(|(value, (mean, scale))| (value - mean) * scale)
    }

    /// The standard scores, as a vector whose length is 1 on average.
    pub fn vector(&self, values: &[f32]) -> Vec<Entry> {
        let root = (self.width() as f32).sqrt();
        (0..).zip(self.scores(values).map(|z| z.clamp(-FARTHEST, FARTHEST) / root)).collect()
    }
}
