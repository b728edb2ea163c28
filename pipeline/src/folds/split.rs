//! Which rows are left out together.

use std::collections::BTreeMap;
use std::str::FromStr;

use textassay_core::{Error, Result, Row, TaskKind, bail};

use crate::markup;
use crate::scorer::Gold;
use crate::stages::task::TaskFacts;

/// How many parts a reference set is cut into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Folds {
    /// This many, or one for each text if those are fewer.
    Count(usize),
    /// One for each text.
    LeaveOneOut,
}

impl FromStr for Folds {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.parse() {
            Ok(count @ 2..) => Ok(Self::Count(count)),
            _ if text == "loo" => Ok(Self::LeaveOneOut),
            _ => bail!("give a number from 2, or `loo` to leave out one text at a time"),
        }
    }
}

/// A hash that texts share if they differ only in case, spacing or markup, as a model may not see.
pub fn text_hash(row: &Row, seed: u64) -> u64 {
    markup::render(row).likeness(seed)
}

/// The positions of each fold's rows, ascending. Equal texts share a fold, and each class is spread
/// evenly. Where a row has one class, the only text of a class is in no fold: a model that has never
/// met the class would be wrong beyond all measure.
pub fn divide(rows: &[(Row, Gold)], folds: Folds, task: &TaskFacts, seed: u64) -> Vec<Vec<usize>> {
    let mut groups: BTreeMap<u64, Vec<usize>> = BTreeMap::new();
    for (at, (row, _)) in rows.iter().enumerate() {
        groups.entry(text_hash(row, seed)).or_default().push(at);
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
        Folds::Count(count) => count.min(groups.len()),
        Folds::LeaveOneOut => groups.len(),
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
        let hash = |text| text_hash(&Row::new(text), 1);
        assert_eq!(hash("fish & chips"), hash(" Fish &amp;<br />CHIPS\n"));
        assert_ne!(hash("fish & chips"), hash("fish chips"));
    }

    #[test]
    fn classes_are_spread_and_equal_texts_and_lone_ones_are_never_split_from_their_kin() {
        let common = (0..40).map(|n| (Row::new(format!("twice {}", n / 2)), vec![0]));
        let rare = (0..5).map(|n| (Row::new(format!("rare {n}")), vec![1]));
        let rows = Vec::from_iter(common.chain(rare).chain([(Row::new("alone"), vec![2])]));
        let task = r#"{"name": "task", "classes": ["a", "b", "c"], "aliases": {}}"#;
        let task: TaskFacts = serde_json::from_str(task).unwrap();

        let folds = divide(&rows, Folds::Count(5), &task, 3);
        for fold in &folds {
            let classes = Vec::from_iter(fold.iter().map(|&at| rows[at].1[0]));
            assert_eq!(classes, [0, 0, 0, 0, 0, 0, 0, 0, 1]);
            assert!(fold[..8].chunks(2).all(|pair| rows[pair[0]] == rows[pair[1]]));
        }
        let mut all = folds.concat();
        all.sort_unstable();
        assert_eq!(all, Vec::from_iter(0..45));
        assert_ne!(divide(&rows, Folds::Count(5), &task, 4), folds);
        assert_eq!(divide(&rows, Folds::LeaveOneOut, &task, 3).len(), 25);
        assert_eq!(divide(&rows, Folds::Count(99), &task, 3).len(), 25);
    }
}
