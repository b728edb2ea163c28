//! Where each sequence of a batch lies among its tokens.

use std::ops::Range;
use std::sync::Arc;

use burn::tensor::{Device, Int, Tensor, TensorData};

pub use textassay_kernels::attention::Asking;

/// The tokens whose states are wanted from a layer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Keep {
    /// All of them.
    All,
    /// The first of each sequence.
    First,
    /// The last of each.
    Last,
}

/// Sequences laid end to end with no padding between them, and which of their tokens ask.
pub struct Packing {
    pub sequences: Arc<[Asking]>,
    /// The rows that ask, unless all do.
    kept: Option<Tensor<1, Int>>,
    /// The same as a GPU's attention takes it.
    #[cfg(feature = "gpu")]
    pub(super) on_gpu: Arc<crate::gpu::Batch>,
}

impl Packing {
    /// Sequences that attend to themselves. There must be one, and none may be empty.
    pub fn new(lengths: impl Iterator<Item = usize>, keep: Keep, device: &Device) -> Self {
        let sequence = |keys: Range<usize>| {
            let queries = match keep {
                Keep::All => keys.clone(),
                Keep::First => keys.start..keys.start + 1,
                Keep::Last => keys.end - 1..keys.end,
            };
            Asking { position: queries.start - keys.start, queries, keys }
        };
        let all = Self::of(spans(lengths).into_iter().map(sequence).collect());
        let rows = all.sequences.iter().map(|sequence| sequence.queries.start);
        Self { kept: (keep != Keep::All).then(|| indices(rows, device)), ..all }
    }

    /// Any sequences in which every row asks.
    pub fn of(sequences: Arc<[Asking]>) -> Self {
        Self {
            kept: None,
            #[cfg(feature = "gpu")]
            on_gpu: crate::gpu::Batch::new(sequences.iter().cloned()),
            sequences,
        }
    }

    /// Whether only one token of each sequence asks.
    pub fn keeps_one(&self) -> bool {
        self.kept.is_some()
    }

    /// The rows of `x` that ask.
    pub fn kept(&self, x: Tensor<2>) -> Tensor<2> {
        self.kept.iter().fold(x, |x, rows| x.select(0, rows.clone()))
    }

    /// The same for queries that are only those rows.
    pub fn among_kept(&self) -> Self {
        let rows = spans(self.sequences.iter().map(|sequence| sequence.queries.len()));
        Self::of(
            self.sequences
                .iter()
                .zip(rows)
                .map(|(it, queries)| Asking { queries, ..it.clone() })
                .collect(),
        )
    }

    /// The most keys that a sequence has.
    pub fn longest(&self) -> usize {
        self.sequences.iter().map(|sequence| sequence.keys.len()).max().unwrap_or(1)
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
