//! The forward pass, with a softmax that is rescaled as each stage of keys comes in.

use super::*;
use crate::gpu::attention::{Setup, own_block};

#[cube(launch_unchecked)]
pub(in crate::gpu::attention) fn tile_attention<F: Float, N: Size>(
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
    let own = own_row();
    let position = block.position + own;
    let seen = select(own < block.count, block.others.min(position + setup.foresight + 1), 0usize);
    let first_offset = setup.offset_at(block.head, position);
    let mask_row = (block.first + own) * setup.heads + block.head;

    let mut keys = Shared::<[Vector<F, N>]>::new_aligned_slice(BLOCK * STRIDE, 32usize);
    let mut values = Shared::<[Vector<F, N>]>::new_aligned_slice(BLOCK * STRIDE, 32usize);
    let mut weights = Shared::<[Vector<F, N>]>::new_aligned_slice(BLOCK * STRIDE, 32usize);
    let mut sums = Shared::<[Vector<f32, N>]>::new_aligned_slice(BLOCK * STRIDE, 32usize);

    let at = setup.head_at(block.first, block.head, size, true);
    let asking = own_tiles::<F, N>(
        queries,
        &mut weights,
        at,
        setup.query_columns,
        block.count,
        size,
        setup.is_async,
    );

    let mut mixed = Array::<Vector<f32, N>>::new(comptime![size / 2]);
    #[unroll]
    for part in 0..comptime![size / 2] {
        mixed[part] = Vector::new(0.0f32);
    }
    let mut scores = Array::<Vector<f32, N>>::new(BLOCK / 8);
    let mut level = f32::new(-1e29f32);
    let mut total = f32::new(0.0f32);
    for start in range_stepped(0usize, block.others, BLOCK) {
        let at = setup.head_at(block.first_other + start, block.head, size, false);
        let (columns, count) = (setup.memory_columns, block.others - start);
        sync_cube();
        stage::<F, N>(memory, &mut keys, at, columns, count, size, setup.is_async);
        stage::<F, N>(
            memory,
            &mut values,
            at + setup.heads * size,
            columns,
            count,
            size,
            setup.is_async,
        );
        await_stages(setup.is_async);
        if top() < block.count {
            dot_products::<F, N>(&asking, &keys, count, &mut sums);
            let mut highest = level;
            #[unroll]
            for part in 0..BLOCK / 8 {
                if part * 8 < in_whole_tiles(count) {
                    let mut vector = sums[own * STRIDE + own_place(part)];
                    #[unroll]
                    for lane in 0..4usize {
                        let key = start + own_place(part) * 4 + lane;
                        let mut score = f32::new(-1e30f32);
                        if key < seen {
                            let bias: ComptimeOption<f32> =
                                offsets.as_ref().map(|offsets| offsets[first_offset + key]);
                            let bias = bias.unwrap_or(0.0f32);
                            score = vector.extract(lane) * setup.scale + bias;
                        }
                        vector.insert(lane, score);
                        highest = highest.max(score);
                    }
                    scores[part] = vector;
                }
            }
            highest = highest.max(plane_shuffle_xor(highest, 1u32));
            let shrink = (level - highest).exp();
            level = highest;
            total *= shrink;
            #[unroll]
            for part in 0..BLOCK / 8 {
                if part * 8 < in_whole_tiles(count) {
                    let weight = (scores[part] - Vector::new(level)).exp();
                    total += weight.vector_sum();
                    let kept =
                        setup.dropout.apply::<N>(weight, mask_row, start / 4 + own_place(part));
                    weights[own * STRIDE + own_place(part)] = narrowed::<F, N>(kept);
                }
            }
            let head = empty_head(size);
            add_weighted::<F, N>(&head, &weights, &values, count);
            let added = own_half::<N>(&head, &mut sums, size);
            #[unroll]
            for part in 0..comptime![size / 2] {
                mixed[part] = mixed[part] * Vector::new(shrink) + added[part];
            }
        }
    }
    total += plane_shuffle_xor(total, 1u32);
    if own < block.count {
        let at = (block.out + own) * setup.heads + block.head;
        write_half::<F, N>(&mixed, 1.0f32 / total, out, at * size, size);
        if own_place(0usize) == 0 {
            divisors[at] = level + total.ln();
        }
    }
}
