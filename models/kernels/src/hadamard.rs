//! A fast rotation that spreads each value of a row over its neighbours.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

use super::dropout::mix;
use super::vector::shuffle;

/// The values that are rotated together. The last block of a row may be half as long.
pub const BLOCK: usize = 256;

/// Fixed, patternless signs. Without them the rotation would gather a row's mean into one value.
const SIGNS: [f32; BLOCK] = {
    let (mut signs, mut index) = ([0.0; BLOCK], 0);
    while index < BLOCK {
        signs[index] = if mix(index as u32) >> 31 == 0 { 1.0 } else { -1.0 };
        index += 1;
    }
    signs
};

/// The length of a row once it is padded and rotated.
pub fn rotated_length(length: usize) -> usize {
    length.next_multiple_of(BLOCK / 2)
}

/// Writes the orthonormal Hadamard transform of each block of `row`, after [`SIGNS`].
pub fn rotate(row: &[f32], out: &mut [f32]) {
    Rotation { row, out }.dispatch()
}

struct Rotation<'a> {
    row: &'a [f32],
    out: &'a mut [f32],
}

impl SimdOp for Rotation<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let (blocks, rest) = self.out.as_chunks_mut::<BLOCK>();
        for (values, out) in self.row.chunks(BLOCK).zip(&mut *blocks) {
            transform(isa, values, out);
        }
        if let Some(out) = rest.first_chunk_mut::<{ BLOCK / 2 }>() {
            transform(isa, &self.row[blocks.len() * BLOCK..], out);
        }
    }
}

/// One butterfly for each bit of the position: the low bits lie within a vector, the rest across.
#[inline(always)]
fn transform<I: Isa, const N: usize>(isa: I, values: &[f32], out: &mut [f32; N]) {
    let ops = isa.f32();
    let (lanes, scale) = (ops.len(), ops.splat((N as f32).sqrt().recip()));
    let mut padded;
    let values = match values.first_chunk::<N>() {
        Some(values) => values,
        None => {
            padded = [0.0; N];
            padded[..values.len()].copy_from_slice(values);
            &padded
        }
    };
    for vector in 0..N / lanes {
        let at = vector * lanes;
        let x = ops.mul(ops.load(&values[at..]), ops.mul(ops.load(&SIGNS[at..]), scale));
        let x = within::<I, 2>(isa, within::<I, 1>(isa, x));
        ops.store(within::<I, 8>(isa, within::<I, 4>(isa, x)), &mut out[at..]);
    }
    for stage in 0..(N / lanes).ilog2() {
        for pair in 0..N / lanes / 2 {
            let low = (pair + (pair >> stage << stage)) * lanes;
            let high = low + (lanes << stage);
            let (a, b) = (ops.load(&out[low..]), ops.load(&out[high..]));
            ops.store(ops.add(a, b), &mut out[low..]);
            ops.store(ops.sub(a, b), &mut out[high..]);
        }
    }
}

/// The butterfly between lanes that are `GAP` apart, if a vector has such lanes.
#[inline(always)]
fn within<I: Isa, const GAP: usize>(isa: I, x: I::F32) -> I::F32 {
    let ops = isa.f32();
    if GAP >= ops.len() {
        return x;
    }
    let side = |lane: usize| if lane & GAP == 0 { lane } else { lane + ops.len() };
    let signs = shuffle(isa, [ops.one(), ops.splat(-1.0)], side);
    ops.mul_add(x, signs, shuffle(isa, [x, x], |lane| lane ^ GAP))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_close, noise};

    #[test]
    fn it_is_the_hadamard_matrix_whatever_the_vector_width() {
        let row = noise(0, 300);
        let block = |values: &[f32], size: usize| -> Vec<f32> {
            let entry = |i: usize, j: usize| (-1f32).powi((i & j).count_ones() as i32) * SIGNS[j];
            let output = |i| values.iter().enumerate().map(|(j, x)| x * entry(i, j)).sum::<f32>();
            (0..size).map(|i| output(i) / (size as f32).sqrt()).collect()
        };
        let expected = [block(&row[..256], 256), block(&row[256..], 128)].concat();
        let mut out = vec![0.0; rotated_length(row.len())];
        rotate(&row, &mut out);
        assert_close(&out, &expected, 1e-5);
        Rotation { row: &row, out: &mut out }.eval(rten_simd::isa::GenericIsa::new());
        assert_close(&out, &expected, 1e-5);
    }
}
