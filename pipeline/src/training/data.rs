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

    /// Whether a sample of each is in these languages.
    pub fn is_in(&self, languages: &[impl AsRef<str>]) -> Result<bool> {
        if self.languages.get().is_none() {
            let all = self.corpus.into_iter().chain(self.reference.map(|set| &set.texts));
            let detect = |texts: &Texts| Ok(Languages::of(&texts.sample(texts.draw(1000, 0))?.1));
            drop(self.languages.set(all.map(detect).collect::<Result<_>>()?));
        }
        Ok(self.languages.get().into_iter().flatten().all(|found| found.are_among(languages)))
    }
}
