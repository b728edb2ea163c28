//! The results, for a corpus and for a row.

use serde::Serialize;

use crate::{Duplicates, GrammarSample, Indicators, Lengths, Phrases, Readability};

/// The length of a list of the most frequent things.
pub(crate) const LISTED: usize = 20;

/// Something, and how often it occurs.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Count {
    /// What is counted.
    pub name: String,
    /// How often it occurs.
    pub count: u64,
}

impl Count {
    pub(crate) fn list(counts: Vec<(String, u64)>) -> Vec<Self> {
        counts.into_iter().map(|(name, count)| Self { name, count }).collect()
    }
}

/// What a corpus is like.
#[derive(Clone, Debug, Serialize)]
pub struct Profile {
    /// All rows.
    pub rows: u64,
    /// The rows with no text, which count in nothing below.
    pub blank: u64,
    /// The rows of over a mebibyte, of which only that much was read.
    pub cut: u64,
    /// The characters of all rows.
    pub characters: u64,
    /// Their words.
    pub words: u64,
    /// Their sentences.
    pub sentences: u64,
    /// The distinct words, in lower case. Above 400,000 it is an estimate.
    pub vocabulary: u64,
    /// The words in a row; `None` if every row is blank.
    pub length: Option<Lengths>,
    /// The rows by language, most common first.
    pub languages: Vec<Count>,
    /// The rows whose language could not be told.
    pub undetermined: u64,
    /// The rows in English, on which spelling, grammar and readability are measured.
    pub english: u64,
    /// The indicators of all rows taken as one text.
    #[serde(flatten)]
    pub indicators: Indicators,
    /// The cosine between the word counts of the corpus and of the reference, without stop words.
    pub similarity: Option<f64>,
    /// The readability of the English rows taken as one text.
    pub readability: Option<Readability>,
    /// The English rows by Flesch's grades, from very easy to very difficult.
    pub reading_ease: Vec<Count>,
    /// What grammar was checked on.
    pub grammar: GrammarSample,
    /// The rows that repeat others.
    pub duplicates: Duplicates,
    /// The most frequent words, pairs and triples.
    pub phrases: Vec<Phrases>,
    /// The most frequent misspelt words.
    pub top_misspelt: Vec<Count>,
    /// The most frequent abbreviations.
    pub top_abbreviations: Vec<Count>,
}

/// What a row that is not blank is like. Rows are numbered from 1.
#[derive(Clone, Debug, PartialEq)]
pub struct RowProfile {
    /// The English name of its language, if that can be told.
    pub language: Option<String>,
    /// Its characters.
    pub characters: u64,
    /// Its words.
    pub words: u64,
    /// Its sentences.
    pub sentences: u64,
    /// Its indicators. `ungrammatical` is `None` outside the sample.
    pub indicators: Indicators,
    /// The cosine between its word counts and the reference's.
    pub similarity: Option<f64>,
    /// Its readability, if it is in English.
    pub readability: Option<Readability>,
    /// The first row with the very same text.
    pub duplicate_of: Option<u64>,
    /// Else, an earlier row with nearly the same words.
    pub near_duplicate_of: Option<u64>,
}
