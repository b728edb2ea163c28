//! Which labelled rows are held out together.

use std::collections::{BTreeMap, HashSet};
use std::str::FromStr;

use textassay_core::{Error, ErrorKind, LabelSet, Result, Row, TaskKind, TaskSpec, anyhow, folds};

use crate::markup;
use crate::model::calibrate::MIN_HELD_BACK;

/// More rows do not move a temperature.
const MAX_HELD_BACK: usize = 2000;

/// With fewer, a tenth of them is too few to measure on.
const MIN_FIRST_TEXTS: usize = 50;

/// Rows with their true labels.
pub type LabelledRows = Vec<(Row, LabelSet)>;

/// How many parts a reference set is cut into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FoldCount {
    /// This many, or one for each text if those are fewer.
    Count(usize),
    /// One for each text.
    LeaveOneOut,
}

impl FromStr for FoldCount {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.parse() {
            Ok(count @ 2..) => Ok(Self::Count(count)),
            _ if text == "loo" => Ok(Self::LeaveOneOut),
            _ => Err(ErrorKind::Usage
                .tag(anyhow!("give a number from 2, or `loo` to leave out one text at a time"))),
        }
    }
}

/// The key that equal texts share, once they are rendered as a backbone gets them.
pub fn text_key(row: &Row, seed: u64) -> u64 {
    folds::text_key(&markup::render(row), seed)
}

/// The key that rows share if they must fall on one side. Pairs go by their first text, such as a
/// query, unless there are too few of those to divide.
fn grouping(rows: &[(Row, LabelSet)], seed: u64) -> impl Fn(&Row) -> u64 + use<> {
    let paired = rows.iter().filter(|(row, _)| row.pair.is_some());
    let firsts = HashSet::<u64>::from_iter(paired.map(|(row, _)| text_key(row, seed)));
    let is_by_both = (1..MIN_FIRST_TEXTS).contains(&firsts.len());
    move |row| if is_by_both { text_key(&row.clone().joined(), seed) } else { text_key(row, seed) }
}

/// The share of so many `rows` that is held back, where `share` is asked for.
pub fn capped(share: f64, rows: usize) -> f64 {
    share.min(MAX_HELD_BACK as f64 / rows as f64)
}

/// The rows to learn from, and about `share` of them held back. Equal texts fall on one side, and
/// no class is held back whole.
pub fn hold_back(rows: LabelledRows, share: f64, seed: u64) -> (LabelledRows, LabelledRows) {
    let share = capped(share, rows.len());
    let key = grouping(&rows, seed);
    let drawn = |row: &Row| (key(row) as f64) < share * u64::MAX as f64;
    let learned: HashSet<usize> =
        rows.iter().filter(|(row, _)| !drawn(row)).flat_map(|row| row.1.clone()).collect();
    let is_held_back = |(row, gold): &(Row, LabelSet)| {
        drawn(row) && gold.iter().all(|class| learned.contains(class))
    };
    if rows.iter().filter(|row| is_held_back(row)).count() < MIN_HELD_BACK {
        return (rows, Vec::new());
    }
    rows.into_iter().partition(|row| !is_held_back(row))
}

/// The positions of each fold's rows, ascending. Equal texts share a fold, and each class is spread
/// evenly. Where a row has one class, the only text of a class is in no fold: a model that has never
/// met the class would be wrong beyond all measure.
pub fn divide(
    rows: &[(Row, LabelSet)],
    folds: FoldCount,
    task: &TaskSpec,
    seed: u64,
) -> Vec<Vec<usize>> {
    let mut groups: BTreeMap<u64, Vec<usize>> = BTreeMap::new();
    let key = grouping(rows, seed);
    for (at, (row, _)) in rows.iter().enumerate() {
        groups.entry(key(row)).or_default().push(at);
    }
    let classes_of = |group: &[usize]| {
        let mut classes = Vec::from_iter(group.iter().flat_map(|&at| &rows[at].1).copied());
        classes.sort_unstable();
        classes.dedup();
        classes
    };
    let mut texts = vec![0; task.classes.len()];
    groups.values().flat_map(|group| classes_of(group)).for_each(|class| texts[class] += 1);
    let rarest = |group: &[usize]| classes_of(group).into_iter().map(|at| (texts[at], at)).min();

    let mut groups = Vec::from_iter(groups.into_values().map(|group| (rarest(&group), group)));
    groups.retain(|(rarest, _)| task.kind == TaskKind::Several || !matches!(rarest, Some((1, _))));
    groups.sort_by_key(|&(rarest, _)| rarest);
    let count = match folds {
        FoldCount::Count(count) => count.min(groups.len()),
        FoldCount::LeaveOneOut => groups.len(),
    };
    let mut folds = vec![Vec::new(); count];
    for ((_, group), fold) in groups.into_iter().zip((0..count).cycle()) {
        folds[fold].extend(group);
    }
    folds.iter_mut().for_each(|fold| fold.sort_unstable());
    folds
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_spacing_and_markup_do_not_make_another_text() {
        let hash = |text| text_key(&Row::new(text), 1);
        assert_eq!(hash("fish & chips"), hash(" Fish &amp;<br />CHIPS\n"));
        assert_ne!(hash("fish & chips"), hash("fish chips"));
    }

    #[test]
    fn classes_are_spread_and_equal_texts_share_a_fold() {
        let common = (0..40).map(|n| (Row::new(format!("twice {}", n / 2)), vec![0]));
        let rare = (0..5).map(|n| (Row::new(format!("rare {n}")), vec![1]));
        let rows = Vec::from_iter(common.chain(rare).chain([(Row::new("alone"), vec![2])]));
        let task = TaskSpec::new(["a", "b", "c"].map(String::from).into(), TaskKind::One);

        let folds = divide(&rows, FoldCount::Count(5), &task, 3);
        for fold in &folds {
            let classes = Vec::from_iter(fold.iter().map(|&at| rows[at].1[0]));
            assert_eq!(classes, [0, 0, 0, 0, 0, 0, 0, 0, 1]);
            assert!(fold[..8].chunks(2).all(|pair| rows[pair[0]] == rows[pair[1]]));
        }
        let mut all = folds.concat();
        all.sort_unstable();
        assert_eq!(all, Vec::from_iter(0..45));
        assert_ne!(divide(&rows, FoldCount::Count(5), &task, 4), folds);
        assert_eq!(divide(&rows, FoldCount::LeaveOneOut, &task, 3).len(), 25);
        assert_eq!(divide(&rows, FoldCount::Count(99), &task, 3).len(), 25);
    }

    #[test]
    fn held_back_texts_are_unseen_and_every_class_is_learned() {
        let twice = (0..1000).map(|n| (Row::new(format!("text {}", n / 2)), vec![0]));
        let rare = (1..50).map(|class| (Row::new(format!("rare {class}")), vec![class]));
        let (learned, held_back) = hold_back(twice.chain(rare).collect(), 0.2, 7);
        assert!((140..260).contains(&held_back.len()), "{}", held_back.len());
        assert!(held_back.iter().all(|row| !learned.contains(row)));
        assert_eq!(learned.iter().map(|row| &row.1).collect::<HashSet<_>>().len(), 50);
    }

    #[test]
    fn a_small_set_is_learned_whole() {
        let (learned, held_back) =
            hold_back((0..40).map(|n| (Row::new(n.to_string()), vec![n % 2])).collect(), 0.1, 0);
        assert_eq!((learned.len(), held_back.len()), (40, 0));
    }
}
