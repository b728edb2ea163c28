//! The chances of some tokens, among all of a vocabulary's.

use burn::tensor::activation::log_softmax;
use burn::tensor::{Device, Tensor};
use rayon::prelude::*;
use rten_simd::SimdOp;
use rten_vecmath::LogSoftmax;

use super::{Dense, indices};

/// The log chance of each of `wanted`, which are a row of `states` and a token. `logits` is given at
/// most `rows` of the states at a time.
pub fn log_chances(
    states: Tensor<2>,
    logits: impl Fn(Tensor<2>) -> Tensor<2>,
    rows: usize,
    wanted: &[(usize, usize)],
) -> Tensor<1> {
    let (count, device) = (states.dims()[0], states.device());
    let mut tokens = Vec::from_iter(wanted.iter().map(|it| it.1));
    tokens.sort_unstable();
    tokens.dedup();
    let columns = indices(tokens.iter().copied(), &device);
    let part = |first: usize| {
        let logits = logits(states.clone().narrow(0, first, rows.min(count - first)));
        let logs = if device == Device::flex() {
            on_cpu(Dense::of(logits))
        } else {
            log_softmax(logits, 1)
        };
        logs.select(1, columns.clone())
    };
    let found = Tensor::cat((0..count).step_by(rows).map(part).collect(), 0);
    let places = wanted
        .iter()
        .map(|(row, token)| row * tokens.len() + tokens.partition_point(|it| it < token));
    found.reshape([count * tokens.len()]).select(0, indices(places, &device))
}

fn on_cpu(mut logits: Dense) -> Tensor<2> {
    let columns = logits.columns();
    logits.values_mut().par_chunks_mut(columns).for_each(|row| {
        LogSoftmax::new_mut(row).dispatch();
    });
    logits.into_tensor()
}
