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

/// The largest of the lanes, or else their sum, in every lane.
#[inline(always)]
pub fn across_lanes<I: Isa>(isa: I, x: I::F32, is_largest: bool) -> I::F32 {
    #[inline(always)]
    fn join<I: Isa, const GAP: usize>(isa: I, x: I::F32, is_largest: bool) -> I::F32 {
        if GAP >= isa.f32().len() {
            return x;
        }
        let other = shuffle(isa, [x, x], |lane| lane ^ GAP);
        if is_largest { isa.f32().max(x, other) } else { isa.f32().add(x, other) }
    }

    let x = join::<I, 4>(isa, join::<I, 8>(isa, x, is_largest), is_largest);
    join::<I, 1>(isa, join::<I, 2>(isa, x, is_largest), is_largest)
}

/// Turns scores into weights that sum to 1. `rten_vecmath`'s joins its lanes one by one, which is
/// most of the time of a short row.
pub fn softmax(row: &mut [f32]) {
    struct Softmax<'a>(&'a mut [f32]);

    impl SimdOp for Softmax<'_> {
        type Output = ();

        #[inline(always)]
        fn eval<I: Isa>(self, isa: I) {
            let (ops, lanes) = (isa.f32(), isa.f32().len());
            let (whole, rest) = self.0.split_at_mut(self.0.len() / lanes * lanes);
            let (last, mask) = ops.load_pad(rest);
            let last = ops.select(last, ops.splat(f32::NEG_INFINITY), mask);
            let mut top = last;
            for part in whole.chunks_exact(lanes) {
                top = ops.max(top, ops.load(part));
            }
            let top = across_lanes(isa, top, true);
            let last = Exp::apply(isa, ops.sub(last, top));
            let mut total = last;
            for part in whole.chunks_exact_mut(lanes) {
                let weights = Exp::apply(isa, ops.sub(ops.load(part), top));
                total = ops.add(total, weights);
                ops.store(weights, part);
            }
            let factor = ops.div(ops.one(), across_lanes(isa, total, false));
            for part in whole.chunks_exact_mut(lanes) {
                ops.store(ops.mul(ops.load(part), factor), part);
            }
            // SAFETY: the mask is that of the values in `rest`.
            unsafe { ops.store_ptr_mask(ops.mul(last, factor), rest.as_mut_ptr(), mask) }
        }
    }

    Softmax(row).dispatch()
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
            across_lanes(isa, top, true).to_array()[0]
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

/// GELU to within 2e-4, which is far below the error of int8, in half the instructions.
pub struct RoughGelu;

impl SimdUnaryOp<f32> for RoughGelu {
    #[inline(always)]
    fn eval<I: Isa>(&self, isa: I, x: I::F32) -> I::F32 {
        // The minimax fit of (Φ(x) − ½) / x in x², such that Φ reaches 0 and 1 at ±4.
        const TERMS: [f32; 6] =
            [-1.588833e-6, 4.7764e-5, -8.121886e-4, 8.763698e-3, -6.455444e-2, 0.39787033];
        let ops = isa.f32();
        let near = ops.clamp(x, ops.splat(-4.0), ops.splat(4.0));
        let (square, mut sum) = (ops.mul(near, near), ops.splat(2.2588328e-8));
        for term in TERMS {
            sum = ops.mul_add(sum, square, ops.splat(term));
        }
        ops.mul(x, ops.mul_add(sum, near, ops.splat(0.5)))
    }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_close, noise};

    #[test]
    fn softmax_is_right_at_every_length_however_far_apart_the_scores() {
        for (length, spread) in (1..40).flat_map(|length| [(length, 3.0), (length, 300.0)]) {
            let mut row = Vec::from_iter(noise(1, length).iter().map(|x| (x - 2.0) * spread));
            let expected = textassay_core::softmax(&row);
            softmax(&mut row);
            assert_close(&row, &expected, 1e-6);
        }
    }

    #[test]
    fn the_rough_gelu_is_near_the_exact_one_far_out_too() {
        let values = Vec::from_iter((-600..=600).map(|x| x as f32 / 100.0).chain([-300.0, 300.0]));
        let exact = map(rten_vecmath::Gelu {}, &values, None);
        assert_close(&map(RoughGelu, &values, None), &exact, 2e-4);
    }
}
