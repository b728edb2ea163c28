//! The measures that come from counting labels and ranks, for any kind of task.

use textassay_core::TaskKind;
use textassay_measures::{ClassCounts, ClassScores, Confusion, Overlap};

use super::rows::GoldRows;

pub struct Counts {
    pub mcc: f64,
    pub mrr: Option<f64>,
    pub micro: ClassScores,
    pub macro_average: ClassScores,
    pub classes: Vec<(ClassCounts, ClassScores)>,
    /// Unless the task is multi-label.
    pub confusion: Option<Confusion>,
    /// Plain and macro-averaged, if the classes are ordered.
    pub absolute_errors: Option<[f64; 2]>,
}

impl Counts {
    /// Over the rows at these positions, which may repeat.
    pub fn of(rows: &GoldRows, kind: TaskKind, positions: &[usize]) -> Self {
        let classes = rows.probabilities.columns();
        let pairs = positions.iter().map(|&row| (&rows.truth[row][..], &rows.labels[row][..]));
        let mrr = rows.mean_reciprocal_rank(positions);
        if kind == TaskKind::Several {
            let all = Overlap::of_pairs(classes, pairs);
            return Self {
                mcc: all.mcc(),
                mrr,
                micro: all.micro(),
                macro_average: all.macro_average(),
                classes: (0..classes).map(|at| (all.classes()[at], all.class(at))).collect(),
                confusion: None,
                absolute_errors: None,
            };
        }
        let all = Confusion::of_pairs(classes, pairs.map(|(truth, label)| (truth[0], label[0])));
        let errors = || [all.absolute_error(), all.macro_absolute_error()];
        Self {
            mcc: all.mcc(),
            mrr,
            micro: all.micro(),
            macro_average: all.macro_average(),
            classes: all.classes().iter().map(|&counts| (counts, counts.scores())).collect(),
            absolute_errors: (kind == TaskKind::Ordered).then(errors),
            confusion: Some(all),
        }
    }

    /// Each class's F1 in a resample of the rows that gave `whole`. A rare class that the resample
    /// missed keeps its value, since a score for 0/0 would skew the intervals.
    pub fn f1s<'a>(&'a self, whole: &'a Self) -> impl Iterator<Item = f64> + 'a {
        let classes = self.classes.iter().zip(&whole.classes);
        classes.map(|(here, overall)| if here.0.occurs() { here.1.f1 } else { overall.1.f1 })
    }

    /// The overall measures whose intervals need resampling, by their keys.
    pub fn resampled(&self, whole: &Self) -> Vec<(&'static str, f64)> {
        let is_several = self.confusion.is_none();
        let averaged = whole.classes.iter().filter(|it| is_several || it.0.occurs()).count();
        let macro_f1 = self.f1s(whole).sum::<f64>() / averaged as f64;
        let errors = self.absolute_errors.into_iter().flatten();
        [("mcc", self.mcc), ("macro_f1", macro_f1), ("micro_f1", self.micro.f1)]
            .into_iter()
            .chain(self.mrr.or(whole.mrr).map(|mrr| ("mrr", mrr)))
            .chain(["absolute_error", "macro_absolute_error"].into_iter().zip(errors))
            .collect()
    }
}
