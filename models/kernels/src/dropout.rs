//! Dropout masks that are computed from a seed and a position, and never stored.

/// The rounds of the hash: a shift to fold in, then a factor.
pub const ROUNDS: [(u32, u32); 2] = [(16, 0x21F0_AAAD), (15, 0x735A_2D97)];

/// The hash's top bits that are compared with the rate.
pub const BITS: u32 = 24;

/// Which values of a matrix are dropped.
#[derive(Clone, Copy, Debug)]
pub struct Mask {
    /// The source of the mask.
    pub seed: u32,
    /// The share of values that are dropped.
    pub rate: f32,
}

/// A hash whose top bits are well mixed.
#[inline(always)]
pub const fn mix(x: u32) -> u32 {
    let x = (x ^ (x >> ROUNDS[0].0)).wrapping_mul(ROUNDS[0].1);
    (x ^ (x >> ROUNDS[1].0)).wrapping_mul(ROUNDS[1].1)
}

impl Mask {
    /// The hash below which a value is dropped.
    pub fn threshold(self) -> u32 {
        (self.rate * (1 << BITS) as f32) as u32
    }

    /// What the values that stay are multiplied by.
    pub fn gain(self) -> f32 {
        1.0 / (1.0 - self.rate)
    }

    /// Applies the mask to the row of that number.
    #[inline(always)]
    pub fn apply(self, row: usize, values: &mut [f32]) {
        let key = mix((row as u32).wrapping_add(self.seed));
        let (threshold, gain) = (self.threshold(), self.gain());
        for (column, value) in values.iter_mut().enumerate() {
            let kept = mix(key.wrapping_add(column as u32)) >> (32 - BITS) >= threshold;
            *value *= if kept { gain } else { 0.0 };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_is_met_and_neighbours_are_independent() {
        let mut rows = vec![[1.0; 500]; 200];
        for (row, values) in rows.iter_mut().enumerate() {
            Mask { seed: 7, rate: 0.2 }.apply(row, values);
        }
        let values = rows.as_flattened();
        let both_dropped = |gap: usize| {
            let pairs = values.iter().zip(&values[gap..]);
            pairs.filter(|(a, b)| **a == 0.0 && **b == 0.0).count() as f32 / values.len() as f32
        };
        assert!((both_dropped(0) - 0.2).abs() < 0.005);
        assert!((both_dropped(1) - 0.04).abs() < 0.003 && (both_dropped(500) - 0.04).abs() < 0.003);
        assert!(values.iter().all(|&x| x == 0.0 || x == 1.25));
    }
}
