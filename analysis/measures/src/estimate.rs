//! Accuracy without labels, by average thresholded confidence (Garg et al. 2022).

use textassay_core::nth_smallest;

/// The confidence below which lie as many of these labelled rows as there are wrong ones. On other
/// rows, the share at or above it estimates the accuracy.
///
/// Rows that are all right still leave their least sure one at the threshold, so rows that are less
/// sure than any of them count as wrong.
pub fn accuracy_threshold(confidence: &[f32], right: &[bool]) -> f32 {
    assert_eq!(confidence.len(), right.len(), "one confidence for each row");
    let wrong = right.iter().filter(|&&right| !right).count();
    nth_smallest(confidence.iter().copied(), wrong).unwrap_or(f32::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn as_many_rows_lie_below_the_threshold_as_are_wrong() {
        let confidence = [0.9, 0.6, 0.8, 0.7];
        assert_eq!(accuracy_threshold(&confidence, &[false, true, true, true]), 0.7);
        assert_eq!(accuracy_threshold(&confidence, &[true; 4]), 0.6);
        assert_eq!(accuracy_threshold(&confidence, &[false; 4]), f32::MAX);
    }
}
