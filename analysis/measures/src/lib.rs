//! Metrics and calibration, as pure functions. Where scikit-learn has the same measure, the two
//! agree.
//!
//! Arguments that describe the same rows must be of one length, and a class must be one of those
//! that there are; anything else is a fault of the caller, and panics.
//!
//! ```
//! use textassay_measures::Confusion;
//!
//! let (gold, given) = ([0, 0, 1, 1], [1, 1, 0, 0]);
//! assert_eq!(Confusion::new(2, &gold, &given).mcc(), -1.0);
//! ```

mod agreement;
mod calibration;
mod confusion;
mod coverage;
mod estimate;
mod intervals;
mod label_noise;
mod overlap;
pub mod prevalence;
mod ranking;
mod regression;
mod reliability;
mod stacking;

pub use agreement::{centred, lead, lead_of, logit_correlation, logit_spread};
pub use calibration::{
    fit_temperature, log_loss, mean_confidence, temperature_for_confidence, temperature_to_match,
};
pub use confusion::{ClassCounts, ClassScores, Confusion};
pub use coverage::Coverage;
pub use estimate::accuracy_threshold;
pub use intervals::{bootstrap, wilson};
pub use label_noise::{LabelNoise, LabelVerdict};
pub use overlap::Overlap;
pub use ranking::{Area, auc, class_auc, kept_accuracy, reciprocal_rank, roc};
pub use regression::Fit;
pub use reliability::{ReliabilityBin, calibration_error, calibration_noise, reliability};
pub use stacking::{Stack, Term};

/// A quotient that is 0 where it would be undefined.
fn ratio(part: f64, whole: f64) -> f64 {
    if whole == 0.0 { 0.0 } else { part / whole }
}

#[cfg(test)]
#[track_caller]
fn assert_near(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance, "{actual} is not {expected}");
}
