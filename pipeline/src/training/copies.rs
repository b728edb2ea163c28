//! Noisy copies of rows, each by a strategy drawn at random.

use textassay_core::{Augmenter, Options, Result, Row, random};

use crate::job::Job;

/// How often a copy is made before a repeat of the original, or of another copy, is accepted.
const ATTEMPTS: u64 = 3;

/// One copy of a row.
#[derive(Clone, Default)]
pub struct Copy {
    pub text: String,
    /// The position of its augmenter in the mixer.
    pub strategy: usize,
    /// Whether it differs from the original and from the row's earlier copies.
    pub is_new: bool,
}

/// Several fitted augmenters.
pub struct Mixer {
    strategies: Vec<(String, Box<dyn Augmenter>)>,
    seed: u64,
}

impl Mixer {
    /// `options` has a table for each of `names` that does not go by its defaults.
    pub fn fitted(
        names: &[String],
        options: &Options,
        sample: &[Row],
        seed: u64,
        job: &Job,
    ) -> Result<Self> {
        let fit = |name: &String| {
            let options =
                options.get(name).and_then(|table| table.as_object()).cloned().unwrap_or_default();
            let mut augmenter =
                job.registry.augmenters.get(name)?.build(&options, &(), &job.context)?;
            augmenter.fit(sample)?;
            Ok((name.clone(), augmenter))
        };
        Ok(Self { strategies: names.iter().map(fit).collect::<Result<_>>()?, seed })
    }

    /// `count` copies of the first row, then of the second, and so on. Each row comes with its
    /// position in the corpus, from which its randomness derives.
    pub fn copies(&self, rows: &[(usize, &Row)], count: usize) -> Result<Vec<Copy>> {
        let mut copies = vec![Copy::default(); rows.len() * count];
        let mut pending: Vec<usize> = (0..copies.len()).collect();
        for attempt in 0..ATTEMPTS {
            let place = |slot: usize| [rows[slot / count].0 as u64, (slot % count) as u64, attempt];
            let drawn = |slot: usize| {
                random::derive(self.seed, "strategy", &place(slot)) % self.strategies.len() as u64
            };
            for (strategy, (name, augmenter)) in self.strategies.iter().enumerate() {
                let slots: Vec<usize> = pending
                    .iter()
                    .copied()
                    .filter(|&slot| drawn(slot) == strategy as u64)
                    .collect();
                if slots.is_empty() {
                    continue;
                }
                let originals: Vec<Row> =
                    slots.iter().map(|slot| rows[slot / count].1.clone()).collect();
                let seeds: Vec<u64> = slots
                    .iter()
                    .map(|&slot| random::derive(self.seed, name, &place(slot)))
                    .collect();
                for (slot, text) in slots.into_iter().zip(augmenter.augment(&originals, &seeds)?) {
                    // A twin from an earlier attempt is still better than no change.
                    if attempt == 0 || text != rows[slot / count].1.text {
                        copies[slot] = Copy { text, strategy, is_new: false };
                    }
                }
            }
            for &slot in &pending {
                let (row, text) = (slot / count, &copies[slot].text);
                let is_twin = copies[row * count..][..count]
                    .iter()
                    .any(|other| other.is_new && other.text == *text);
                copies[slot].is_new = !is_twin && *text != rows[row].1.text;
            }
            pending.retain(|&slot| !copies[slot].is_new && !rows[slot / count].1.is_blank());
        }
        Ok(copies)
    }
}
