//! Counts, and counts adjusted by the errors that the model made on labelled rows.

use textassay_core::argmax;

use super::normalised;

/// A smaller pivot magnifies the noise in the counts over fiftyfold. With two classes it is about
/// the true positive rate less the false one.
const MIN_PIVOT: f64 = 0.02;
const MAX_STEPS: usize = 20_000;

/// The summed squared error in the shares that counting typically makes: 7 points on each of two classes.
const COUNTING_ERROR: f64 = 0.01;

/// How much of an adjustment to keep, from 0 to 1, if it rests on a model's `accuracy` on so many
/// labelled `rows`. Their noise is magnified the nearer that accuracy is to guessing, and is weighed
/// against the error that the adjustment is there to remove.
pub fn trust_in_adjustment(accuracy: f64, rows: usize, classes: usize) -> f64 {
    let chance = 1.0 / classes as f64;
    let skill = ((accuracy - chance) / (1.0 - chance)).max(0.0);
    let noise = 2.0 * accuracy * (1.0 - accuracy) / rows.max(1) as f64;
    crate::ratio(COUNTING_ERROR * skill.powi(2), COUNTING_ERROR * skill.powi(2) + noise)
}

/// The share of `rows` that has each class as its likeliest.
pub fn count<'a>(rows: impl Iterator<Item = &'a [f32]>, classes: usize) -> Vec<f64> {
    let mut counts = vec![0.0; classes];
    rows.for_each(|row| counts[argmax(row)] += 1.0);
    normalised(counts)
}

/// The mean probability of each class.
pub fn mean<'a>(rows: impl Iterator<Item = &'a [f32]>, classes: usize) -> Vec<f64> {
    let mut sums = vec![0.0; classes];
    rows.for_each(|row| sums.iter_mut().zip(row).for_each(|(sum, &p)| *sum += f64::from(p)));
    normalised(sums)
}

/// The shares whose mixture of `by_class`, what the rows of each class look like, comes nearest to
/// `seen`. `None` if different shares would look alike.
pub fn unmix(by_class: &[Vec<f64>], seen: &[f64]) -> Option<Vec<f64>> {
    let exact = solve(by_class, seen)?;
    if exact.iter().all(|&share| share >= 0.0) {
        return Some(normalised(exact));
    }
    // Projected gradient descent. The Gram matrix's largest row sum bounds the curvature.
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let gram: Vec<Vec<f64>> =
        by_class.iter().map(|a| by_class.iter().map(|b| dot(a, b)).collect()).collect();
    let pull: Vec<f64> = by_class.iter().map(|class| dot(class, seen)).collect();
    let curvature = gram.iter().map(|row| row.iter().sum()).fold(0.0, f64::max);
    let mut shares = project(exact);
    for _ in 0..MAX_STEPS {
        let step = |class: usize| (dot(&gram[class], &shares) - pull[class]) / curvature;
        let next = project((0..seen.len()).map(|class| shares[class] - step(class)).collect());
        let before = std::mem::replace(&mut shares, next);
        if before.iter().zip(&shares).all(|(before, now)| (before - now).abs() < 1e-10) {
            break;
        }
    }
    Some(shares)
}

/// Gauss–Jordan elimination, which also finds out whether the system is sound.
pub fn solve(by_class: &[Vec<f64>], seen: &[f64]) -> Option<Vec<f64>> {
    let size = seen.len();
    let equation = |at: usize| by_class.iter().map(|class| class[at]).chain([seen[at]]).collect();
    let mut rows: Vec<Vec<f64>> = (0..size).map(equation).collect();
    for at in 0..size {
        let best = (at..size).max_by(|&a, &b| rows[a][at].abs().total_cmp(&rows[b][at].abs()))?;
        rows.swap(at, best);
        if rows[at][at].abs() < MIN_PIVOT {
            return None;
        }
        let pivot: Vec<f64> = rows[at].iter().map(|value| value / rows[at][at]).collect();
        for row in &mut rows {
            let factor = row[at];
            row.iter_mut().zip(&pivot).for_each(|(value, pivot)| *value -= factor * pivot);
        }
        rows[at] = pivot;
    }
    Some(rows.iter().map(|row| row[size]).collect())
}

/// The nearest shares that are not negative and sum to 1.
pub fn project(point: Vec<f64>) -> Vec<f64> {
    let mut sorted = point.clone();
    sorted.sort_by(|a, b| b.total_cmp(a));
    let shifts = sorted.iter().zip(1..).scan(0.0, |sum, (value, kept)| {
        *sum += value;
        Some((*sum - 1.0) / f64::from(kept))
    });
    let shift = shifts.fold(f64::NEG_INFINITY, f64::max);
    point.into_iter().map(|value| (value - shift).max(0.0)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::assert_near;

    fn positives(tpr: f64, fpr: f64, counted: f64) -> Option<f64> {
        let pair = |share: f64| vec![1.0 - share, share];
        unmix(&[pair(fpr), pair(tpr)], &pair(counted)).map(|shares| shares[1])
    }

    #[test]
    fn a_count_is_adjusted_and_stays_a_share() {
        assert_near(positives(0.8, 0.2, 0.35).unwrap(), 0.25, 1e-12);
        assert_eq!(positives(0.8, 0.2, 0.05), Some(0.0));
        assert_near(positives(0.8, 0.2, 0.95).unwrap(), 1.0, 1e-12);
    }

    #[test]
    fn an_adjustment_is_trusted_less_with_fewer_rows_or_a_weaker_model() {
        let trust = [(0.9, 1000), (0.9, 100), (0.6, 100), (0.3, 100)]
            .map(|(accuracy, rows)| trust_in_adjustment(accuracy, rows, 3));
        assert!(trust.is_sorted_by(|a, b| a > b), "{trust:?}");
        assert!(trust[0] > 0.95 && trust[2] < 0.3 && trust[3] == 0.0, "{trust:?}");
    }

    #[test]
    fn a_model_that_guesses_cannot_tell() {
        assert_eq!(positives(0.5, 0.5, 0.3), None);
        assert_eq!(positives(0.505, 0.5, 0.3), None);
    }
}
