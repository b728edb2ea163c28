//! Whether confidence matches accuracy.

use std::f64::consts::FRAC_2_PI;
use std::iter::zip;

use serde::Serialize;

use crate::ratio;

const BINS: usize = 20;

/// The rows whose confidence lies in one stretch 0.05 wide.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct ReliabilityBin {
    /// Their mean confidence.
    pub confidence: f64,
    /// Their number.
    pub rows: usize,
    /// How many of them are right.
    pub right: usize,
}

/// The bins that hold rows, from the least sure. A bin includes its upper edge.
pub fn reliability(confidence: &[f32], right: &[bool]) -> Vec<ReliabilityBin> {
    assert_eq!(confidence.len(), right.len(), "one confidence for each row");
    let mut bins = vec![ReliabilityBin::default(); BINS];
    for (&confidence, &right) in zip(confidence, right) {
        let bin = &mut bins[((confidence * BINS as f32).ceil() as usize).clamp(1, BINS) - 1];
        bin.confidence += f64::from(confidence);
        bin.rows += 1;
        bin.right += usize::from(right);
    }
    bins.retain(|bin| bin.rows > 0);
    bins.iter_mut().for_each(|bin| bin.confidence /= bin.rows as f64);
    bins
}

/// The expected calibration error: the gap between confidence and accuracy in bins 0.05 wide,
/// averaged over rows.
pub fn calibration_error(confidence: &[f32], right: &[bool]) -> f64 {
    let gap = |bin: &ReliabilityBin| (bin.confidence * bin.rows as f64 - bin.right as f64).abs();
    ratio(reliability(confidence, right).iter().map(gap).sum(), right.len() as f64)
}

/// About the [`calibration_error`] that chance alone gives a perfectly calibrated model on so few
/// rows: the mean deviation of each bin's count, taken as normal.
pub fn calibration_noise(bins: &[ReliabilityBin]) -> f64 {
    let deviation = |bin: &ReliabilityBin| {
        (FRAC_2_PI * bin.rows as f64 * bin.confidence * (1.0 - bin.confidence)).sqrt()
    };
    ratio(bins.iter().map(deviation).sum(), bins.iter().map(|bin| bin.rows as f64).sum())
}

#[cfg(test)]
mod tests {
    use textassay_core::random::{RngExt, generator};

    use super::*;
    use crate::assert_near;

    #[test]
    fn gaps_cancel_within_a_bin_and_not_between_bins() {
        let error = calibration_error(&[0.51, 0.54, 0.56, 1.0], &[true, false, true, false]);
        assert_near(error, (0.05 + 0.44 + 1.0) / 4.0, 1e-6);
        assert_eq!(calibration_error(&[], &[]), 0.0);
    }

    #[test]
    fn the_noise_is_what_a_calibrated_model_shows() {
        let mut random = generator(0);
        let confidence: Vec<f32> = (0..300).map(|_| random.random_range(0.5..1.0)).collect();
        let mut trial =
            || confidence.iter().map(|&p| random.random::<f32>() < p).collect::<Vec<_>>();
        let errors = (0..200).map(|_| calibration_error(&confidence, &trial()));
        let mean = errors.sum::<f64>() / 200.0;
        assert_near(calibration_noise(&reliability(&confidence, &trial())), mean, 0.004);
    }
}
