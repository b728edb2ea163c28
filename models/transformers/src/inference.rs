//! Logits for many sequences.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use textassay_core::{Matrix, Result};

use crate::batches::{batches, pick};
use crate::memory::shrinking;
use crate::model::{Classifier, Encoder, Pass};
use crate::ops::Kernels;

/// A CPU's batch is just large enough to hide reading the weights, and so stays near the cache.
pub fn batch_tokens(kernels: Kernels) -> usize {
    match kernels {
        Kernels::Int8 => 288,
        Kernels::Fused | Kernels::Packed => 576,
        Kernels::Plain(_) => 16_384,
    }
}

/// One row of logits for each sequence, without dropout or gradient.
pub fn logits(model: &Classifier, sequences: &[&[u32]], kernels: Kernels) -> Result<Matrix> {
    let forward = |batch: &[&[u32]]| model.forward(batch, &mut Pass::inference(kernels));
    in_batches(&model.encoder, sequences, kernels, model.classes(), forward, |logits| {
        Ok(logits.try_into_vec_as()?)
    })
}

/// A row of `columns` numbers for each sequence. `start` sets a batch going, and `finish` waits for
/// its rows.
pub fn in_batches<T: Send>(
    encoder: &Encoder,
    sequences: &[&[u32]],
    kernels: Kernels,
    columns: usize,
    start: impl Fn(&[&[u32]]) -> T + Sync,
    finish: impl Fn(T) -> Result<Vec<f32>>,
) -> Result<Matrix> {
    let usual = batch_tokens(kernels).min(encoder.room.load(Ordering::Relaxed));
    let mut budget = usual;
    let found = shrinking(encoder, sequences, &mut budget, |budget| {
        let (batches, next) = (batches(sequences, budget, kernels), AtomicUsize::new(0));
        let work = || -> Result<Vec<_>> {
            std::iter::from_fn(|| batches.get(next.fetch_add(1, Ordering::Relaxed)))
                .map(|batch| {
                    encoder.cancel.check().map(|()| (batch, start(&pick(sequences, batch))))
                })
                .collect()
        };
        // A GPU is sent every batch before the first answer is waited for. On the CPU each thread
        // takes whole batches, and helps with the others' once there are none left.
        let threads = 0..rayon::current_num_threads();
        let started = match kernels.is_plain() {
            true => vec![work()?],
            false => threads.into_par_iter().map(|_| work()).collect::<Result<_>>()?,
        };
        let mut found = Matrix::zeros(sequences.len(), columns);
        for (batch, started) in started.into_iter().flatten() {
            let values = finish(started)?;
            for (&row, values) in batch.iter().zip(values.chunks(columns)) {
                found.row_mut(row).copy_from_slice(values);
            }
        }
        Ok(found)
    });
    if budget < usual {
        encoder.room.fetch_min(budget, Ordering::Relaxed);
    }
    found
}
