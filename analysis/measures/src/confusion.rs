//! Measures of predicted classes against true ones.

use std::iter::zip;

use serde::Serialize;

use crate::ratio;

/// How often each true class was taken for each class. A measure that would be 0/0 is 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Confusion {
    /// Each row's true and predicted class: the square table is large where classes are many.
    pairs: Vec<(usize, usize)>,
    classes: Vec<ClassCounts>,
}

/// The rows that have one class, were given it, and both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct ClassCounts {
    /// The rows that have the class.
    pub support: usize,
    /// The rows that were given it.
    pub given: usize,
    /// The rows that have it and were given it.
    pub right: usize,
}

/// How well one class was found, or an average over classes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ClassScores {
    /// The share of the rows given this class that have it.
    pub precision: f64,
    /// The share of the rows that have this class that were given it.
    pub recall: f64,
    /// The harmonic mean of the two.
    pub f1: f64,
    /// The number of rows that have this class.
    pub support: usize,
}

impl ClassCounts {
    /// Precision, recall and F1, each 0 where it would be 0/0.
    pub fn scores(self) -> ClassScores {
        let right = self.right as f64;
        ClassScores {
            precision: ratio(right, self.given as f64),
            recall: ratio(right, self.support as f64),
            f1: ratio(2.0 * right, (self.support + self.given) as f64),
            support: self.support,
        }
    }

    pub(crate) fn total(classes: &[Self]) -> Self {
        let sum = |count: fn(&Self) -> usize| classes.iter().map(count).sum();
        Self { support: sum(|it| it.support), given: sum(|it| it.given), right: sum(|it| it.right) }
    }

    /// Whether any row has the class or was given it.
    pub fn occurs(&self) -> bool {
        self.support + self.given > 0
    }
}

impl ClassScores {
    pub(crate) fn mean(classes: impl Iterator<Item = Self>) -> Self {
        let classes: Vec<Self> = classes.collect();
        let mean =
            |score: fn(&Self) -> f64| ratio(classes.iter().map(score).sum(), classes.len() as f64);
        Self {
            precision: mean(|it| it.precision),
            recall: mean(|it| it.recall),
            f1: mean(|it| it.f1),
            support: classes.iter().map(|it| it.support).sum(),
        }
    }
}

impl Confusion {
    /// Counts the rows. Classes are positions below `classes`.
    pub fn new(classes: usize, gold: &[usize], predicted: &[usize]) -> Self {
        assert_eq!(gold.len(), predicted.len(), "one prediction for each row");
        Self::of_pairs(classes, zip(gold.iter().copied(), predicted.iter().copied()))
    }

    /// Counts rows that are given as `(gold, predicted)`.
    pub fn of_pairs(classes: usize, pairs: impl Iterator<Item = (usize, usize)>) -> Self {
        let pairs: Vec<_> = pairs.collect();
        let mut classes = vec![ClassCounts::default(); classes];
        for &(gold, predicted) in &pairs {
            classes[gold].support += 1;
            classes[predicted].given += 1;
            classes[gold].right += usize::from(gold == predicted);
        }
        Self { pairs, classes }
    }

    /// The counts, as `[gold][predicted]`.
    pub fn counts(&self) -> Vec<Vec<usize>> {
        let mut counts = vec![vec![0; self.classes.len()]; self.classes.len()];
        self.pairs.iter().for_each(|&(gold, predicted)| counts[gold][predicted] += 1);
        counts
    }

    /// The counts of each class against the rest.
    pub fn classes(&self) -> &[ClassCounts] {
        &self.classes
    }

    /// The share of rows that are right.
    pub fn accuracy(&self) -> f64 {
        self.micro().recall
    }

    /// The Matthews correlation, for any number of classes.
    pub fn mcc(&self) -> f64 {
        mcc(&self.classes)
    }

    /// The scores of all classes' counts pooled. With one class a row, each is the accuracy.
    pub fn micro(&self) -> ClassScores {
        ClassCounts::total(&self.classes).scores()
    }

    /// The mean scores of the classes that some row has or was given.
    pub fn macro_average(&self) -> ClassScores {
        ClassScores::mean(self.classes.iter().filter(|it| it.occurs()).map(|it| it.scores()))
    }

    /// The F1 of [`Self::macro_average`].
    pub fn macro_f1(&self) -> f64 {
        self.macro_average().f1
    }

    /// The scores of one class against the rest.
    pub fn class(&self, class: usize) -> ClassScores {
        self.classes[class].scores()
    }

    /// For ordered classes, by how many places a prediction misses on average.
    pub fn absolute_error(&self) -> f64 {
        ratio(self.misses().iter().sum(), self.pairs.len() as f64)
    }

    /// The mean, over the classes that some row has, of the absolute error on that class's rows.
    pub fn macro_absolute_error(&self) -> f64 {
        let present = zip(self.misses(), &self.classes).filter(|(_, class)| class.support > 0);
        let errors: Vec<f64> = present.map(|(miss, class)| miss / class.support as f64).collect();
        ratio(errors.iter().sum(), errors.len() as f64)
    }

    /// The summed distance of the predictions, by true class.
    fn misses(&self) -> Vec<f64> {
        let mut misses = vec![0.0; self.classes.len()];
        for &(gold, predicted) in &self.pairs {
            misses[gold] += gold.abs_diff(predicted) as f64;
        }
        misses
    }
}

/// The Matthews correlation of rows that each have, and were given, one of `classes`.
pub(crate) fn mcc(classes: &[ClassCounts]) -> f64 {
    let sum = |of: fn(f64, f64) -> f64| -> f64 {
        classes.iter().map(|class| of(class.support as f64, class.given as f64)).sum()
    };
    let (rows, right) = (sum(|gold, _| gold), ClassCounts::total(classes).right as f64);
    let covariance = right * rows - sum(|gold, given| gold * given);
    let gold_variance = rows * rows - sum(|gold, _| gold * gold);
    let given_variance = rows * rows - sum(|_, given| given * given);
    ratio(covariance, (gold_variance * given_variance).sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::assert_near;

    #[test]
    fn it_agrees_with_scikit_learn() {
        // Class 3 is only predicted, and class 4 does not occur.
        let gold = [0, 0, 0, 0, 1, 1, 1, 2, 2, 2, 2];
        let predicted = [0, 0, 1, 3, 1, 1, 0, 2, 1, 1, 2];
        let confusion = Confusion::new(5, &gold, &predicted);
        assert_eq!(confusion.counts()[2], [0, 2, 2, 0, 0]);
        assert_near(confusion.accuracy(), 0.5454545455, 1e-9);
        assert_near(confusion.mcc(), 0.3827452187, 1e-9);
        assert_near(confusion.macro_f1(), 0.4345238095, 1e-9);
        let scores = ClassScores { precision: 0.4, recall: 2.0 / 3.0, f1: 0.5, support: 3 };
        assert_eq!(confusion.class(1), scores);
    }

    #[test]
    fn a_rare_class_counts_in_full_towards_the_macro_error() {
        let confusion = Confusion::new(4, &[0, 0, 0, 3], &[0, 0, 1, 0]);
        assert_near(confusion.absolute_error(), 1.0, 1e-9);
        assert_near(confusion.macro_absolute_error(), (1.0 / 3.0 + 3.0) / 2.0, 1e-9);
    }

    #[test]
    fn what_is_undefined_is_zero() {
        let empty = Confusion::new(2, &[], &[]);
        assert_eq!([empty.accuracy(), empty.mcc(), empty.macro_f1()], [0.0; 3]);
        let constant = Confusion::new(2, &[0, 1], &[0, 0]);
        assert_eq!([constant.mcc(), constant.class(1).precision], [0.0; 2]);
    }
}
