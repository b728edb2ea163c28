//! The backward pass, which computes the weights again.

use super::*;
use crate::gpu::attention::{Part, Setup, own_block};

/// The block's own rows are queries with their outputs' gradients, or keys with their values. The
/// others are staged in the same pairs.
#[cube(launch_unchecked)]
pub(in crate::gpu::attention) fn tile_gradient<F: Float, N: Size>(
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
    let own = own_row();
    let (columns, width) = (setup.query_columns, setup.heads * size);
    let gradient_at = block.out * width + block.head * size;

    let mut firsts = Shared::<[Vector<F, N>]>::new_aligned_slice(BLOCK * STRIDE, 32usize);
    let mut seconds = Shared::<[Vector<F, N>]>::new_aligned_slice(BLOCK * STRIDE, 32usize);
    let mut weights = Shared::<[Vector<F, N>]>::new_aligned_slice(BLOCK * STRIDE, 32usize);
    let mut sums = Shared::<[Vector<f32, N>]>::new_aligned_slice(BLOCK * STRIDE, 32usize);

    let at = setup.head_at(block.first, block.head, size, of_queries);
    let own_firsts =
        own_tiles::<F, N>(x, &mut weights, at, columns, block.count, size, setup.is_async);
    let own_seconds = if of_queries {
        own_tiles::<F, N>(
            gradient,
            &mut weights,
            gradient_at,
            width,
            block.count,
            size,
            setup.is_async,
        )
    } else {
        own_tiles::<F, N>(x, &mut weights, at + width, columns, block.count, size, setup.is_async)
    };
    let (of_firsts, of_values) = (empty_head(size), empty_head(size));
    let mut scores = Array::<Vector<f32, N>>::new(BLOCK / 8);
    for start in range_stepped(0usize, block.others, BLOCK) {
        let at = setup.head_at(block.first_other + start, block.head, size, !of_queries);
        let count = block.others - start;
        sync_cube();
        stage::<F, N>(x, &mut firsts, at, columns, count, size, setup.is_async);
        if of_queries {
            stage::<F, N>(x, &mut seconds, at + width, columns, count, size, setup.is_async);
        } else {
            stage::<F, N>(
                gradient,
                &mut seconds,
                gradient_at + start * width,
                width,
                count,
                size,
                setup.is_async,
            );
        }
        await_stages(setup.is_async);
        if top() < block.count {
            dot_products::<F, N>(&own_firsts, &firsts, count, &mut sums);
            #[unroll]
            for vector in 0..BLOCK / 8 {
                scores[vector] = sums[own * STRIDE + own_place(vector)];
            }
            dot_products::<F, N>(&own_seconds, &seconds, count, &mut sums);
            #[unroll]
            for vector in 0..BLOCK / 8 {
                let (score, of_weight) = (scores[vector], sums[own * STRIDE + own_place(vector)]);
                let mut kept_weight = Vector::<f32, N>::new(0.0f32);
                let mut of_score = Vector::<f32, N>::new(0.0f32);
                #[unroll]
                for lane in 0..4usize {
                    let other = start + own_place(vector) * 4 + lane;
                    if own < block.count && other < block.others {
                        let (out_at, kept) = setup.pair(&block, own, other, of_queries);
                        let weight = (score.extract(lane) * setup.scale - divisors[out_at]).exp();
                        let slope = of_weight.extract(lane) * kept - means[out_at];
                        kept_weight.insert(lane, weight * kept);
                        of_score.insert(lane, weight * slope * setup.scale);
                    }
                }
                scores[vector] = kept_weight;
                weights[own * STRIDE + own_place(vector)] = narrowed::<F, N>(of_score);
            }
            add_weighted::<F, N>(&of_firsts, &weights, &firsts, count);
            if !of_queries {
                #[unroll]
                for vector in 0..BLOCK / 8 {
                    weights[own * STRIDE + own_place(vector)] = narrowed::<F, N>(scores[vector]);
                }
                add_weighted::<F, N>(&of_values, &weights, &seconds, count);
            }
        }
    }
    let start = at + own * columns;
    #[unroll]
    for number in 0..comptime![if of_queries { 1usize } else { 2 }] {
        let head = if comptime![number == 0] { &of_firsts } else { &of_values };
        let values = own_half::<N>(head, &mut sums, size);
        if own < block.count {
            write_half::<F, N>(&values, 1.0f32, result, start + number * width, size);
        }
    }
}
