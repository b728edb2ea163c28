//! Valences from a corpus. A word takes after the rows that it is in (Turney and Littman 2003), and after
//! the words that "and" joins it to, or against those that "but" does (Hatzivassiloglou and McKeown 1997).

use rayon::prelude::*;
use textassay_core::{Result, ensure};

use super::list::{self, WordList};
use super::matcher::Matcher;
use crate::features::Numbering;
use crate::sparse::{self, Entry};

/// The second round reaches the rows that have no seed word. Further ones drift towards topics.
const ROUNDS: usize = 2;
const MIN_ROWS: f32 = 3.0;
/// For each kind of evidence: its weight, and the neutral cases that are added to a word's own.
const ASSOCIATION: (f32, f32) = (1.5, 10.0);
const CONJUNCTION: (f32, f32) = (0.5, 3.0);
/// A smaller change is not worth a line in the list.
const LEAST_CHANGE: f32 = 0.01;

/// The texts, with their terms numbered.
#[derive(Default)]
struct Sample {
    /// For each row, each term with the sum of its modifiers' factors.
    rows: Vec<Vec<Entry>>,
    /// Two terms that are joined, with 1 if they should agree and -1 if they should not.
    links: Vec<(usize, usize, f32)>,
}

/// The list with further words, and with its own valences adjusted to these texts.
pub fn grow(seeds: &WordList, texts: &[&str]) -> Result<WordList> {
    let (matcher, unit) = (Matcher::new(seeds)?, seeds.unit());
    let words: Vec<_> = texts.par_iter().map(|text| matcher.words(text)).collect();
    let (mut terms, mut sample) = (Numbering::default(), Sample::default());
    for words in &words {
        let mut row: Vec<Entry> = Vec::new();
        for mention in matcher.mentions(words).0 {
            let term = terms.number(mention.key);
            if let Some(&(last, factor)) = row.last().filter(|_| mention.link != 0.0) {
                let sign = mention.link * (factor * mention.factor).signum();
                sample.links.push((last as usize, term as usize, sign));
            }
            row.push((term, mention.factor));
        }
        row.sort_by_key(|&(term, _)| term);
        let sum = |same: &[Entry]| (same[0].0, same.iter().map(|it| it.1).sum());
        sample.rows.push(row.chunk_by(|a, b| a.0 == b.0).map(sum).collect());
    }

    let listed = |key: &&str| seeds.0.get(*key).map_or(0.0, |term| unit.strength(term.valence));
    let given = Vec::from_iter(terms.terms.iter().map(listed));
    ensure!(
        given.iter().any(|&strength| strength != 0.0),
        "no word of the list that has a valence is in the rows, so it cannot grow; give seed words of the rows' language in its option `file`"
    );
    let mut strengths = given.clone();
    for _ in 0..ROUNDS {
        strengths = sample.revise(&given, &strengths);
    }
    let mut grown = seeds.clone();
    for ((key, given), strength) in terms.terms.into_iter().zip(given).zip(strengths) {
        let can_be_saved = || seeds.0.contains_key(key) || list::reads_back(key);
        if (strength - given).abs() >= LEAST_CHANGE && can_be_saved() {
            grown.term(key).valence = unit.valence(strength)?;
        }
    }
    Ok(grown)
}

impl Sample {
    /// The `given` strengths, plus what the texts say of each term when they are read by the `current` ones.
    fn revise(&self, given: &[f32], current: &[f32]) -> Vec<f32> {
        let score = |row: &Vec<Entry>| {
            let mut score = [0.0];
            sparse::multiply(row, current, &mut score);
            score[0]
        };
        let scores = Vec::from_iter(self.rows.iter().map(score));
        let mean = scores.iter().sum::<f32>() / scores.len() as f32;
        let variance =
            scores.iter().map(|it| (it - mean).powi(2)).sum::<f32>() / scores.len() as f32;
        // Measured against the corpus's own tone, so that a mostly happy one does not make every word happy.
        let tone = |score: f32| ((score - mean) / variance.sqrt().max(1e-3)).tanh();
        let lengths = Vec::from_iter(self.rows.iter().map(|row| row.len() as f32));
        let usual = scores.iter().zip(&lengths).map(|(&it, length)| tone(it) * length).sum::<f32>()
            / lengths.iter().sum::<f32>();

        // Sums and counts.
        let (mut by_row, mut by_link) = (vec![[0.0; 2]; given.len()], vec![[0.0; 2]; given.len()]);
        let add =
            |[sum, count]: &mut [f32; 2], value: f32| (*sum, *count) = (*sum + value, *count + 1.0);
        for (row, score) in self.rows.iter().zip(&scores) {
            for &(term, factor) in row.iter().filter(|it| it.1 != 0.0) {
                // A word must not vouch for itself.
                let others = score - factor * current[term as usize];
                add(&mut by_row[term as usize], factor.signum() * (tone(others) - usual));
            }
        }
        for &(first, second, sign) in &self.links {
            add(&mut by_link[first], sign * current[second]);
            add(&mut by_link[second], sign * current[first]);
        }
        let shrunk =
            |[sum, count]: [f32; 2], (weight, prior): (f32, f32)| weight * sum / (count + prior);
        let mut strengths = given.to_vec();
        for term in (0..given.len()).filter(|&term| by_row[term][1] >= MIN_ROWS) {
            strengths[term] +=
                shrunk(by_row[term], ASSOCIATION) + shrunk(by_link[term], CONJUNCTION);
        }
        strengths
    }
}
