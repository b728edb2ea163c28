//! Sparse vectors and their products with dense tables.

use sprs::CsMatI;
use textassay_core::{Result, anyhow};
use textassay_kernels::vector::vectorized;

/// A position and the value there.
pub type Entry = (u32, f32);

/// From this width on, a table's rows are read whole, which the processor can fetch ahead.
const WIDE: usize = 64;

/// Adds `factor` times `row` to `sums`.
#[inline(always)]
fn add_scaled(sums: &mut [f32], factor: f32, row: &[f32]) {
    sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += factor * value);
}

/// Runs `kernel` on slices of a table's columns whose widths are known when compiling, so that a
/// slice stays in registers.
macro_rules! in_slices {
    ($width:expr, $kernel:ident $arguments:tt, $from:ident) => {
        let mut $from = 0;
        while $from < $width {
            $from += match $width - $from {
                32.. => $kernel::<32> $arguments,
                28.. => $kernel::<28> $arguments,
                24.. => $kernel::<24> $arguments,
                20.. => $kernel::<20> $arguments,
                16.. => $kernel::<16> $arguments,
                12.. => $kernel::<12> $arguments,
                8.. => $kernel::<8> $arguments,
                4.. => $kernel::<4> $arguments,
                3 => $kernel::<3> $arguments,
                2 => $kernel::<2> $arguments,
                _ => $kernel::<1> $arguments,
            };
        }
    };
}

/// Sets `product` to `vector` times `table`, whose rows are as long as `product`.
pub fn multiply(vector: &[Entry], table: &[f32], product: &mut [f32]) {
    fn slice<const N: usize>(
        vector: &[Entry],
        table: &[f32],
        product: &mut [f32],
        from: usize,
    ) -> usize {
        let mut sums = [0.0; N];
        for &(position, value) in vector {
            let row = &table[position as usize * product.len() + from..][..N];
            sums.iter_mut().zip(row).for_each(|(sum, factor)| *sum += value * factor);
        }
        product[from..][..N].copy_from_slice(&sums);
        N
    }
    if let [product] = product {
        // Four sums, so that an addition need not wait for the one before.
        let term = |&(position, value): &Entry| value * table[position as usize];
        let (fours, rest) = vector.as_chunks::<4>();
        let mut sums = [0.0; 4];
        for four in fours {
            sums.iter_mut().zip(four).for_each(|(sum, entry)| *sum += term(entry));
        }
        *product = sums.into_iter().chain(rest.iter().map(term)).sum();
        return;
    }
    if product.len() >= WIDE {
        product.fill(0.0);
        return vectorized(
            #[inline(always)]
            || {
                for &(position, value) in vector {
                    add_scaled(product, value, &table[position as usize * product.len()..]);
                }
            },
        );
    }
    in_slices!(product.len(), slice(vector, table, product, from), from);
}

/// Adds the outer product of `vector` and `factors` to `table`, whose rows are as long as `factors`.
pub fn accumulate(vector: &[Entry], factors: &[f32], table: &mut [f32]) {
    fn slice<const N: usize>(
        vector: &[Entry],
        factors: &[f32],
        table: &mut [f32],
        from: usize,
    ) -> usize {
        let own: [f32; N] = std::array::from_fn(|i| factors[from + i]);
        if own != [0.0; N] {
            for &(position, value) in vector {
                let row = &mut table[position as usize * factors.len() + from..][..N];
                row.iter_mut().zip(own).for_each(|(sum, factor)| *sum += value * factor);
            }
        }
        N
    }
    if factors.len() >= WIDE {
        return vectorized(
            #[inline(always)]
            || {
                for &(position, value) in vector {
                    add_scaled(&mut table[position as usize * factors.len()..], value, factors);
                }
            },
        );
    }
    in_slices!(factors.len(), slice(vector, factors, table, from), from);
}

/// The sum of the squares of the values.
pub fn squared_length(vector: &[Entry]) -> f64 {
    vector.iter().map(|&(_, value)| f64::from(value).powi(2)).sum()
}

/// Scales `vector` to a length of 1, unless it has none.
pub fn normalise(vector: &mut [Entry]) {
    let length = squared_length(vector).sqrt() as f32;
    if length > 0.0 {
        vector.iter_mut().for_each(|(_, value)| *value /= length);
    }
}

/// How often each of `positions` occurs, in order of position.
pub fn tally(mut positions: Vec<u32>) -> Vec<Entry> {
    positions.sort_unstable();
    let mut counts = Vec::with_capacity(positions.len());
    counts.extend(positions.chunk_by(u32::eq).map(|same| (same[0], same.len() as f32)));
    counts.shrink_to_fit();
    counts
}

/// A sparse matrix, stored by column.
pub struct Columns {
    starts: Vec<usize>,
    entries: Vec<Entry>,
}

impl Columns {
    /// The matrix with these `rows`, whose positions ascend and are below `columns`.
    pub fn new(rows: &[Vec<Entry>], columns: usize) -> Result<Self> {
        let mut starts = vec![0];
        rows.iter().for_each(|row| starts.push(starts[starts.len() - 1] + row.len()));
        let (positions, values) = rows.iter().flatten().copied().unzip();
        let by_row =
            CsMatI::<f32, u32, usize>::try_new((rows.len(), columns), starts, positions, values)
                .map_err(|(.., error)| anyhow!("a vector is malformed: {error}"))?;
        let (starts, positions, values) = by_row.into_csc().into_raw_storage();
        Ok(Self { starts, entries: positions.into_iter().zip(values).collect() })
    }

    pub fn get(&self, column: usize) -> &[Entry] {
        &self.entries[self.starts[column]..self.starts[column + 1]]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_are_whole_at_every_width() {
        let vector = [(0, 2.0), (2, -1.0), (3, 0.5)];
        for width in 1..100 {
            let factors = Vec::from_iter((1..=width).map(|i| i as f32));
            let (mut table, mut product) = (vec![0.0; 4 * width], vec![f32::NAN; width]);
            accumulate(&vector, &factors, &mut table);
            multiply(&vector, &table, &mut product);
            assert_eq!(product, Vec::from_iter(factors.iter().map(|factor| 5.25 * factor)));
        }
    }
}
