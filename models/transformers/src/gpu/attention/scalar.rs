//! Attention for any device. A thread holds one query or key, and walks through the others.
//!
//! `size` is the length of a head, in vectors.

use cubecl::prelude::*;

use crate::gpu::elementwise::narrowed;

use super::{Part, Setup, own_block};

/// How far a score may exceed the one that the weights are relative to, before all are rescaled.
const SLACK: f32 = 8.0;

#[cube]
fn load<F: Float, N: Size>(
    matrix: &[Vector<F, N>],
    at: usize,
    #[comptime] size: usize,
) -> Array<Vector<f32, N>> {
    let mut head = Array::<Vector<f32, N>>::new(size);
    #[unroll]
    for part in 0..size {
        head[part] = Vector::cast_from(matrix[at + part]);
    }
    head
}

#[cube]
fn zeros<N: Size>(#[comptime] size: usize) -> Array<Vector<f32, N>> {
    let mut head = Array::<Vector<f32, N>>::new(size);
    #[unroll]
    for part in 0..size {
        head[part] = Vector::new(0.0f32);
    }
    head
}

#[cube]
fn dot<F: Float, N: Size>(
    head: &Array<Vector<f32, N>>,
    matrix: &[Vector<F, N>],
    at: usize,
    #[comptime] size: usize,
) -> f32 {
    let mut sum = Vector::<f32, N>::new(0.0f32);
    #[unroll]
    for part in 0..size {
        sum += head[part] * Vector::<f32, N>::cast_from(matrix[at + part]);
    }
    sum.vector_sum()
}

#[cube]
fn add_scaled<F: Float, N: Size>(
    sum: &mut Array<Vector<f32, N>>,
    factor: f32,
    matrix: &[Vector<F, N>],
    at: usize,
    #[comptime] size: usize,
) {
    #[unroll]
    for part in 0..size {
        sum[part] += Vector::new(factor) * Vector::<f32, N>::cast_from(matrix[at + part]);
    }
}

#[cube]
fn store_scaled<F: Float, N: Size>(
    sum: &Array<Vector<f32, N>>,
    factor: f32,
    matrix: &mut [Vector<F, N>],
    at: usize,
    #[comptime] size: usize,
) {
    #[unroll]
    for part in 0..size {
        matrix[at + part] = narrowed::<F, N>(sum[part] * Vector::new(factor));
    }
}

#[cube(launch_unchecked)]
pub(super) fn scalar_attention<F: Float, N: Size>(
    queries: &[Vector<F, N>],
    memory: &[Vector<F, N>],
    blocks: &[u32],
    offsets: ComptimeOption<&[f32]>,
    out: &mut [Vector<F, N>],
    divisors: &mut [f32],
    setup: &Setup,
    #[comptime] size: usize,
    #[define(F)] _type: ElemType,
) {
    let block = own_block(blocks);
    let own = UNIT_POS as usize;
    if own < block.count {
        let (row, position) = (block.first + own, block.position + own);
        let query = load::<F, N>(queries, setup.head_at(row, block.head, size, true), size);
        let first_offset = setup.offset_at(block.head, position);
        let mut mixed = zeros::<N>(size);
        let mut level = f32::new(-1e30f32);
        let mut total = f32::new(0.0f32);
        for key in 0..block.others.min(position + setup.foresight + 1) {
            let at = setup.head_at(block.first_other + key, block.head, size, false);
            let bias: ComptimeOption<f32> =
                offsets.as_ref().map(|offsets| offsets[first_offset + key]);
            let bias = bias.unwrap_or(0.0f32);
            let score = dot::<F, N>(&query, memory, at, size) * setup.scale + bias;
            if score > level + SLACK {
                let shrink = (level - score).exp();
                #[unroll]
                for part in 0..size {
                    mixed[part] *= Vector::new(shrink);
                }
                total *= shrink;
                level = score;
            }
            let weight = (score - level).exp();
            total += weight;
            let kept = weight * setup.dropout.factor(row * setup.heads + block.head, key);
            add_scaled::<F, N>(&mut mixed, kept, memory, at + setup.heads * size, size);
        }
        let at = (block.out + own) * setup.heads + block.head;
        store_scaled::<F, N>(&mixed, 1.0f32 / total, out, at * size, size);
        divisors[at] = level + total.ln();
    }
}

/// For each head of each query, the weighted mean of its weights' gradients.
#[cube(launch)]
pub(super) fn means<F: Float, N: Size>(
    out: &[Vector<F, N>],
    gradient: &[Vector<F, N>],
    found: &mut [f32],
    count: usize,
    #[comptime] size: usize,
    #[define(F)] _type: ElemType,
) {
    if ABSOLUTE_POS < count {
        let at = ABSOLUTE_POS * size;
        found[ABSOLUTE_POS] = dot::<F, N>(&load::<F, N>(gradient, at, size), out, at, size);
    }
}

#[cube(launch_unchecked)]
pub(super) fn scalar_gradient<F: Float, N: Size>(
    x: &[Vector<F, N>],
    blocks: &[u32],
    gradient: &[Vector<F, N>],
    divisors: &[f32],
    means: &[f32],
    result: &mut [Vector<F, N>],
    setup: &Setup,
    #[comptime] size: usize,
    #[comptime] part: Part,
    #[define(F)] _type: ElemType,
) {
    let of_queries = comptime![part == Part::Queries];
    let block = own_block(blocks);
    let own = UNIT_POS as usize;
    if own < block.count {
        // Its own are a query and its output's gradient, or a key and its value.
        let own_at = setup.head_at(block.first + own, block.head, size, of_queries);
        let first = load::<F, N>(x, own_at, size);
        let second = if of_queries {
            load::<F, N>(gradient, ((block.out + own) * setup.heads + block.head) * size, size)
        } else {
            load::<F, N>(x, own_at + setup.heads * size, size)
        };
        let mut sum = zeros::<N>(size);
        for other in 0..block.others {
            let at = setup.head_at(block.first_other + other, block.head, size, !of_queries);
            let (out_at, kept) = setup.pair(&block, own, other, of_queries);
            let weight = (dot::<F, N>(&first, x, at, size) * setup.scale - divisors[out_at]).exp();
            if comptime![part == Part::Values] {
                add_scaled::<F, N>(&mut sum, weight * kept, gradient, out_at * size, size);
            } else {
                let of_weight = if of_queries {
                    dot::<F, N>(&second, x, at + setup.heads * size, size)
                } else {
                    dot::<F, N>(&second, gradient, out_at * size, size)
                };
                let of_score = weight * (of_weight * kept - means[out_at]) * setup.scale;
                add_scaled::<F, N>(&mut sum, of_score, x, at, size);
            }
        }
        let at = if comptime![part == Part::Values] { own_at + setup.heads * size } else { own_at };
        store_scaled::<F, N>(&sum, 1.0f32, result, at, size);
    }
}
