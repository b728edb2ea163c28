//! How far a measure might move on other rows of the same kind. Every interval is for 95%.

use textassay_core::random::{RngExt, generator};

/// The normal quantile that leaves 2.5% above it.
pub(crate) const Z: f64 = 1.959_963_984_540_054;

/// The rows that a bootstrap draws in all, as far as its bounds on the resamples allow.
const DRAWS: usize = 20_000_000;

/// Wilson's interval for the share `part / whole`; `None` if there are no rows.
pub fn wilson(part: usize, whole: usize) -> Option<[f64; 2]> {
    let (hits, rows) = (part as f64, whole as f64);
    let margin = Z * (hits * (rows - hits) / rows + Z * Z / 4.0).sqrt();
    let end = |margin: f64| ((hits + Z * Z / 2.0 + margin) / (rows + Z * Z)).clamp(0.0, 1.0);
    (whole > 0).then(|| [end(-margin), end(margin)])
}

/// Percentile intervals for the values that `measure` gives for a list of positions below `rows`,
/// from 2,000 resamples; from fewer, down to 200, above 10,000 rows. The same rows always get the
/// same intervals, and these hold the value for the rows as they are. A value that no resample moves
/// gets none, since too few rows are the likely cause.
pub fn bootstrap(rows: usize, measure: impl Fn(&[usize]) -> Vec<f64>) -> Vec<Option<[f64; 2]>> {
    let mut sample: Vec<usize> = (0..rows).collect();
    let observed = measure(&sample);
    let resamples = (DRAWS / rows.max(1)).clamp(200, 2000);
    let mut random = generator(0);
    let mut counts = vec![0u32; rows];
    // A counting sort, since measuring scattered rows would miss the cache at each one.
    let mut resample = || {
        counts.fill(0);
        (0..rows).for_each(|_| counts[random.random_range(0..rows)] += 1);
        sample.fill(0);
        let mut end = 0;
        for &count in &counts {
            end += count as usize;
            sample.get_mut(end).into_iter().for_each(|step| *step += 1);
        }
        (1..rows).for_each(|at| sample[at] += sample[at - 1]);
        measure(&sample)
    };
    let draws: Vec<Vec<f64>> = (0..resamples).map(|_| resample()).collect();
    let interval = |(index, &observed): (usize, &f64)| {
        let mut values: Vec<f64> = draws.iter().map(|draw| draw[index]).collect();
        values.sort_unstable_by(f64::total_cmp);
        let tail = (resamples + 1) / 40;
        let (low, high) = (values[tail - 1], values[resamples - tail]);
        (low < high).then_some([low.min(observed), high.max(observed)])
    };
    observed.iter().enumerate().map(interval).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Area, assert_near};

    #[test]
    fn the_bootstrap_of_a_share_is_near_wilson_s_interval() {
        let share = |rows: &[usize]| rows.iter().filter(|&&row| row < 120).count() as f64 / 400.0;
        let intervals = bootstrap(400, |rows| vec![share(rows), 1.0]);
        let (resampled, exact) = (intervals[0].unwrap(), wilson(120, 400).unwrap());
        assert_near(resampled[0], exact[0], 0.006);
        assert_near(resampled[1], exact[1], 0.006);
        assert_eq!((intervals[1], wilson(0, 0)), (None, None));
    }

    #[test]
    fn a_resample_has_every_row_as_often_as_any_other() {
        let times = std::cell::RefCell::new([0.0; 5]);
        bootstrap(5, |rows| {
            rows.iter().for_each(|&row| times.borrow_mut()[row] += 1.0 / 2001.0);
            Vec::new()
        });
        times.into_inner().into_iter().for_each(|mean| assert_near(mean, 1.0, 0.07));
    }

    #[test]
    fn the_interval_of_an_area_covers_the_truth() {
        // Positive scores are uniform from 0.5 and negative ones from 0, both one wide.
        const TRUTH: f64 = 0.875;
        let mut random = generator(1);
        let positive: Vec<bool> = (0..80).map(|row| row < 25).collect();
        let covers = |_: &usize| {
            let score = |&positive: &bool| random.random::<f32>() + 0.5 * f32::from(positive);
            let scores: Vec<f32> = positive.iter().map(score).collect();
            let [low, high] = Area::of(&scores, &positive).unwrap().interval().unwrap();
            (low..=high).contains(&TRUTH)
        };
        assert_near((0..2000).filter(covers).count() as f64 / 2000.0, 0.95, 0.02);
    }
}
