//! `embedding-insert`: inserts beside words a neighbour among word vectors.

use textassay_core::{Augmenter, Component, Context, Preserves, Result, Row, register};

use crate::shared::neighbours::{NeighbourOptions, Neighbours};

struct EmbeddingInsert(Neighbours);

register!(Augmenter, EmbeddingInsert);

impl Component for EmbeddingInsert {
    const NAME: &'static str = "embedding-insert";
    const ABOUT: &'static str = "inserts beside words a neighbour among word vectors";
    type Options = NeighbourOptions;

    fn build(options: NeighbourOptions, context: &Context) -> Result<Self> {
        Neighbours::new(options, context).map(Self)
    }
}

impl Augmenter for EmbeddingInsert {
    fn preserves(&self) -> Preserves {
        Preserves::MEANING
    }

    fn checkpoints(&self) -> Vec<String> {
        Vec::from_iter(self.0.checkpoint())
    }

    fn augment(&self, rows: &[Row], seeds: &[u64]) -> Result<Vec<String>> {
        self.0.rewrite(rows, seeds, |copy, word, near| copy.insert_after(word, near))
    }
}
