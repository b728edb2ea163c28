//! The rows that a job has to learn from.

use std::sync::OnceLock;

use textassay_core::Result;
use textassay_corpus::{Labelled, Texts};
use textassay_language::Languages;

/// A corpus, labelled rows, or both.
pub struct Data<'a> {
    pub corpus: Option<&'a Texts>,
    pub reference: Option<&'a Labelled>,
    languages: OnceLock<Vec<Languages>>,
}

impl<'a> Data<'a> {
    pub fn new(corpus: Option<&'a Texts>, reference: Option<&'a Labelled>) -> Self {
        Self { corpus, reference, languages: OnceLock::new() }
    }

    /// Those of a sample of each.
    fn languages(&self) -> Result<impl Iterator<Item = &Languages>> {
        if self.languages.get().is_none() {
            let all = self.corpus.into_iter().chain(self.reference.map(|set| &set.texts));
            let detect =
                |texts: &Texts| Ok(Languages::of_sample(&texts.sample(texts.draw(1000, 0))?.1));
            drop(self.languages.set(all.map(detect).collect::<Result<_>>()?));
        }
        Ok(self.languages.get().into_iter().flatten())
    }

    /// Whether too few rows are in other languages than these to matter.
    pub fn is_in(&self, languages: &[impl AsRef<str>]) -> Result<bool> {
        Ok(self.languages()?.all(|found| found.are_among(languages)))
    }

    /// The share of the rows whose language can be told that are in one of these.
    pub fn share_in(&self, languages: &[impl AsRef<str>]) -> Result<f64> {
        Ok(self.languages()?.map(|found| found.share_in(languages)).fold(1.0, f64::min))
    }
}
