//! Temperatures that make confidence match accuracy.

use textassay_core::{Matrix, softmax};

use crate::ratio;

/// A temperature stays between this and its inverse.
const HOTTEST: f64 = 50.0;

/// The temperature with the least log loss, from 0.02 to 50; 1 if the rows cannot tell.
///
/// The targets are smoothed as in Platt scaling, so a few rows that are all right do not ask for
/// certainty: of two classes, one with `n` rows gets `(n + 1) / (n + 2)`. That adds about two
/// imagined errors, and more classes share the same two.
pub fn fit_temperature(logits: &Matrix, gold: &[usize]) -> f32 {
    assert_eq!(logits.len(), gold.len(), "one class for each row");
    let classes = logits.columns() as f64;
    let mut support = vec![0.0; logits.columns()];
    gold.iter().for_each(|&class| support[class] += 1.0);
    let wanted = logits.rows().zip(gold).map(|(row, &class)| {
        let doubt = 1.0 / (support[class] * classes / 2.0 + 2.0);
        let margins = row.iter().map(|&logit| f64::from(logit - row[class]));
        doubt * margins.sum::<f64>() / (classes - 1.0) + f64::from(row[class] - highest(row))
    });
    let wanted: f64 = wanted.sum();
    // The slope of the loss in 1 / temperature. The loss is convex there, so it has one zero.
    solve(logits, wanted, |spread| [spread.mean, spread.variance])
}

/// The temperature at which `logits` come nearest, in log loss, to the probabilities that `targets`
/// stand for.
pub fn temperature_to_match(logits: &Matrix, targets: &Matrix) -> f32 {
    let expected = |(row, target): (&[f32], &[f32])| {
        let margins = row.iter().map(|logit| logit - highest(row));
        f64::from(margins.zip(softmax(target)).map(|(margin, p)| margin * p).sum::<f32>())
    };
    let wanted = logits.rows().zip(targets.rows()).map(expected).sum();
    solve(logits, wanted, |spread| [spread.mean, spread.variance])
}

/// The summed log loss of the rows, once logits are divided by `temperature`.
pub fn log_loss(logits: &Matrix, gold: &[usize], temperature: f32) -> f64 {
    let sharpness = 1.0 / f64::from(temperature);
    let loss = |(row, &class): (&[f32], &usize)| {
        sharpness * f64::from(highest(row) - row[class])
            - Spread::of(row, sharpness).confidence.ln()
    };
    logits.rows().zip(gold).map(loss).sum()
}

/// The mean over rows of the highest probability, once logits are divided by `temperature`.
pub fn mean_confidence(logits: &Matrix, temperature: f32) -> f64 {
    let confidence = |row| Spread::of(row, 1.0 / f64::from(temperature)).confidence;
    ratio(logits.rows().map(confidence).sum(), logits.len() as f64)
}

/// The temperature, from 0.02 to 50, at which [`mean_confidence`] comes nearest to the one given;
/// 1 if it makes no difference.
pub fn temperature_for_confidence(logits: &Matrix, mean_confidence: f64) -> f32 {
    let wanted = mean_confidence * logits.len() as f64;
    solve(logits, wanted, |spread| [spread.confidence, -spread.confidence * spread.mean])
}

/// One row's probabilities at some temperature: the highest, and under them the mean and the
/// variance of the logits less their highest.
struct Spread {
    confidence: f64,
    mean: f64,
    variance: f64,
}

impl Spread {
    fn of(logits: &[f32], sharpness: f64) -> Self {
        let (top, mut sums) = (highest(logits), [0.0; 3]);
        for margin in logits.iter().map(|&logit| f64::from(logit - top)) {
            let odds = (sharpness * margin).exp();
            sums = [sums[0] + odds, sums[1] + odds * margin, sums[2] + odds * margin * margin];
        }
        let mean = sums[1] / sums[0];
        Self { confidence: 1.0 / sums[0], mean, variance: sums[2] / sums[0] - mean * mean }
    }
}

fn highest(logits: &[f32]) -> f32 {
    logits.iter().copied().fold(f32::MIN, f32::max)
}

/// The temperature at which the rows' terms sum to `wanted`. `term` gives a value that rises with
/// the sharpness, 1 / temperature, and its slope.
fn solve(logits: &Matrix, wanted: f64, term: impl Fn(Spread) -> [f64; 2]) -> f32 {
    if logits.rows().all(|row| row.iter().all(|&logit| logit == row[0])) {
        return 1.0;
    }
    let (mut low, mut high, mut sharpness) = (1.0 / HOTTEST, HOTTEST, 1.0);
    let mut stride = HOTTEST;
    while stride > 1e-7 * sharpness {
        let terms = logits.rows().map(|row| term(Spread::of(row, sharpness)));
        let [excess, slope] =
            terms.fold([-wanted, 0.0], |sum, it| [sum[0] + it[0], sum[1] + it[1]]);
        *(if excess >= 0.0 { &mut high } else { &mut low }) = sharpness;
        // Newton's step, unless it leaves the bracket or is no shorter than the last: then bisection.
        let newton = sharpness - excess / slope;
        let is_sound = (low..=high).contains(&newton) && (newton - sharpness).abs() < 0.9 * stride;
        let next = if is_sound { newton } else { (low * high).sqrt() };
        (stride, sharpness) = ((next - sharpness).abs(), next);
    }
    (1.0 / sharpness) as f32
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::assert_near;

    fn binary(margins: &[f32]) -> Matrix {
        Matrix::new(2, margins.iter().flat_map(|&margin| [0.0, margin]).collect()).unwrap()
    }

    #[test]
    fn the_temperature_is_that_of_scikit_learn_on_platt_s_targets() {
        // The inverse slope of an unpenalised `LogisticRegression` with no intercept.
        let logits = binary(&[4.0, 6.0, -1.0, 3.0, 5.0, -5.0, 2.0, -7.0]);
        let temperature = fit_temperature(&logits, &[1, 1, 1, 1, 1, 0, 0, 0]);
        assert_near(temperature.into(), 3.904514306, 1e-4);
    }

    #[test]
    fn the_log_loss_is_that_of_the_scaled_probabilities() {
        let logits = binary(&[9f32.ln(), 9f32.ln()]);
        assert_near(log_loss(&logits, &[1, 0], 2.0), -(0.75f64 * 0.25).ln(), 1e-6);
    }

    #[test]
    fn a_few_rows_that_are_all_right_do_not_give_certainty() {
        let logits = binary(&[3.0, 3.0, 3.0, -3.0, -3.0, -3.0]);
        let temperature = fit_temperature(&logits, &[1, 1, 1, 0, 0, 0]);
        assert_near(mean_confidence(&logits, temperature), 0.8, 1e-5);
    }

    #[test]
    fn many_classes_with_few_rows_each_are_not_smoothed_away() {
        let mut logits = Matrix::zeros(50, 50);
        (0..50).for_each(|class| logits.row_mut(class)[class] = 5.0);
        let temperature = fit_temperature(&logits, &Vec::from_iter(0..50));
        assert_near(mean_confidence(&logits, temperature), 26.0 / 27.0, 1e-5);
    }

    #[test]
    fn a_temperature_has_bounds_and_is_one_without_evidence() {
        assert_near(fit_temperature(&binary(&[3.0, -3.0]), &[0, 1]).into(), HOTTEST, 1e-3);
        assert_near(temperature_for_confidence(&binary(&[0.01]), 0.99).into(), 0.02, 1e-6);
        assert_eq!(fit_temperature(&binary(&[]), &[]), 1.0);
        assert_eq!(fit_temperature(&Matrix::zeros(2, 1), &[0, 0]), 1.0);
        assert_eq!(temperature_for_confidence(&binary(&[0.0, 0.0]), 0.9), 1.0);
    }

    #[test]
    fn matched_logits_are_as_sure_as_their_targets_are_on_average() {
        let targets = binary(&[9f32.ln(), 0.0]);
        let temperature = temperature_to_match(&binary(&[5.0, 5.0]), &targets);
        assert_near(mean_confidence(&binary(&[5.0]), temperature), 0.7, 1e-5);
    }

    #[test]
    fn a_mean_confidence_leads_back_to_its_temperature() {
        let logits = Matrix::new(3, vec![2.0, 0.0, -1.0, 0.5, 4.0, 0.0]).unwrap();
        let confidence = mean_confidence(&logits, 2.5);
        assert_near(temperature_for_confidence(&logits, confidence).into(), 2.5, 1e-4);
    }
}
