//! The key-value cache, and attention over it.
//!
//! Each sequence has its own, in the CPU's memory on every device. So sequences of any lengths
//! share a step without padding, and join or leave a batch without a copy.

use std::ops::Range;

use burn::tensor::Tensor;
use rayon::prelude::*;
use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use crate::ops::Dense;
use textassay_kernels::vector::vectorized;
use textassay_kernels::view::View;

/// The keys and values of one attention layer, each `[tokens, width]`.
#[derive(Clone, Default)]
struct Slot {
    keys: Vec<f32>,
    values: Vec<f32>,
}

/// Tokens, and what the model remembers of those that it has read.
pub struct Sequence {
    pub tokens: Vec<u32>,
    read: usize,
    slots: Vec<Slot>,
}

impl Sequence {
    /// Unread tokens, for a model with `slots` attention layers.
    pub fn new(tokens: &[u32], slots: usize) -> Self {
        Self { tokens: tokens.to_vec(), read: 0, slots: vec![Slot::default(); slots] }
    }

    /// Begins again with other tokens, and keeps what it remembers in all but the slots `forgotten`.
    pub fn restart(&mut self, tokens: &[u32], forgotten: impl Iterator<Item = usize>) {
        (self.tokens, self.read) = (tokens.to_vec(), 0);
        forgotten.for_each(|slot| self.slots[slot] = Slot::default());
    }
}

/// What is added to a score, given the head and the key's position minus the query's.
pub type Bias<'a> = &'a (dyn Fn(usize, isize) -> f32 + Sync);

/// How queries weigh keys.
#[derive(Clone, Copy)]
pub struct Rule<'a> {
    pub heads: usize,
    /// What each product of a query and a key is multiplied by.
    pub scale: f32,
    /// Whether later tokens are hidden.
    pub causal: bool,
    pub bias: Option<Bias<'a>>,
}

/// One pass over the unread tokens of some sequences, which are laid end to end as rows.
pub struct Step<'a> {
    sequences: &'a mut [Sequence],
    /// The positions that each sequence reads.
    spans: Vec<Range<usize>>,
}

impl<'a> Step<'a> {
    /// Every sequence must have a token to read.
    pub fn new(sequences: &'a mut [Sequence]) -> Self {
        let unread = |one: &mut Sequence| {
            std::mem::replace(&mut one.read, one.tokens.len())..one.tokens.len()
        };
        Self { spans: sequences.iter_mut().map(unread).collect(), sequences }
    }

    /// The sequence and the position of each row.
    fn rows(&self) -> impl Iterator<Item = (&Sequence, usize)> {
        let pairs = self.sequences.iter().zip(&self.spans);
        pairs.flat_map(|(sequence, span)| span.clone().map(move |position| (sequence, position)))
    }

    pub fn tokens(&self) -> Vec<usize> {
        self.rows().map(|(sequence, position)| sequence.tokens[position] as usize).collect()
    }

    pub fn positions(&self) -> Vec<usize> {
        self.rows().map(|(_, position)| position).collect()
    }

    /// The rows of each sequence.
    pub fn rows_of_each(&self) -> Vec<Range<usize>> {
        let rows = self.spans.iter().scan(0, |end, span| {
            *end += span.len();
            Some(*end - span.len()..*end)
        });
        rows.collect()
    }

    /// The last row of each sequence.
    pub fn lasts(&self) -> Vec<usize> {
        self.rows_of_each().into_iter().map(|rows| rows.end - 1).collect()
    }

    /// Adds each row's key and value to its sequence's `slot`.
    pub fn remember(&mut self, slot: usize, keys: View, values: View) {
        let rows = self.rows_of_each();
        self.sequences.par_iter_mut().zip(rows).with_min_len(8).for_each(|(sequence, rows)| {
            let slot = &mut sequence.slots[slot];
            slot.keys.reserve(rows.len() * keys.columns);
            slot.values.reserve(rows.len() * values.columns);
            for row in rows {
                slot.keys.extend_from_slice(keys.row(row));
                slot.values.extend_from_slice(values.row(row));
            }
        });
    }

    /// What each row's query finds in its sequence's `slot`: `[rows, width]`, on the CPU.
    pub fn attend(&self, slot: usize, queries: View, rule: Rule) -> Tensor<2> {
        let rows: Vec<_> = self.rows().enumerate().collect();
        let mut mixed = vec![0.0; rows.len() * queries.columns];
        mixed.par_chunks_mut(queries.columns).zip(rows).for_each_init(
            Vec::new,
            |scores, (mixed, (row, (sequence, position)))| {
                vectorized(
                    #[inline(always)]
                    || mix(queries.row(row), position, &sequence.slots[slot], rule, scores, mixed),
                );
            },
        );
        Dense::new(mixed, queries.columns).into_tensor()
    }
}

/// Attention for one query. Keys and values are each read once, in the order they are stored.
#[inline(always)]
fn mix(query: &[f32], at: usize, slot: &Slot, rule: Rule, scores: &mut Vec<f32>, out: &mut [f32]) {
    let (width, size) = (query.len(), query.len() / rule.heads);
    let seen = if rule.causal { at + 1 } else { slot.keys.len() / width };
    scores.resize(rule.heads * seen, 0.0);
    for (place, key) in slot.keys.chunks_exact(width).take(seen).enumerate() {
        for (head, (query, key)) in query.chunks(size).zip(key.chunks(size)).enumerate() {
            let bias = rule.bias.map_or(0.0, |bias| bias(head, place as isize - at as isize));
            scores[head * seen + place] = dot(query, key) * rule.scale + bias;
        }
    }
    for scores in scores.chunks_mut(seen) {
        Softmax::new_mut(scores).dispatch();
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
