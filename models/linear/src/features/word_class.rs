//! Word-class embeddings (Moreo, Esuli and Sebastiani, 2021): a word is its correlation with each
//! class, and a text is the weighted sum of its words. Languages that share classes share this space.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use textassay_core::{Result, ensure};

use super::scaling::Scaling;
use super::vocabulary::{Unit, Vocabulary};
use super::{Sample, Words};
use crate::LinearOptions;
use crate::sparse::{self, Entry};

/// The weight that each term is imagined to have had in rows of no particular class, about that of
/// two rows. Without it, a term that was seen once would be as telling as any.
const DOUBT: f32 = 0.5;

#[derive(Serialize, Deserialize)]
pub struct WordClass {
    pub vocabulary: Vocabulary,
    /// For each term and class, how much more than its share of the term's weight the class has.
    embeddings: Vec<f32>,
    pub scaling: Scaling,
}

impl WordClass {
    /// Each row's vector comes from the other rows' answers alone: with its own among them, the
    /// learner would trust these features far more than it can on new texts.
    pub fn fit(sample: &Sample, options: &LinearOptions) -> Result<(Self, Vec<Vec<Entry>>)> {
        let (vocabulary, rows) = Vocabulary::fit(Unit::Words(options.ngrams), sample, options)?;
        let classes = sample.answers.columns() - 1;
        let mut masses = vec![0.0; vocabulary.terms.len() * (classes + 1)];
        let mut totals = vec![0.0; classes + 1];
        for (row, answer) in rows.iter().zip(sample.answers.rows()) {
            sparse::accumulate(row, answer, &mut masses);
            sparse::accumulate(&[(0, 1.0)], answer, &mut totals);
        }
        let shares = Vec::from_iter(totals.iter().map(|own| own / totals[classes].max(1e-9)));
        let excess = |class: usize, own: f32, all: f32| (own - shares[class] * all) / (all + DOUBT);

        let left_out = |(i, row): (usize, &Vec<Entry>)| {
            let (answer, mut sums) = (sample.answers.row(i), vec![0.0; classes]);
            for &(term, value) in row {
                let mass = &masses[term as usize * (classes + 1)..];
                let others = |column: usize| mass[column] - value * answer[column];
                for (class, sum) in sums.iter_mut().enumerate() {
                    *sum += value * excess(class, others(class), others(classes));
                }
            }
            sums
        };
        let sums: Vec<Vec<f32>> = rows.par_iter().enumerate().map(left_out).collect();
        let scaling = Scaling::fit(sums.iter().map(Vec::as_slice), classes);
        let vectors = sums.iter().map(|sums| scaling.vector(sums)).collect();
        let embeddings = (masses.chunks_exact(classes + 1))
            .flat_map(|mass| (0..classes).map(|class| excess(class, mass[class], mass[classes])))
            .collect();
        Ok((Self { vocabulary, embeddings, scaling }, vectors))
    }

    /// Refuses one that does not hold together.
    pub fn check(&self) -> Result<()> {
        let numbers = self.vocabulary.terms.len() * self.scaling.width();
        ensure!(self.embeddings.len() == numbers, "its terms and embeddings differ in number");
        self.vocabulary.check()
    }

    pub fn vector(&self, words: &Words) -> Vec<Entry> {
        let mut sums = vec![0.0; self.scaling.width()];
        sparse::multiply(&self.vocabulary.vector(words), &self.embeddings, &mut sums);
        self.scaling.vector(&sums)
    }
}
