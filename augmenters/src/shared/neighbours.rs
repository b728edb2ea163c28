//! Words that lie near a text's own, for the two embedding strategies.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use textassay_core::options::within;
use textassay_core::random::{RngExt, SliceRandom, generator};
use textassay_core::words::{self, Rewrite, Word};
use textassay_core::{Context, Result, Row, ensure};
use textassay_transformers::generate::{Candidate, WordVectors, draw};
use textassay_transformers::{DEFAULT_CHECKPOINT, Precision};

use super::model::Lazy;
use crate::{Editor, WordOptions, each_row};

/// The options of the embedding strategies.
#[derive(Serialize, Deserialize)]
pub struct NeighbourOptions {
    #[serde(flatten)]
    words: WordOptions<20>,
    /// A GloVe, word2vec or fastText text file.
    vectors: Option<PathBuf>,
    /// How many words are read from that file, which lists the most common first.
    vocabulary: usize,
    /// The encoder whose embeddings are used if there is no such file.
    model: String,
    /// How many of a word's nearest neighbours may be drawn.
    top: usize,
    /// A neighbour's chance is in proportion to `exp(cosine / temperature)`.
    temperature: f32,
}

impl Default for NeighbourOptions {
    fn default() -> Self {
        Self {
            words: WordOptions::default(),
            vectors: None,
            vocabulary: 200_000,
            model: DEFAULT_CHECKPOINT.into(),
            top: 10,
            temperature: 0.05,
        }
    }
}

/// Chooses words, and a neighbour for each.
pub struct Neighbours {
    editor: Editor,
    vectors: Lazy<WordVectors>,
    /// The neighbours found so far, by place in the table: at most one entry for each of its words.
    found: Mutex<HashMap<usize, Vec<Candidate<usize>>>>,
    top: usize,
    temperature: f32,
}

impl Neighbours {
    pub fn new(options: NeighbourOptions, context: &Context) -> Result<Self> {
        let NeighbourOptions { words, vectors, vocabulary, model, top, temperature } = options;
        within("top", top, 1..=1000)?;
        within("temperature", temperature, 0.0..=100.0)?;
        ensure!(vocabulary > 1, "`vocabulary` is {vocabulary}, and must be at least 2");
        let vectors = match vectors {
            Some(path) => {
                ensure!(path.exists(), "`vectors` names {}, which does not exist", path.display());
                Lazy::new(move || {
                    let (words, values) = textassay_vectors::read(&path, vocabulary)?;
                    WordVectors::new(words, values)
                        .map_err(|error| error.context(path.display().to_string()))
                })
            }
            None => Lazy::checkpoint(&model, context, Precision::F32, |files, _, _| {
                WordVectors::of_backbone(files)
            })?,
        };
        Ok(Self {
            editor: Editor::new(&words)?,
            vectors,
            found: Mutex::default(),
            top,
            temperature,
        })
    }

    pub fn checkpoint(&self) -> Option<String> {
        self.vectors.name.clone()
    }

    /// Copies in which `edit` has been given the rate's share of the words, each with a neighbour.
    pub fn rewrite(
        &self,
        rows: &[Row],
        seeds: &[u64],
        edit: impl Fn(&mut Rewrite, Word, &str) + Sync,
    ) -> Result<Vec<String>> {
        let vectors = self.vectors.get()?;
        let plans = each_row(rows, seeds, |row, random| {
            let mut words = self.editor.eligible(row);
            words.shuffle(random);
            // Words that have a vector make up for those that have none.
            let count = words::share(words.len(), self.editor.rate, random);
            let place = |word: Word| vectors.find(&word.key()).or_else(|| vectors.find(word.text));
            let known = words.into_iter().filter_map(|word| Some((word, place(word)?)));
            (known.take(count).collect::<Vec<_>>(), generator(random.random()))
        });
        let nearest = self.nearest(vectors, plans.iter().flat_map(|plan| &plan.0).map(|w| w.1));
        let copies = rows.par_iter().zip(plans).map(|(row, (chosen, mut random))| {
            let (mut copy, is_eligible) = (Rewrite::new(&row.text), self.editor.is_eligible(row));
            for (word, place) in chosen {
                let key = word.key();
                let is_usable = |&(new, _): &Candidate<&str>| {
                    matches!(words::find(new)[..], [only]
                        if only.text == new && only.key() != key && is_eligible(&only.key()))
                };
                let near = nearest[&place].iter().map(|&(at, cosine)| (vectors.word(at), cosine));
                let usable: Vec<_> = near.filter(is_usable).collect();
                if let Some(new) = draw(&usable, self.temperature, &mut random) {
                    edit(&mut copy, word, new);
                }
            }
            copy.finish()
        });
        Ok(copies.collect())
    }

    fn nearest(
        &self,
        vectors: &WordVectors,
        places: impl Iterator<Item = usize>,
    ) -> HashMap<usize, Vec<Candidate<usize>>> {
        let found = || self.found.lock().unwrap_or_else(PoisonError::into_inner);
        let places: BTreeSet<_> = places.collect();
        let new: Vec<_> = places.iter().copied().filter(|at| !found().contains_key(at)).collect();
        let nearest = vectors.nearest(&new, self.top);
        let mut found = found();
        found.extend(new.into_iter().zip(nearest));
        places.into_iter().map(|place| (place, found[&place].clone())).collect()
    }
}
