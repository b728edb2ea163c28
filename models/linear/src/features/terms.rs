//! Strings, each with a position.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use serde::{Deserialize, Serialize, Serializer};
use textassay_core::{Error, Result, ensure};

/// Distinct terms in an order. It is saved as their list.
#[derive(Default, Deserialize)]
#[serde(try_from = "Vec<Box<str>>")]
pub struct TermIndex {
    /// Most terms are short, and are found without following a pointer.
    short: HashMap<[u64; 2], u32, RandomState>,
    long: HashMap<Box<str>, u32, RandomState>,
    terms: Vec<Box<str>>,
}

/// A key that no other term has, for one of up to 15 bytes: its length, and its two ends, which overlap.
#[inline]
fn packed(term: &str) -> Option<[u64; 2]> {
    let (bytes, length) = (term.as_bytes(), term.len() as u64);
    let [head, tail] = if let (Some(head), Some(tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
        [u64::from_le_bytes(*head), u64::from_le_bytes(*tail) >> 8]
    } else if let (Some(head), Some(tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
        [*head, *tail].map(|end| u32::from_le_bytes(end).into())
    } else {
        [bytes.iter().fold(0, |all, &byte| all << 8 | u64::from(byte)), 0]
    };
    (length < 16).then_some([head, tail | length << 56])
}

impl TermIndex {
    pub fn new<S: Into<Box<str>>>(terms: Vec<S>) -> Result<Self> {
        let mut index =
            Self { terms: terms.into_iter().map(Into::into).collect(), ..Self::default() };
        index.short.reserve(index.terms.len());
        for (term, position) in index.terms.iter().zip(0..) {
            let earlier = match packed(term) {
                Some(key) => index.short.insert(key, position),
                None => index.long.insert(term.clone(), position),
            };
            ensure!(earlier.is_none(), "a term is listed twice");
        }
        Ok(index)
    }

    pub fn len(&self) -> usize {
        self.terms.len()
    }

    #[inline]
    pub fn position(&self, term: &str) -> Option<u32> {
        packed(term).map_or_else(|| self.long.get(term), |key| self.short.get(&key)).copied()
    }

    /// The terms, by position.
    pub fn terms(&self) -> Vec<&str> {
        self.terms.iter().map(AsRef::as_ref).collect()
    }
}

impl TryFrom<Vec<Box<str>>> for TermIndex {
    type Error = Error;

    fn try_from(terms: Vec<Box<str>>) -> Result<Self> {
        Self::new(terms)
    }
}

impl Serialize for TermIndex {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.terms())
    }
}

/// Numbers terms as they are first met. Common ones come early, and so share cache lines.
#[derive(Default)]
pub struct Numbering<'a> {
    numbers: HashMap<&'a str, u32, RandomState>,
    /// By number.
    pub terms: Vec<&'a str>,
}

impl<'a> Numbering<'a> {
    pub fn number(&mut self, term: &'a str) -> u32 {
        *self.numbers.entry(term).or_insert_with(|| {
            self.terms.push(term);
            self.terms.len() as u32 - 1
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_that_differ_in_one_byte_or_in_length_are_told_apart() {
        let mut terms = Vec::new();
        for length in 0..20 {
            terms.push("\0".repeat(length));
            terms.extend(
                (0..length).map(|at| "\0".repeat(at) + "a" + &"\0".repeat(length - at - 1)),
            );
        }
        let index = TermIndex::new(terms.clone()).unwrap();
        assert!(terms.iter().zip(0..).all(|(term, at)| index.position(term) == Some(at)));
        assert_eq!((index.position("aa"), TermIndex::new(vec!["a", "a"]).is_err()), (None, true));
    }
}
