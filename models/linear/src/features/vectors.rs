//! The mean of a text's pretrained word vectors.

use std::collections::HashSet;
use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use textassay_core::{Result, ensure};

use super::Words;
use super::scaling::Scaling;
use super::terms::TermIndex;
use crate::Linear;
use crate::sparse::{self, Entry};

impl Linear {
    /// The words of `text`, spelt as they are looked up in a file of word vectors.
    pub fn words(text: &str) -> Words {
        Words::new(text, false)
    }
}

/// It holds the vectors themselves, so that a saved model does not need their file.
#[derive(Serialize, Deserialize)]
pub struct Vectors {
    pub words: TermIndex,
    /// A row for each word.
    table: Vec<f32>,
    pub scaling: Scaling,
}

impl Vectors {
    /// Reads the first `limit` words of `file`, and gives the vectors of `texts`.
    pub fn fit(file: &Path, limit: usize, texts: &[Words]) -> Result<(Self, Vec<Vec<Entry>>)> {
        let (spellings, values) = textassay_vectors::read(file, limit)?;
        ensure!(!spellings.is_empty(), "{} holds no word vectors", file.display());
        let width = values.len() / spellings.len();
        // Texts are read in lower case, and a file lists the most common spelling first.
        let (mut seen, mut words, mut table) = (HashSet::new(), Vec::new(), Vec::new());
        for (spelling, vector) in spellings.iter().zip(values.chunks_exact(width)) {
            let word = spelling.to_lowercase().replace('’', "'");
            if seen.insert(word.clone()) {
                words.push(word);
                table.extend(vector);
            }
        }
        let words = TermIndex::new(words)?;
        let means: Vec<_> =
            texts.par_iter().map(|text| mean(&words, &table, width, text)).collect();
        ensure!(
            means.iter().any(Option::is_some),
            "no word of any text is in {}; are its vectors of another language?",
            file.display()
        );
        let scaling = Scaling::fit(means.iter().flatten().map(Vec::as_slice), width);
        let vector = |mean: Option<Vec<f32>>| scaling.vector(&mean.unwrap_or_default());
        let vectors = means.into_iter().map(vector).collect();
        Ok((Self { words, table, scaling }, vectors))
    }

    /// Refuses one that does not hold together.
    pub fn check(&self) -> Result<()> {
        let numbers = self.words.len() * self.scaling.width();
        ensure!(self.table.len() == numbers, "its words and vectors differ in number");
        Ok(())
    }

    /// Empty if no word is known.
    pub fn vector(&self, text: &Words) -> Vec<Entry> {
        let mean = mean(&self.words, &self.table, self.scaling.width(), text);
        self.scaling.vector(&mean.unwrap_or_default())
    }
}

fn mean(words: &TermIndex, table: &[f32], width: usize, text: &Words) -> Option<Vec<f32>> {
    let known: Vec<u32> = text.iter().filter_map(|word| words.position(word)).collect();
    let mut mean = vec![0.0; width];
    let shares = Vec::from_iter(known.iter().map(|&word| (word, 1.0 / known.len() as f32)));
    sparse::multiply(&shares, table, &mut mean);
    (!known.is_empty()).then_some(mean)
}
