//! Rotary positions, and the buckets of relative ones.

use burn::tensor::{Device, FloatDType, Tensor};
use rayon::prelude::*;
use textassay_kernels::vector::{ROWS, vectorized};

use super::{Dense, Kernels};

/// The angles by which the heads of some rows are turned.
pub struct Rotary {
    /// For each row, the cosines and then the sines: as many numbers as a head has.
    table: Tensor<2>,
}

impl Rotary {
    /// The angle that a step of position adds to each pair of a head of this `size`.
    pub fn frequencies(theta: f32, size: usize) -> Vec<f32> {
        (0..size).step_by(2).map(|at| theta.powf(at as f32 / size as f32).recip()).collect()
    }

    pub fn new(
        frequencies: &[f32],
        positions: impl Iterator<Item = usize>,
        device: &Device,
    ) -> Self {
        let mut table = Vec::new();
        for position in positions {
            let angles = frequencies.iter().map(|frequency| frequency * position as f32);
            table.extend(angles.clone().map(f32::cos).chain(angles.map(f32::sin)));
        }
        Self { table: Dense::new(table, 2 * frequencies.len()).into_tensor().to_device(device) }
    }

    /// `x` in f32, with the first `heads` of each row turned. A head's halves make its pairs.
    pub fn apply(&self, x: Tensor<2>, heads: usize, kernels: Kernels) -> Tensor<2> {
        if x.is_tracked() || kernels.is_gpu() {
            return self.plain(x.cast(FloatDType::F32), heads);
        }
        let (mut x, table) = (Dense::of(x), Dense::of(self.table.clone()));
        let (columns, size) = (x.columns(), table.columns());
        let rows = x.values_mut().par_chunks_mut(columns).zip(table.values().par_chunks(size));
        rows.with_min_len(ROWS).for_each(|(row, angles)| {
            let (cosines, sines) = angles.split_at(size / 2);
            vectorized(
                #[inline(always)]
                || {
                    for head in row.chunks_mut(size).take(heads) {
                        let (low, high) = head.split_at_mut(size / 2);
                        for ((a, b), (cos, sin)) in
                            low.iter_mut().zip(high).zip(cosines.iter().zip(sines))
                        {
                            (*a, *b) = (*a * cos - *b * sin, *b * cos + *a * sin);
                        }
                    }
                },
            )
        });
        x.into_tensor()
    }

    fn plain(&self, x: Tensor<2>, heads: usize) -> Tensor<2> {
        let ([rows, columns], size) = (x.dims(), self.table.dims()[1]);
        let halves = |x: Tensor<3>| [0, size / 2].map(|first| x.clone().narrow(2, first, size / 2));
        let [a, b] = halves(x.clone().narrow(1, 0, heads * size).reshape([rows, heads, size]));
        let [cos, sin] = halves(self.table.clone().reshape([rows, 1, size]));
        let turned = vec![a.clone() * cos.clone() - b.clone() * sin.clone(), b * cos + a * sin];
        let turned = Tensor::cat(turned, 2).reshape([rows, heads * size]);
        match columns - heads * size {
            0 => turned,
            rest => Tensor::cat(vec![turned, x.narrow(1, heads * size, rest)], 1),
        }
    }
}

/// The row of T5's or MPNet's bias table for a key that lies `offset` after its query. Near distances have a
/// bucket each, and those up to `far` share the rest on a log scale.
pub fn bucket(offset: isize, causal: bool, buckets: usize, far: usize) -> usize {
    let side = if causal { buckets } else { buckets / 2 };
    let (distance, near) = (offset.unsigned_abs(), side / 2);
    let way = (distance as f32 / near as f32).ln() / (far as f32 / near as f32).ln();
    let shared = near.saturating_add((way * (side - near) as f32) as usize).min(side - 1);
    (if distance < near { distance } else { shared }) + if !causal && offset > 0 { side } else { 0 }
}
