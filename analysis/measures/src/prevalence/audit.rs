//! Shares from true labels for a random sample, made more exact by the model's answers on all rows.
//!
//! This is prediction-powered inference (Angelopoulos et al. 2023) with a fitted slope, which
//! surveys know as the regression estimator: the labels' mean, moved by how far the sample's
//! predictions lie from the corpus's. A model that knows nothing gets no slope, and does no harm.

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::ratio;

/// Fewer labelled rows give no estimate, unless they are all the rows there are.
pub const MIN_LABELLED: usize = 10;

/// Added to the squares of both the labels and the model's errors, so that a class that was never
/// seen earns the model no credit.
const IMAGINED_ERROR: f64 = 0.5;
/// The rule of three: a sample that holds no error may well have missed this many.
const LEAST_ERRORS: f64 = 3.0;

/// Rows from which a simple random sample was drawn, and one thing that is true or false of each.
#[derive(Clone, Debug, Default)]
pub struct Stratum {
    /// All of its rows.
    pub rows: usize,
    /// The mean over them of the model's probability that the thing is true.
    pub predicted: f64,
    /// That probability and the truth, for each labelled row.
    pub labelled: Vec<(f32, bool)>,
    /// Rows that were drawn and passed over. Nothing is assumed of them.
    pub skipped: usize,
}

impl Stratum {
    /// The mean probability and the mean truth of the labelled rows.
    fn means(&self) -> (f64, f64) {
        let mean = |of: fn(&(f32, bool)) -> f64| {
            ratio(self.labelled.iter().map(of).sum(), self.labelled.len() as f64)
        };
        (mean(|row| row.0.into()), mean(|row| row.1.into()))
    }

    fn deviations(&self) -> impl Iterator<Item = (f64, f64)> {
        let (predicted, truth) = self.means();
        self.labelled
            .iter()
            .map(move |row| (f64::from(row.0) - predicted, f64::from(row.1) - truth))
    }
}

/// How far the model is trusted.
#[derive(Clone, Copy, Debug)]
pub struct Audit {
    slope: f64,
}

impl Audit {
    /// Leaves the model out.
    pub const LABELS_ALONE: Self = Self { slope: 0.0 };

    /// Learns from all the labelled rows there are, so that a small group need not.
    pub fn fit(strata: &[Stratum]) -> Self {
        let sum = |of: fn((f64, f64)) -> f64| {
            strata.iter().flat_map(Stratum::deviations).map(of).sum::<f64>()
        };
        Self { slope: ratio(sum(|(x, y)| x * y), sum(|(x, _)| x * x)).clamp(0.0, 1.0) }
    }

    /// The share of these strata's rows of which the thing is true; `None` on a handful of labels.
    pub fn estimate(self, strata: &[Stratum]) -> Option<Estimate> {
        let rows: usize = strata.iter().map(|stratum| stratum.rows).sum();
        let labelled: usize = strata.iter().map(|stratum| stratum.labelled.len()).sum();
        if labelled == 0 || labelled < MIN_LABELLED.min(rows) {
            return None;
        }
        // A mean's variance is `spread` times that of one row; `lone` is the part of `spread` from
        // strata with one label, whose variance cannot be measured.
        let (mut share, mut unknown, mut spread, mut lone, mut variance) =
            (0.0, 0.0, 0.0, 0.0, 0.0);
        let mut freedom = 0.0;
        for stratum in strata.iter().filter(|stratum| stratum.rows > 0) {
            let (weight, size) = (stratum.rows as f64 / rows as f64, stratum.labelled.len() as f64);
            if stratum.labelled.is_empty() {
                share += weight * stratum.predicted;
                unknown += weight;
                continue;
            }
            let (predicted, truth) = stratum.means();
            share += weight * (truth + self.slope * (stratum.predicted - predicted));
            unknown += weight * stratum.skipped as f64 / (size + stratum.skipped as f64);
            let part = weight.powi(2) * (1.0 / size - 1.0 / stratum.rows as f64);
            let errors = stratum.deviations().map(|(x, y)| (y - self.slope * x).powi(2));
            variance += part * ratio(errors.sum(), size - 1.0);
            lone += if size == 1.0 { part } else { 0.0 };
            spread += part;
            freedom += size - 1.0;
        }
        let share = share.clamp(0.0, 1.0);
        // Where one stratum outweighs the rest, only its labels can have shown an error that counts.
        let size = spread.recip().min(labelled as f64);
        let (of_a_label, imagined) = (share * (1.0 - share), IMAGINED_ERROR / size);
        let of_an_error = ratio(variance + lone * of_a_label, spread);
        let least = (LEAST_ERRORS / size / of_a_label).min(1.0);
        let inverse_size = spread * least.max((of_an_error + imagined) / (of_a_label + imagined));
        let freedom = f64::max(freedom, MIN_LABELLED as f64 - 1.0);
        Some(Estimate { share, inverse_size, freedom, unknown })
    }
}

/// A share, and how sure it is.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    /// The best guess.
    pub share: f64,
    /// One over the number of labels that would be as exact without the model; 0 for a census.
    inverse_size: f64,
    freedom: f64,
    /// The share of rows that the labels say nothing about.
    unknown: f64,
}

impl Estimate {
    /// The interval that misses the truth with the chance `risk`.
    ///
    /// It is Agresti and Coull's at the effective sample size, so it keeps a width when a class is
    /// rare or was never seen.
    pub fn interval(&self, risk: f64) -> [f64; 2] {
        let student = StudentsT::new(0.0, 1.0, self.freedom).expect("the freedom is above 0");
        let reach = student.inverse_cdf(1.0 - risk / 2.0);
        let added = reach.powi(2) * self.inverse_size;
        let centre = (self.share + added / 2.0) / (1.0 + added);
        let half = (centre * (1.0 - centre) * added / (1.0 + added)).sqrt() + self.unknown;
        [(centre - half).max(0.0), (centre + half).min(1.0)]
    }
}

#[cfg(test)]
mod tests {
    use textassay_core::random::{IndexedRandom, RngExt, generator};

    use super::*;
    use crate::assert_near;

    fn stratum(rows: usize, yes: usize, no: usize) -> Stratum {
        let labelled = (0..yes + no).map(|row| (0.5, row < yes)).collect();
        Stratum { rows, predicted: 0.5, labelled, skipped: 0 }
    }

    fn estimate(strata: &[Stratum]) -> Option<Estimate> {
        Audit::fit(strata).estimate(strata)
    }

    /// The coverage and mean width over audits of a model that is sure, and wrong at these rates.
    fn simulate(share: f64, [missed, invented]: [f64; 2], size: usize) -> (f64, f64) {
        let mut random = generator(1);
        let row = |row: u32| {
            let truth = f64::from(row) < 4000.0 * share;
            let says = truth != random.random_bool(if truth { missed } else { invented });
            (if says { 0.97 } else { 0.03 }, truth)
        };
        let corpus: Vec<(f32, bool)> = (0..4000).map(row).collect();
        let predicted = corpus.iter().map(|row| f64::from(row.0)).sum::<f64>() / 4000.0;
        let (mut covered, mut width) = (0.0, 0.0);
        for _ in 0..1000 {
            let labelled = corpus.sample(&mut random, size).copied().collect();
            let strata = [Stratum { rows: 4000, predicted, labelled, skipped: 0 }];
            let [low, high] = estimate(&strata).unwrap().interval(0.05);
            covered += f64::from((low..=high).contains(&share)) / 1000.0;
            width += (high - low) / 1000.0;
        }
        (covered, width)
    }

    #[test]
    fn intervals_cover_the_truth_for_any_share_model_and_size() {
        for share in [0.005, 0.03, 0.2, 0.5] {
            for errors in [[0.02, 0.02], [0.1, 0.1], [0.4, 0.0], [0.0, 0.05], [0.5, 0.5]] {
                for size in [10, 30, 100] {
                    let (covered, _) = simulate(share, errors, size);
                    assert!(covered > 0.92, "{share}, {errors:?}, {size}: {covered}");
                }
            }
        }
    }

    #[test]
    fn one_large_group_with_few_labels_does_not_make_the_whole_look_sure() {
        let mut random = generator(2);
        let groups = [(1200, 0.15)].into_iter().chain([(90, 0.9); 9]);
        let truth = (1200.0 * 0.15 + 810.0 * 0.9) / 2010.0;
        let covers = |_: &usize| {
            let draw = |(rows, share)| {
                let yes = (0..10).filter(|_| random.random_bool(share)).count();
                stratum(rows, yes, 10 - yes)
            };
            let strata: Vec<_> = groups.clone().map(draw).collect();
            let [low, high] = estimate(&strata).unwrap().interval(0.05);
            (low..=high).contains(&truth)
        };
        let covered = (0..1000).filter(covers).count();
        assert!(covered > 930, "{covered}");
    }

    #[test]
    fn a_good_model_narrows_an_interval_and_a_bad_one_does_not_widen_it() {
        let width = |errors| simulate(0.5, [errors; 2], 100).1;
        assert!(width(0.1) < 0.13);
        assert_near(width(0.5), 0.193, 0.003);
        assert_near(width(0.9), 0.193, 0.003);
    }

    #[test]
    fn strata_count_by_their_rows_and_not_by_their_labels() {
        let share = estimate(&[stratum(900, 2, 18), stratum(100, 20, 0)]).unwrap().share;
        assert_near(share, 0.9 * 0.1 + 0.1, 1e-12);
    }

    #[test]
    fn a_handful_gives_nothing_and_a_census_is_exact() {
        assert!(estimate(&[stratum(1000, 4, 5)]).is_none());
        assert_eq!(estimate(&[stratum(4, 1, 3)]).unwrap().interval(0.05), [0.25, 0.25]);
    }

    #[test]
    fn rows_that_nobody_labelled_may_be_anything() {
        let interval = |strata: &[Stratum]| estimate(strata).unwrap().interval(0.05);
        let [low, high] = interval(&[stratum(1000, 45, 45)]);
        let skipping = interval(&[Stratum { skipped: 10, ..stratum(1000, 45, 45) }]);
        assert_near(skipping[0], low - 0.1, 1e-12);
        assert_near(skipping[1], high + 0.1, 1e-12);
        let [low, high] = interval(&[stratum(80, 40, 40), stratum(20, 0, 0)]);
        assert!(low <= 0.4 && high >= 0.6);
    }
}
