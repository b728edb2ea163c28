//! The product for any device and shape, in true f32.

use cubecl::prelude::*;

use super::{Form, Sizes};
use crate::gpu::elementwise::{activated, rounded};

/// The side of a block's square of results, and of a thread's.
pub const SIDE: usize = 64;
const OWN: usize = 4;
pub const THREADS: usize = (SIDE / OWN) * (SIDE / OWN);
/// The length of the lines that are staged at once.
const DEPTH: usize = 16;
/// The padding spreads a staged line over the banks of shared memory.
const STRIDE: usize = SIDE + 4;

/// Copies `[DEPTH, SIDE]` values from `depth` on, with zeros past the matrix's edges.
#[cube]
fn stage<F: Float>(
    matrix: &[F],
    staged: &mut Shared<[f32]>,
    first_line: usize,
    first_place: usize,
    lines: usize,
    depth: usize,
    #[comptime] is_columns: bool,
) {
    #[unroll]
    for turn in 0..DEPTH * SIDE / THREADS {
        // Neighbouring threads read neighbouring values.
        let at = turn * THREADS + UNIT_POS as usize;
        let line = if is_columns { at % SIDE } else { at / DEPTH };
        let place = if is_columns { at / SIDE } else { at % DEPTH };
        let mut value = f32::new(0.0f32);
        if first_line + line < lines && first_place + place < depth {
            let index = if is_columns {
                (first_place + place) * lines + first_line + line
            } else {
                (first_line + line) * depth + first_place + place
            };
            value = f32::cast_from(matrix[index]);
        }
        staged[place * STRIDE + line] = value;
    }
}

#[cube(launch_unchecked)]
pub(super) fn scalar_product<F: Float, O: Float>(
    left: &[F],
    right: &[F],
    bias: ComptimeOption<&[f32]>,
    out: &mut [O],
    sizes: &Sizes,
    #[comptime] form: Form,
    #[define(F, O)] _types: [ElemType; 2],
) {
    let top = CUBE_POS_Y as usize * SIDE;
    let first = CUBE_POS_X as usize * SIDE;
    let own_top = UNIT_POS as usize / (SIDE / OWN) * OWN;
    let own_first = UNIT_POS as usize % (SIDE / OWN) * OWN;
    let mut lefts = Shared::<[f32]>::new_aligned_slice(DEPTH * STRIDE, 16usize);
    let mut rights = Shared::<[f32]>::new_aligned_slice(DEPTH * STRIDE, 16usize);
    let mut sums = Array::<f32>::new(OWN * OWN);
    #[unroll]
    for at in 0..OWN * OWN {
        sums[at] = 0.0f32;
    }
    for start in range_stepped(0usize, sizes.depth, DEPTH) {
        stage::<F>(left, &mut lefts, top, start, sizes.rows, sizes.depth, form.left_is_columns);
        stage::<F>(
            right,
            &mut rights,
            first,
            start,
            sizes.columns,
            sizes.depth,
            form.right_is_columns,
        );
        sync_cube();
        for place in 0..DEPTH {
            #[unroll]
            for row in 0..OWN {
                let factor = lefts[place * STRIDE + own_top + row];
                #[unroll]
                for column in 0..OWN {
                    sums[row * OWN + column] +=
                        factor * rights[place * STRIDE + own_first + column];
                }
            }
        }
        sync_cube();
    }
    #[unroll]
    for at in 0..OWN * OWN {
        let row = top + own_top + at / OWN;
        let column = first + own_first + at % OWN;
        if row < sizes.rows && column < sizes.columns {
            let added: ComptimeOption<f32> = bias.as_ref().map(|bias| bias[column]);
            let added = added.unwrap_or(0.0f32);
            let sum = sums[at] + added;
            out[row * sizes.columns + column] =
                O::cast_from(rounded::<O>(activated(sum, form.activation)));
        }
    }
}
