//! The words that are trained, and the tables that follow from their counts.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use textassay_core::random::{self, SliceRandom};
use textassay_core::{Result, bail, ensure};

use super::{Method, Settings, Tokens};

/// The lengths of fastText's character n-grams.
const NGRAMS: std::ops::RangeInclusive<usize> = 3..=6;

/// N-grams are hashed to at most this many rows, which bounds their memory.
const BUCKETS: u64 = 2_000_000;

/// A trained word is known by its rank, which is also its row in both tables.
pub struct Vocabulary {
    /// The trained words by rank, and then any rare ones that get a vector.
    pub words: Vec<Box<str>>,
    /// How many of those are trained.
    pub trained: usize,
    /// For each of them, the rows of the input table whose mean is its vector.
    pub inputs: Vec<Box<[u32]>>,
    pub input_rows: usize,
    /// By a word's number in [`Tokens`]: its rank, and the chance that an occurrence is used.
    pub sampling: Vec<(u32, f32)>,
    /// Ranks in random order, each about as often as its count to the power of 0.75.
    pub negatives: Vec<u32>,
}

impl Vocabulary {
    pub fn new(tokens: &Tokens, settings: &Settings) -> Result<Self> {
        let all = tokens.by_frequency();
        let trained = all.partition_point(|&(_, _, count)| count >= settings.min_count);
        let Some((_, _, second)) = all.get(1) else {
            bail!("the vocabulary is empty: the texts have fewer than two different words");
        };
        ensure!(
            trained > 1,
            "the vocabulary is empty: no two words occur {} times or more; use more text, or `min_count={second}`",
            settings.min_count
        );
        let counts = Vec::from_iter(all[..trained].iter().map(|&(_, _, count)| count as f64));
        let threshold = settings.subsample * counts.iter().sum::<f64>();
        let mut sampling = vec![(0, 0.0); all.len()];
        for (rank, count) in counts.iter().enumerate() {
            // This is the formula of word2vec's code, which gensim follows too, not that of its paper.
            let ratio = threshold / count;
            let chance = if threshold > 0.0 { ratio.sqrt() + ratio } else { 1.0 };
            sampling[all[rank].1 as usize] = (rank as u32, chance as f32);
        }

        let (mut words, mut inputs) = (Vec::new(), Vec::new());
        let mut buckets = HashMap::<u64, u32, RandomState>::default();
        let written = if settings.rare_words { all.len() } else { trained };
        for (rank, (word, ..)) in all.into_iter().take(written).enumerate() {
            let mut rows = Vec::from_iter((rank < trained).then_some(rank as u32));
            if settings.method == Method::Fasttext {
                for bucket in ngram_buckets(&word) {
                    if rank < trained {
                        let next = (trained + buckets.len()) as u32;
                        buckets.entry(bucket).or_insert(next);
                    }
                    rows.extend(buckets.get(&bucket));
                }
            }
            if !rows.is_empty() {
                words.push(word);
                inputs.push(rows.into());
            }
        }
        let (input_rows, negatives) = (trained + buckets.len(), negatives(&counts, settings.seed));
        Ok(Self { words, trained, inputs, input_rows, sampling, negatives })
    }
}

/// The buckets of the character n-grams of `word`, whose ends are marked.
fn ngram_buckets(word: &str) -> Vec<u64> {
    let marked = format!("<{word}>");
    let edges = Vec::from_iter(marked.char_indices().map(|(at, _)| at).chain([marked.len()]));
    let mut buckets = Vec::new();
    for length in NGRAMS {
        for edges in edges.windows(length + 1) {
            buckets.push(random::hash(0, &marked.as_bytes()[edges[0]..edges[length]]) % BUCKETS);
        }
    }
    buckets
}

/// A run from any place in the list is a sample, which costs far less than a draw for each word.
fn negatives(counts: &[f64], seed: u64) -> Vec<u32> {
    let size = 32 * counts.len().max(1024);
    let total: f64 = counts.iter().map(|count| count.powf(0.75)).sum();
    let (mut list, mut share) = (Vec::with_capacity(size), 0.0);
    for (rank, count) in (0..).zip(counts) {
        share += count.powf(0.75) / total;
        list.resize((share * size as f64).round() as usize, rank);
    }
    list.shuffle(&mut random::generator(random::derive(seed, "negatives", &[])));
    list
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn negatives_follow_the_smoothed_counts() {
        let list = negatives(&[16.0, 1.0], 0);
        let rare = list.iter().filter(|&&rank| rank == 1).count();
        assert!((rare as f64 / list.len() as f64 - 1.0 / 9.0).abs() < 1e-4);
    }

    #[test]
    fn ngrams_are_of_characters_and_know_the_ends() {
        let bucket = |ngram: &str| random::hash(0, ngram.as_bytes()) % BUCKETS;
        assert_eq!(ngram_buckets("où"), ["<où", "où>", "<où>"].map(bucket));
    }
}
