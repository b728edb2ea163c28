//! `contextual-substitute`: masks words, and fills the masks with a masked-word model's proposals.

use serde::{Deserialize, Serialize};
use textassay_core::options::within;
use textassay_core::{Augmenter, Component, Context, Preserves, Result, Row, register};

use crate::shared::masks::{Mask, MaskOptions, Masks};

struct ContextualSubstitute(Masks);

register!(Augmenter, ContextualSubstitute);

#[derive(Serialize, Deserialize)]
struct Options {
    #[serde(flatten)]
    masks: MaskOptions,
    /// How much proposals that resemble the masked word are favoured. The context alone cannot
    /// tell whether the soup was `cold` or `delicious`.
    likeness: f32,
}

impl Default for Options {
    fn default() -> Self {
        Self { masks: MaskOptions::default(), likeness: 30.0 }
    }
}

impl Component for ContextualSubstitute {
    const NAME: &'static str = "contextual-substitute";
    const ABOUT: &'static str = "replaces words by those that a masked-word model proposes";
    type Options = Options;

    fn build(Options { masks, likeness }: Options, context: &Context) -> Result<Self> {
        within("likeness", likeness, 0.0..=1000.0)?;
        Masks::new(masks, Mask::Over { likeness }, context).map(Self)
    }
}

impl Augmenter for ContextualSubstitute {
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
