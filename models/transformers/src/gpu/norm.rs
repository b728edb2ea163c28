//! Layer norm and RMS norm. Each row has a team of threads, which hold it in their registers.

use burn::tensor::DType;
use cubecl::prelude::*;
use textassay_kernels::dropout::Mask;

use super::elementwise::{Dropout, dropout_arg, narrowed};
use super::{Buffer, column_sums};

/// The threads of a row, and the rows of a block.
const TEAM: usize = 32;
const ROWS: usize = 4;

/// `layer_norm(dropout(input) + residual)`. All but `input` are in f32.
pub struct AddNorm {
    pub input: Buffer,
    pub residual: Buffer,
    pub weight: Buffer,
    pub epsilon: f32,
    pub mask: Option<Mask>,
}

/// The launch for the rows of `x`, and the size of its vectors.
fn layout(x: &Buffer) -> (CubeCount, CubeDim, usize) {
    let block = CubeDim::new_2d(TEAM as u32, ROWS as u32);
    let grid = cubecl::calculate_cube_count_elemwise(x.client(), x.rows() * TEAM, block);
    (grid, block, x.vector_size(x.columns()).min(4))
}

impl AddNorm {
    pub fn forward(&self, bias: &Buffer) -> Buffer {
        let (x, out) = (&self.input, self.input.blank_like(DType::F32));
        let (grid, block, size) = layout(x);
        add_norm::launch(
            x.client(),
            grid,
            block,
            size,
            x.arg(),
            self.residual.arg(),
            self.weight.arg(),
            bias.arg(),
            out.arg(),
            x.rows(),
            self.epsilon,
            dropout_arg(self.mask),
            x.columns() / size,
            x.element(),
        );
        out
    }

    /// The gradients of the input, the residual, the weight and the bias.
    pub fn backward(&self, gradient: &Buffer) -> [Buffer; 4] {
        let x = &self.input;
        let [of_input, of_residual, of_weight] =
            [x.dtype(), DType::F32, DType::F32].map(|dtype| x.blank_like(dtype));
        let (grid, block, size) = layout(x);
        add_norm_gradient::launch(
            x.client(),
            grid,
            block,
            size,
            x.arg(),
            self.residual.arg(),
            self.weight.arg(),
            gradient.arg(),
            of_input.arg(),
            of_residual.arg(),
            of_weight.arg(),
            x.rows(),
            self.epsilon,
            dropout_arg(self.mask),
            x.columns() / size,
            x.element(),
        );
        [of_input, of_residual, column_sums(&of_weight), column_sums(gradient)]
    }
}

/// Each row of `x`, which is in f32, over its root mean square and times `weight`.
pub fn rms_norm(x: &Buffer, weight: &Buffer, epsilon: f32, to: DType) -> Buffer {
    let (out, (grid, block, size)) = (x.blank_like(to), layout(x));
    rms::launch(
        x.client(),
        grid,
        block,
        size,
        x.arg(),
        weight.arg(),
        out.arg(),
        x.rows(),
        epsilon,
        x.columns() / size,
        out.element(),
    );
    out
}

/// This thread's row. A spare team has one past the last, and must still meet every barrier.
#[cube]
fn own_row() -> usize {
    CUBE_POS * ROWS + UNIT_POS_Y as usize
}

/// The vector of a row that this thread holds in place `part`.
#[cube]
fn own_column(part: usize) -> usize {
    part * TEAM + UNIT_POS_X as usize
}

/// The mean over a row of `columns` vectors, given each thread's share of the sum.
#[cube]
fn row_mean<N: Size>(share: Vector<f32, N>, columns: usize) -> f32 {
    let mut shares = Shared::<[f32]>::new_slice(TEAM * ROWS);
    sync_cube();
    shares[UNIT_POS as usize] = share.vector_sum();
    sync_cube();
    let mut sum = f32::new(0.0f32);
    #[unroll]
    for thread in 0..TEAM {
        sum += shares[UNIT_POS_Y as usize * TEAM + thread];
    }
    sum / (columns * N::value()) as f32
}

/// This thread's parts of the row, with mean 0 and variance 1, and what they were multiplied by.
#[cube]
fn standardised<F: Float, N: Size>(
    x: &[Vector<F, N>],
    residual: &[Vector<f32, N>],
    row: usize,
    epsilon: f32,
    dropout: &Dropout,
    #[comptime] columns: usize,
) -> (Array<Vector<f32, N>>, f32) {
    let parts = comptime![columns.div_ceil(TEAM)];
    let mut values = Array::<Vector<f32, N>>::new(parts);
    let mut sum = Vector::<f32, N>::new(0.0f32);
    #[unroll]
    for part in 0..parts {
        let column = own_column(part);
        values[part] = Vector::new(0.0f32);
        if column < columns {
            let input = Vector::<f32, N>::cast_from(x[row * columns + column]);
            values[part] =
                dropout.apply::<N>(input, row, column) + residual[row * columns + column];
        }
        sum += values[part];
    }
    let mean = row_mean::<N>(sum, columns);
    let mut squares = Vector::<f32, N>::new(0.0f32);
    #[unroll]
    for part in 0..parts {
        if own_column(part) < columns {
            values[part] -= Vector::new(mean);
        }
        squares += values[part] * values[part];
    }
    let scale = 1.0f32 / (row_mean::<N>(squares, columns) + epsilon).sqrt();
    #[unroll]
    for part in 0..parts {
        values[part] *= Vector::new(scale);
    }
    (values, scale)
}

#[cube(launch)]
fn add_norm<F: Float, N: Size>(
    x: &[Vector<F, N>],
    residual: &[Vector<f32, N>],
    weight: &[Vector<f32, N>],
    bias: &[Vector<f32, N>],
    out: &mut [Vector<f32, N>],
    rows: usize,
    epsilon: f32,
    dropout: &Dropout,
    #[comptime] columns: usize,
    #[define(F)] _type: ElemType,
) {
    let row = own_row().min(rows - 1);
    let (values, _) = standardised::<F, N>(x, residual, row, epsilon, dropout, columns);
    #[unroll]
    for part in 0..comptime![columns.div_ceil(TEAM)] {
        let column = own_column(part);
        if column < columns && own_row() < rows {
            out[row * columns + column] = values[part] * weight[column] + bias[column];
        }
    }
}

/// `of_weight` has a row for each of the input's, and is yet to be summed.
#[cube(launch)]
fn add_norm_gradient<F: Float, N: Size>(
    x: &[Vector<F, N>],
    residual: &[Vector<f32, N>],
    weight: &[Vector<f32, N>],
    gradient: &[Vector<f32, N>],
    of_input: &mut [Vector<F, N>],
    of_residual: &mut [Vector<f32, N>],
    of_weight: &mut [Vector<f32, N>],
    rows: usize,
    epsilon: f32,
    dropout: &Dropout,
    #[comptime] columns: usize,
    #[define(F)] _type: ElemType,
) {
    let row = own_row().min(rows - 1);
    let (values, scale) = standardised::<F, N>(x, residual, row, epsilon, dropout, columns);
    let mut sum = Vector::<f32, N>::new(0.0f32);
    let mut products = Vector::<f32, N>::new(0.0f32);
    #[unroll]
    for part in 0..comptime![columns.div_ceil(TEAM)] {
        let column = own_column(part);
        if column < columns {
            let slope = gradient[row * columns + column] * weight[column];
            sum += slope;
            products += slope * values[part];
        }
    }
    let mean = Vector::<f32, N>::new(row_mean::<N>(sum, columns));
    let along = Vector::<f32, N>::new(row_mean::<N>(products, columns));
    #[unroll]
    for part in 0..comptime![columns.div_ceil(TEAM)] {
        let column = own_column(part);
        if column < columns && own_row() < rows {
            let at = row * columns + column;
            let slope = gradient[at] * weight[column];
            let result = (slope - mean - values[part] * along) * Vector::new(scale);
            of_input[at] = narrowed::<F, N>(dropout.apply::<N>(result, row, column));
            of_residual[at] = result;
            of_weight[at] = gradient[at] * values[part];
        }
    }
}

#[cube(launch)]
fn rms<O: Float, N: Size>(
    x: &[Vector<f32, N>],
    weight: &[Vector<f32, N>],
    out: &mut [Vector<O, N>],
    rows: usize,
    epsilon: f32,
    columns: usize,
    #[define(O)] _type: ElemType,
) {
    let first = own_row().min(rows - 1) * columns;
    let mut squares = Vector::<f32, N>::new(0.0f32);
    for column in range_stepped(UNIT_POS_X as usize, columns, TEAM) {
        squares += x[first + column] * x[first + column];
    }
    let scale = 1.0f32 / (row_mean::<N>(squares, columns) + epsilon).sqrt();
    if own_row() < rows {
        for column in range_stepped(UNIT_POS_X as usize, columns, TEAM) {
            let value = x[first + column] * Vector::new(scale) * weight[column];
            out[first + column] = narrowed::<O, N>(value);
        }
    }
}
