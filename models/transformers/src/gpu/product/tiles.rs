//! The product on matrix units, for half precision.
//!
//! The factors move in packs of 16 bytes, so their rows must be whole packs. A pack is a
//! `Vector<W, N>`: eight halves on CUDA, and four `u32` on Vulkan, which has no longer vectors.

use cubecl::prelude::*;

use super::{Form, Sizes};
use crate::gpu::copy::{PACK, finish_copies, start_copy};
use crate::gpu::elementwise::{activated, narrowed};
use crate::gpu::hardware::{PLANE, TILE, zeros};

/// The side of a block's square of results. Each of its four planes has a quarter.
pub const SIDE: usize = 128;
pub const THREADS: usize = 4 * PLANE;
/// The tiles along a side of a plane's quarter.
const OWN: usize = SIDE / 2 / TILE;
/// The vectors of four in a row of a finished tile, with padding.
const FINISHED: usize = TILE / 4 + 2;

/// How one factor is staged in shared memory: a rectangle of the matrix, as that is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Staging {
    is_columns: bool,
    is_async: bool,
}

impl Staging {
    /// The length of the lines that are staged at once. Vulkan has less shared memory to offer.
    fn depth(self) -> usize {
        if self.is_async { 64 } else { 32 }
    }

    /// The packs in a row.
    fn across(self) -> usize {
        (if self.is_columns { SIDE } else { self.depth() }) / PACK
    }

    /// A spare pack after each row spreads the rows over the banks of shared memory.
    fn stride(self) -> usize {
        self.across() + 1
    }

    /// The packs that each thread moves, and the rows between them.
    fn turns(self) -> usize {
        SIDE * self.depth() / PACK / THREADS
    }

    fn rise(self) -> usize {
        THREADS / self.across()
    }

    fn packs(self) -> usize {
        self.turns() * self.rise() * self.stride()
    }

    /// The packs from one tile to the next: along the lines, and across them.
    fn steps(self) -> [usize; 2] {
        let (right, down) = (TILE / PACK, TILE * self.stride());
        if self.is_columns { [down, right] } else { [right, down] }
    }
}

/// One factor's way into its two stages. While one is multiplied, the other is filled.
#[derive(CubeType)]
struct Feed<W: Numeric, N: Size> {
    stages: Shared<[Vector<W, N>]>,
    /// Without asynchronous copies, this thread's packs of the next stage.
    held: Array<Vector<W, N>>,
    /// The row and the column of this thread's first pack in a stage.
    row: usize,
    column: usize,
    first_line: usize,
    lines: usize,
    depth: usize,
    #[cube(comptime)]
    staging: Staging,
}

#[cube]
impl<W: Numeric, N: Size> Feed<W, N> {
    fn new(first_line: usize, lines: usize, depth: usize, #[comptime] staging: Staging) -> Self {
        let across = comptime![staging.across()];
        let mut row = UNIT_POS as usize / across;
        if comptime![across == 4] {
            // Eight threads write at once, and only rows that lie four apart share no bank.
            row = row / 8 * 8 + row % 2 * 4 + row % 8 / 2;
        }
        Feed::<W, N> {
            stages: Shared::new_aligned_slice(comptime![2 * staging.packs()], 32usize),
            held: Array::new(comptime![staging.turns()]),
            row,
            column: UNIT_POS as usize % across,
            first_line,
            lines,
            depth,
            staging,
        }
    }

    /// Where one of this thread's packs for `step` is staged.
    fn place(&self, step: usize, #[comptime] turn: usize) -> usize {
        let staging = comptime![self.staging];
        let first = self.row * comptime![staging.stride()] + self.column;
        step % 2 * comptime![staging.packs()]
            + first
            + comptime![turn * staging.rise() * staging.stride()]
    }

    /// Starts to read the stage for `step`, with zeros past the matrix's edges.
    fn start(&mut self, matrix: &[Vector<W, N>], step: usize) {
        let staging = comptime![self.staging];
        let first_place = step * comptime![staging.depth()];
        let (top, first, rows, columns) = if comptime![staging.is_columns] {
            (first_place, self.first_line / PACK, self.depth, self.lines / PACK)
        } else {
            (self.first_line, first_place / PACK, self.lines, self.depth / PACK)
        };
        #[unroll]
        for turn in 0..comptime![staging.turns()] {
            let row = top + self.row + comptime![turn * staging.rise()];
            let at = row * columns + first + self.column;
            let is_inside = row < rows && first + self.column < columns;
            if comptime![staging.is_async] {
                let to = self.place(step, turn);
                start_copy::<W, N>(matrix, at, is_inside, &mut self.stages, to);
            } else {
                self.held[turn] = Vector::new(W::from_int(0));
                if is_inside {
                    self.held[turn] = matrix[at];
                }
            }
        }
    }

    /// Completes this thread's share of the stage for `step`.
    fn finish(&mut self, step: usize) {
        if comptime![self.staging.is_async] {
            finish_copies();
        } else {
            #[unroll]
            for turn in 0..comptime![self.staging.turns()] {
                let to = self.place(step, turn);
                self.stages[to] = self.held[turn];
            }
        }
    }

    /// A tile of the stage for `step`, counted in tiles across the lines and along them.
    fn tile<F: Float>(
        &self,
        step: usize,
        line: usize,
        #[comptime] place: usize,
        #[comptime] side: cmma::MatrixIdent,
    ) -> cmma::Matrix<F> {
        let staging = comptime![self.staging];
        let layout = if comptime![staging.is_columns == (side == cmma::MatrixIdent::B)] {
            cmma::MatrixLayout::RowMajor
        } else {
            cmma::MatrixLayout::ColMajor
        };
        let first = step % 2 * comptime![staging.packs()] + line * comptime![staging.steps()[1]];
        let at = first + comptime![place * staging.steps()[0]];
        let lanes = N::value();
        // SAFETY: it is loaded at once.
        let mut tile = unsafe { cmma::Matrix::<F>::uninitialized(side, TILE, TILE, TILE, layout) };
        let values = &self.stages[at..comptime![2 * staging.packs()]];
        cmma::load(&mut tile, values, comptime![(staging.stride() * lanes) as u32]);
        tile
    }
}

/// Each layer of the grid sums a slice of the lines, and has a result of its own in `out`.
#[cube(launch_unchecked)]
pub(super) fn tile_product<F: Float, O: Float, W: Numeric, N: Size>(
    left: &[Vector<W, N>],
    right: &[Vector<W, N>],
    bias: ComptimeOption<&[Vector<f32, Const<4>>]>,
    out: &mut [Vector<O, Const<4>>],
    sizes: &Sizes,
    #[comptime] form: Form,
    #[comptime] is_async: bool,
    #[define(F, O, W)] _types: [ElemType; 3],
) {
    let top = CUBE_POS_Y as usize * SIDE;
    let first = CUBE_POS_X as usize * SIDE;
    let plane = UNIT_POS as usize / PLANE;
    let own_top = plane / 2 * OWN;
    let own_first = plane % 2 * OWN;
    let staging = comptime![Staging { is_columns: form.left_is_columns, is_async }];
    let mut lefts = Feed::<W, N>::new(top, sizes.rows, sizes.depth, staging);
    let staging = comptime![Staging { is_columns: form.right_is_columns, is_async }];
    let mut rights = Feed::<W, N>::new(first, sizes.columns, sizes.depth, staging);

    let mut sums = Sequence::<cmma::Matrix<f32>>::new();
    #[unroll]
    for _ in 0..OWN * OWN {
        sums.push(zeros());
    }
    let all_steps = sizes.depth.div_ceil(comptime![staging.depth()]);
    let (slice, slices) = (CUBE_POS_Z as usize, CUBE_COUNT_Z as usize);
    let (first_step, steps) = (all_steps * slice / slices, all_steps * (slice + 1) / slices);
    lefts.start(left, first_step);
    rights.start(right, first_step);
    for step in first_step..steps {
        lefts.finish(step);
        rights.finish(step);
        sync_cube();
        if step + 1 < steps {
            lefts.start(left, step + 1);
            rights.start(right, step + 1);
        }
        #[unroll]
        for place in 0..comptime![staging.depth() / TILE] {
            let mut columns = Sequence::<cmma::Matrix<F>>::new();
            #[unroll]
            for column in 0..OWN {
                columns.push(rights.tile::<F>(
                    step,
                    own_first + column,
                    place,
                    cmma::MatrixIdent::B,
                ));
            }
            #[unroll]
            for row in 0..OWN {
                let factor = lefts.tile::<F>(step, own_top + row, place, cmma::MatrixIdent::A);
                #[unroll]
                for column in 0..OWN {
                    let sum = sums.index(comptime![row * OWN + column]);
                    cmma::execute(&factor, columns.index(column), sum, sum);
                }
            }
        }
    }

    // Which thread holds which sum of a tile is not known, so each passes through shared memory.
    let mut finished =
        Shared::<[Vector<f32, Const<4>>]>::new_aligned_slice(4 * TILE * FINISHED, 32usize);
    let (own, lane) = (plane * TILE * FINISHED, UNIT_POS as usize % PLANE);
    #[unroll]
    for number in 0..OWN * OWN {
        let corner = &mut finished[own..4 * TILE * FINISHED];
        cmma::store(
            corner,
            sums.index(number),
            (4 * FINISHED) as u32,
            cmma::MatrixLayout::RowMajor,
        );
        sync_plane();
        #[unroll]
        for turn in 0..2usize {
            let (down, across) = (lane / 4 + turn * (TILE / 2), lane % 4);
            let row = top + (own_top + comptime![number / OWN]) * TILE + down;
            let column = first / 4 + (own_first + comptime![number % OWN]) * (TILE / 4) + across;
            if row < sizes.rows && column < sizes.columns / 4 {
                let added: ComptimeOption<Vector<f32, Const<4>>> =
                    bias.as_ref().map(|bias| bias[column]);
                let added = added.unwrap_or(Vector::new(0.0f32));
                let mut sum = finished[own + down * FINISHED + across] + added;
                #[unroll]
                for at in 0..4usize {
                    sum.insert(at, activated(sum.extract(at), form.activation));
                }
                out[(slice * sizes.rows + row) * (sizes.columns / 4) + column] =
                    narrowed::<O, Const<4>>(sum);
            }
        }
        sync_plane();
    }
}
