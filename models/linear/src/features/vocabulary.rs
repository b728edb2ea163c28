//! The terms that a model knows, and their weights.

use std::sync::LazyLock;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use textassay_core::{Result, ensure};

use super::counter::Counter;
use super::relevance::{self, Measure};
use super::terms::{Numbering, TermIndex};
use super::words::for_each_char_ngram;
use super::{Sample, Words};
use crate::options::{LONGEST_NGRAM, LinearOptions, Selection, Weights};
use crate::sparse::{self, Entry};

/// BM25's two constants: how soon a count saturates, and how much a text's length matters.
const K1: f32 = 1.2;
const B: f32 = 0.75;

/// What a term is a run of, and how long it may be.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Unit {
    Words(usize),
    Chars(usize),
}

/// For each term of another index that is one word, the positions of its runs of characters.
pub type Spellings = Vec<Box<[u32]>>;

/// N-grams, each with its position and weight.
#[derive(Serialize, Deserialize)]
pub struct Vocabulary {
    pub unit: Unit,
    pub terms: TermIndex,
    /// One for each term.
    pub weights: Vec<f32>,
    /// For BM25, the mean number of known terms in a text.
    pub mean_length: Option<f32>,
}

impl Vocabulary {
    /// Chooses and weighs the terms of `sample`, and gives its vectors.
    pub fn fit(
        unit: Unit,
        sample: &Sample,
        options: &LinearOptions,
    ) -> Result<(Self, Vec<Vec<Entry>>)> {
        let (terms, mut rows) = count(unit, &sample.words);
        let mut frequencies = vec![0u32; terms.len()];
        rows.iter().flatten().for_each(|&(term, _)| frequencies[term as usize] += 1);
        let scores = |measure| relevance::scores(measure, &rows, terms.len(), &sample.answers);

        let mut kept: Vec<usize> =
            (0..terms.len()).filter(|&i| frequencies[i] as usize >= options.min_rows).collect();
        if kept.len() > options.max_features {
            let ranks = match options.select {
                Selection::Frequency => frequencies.iter().copied().map(f64::from).collect(),
                Selection::Chi2 => scores(relevance::chi2 as Measure),
                Selection::MutualInformation => scores(relevance::mutual_information),
            };
            kept.select_nth_unstable_by(options.max_features, |&a, &b| {
                ranks[b].total_cmp(&ranks[a]).then_with(|| terms[a].cmp(terms[b]))
            });
            kept.truncate(options.max_features);
            kept.sort_unstable();
        }

        let all = rows.len() as f64;
        let by_frequency = |weight: &dyn Fn(f64) -> f64| -> Vec<f32> {
            kept.iter().map(|&i| weight(frequencies[i].into()) as f32).collect()
        };
        let by_score = |measure: Measure, power: f64| {
            let scores = scores(measure);
            kept.iter().map(|&i| scores[i].powf(power) as f32).collect()
        };
        let weights = match options.weights {
            Weights::Tfidf => by_frequency(&|rows| ((all + 1.0) / (rows + 1.0)).ln() + 1.0),
            Weights::Bm25 => by_frequency(&|rows| ((all + 1.0) / (rows + 0.5)).ln()),
            Weights::Chi2 => by_score(relevance::chi2, 0.5),
            Weights::MutualInformation => by_score(relevance::mutual_information, 0.5),
            Weights::LogOdds => by_score(relevance::log_odds, 1.0),
        };

        let mut positions = vec![None; terms.len()];
        kept.iter().zip(0..).for_each(|(&i, position)| positions[i] = Some(position));
        rows.par_iter_mut().for_each(|row| {
            row.retain_mut(|(term, _)| positions[*term as usize].map(|new| *term = new).is_some());
        });
        let mean_length = (options.weights == Weights::Bm25).then(|| {
            let total: f64 = rows.iter().flatten().map(|&(_, count)| f64::from(count)).sum();
            (total.max(1.0) / all) as f32
        });
        let terms = TermIndex::new(kept.iter().map(|&i| terms[i]).collect())?;
        let vocabulary = Self { unit, terms, weights, mean_length };
        rows.par_iter_mut().for_each(|row| vocabulary.weigh(row));
        Ok((vocabulary, rows))
    }

    /// Refuses one that does not hold together.
    pub fn check(&self) -> Result<()> {
        let (Unit::Words(longest) | Unit::Chars(longest)) = self.unit;
        ensure!(longest <= LONGEST_NGRAM, "terms cannot have {longest} words or characters");
        ensure!(self.terms.len() == self.weights.len(), "its terms and weights differ in number");
        Ok(())
    }

    /// A text's vector, of length 1 unless it has no known term.
    pub fn vector(&self, words: &Words) -> Vec<Entry> {
        self.vector_with(words, &[], &Spellings::default())
    }

    /// The same, and faster for the words that have `places` among the `spellings`.
    pub fn vector_with(
        &self,
        words: &Words,
        places: &[Option<u32>],
        spellings: &Spellings,
    ) -> Vec<Entry> {
        let mut entries = Counter::tally(self.terms.len(), |counter| match self.unit {
            Unit::Words(longest) => words.for_each_ngram(longest, |term| self.find(term, counter)),
            Unit::Chars(longest) => {
                for (at, word) in words.padded().enumerate() {
                    match places.get(at).and_then(|&place| spellings.get(place? as usize)) {
                        Some(known) => known.iter().for_each(|&at| counter.add(at)),
                        None => for_each_char_ngram(word, longest, |term| self.find(term, counter)),
                    }
                }
            }
        });
        self.weigh(&mut entries);
        entries
    }

    fn find(&self, term: &str, counter: &mut Counter) {
        self.terms.position(term).into_iter().for_each(|at| counter.add(at));
    }

    /// Those of the single words in an index. Unless its terms are runs of characters, there are none.
    pub fn spellings(&self, words: &TermIndex) -> Spellings {
        let Unit::Chars(longest) = self.unit else { return Spellings::default() };
        let spell = |word: &str| {
            let mut found = Vec::new();
            if !word.contains(' ') {
                let padded = format!(" {word} ");
                for_each_char_ngram(&padded, longest, |term| {
                    found.extend(self.terms.position(term))
                });
            }
            found.into()
        };
        words.terms().into_iter().map(spell).collect()
    }

    /// The terms as a person would read them. Part of a word has `…` where the word goes on.
    pub fn names(&self) -> Vec<String> {
        let name = |term: &str| match self.unit {
            Unit::Words(_) => term.to_owned(),
            Unit::Chars(_) => {
                let edge = |is_at_edge| if is_at_edge { "" } else { "…" };
                [edge(term.starts_with(' ')), term.trim(), edge(term.ends_with(' '))].concat()
            }
        };
        self.terms.terms().into_iter().map(name).collect()
    }

    /// Turns a text's counts into its vector.
    fn weigh(&self, counts: &mut [Entry]) {
        let saturation = self.mean_length.map(|mean| {
            K1 * (1.0 - B + B * counts.iter().map(|&(_, count)| count).sum::<f32>() / mean)
        });
        // Most counts are small, and a logarithm is slow.
        static SMALL: LazyLock<[f32; 32]> =
            LazyLock::new(|| std::array::from_fn(|count| 1.0 + (count as f32).ln()));
        let small = &*SMALL;
        for (term, value) in &mut *counts {
            *value = self.weights[*term as usize]
                * match saturation {
                    Some(saturation) => *value / (*value + saturation),
                    None => small.get(*value as usize).copied().unwrap_or_else(|| 1.0 + value.ln()),
                };
        }
        sparse::normalise(counts);
    }
}

/// Every term of `texts`, and how often each text has it.
fn count(unit: Unit, texts: &[Words]) -> (Vec<&str>, Vec<Vec<Entry>>) {
    let mut terms = Numbering::default();
    let counts = match unit {
        Unit::Words(longest) => {
            let mut found = vec![Vec::new(); texts.len()];
            for (text, found) in texts.iter().zip(&mut found) {
                text.for_each_ngram(longest, |term| found.push(terms.number(term)));
            }
            found.into_par_iter().map(sparse::tally).collect()
        }
        Unit::Chars(longest) => {
            // Each distinct word is cut up once.
            let mut words = Numbering::default();
            let texts: Vec<Vec<u32>> =
                texts.iter().map(|text| text.padded().map(|w| words.number(w)).collect()).collect();
            let mut pieces = vec![Vec::new(); words.terms.len()];
            for (word, pieces) in words.terms.into_iter().zip(&mut pieces) {
                for_each_char_ngram(word, longest, |term| pieces.push(terms.number(term)));
            }
            let found = |text: Vec<u32>| {
                Vec::from_iter(text.iter().map(|&word| &pieces[word as usize][..])).concat()
            };
            texts.into_par_iter().map(found).map(sparse::tally).collect()
        }
    };
    (terms.terms, counts)
}

#[cfg(test)]
mod tests {
    use textassay_core::{Example, Row, Target};

    use super::*;

    fn fitted(unit: Unit, options: &LinearOptions) -> Vocabulary {
        let texts = [("dull dull dull film", 0), ("fine film", 1), ("a fine film", 1), ("dull", 0)];
        let examples =
            texts.map(|(text, class)| Example::new(Row::new(text), Target::Class(class)));
        let sample = Sample::new(&examples, 2, false);
        let (vocabulary, rows) = Vocabulary::fit(unit, &sample, options).unwrap();
        assert_eq!(rows, Vec::from_iter(sample.words.iter().map(|text| vocabulary.vector(text))));
        vocabulary
    }

    #[test]
    fn terms_are_kept_by_their_rows_or_by_what_they_say_of_the_classes() {
        let kept = |select, max_features| {
            let options = LinearOptions { select, max_features, ..LinearOptions::default() };
            fitted(Unit::Words(2), &options).names()
        };
        assert_eq!(kept(Selection::Frequency, 9), ["dull", "film", "fine", "fine film"]);
        assert_eq!(kept(Selection::Frequency, 2), ["dull", "film"]);
        assert_eq!(kept(Selection::Chi2, 2), ["dull", "fine"]);
        assert_eq!(kept(Selection::MutualInformation, 3), ["dull", "fine", "fine film"]);
        assert_eq!(fitted(Unit::Chars(3), &Default::default()).names()[..3], ["d…", "du…", "…du…"]);
    }

    #[test]
    fn a_vector_follows_the_formula_of_its_weights_and_has_length_one() {
        let (twice, saturation) = (1.0 + 2f32.ln(), 1.2 * (0.25 + 0.75 * 3.0 / 2.75));
        for (weights, dull, film) in [
            (Weights::Tfidf, twice * (1.0 + (5f32 / 3.0).ln()), 1.0 + 1.25f32.ln()),
            (Weights::Chi2, twice * 2.0, (4f32 / 3.0).sqrt()),
            (
                Weights::Bm25,
                2.0 / (2.0 + saturation) * 2f32.ln(),
                1.0 / (1.0 + saturation) * (5f32 / 3.5).ln(),
            ),
        ] {
            let vocabulary =
                fitted(Unit::Words(2), &LinearOptions { weights, ..Default::default() });
            let entries = vocabulary.vector(&Words::new("Dull, dull cast: film", false));
            let [(0, first), (1, second)] = entries[..] else { panic!("{entries:?}") };
            assert!((first - dull / film.hypot(dull)).abs() < 1e-6, "{weights:?}");
            assert!((second - film / film.hypot(dull)).abs() < 1e-6, "{weights:?}");
        }
    }
}
