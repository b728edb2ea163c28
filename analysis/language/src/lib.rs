//! Which language a text is in: by the tag that a file states, or by its letter trigrams.
//!
//! ```
//! use textassay_core::Row;
//! use textassay_language::{Languages, code};
//!
//! assert_eq!(code("en-GB").as_deref(), Some("eng"));
//! let rows = [Row::new("Das Essen war leider kalt, und die Bedienung hat uns lange warten lassen.")];
//! assert!(!Languages::of(&rows).are_among(&["eng"]));
//! ```

mod tags;

use std::collections::BTreeMap;

use rayon::prelude::*;
use textassay_core::{Row, mojibake};
use whatlang::Detector;
pub use whatlang::{Info as Guess, Lang, Script};

pub use crate::tags::{code, name, stated};

/// Detection gains nothing from more bytes than this.
const ENOUGH: usize = 400;

/// A language counts from this share of the rows.
const NOTABLE_SHARE: f64 = 0.02;

/// With a smaller share of its rows told, a sample says too little of its corpus.
const FEW_TOLD: f64 = 0.1;

/// The likeliest language of some words, out of `candidates` if any are given. It is seldom
/// reliable for a short text.
pub fn guess<'a>(words: impl Iterator<Item = &'a str>, candidates: &[Lang]) -> Option<Guess> {
    let detector = match candidates {
        [] => Detector::new(),
        some => Detector::with_allowlist(some.to_vec()),
    };
    detector.detect(&words.collect::<Vec<_>>().join(" "))
}

fn words(row: &Row) -> impl Iterator<Item = &str> {
    // Handles, links and codes belong to no language, and lead detection astray.
    let is_word = |word: &&str| !word.contains(|c: char| c.is_ascii_digit() || "@#/_".contains(c));
    ungarbled(&row.text[..row.text.floor_char_boundary(ENOUGH)]).filter(is_word)
}

/// What stands between the spaces of `text`, less what has mojibake: its `Ã` would pass for Portuguese.
pub fn ungarbled(text: &str) -> impl Iterator<Item = &str> {
    // A no-break space is the second half of a garbled `à`.
    let pieces = text.split(|c: char| c.is_whitespace() && c != '\u{a0}');
    pieces.filter(|piece| mojibake(piece) == 0).flat_map(str::split_whitespace)
}

/// The code of a row's language, where that is beyond doubt.
fn sure_code(row: &Row) -> Option<&'static str> {
    guess(words(row), &[]).filter(Guess::is_reliable).map(|found| found.lang().code())
}

/// The code of a row's likeliest language, if the row is surely in that and not in English. Close
/// relatives, such as Spanish and Portuguese, need not be told apart.
fn code_if_not_english(row: &Row) -> Option<&'static str> {
    let likeliest = guess(words(row), &[])?.lang();
    let rematch = guess(words(row), &[likeliest, Lang::Eng])?;
    (rematch.lang() != Lang::Eng && rematch.is_reliable()).then(|| likeliest.code())
}

/// How many of some rows are surely in each language.
pub struct Languages {
    /// By ISO 639-3 code.
    pub counts: BTreeMap<&'static str, usize>,
    /// All the rows, those that could not be told included.
    rows: usize,
}

impl Languages {
    /// Detects the language of each row.
    pub fn of<'a>(rows: impl IntoParallelIterator<Item = &'a Row>) -> Self {
        let codes: Vec<_> = rows.into_par_iter().map(sure_code).collect();
        let mut counts = BTreeMap::new();
        for &code in codes.iter().flatten() {
            *counts.entry(code).or_default() += 1;
        }
        Self { counts, rows: codes.len() }
    }

    /// The same for a sample of a corpus. If its rows are too short to be told, they are read
    /// together, and count for another language than English if most such stretches of text are in one.
    pub fn of_sample(rows: &[Row]) -> Self {
        let mut found = Self::of(rows);
        let told = found.told();
        if told as f64 >= FEW_TOLD * rows.len() as f64 {
            return found;
        }
        let mut stretches = vec![Row::default()];
        for row in rows {
            match stretches.last_mut() {
                Some(last) if last.text.len() < ENOUGH => last.text.extend([" ", &row.text]),
                _ => stretches.push(row.clone()),
            }
        }
        let codes = Vec::from_iter(stretches.iter().filter_map(code_if_not_english));
        let count = |code: &&str| codes.iter().filter(|other| *other == code).count();
        let most_common = codes.iter().copied().max_by_key(count);
        if let Some(code) = most_common.filter(|_| 2 * codes.len() > stretches.len()) {
            *found.counts.entry(code).or_default() += rows.len() - told;
        }
        found
    }

    /// The languages other than `known`, with their rows.
    pub fn besides(&self, known: &[impl AsRef<str>]) -> Vec<(&'static str, usize)> {
        let counts = self.counts.iter().map(|(&code, &rows)| (code, rows));
        counts.filter(|(code, _)| known.iter().all(|known| known.as_ref() != *code)).collect()
    }

    fn rows_besides(&self, known: &[impl AsRef<str>]) -> usize {
        self.besides(known).iter().map(|(_, rows)| rows).sum()
    }

    /// The rows whose language could be told.
    fn told(&self) -> usize {
        self.counts.values().sum()
    }

    /// Whether too few rows are in other languages than `known` to matter.
    pub fn are_among(&self, known: &[impl AsRef<str>]) -> bool {
        self.rows_besides(known) as f64 <= NOTABLE_SHARE * self.rows as f64
    }

    /// The share of the rows that could be told which are in one of `known`; 1 if none could be.
    pub fn share_in(&self, known: &[impl AsRef<str>]) -> f64 {
        1.0 - self.rows_besides(known) as f64 / self.told().max(1) as f64
    }

    /// The languages that a model learns from the rows; none, if too few rows could be told.
    pub fn learned(&self) -> Vec<String> {
        let told = self.told();
        let is_learned = |rows: usize| told >= 20 && rows as f64 >= NOTABLE_SHARE * told as f64;
        let learned = self.counts.iter().filter(|&(_, &rows)| is_learned(rows));
        learned.map(|(&code, _)| code.to_owned()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn english_with_mojibake_is_not_taken_for_another_language() {
        let text = "We know that people and apes tend to yawn more with their friends and family, which suggests a link with empathy.";
        for (from, to) in [("e", "Ã©"), ("a", "Ã\u{a0}"), ("o", "Ã£o"), (" a", " â€œa")] {
            let rows = vec![Row::new(text.replace(from, to)); 30];
            assert!(Languages::of_sample(&rows).are_among(&["eng"]), "{to}");
        }
    }

    #[test]
    fn rows_that_are_too_short_alone_are_told_together() {
        let sample = |texts: &str| Vec::from_iter(texts.split('|').cycle().take(90).map(Row::new));
        let portuguese = sample(
            "Produto ruim|Serviço péssimo|Muito bom|Não gostei|Chegou ontem|Entrega rápida|Não recomendo",
        );
        let english = sample(
            "Bad product|Awful service|Very good|Did not like|Came today|Not for me|Works well",
        );
        assert!(Languages::of(&portuguese).are_among(&["eng"]), "no row can be told alone");
        assert!(Languages::of_sample(&portuguese).share_in(&["por"]) > 0.9);
        for rows in [english, sample("A1|77 x|?"), Vec::new()] {
            assert!(Languages::of_sample(&rows).are_among(&["eng"]));
        }
    }
}
