//! The cache in a GPU's memory.
//!
//! A kernel reads one matrix, so the rows of a step's sequences are gathered into a new one whenever
//! they grow or come from several. That moves several times what attention itself reads.

use std::ops::Range;
use std::sync::Arc;

use burn::tensor::Tensor;

use super::{Rule, Step};
use crate::gpu::{Attention, Batch, Buffer};
use crate::ops::Asking;
use crate::ops::{Storage, indices, spans};

/// One sequence's rows of a matrix that it shares with others. Each ends with a key and a value.
#[derive(Clone)]
pub struct Memory {
    matrix: Arc<Tensor<2>>,
    rows: Range<usize>,
}

pub fn remember(step: &mut Step, slot: usize, x: Tensor<2>) {
    let matrix = Arc::new(x);
    let new = spans(step.lengths()).into_iter().map(|rows| Memory { matrix: matrix.clone(), rows });
    let old = step.sequences.iter_mut().map(|sequence| sequence.slots[slot].gpu.take());
    let parts = old.zip(new).map(|(old, new)| old.into_iter().chain([new]).collect()).collect();
    gather(step, slot, parts);
}

pub fn attend(step: &mut Step, slot: usize, x: Tensor<2>, rule: Rule) -> Tensor<2> {
    let parts = step.sequences.iter_mut().map(|one| Vec::from_iter(one.slots[slot].gpu.take()));
    let parts = parts.collect();
    let memory = gather(step, slot, parts);
    let keys = step.sequences.iter().flat_map(|sequence| &sequence.slots[slot].gpu);
    let sequences = spans(step.lengths()).into_iter().zip(keys).zip(&step.spans);
    let batch = Batch::new(sequences.map(|((queries, keys), positions)| Asking {
        queries,
        keys: keys.rows.clone(),
        position: positions.start,
    }));
    let Rule { width, heads, scale, causal, offsets } = rule;
    let (queries, memory) = (Buffer::of(x), Buffer::of(memory));
    let offsets = offsets.cloned().map(Buffer::of);
    let kernel =
        Attention { queries, memory, batch, width, heads, scale, causal, offsets, mask: None };
    let [mixed, _] = kernel.forward();
    mixed.into_tensor()
}

/// Leaves each sequence with its `parts` as one run of rows, and returns the matrix that has them all.
fn gather(step: &mut Step, slot: usize, parts: Vec<Vec<Memory>>) -> Tensor<2> {
    // The distinct matrices, and where each would begin if they were stacked.
    let (mut sources, mut stacked) = (Vec::<(&Arc<_>, usize)>::new(), 0);
    let mut runs = Vec::new();
    for Memory { matrix, rows } in parts.iter().flatten() {
        let known = sources.iter().find(|(source, _)| Arc::ptr_eq(source, matrix));
        let first = known.map_or(stacked, |&(_, first)| first);
        if known.is_none() {
            sources.push((matrix, first));
            stacked += matrix.dims()[0];
        }
        runs.push(first + rows.start..first + rows.end);
    }
    let is_lost = |(source, _): &&(&Arc<_>, _)| !Buffer::of(Tensor::clone(source)).is_sound();
    let (matrix, runs) = match sources[..] {
        [(matrix, _)] if runs.len() == parts.len() => (matrix.clone(), runs),
        // Stacking would hide that the device had no room for one. No kernel reads such a matrix.
        _ if let Some((lost, _)) = sources.iter().find(is_lost) => (Arc::clone(lost), runs),
        _ => {
            let all =
                Tensor::cat(sources.iter().map(|(source, _)| Tensor::clone(source)).collect(), 0);
            let rows = indices(runs.into_iter().flatten(), &all.device());
            let lengths = parts.iter().map(|parts| parts.iter().map(|part| part.rows.len()).sum());
            (Arc::new(Buffer::of(all.select(0, rows)).into_tensor()), spans(lengths))
        }
    };
    for (sequence, rows) in step.sequences.iter_mut().zip(runs) {
        sequence.slots[slot].gpu = Some(Memory { matrix: matrix.clone(), rows });
    }
    Tensor::clone(&matrix)
}
