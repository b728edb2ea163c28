//! Each operation on each device against plain Burn, forward and backward.

use burn::tensor::{Device, FloatDType, Tensor};

use super::*;
use crate::tests::{Setup, assert_close, noise, setups};

const MASKS: [Option<Mask>; 2] = [None, Some(Mask { seed: 0xDEAD_BEEF, rate: 0.3 })];

fn matrix(seed: u64, [rows, columns]: [usize; 2]) -> Tensor<2> {
    Dense::new(noise(seed, rows * columns), columns).into_tensor()
}

fn values(tensor: Tensor<2>) -> Vec<f32> {
    Dense::of(tensor).values().to_vec()
}

/// Compares the output of `op` with and without a graph, and the gradient of each input.
#[track_caller]
fn compare<const N: usize>(
    shapes: [[usize; 2]; N],
    reference: impl Fn([Tensor<2>; N]) -> Tensor<2>,
    op: impl Fn([Tensor<2>; N], &Setup) -> Tensor<2>,
) {
    let results = |device: &Device, op: &dyn Fn([Tensor<2>; N]) -> Tensor<2>| {
        let inputs: [_; N] =
            std::array::from_fn(|index| matrix(index as u64, shapes[index]).to_device(device));
        let leaves = inputs.clone().map(|input| input.autodiff().require_grad());
        let output = op(leaves.clone()).cast(FloatDType::F32);
        let slopes = matrix(99, output.dims()).to_device(device);
        let gradients = (output.clone() * slopes).sum().backward();
        let gradients = leaves.map(|leaf| leaf.grad(&gradients).unwrap());
        [op(inputs), output].into_iter().chain(gradients).map(values).collect::<Vec<_>>()
    };
    let expected = results(&Device::flex(), &reference);
    for setup in setups() {
        let found = results(&setup.device, &|inputs| op(inputs, &setup));
        for (part, (found, expected)) in found.iter().zip(&expected).enumerate() {
            setup.assert_near(found, expected, format!("part {part} for {shapes:?}"));
        }
    }
}

#[test]
fn linear_agrees() {
    use Activation::*;
    // A product on matrix units needs rows of whole vectors. The last two shapes have
    // those: one with ragged tiles, and one whose weight's gradient is summed in slices.
    for (activations, [rows, inputs, outputs]) in [
        (&[Identity][..], [1, 5, 2]),
        (&[Identity, Gelu, GeluTanh, Tanh, Silu], [37, 70, 131]),
        (&[Relu], [3, 2, 4]),
        (&[Identity, Gelu], [150, 72, 136]),
        (&[Identity], [3100, 8, 16]),
    ] {
        for &activation in activations {
            compare(
                [[rows, inputs], [outputs, inputs], [1, outputs]],
                |inputs| reference::linear(inputs, activation),
                |[x, weight, bias], setup| {
                    let layer = Linear { weight: weight.into(), bias: bias.into() };
                    layer.forward(x, activation, setup.kernels)
                },
            );
        }
    }
}

#[test]
fn norm_agrees() {
    for (width, mask) in [(50, MASKS[0]), (50, MASKS[1]), (264, MASKS[1])] {
        compare(
            [[70, width], [70, width], [1, width], [1, width]],
            |inputs| reference::add_norm(inputs, 1e-5, mask),
            |[x, residual, weight, bias], setup| {
                let norm = Norm { weight: weight.into(), bias: bias.into(), epsilon: 1e-5 };
                norm.forward(setup.as_product(x), residual, mask, setup.kernels)
            },
        );
    }
}

#[test]
fn dropout_agrees() {
    for width in [33, 48] {
        compare(
            [[40, width]],
            |[x]| reference::dropout(x, 0.., MASKS[1]),
            |[x], setup| dropout(x, MASKS[1], setup.kernels),
        );
    }
}

const LENGTHS: [usize; 6] = [3, 1, 70, 26, 17, 130];

#[test]
fn attention_agrees() {
    let spans = spans(LENGTHS.into_iter());
    // Only heads of whole tiles go to matrix units.
    for (heads, size) in [(3, 6), (2, 32)] {
        for (keep, mask) in [Keep::All, Keep::First].into_iter().flat_map(|x| MASKS.map(|y| (x, y)))
        {
            compare(
                [[247, 3 * heads * size]],
                |[x]| reference::attention(x * 2.0, &spans, heads, keep, mask, None),
                |[x], setup| {
                    let packing = Packing::new(LENGTHS.into_iter(), keep, &setup.device);
                    let attention = Attention { mask, ..Attention::new(heads, size) };
                    attention.within(setup.as_product(x * 2.0), &packing, setup.kernels)
                },
            );
        }
    }
}

#[test]
fn relative_attention_agrees_even_when_scores_are_far_apart() {
    let (spans, offsets) = (spans(LENGTHS.into_iter()), matrix(1, [2, 301]) * 60.0);
    for size in [6, 64] {
        let (x, table) = (matrix(0, [247, 6 * size]), Dense::of(offsets.clone()));
        let expected = reference::attention(x.clone(), &spans, 2, Keep::All, None, Some(&table));
        for setup in setups() {
            let [x, offsets] = [&x, &offsets].map(|x| x.clone().to_device(&setup.device));
            let packing = Packing::new(LENGTHS.into_iter(), Keep::All, &setup.device);
            let attention =
                Attention { scale: 1.0, bias: Bias::Offsets(offsets), ..Attention::new(2, size) };
            let found = attention.within(setup.as_product(x), &packing, setup.kernels);
            setup.assert_near(&values(found), &values(expected.clone()), size);
        }
    }
}

#[test]
fn local_causal_and_grouped_attention_agree() {
    let sights = [Sight::CAUSAL, Sight { back: 5, ahead: 9 }];
    for (sight, keep) in sights
        .into_iter()
        .flat_map(|it| [Keep::All, Keep::First, Keep::Last].map(|keep| (it, keep)))
    {
        for (key_heads, size) in [(4, 6), (2, 16)] {
            let attention = Attention { key_heads, sight, ..Attention::new(4, size) };
            let packing = |device: &Device| Packing::new(LENGTHS.into_iter(), keep, device);
            compare(
                [[247, (4 + 2 * key_heads) * size]],
                |[x]| {
                    attention.plain(
                        x.clone(),
                        x,
                        &packing(&Device::flex()).sequences,
                        Kernels::Fused,
                    )
                },
                |[x], setup| {
                    attention.within(setup.as_product(x), &packing(&setup.device), setup.kernels)
                },
            );
        }
    }
}

#[test]
fn rms_norm_agrees() {
    for width in [50, 264] {
        let [x, weight] = [matrix(0, [70, width]), matrix(1, [1, width])];
        let expected = values(reference::rms_norm(x.clone(), weight.clone(), 0.01));
        for setup in setups() {
            let [x, weight] = [&x, &weight].map(|x| x.clone().to_device(&setup.device));
            setup.assert_near(&values(rms_norm(x, weight, 0.01, setup.kernels)), &expected, width);
        }
    }
}

#[cfg(feature = "gpu")]
#[test]
fn a_batch_that_had_no_room_leaves_the_weights_usable() {
    for setup in setups().iter().filter(|setup| setup.kernels.is_gpu()) {
        let [x, weight, bias, offsets] = [[5, 16], [48, 16], [1, 48], [1, 11]]
            .map(|shape| matrix(0, shape).to_device(&setup.device));
        let layer = Linear { weight: weight.into(), bias: bias.into() };
        let packing = Packing::new([5].into_iter(), Keep::All, &setup.device);
        let read = |x| {
            let all = layer.forward(x, Activation::Identity, setup.kernels);
            Attention { bias: Bias::Offsets(offsets.clone()), ..Attention::new(1, 16) }
                .within(all, &packing, setup.kernels)
                .cast(FloatDType::F32)
                .try_into_vec_as::<f32>()
        };
        let expected = read(x.clone()).unwrap();
        assert!(read(crate::gpu::Buffer::of(x.clone()).failed_like().into_tensor()).is_err());
        assert_eq!(read(x).unwrap(), expected);
    }
}

#[cfg(feature = "gpu")]
#[test]
fn an_overflow_is_not_hidden_on_its_way_to_the_output() {
    use Activation::*;
    for Setup { device, kernels } in setups().into_iter().filter(|setup| setup.kernels.is_gpu()) {
        let x = Dense::new([[1.0; 8], [f32::NAN; 8], [2.0; 8]].concat(), 8)
            .into_tensor()
            .to_device(&device);
        let [weight, bias] =
            [[2, 8], [1, 2]].map(|shape| matrix(0, shape).to_device(&device).into());
        let layer = Linear { weight, bias };
        for activation in [Identity, Gelu, GeluTanh, Relu, Tanh, Silu] {
            let found = values(layer.forward(x.clone(), activation, kernels));
            assert!(found[0].is_finite() && found[2].is_nan(), "{activation:?}: {found:?}");
        }
        for kind in [Pool::Sum, Pool::Max] {
            let found = values(pool(x.clone(), &[0..1, 0..3], kind, kernels));
            assert!(found[0].is_finite() && found[8].is_nan(), "{kind:?}: {found:?}");
        }
    }
}

#[test]
fn half_precision_rounds_to_the_nearest() {
    for setup in setups() {
        let x = Dense::new(vec![1.0 - 1e-5; 8], 8).into_tensor().to_device(&setup.device);
        let layer =
            Linear { weight: x.clone().into(), bias: Tensor::zeros([1, 1], &setup.device).into() };
        let found = values(layer.forward(x, Activation::Identity, setup.kernels))[0];
        assert!((found - 8.0).abs() < 2e-4, "{:?} on {:?}: {found}", setup.kernels, setup.device);
    }
}

#[test]
fn multiplying_agrees() {
    let [a, b] = [0, 1].map(|seed| matrix(seed, [9, 40]));
    for setup in setups() {
        let [x, y] = [&a, &b].map(|x| setup.as_product(x.clone().to_device(&setup.device)));
        setup.assert_near(
            &values(multiply(x, y, setup.kernels)),
            &values(a.clone() * b.clone()),
            "",
        );
    }
}

#[test]
fn pooling_agrees() {
    let x = Dense::new(vec![1.0, -8.0, 2.0, -4.0, 5.0, -6.0, 3.0, 7.0], 2).into_tensor();
    for (kind, expected) in [
        (Pool::Sum, [8.0, -18.0, 3.0, 7.0]),
        (Pool::Rising { first: 2 }, [28.0, -52.0, 6.0, 14.0]),
        (Pool::Max, [5.0, -4.0, 3.0, 7.0]),
    ] {
        for setup in setups() {
            let found =
                pool(x.clone().to_device(&setup.device), &[0..3, 3..4], kind, setup.kernels);
            assert_eq!(values(found), expected, "{kind:?}");
        }
    }
}

#[test]
fn adamw_agrees_and_leaves_a_copy_of_the_weights_alone() {
    let shapes = [[300, 250], [1, 7]];
    let weights = shapes.map(|shape| matrix(0, shape));
    // The first step is clipped, and the last is not.
    let steps = [1, 5, 25].map(|n| (shapes.map(|shape| matrix(n, shape)).to_vec(), n as f32));
    let expected = reference::adamw(&weights, &steps, [0.1, 20.0, 0.05]);
    for Setup { device, kernels } in setups() {
        let mut params = weights.clone().map(|weight| Param::from(weight.to_device(&device)));
        let (copy, mut optimizer) = (params[0].clone(), AdamW::new(0.1, 20.0, kernels));
        for (gradients, divisor) in &steps {
            let gradients = Vec::from_iter(gradients.iter().map(|x| x.clone().to_device(&device)));
            let squares = sum_of_squares(&gradients, kernels).unwrap();
            optimizer.step(params.iter_mut().collect(), gradients, squares, *divisor, 0.05);
        }
        for (param, expected) in params.iter().zip(&expected) {
            assert_close(&values(param.value()), &values(expected.clone()), 1e-5);
        }
        assert_eq!(values(copy.value()), values(weights[0].clone()));
    }
}

#[test]
fn adamw_first_steps_by_the_rate_after_decay() {
    let row = |values: [f32; 2]| Dense::new(values.to_vec(), 2).into_tensor();
    let (mut param, mut optimizer) =
        (Param::from(row([1.0, -2.0])), AdamW::new(0.5, 1.0, Kernels::Fused));
    optimizer.step(vec![&mut param], vec![row([30.0, -0.4])], 900.16, 2.0, 0.1);
    assert_close(&values(param.value()), &[0.95 - 0.1, -1.9 + 0.1], 1e-5);
}
