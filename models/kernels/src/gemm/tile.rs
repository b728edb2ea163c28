//! The part of a product that fits in the registers.

use std::array::from_fn;

use rten_simd::ops::{BitOps, NumOps, ToFloat};
use rten_simd::{Isa, Simd, SimdUnaryOp};
use rten_vecmath::Gelu;

use super::{Line, PANEL, TILE, Task};
use crate::vector::RoughGelu;

/// A stretch of one panel.
pub struct Block<'a> {
    pub lines: &'a [Line],
    /// The depth at which the lines start.
    pub depth: usize,
    /// What the sums start from, unless earlier blocks have left them in the output.
    pub start: Option<&'a Line>,
    /// The factors and the bias for integer sums that end here.
    pub scales: Option<&'a [Line; 2]>,
    pub gelu: bool,
}

impl Task<'_> {
    /// Computes `TILE` rows by `VECTORS` vectors, and returns how many columns that is.
    #[inline(always)]
    pub(super) fn tile<I: Isa, const VECTORS: usize>(
        &mut self,
        isa: I,
        step: impl Fn(I::F32, I::F32, I::F32) -> I::F32,
        block: &Block,
        row: usize,
        column: usize,
    ) -> usize {
        let ops = isa.f32();
        let (lanes, offset) = (ops.len(), column % PANEL);
        let span = VECTORS * lanes;
        assert!(offset + span <= PANEL);
        let (height, width) =
            (TILE.min(self.out.rows() - row), span.min(self.out.columns() - column));
        // Past the last row, a tile repeats it.
        let mut left = [std::ptr::null(); TILE];
        for (r, left) in left.iter_mut().enumerate() {
            let values = self.left.row(self.corner.0 + row + r.min(height - 1));
            *left = values[block.depth..][..block.lines.len()].as_ptr();
        }
        let mut masks = [ops.first_n_mask(lanes); VECTORS];
        for (v, mask) in masks.iter_mut().enumerate().filter(|_| width < span) {
            *mask = ops.first_n_mask(width.saturating_sub(v * lanes).min(lanes));
        }
        let mut scratch = std::mem::MaybeUninit::<[Line; TILE]>::uninit();
        let scratch: [*mut f32; TILE] =
            from_fn(|r| scratch.as_mut_ptr().cast::<Line>().wrapping_add(r).cast());

        // SAFETY: `left` has a value for each line, and `offset + span` lies within a line. The
        // output has `height` rows of `width` values here, which an earlier block has written if
        // there is no start. Of `scratch`, only what has been written is read.
        unsafe {
            let starts = match block.start {
                Some(start) => [start.0.as_ptr().add(offset); TILE],
                None => {
                    for (r, scratch) in scratch.into_iter().enumerate() {
                        let earlier = self.out.at(row + r.min(height - 1), column);
                        for v in 0..VECTORS {
                            let x = ops.load_ptr_mask(earlier.wrapping_add(v * lanes), masks[v]);
                            ops.store_ptr(x, scratch.add(v * lanes));
                        }
                    }
                    from_fn(|r| scratch[r].cast_const())
                }
            };
            accumulate::<I, VECTORS>(isa, step, left, (block.lines, offset), starts, scratch);
            for (r, scratch) in scratch.into_iter().enumerate().take(height) {
                let scale = self.scales.map_or(1.0, |scales| scales.rows[self.corner.0 + row + r]);
                for v in 0..VECTORS {
                    let mut x = ops.load_ptr(scratch.add(v * lanes));
                    if let Some([factors, bias]) = block.scales {
                        let factor = ops.load_ptr(factors.0.as_ptr().add(offset + v * lanes));
                        let bias = ops.load_ptr(bias.0.as_ptr().add(offset + v * lanes));
                        x = isa.i32().to_float(x.reinterpret_cast());
                        x = ops.mul_add(x, ops.mul(factor, ops.splat(scale)), bias);
                    }
                    if block.gelu && block.scales.is_some() {
                        x = RoughGelu.eval(isa, x);
                    } else if block.gelu {
                        x = Gelu {}.eval(isa, x);
                    }
                    let out = self.out.at(row + r, column + v * lanes);
                    if width == span {
                        ops.store_ptr(x, out);
                    } else {
                        ops.store_ptr_mask(x, out, masks[v]);
                    }
                }
            }
        }
        span
    }
}

/// The innermost loop. Anything more in here makes the compiler spill the sums from registers.
///
/// # Safety
/// `left` must have a value for each line. Each line from `offset`, and each of `starts` and
/// `ends`, must have `VECTORS` vectors.
#[inline(always)]
unsafe fn accumulate<I: Isa, const VECTORS: usize>(
    isa: I,
    step: impl Fn(I::F32, I::F32, I::F32) -> I::F32,
    left: [*const f32; TILE],
    (lines, offset): (&[Line], usize),
    starts: [*const f32; TILE],
    ends: [*mut f32; TILE],
) {
    let ops = isa.f32();
    let mut sums = [[ops.zero(); VECTORS]; TILE];
    // SAFETY: the caller's promise.
    unsafe {
        for r in 0..TILE {
            for v in 0..VECTORS {
                sums[r][v] = ops.load_ptr(starts[r].add(v * ops.len()));
            }
        }
        for (k, line) in lines.iter().enumerate() {
            let mut right = [ops.zero(); VECTORS];
            for v in 0..VECTORS {
                right[v] = ops.load_ptr(line.0.as_ptr().add(offset + v * ops.len()));
            }
            for r in 0..TILE {
                let left = ops.splat(*left[r].add(k));
                for v in 0..VECTORS {
                    sums[r][v] = step(left, right[v], sums[r][v]);
                }
            }
        }
        for r in 0..TILE {
            for v in 0..VECTORS {
                ops.store_ptr(sums[r][v], ends[r].add(v * ops.len()));
            }
        }
    }
}
