//! `contextual-insert`: inserts masks, and fills them with a masked-word model's proposals.

use textassay_core::{Augmenter, Component, Context, Preserves, Result, Row, register};

use crate::shared::masks::{Mask, MaskOptions, Masks};

struct ContextualInsert(Masks);

register!(Augmenter, ContextualInsert);

impl Component for ContextualInsert {
    const NAME: &'static str = "contextual-insert";
    const ABOUT: &'static str = "inserts words that a masked-word model proposes";
    type Options = MaskOptions;

    fn build(options: MaskOptions, context: &Context) -> Result<Self> {
        Masks::new(options, Mask::Before, context).map(Self)
    }
}

impl Augmenter for ContextualInsert {
    fn preserves(&self) -> Preserves {
        Preserves::MEANING
    }

    fn checkpoints(&self) -> Vec<String> {
        Vec::from_iter(self.0.checkpoint())
    }

    fn augment(&self, rows: &[Row], seeds: &[u64]) -> Result<Vec<String>> {
        self.0.rewrite(rows, seeds)
    }
}
