//! The cache in the CPU's memory.

use rayon::prelude::*;
use textassay_kernels::vector::{softmax, vectorized};
use textassay_kernels::view::View;

use super::{Rule, Step};
use crate::ops::{Dense, spans};

/// One sequence's keys and values in one layer, each `[tokens, width]`.
#[derive(Clone, Default)]
pub struct Memory {
    keys: Vec<f32>,
    values: Vec<f32>,
}

pub fn remember(step: &mut Step, slot: usize, x: View, width: usize) {
    let rows = spans(step.lengths());
    step.sequences.par_iter_mut().zip(rows).with_min_len(8).for_each(|(sequence, rows)| {
        let memory = &mut sequence.slots[slot].cpu;
        memory.keys.reserve(rows.len() * width);
        memory.values.reserve(rows.len() * width);
        for row in rows {
            let (key, value) = x.row(row)[x.columns - 2 * width..].split_at(width);
            memory.keys.extend_from_slice(key);
            memory.values.extend_from_slice(value);
        }
    });
}

pub fn attend(step: &Step, slot: usize, x: View, rule: Rule) -> Dense {
    let offsets = rule.offsets.cloned().map(Dense::of);
    let offsets = offsets.as_ref().map(Dense::view);
    let rows: Vec<_> = step.rows().enumerate().collect();
    let mut mixed = vec![0.0; rows.len() * rule.width];
    mixed.par_chunks_mut(rule.width).zip(rows).for_each_init(
        Vec::new,
        |scores, (mixed, (row, (sequence, position)))| {
            let (query, memory) = (&x.row(row)[..rule.width], &sequence.slots[slot].cpu);
            vectorized(
                #[inline(always)]
                || mix(query, position, memory, (rule, offsets), scores, mixed),
            );
        },
    );
    Dense::new(mixed, rule.width)
}

/// Attention for one query. Keys and values are each read once, in the order they are stored.
#[inline(always)]
fn mix(
    query: &[f32],
    at: usize,
    slot: &Memory,
    (rule, offsets): (Rule, Option<View>),
    scores: &mut Vec<f32>,
    out: &mut [f32],
) {
    let (width, size) = (query.len(), query.len() / rule.heads);
    let seen = if rule.causal { at + 1 } else { slot.keys.len() / width };
    scores.resize(rule.heads * seen, 0.0);
    for (place, key) in slot.keys.chunks_exact(width).take(seen).enumerate() {
        for (head, (query, key)) in query.chunks(size).zip(key.chunks(size)).enumerate() {
            let bias = offsets.map_or(0.0, |x| x.row(head)[x.columns / 2 + place - at]);
            scores[head * seen + place] = dot(query, key) * rule.scale + bias;
        }
    }
    for scores in scores.chunks_mut(seen) {
        softmax(scores);
    }
    for (place, value) in slot.values.chunks_exact(width).take(seen).enumerate() {
        for (head, (out, value)) in out.chunks_mut(size).zip(value.chunks(size)).enumerate() {
            let weight = scores[head * seen + place];
            out.iter_mut().zip(value).for_each(|(out, value)| *out += weight * value);
        }
    }
}

/// A head is short, so it pays to keep few lanes and to add them up as a tree.
#[inline(always)]
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        lanes = std::array::from_fn(|lane| lanes[lane] + a[lane] * b[lane]);
    }
    let half: [f32; 4] = std::array::from_fn(|lane| lanes[lane] + lanes[lane + 4]);
    let rest: f32 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    (half[0] + half[2]) + (half[1] + half[3]) + rest
}
