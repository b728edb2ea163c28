//! One row from the rows of each sequence.

use std::ops::Range;

use burn::tensor::{IndexingUpdateOp, Tensor};
use textassay_kernels::vector::add_to;

use super::{Dense, Kernels, indices};

/// How rows are joined.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pool {
    Sum,
    /// A sum whose weights are `first`, `first + 1` and so on.
    Rising {
        first: usize,
    },
    Max,
}

/// `[spans, width]`. No span may be empty. It has no backward pass.
pub fn pool(x: Tensor<2>, spans: &[Range<usize>], kind: Pool, kernels: Kernels) -> Tensor<2> {
    match kernels {
        #[cfg(feature = "gpu")]
        Kernels::Gpu(_) => super::on_gpu::pool(x, spans, kind),
        _ => on_cpu(&Dense::of(x), spans, kind).into_tensor(),
    }
}

/// The mean of each of `spans`, which lie end to end and cover `x`.
pub fn means(x: Tensor<2>, spans: &[Range<usize>], kernels: Kernels) -> Tensor<2> {
    let device = x.device().without_autodiff();
    let sums = if x.is_tracked() {
        let owners = spans.iter().enumerate().flat_map(|(at, span)| span.clone().map(move |_| at));
        let zeros = Tensor::zeros([spans.len(), x.dims()[1]], &device);
        zeros.select_assign(0, indices(owners, &device), x, IndexingUpdateOp::Add)
    } else {
        pool(x, spans, Pool::Sum, kernels)
    };
    let lengths = Dense::new(spans.iter().map(|span| span.len() as f32).collect(), 1);
    sums / lengths.into_tensor().to_device(&device)
}

fn on_cpu(x: &Dense, spans: &[Range<usize>], kind: Pool) -> Dense {
    let start = if kind == Pool::Max { f32::MIN } else { 0.0 };
    let (rows, mut values) = (x.view(), vec![start; spans.len() * x.columns()]);
    for (result, span) in values.chunks_mut(x.columns()).zip(spans) {
        for (place, row) in span.clone().map(|row| rows.row(row)).enumerate() {
            match kind {
                Pool::Sum => add_to(result, row),
                Pool::Rising { first } => {
                    let weight = (first + place) as f32;
                    result.iter_mut().zip(row).for_each(|(sum, x)| *sum += weight * x);
                }
                Pool::Max => result.iter_mut().zip(row).for_each(|(most, &x)| *most = most.max(x)),
            }
        }
    }
    Dense::new(values, x.columns())
}
