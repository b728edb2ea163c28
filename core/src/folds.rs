//! Which rows are held out together.
//!
//! A model that has learned a text knows its twin, so the two must never fall on different sides
//! of a split. Every split goes by [`text_key`].

use crate::{Example, Row, Target, random};

/// A hash that texts share if they differ only in letter case or spacing, which a model may not
/// see. Saved models depend on it.
pub fn text_key(row: &Row, seed: u64) -> u64 {
    let mut text = String::with_capacity(row.text.len() + 1);
    for word in row.text.to_lowercase().split_whitespace() {
        text.push_str(word);
        text.push(' ');
    }
    random::hash(seed, text.trim_end().as_bytes())
}

/// Folds that a row falls in by its text alone, so that new rows can be assigned too.
#[derive(Clone, Copy, Debug)]
pub struct Folds {
    /// How many there are; at least 1.
    pub count: usize,
    /// The source of the assignment.
    pub seed: u64,
}

impl Folds {
    /// The fold that holds a row out.
    pub fn of(self, row: &Row) -> usize {
        if self.count == 1 { 0 } else { (text_key(row, self.seed) % self.count as u64) as usize }
    }

    /// For each fold in turn, the positions of the examples that its model may learn from. A noisy
    /// copy would give its original away, so it is left out with that too. A single fold learns all.
    pub fn training_sets(self, examples: &[Example]) -> impl Iterator<Item = Vec<usize>> + use<> {
        let held_out = |example: &Example| match &example.target {
            Target::Anchor(original) => [self.of(&example.row), self.of(original)],
            _ => [self.of(&example.row); 2],
        };
        let held_out: Vec<[usize; 2]> = examples.iter().map(held_out).collect();
        (0..self.count).map(move |fold| {
            let is_learned = |&at: &usize| self.count == 1 || !held_out[at].contains(&fold);
            (0..held_out.len()).filter(is_learned).collect()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_key_is_the_hash_of_the_text_in_lower_case_with_single_spaces() {
        assert_eq!(text_key(&Row::new(" Fish \t& CHIPS\n"), 1), random::hash(1, b"fish & chips"));
    }

    #[test]
    fn no_fold_learns_a_twin_or_a_copy_of_a_row_that_it_holds_out() {
        let folds = Folds { count: 5, seed: 3 };
        let family = |n: usize| {
            let original = Row::new(format!("text {n}"));
            [
                Example::new(original.clone(), Target::Class(0)),
                Example::new(Row::new(format!("TEXT  {n}")), Target::Class(0)),
                Example::new(Row::new(format!("txet {n}")), Target::Anchor(original)),
            ]
        };
        let examples: Vec<Example> = (0..50).flat_map(family).collect();
        for (fold, learned) in folds.training_sets(&examples).enumerate() {
            assert!(learned.len() > 75);
            assert!(learned.iter().all(|at| folds.of(&examples[at / 3 * 3].row) != fold));
        }
        assert_eq!(Folds { count: 1, seed: 3 }.training_sets(&examples).next().unwrap().len(), 150);
    }
}
