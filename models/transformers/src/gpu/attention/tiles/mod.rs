//! Attention on matrix units, for heads of up to [`BLOCK`] values in vectors of four.
//!
//! The block stages [`BLOCK`] keys and values at a time. Each plane has a tile's worth of queries,
//! and each query two threads, which share its scores and its output between them. Which thread
//! holds which part of a tile is not known, so both pass through shared memory.

mod backward;
mod forward;

use cubecl::prelude::*;

use crate::gpu::elementwise::narrowed;

pub(super) use self::backward::tile_gradient;
pub(super) use self::forward::tile_attention;
use super::BLOCK;
use crate::gpu::copy::{PACK, finish_copies, start_copy};
use crate::gpu::hardware::{PLANE, TILE, zeros};

pub const THREADS: usize = BLOCK / TILE * PLANE;
/// The vectors across a tile.
const ACROSS: usize = TILE / 4;
/// The vectors in a staged row. The padding spreads the rows over the banks of shared memory.
const STRIDE: usize = BLOCK / 4 + 2;

/// The first of this plane's rows in the block.
#[cube]
fn top() -> usize {
    UNIT_POS as usize / PLANE * TILE
}

#[cube]
fn own_row() -> usize {
    top() + UNIT_POS as usize % PLANE / 2
}

/// The place in its row of one of this thread's vectors. The row's two threads take turns.
#[cube]
fn own_place(number: usize) -> usize {
    2 * number + UNIT_POS as usize % 2
}

/// How many of `count` staged rows are multiplied.
#[cube]
fn in_whole_tiles(count: usize) -> usize {
    count.min(BLOCK).div_ceil(TILE) * TILE
}

/// Copies one head of `count` rows, of which the first begins at `at`, and fills their last tile with
/// zeros. [`await_stages`] must follow.
#[cube]
fn stage<F: Float, N: Size>(
    matrix: &[Vector<F, N>],
    staged: &mut Shared<[Vector<F, N>]>,
    at: usize,
    columns: usize,
    count: usize,
    #[comptime] size: usize,
    #[comptime] is_async: bool,
) {
    let run = comptime![if is_async { PACK / 4 } else { 1 }];
    #[unroll]
    for turn in 0..comptime![BLOCK * size / run / THREADS] {
        let number = (turn * THREADS + UNIT_POS as usize) * run;
        let (row, part) = (number / size, number % size);
        let (from, to) = (at + row * columns + part, row * STRIDE + part);
        if is_async {
            if row < in_whole_tiles(count) {
                start_copy::<F, N>(matrix, from, row < count, staged, to);
            }
        } else {
            // Reading a row that exists, whether or not it is used, lets all reads start at once.
            let value = matrix[select(row < count, from, at)];
            staged[to] = select(row < count, value, Vector::new(F::new(0.0f32)));
        }
    }
}

#[cube]
fn await_stages(#[comptime] is_async: bool) {
    if is_async {
        finish_copies();
    }
    sync_cube();
}

/// The tile whose corner is in `row`, and so many tiles from the left.
#[cube]
fn tile<F: Float, N: Size>(
    staged: &Shared<[Vector<F, N>]>,
    row: usize,
    column: usize,
    #[comptime] side: cmma::MatrixIdent,
    #[comptime] is_transposed: bool,
) -> cmma::Matrix<F> {
    let layout =
        if is_transposed { cmma::MatrixLayout::ColMajor } else { cmma::MatrixLayout::RowMajor };
    // SAFETY: it is loaded at once.
    let mut tile = unsafe { cmma::Matrix::<F>::uninitialized(side, TILE, TILE, TILE, layout) };
    cmma::load(
        &mut tile,
        &staged[row * STRIDE + column * ACROSS..BLOCK * STRIDE],
        (4 * STRIDE) as u32,
    );
    tile
}

#[cube]
fn store<N: Size>(sum: &cmma::Matrix<f32>, sums: &mut Shared<[Vector<f32, N>]>, column: usize) {
    let corner = &mut sums[top() * STRIDE + column * ACROSS..BLOCK * STRIDE];
    cmma::store(corner, sum, (4 * STRIDE) as u32, cmma::MatrixLayout::RowMajor);
}

/// A plane's rows of one head of a matrix, as the left factors of products. They pass through `spare`.
#[cube]
fn own_tiles<F: Float, N: Size>(
    matrix: &[Vector<F, N>],
    spare: &mut Shared<[Vector<F, N>]>,
    at: usize,
    columns: usize,
    count: usize,
    #[comptime] size: usize,
    #[comptime] is_async: bool,
) -> Sequence<cmma::Matrix<F>> {
    stage::<F, N>(matrix, spare, at, columns, count, size, is_async);
    await_stages(is_async);
    let mut tiles = Sequence::<cmma::Matrix<F>>::new();
    #[unroll]
    for part in 0..comptime![size / ACROSS] {
        tiles.push(tile::<F, N>(&*spare, top(), part, cmma::MatrixIdent::A, false));
    }
    sync_cube();
    tiles
}

/// Leaves in `sums` the dot product of each of the plane's `own` rows with the first `count` staged.
#[cube]
fn dot_products<F: Float, N: Size>(
    own: &Sequence<cmma::Matrix<F>>,
    staged: &Shared<[Vector<F, N>]>,
    count: usize,
    sums: &mut Shared<[Vector<f32, N>]>,
) {
    sync_plane();
    for column in 0..in_whole_tiles(count) / TILE {
        let sum = zeros();
        #[unroll]
        for part in 0..own.len() {
            let other = tile::<F, N>(staged, column * TILE, part, cmma::MatrixIdent::B, true);
            cmma::execute(own.index(part), &other, &sum, &sum);
        }
        store::<N>(&sum, sums, column);
    }
    sync_plane();
}

/// Tiles of zeros for a plane's rows of one head.
#[cube]
fn empty_head(#[comptime] size: usize) -> Sequence<cmma::Matrix<f32>> {
    let mut tiles = Sequence::<cmma::Matrix<f32>>::new();
    #[unroll]
    for _ in 0..comptime![size / ACROSS] {
        tiles.push(zeros());
    }
    tiles
}

/// Adds the first `count` staged rows to `head`, as the plane's rows of `weights` weigh them.
#[cube]
fn add_weighted<F: Float, N: Size>(
    head: &Sequence<cmma::Matrix<f32>>,
    weights: &Shared<[Vector<F, N>]>,
    staged: &Shared<[Vector<F, N>]>,
    count: usize,
) {
    sync_plane();
    for part in 0..in_whole_tiles(count) / TILE {
        let weight = tile::<F, N>(weights, top(), part, cmma::MatrixIdent::A, false);
        #[unroll]
        for column in 0..head.len() {
            let other = tile::<F, N>(staged, part * TILE, column, cmma::MatrixIdent::B, false);
            cmma::execute(&weight, &other, head.index(column), head.index(column));
        }
    }
    sync_plane();
}

/// This thread's half of its row of `head`.
#[cube]
fn own_half<N: Size>(
    head: &Sequence<cmma::Matrix<f32>>,
    sums: &mut Shared<[Vector<f32, N>]>,
    #[comptime] size: usize,
) -> Array<Vector<f32, N>> {
    sync_plane();
    #[unroll]
    for column in 0..head.len() {
        store::<N>(head.index(column), sums, column);
    }
    sync_plane();
    let mut values = Array::<Vector<f32, N>>::new(comptime![size / 2]);
    #[unroll]
    for part in 0..comptime![size / 2] {
        values[part] = sums[own_row() * STRIDE + own_place(part)];
    }
    values
}

/// Writes this thread's half of the head that begins at `at`.
#[cube]
fn write_half<F: Float, N: Size>(
    values: &Array<Vector<f32, N>>,
    factor: f32,
    matrix: &mut [Vector<F, N>],
    at: usize,
    #[comptime] size: usize,
) {
    #[unroll]
    for part in 0..comptime![size / 2] {
        matrix[at + own_place(part)] = narrowed::<F, N>(values[part] * Vector::new(factor));
    }
}
