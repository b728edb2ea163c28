//! `embedding-substitute`: replaces words by a neighbour among word vectors.

use textassay_core::{Augmenter, Component, Context, Preserves, Result, Row, register};

use crate::shared::neighbours::{NeighbourOptions, Neighbours};

struct EmbeddingSubstitute(Neighbours);

register!(Augmenter, EmbeddingSubstitute);

impl Component for EmbeddingSubstitute {
    const NAME: &'static str = "embedding-substitute";
    const ABOUT: &'static str = "replaces words by a neighbour among word vectors";
    type Options = NeighbourOptions;

    fn build(options: NeighbourOptions, context: &Context) -> Result<Self> {
        Neighbours::new(options, context).map(Self)
    }
}

impl Augmenter for EmbeddingSubstitute {
    fn preserves(&self) -> Preserves {
        Preserves::MEANING
    }

    fn checkpoints(&self) -> Vec<String> {
        Vec::from_iter(self.0.checkpoint())
    }

    fn augment(&self, rows: &[Row], seeds: &[u64]) -> Result<Vec<String>> {
        self.0.rewrite(rows, seeds, |copy, word, near| copy.replace(word, word.lend_case(near)))
    }
}
