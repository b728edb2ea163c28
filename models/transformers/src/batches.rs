//! Batches that fill a budget of tokens, and their way through a model.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use burn::tensor::Device;
use rayon::prelude::*;
use textassay_core::{Cancel, Matrix, Result};

use crate::memory::{gpu_tokens, shrinking};

/// The positions of `sequences` in groups of about `budget` tokens, the longest first.
pub fn batches(sequences: &[&[u32]], budget: usize) -> Vec<Vec<usize>> {
    let mut order: Vec<_> = (0..sequences.len()).collect();
    order.sort_by_key(|&index| std::cmp::Reverse(sequences[index].len()));
    let mut batches: Vec<Vec<usize>> = Vec::new();
    let mut used = 0;
    for index in order {
        used += sequences[index].len();
        match batches.last_mut() {
            Some(batch) if used <= budget => batch.push(index),
            _ => {
                batches.push(vec![index]);
                used = sequences[index].len();
            }
        }
    }
    batches
}

/// The items at `positions`.
pub fn pick<T: Clone>(items: &[T], positions: &[usize]) -> Vec<T> {
    positions.iter().map(|&position| items[position].clone()).collect()
}

/// Sends sequences through one model. Clones share what they learn of the device's memory.
#[derive(Clone)]
pub struct Batcher {
    device: Device,
    /// The tokens of a batch, if the device is a GPU.
    gpu_tokens: Option<usize>,
    /// The most tokens that the device has room to read at once, as far as is known.
    room: Arc<AtomicUsize>,
    /// Checked between batches.
    pub cancel: Cancel,
}

impl Batcher {
    /// For a model whose states are `width` numbers.
    pub fn new(device: &Device, width: usize) -> Self {
        Self {
            device: device.clone(),
            // A token's activations take under half of this, and T5's keys and values the rest.
            gpu_tokens: gpu_tokens(device, 128 * width),
            room: Arc::new(usize::MAX.into()),
            cancel: Cancel::default(),
        }
    }

    /// A row of `columns` numbers for each sequence. `start` sets a batch going, and `finish` waits
    /// for its rows. A batch has `cpu_tokens`, or on a GPU as many as suit its memory.
    pub fn run<T: Send>(
        &self,
        sequences: &[&[u32]],
        cpu_tokens: usize,
        columns: usize,
        start: impl Fn(&[&[u32]]) -> T + Sync,
        finish: impl Fn(T) -> Result<Vec<f32>>,
    ) -> Result<Matrix> {
        let rows = self.run_each(sequences, cpu_tokens, |_| columns, start, finish)?;
        Matrix::new(columns, rows.concat())
    }

    /// The same where the `length` of the answer depends on the sequence.
    pub fn run_each<T: Send>(
        &self,
        sequences: &[&[u32]],
        cpu_tokens: usize,
        length: impl Fn(&[u32]) -> usize,
        start: impl Fn(&[&[u32]]) -> T + Sync,
        finish: impl Fn(T) -> Result<Vec<f32>>,
    ) -> Result<Vec<Vec<f32>>> {
        let usual = self.gpu_tokens.unwrap_or(cpu_tokens).min(self.room.load(Ordering::Relaxed));
        let mut budget = usual;
        let found = shrinking(&self.device, sequences, &mut budget, |budget| {
            let (batches, next) = (batches(sequences, budget), AtomicUsize::new(0));
            let work = || -> Result<Vec<_>> {
                std::iter::from_fn(|| batches.get(next.fetch_add(1, Ordering::Relaxed)))
                    .map(|batch| {
                        self.cancel.check().map(|()| (batch, start(&pick(sequences, batch))))
                    })
                    .collect()
            };
            // A GPU is sent every batch before the first answer is waited for. On the CPU each thread
            // takes whole batches, and helps with the others' once there are none left.
            let threads = 0..rayon::current_num_threads();
            let started = match self.gpu_tokens {
                Some(_) => vec![work()?],
                None => threads.into_par_iter().map(|_| work()).collect::<Result<_>>()?,
            };
            let mut found = vec![Vec::new(); sequences.len()];
            for (batch, started) in started.into_iter().flatten() {
                let mut values = finish(started)?.into_iter();
                for &row in batch {
                    found[row] = values.by_ref().take(length(sequences[row])).collect();
                }
            }
            Ok(found)
        });
        if budget < usual {
            self.room.fetch_min(budget, Ordering::Relaxed);
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_keep_to_the_budget_unless_one_sequence_exceeds_it() {
        let sequences = [2, 12, 5, 3, 2].map(|length| &[0; 12][..length]);
        assert_eq!(batches(&sequences, 10), [&[1][..], &[2, 3, 0], &[4]]);
    }
}
