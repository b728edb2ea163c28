//! The most frequent words and n-grams. The first reading shortlists them by hash, in bounded
//! memory, and the second counts the shortlist exactly.

use rayon::prelude::*;
use serde::Serialize;
use textassay_core::Row;

use crate::Map;
use crate::language::Language;
use crate::profile::{Count, LISTED};
use crate::prose::{Prose, Token, excerpt};
use crate::sketches::{Frequent, top};

const LONGEST: usize = 3;
/// One for each length, and then the same without stop words.
const TABLES: usize = 2 * LONGEST;
/// The table of single words that are not stop words.
const CONTENT: usize = LONGEST;
const SHORTLIST: usize = 10 * LISTED;

/// The most frequent runs of one length, in lower case. A run stays within a sentence.
#[derive(Clone, Debug, Serialize)]
pub struct Phrases {
    /// The words in each.
    pub length: usize,
    /// Of all runs.
    pub all: Vec<Count>,
    /// Of the runs that hold no stop word.
    pub without_stop_words: Vec<Count>,
}

/// Calls `visit` with the table, the hash and the words of each run.
fn for_each_run(prose: &Prose, language: &Language, mut visit: impl FnMut(usize, u64, &[Token])) {
    let stops: Vec<bool> = prose.tokens.iter().map(language.stop_words()).collect();
    for sentence in &prose.sentences {
        for start in sentence.tokens.clone() {
            let (mut hash, mut has_stop) = (0u64, false);
            for (table, last) in (start..sentence.tokens.end).take(LONGEST).enumerate() {
                hash = hash.rotate_left(21).wrapping_mul(0x9E37_79B9_7F4A_7C15)
                    ^ prose.tokens[last].hash;
                has_stop |= stops[last];
                visit(table, hash, &prose.tokens[start..=last]);
                if !has_stop {
                    visit(CONTENT + table, hash, &prose.tokens[start..=last]);
                }
            }
        }
    }
}

/// The hashes of a row's runs, by table.
#[derive(Default)]
pub struct Runs([Vec<u64>; TABLES]);

impl Runs {
    pub fn of(prose: &Prose, language: &Language) -> Self {
        let mut runs = Self::default();
        for_each_run(prose, language, |table, hash, _| runs.0[table].push(hash));
        runs
    }

    pub fn words(&self) -> &[u64] {
        &self.0[0]
    }
}

/// The first reading.
#[derive(Default)]
pub struct Candidates([Frequent<u64>; TABLES]);

impl Candidates {
    pub fn add(&mut self, rows: &[Runs]) {
        self.0.par_iter_mut().enumerate().for_each(|(table, frequent)| {
            rows.iter().flat_map(|runs| &runs.0[table]).for_each(|&hash| frequent.add(hash));
        });
    }

    pub fn similarity(&self, reference: &Reference) -> Option<f64> {
        reference.cosine(&self.0[CONTENT])
    }

    pub fn shortlist(self) -> Shortlist {
        let uncounted = |(hash, _)| (hash, Count::default());
        Shortlist(self.0.map(|table| table.top(SHORTLIST).into_iter().map(uncounted).collect()))
    }
}

/// The second reading.
pub struct Shortlist([Map<u64, Count>; TABLES]);

/// An occurrence of a shortlisted run: its table, its hash, and its words unless they are known.
pub struct Hit(usize, u64, Option<String>);

impl Shortlist {
    pub fn find(&self, prose: &Prose, language: &Language) -> Vec<Hit> {
        let mut hits = Vec::new();
        for_each_run(prose, language, |table, hash, run| {
            if let Some(listed) = self.0[table].get(&hash) {
                let words = || run.iter().map(|token| &*token.key).collect::<Vec<_>>().join(" ");
                hits.push(Hit(table, hash, (listed.count == 0).then(|| excerpt(&words()))));
            }
        });
        hits
    }

    pub fn add(&mut self, hits: Vec<Hit>) {
        for Hit(table, hash, words) in hits {
            let listed = self.0[table].entry(hash).or_default();
            listed.count += 1;
            if let Some(words) = words {
                listed.name = words;
            }
        }
    }

    pub fn finish(self) -> Vec<Phrases> {
        let tables = self.0.map(|table| {
            let counts = table.into_values().map(|Count { name, count }| (name, count));
            Count::list(top(counts, LISTED))
        });
        let of_length = |length| Phrases {
            length,
            all: tables[length - 1].clone(),
            without_stop_words: tables[CONTENT + length - 1].clone(),
        };
        (1..=LONGEST).map(of_length).collect()
    }
}

/// The words of the rows that a model learned from, to compare a corpus with.
#[derive(Default)]
pub struct Reference {
    words: Frequent<u64>,
    norm: std::sync::OnceLock<f64>,
}

fn content_words(prose: &Prose, language: &Language) -> Vec<u64> {
    let is_stop = language.stop_words();
    prose.tokens.iter().filter(|token| !is_stop(token)).map(|token| token.hash).collect()
}

/// The sums are whole numbers, so that their order does not matter.
fn norm(words: &Frequent<u64>) -> f64 {
    (words.0.values().map(|&count| u128::from(count).pow(2)).sum::<u128>() as f64).sqrt()
}

impl Reference {
    /// Counts the words of more rows.
    pub fn add(&mut self, rows: &[Row]) {
        let read = |row: &Row| {
            let prose = Prose::new(&row.text);
            content_words(&prose, &Language::of(row, &prose))
        };
        let words: Vec<u64> = rows.par_iter().flat_map_iter(read).collect();
        words.into_iter().for_each(|word| self.words.add(word));
        self.norm.take();
    }

    pub(crate) fn similarity(&self, prose: &Prose, language: &Language) -> Option<f64> {
        let mut words = Frequent::default();
        content_words(prose, language).into_iter().for_each(|word| words.add(word));
        self.cosine(&words)
    }

    fn cosine(&self, words: &Frequent<u64>) -> Option<f64> {
        let products = words.0.iter().filter_map(|(word, &count)| {
            Some(u128::from(*self.words.0.get(word)?) * u128::from(count))
        });
        let norms = norm(words) * self.norm.get_or_init(|| norm(&self.words));
        (norms > 0.0).then(|| (products.sum::<u128>() as f64 / norms).min(1.0))
    }
}
