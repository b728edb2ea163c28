//! The thresholds of a multi-label task, tuned on held-out rows.

use textassay_core::LabelSet;

/// A class with fewer held-out rows keeps the threshold that suits all classes together.
const MIN_ROWS: usize = 10;

/// Rows that were rightly claimed, and the claimed and the true rows together.
#[derive(Clone, Copy, Default)]
struct Count {
    hits: f64,
    total: f64,
}

impl Count {
    fn f1(self) -> f64 {
        2.0 * self.hits / self.total.max(1.0)
    }

    fn plus(self, other: Self, sign: f64) -> Self {
        Self { hits: self.hits + sign * other.hits, total: self.total + sign * other.total }
    }
}

/// A threshold for each class that makes the most of the sum of micro and macro F1: first one for
/// all, and then each class's in turn.
pub fn tune(probabilities: &[Vec<f32>], gold: &[LabelSet], classes: usize) -> Vec<f32> {
    let column = |class: usize| -> Vec<(f32, bool)> {
        probabilities
            .iter()
            .zip(gold)
            .map(|(row, gold)| (row[class], gold.contains(&class)))
            .collect()
    };
    let (common, mut all) = best((0..classes).flat_map(column).collect(), Count::f1);
    let own = |class: usize| {
        let rows = column(class);
        let present = rows.iter().filter(|row| row.1).count();
        if present < MIN_ROWS {
            return common;
        }
        let claimed = rows.iter().filter(|row| row.0 >= common);
        let hits = claimed.clone().filter(|row| row.1).count() as f64;
        let others = all.plus(Count { hits, total: (claimed.count() + present) as f64 }, -1.0);
        let (threshold, count) =
            best(rows, |own| own.f1() / classes as f64 + others.plus(own, 1.0).f1());
        all = others.plus(count, 1.0);
        threshold
    };
    (0..classes).map(own).collect()
}

/// The threshold of most `merit`, midway between two rows, and what it gives.
fn best(mut rows: Vec<(f32, bool)>, merit: impl Fn(Count) -> f64) -> (f32, Count) {
    rows.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut count = Count { hits: 0.0, total: rows.iter().filter(|row| row.1).count() as f64 };
    let mut best = (rows.first().map_or(0.5, |top| top.0.midpoint(1.0).max(0.5)), count);
    for (at, &(probability, is_present)) in rows.iter().enumerate() {
        count = count.plus(Count { hits: f64::from(is_present), total: 1.0 }, 1.0);
        let next = rows.get(at + 1).map_or(0.0, |row| row.0);
        if next < probability && merit(count) > merit(best.1) {
            best = (probability.midpoint(next), count);
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timid_class_gets_a_lower_threshold_and_a_rare_one_the_common_one() {
        let row = |n: usize| {
            let (bold, timid) = (n.is_multiple_of(2), n.is_multiple_of(10));
            let probabilities =
                vec![if bold { 0.9 } else { 0.5 }, if timid { 0.3 } else { 0.1 }, 0.0];
            let present = [bold, timid, n == 0];
            (probabilities, (0..3).filter(|&class| present[class]).collect::<LabelSet>())
        };
        let (probabilities, gold): (Vec<_>, Vec<_>) = (0..200).map(row).unzip();
        let thresholds = tune(&probabilities, &gold, 3);
        let expected = [0.7, 0.2, 0.7];
        assert!(
            thresholds.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6),
            "{thresholds:?}"
        );
    }
}
