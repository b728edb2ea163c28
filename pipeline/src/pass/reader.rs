//! A scorer's answers for rows.

use std::collections::HashMap;

use textassay_core::{Result, Row, TokenCount};

use crate::markup;
use crate::scorer::Scorer;

/// The most logits that are remembered for the sake of repeated texts.
const REMEMBERED: usize = 1 << 17;

/// What a scorer said of one row.
#[derive(Clone)]
pub struct Answer {
    pub logits: Vec<f32>,
    pub tokens: TokenCount,
}

impl Answer {
    /// For a blank row, or one that the scorer was spared.
    pub fn unread(classes: usize) -> Self {
        Self { logits: vec![0.0; classes], tokens: TokenCount::default() }
    }

    pub fn was_read(&self) -> bool {
        self.logits.iter().any(|&logit| logit != 0.0)
    }
}

/// Reads rows with a scorer, and equal rows only once.
pub struct Reader<'a> {
    scorer: &'a Scorer,
    seen: HashMap<blake3::Hash, Answer>,
}

fn identity(row: &Row) -> blake3::Hash {
    let language = row.language.as_deref().unwrap_or_default().as_bytes();
    blake3::Hasher::new().update(language).update(&[0xFF]).update(row.text.as_bytes()).finalize()
}

/// The counts of a text that is `scale` times as long as the part that was counted.
fn whole(part: TokenCount, scale: f64) -> TokenCount {
    let [all, unknown] = [part.all, part.unknown].map(|count| (f64::from(count) * scale).ceil());
    let cut = part.cut.saturating_add(all as u32 - part.all);
    TokenCount { all: all as u32, unknown: unknown as u32, cut }
}

impl<'a> Reader<'a> {
    pub fn new(scorer: &'a Scorer) -> Self {
        Self { scorer, seen: HashMap::new() }
    }

    /// Whether [`Self::read`] would have to ask the scorer.
    pub fn is_new(&self, row: &Row) -> bool {
        !self.seen.contains_key(&identity(row))
    }

    /// The answers that some rows already have, with the others' read.
    pub fn complete(
        &mut self,
        rows: impl Iterator<Item = (Row, Option<Answer>)>,
    ) -> Result<Vec<Answer>> {
        let (new, known): (Vec<_>, Vec<_>) =
            rows.map(|(row, known)| (known.is_none().then_some(row), known)).unzip();
        let mut new = self.read(&new.into_iter().flatten().collect::<Vec<_>>())?.into_iter();
        Ok(known.into_iter().filter_map(|known| known.or_else(|| new.next())).collect())
    }

    pub fn read(&mut self, rows: &[Row]) -> Result<Vec<Answer>> {
        let classes = self.scorer.card.task.classes.len();
        if self.seen.len() * classes > REMEMBERED {
            self.seen.clear();
        }
        let keys: Vec<_> = rows.iter().map(identity).collect();
        let (mut new_keys, mut new_rows) = (Vec::new(), Vec::new());
        for (&key, row) in keys.iter().zip(rows) {
            self.seen.entry(key).or_insert_with(|| {
                if !row.is_blank() {
                    let shortened = row.with_text(markup::shorten(&row.text));
                    new_keys.push((key, row.text.len() as f64 / shortened.text.len() as f64));
                    new_rows.push(shortened);
                }
                Answer::unread(classes)
            });
        }
        let reading = self.scorer.read(&new_rows)?;
        for ((key, scale), (logits, tokens)) in
            new_keys.into_iter().zip(reading.logits.rows().zip(reading.tokens))
        {
            self.seen.insert(key, Answer { logits: logits.to_vec(), tokens: whole(tokens, scale) });
        }
        Ok(keys.iter().map(|key| self.seen[key].clone()).collect())
    }
}
