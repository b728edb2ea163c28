//! How well scores put rows in order.

use std::iter::zip;

use textassay_core::Matrix;

use crate::intervals::Z;

/// With fewer rows of either kind, their spread says too little of an area's error.
const FEWEST_ROWS: f64 = 5.0;

/// An area under the ROC curve, with what is needed for its interval.
#[derive(Clone, Debug)]
pub struct Area {
    /// The chance that a positive row scores above a negative one, where a tie counts half.
    pub value: f64,
    /// How far each row moves the value. The squares sum to DeLong's variance.
    influence: Vec<f64>,
    /// Whether it, or any area that it is the mean of, has enough rows of both kinds.
    is_founded: bool,
}

impl Area {
    /// `None` unless there are rows of both kinds.
    pub fn of(scores: &[f32], positive: &[bool]) -> Option<Self> {
        let order = highest_first(scores, positive);
        let [negatives, positives] = kinds(&order, positive);
        if positives * negatives == 0.0 {
            return None;
        }
        // First, the share of the other kind's rows that each row is rightly ordered against.
        let mut influence = vec![0.0; scores.len()];
        let (mut negatives_above, mut positives_above, mut wins) = (0.0, 0.0, 0.0);
        for tied in order.chunk_by(|&a, &b| scores[a] == scores[b]) {
            let [tied_negatives, tied_positives] = kinds(tied, positive);
            let below = negatives - negatives_above - tied_negatives / 2.0;
            let shares = [(positives_above + tied_positives / 2.0) / positives, below / negatives];
            tied.iter().for_each(|&row| influence[row] = shares[usize::from(positive[row])]);
            wins += tied_positives * below;
            negatives_above += tied_negatives;
            positives_above += tied_positives;
        }
        let value = wins / (positives * negatives);
        for (share, &positive) in zip(&mut influence, positive) {
            let rows = if positive { positives } else { negatives };
            // A lone row shows no spread, and is given that of a rank drawn at random.
            *share = if rows > 1.0 {
                (*share - value) / (rows * (rows - 1.0)).sqrt()
            } else {
                12f64.sqrt().recip()
            };
        }
        Some(Self { value, influence, is_founded: positives.min(negatives) >= FEWEST_ROWS })
    }

    /// The mean of areas over the same rows, if there are any.
    pub fn mean(mut areas: impl Iterator<Item = Self>) -> Option<Self> {
        let (mut sum, mut count) = (areas.next()?, 1.0);
        for area in areas {
            count += 1.0;
            sum.value += area.value;
            sum.is_founded |= area.is_founded;
            zip(&mut sum.influence, area.influence).for_each(|(sum, part)| *sum += part);
        }
        sum.influence.iter_mut().for_each(|sum| *sum /= count);
        Some(Self { value: sum.value / count, ..sum })
    }

    /// The 95% interval: DeLong's, on the scale of log odds. `None` with under five rows of
    /// either kind, or if the rows show no spread, as when the order is perfect.
    pub fn interval(&self) -> Option<[f64; 2]> {
        let error = self.influence.iter().map(|part| part * part).sum::<f64>().sqrt();
        let odds = self.value / (1.0 - self.value);
        let margin = Z * error / (self.value * (1.0 - self.value));
        (self.is_founded && error > 1e-12)
            .then(|| [margin, -margin].map(|margin| odds / (odds + margin.exp())))
    }
}

/// The area under the ROC curve: see [`Area`].
pub fn auc(scores: &[f32], positive: &[bool]) -> Option<f64> {
    Area::of(scores, positive).map(|area| area.value)
}

/// The ROC curve from `[0, 0]`: the false and true positive rates as each score in turn, from the
/// highest, becomes the cut. Empty unless there are rows of both kinds.
pub fn roc(scores: &[f32], positive: &[bool]) -> Vec<[f64; 2]> {
    let counts = running_counts(scores, positive);
    let Some(&[negatives, positives]) = counts.last().filter(|all| all[0] * all[1] > 0.0) else {
        return Vec::new();
    };
    let rates = counts.iter().map(|above| [above[0] / negatives, above[1] / positives]);
    std::iter::once([0.0; 2]).chain(rates).collect()
}

/// For each of `shares`, what keeping that share of the rows, the surest first, leaves: the lowest
/// confidence kept, the rows, and how many are right. Rows that tie stay together, so a cut may keep
/// more than was asked; one that repeats the last is left out.
pub fn kept_accuracy(
    confidence: &[f32],
    right: &[bool],
    shares: &[f64],
) -> Vec<(f32, usize, usize)> {
    let order = highest_first(confidence, right);
    let cut = |share: &f64| {
        let last = ((share * order.len() as f64 - 1e-9).ceil() as usize).max(1) - 1;
        let lowest = confidence[*order.get(last)?];
        let kept = &order[..order.partition_point(|&row| confidence[row] >= lowest)];
        Some((lowest, kept.len(), kept.iter().filter(|&&row| right[row]).count()))
    };
    let mut cuts: Vec<_> = shares.iter().filter_map(cut).collect();
    cuts.dedup();
    cuts
}

fn highest_first(scores: &[f32], positive: &[bool]) -> Vec<usize> {
    assert_eq!(scores.len(), positive.len(), "one score for each row");
    let mut order: Vec<usize> = (0..scores.len()).collect();
    order.sort_unstable_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    order
}

/// The negative and positive rows at or above each distinct score, from the highest.
fn running_counts(scores: &[f32], positive: &[bool]) -> Vec<[f64; 2]> {
    let add = |above: &mut [f64; 2], tied: &[usize]| {
        let [negatives, positives] = kinds(tied, positive);
        *above = [above[0] + negatives, above[1] + positives];
        Some(*above)
    };
    let order = highest_first(scores, positive);
    order.chunk_by(|&a, &b| scores[a] == scores[b]).scan([0.0; 2], add).collect()
}

/// How many of `rows` are negative, and how many positive.
fn kinds(rows: &[usize], positive: &[bool]) -> [f64; 2] {
    let positives = rows.iter().filter(|&&row| positive[row]).count();
    [rows.len() - positives, positives].map(|count| count as f64)
}

/// With two classes, the [`auc`] of the second's probability. With more, the mean over the classes
/// in `gold` of each one's against the rest. `None` unless `gold` has two classes or more.
pub fn class_auc(probabilities: &Matrix, gold: &[usize]) -> Option<f64> {
    let against_the_rest = |class: usize| {
        let scores: Vec<f32> = probabilities.rows().map(|row| row[class]).collect();
        let positive: Vec<bool> = gold.iter().map(|&gold| gold == class).collect();
        auc(&scores, &positive)
    };
    if probabilities.columns() == 2 {
        return against_the_rest(1);
    }
    let areas: Vec<f64> = (0..probabilities.columns()).filter_map(against_the_rest).collect();
    (!areas.is_empty()).then(|| areas.iter().sum::<f64>() / areas.len() as f64)
}

/// One over the rank of the first true class, with the classes sorted by probability. A wrong class
/// that ties with it ranks ahead, as in scikit-learn. `None` if the row has no true class.
pub fn reciprocal_rank(probabilities: &[f32], truth: &[usize]) -> Option<f64> {
    let best = truth.iter().map(|&class| probabilities[class]).reduce(f32::max)?;
    let is_ahead = |class: &usize| probabilities[*class] >= best && !truth.contains(class);
    Some(1.0 / (1 + (0..probabilities.len()).filter(is_ahead).count()) as f64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::assert_near;

    #[test]
    fn ties_count_as_in_scikit_learn() {
        let scores = [0.1, 0.4, 0.4, 0.4, 0.8, 0.0, -0.0, 0.9];
        let positive = [false, true, false, true, false, false, true, true];
        assert_near(auc(&scores, &positive).unwrap(), 0.59375, 1e-9);
    }

    #[test]
    fn several_classes_count_as_in_scikit_learn_and_an_absent_one_does_not() {
        let rows = [
            [0.6, 0.3, 0.1],
            [0.3, 0.3, 0.4],
            [0.2, 0.5, 0.3],
            [0.5, 0.2, 0.3],
            [0.1, 0.2, 0.7],
            [0.3, 0.4, 0.3],
        ];
        let probabilities = Matrix::new(3, rows.concat()).unwrap();
        assert_near(class_auc(&probabilities, &[0, 0, 1, 1, 2, 2]).unwrap(), 0.7083333333, 1e-9);
        assert_near(class_auc(&probabilities, &[0, 0, 2, 0, 2, 2]).unwrap(), 0.8055555556, 1e-9);
    }

    #[test]
    fn the_first_true_class_is_ranked_behind_the_wrong_ones_that_tie_with_it() {
        let rank =
            |truth: &[usize]| reciprocal_rank(&[0.1, 0.4, 0.25, 0.25], truth).map(f64::recip);
        assert_eq!([rank(&[1]), rank(&[2]), rank(&[0])], [1.0, 3.0, 4.0].map(Some));
        assert_eq!([rank(&[0, 1]), rank(&[2, 3]), rank(&[])], [Some(1.0), Some(2.0), None]);
    }

    #[test]
    fn two_classes_go_by_the_second() {
        let probabilities = Matrix::new(2, vec![1.0, 1e-9, 1.0, 1e-8]).unwrap();
        assert_eq!(class_auc(&probabilities, &[0, 1]), Some(1.0));
    }

    #[test]
    fn rows_that_tie_are_kept_together() {
        let (confidence, right) = ([0.6, 0.9, 0.8, 0.8], [false, true, false, true]);
        let cuts = kept_accuracy(&confidence, &right, &[0.1, 0.5, 0.75, 1.0]);
        assert_eq!(cuts, [(0.9, 1, 1), (0.8, 3, 2), (0.6, 4, 2)]);
    }

    #[test]
    fn a_perfect_order_or_a_rare_class_claims_no_interval() {
        let scores: Vec<f32> = (0..100u8).map(f32::from).collect();
        let interval = |is_positive: fn(usize) -> bool| {
            Area::of(&scores, &Vec::from_iter((0..100).map(is_positive))).unwrap().interval()
        };
        assert_eq!([interval(|row| row >= 50), interval(|row| row / 2 == 10)], [None, None]);
        assert!(interval(|row| row % 20 == 0).is_some());
    }

    #[test]
    fn one_class_has_no_area() {
        assert_eq!(auc(&[], &[]), None);
        assert_eq!(auc(&[0.1, 0.2], &[true, true]), None);
        assert_eq!(class_auc(&Matrix::zeros(2, 3), &[1, 1]), None);
    }
}
