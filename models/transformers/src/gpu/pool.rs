//! One row from many.

use std::ops::Range;

use burn::tensor::DType;
use cubecl::prelude::*;

use super::Buffer;
use super::elementwise::keeping_nan;
use crate::ops::Pool;

/// The rows that one thread sums in the first stage of [`column_sums`].
const RUN: usize = 32;

/// A row in f32 for each of `spans`, of which none is empty.
pub fn pool(x: &Buffer, spans: &[Range<usize>], kind: Pool) -> Buffer {
    let table = x.table(spans.iter().map(|span| [span.start, span.end]));
    launch(x, Some(&table), spans.len(), kind)
}

/// `[1, columns]`, in f32.
pub fn column_sums(x: &Buffer) -> Buffer {
    let runs = launch(x, None, x.rows().div_ceil(RUN), Pool::Sum);
    if runs.rows() == 1 { runs } else { launch(&runs, None, 1, Pool::Sum) }
}

/// Without `spans`, the rows are shared equally among the `count` results.
fn launch(x: &Buffer, spans: Option<&Buffer>, count: usize, kind: Pool) -> Buffer {
    let (out, size) = (x.blank([count, x.columns()], DType::F32), x.vector_size(x.columns()));
    let (first_weight, rise) = match kind {
        Pool::Rising { first } => (first as f32, 1.0),
        Pool::Sum | Pool::Max => (1.0, 0.0),
    };
    let (grid, block) = x.threads(out.len() / size);
    pool_rows::launch(
        x.client(),
        grid,
        block,
        size,
        x.arg(),
        spans.map(Buffer::arg).into(),
        out.arg(),
        x.rows(),
        x.columns() / size,
        count,
        first_weight,
        rise,
        kind == Pool::Max,
        x.element(),
    );
    out
}

#[cube(launch)]
fn pool_rows<F: Float, N: Size>(
    x: &[Vector<F, N>],
    spans: ComptimeOption<&[u32]>,
    out: &mut [Vector<f32, N>],
    rows: usize,
    columns: usize,
    count: usize,
    first_weight: f32,
    rise: f32,
    #[comptime] is_max: bool,
    #[define(F)] _type: ElemType,
) {
    let span = ABSOLUTE_POS / columns;
    let column = ABSOLUTE_POS % columns;
    if span < count {
        let run = rows.div_ceil(count);
        let mut start = span * run;
        let mut end = (start + run).min(rows);
        #[comptime]
        if let ComptimeOption::Some(spans) = spans {
            start = spans[2 * span] as usize;
            end = spans[2 * span + 1] as usize;
        }
        let mut weight = first_weight;
        let mut result = Vector::<f32, N>::new(comptime![if is_max { f32::MIN } else { 0.0 }]);
        for row in start..end {
            let value = Vector::<f32, N>::cast_from(x[row * columns + column]);
            if is_max {
                #[unroll]
                for lane in 0..N::value() {
                    let (most, x) = (result.extract(lane), value.extract(lane));
                    result.insert(lane, keeping_nan(most, keeping_nan(x, most.max(x))));
                }
            } else {
                result += value * Vector::new(weight);
                weight += rise;
            }
        }
        out[ABSOLUTE_POS] = result;
    }
}
