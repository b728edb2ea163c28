//! Loops over rows, compiled for each instruction set and chosen at run time.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use rayon::prelude::*;
use rten_simd::ops::{BitOps, FloatOps, NumOps};
use rten_simd::{Isa, Simd, SimdOp, SimdUnaryOp};
use rten_vecmath::{Erf, Exp, SumSquare};

use super::view::View;

/// The values that one task of an element-wise loop takes.
pub const CHUNK: usize = 1 << 15;

/// The rows that one task of a row-wise loop takes.
pub const ROWS: usize = 32;

/// Runs `body` with the widest vectors of this CPU. Only inlined code gains, so the closure and
/// all that it calls must be `#[inline(always)]`.
pub fn vectorized<R>(body: impl FnOnce() -> R) -> R {
    struct Body<F>(F);

    impl<R, F: FnOnce() -> R> SimdOp for Body<F> {
        type Output = R;

        #[inline(always)]
        fn eval<I: Isa>(self, _: I) -> R {
            self.0()
        }
    }

    Body(body).dispatch()
}

/// The most lanes that a vector of f32 has.
pub const MOST_LANES: usize = 16;

/// The vector whose every lane is lane `source(lane)` of the two given ones laid end to end. It
/// compiles to a shuffle instruction or two.
#[inline(always)]
pub fn shuffle<I: Isa>(isa: I, [a, b]: [I::F32; 2], source: impl Fn(usize) -> usize) -> I::F32 {
    let (lanes, a, b) = (isa.f32().len(), a.to_array(), b.to_array());
    let mut out = [0.0; MOST_LANES];
    for lane in 0..lanes {
        let from = source(lane);
        out[lane] = if from < lanes { a.as_ref()[from] } else { b.as_ref()[from - lanes] };
    }
    isa.f32().load(&out)
}

/// The sum of `term(a[i], b[i])`, in many lanes at once.
#[inline(always)]
pub fn sum(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let mut lanes = [0.0; MOST_LANES];
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<MOST_LANES>(), b.as_chunks::<MOST_LANES>());
    for (a, b) in a.iter().zip(b) {
        for lane in 0..MOST_LANES {
            lanes[lane] += term(a[lane], b[lane]);
        }
    }
    a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).chain(lanes).sum()
}

/// The largest magnitude among `values`, whose count is a multiple of 64.
pub fn largest_magnitude(values: &[f32]) -> f32 {
    struct Largest<'a>(&'a [f32]);

    impl SimdOp for Largest<'_> {
        type Output = f32;

        #[inline(always)]
        fn eval<I: Isa>(self, isa: I) -> f32 {
            let ops = isa.f32();
            let mut tops = [ops.zero(); 4];
            for values in self.0.chunks_exact(4 * ops.len()) {
                for v in 0..4 {
                    tops[v] = ops.max(tops[v], ops.abs(ops.load(&values[v * ops.len()..])));
                }
            }
            let top = ops.max(ops.max(tops[0], tops[1]), ops.max(tops[2], tops[3]));
            // The bits of magnitudes sort as they do, and integers compare faster.
            f32::from_bits(top.to_array().into_iter().map(f32::to_bits).fold(0, u32::max))
        }
    }

    Largest(values).dispatch()
}

/// Adds `row` to `total`.
#[inline(always)]
pub fn add_to(total: &mut [f32], row: &[f32]) {
    total.iter_mut().zip(row).for_each(|(total, x)| *total += x);
}

/// The sum of the squares of `values`.
pub fn sum_of_squares(values: &[f32]) -> f64 {
    let part = |chunk| f64::from(SumSquare::new(chunk).dispatch());
    values.par_chunks(CHUNK).map(part).collect::<Vec<_>>().iter().sum()
}

/// The sum of each column.
pub fn column_sums(matrix: View) -> Vec<f32> {
    const STRIP: usize = 384;
    let mut sums = vec![0.0; matrix.columns];
    sums.par_chunks_mut(STRIP).enumerate().for_each(|(strip, sums)| {
        vectorized(
            #[inline(always)]
            || {
                for row in 0..matrix.rows {
                    add_to(sums, &matrix.row(row)[strip * STRIP..]);
                }
            },
        )
    });
    sums
}

/// `op` of each value, times the matching factor if there are any.
pub fn map(op: impl SimdUnaryOp<f32> + Sync, values: &[f32], factors: Option<&[f32]>) -> Vec<f32> {
    let mut mapped = Vec::with_capacity(values.len());
    let chunks = mapped.spare_capacity_mut()[..values.len()].par_chunks_mut(CHUNK);
    chunks.zip(values.par_chunks(CHUNK)).enumerate().for_each(|(index, (mapped, values))| {
        let mapped = op.map(values, mapped);
        if let Some(factors) = factors {
            mapped.iter_mut().zip(&factors[index * CHUNK..]).for_each(|(x, factor)| *x *= factor);
        }
    });
    // SAFETY: `op` has written every chunk.
    unsafe { mapped.set_len(values.len()) };
    mapped
}

/// The derivative of GELU: Φ(x) + x φ(x).
pub struct GeluSlope;

impl SimdUnaryOp<f32> for GeluSlope {
    #[inline(always)]
    fn eval<I: Isa>(&self, isa: I, x: I::F32) -> I::F32 {
        let ops = isa.f32();
        let half = ops.splat(0.5);
        let z = ops.mul(x, ops.splat(FRAC_1_SQRT_2));
        let bell = Exp::apply(isa, ops.sub(ops.zero(), ops.mul(z, z)));
        let below = ops.mul_add(Erf::apply(isa, z), half, half);
        ops.mul_add(ops.mul(z, ops.splat(FRAC_2_SQRT_PI / 2.0)), bell, below)
    }
}
