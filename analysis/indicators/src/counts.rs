//! What is counted in a text, and the formulas on those counts. A corpus is the sum of its rows.

use std::ops::AddAssign;

use serde::Serialize;

use crate::english::spelling::{self, Spelling};
use crate::english::{lexicon, syllables};
use crate::prose::{Prose, Token};
use crate::{Map, ratio};

/// Lexical diversity is taken over runs of this many words, so that it does not fall with length.
const WINDOW: usize = 50;

/// Those of Kiefer's indicators that need no model. `None` is one with nothing to measure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Indicators {
    /// The share of the words of English rows that are abbreviations.
    pub abbreviations: Option<f64>,
    /// The share of the words of English rows that are misspelt.
    pub misspelt: Option<f64>,
    /// The share of distinct words in a run of 50, averaged over all runs; in a shorter row, in all.
    pub lexical_diversity: Option<f64>,
    /// The share of words that are in capitals.
    pub upper_case: Option<f64>,
    /// The share of the sentences checked that break a rule of grammar or usage.
    pub ungrammatical: Option<f64>,
    /// The mean number of words in a sentence.
    pub sentence_length: Option<f64>,
}

/// The four formulas, for English text.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Readability {
    /// Flesch's reading ease: higher is easier, and plain English is 60 to 70.
    pub flesch: f64,
    /// The Flesch–Kincaid school grade.
    pub flesch_kincaid: f64,
    /// Gunning's fog index, in years of schooling.
    pub gunning_fog: f64,
    /// The Dale–Chall score: under 5 suits grade 4, and 9 a college student.
    pub dale_chall: f64,
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub words: u64,
    pub sentences: u64,
    upper_case: u64,
    /// A row's lexical diversity times its words.
    diverse: f64,
    pub checked: u64,
    pub ungrammatical: u64,
    // The rest are counted in English rows alone.
    english_words: u64,
    english_sentences: u64,
    syllables: u64,
    complex: u64,
    unfamiliar: u64,
    abbreviations: u64,
    misspelt: u64,
}

impl Counts {
    /// What is counted in any language.
    pub fn of(prose: &Prose) -> Self {
        Self {
            words: prose.tokens.len() as u64,
            sentences: prose.sentences.len() as u64,
            upper_case: prose.tokens.iter().filter(|token| token.is_upper_case()).count() as u64,
            diverse: diversity(&prose.tokens) * prose.tokens.len() as f64,
            ..Self::default()
        }
    }

    /// Adds what is counted in English, and returns the words that are not plainly sound.
    pub fn read_english(&mut self, prose: &Prose) -> Vec<(Spelling, String)> {
        (self.english_words, self.english_sentences) = (self.words, self.sentences);
        let mut noted = Vec::new();
        for token in &prose.tokens {
            let spoken = syllables::count(&token.key);
            self.syllables += spoken;
            if !token.is_name() {
                self.complex += u64::from(syllables::is_complex(&token.key, spoken));
                self.unfamiliar += u64::from(!lexicon::is_familiar(&token.key));
            }
            let spelling = spelling::judge(token);
            match spelling {
                Spelling::Sound => continue,
                Spelling::Abbreviation => self.abbreviations += 1,
                Spelling::Misspelt => self.misspelt += 1,
            }
            noted.push((spelling, crate::prose::excerpt(&token.key)));
        }
        noted
    }

    pub fn indicators(&self) -> Indicators {
        Indicators {
            abbreviations: ratio(self.abbreviations, self.english_words),
            misspelt: ratio(self.misspelt, self.english_words),
            lexical_diversity: (self.words > 0).then(|| self.diverse / self.words as f64),
            upper_case: ratio(self.upper_case, self.words),
            ungrammatical: ratio(self.ungrammatical, self.checked),
            sentence_length: ratio(self.words, self.sentences),
        }
    }

    pub fn readability(&self) -> Option<Readability> {
        let length = ratio(self.english_words, self.english_sentences)?;
        let per_word = |count: u64| count as f64 / self.english_words as f64;
        let (syllables, unfamiliar) = (per_word(self.syllables), per_word(self.unfamiliar));
        let adjustment = if unfamiliar > 0.05 { 3.6365 } else { 0.0 };
        Some(Readability {
            flesch: 206.835 - 1.015 * length - 84.6 * syllables,
            flesch_kincaid: 0.39 * length + 11.8 * syllables - 15.59,
            gunning_fog: 0.4 * (length + 100.0 * per_word(self.complex)),
            dale_chall: 15.79 * unfamiliar + 0.0496 * length + adjustment,
        })
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.words += other.words;
        self.sentences += other.sentences;
        self.upper_case += other.upper_case;
        self.diverse += other.diverse;
        self.checked += other.checked;
        self.ungrammatical += other.ungrammatical;
        self.english_words += other.english_words;
        self.english_sentences += other.english_sentences;
        self.syllables += other.syllables;
        self.complex += other.complex;
        self.unfamiliar += other.unfamiliar;
        self.abbreviations += other.abbreviations;
        self.misspelt += other.misspelt;
    }
}

/// The moving-average type–token ratio.
fn diversity(tokens: &[Token]) -> f64 {
    let window = WINDOW.min(tokens.len());
    let last_start = tokens.len() - window;
    let mut seen = Map::with_capacity_and_hasher(tokens.len(), Default::default());
    // A word is new to each run that holds it and starts after its last occurrence.
    let new_to = tokens.iter().enumerate().map(|(at, token)| {
        let after = seen.insert(token.hash, at).map_or(0, |last| last + 1);
        (at.min(last_start) + 1).saturating_sub(after.max((at + 1).saturating_sub(window)))
    });
    new_to.sum::<usize>() as f64 / ((last_start + 1) * window).max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Set;

    fn counts(text: &str) -> Counts {
        let prose = Prose::new(text);
        let mut counts = Counts::of(&prose);
        counts.read_english(&prose);
        counts
    }

    #[test]
    fn the_formulas_give_what_textstat_gives() {
        let text =
            "The old dog sat by the door. An enormous crocodile came down the road to see him.";
        let found = counts(text).readability().unwrap();
        let found = [found.flesch, found.flesch_kincaid, found.gunning_fog, found.dale_chall];
        for (found, wanted) in found.iter().zip([93.7016, 2.3015, 8.1059, 5.9157]) {
            assert!((found - wanted).abs() < 1e-3, "{found} is not {wanted}");
        }
    }

    #[test]
    fn diversity_is_the_mean_over_all_runs() {
        assert_eq!(counts("a b A c").indicators().lexical_diversity, Some(0.75));
        let words = (0..170u64).map(|n| "x".repeat(1 + (n * n % 61 + n / 40) as usize));
        let text = words.collect::<Vec<_>>().join(" ");
        let tokens = Prose::new(&text).tokens;
        let distinct = |run: &[Token]| run.iter().map(|token| token.hash).collect::<Set<_>>().len();
        let all: usize = tokens.windows(WINDOW).map(distinct).sum();
        assert_eq!(diversity(&tokens), all as f64 / (121 * WINDOW) as f64);
    }

    #[test]
    fn a_text_without_words_has_no_figures() {
        let counts = counts("?! 12");
        assert_eq!((counts.indicators(), counts.readability()), (Indicators::default(), None));
    }
}
