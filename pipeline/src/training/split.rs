//! Which labelled rows are held out together.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::str::FromStr;

use rayon::prelude::*;
use textassay_core::{Error, ErrorKind, LabelSet, Result, Row, TaskKind, TaskSpec, anyhow, folds};

use crate::markup;
use crate::model::calibrate::MIN_HELD_BACK;

/// More rows do not move a temperature.
const MAX_HELD_BACK: usize = 2000;

/// With fewer, a tenth of them is too few to measure on.
const MIN_FIRST_TEXTS: usize = 50;

/// A column of shorter texts holds aspects or names, which a model is meant to meet again.
const MIN_MEAN_BYTES: usize = 40;

/// Pairs are divided among at least this many groups of texts, so that a fold learns from 3/5 of those.
const MIN_TEXT_GROUPS: usize = 5;

/// By chance, two groups may hold all the texts of a class. They are dealt up to this many times.
const DEALS: u32 = 8;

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

/// Pairs in which texts recur, such as every two of some essays. A model that has met either text of
/// a pair may remember it, so these are split by text and not by row.
pub struct SharedTexts {
    /// For each row, the keys of its two texts.
    keys: Vec<[u64; 2]>,
    distinct: BTreeSet<u64>,
}

impl SharedTexts {
    /// `None` if keeping the rows of each first text together is enough.
    pub fn find(rows: &[(Row, LabelSet)], seed: u64) -> Option<Self> {
        let texts = rows.iter().map(|(row, _)| Some([row.text.as_str(), row.pair.as_deref()?]));
        let texts: Vec<[&str; 2]> = texts.collect::<Option<_>>()?;
        let bytes = |side: usize| texts.iter().map(|pair| pair[side].len()).sum::<usize>();
        if bytes(0).min(bytes(1)) < MIN_MEAN_BYTES * rows.len() {
            return None;
        }
        let keys_of = |pair: &[&str; 2]| pair.map(|text| text_key(&Row::new(text), seed));
        let keys: Vec<[u64; 2]> = texts.par_iter().map(keys_of).collect();
        let mut uses: HashMap<u64, usize> = HashMap::new();
        keys.iter().flatten().for_each(|&key| *uses.entry(key).or_default() += 1);
        let sides = [0, 1].map(|side| HashSet::<u64>::from_iter(keys.iter().map(|it| it[side])));
        let [firsts, seconds] = sides.each_ref().map(HashSet::len);
        // A few questions or claims, each with many texts, are meant to be met again too.
        let is_closed = (firsts.min(seconds) + 1..=firsts.max(seconds)).contains(&MIN_FIRST_TEXTS);
        if is_closed && sides[0].is_disjoint(&sides[1]) {
            return None;
        }
        let leaks = |[first, second]: &&[u64; 2]| {
            uses[second] > 1 || uses[first] > 1 && firsts < MIN_FIRST_TEXTS
        };
        let is_common = 10 * keys.iter().filter(leaks).count() > rows.len();
        is_common.then(|| Self { keys, distinct: uses.into_keys().collect() })
    }

    /// How many different texts there are.
    pub fn count(&self) -> usize {
        self.distinct.len()
    }

    /// The positions of the rows that have no text of the rows at `held_out`.
    pub fn apart_from(&self, held_out: &[usize]) -> Vec<usize> {
        let unseen = HashSet::<u64>::from_iter(held_out.iter().flat_map(|&at| self.keys[at]));
        let is_apart = |&at: &usize| !self.keys[at].iter().any(|key| unseen.contains(key));
        (0..self.keys.len()).filter(is_apart).collect()
    }

    /// Deals the texts into groups, and makes a fold of the pairs between each two of those. Every row is
    /// in one, and there may be more folds than were asked for. `None` if some fold always leaves a class unlearned.
    pub fn divide(&self, rows: &[(Row, LabelSet)], folds: FoldCount) -> Option<Vec<Vec<usize>>> {
        let groups = match folds {
            FoldCount::Count(count) => (MIN_TEXT_GROUPS..self.count())
                .find(|groups| groups * (groups - 1) / 2 >= count)
                .unwrap_or(self.count()),
            FoldCount::LeaveOneOut => self.count(),
        };
        let teaches_all = |fold: &Vec<usize>| has_every_class(rows, &self.apart_from(fold));
        (0..DEALS).map(|deal| self.deal(groups, deal)).find(|folds| folds.iter().all(teaches_all))
    }

    /// The folds of one way to deal the texts into so many `groups`.
    fn deal(&self, groups: usize, deal: u32) -> Vec<Vec<usize>> {
        let mut order = Vec::from_iter(&self.distinct);
        order.sort_by_key(|key| key.rotate_left(deal * (u64::BITS / DEALS)));
        let group_of: HashMap<&u64, usize> = order.into_iter().zip((0..groups).cycle()).collect();
        let mut folds: BTreeMap<[usize; 2], Vec<usize>> = BTreeMap::new();
        for (at, [first, second]) in self.keys.iter().enumerate() {
            let (a, b) = (group_of[first], group_of[second]);
            let b = if a == b { (a + 1) % groups } else { b };
            folds.entry([a.min(b), a.max(b)]).or_default().push(at);
        }
        folds.into_values().collect()
    }

    /// The rows to learn from, and about `share` of them held out. Those that have one text from each
    /// side are in neither.
    fn hold_back(&self, rows: &[(Row, LabelSet)], share: f64) -> Option<[Vec<usize>; 2]> {
        let is_drawn = |&key: &u64| (key as f64) < share.sqrt() * u64::MAX as f64;
        let held = Vec::from_iter((0..rows.len()).filter(|&at| self.keys[at].iter().all(is_drawn)));
        let learned = self.apart_from(&held);
        (held.len() >= MIN_HELD_BACK && has_every_class(rows, &learned)).then_some([learned, held])
    }
}

/// Whether there are rows at `positions`, and all of the classes are among them.
fn has_every_class(rows: &[(Row, LabelSet)], positions: &[usize]) -> bool {
    let present = HashSet::<&usize>::from_iter(positions.iter().flat_map(|&at| &rows[at].1));
    !positions.is_empty() && rows.iter().flat_map(|row| &row.1).all(|it| present.contains(it))
}

/// The share of so many `rows` that is held out, where `share` is asked for.
pub fn capped(share: f64, rows: usize) -> f64 {
    share.min(MAX_HELD_BACK as f64 / rows as f64)
}

/// The positions of the rows to learn from, and of about `share` of them that are held out. Equal texts
/// fall on one side, and no class is held out whole.
pub fn hold_back(rows: &[(Row, LabelSet)], share: f64, seed: u64) -> [Vec<usize>; 2] {
    let share = capped(share, rows.len());
    if let Some(parts) = SharedTexts::find(rows, seed).and_then(|it| it.hold_back(rows, share)) {
        return parts;
    }
    let key = grouping(rows, seed);
    let drawn = |row: &Row| (key(row) as f64) < share * u64::MAX as f64;
    let learned: HashSet<usize> =
        rows.iter().filter(|(row, _)| !drawn(row)).flat_map(|row| row.1.clone()).collect();
    let (held, others): (Vec<_>, _) = (0..rows.len()).partition(|&at| {
        drawn(&rows[at].0) && rows[at].1.iter().all(|class| learned.contains(class))
    });
    if held.len() < MIN_HELD_BACK {
        return [(0..rows.len()).collect(), Vec::new()];
    }
    [others, held]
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

    fn parts(rows: LabelledRows, share: f64, seed: u64) -> (LabelledRows, LabelledRows) {
        let pick = |part: Vec<usize>| part.iter().map(|&at| rows[at].clone()).collect();
        hold_back(&rows, share, seed).map(pick).into()
    }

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
        let (learned, held_back) = parts(twice.chain(rare).collect(), 0.2, 7);
        assert!((140..260).contains(&held_back.len()), "{}", held_back.len());
        assert!(held_back.iter().all(|row| !learned.contains(row)));
        assert_eq!(learned.iter().map(|row| &row.1).collect::<HashSet<_>>().len(), 50);
    }

    /// Every two of `count` long texts.
    fn all_pairs(count: usize) -> LabelledRows {
        let text = |n: usize| format!("essay {n}, which runs on for long enough to be a text");
        let pair = |(a, b)| (Row::new(text(a)).paired(text(b)), vec![usize::from(a % 2 == b % 2)]);
        (0..count).flat_map(|a| (0..a).map(move |b| (a, b))).map(pair).collect()
    }

    fn texts<'a>(rows: impl Iterator<Item = &'a (Row, LabelSet)>) -> HashSet<&'a String> {
        rows.flat_map(|(row, _)| row.pair.iter().chain([&row.text])).collect()
    }

    #[test]
    fn every_pair_is_tested_once_by_a_model_that_met_neither_text() {
        let rows = all_pairs(20);
        let shared = SharedTexts::find(&rows, 1).unwrap();
        let counts = [(FoldCount::Count(5), 10), (FoldCount::Count(12), 15)];
        for (asked, count) in counts.into_iter().chain([(FoldCount::LeaveOneOut, 190)]) {
            let folds = shared.divide(&rows, asked).unwrap();
            assert_eq!(folds.len(), count);
            assert_eq!(BTreeSet::from_iter(folds.concat()).len(), folds.concat().len());
            assert_eq!(folds.concat().len(), rows.len());
            for fold in &folds {
                let learned = texts(shared.apart_from(fold).into_iter().map(|at| &rows[at]));
                let tested = texts(fold.iter().map(|&at| &rows[at]));
                assert!(learned.len() >= 12 && learned.is_disjoint(&tested));
            }
        }
        let (learned, held_back) = parts(all_pairs(40), 0.1, 1);
        assert!(held_back.len() >= MIN_HELD_BACK && learned.len() > held_back.len());
        assert!(texts(learned.iter()).is_disjoint(&texts(held_back.iter())));
    }

    #[test]
    fn a_class_of_few_texts_is_held_out_under_any_seed() {
        let is_rare = |text: &str| (0..4).any(|n| text.starts_with(&format!("essay {n},")));
        let mut rows = all_pairs(30);
        for (row, label) in &mut rows {
            *label = vec![usize::from(is_rare(row.pair.as_ref().unwrap()))];
        }
        for seed in 0..40 {
            let shared = SharedTexts::find(&rows, seed).unwrap();
            assert!(shared.divide(&rows, FoldCount::Count(5)).is_some(), "{seed}");
        }
    }

    #[test]
    fn aspects_may_recur_and_a_text_in_every_pair_cannot_be_held_out() {
        let with = |pair: &str| -> LabelledRows {
            all_pairs(20).into_iter().map(|(row, label)| (row.paired(pair), label)).collect()
        };
        assert!(SharedTexts::find(&with("the service"), 1).is_none());
        let rows = with("the one letter that is known to be in the author's own hand");
        assert_eq!(SharedTexts::find(&rows, 1).unwrap().divide(&rows, FoldCount::Count(5)), None);
    }

    #[test]
    fn a_few_questions_with_many_answers_lose_no_rows() {
        let long = |kind: &str, n: usize| {
            format!("{kind} {n}, which runs on for long enough to be a text")
        };
        for (questions, is_first) in [(1, false), (5, false), (5, true)] {
            let row = |n: usize| {
                let mut texts = [long("answer", n), long("question", n % questions)];
                texts.rotate_left(usize::from(is_first));
                (Row::new(&texts[0]).paired(&texts[1]), vec![n % 2])
            };
            let (learned, held_out) = parts((0..1000).map(row).collect(), 0.1, 0);
            assert_eq!(learned.len() + held_out.len(), 1000);
            assert!((60..140).contains(&held_out.len()), "{}", held_out.len());
        }
    }

    #[test]
    fn a_small_set_is_learned_whole() {
        let (learned, held_back) =
            parts((0..40).map(|n| (Row::new(n.to_string()), vec![n % 2])).collect(), 0.1, 0);
        assert_eq!((learned.len(), held_back.len()), (40, 0));
    }
}
