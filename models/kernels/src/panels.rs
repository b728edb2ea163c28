//! The right-hand side of a product, laid out in the order that the product reads it.

use rayon::prelude::*;
use rten_simd::ops::BitOps;
use rten_simd::{Isa, Simd, SimdOp};

use super::vector::{CHUNK, MOST_LANES, shuffle};
use super::view::{Canvas, View};

/// The columns in a panel.
pub const PANEL: usize = 64;

/// One row of a panel, on cache lines of its own.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Line(pub [f32; PANEL]);

impl Line {
    /// The first values of `values`, or all of them and then zeros.
    #[inline(always)]
    pub fn padded(values: &[f32]) -> Self {
        Self(values.first_chunk().copied().unwrap_or_else(|| {
            let mut line = [0.0; PANEL];
            line[..values.len()].copy_from_slice(values);
            line
        }))
    }
}

/// A `[depth, columns]` matrix as consecutive panels of `[depth, PANEL]`, the last one padded with
/// values of no meaning.
pub struct Panels {
    /// The panels, one after another.
    pub lines: Vec<Line>,
    /// The rows of the matrix.
    pub depth: usize,
    /// Its columns.
    pub columns: usize,
}

impl Panels {
    /// The panels of `matrix`.
    pub fn of(matrix: View) -> Self {
        Self::build(matrix.rows, matrix.columns, |first, row, lines| {
            for (offset, line) in lines.iter_mut().enumerate() {
                *line = Line::padded(&matrix.row(row + offset)[first..]);
            }
        })
    }

    /// The panels of the transpose of `matrix`.
    pub fn of_transposed(matrix: View) -> Self {
        Self::build(matrix.columns, matrix.rows, |first, row, lines| {
            let part = matrix.part(first..matrix.rows.min(first + PANEL), row..row + lines.len());
            turn(
                part,
                #[inline(always)]
                |row, column, values| {
                    lines[row].0[column..][..values.len()].copy_from_slice(values);
                },
            );
        })
    }

    /// `fill` is given a panel's first column, a row, and zeroed lines from that row on.
    fn build(
        depth: usize,
        columns: usize,
        fill: impl Fn(usize, usize, &mut [Line]) + Sync,
    ) -> Self {
        const BLOCK: usize = 64;
        let count = columns.div_ceil(PANEL) * depth;
        let mut lines = Vec::with_capacity(count);
        let panels = lines.spare_capacity_mut()[..count].par_chunks_mut(depth);
        panels.with_min_len(CHUNK.div_ceil(depth * PANEL)).enumerate().for_each(
            |(panel, lines)| {
                for (block, lines) in lines.chunks_mut(BLOCK).enumerate() {
                    lines.fill(std::mem::MaybeUninit::zeroed());
                    // SAFETY: zeroed bytes are valid floats.
                    fill(panel * PANEL, block * BLOCK, unsafe { lines.assume_init_mut() });
                }
            },
        );
        // SAFETY: the loop has visited every line.
        unsafe { lines.set_len(count) };
        Self { lines, depth, columns }
    }
}

/// The transpose of `matrix`.
pub fn transpose(matrix: View) -> Vec<f32> {
    const STRIP: usize = 64;
    let fill = |mut canvas: Canvas| {
        let strips: Vec<_> = (0..matrix.columns)
            .step_by(STRIP)
            .map(|first| (first, canvas.take_rows(STRIP.min(matrix.columns - first))))
            .collect();
        let least = CHUNK.div_ceil(matrix.rows * STRIP);
        strips.into_par_iter().with_min_len(least).for_each(|(first, mut strip)| {
            turn(
                matrix.part(0..matrix.rows, first..first + strip.rows()),
                #[inline(always)]
                |row, column, values| match matrix.rows - column {
                    // A length that is known when compiling makes the copy one instruction.
                    room if room >= values.len() => strip.write(row, column, values),
                    room => strip.write(row, column, &values[..room]),
                },
            );
        });
    };
    // SAFETY: the strips cover the canvas, and `turn` hands over all of each.
    unsafe { Canvas::paint(matrix.columns, matrix.rows, fill) }
}

/// Hands `put` the whole transpose of `matrix`, in pieces: a row, a column, the values from there.
/// A piece may run past the end of its row, as far as the next multiple of [`MOST_LANES`].
fn turn(matrix: View, put: impl FnMut(usize, usize, &[f32])) {
    Turn { matrix, put }.dispatch()
}

struct Turn<'a, F> {
    matrix: View<'a>,
    put: F,
}

impl<F: FnMut(usize, usize, &[f32])> SimdOp for Turn<'_, F> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let (Self { matrix, mut put }, ops) = (self, isa.f32());
        let lanes = ops.len();
        let whole = matrix.columns / lanes * lanes;
        for top in (0..matrix.rows).step_by(lanes) {
            let height = lanes.min(matrix.rows - top);
            for left in (0..whole).step_by(lanes) {
                let mut square = [ops.zero(); MOST_LANES];
                for row in 0..lanes {
                    square[row] = ops.load(&matrix.row(top + row.min(height - 1))[left..]);
                }
                square = interleave(isa, interleave(isa, square));
                if lanes >= 8 {
                    square = interleave(isa, square);
                }
                if lanes >= 16 {
                    square = interleave(isa, square);
                }
                for row in 0..lanes {
                    put(left + row, top, square[row].to_array().as_ref());
                }
            }
            for row in top..top + height {
                for column in whole..matrix.columns {
                    put(column, row, &[matrix.row(row)[column]]);
                }
            }
        }
    }
}

/// Interleaves the upper rows of a square with the lower ones. Doing so once for each bit of the
/// lane count transposes it.
#[inline(always)]
fn interleave<I: Isa>(isa: I, square: [I::F32; MOST_LANES]) -> [I::F32; MOST_LANES] {
    let (lanes, mut out) = (isa.f32().len(), square);
    for row in 0..lanes / 2 {
        let pair = [square[row], square[row + lanes / 2]];
        out[2 * row] = shuffle(isa, pair, |lane| lane / 2 + lane % 2 * lanes);
        out[2 * row + 1] = shuffle(isa, pair, |lane| (lane + lanes) / 2 + lane % 2 * lanes);
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ragged_matrices_are_transposed_at_every_vector_width() {
        let values: Vec<_> = (0..37 * 70).map(|x| x as f32).collect();
        let expected: Vec<_> = (0..70 * 37).map(|i| values[i % 37 * 70 + i / 37]).collect();
        let matrix = View::new(&values, 70);
        assert_eq!(transpose(matrix), expected);
        fn with<I: Isa>(isa: I, matrix: View) -> Vec<f32> {
            let mut out = vec![0.0; 70 * 37];
            let put = |row: usize, column: usize, values: &[f32]| {
                let values = &values[..values.len().min(37 - column)];
                out[row * 37 + column..][..values.len()].copy_from_slice(values)
            };
            Turn { matrix, put }.eval(isa);
            out
        }
        assert_eq!(with(rten_simd::isa::GenericIsa::new(), matrix), expected);
        #[cfg(target_arch = "x86_64")]
        assert!(rten_simd::isa::Avx2Isa::new().is_none_or(|isa| with(isa, matrix) == expected));
    }
}
