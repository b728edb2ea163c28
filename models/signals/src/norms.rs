//! What is usual in a corpus: the spellings of its good rows, and the phrases that many rows share.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use textassay_core::random;

use crate::tokens::{Token, Tokens};
use crate::{Map, Set};

/// Spellings are runs of five bytes: five Latin letters, or about two ideographs. They are hashed to this many bits.
const BITS: u32 = 20;
/// The words in a phrase.
const PHRASE: usize = 4;
/// What a spelling that no other row has counts for.
const UNSEEN: f32 = 0.5;
/// With fewer good rows than this, a spelling is rare by chance.
const ENOUGH_ROWS: f32 = 20.0;

/// How a text compares with the other rows of its corpus.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Comparison {
    /// The mean log of how many good rows have each of its spellings, less that of a usual good row.
    pub typicality: f32,
    /// How far its length, and the corpus's size, let that be trusted: from 0 to 1.
    pub reliability: f32,
    /// The share of its phrases that many other rows have.
    pub template: f32,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Norms {
    /// For each spelling, the summed weight of the rows that have it. Empty until it has learned.
    #[serde(with = "sparse")]
    spellings: Vec<f32>,
    /// For each phrase of three rows or more, how surely it is part of a template.
    #[serde(with = "sorted")]
    phrases: Map<u64, f32>,
    /// The weight of each row that was counted, so that no row is compared with itself.
    #[serde(with = "sorted")]
    counted: Map<u64, f32>,
    usual: f32,
    total: f32,
}

fn spellings<'a>(tokens: &'a Tokens) -> impl Iterator<Item = u32> + 'a {
    let slots = tokens.spelling.bytes().scan(0u64, |last, byte| {
        *last = *last << 8 | u64::from(byte);
        Some(((*last << 24).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - BITS)) as u32)
    });
    slots.skip(4)
}

fn identity(tokens: &Tokens) -> u64 {
    random::hash(0, tokens.spelling.as_bytes())
}

fn distinct<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort_unstable();
    items.dedup();
    items
}

impl Norms {
    /// Each row comes with how likely it is to be good. One that follows a template counts for less,
    /// so that junk does not become typical by being frequent.
    pub fn of(mut rows: Vec<(Tokens, f32)>) -> Self {
        let mut seen = Set::default();
        rows.retain(|(tokens, _)| seen.insert(identity(tokens)));
        let phrases = |(tokens, _): &(Tokens, f32)| distinct(tokens.runs(PHRASE, Token::is_word));
        let mut phrases: Vec<u64> = rows.par_iter().flat_map_iter(phrases).collect();
        phrases.par_sort_unstable();
        let many = (rows.len() as f32 / 500.0).max(4.0);
        let shared = phrases.chunk_by(u64::eq).filter(|same| same.len() > 2);
        let phrases =
            shared.map(|same| (same[0], ((same.len() - 2) as f32 / many).min(1.0))).collect();

        let mut norms = Self { spellings: vec![0.0; 1 << BITS], phrases, ..Self::default() };
        rows.par_iter_mut()
            .for_each(|(tokens, weight)| *weight *= (1.0 - norms.template(tokens)).powi(4));
        let mut last_row = vec![u32::MAX; 1 << BITS];
        for (row, (tokens, weight)) in (0..).zip(&rows) {
            for slot in spellings(tokens).map(|slot| slot as usize) {
                if std::mem::replace(&mut last_row[slot], row) != row {
                    norms.spellings[slot] += weight;
                }
            }
            norms.counted.insert(identity(tokens), *weight);
            norms.total += weight;
        }
        let weighed = |(tokens, weight): &(Tokens, f32)| {
            let Comparison { typicality, reliability, .. } = norms.compare(tokens);
            [typicality * weight * reliability, weight * reliability]
        };
        let parts: Vec<_> = rows.par_iter().map(weighed).collect();
        let [sum, weight] = [0, 1].map(|at| parts.iter().map(|part| part[at]).sum::<f32>());
        norms.usual = sum / weight.max(f32::MIN_POSITIVE);
        norms
    }

    fn template(&self, tokens: &Tokens) -> f32 {
        let phrases = tokens.runs(PHRASE, Token::is_word);
        let shared = phrases.iter().filter_map(|phrase| self.phrases.get(phrase));
        shared.fold(0.0, |sum, part| sum + part) / (phrases.len() + 1) as f32
    }

    pub fn compare(&self, tokens: &Tokens) -> Comparison {
        let count = tokens.spelling.len().saturating_sub(4) as f32;
        if self.total == 0.0 || count == 0.0 {
            return Comparison::default();
        }
        let own = self.counted.get(&identity(tokens)).unwrap_or(&0.0);
        // A logarithm for each spelling would be most of the time.
        let (mut sum, mut product) = (0.0, 1.0f64);
        for slot in spellings(tokens) {
            product *= f64::from((self.spellings[slot as usize] - own).max(0.0) + UNSEEN);
            if !(1e-250..1e250).contains(&product) {
                (sum, product) = (sum + product.ln(), 1.0);
            }
        }
        Comparison {
            typicality: (sum + product.ln()) as f32 / count - self.usual,
            reliability: count / (count + 300.0) * (self.total / ENOUGH_ROWS).min(1.0),
            template: self.template(tokens),
        }
    }
}

/// A table that is saved without its zeros.
mod sparse {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(table: &[f32], to: S) -> Result<S::Ok, S::Error> {
        Vec::from_iter(table.iter().enumerate().filter(|it| *it.1 != 0.0)).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<f32>, D::Error> {
        let mut table = vec![0.0; 1 << super::BITS];
        for (slot, value) in Vec::<(usize, f32)>::deserialize(from)? {
            *table.get_mut(slot).ok_or_else(|| D::Error::custom("a slot is out of range"))? = value;
        }
        Ok(table)
    }
}

/// A map that is saved in the order of its keys, so that one model always has the same bytes.
mod sorted {
    use std::collections::BTreeMap;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::Map;

    pub fn serialize<S: Serializer>(map: &Map<u64, f32>, to: S) -> Result<S::Ok, S::Error> {
        BTreeMap::from_iter(map).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Map<u64, f32>, D::Error> {
        Map::deserialize(from)
    }
}
