//! What the tests of the kernels share with those of the models.

use textassay_core::random::{RngExt, generator};

/// Seeded numbers between -1 and 1.
pub fn noise(seed: u64, count: usize) -> Vec<f32> {
    let mut generator = generator(seed);
    (0..count).map(|_| generator.random_range(-1.0..1.0)).collect()
}

#[track_caller]
pub fn assert_close(found: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance, "value {index} is {found}, not {expected}");
    }
}

/// The length of the difference, over that of what was `expected`.
pub fn relative_error(found: &[f32], expected: &[f32]) -> f32 {
    assert_eq!(found.len(), expected.len());
    let error: f32 = found.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
    (error / expected.iter().map(|x| x * x).sum::<f32>()).sqrt()
}
