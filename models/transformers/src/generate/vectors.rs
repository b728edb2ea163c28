//! Word vectors, and the words that lie nearest to one another.

use std::collections::HashMap;

use burn::tensor::Device;
use rayon::prelude::*;
use textassay_core::{ModelFiles, Result, ensure};

use super::Candidate;
use super::layers::length;
use super::sampler::best;
use super::tokens::Tokens;
use crate::model::{Blueprint, Encoder};
use crate::ops::Dense;
use textassay_kernels::gemm::{Finish, product};
use textassay_kernels::panels::Panels;
use textassay_kernels::view::View;

/// The words whose neighbours are looked for in one pass over the table.
const QUERIES: usize = 48;

/// A table of words and their vectors, on the CPU.
pub struct WordVectors {
    words: Vec<String>,
    places: HashMap<String, usize>,
    /// `[words, width]`, each row of length 1.
    units: Vec<f32>,
    panels: Panels,
}

impl WordVectors {
    /// `values` holds each word's vector in turn. A word that comes twice goes by its first.
    pub fn new(words: Vec<String>, mut values: Vec<f32>) -> Result<Self> {
        ensure!(
            !values.is_empty() && values.len().is_multiple_of(words.len()),
            "{} numbers are not the vectors of {} words",
            values.len(),
            words.len()
        );
        let width = values.len() / words.len();
        values.par_chunks_mut(width).for_each(|vector| {
            let length = length(vector);
            vector.iter_mut().for_each(|x| *x /= length);
        });
        let places = words.iter().cloned().zip(0..words.len()).rev().collect();
        let panels = Panels::of_transposed(View::new(&values, width));
        Ok(Self { words, places, units: values, panels })
    }

    /// The input embeddings of those tokens of an encoder that are whole words.
    pub fn of_backbone(files: &ModelFiles) -> Result<Self> {
        let model = Blueprint::load(files)?;
        let tokens = Tokens::load(files, model.config.vocabulary)?;
        let mut encoder = Encoder::load(&model, &model.weights(files), &Device::flex())?;
        let table = Dense::of(encoder.network.params().words.table.glance());
        let (mut words, mut values) = (Vec::new(), Vec::with_capacity(table.values().len()));
        for (id, vector) in table.values().chunks(table.columns()).enumerate() {
            if let Some(word) = tokens.whole_word(id) {
                words.push(word.to_owned());
                values.extend_from_slice(vector);
            }
        }
        Self::new(words, values)
    }

    /// The place of `word` in the table.
    pub fn find(&self, word: &str) -> Option<usize> {
        self.places.get(word).copied()
    }

    /// The word at a place.
    pub fn word(&self, place: usize) -> &str {
        &self.words[place]
    }

    /// For the word at each of `places`, the places of the `count` others that are nearest, with
    /// their cosines.
    pub fn nearest(&self, places: &[usize], count: usize) -> Vec<Vec<Candidate<usize>>> {
        let units = View::new(&self.units, self.panels.depth);
        let search = |places: &[usize]| {
            let queries: Vec<_> = places.iter().flat_map(|&at| units.row(at)).copied().collect();
            let queries = View::new(&queries, units.columns);
            let cosines = product(queries, &self.panels, Finish::default());
            let rows = cosines.chunks(units.rows).zip(places);
            rows.map(|(row, &own)| best(row, count, |other| other != own)).collect::<Vec<_>>()
        };
        places.par_chunks(QUERIES).flat_map_iter(search).collect()
    }
}
