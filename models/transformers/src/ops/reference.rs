//! Each operation in plain Burn, which also finds its gradients. The tests hold the kernels to these.

use std::ops::Range;

use burn::tensor::activation::softmax;
use burn::tensor::{Tensor, TensorData};

use super::{Activation, Dense, Keep, Mask};

pub fn linear([x, weight, bias]: [Tensor<2>; 3], activation: Activation) -> Tensor<2> {
    activation.plain(x.matmul(weight.transpose()) + bias)
}

/// `x` under `mask`, in which its rows have these numbers.
pub fn dropout(x: Tensor<2>, rows: impl Iterator<Item = usize>, mask: Option<Mask>) -> Tensor<2> {
    let (Some(mask), [count, columns]) = (mask, x.dims()) else { return x };
    let mut factors = vec![1.0; count * columns];
    factors.chunks_mut(columns).zip(rows).for_each(|(factors, row)| mask.apply(row, factors));
    x * Dense::new(factors, columns).into_tensor()
}

pub fn add_norm(inputs: [Tensor<2>; 4], epsilon: f32, mask: Option<Mask>) -> Tensor<2> {
    let [x, residual, weight, bias] = inputs;
    let x = dropout(x, 0.., mask) + residual;
    rms_norm(x.clone() - x.mean_dim(1), weight, epsilon) + bias
}

pub fn rms_norm(x: Tensor<2>, weight: Tensor<2>, epsilon: f32) -> Tensor<2> {
    x.clone() / (x.square().mean_dim(1) + epsilon).sqrt() * weight
}

/// With `offsets`, it is T5's form.
pub fn attention(
    x: Tensor<2>,
    spans: &[Range<usize>],
    heads: usize,
    keep: Keep,
    mask: Option<Mask>,
    offsets: Option<&Dense>,
) -> Tensor<2> {
    let size = x.dims()[1] / 3 / heads;
    let of_head = |span: &Range<usize>, head: usize| {
        let rows = x.clone().narrow(0, span.start, span.len());
        let [queries, keys, values] =
            [0, 1, 2].map(|third| rows.clone().narrow(1, (third * heads + head) * size, size));
        let asking = if keep == Keep::First { 1 } else { span.len() };
        let scores = queries.narrow(0, 0, asking).matmul(keys.transpose());
        let scores = match offsets.map(|offsets| offsets.view().row(head)) {
            None => scores / (size as f32).sqrt(),
            Some(row) => {
                let biases = (0..asking).flat_map(|at| &row[row.len() / 2 - at..][..span.len()]);
                let biases = TensorData::new(biases.copied().collect(), [asking, span.len()]);
                scores + Tensor::from_data(biases, &x.device())
            }
        };
        let rows = span.clone().map(|token| token * heads + head);
        dropout(softmax(scores, 1), rows, mask).matmul(values)
    };
    let of_span = |span| Tensor::cat((0..heads).map(|head| of_head(span, head)).collect(), 1);
    Tensor::cat(spans.iter().map(of_span).collect(), 0)
}

/// The weights after a step for each of `steps`, which are their gradients and those's divisor.
pub fn adamw(
    weights: &[Tensor<2>],
    steps: &[(Vec<Tensor<2>>, f32)],
    [decay, clip, rate]: [f32; 3],
) -> Vec<Tensor<2>> {
    let trained = |(index, weight): (usize, &Tensor<2>)| {
        let (mut weight, mut mean, mut square) =
            (weight.clone(), weight.zeros_like(), weight.zeros_like());
        for (step, (gradients, divisor)) in (1..).zip(steps) {
            let squares = gradients.iter().map(|x| x.clone().square().sum().into_scalar::<f32>());
            let norm = squares.sum::<f32>().sqrt() / divisor;
            let gradient = gradients[index].clone() / *divisor * (clip / (norm + 1e-6)).min(1.0);
            mean = mean * 0.9 + gradient.clone() * 0.1;
            square = square * 0.999 + gradient.square() * 0.001;
            let root = (square.clone() / (1.0 - 0.999f32.powi(step))).sqrt() + 1e-8;
            let change = mean.clone() / (1.0 - 0.9f32.powi(step)) / root;
            weight = weight * (1.0 - rate * decay) - change * rate;
        }
        weight
    };
    weights.iter().enumerate().map(trained).collect()
}
