//! AdamW's step, and the norm that it clips by.

use burn::tensor::DType;
use cubecl::prelude::*;

use super::{Buffer, column_sums};
use crate::ops::{BETAS, EPSILON, Factors};

/// The running sums that [`sum_of_squares`] keeps, as a square.
const SIDE: usize = 256;

/// Numbers that add up to the sum of the squares of all the values. There must be a matrix.
pub fn sum_of_squares(matrices: &[Buffer]) -> Buffer {
    let sums = matrices[0].blank([SIDE, SIDE], DType::F32);
    for (number, x) in matrices.iter().enumerate() {
        let (grid, block) = x.threads(sums.len());
        add_squares::launch(x.client(), grid, block, x.arg(), sums.arg(), x.len(), number);
    }
    column_sums(&sums)
}

#[cube(launch)]
fn add_squares(x: &[f32], sums: &mut [f32], count: usize, earlier: usize) {
    let mut sum = f32::new(0.0f32);
    if earlier > 0 {
        sum = sums[ABSOLUTE_POS];
    }
    for at in range_stepped(ABSOLUTE_POS, count, SIDE * SIDE) {
        sum += x[at] * x[at];
    }
    sums[ABSOLUTE_POS] = sum;
}

/// The weight and its two moments after a step.
pub fn adamw(state: [Buffer; 3], gradient: &Buffer, factors: Factors) -> [Buffer; 3] {
    let [weight, mean, square] = state.map(Buffer::into_unshared);
    let (grid, block) = weight.threads(weight.len());
    step::launch(
        weight.client(),
        grid,
        block,
        weight.arg(),
        mean.arg(),
        square.arg(),
        gradient.arg(),
        weight.len(),
        factors.scale,
        factors.kept,
        factors.rate,
        factors.root,
    );
    [weight, mean, square]
}

#[cube(launch)]
fn step(
    weights: &mut [f32],
    means: &mut [f32],
    squares: &mut [f32],
    gradients: &[f32],
    count: usize,
    scale: f32,
    kept: f32,
    rate: f32,
    root: f32,
) {
    let at = ABSOLUTE_POS;
    if at < count {
        let gradient = gradients[at] * scale;
        let mean = means[at] * comptime![BETAS.0] + gradient * comptime![1.0 - BETAS.0];
        let square =
            squares[at] * comptime![BETAS.1] + gradient * gradient * comptime![1.0 - BETAS.1];
        weights[at] = weights[at] * kept - mean * rate / (square.sqrt() * root + EPSILON);
        means[at] = mean;
        squares[at] = square;
    }
}
