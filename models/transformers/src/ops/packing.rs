//! Where each sequence of a batch lies among its tokens.

use std::ops::Range;
use std::sync::Arc;

use burn::tensor::{Device, Int, Tensor, TensorData};

#[cfg(feature = "gpu")]
use crate::gpu::{Asking, Batch};

/// The tokens whose states are wanted from a layer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Keep {
    /// All of them.
    All,
    /// The first of each sequence.
    First,
}

/// Sequences laid end to end, with no padding between them.
pub struct Packing {
    /// The tokens of each sequence.
    pub spans: Arc<[Range<usize>]>,
    /// The row of each sequence's first token.
    pub firsts: Tensor<1, Int>,
    /// The same as a GPU's attention takes it, for each [`Keep`].
    #[cfg(feature = "gpu")]
    batches: Option<[Arc<Batch>; 2]>,
}

impl Packing {
    /// There must be a sequence, and none may be empty.
    pub fn new(lengths: impl Iterator<Item = usize>, device: &Device) -> Self {
        let spans: Arc<[_]> = spans(lengths).into();
        #[cfg(feature = "gpu")]
        let batch = |keep| {
            Batch::new(spans.iter().map(|span| {
                let end = if keep == Keep::First { span.start + 1 } else { span.end };
                Asking { queries: span.start..end, keys: span.clone(), position: 0 }
            }))
        };
        Self {
            firsts: indices(spans.iter().map(|span| span.start), device),
            #[cfg(feature = "gpu")]
            batches: (*device != Device::flex()).then(|| [Keep::All, Keep::First].map(batch)),
            spans,
        }
    }

    #[cfg(feature = "gpu")]
    pub(super) fn on_gpu(&self, keep: Keep) -> Option<Arc<Batch>> {
        self.batches.as_ref().map(|batches| batches[keep as usize].clone())
    }
}

/// The rows of runs of these `lengths` that lie end to end.
pub fn spans(lengths: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    let spans = lengths.scan(0, |end, length| {
        *end += length;
        Some(*end - length..*end)
    });
    spans.collect()
}

pub fn indices(values: impl Iterator<Item = usize>, device: &Device) -> Tensor<1, Int> {
    let values: Vec<_> = values.map(|x| x as i32).collect();
    let count = values.len();
    Tensor::from_data(TensorData::new(values, [count]), device)
}
