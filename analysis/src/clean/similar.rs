//! Duplicates by meaning: every row's vector is compared with those of all the rows before it.

use ndarray::{ArrayView2, s};
use rayon::prelude::*;
use textassay_core::{ErrorContext, ErrorKind, OrKind, Result, Row, ensure};
use textassay_pipeline::Model;

/// The time grows with the square of the rows, and their vectors are held in memory.
const MOST_ROWS: usize = 200_000;
/// The rows on each side of one matrix product.
const BLOCK: usize = 512;

pub struct Similar {
    encoder: Model,
    least: f32,
    /// Of unit length, or zeros for a blank row.
    vectors: Vec<f32>,
    width: usize,
}

impl Similar {
    pub fn new(least: f32, rows: usize, encoder: impl FnOnce() -> Result<Model>) -> Result<Self> {
        let check = || {
            ensure!(
                least > 0.0 && least <= 1.0,
                "`similar=` is a cosine above 0 and at most 1, such as 0.95"
            );
            ensure!(
                rows <= MOST_ROWS,
                "`similar=` compares at most {MOST_ROWS} rows, and there are {rows}; leave it out, or clean a part"
            );
            Ok(())
        };
        check().or_kind(ErrorKind::Usage)?;
        Ok(Self { encoder: encoder()?, least, vectors: Vec::new(), width: 1 })
    }

    pub fn add(&mut self, rows: &[Row]) -> Result<()> {
        let vectors = self.encoder.vectors(rows)?.context("the encoder gives no vectors")?;
        self.width = vectors.columns();
        for (row, vector) in rows.iter().zip(vectors.rows()) {
            let length = vector.iter().map(|x| x * x).sum::<f32>().sqrt();
            let scale = if row.is_blank() || length == 0.0 { 0.0 } else { length.recip() };
            self.vectors.extend(vector.iter().map(|x| x * scale));
        }
        Ok(())
    }

    /// For each row, the nearest of the earlier ones that are near enough.
    pub fn finish(self) -> Vec<Option<u32>> {
        nearest(&self.vectors, self.width, self.least)
    }
}

fn nearest(vectors: &[f32], width: usize, least: f32) -> Vec<Option<u32>> {
    let rows = vectors.len() / width;
    let all = ArrayView2::from_shape((rows, width), vectors).expect("the vectors are whole");
    let block = |start: usize| all.slice(s![start..rows.min(start + BLOCK), ..]);
    let of_block = |start: usize| {
        let mut best = vec![(least.next_down(), None); block(start).nrows()];
        for other in (0..=start).step_by(BLOCK) {
            for ((own, theirs), &cosine) in block(start).dot(&block(other).t()).indexed_iter() {
                if cosine > best[own].0 && other + theirs < start + own {
                    best[own] = (cosine, Some((other + theirs) as u32));
                }
            }
        }
        best.into_iter().map(|it| it.1)
    };
    (0..rows).into_par_iter().step_by(BLOCK).flat_map_iter(of_block).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_nearest_earlier_row_is_found_in_any_block() {
        let angles = (0..1100).map(|at| if at == 1050 { 0.0402 } else { at as f32 * 0.005 });
        let vectors = Vec::from_iter(angles.flat_map(|angle| [angle.cos(), angle.sin()]));
        let found = super::nearest(&vectors, 2, 0.999_999);
        assert_eq!(
            Vec::from_iter(found.iter().enumerate().filter(|it| it.1.is_some())),
            [(1050, &Some(8))]
        );
    }
}
