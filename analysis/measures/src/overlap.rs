//! Measures for rows that have any number of classes.

use std::iter::zip;

use crate::confusion::{ClassCounts, ClassScores, mcc};
use crate::ratio;

/// How far predicted sets of classes overlap the true ones. Where there is nothing to find and
/// nothing is claimed, precision, recall and F1 are 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Overlap {
    rows: usize,
    exact: usize,
    classes: Vec<ClassCounts>,
}

impl Overlap {
    /// Counts the rows. A set holds distinct positions below `classes`, in any order.
    pub fn new(classes: usize, gold: &[Vec<usize>], predicted: &[Vec<usize>]) -> Self {
        assert_eq!(gold.len(), predicted.len(), "one prediction for each row");
        Self::of_pairs(classes, zip(gold, predicted).map(|(gold, given)| (&gold[..], &given[..])))
    }

    /// Counts rows that are given as `(gold, predicted)`.
    pub fn of_pairs<'a>(
        classes: usize,
        pairs: impl Iterator<Item = (&'a [usize], &'a [usize])>,
    ) -> Self {
        let mut all = Self { rows: 0, exact: 0, classes: vec![ClassCounts::default(); classes] };
        for (gold, predicted) in pairs {
            let mut shared = 0;
            for &class in gold {
                let found = usize::from(predicted.contains(&class));
                all.classes[class].support += 1;
                all.classes[class].right += found;
                shared += found;
            }
            predicted.iter().for_each(|&class| all.classes[class].given += 1);
            all.rows += 1;
            all.exact += usize::from(shared == gold.len() && shared == predicted.len());
        }
        all
    }

    /// The counts of each class.
    pub fn classes(&self) -> &[ClassCounts] {
        &self.classes
    }

    /// The share of rows whose whole set is right.
    pub fn accuracy(&self) -> f64 {
        ratio(self.exact as f64, self.rows as f64)
    }

    /// The Matthews correlation of all the decisions, one for each row and class.
    pub fn mcc(&self) -> f64 {
        let (yes, decisions) = (ClassCounts::total(&self.classes), self.rows * self.classes.len());
        let (support, given) = (decisions - yes.support, decisions - yes.given);
        mcc(&[yes, ClassCounts { support, given, right: support - (yes.given - yes.right) }])
    }

    /// The scores of all classes' counts pooled.
    pub fn micro(&self) -> ClassScores {
        scores(ClassCounts::total(&self.classes))
    }

    /// The mean scores of all the classes.
    pub fn macro_average(&self) -> ClassScores {
        ClassScores::mean(self.classes.iter().copied().map(scores))
    }

    /// The F1 of [`Self::macro_average`].
    pub fn macro_f1(&self) -> f64 {
        self.macro_average().f1
    }

    /// The scores of one class.
    pub fn class(&self, class: usize) -> ClassScores {
        scores(self.classes[class])
    }
}

fn scores(counts: ClassCounts) -> ClassScores {
    let perfect = ClassScores { precision: 1.0, recall: 1.0, f1: 1.0, support: 0 };
    if counts.occurs() { counts.scores() } else { perfect }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_that_is_rightly_never_claimed_scores_one() {
        let overlap =
            Overlap::new(4, &[vec![0, 1], vec![], vec![1]], &[vec![1, 0], vec![2], vec![]]);
        assert_eq!([0, 1, 2, 3].map(|class| overlap.class(class).f1), [1.0, 2.0 / 3.0, 0.0, 1.0]);
        assert_eq!([overlap.accuracy(), overlap.micro().f1], [1.0 / 3.0, 2.0 / 3.0]);
        assert_eq!(Overlap::new(2, &[vec![]], &[vec![]]).micro().f1, 1.0);
    }
}
