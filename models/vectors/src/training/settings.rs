//! What can be chosen about a training.

use serde::{Deserialize, Serialize};
use textassay_core::Result;
use textassay_core::options::within;

/// What predicts what.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Each word predicts the words around it.
    #[default]
    #[serde(alias = "skipgram")]
    SkipGram,
    /// The mean of the words around it predicts each word.
    Cbow,
    /// Skip-gram, where a word is the mean of its own vector and those of its character n-grams.
    Fasttext,
}

/// How vectors are trained. Each is the flag of the same name.
#[derive(Clone, Debug, Serialize)]
pub struct Settings {
    /// What predicts what.
    pub method: Method,
    /// The numbers in a vector.
    pub dimensions: usize,
    /// The most words on either side that count as a word's context.
    pub window: usize,
    /// The negative samples for each prediction.
    pub negative: usize,
    /// The passes over the corpus.
    pub epochs: usize,
    /// A word must occur this often to be trained.
    pub min_count: u64,
    /// Words that make up more than about this share of the corpus are often skipped; 0 skips none.
    pub subsample: f64,
    /// The learning rate at the start. It falls in a straight line.
    pub learning_rate: f32,
    /// For fastText: whether words under `min_count` get a vector too, from their n-grams.
    pub rare_words: bool,
    /// The random seed.
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            method: Method::default(),
            dimensions: 100,
            window: 5,
            negative: 5,
            epochs: 5,
            min_count: 5,
            subsample: 1e-3,
            learning_rate: 0.025,
            rare_words: false,
            seed: 0,
        }
    }
}

impl Settings {
    /// Refuses a setting that is out of range.
    pub fn check(&self) -> Result<()> {
        within("dimensions=", self.dimensions, 2..=2048)?;
        within("window=", self.window, 1..=50)?;
        within("negative=", self.negative, 1..=50)?;
        within("epochs=", self.epochs, 1..=10_000)?;
        within("min_count=", self.min_count, 1..=1_000_000_000)?;
        within("subsample=", self.subsample, 0.0..=1.0)?;
        within("learning_rate=", self.learning_rate, 1e-6..=1.0)?;
        textassay_core::ensure!(
            !self.rare_words || self.method == Method::Fasttext,
            "`rare_words=` needs `method=fasttext`, which builds a vector from a word's characters"
        );
        Ok(())
    }
}
