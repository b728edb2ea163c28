//! Strings, each with a position.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use serde::{Deserialize, Serialize, Serializer};
use textassay_core::{Error, Result, ensure};

/// Distinct terms in an order. It is saved as their list.
#[derive(Default, Deserialize)]
#[serde(try_from = "Vec<Box<str>>")]
pub struct Lexicon(HashMap<Box<str>, u32, RandomState>);

impl Lexicon {
    pub fn new<S: Into<Box<str>>>(terms: Vec<S>) -> Result<Self> {
        let count = terms.len();
        let positions: HashMap<_, _, _> = terms.into_iter().map(Into::into).zip(0..).collect();
        ensure!(positions.len() == count, "a term is listed twice");
        Ok(Self(positions))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn position(&self, term: &str) -> Option<u32> {
        self.0.get(term).copied()
    }

    /// The terms, by position.
    pub fn terms(&self) -> Vec<&str> {
        let mut terms = vec![""; self.len()];
        self.0.iter().for_each(|(term, &position)| terms[position as usize] = term);
        terms
    }
}

impl TryFrom<Vec<Box<str>>> for Lexicon {
    type Error = Error;

    fn try_from(terms: Vec<Box<str>>) -> Result<Self> {
        Self::new(terms)
    }
}

impl Serialize for Lexicon {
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
