//! The operations on a GPU: its kernels, joined to Burn's tensors and graph.

use std::ops::Range;

use burn::tensor::{DType, Tensor};
use textassay_core::Result;

use super::fused::fused;
use super::{
    Activation, Bias, Dense, Factors, Linear, Mask, Packing, Pool, Sight, Storage, indices,
};
use crate::gpu::Operand::{Columns, Rows};
use crate::gpu::{self, AddNorm, Attention, Buffer, Finish, convert, product};

pub fn linear(layer: &Linear, x: Tensor<2>, activation: Activation, float: DType) -> Tensor<2> {
    if !x.is_tracked() && !layer.weight.is_tracked() {
        let (x, bias) = (convert(&Buffer::of(x), float, None), Buffer::of(layer.bias.value()));
        let finish = Finish { bias: Some(&bias), activation, dtype: float };
        return product(Rows(&x), Rows(&layer.weight.cast(float)), finish).into_tensor();
    }
    let inputs = [x, layer.weight.value(), layer.bias.value()];
    let output = fused(inputs, |[x, weight, bias]: [Buffer; 3]| {
        let (given, [x, weight]) = (x.dtype(), [x, weight].map(|x| convert(&x, float, None)));
        let finish = Finish { bias: Some(&bias), ..Finish::to(float) };
        (product(Rows(&x), Rows(&weight), finish), move |gradient: Buffer, needed: [bool; 3]| {
            [
                needed[0].then(|| product(Rows(&gradient), Columns(&weight), Finish::to(given))),
                needed[1].then(|| gpu::weight_gradient(&gradient, &x)),
                needed[2].then(|| gpu::column_sums(&gradient)),
            ]
        })
    });
    if activation == Activation::Identity {
        return output;
    }
    fused([output], |[x]: [Buffer; 1]| {
        (gpu::activate(&x, activation), move |gradient: Buffer, _| {
            [Some(gpu::activation_gradient(&x, &gradient, activation))]
        })
    })
}

pub fn multiply(a: Tensor<2>, b: Tensor<2>) -> Tensor<2> {
    gpu::multiply(&Buffer::of(a), &Buffer::of(b)).into_tensor()
}

pub fn dropout(x: Tensor<2>, mask: Mask) -> Tensor<2> {
    let apply = move |x: Buffer| convert(&x, x.dtype(), Some(mask));
    fused([x], |[x]| (apply(x), move |gradient, _| [Some(apply(gradient))]))
}

/// The inputs are the one under `mask`, the residual, the weight and the bias.
pub fn add_norm(inputs: [Tensor<2>; 4], epsilon: f32, mask: Option<Mask>) -> Tensor<2> {
    fused(inputs, |[input, residual, weight, bias]: [Buffer; 4]| {
        let kernel = AddNorm { input, residual, weight, epsilon, mask };
        (kernel.forward(&bias), move |gradient: Buffer, _| kernel.backward(&gradient).map(Some))
    })
}

pub fn rms_norm(x: Tensor<2>, weight: Tensor<2>, epsilon: f32, float: DType) -> Tensor<2> {
    gpu::rms_norm(&Buffer::of(x), &Buffer::of(weight), epsilon, float).into_tensor()
}

pub fn pool(x: Tensor<2>, spans: &[Range<usize>], kind: Pool) -> Tensor<2> {
    gpu::pool(&Buffer::of(x), spans, kind).into_tensor()
}

pub fn sum_of_squares(tensors: &[Tensor<2>]) -> Result<f64> {
    let sums = gpu::sum_of_squares(&Vec::from_iter(tensors.iter().cloned().map(Buffer::of)));
    Ok(sums.into_tensor().try_into_vec_as::<f32>()?.into_iter().map(f64::from).sum())
}

pub fn adamw(state: [Tensor<2>; 3], gradient: Tensor<2>, factors: Factors) -> [Tensor<2>; 3] {
    gpu::adamw(state.map(Buffer::of), &Buffer::of(gradient), factors).map(Buffer::into_tensor)
}

/// The kernel for `rule`. It has no way to hide near keys, so their scores are lowered by offsets.
fn kernel(rule: &super::Attention, [queries, memory]: [Buffer; 2], packing: &Packing) -> Attention {
    const HIDDEN: f32 = -1e4;
    let super::Attention { heads, size, scale, sight, mask, .. } = *rule;
    let causal = sight == Sight::CAUSAL;
    let offsets = match &rule.bias {
        Bias::Offsets(offsets) => Some(offsets.clone()),
        _ if causal || sight == Sight::ALL => None,
        _ => {
            let (reach, device) = (packing.longest(), queries.clone().into_tensor().device());
            let seen = sight.keys(reach..reach + 1, usize::MAX);
            let row = (0..=2 * reach).map(|at| if seen.contains(&at) { 0.0 } else { HIDDEN });
            let table = Dense::new(Vec::from_iter(row).repeat(heads), 2 * reach + 1);
            Some(table.into_tensor().to_device(&device))
        }
    };
    let (batch, offsets) = (packing.on_gpu.clone(), offsets.map(Buffer::of));
    Attention { queries, memory, batch, width: heads * size, heads, scale, causal, offsets, mask }
}

pub fn attention(
    rule: &super::Attention,
    [queries, mut memory]: [Tensor<2>; 2],
    packing: &Packing,
    float: DType,
) -> Tensor<2> {
    let super::Attention { heads, key_heads, size, .. } = *rule;
    if key_heads < heads {
        // The kernel takes a key and a value for each of the queries' heads.
        let first = memory.dims()[1] - 2 * key_heads * size;
        let shared = (0..2 * heads).map(|head| first + head / (heads / key_heads) * size);
        let columns = indices(shared.flat_map(|start| start..start + size), &memory.device());
        memory = memory.cast(DType::F32).select(1, columns);
    }
    let inputs = [queries, memory].map(|x| convert(&Buffer::of(x), float, None));
    let [mixed, _] = kernel(rule, inputs, packing).forward();
    mixed.into_tensor()
}

/// Of each sequence to all of itself, with no bias.
pub fn tracked_attention(rule: &super::Attention, x: Tensor<2>, packing: &Packing) -> Tensor<2> {
    fused([x], |[x]: [Buffer; 1]| {
        let kernel = kernel(rule, [x.clone(), x], packing);
        let forward = kernel.forward();
        (forward[0].clone(), move |gradient: Buffer, _| {
            [Some(kernel.backward(&forward, &gradient))]
        })
    })
}
