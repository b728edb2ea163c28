//! A masked-word model's proposals, for the two contextual strategies.

use serde::{Deserialize, Serialize};
use textassay_core::options::within;
use textassay_core::random::{Generator, RngExt, generator};
use textassay_core::words::{self, Rewrite, Word};
use textassay_core::{Context, Result, Row};
use textassay_transformers::generate::{Candidate, Cloze, MaskedWords, draw};
use textassay_transformers::{DEFAULT_CHECKPOINT, Precision};

use super::model::Lazy;
use crate::{Editor, WordOptions, each_row};

/// The options of the contextual strategies.
#[derive(Serialize, Deserialize)]
pub struct MaskOptions {
    #[serde(flatten)]
    words: WordOptions<50>,
    /// An encoder with a masked-word head.
    model: String,
    /// The arithmetic of the model.
    precision: Precision,
    /// How many of the best tokens for a mask may be drawn.
    top: usize,
    /// What their scores are divided by.
    temperature: f32,
}

impl Default for MaskOptions {
    fn default() -> Self {
        let model = DEFAULT_CHECKPOINT.into();
        Self {
            words: WordOptions::default(),
            model,
            precision: Precision::Auto,
            top: 30,
            temperature: 1.0,
        }
    }
}

/// Where the mask for a chosen word goes.
#[derive(Clone, Copy)]
pub enum Mask {
    /// In its place. Proposals gain `likeness` times their cosine with the word.
    Over { likeness: f32 },
    /// Before it.
    Before,
}

/// Chooses words, masks them, and fills the masks.
pub struct Masks {
    editor: Editor,
    mask: Mask,
    model: Lazy<MaskedWords>,
    top: usize,
    temperature: f32,
}

impl Masks {
    pub fn new(options: MaskOptions, mask: Mask, context: &Context) -> Result<Self> {
        let MaskOptions { words, model, precision, top, temperature } = options;
        within("top", top, 1..=1000)?;
        within("temperature", temperature, 0.0..=100.0)?;
        let model = Lazy::checkpoint(&model, context, precision, MaskedWords::load)?;
        Ok(Self { editor: Editor::new(&words)?, mask, model, top, temperature })
    }

    pub fn checkpoint(&self) -> Option<String> {
        self.model.name.clone()
    }

    pub fn rewrite(&self, rows: &[Row], seeds: &[u64]) -> Result<Vec<String>> {
        let plans = each_row(rows, seeds, |row, random| {
            let mut chosen = words::choose(self.editor.eligible(row), self.editor.rate, random);
            chosen.sort_by_key(|word| word.start);
            (chosen, generator(random.random()))
        });
        let (width, likeness) = match self.mask {
            Mask::Over { likeness } => (1, likeness),
            Mask::Before => (0, 0.0),
        };
        let gap = |word: &Word| word.start..word.start + width * word.text.len();
        let clozes: Vec<_> = (rows.iter().zip(&plans))
            .map(|(row, plan)| Cloze { text: &row.text, gaps: plan.0.iter().map(gap).collect() })
            .collect();
        let proposals = self.model.get()?.propose(&clozes, self.top, likeness)?;
        let copies = rows.iter().zip(plans).zip(proposals).map(|((row, plan), proposals)| {
            self.fill(row, plan.0.into_iter().zip(proposals), plan.1)
        });
        Ok(copies.collect())
    }

    /// A mask with no usable proposal leaves no trace.
    fn fill<'a>(
        &self,
        row: &Row,
        masks: impl Iterator<Item = (Word<'a>, Vec<Candidate<&'a str>>)>,
        mut random: Generator,
    ) -> String {
        let (mut copy, is_eligible) = (Rewrite::new(&row.text), self.editor.is_eligible(row));
        for (word, mut proposals) in masks {
            let before = row.text[..word.start].trim_end();
            proposals.retain(|&(new, _)| {
                let key = Word { start: 0, text: new }.key();
                let fits = match self.mask {
                    Mask::Over { .. } => is_eligible(&key),
                    Mask::Before => !self.editor.protection.covers(&key),
                };
                let last = before.get(before.len().saturating_sub(new.len())..);
                let stutters = last.is_some_and(|last| last.eq_ignore_ascii_case(new));
                fits && key != word.key() && !stutters
            });
            match (draw(&proposals, self.temperature, &mut random), self.mask) {
                (Some(new), Mask::Over { .. }) => copy.replace(word, word.lend_case(new)),
                (Some(new), Mask::Before) => copy.insert_before(word, new),
                (None, _) => {}
            }
        }
        copy.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(mask: Mask, proposals: &[&'static str]) -> String {
        let masks = Masks::new(MaskOptions::default(), mask, &Context::offline()).unwrap();
        let row = Row::new("The Plot was ,");
        let proposals = proposals.iter().map(|&word| (word, 0.0)).collect();
        masks.fill(&row, [(words::find(&row.text)[1], proposals)].into_iter(), generator(0))
    }

    #[test]
    fn an_edit_without_a_usable_proposal_is_skipped() {
        for mask in [Mask::Before, Mask::Over { likeness: 0.0 }] {
            assert_eq!(filled(mask, &[]), "The Plot was ,");
            assert_eq!(filled(mask, &["plot", "the", "never"]), "The Plot was ,");
        }
    }

    #[test]
    fn a_stop_word_may_be_inserted_but_replaces_nothing() {
        assert_eq!(filled(Mask::Before, &["other"]), "The other Plot was ,");
        assert_eq!(filled(Mask::Over { likeness: 0.0 }, &["other", "story"]), "The Story was ,");
    }
}
