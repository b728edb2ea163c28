//! How a text is written, whatever it is about.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use foldhash::fast::RandomState;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use textassay_core::{Result, ensure};

use super::scaling::Scaling;
use super::terms::{Numbering, TermIndex};
use super::words::{Words, is_word};
use crate::sparse::{self, Entry};

/// The stop-word list for English lacks such telling words as `upon` and `whilst`.
const ENGLISH: &str = include_str!("function_words.txt");
/// A list fits a corpus if it holds this share of its running words.
const COVERAGE: f64 = 0.2;
/// Where no list fits, this many of the most common words stand in for one.
const COMMONEST: usize = 100;

const LONGEST_WORD: usize = 14;
const SENTENCE_LENGTHS: [RangeInclusive<usize>; 8] =
    [1..=5, 6..=10, 11..=15, 16..=20, 21..=30, 31..=40, 41..=60, 61..=usize::MAX];
/// A word is a repeat if it is among this many before it. Unlike the ratio of types to tokens, the
/// share of repeats hardly depends on the length of the text.
const RECENT: usize = 50;
/// The measures that follow the markers: the lengths, and the repeats.
const MEASURES: usize = LONGEST_WORD + SENTENCE_LENGTHS.len() + 1;

/// Rates of use, as standard scores among the training texts, in a vector of length 1. The product
/// of two such vectors is the cosine form of Burrows's Delta.
#[derive(Serialize, Deserialize)]
pub struct Style {
    /// Function words and punctuation marks.
    markers: TermIndex,
    pub scaling: Scaling,
}

impl Style {
    /// Keeps the markers that are in `min_rows` of `texts`, and gives the vectors of those.
    pub fn fit(texts: &[Words], min_rows: usize) -> Result<(Self, Vec<Vec<Entry>>)> {
        let mut terms = Numbering::default();
        let numbered: Vec<Vec<u32>> =
            texts.iter().map(|text| text.iter().map(|term| terms.number(term)).collect()).collect();
        let counts: Vec<_> = numbered.into_par_iter().map(sparse::tally).collect();
        let mut uses: Vec<Use> =
            terms.terms.into_iter().map(|term| Use { term, rows: 0, times: 0.0 }).collect();
        for &(term, times) in counts.iter().flatten() {
            uses[term as usize].rows += 1;
            uses[term as usize].times += f64::from(times);
        }
        let (words, marks): (Vec<_>, _) = uses.into_iter().partition(|used| is_word(used.term));
        let markers = function_words(words).into_iter().chain(marks);
        let markers =
            TermIndex::new(markers.filter(|used| used.rows >= min_rows).map(|u| u.term).collect())?;

        let rates: Vec<_> = texts.par_iter().map(|text| rates(&markers, text)).collect();
        let scaling = Scaling::fit(rates.iter().map(Vec::as_slice), markers.len() + MEASURES);
        let style = Self { markers, scaling };
        let vectors = rates.iter().map(|rates| style.scale(rates)).collect();
        Ok((style, vectors))
    }

    /// Refuses one that does not hold together.
    pub fn check(&self) -> Result<()> {
        let rates = self.markers.len() + MEASURES;
        ensure!(self.scaling.width() == rates, "its markers and their scales differ in number");
        Ok(())
    }

    pub fn vector(&self, text: &Words) -> Vec<Entry> {
        self.scale(&rates(&self.markers, text))
    }

    /// What each rate is of.
    pub fn names(&self) -> Vec<String> {
        let markers = self.markers.terms().into_iter().map(String::from);
        let words = (1..=LONGEST_WORD).map(|length| match length {
            LONGEST_WORD => format!("words of {length}+ letters"),
            _ => format!("{length}-letter words"),
        });
        let sentences = SENTENCE_LENGTHS.map(|lengths| match lengths.into_inner() {
            (shortest, usize::MAX) => format!("sentences of {shortest}+ words"),
            (shortest, longest) => format!("sentences of {shortest}–{longest} words"),
        });
        markers.chain(words).chain(sentences).chain(["repeated words".into()]).collect()
    }

    fn scale(&self, rates: &[f32]) -> Vec<Entry> {
        let mut vector = self.scaling.vector(rates);
        sparse::normalise(&mut vector);
        vector
    }
}

/// How much a corpus uses a term.
struct Use<'a> {
    term: &'a str,
    rows: usize,
    times: f64,
}

/// Those of `words` that are on the list of the language that fits them best.
fn function_words(mut words: Vec<Use>) -> Vec<Use> {
    let times: HashMap<_, _, RandomState> = words.iter().map(|u| (u.term, u.times)).collect();
    let others = stop_words::available_languages().iter().filter(|&&code| code != "en");
    // One list mixes Hindi with all of English's, and would win on English for a few topical words.
    let lists = others.filter(|code| code.len() == 2).map(|code| stop_words::get(code).to_vec());
    let covering = |mut list: Vec<&'static str>| {
        list.sort_unstable();
        list.dedup();
        (list.iter().filter_map(|word| times.get(word)).sum::<f64>(), list)
    };
    let lists = lists.chain([ENGLISH.split_whitespace().collect()]).map(covering);
    let (covered, list) = lists.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
    if covered >= COVERAGE * words.iter().map(|used| used.times).sum::<f64>() {
        words.retain(|used| list.binary_search(&used.term).is_ok());
    } else {
        words.sort_by(|a, b| b.times.total_cmp(&a.times));
        words.truncate(COMMONEST);
    }
    words
}

/// In the order of [`Style::names`]. They are square roots, since the noise in a count is as its
/// root.
fn rates(markers: &TermIndex, text: &Words) -> Vec<f32> {
    let mut counts = vec![0.0f32; markers.len() + MEASURES];
    let (by_marker, rest) = counts.split_at_mut(markers.len());
    let (by_length, rest) = rest.split_at_mut(LONGEST_WORD);
    let (by_sentence, repeats) = rest.split_at_mut(SENTENCE_LENGTHS.len());
    let mut close = |length: usize| {
        // Counted by its words, a long sentence has the share of the text that it takes up.
        let bin = SENTENCE_LENGTHS.iter().position(|lengths| lengths.contains(&length));
        bin.into_iter().for_each(|bin| by_sentence[bin] += length as f32);
    };
    let mut last_seen: HashMap<&str, usize, RandomState> = HashMap::default();
    let (mut words, mut in_sentence) = (0, 0);
    for term in text.iter() {
        markers.position(term).into_iter().for_each(|marker| by_marker[marker as usize] += 1.0);
        if is_word(term) {
            by_length[term.chars().count().min(LONGEST_WORD) - 1] += 1.0;
            let last = last_seen.insert(term, words);
            repeats[0] += f32::from(last.is_some_and(|last| words - last <= RECENT));
            (words, in_sentence) = (words + 1, in_sentence + 1);
        } else if super::ends_sentence(term) {
            close(std::mem::take(&mut in_sentence));
        }
    }
    close(in_sentence);
    counts.into_iter().map(|count| (count / words.max(1) as f32).sqrt()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fitted(texts: &[&str]) -> Style {
        Style::fit(&Vec::from_iter(texts.iter().map(|text| Words::new(text, true))), 1).unwrap().0
    }

    #[test]
    fn markers_are_the_function_words_of_the_texts_language_and_the_marks() {
        for (text, markers) in [
            (
                "Whilst the men die, war rests upon us.",
                &["whilst", "the", "upon", "us", ",", "."][..],
            ),
            ("Die Katze war nicht im Garten!", &["die", "war", "nicht", "im", "!"]),
            ("Gallia omnis divisa, Gallia", &["gallia", "omnis", "divisa", ","]),
        ] {
            assert_eq!(fitted(&[text]).markers.terms(), markers);
        }
    }

    #[test]
    fn rates_are_roots_of_shares_of_the_words() {
        let style = fitted(&["the end."]);
        let rates = rates(&style.markers, &Words::new("The cat saw the big dog. It ran!", true));
        let named = style.names().into_iter().zip(rates).filter(|&(_, rate)| rate > 0.0);
        let counts = named.map(|(name, rate)| format!("{name}: {:.0}", 8.0 * rate * rate));
        assert_eq!(
            Vec::from_iter(counts).join("; "),
            "the: 2; .: 1; 2-letter words: 1; 3-letter words: 7; sentences of 1–5 words: 2; \
             sentences of 6–10 words: 6; repeated words: 1"
        );
    }
}
