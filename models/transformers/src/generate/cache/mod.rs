//! The key-value cache, and attention over it.
//!
//! Each sequence has its own, on the model's device. So sequences of any lengths share a step
//! without padding, and join or leave a batch freely.

mod cpu;
#[cfg(feature = "gpu")]
mod gpu;

use std::ops::Range;

use burn::tensor::Tensor;

use crate::ops::{Dense, Kernels, spans};

/// The keys and values of one attention layer, in the form of whichever device has them.
#[derive(Clone, Default)]
struct Slot {
    cpu: cpu::Memory,
    #[cfg(feature = "gpu")]
    gpu: Option<gpu::Memory>,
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

/// How queries weigh keys.
#[derive(Clone, Copy)]
pub struct Rule<'a> {
    /// The length of a query, with all its heads.
    pub width: usize,
    pub heads: usize,
    /// What each product of a query and a key is multiplied by.
    pub scale: f32,
    /// Whether later tokens are hidden.
    pub causal: bool,
    /// For each head, what a score gains by its key's offset from the query, with 0 in the middle.
    pub offsets: Option<&'a Tensor<2>>,
}

/// One pass over the unread tokens of some sequences, which are laid end to end as rows.
pub struct Step<'a> {
    sequences: &'a mut [Sequence],
    /// The positions that each sequence reads.
    spans: Vec<Range<usize>>,
    kernels: Kernels,
}

impl<'a> Step<'a> {
    /// Every sequence must have a token to read.
    pub fn new(sequences: &'a mut [Sequence], kernels: Kernels) -> Self {
        let unread = |one: &mut Sequence| {
            std::mem::replace(&mut one.read, one.tokens.len())..one.tokens.len()
        };
        Self { spans: sequences.iter_mut().map(unread).collect(), sequences, kernels }
    }

    /// The sequence and the position of each row.
    fn rows(&self) -> impl Iterator<Item = (&Sequence, usize)> {
        let pairs = self.sequences.iter().zip(&self.spans);
        pairs.flat_map(|(sequence, span)| span.clone().map(move |position| (sequence, position)))
    }

    pub fn tokens(&self) -> impl Iterator<Item = usize> {
        self.rows().map(|(sequence, position)| sequence.tokens[position] as usize)
    }

    pub fn positions(&self) -> impl Iterator<Item = usize> {
        self.rows().map(|(_, position)| position)
    }

    /// How many rows each sequence has.
    pub fn lengths(&self) -> impl Iterator<Item = usize> {
        self.spans.iter().map(Range::len)
    }

    /// The last row of each sequence.
    pub fn lasts(&self) -> Vec<usize> {
        spans(self.lengths()).into_iter().map(|rows| rows.end - 1).collect()
    }

    /// Adds the key and the value that each row of `x` ends with to its sequence's `slot`.
    pub fn remember(&mut self, slot: usize, x: Tensor<2>, width: usize) {
        match self.kernels {
            #[cfg(feature = "gpu")]
            Kernels::Gpu(_) => gpu::remember(self, slot, x),
            _ => cpu::remember(self, slot, Dense::of(x).view(), width),
        }
    }

    /// What the query that each row of `x` begins with finds in its sequence's `slot`.
    pub fn attend(&mut self, slot: usize, x: Tensor<2>, rule: Rule) -> Tensor<2> {
        match self.kernels {
            #[cfg(feature = "gpu")]
            Kernels::Gpu(_) => gpu::attend(self, slot, x, rule),
            _ => cpu::attend(self, slot, Dense::of(x).view(), rule).into_tensor(),
        }
    }
}
