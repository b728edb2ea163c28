//! How far two models' logits tell the same story.

use textassay_core::Matrix;

use crate::ratio;

/// Pearson's correlation of two models' logits for the same rows, once each row's and each class's
/// mean is taken out: an offset says nothing of a row. For two classes it is that of the log odds.
pub fn logit_correlation(left: &Matrix, right: &Matrix) -> f64 {
    assert_eq!(
        (left.len(), left.columns()),
        (right.len(), right.columns()),
        "the same rows and classes"
    );
    let (left, right) = (centred(left), centred(right));
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    ratio(dot(&left, &right), (dot(&left, &left) * dot(&right, &right)).sqrt())
}

/// The logits, row after row, less each row's mean and then each class's.
pub fn centred(logits: &Matrix) -> Vec<f64> {
    let classes = logits.columns();
    let mut values: Vec<f64> = logits.values().iter().copied().map(f64::from).collect();
    for row in values.chunks_mut(classes) {
        let mean = row.iter().sum::<f64>() / classes as f64;
        row.iter_mut().for_each(|value| *value -= mean);
    }
    for class in 0..classes {
        let mean = ratio(values.iter().skip(class).step_by(classes).sum(), logits.len() as f64);
        values.iter_mut().skip(class).step_by(classes).for_each(|value| *value -= mean);
    }
    values
}

/// By how much the largest logit leads the next.
pub fn lead(logits: &[f32]) -> f32 {
    lead_of(logits, textassay_core::argmax(logits))
}

/// By how much `class` leads the best of the others; negative if it trails. Unlike a probability,
/// it still tells rows apart where that rounds to 1.
pub fn lead_of(logits: &[f32], class: usize) -> f32 {
    let others = logits.iter().enumerate().filter(|&(other, _)| other != class);
    logits[class] - others.map(|(_, &logit)| logit).fold(f32::NEG_INFINITY, f32::max)
}

/// The root mean square of the logits, once each row's and each class's mean is taken off.
pub fn logit_spread(logits: &Matrix) -> f64 {
    let values = centred(logits);
    ratio(values.iter().map(|value| value * value).sum(), values.len() as f64).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::assert_near;

    #[test]
    fn offsets_and_scale_do_not_count() {
        let logits = |values: [f32; 6]| Matrix::new(2, values.into()).unwrap();
        let odds = logits([0.0, 1.0, 0.0, 2.0, 0.0, 3.0]);
        assert_near(logit_correlation(&odds, &logits([5.0, 8.0, -1.0, 4.0, 0.0, 7.0])), 1.0, 1e-9);
        assert_near(logit_correlation(&odds, &logits([0.0, 1.0, 0.0, 3.0, 0.0, 2.0])), 0.5, 1e-9);
        assert_eq!(logit_correlation(&odds, &logits([0.0; 6])), 0.0);
    }

    #[test]
    fn a_lead_is_over_the_best_other_class() {
        assert_eq!((lead(&[1.0, 4.0, 3.0]), lead_of(&[1.0, 4.0, 3.0], 0)), (1.0, -3.0));
    }
}
