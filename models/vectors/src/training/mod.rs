//! Skip-gram, CBOW and fastText, with negative sampling.
//!
//! word2vec's threads race to update the same tables, so no two runs agree. Here the corpus is cut
//! into batches. Threads first compute the gradients of a batch's slices while the tables stand
//! still, and then each adds them to its own rows, in the order of the corpus.

mod settings;
mod slice;
mod table;
#[cfg(test)]
mod tests;
mod tokens;
mod vocabulary;

use std::ops::Range;

use rayon::prelude::*;
use textassay_core::random::{self, Generator, RngExt};
use textassay_core::{Matrix, Result, ensure};

pub use self::settings::{Method, Settings};
use self::slice::Slice;
use self::table::Table;
pub use self::tokens::Tokens;
use self::vocabulary::Vocabulary;
use crate::Vectors;

/// The words in a slice, at most in a batch, and about in a block.
const SLICE: usize = 64;
const BATCH: usize = 2048;
const BLOCK: usize = 32 * BATCH;

/// A small corpus gets smaller batches, so that it still takes about this many steps.
const FEWEST_STEPS: u64 = 4096;

/// The learning rate ends at this share of where it began.
const LAST_RATE: f64 = 0.004;

struct Model<'a> {
    settings: &'a Settings,
    vocabulary: Vocabulary,
    input: Table,
    output: Table,
}

/// Consecutive texts, without their rare words and those that subsampling skips.
#[derive(Default)]
struct Block {
    words: Vec<u32>,
    /// For each word, the positions of its window, which includes the word itself.
    windows: Vec<Range<u32>>,
}

impl Block {
    fn add(&mut self, text: &[u32], model: &Model, random: &mut Generator) {
        let start = self.words.len() as u32;
        for &number in text {
            let (rank, chance) = model.vocabulary.sampling[number as usize];
            if chance >= 1.0 || random.random::<f32>() < chance {
                self.words.push(rank);
            }
        }
        let end = self.words.len() as u32;
        for position in start..end {
            // A random reach gives nearer words more weight.
            let reach = random.random_range(1..=model.settings.window as u32);
            self.windows
                .push(position.saturating_sub(reach).max(start)..end.min(position + reach + 1));
        }
    }

    fn context(&self, position: usize) -> impl Iterator<Item = usize> {
        let window = &self.windows[position];
        (window.start as usize..position).chain(position + 1..window.end as usize)
    }
}

impl Tokens {
    /// Trains vectors on rayon's current threads, whose number does not change the result.
    /// `report` hears often what share of the work is done, and can stop it with an error.
    pub fn train(
        mut self,
        settings: &Settings,
        mut report: impl FnMut(f64) -> Result<()>,
    ) -> Result<Vectors> {
        settings.check()?;
        let mut model = Model::new(Vocabulary::new(&self, settings)?, settings);
        let total = self.total() * settings.epochs as u64;
        let batch = (total / FEWEST_STEPS).clamp(8, BATCH as u64) as usize;
        let mut slices = Vec::from_iter((0..batch.div_ceil(SLICE)).map(|_| Slice::default()));
        let mut random = random::generator(random::derive(settings.seed, "training", &[]));
        let (mut block, mut read, mut done, mut has_context) = (Block::default(), 0, 0.0, false);
        for _ in 0..settings.epochs {
            self.for_each_text(|text, is_last| {
                block.add(text, &model, &mut random);
                read += text.len();
                if block.words.len() < BLOCK && !is_last {
                    return Ok(());
                }
                let (length, next) = (block.words.len(), read as f64 / total as f64);
                for start in (0..length).step_by(batch) {
                    let progress = done + (next - done) * start as f64 / length as f64;
                    let positions = start..length.min(start + batch);
                    model.step(&block, positions, &mut slices, progress, random.random());
                }
                has_context |= block.windows.iter().any(|window| window.len() > 1);
                (block, done) = (Block::default(), next);
                report(done)
            })?;
        }
        ensure!(
            has_context,
            "no text has two words to learn from, once rare words are left out and frequent ones subsampled; each row must be a sentence or more"
        );
        model.finish()
    }
}

impl<'a> Model<'a> {
    fn new(vocabulary: Vocabulary, settings: &'a Settings) -> Self {
        let Settings { dimensions, seed, .. } = *settings;
        let input = Table::new(vocabulary.input_rows, dimensions, |row, values| {
            let mut random = random::generator(random::derive(seed, "start", &[row.into()]));
            values.fill_with(|| (2.0 * random.random::<f32>() - 1.0) / dimensions as f32);
        });
        let output = Table::new(vocabulary.trained, dimensions, |_, _| ());
        Self { settings, vocabulary, input, output }
    }

    /// Learns from one batch.
    fn step(
        &mut self,
        block: &Block,
        batch: Range<usize>,
        slices: &mut [Slice],
        progress: f64,
        seed: u64,
    ) {
        let slices = &mut slices[..batch.len().div_ceil(SLICE)];
        slices.par_iter_mut().enumerate().for_each(|(number, slice)| {
            let start = batch.start + number * SLICE;
            let random = random::derive(seed, "slice", &[number as u64]);
            slice.learn(self, block, start..batch.end.min(start + SLICE), random);
        });
        let rate = self.settings.learning_rate * (1.0 - progress * (1.0 - LAST_RATE)) as f32;
        let (input, output): (Vec<_>, Vec<_>) =
            slices.iter().map(|it| (&it.input, &it.output)).unzip();
        rayon::join(|| self.output.apply(&output, rate), || self.input.apply(&input, rate));
    }

    fn finish(self) -> Result<Vectors> {
        let Vocabulary { words, inputs, .. } = self.vocabulary;
        let mut values = Matrix::zeros(words.len(), self.settings.dimensions);
        for (vector, rows) in values.rows_mut().zip(inputs) {
            for &row in &rows {
                let each = vector.iter_mut().zip(self.input.row(row));
                each.for_each(|(mean, value)| *mean += value / rows.len() as f32);
            }
        }
        ensure!(
            values.values().iter().all(|value| value.abs() < 1e4),
            "training diverged; lower `learning_rate=`"
        );
        Ok(Vectors { words: words.into_iter().map(String::from).collect(), values })
    }
}
