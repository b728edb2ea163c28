//! Casts, dropout and activations.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use burn::tensor::DType;
use cubecl::ir::FloatKind;
use cubecl::prelude::*;
use textassay_kernels::dropout::{BITS, Mask, ROUNDS};

use super::Buffer;
use crate::ops::Activation;

/// A [`Mask`] as a kernel takes it.
#[derive(CubeLaunch, CubeType)]
pub(super) struct Dropout {
    seed: u32,
    threshold: u32,
    gain: f32,
}

pub(super) fn dropout_arg(mask: Option<Mask>) -> DropoutLaunch {
    let mask = mask.unwrap_or(Mask { seed: 0, rate: 0.0 });
    DropoutLaunch::new(mask.seed, mask.threshold(), mask.gain())
}

#[cube]
fn mix(x: u32) -> u32 {
    let x = (x ^ (x >> comptime![ROUNDS[0].0])) * comptime![ROUNDS[0].1];
    (x ^ (x >> comptime![ROUNDS[1].0])) * comptime![ROUNDS[1].1]
}

#[cube]
impl Dropout {
    /// What the value in that place is multiplied by.
    pub fn factor(&self, row: usize, column: usize) -> f32 {
        let mut factor = self.gain;
        if self.threshold > 0 {
            let hash = mix(mix(row as u32 + self.seed) + column as u32);
            factor = select(hash >> comptime![32 - BITS] >= self.threshold, factor, 0.0f32);
        }
        factor
    }

    /// `x` under the mask. It is vector number `vector` of its row.
    pub fn apply<N: Size>(&self, x: Vector<f32, N>, row: usize, vector: usize) -> Vector<f32, N> {
        let mut kept = x;
        if self.threshold > 0 {
            #[unroll]
            for lane in 0..N::value() {
                kept.insert(lane, x.extract(lane) * self.factor(row, vector * N::value() + lane));
            }
        }
        kept
    }
}

/// `x` in another type, under `mask` if there is one.
pub fn convert(x: &Buffer, to: DType, mask: Option<Mask>) -> Buffer {
    if x.dtype() == to && mask.is_none() {
        return x.clone();
    }
    let (out, size) = (x.blank_like(to), x.vector_size(x.columns()));
    let (grid, block) = x.threads(x.len() / size);
    convert_kernel::launch(
        x.client(),
        grid,
        block,
        size,
        x.arg(),
        out.arg(),
        x.len() / size,
        x.columns() / size,
        dropout_arg(mask),
        [x.element(), out.element()],
    );
    out
}

#[cube(launch)]
fn convert_kernel<F: Float, O: Float, N: Size>(
    x: &[Vector<F, N>],
    out: &mut [Vector<O, N>],
    count: usize,
    columns: usize,
    dropout: &Dropout,
    #[define(F, O)] _types: [ElemType; 2],
) {
    let at = ABSOLUTE_POS;
    if at < count {
        let value = Vector::<f32, N>::cast_from(x[at]);
        out[at] = narrowed::<O, N>(dropout.apply::<N>(value, at / columns, at % columns));
    }
}

const ROOT_2_OVER_PI: f32 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
const CUBIC: f32 = 0.044_715;

/// `result`, unless `x` is NaN. That is how an overflow is noticed, and `max` or `clamp` would drop it.
/// Vulkan's compilers turn comparisons into those, so this goes by the bits.
#[cube]
pub(super) fn keeping_nan(x: f32, result: f32) -> f32 {
    select(u32::reinterpret(x) & 0x7FFF_FFFFu32 > 0x7F80_0000u32, x, result)
}

/// `x`, such that a cast to `F` gives the nearest value. NVIDIA's Vulkan driver would truncate to bf16.
#[cube]
pub(super) fn rounded<F: Float>(x: f32) -> f32 {
    let element = elem_type_of::<F>();
    if comptime![element == ElemType::Float(FloatKind::BF16)] {
        let bits = u32::reinterpret(x);
        keeping_nan(
            x,
            f32::reinterpret((bits + 0x7FFFu32 + (bits >> 16u32 & 1u32)) & 0xFFFF_0000u32),
        )
    } else {
        x
    }
}

#[cube]
pub(super) fn narrowed<F: Float, N: Size>(x: Vector<f32, N>) -> Vector<F, N> {
    let mut near = x;
    #[unroll]
    for lane in 0..N::value() {
        near.insert(lane, rounded::<F>(x.extract(lane)));
    }
    Vector::cast_from(near)
}

/// Some drivers compute `tanh` from exponentials, which overflow.
#[cube]
fn tanh(x: f32) -> f32 {
    keeping_nan(x, x.clamp(-10.0f32, 10.0f32).tanh())
}

#[cube]
pub(super) fn activated(x: f32, #[comptime] activation: Activation) -> f32 {
    match activation {
        Activation::Identity => x,
        Activation::Gelu => 0.5f32 * x * (1.0f32 + Erf::erf(x * FRAC_1_SQRT_2)),
        Activation::GeluTanh => {
            0.5f32 * x * (1.0f32 + tanh((x + x * x * x * CUBIC) * ROOT_2_OVER_PI))
        }
        Activation::Relu => keeping_nan(x, x.max(0.0f32)),
        Activation::Tanh => tanh(x),
        Activation::Silu => 0.5f32 * x * (1.0f32 + tanh(0.5f32 * x)),
    }
}

#[cube]
fn slope(x: f32, #[comptime] activation: Activation) -> f32 {
    match activation {
        Activation::Identity => f32::new(1.0f32),
        Activation::Gelu => {
            let density = (-0.5f32 * x * x).exp() * ROOT_2_OVER_PI;
            0.5f32 * (1.0f32 + Erf::erf(x * FRAC_1_SQRT_2) + x * density)
        }
        Activation::GeluTanh => {
            let t = tanh((x + x * x * x * CUBIC) * ROOT_2_OVER_PI);
            let inner = (1.0f32 + 3.0f32 * x * x * CUBIC) * ROOT_2_OVER_PI;
            0.5f32 * (1.0f32 + t + x * (1.0f32 - t * t) * inner)
        }
        Activation::Relu => select(x > 0.0f32, 1.0f32, 0.0f32),
        Activation::Tanh => {
            let t = tanh(x);
            1.0f32 - t * t
        }
        Activation::Silu => {
            let sigmoid = 0.5f32 * (1.0f32 + tanh(0.5f32 * x));
            sigmoid * (1.0f32 + x * (1.0f32 - sigmoid))
        }
    }
}

/// What [`apply`] computes of each value of `x`, before that is multiplied by the factor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Function {
    activation: Activation,
    is_slope: bool,
}

pub fn activate(x: &Buffer, activation: Activation) -> Buffer {
    launch(x, Function { activation, is_slope: false }, None)
}

/// The gradient of `x`, given that of what [`activate`] made of it.
pub fn activation_gradient(x: &Buffer, gradient: &Buffer, activation: Activation) -> Buffer {
    launch(x, Function { activation, is_slope: true }, Some(gradient))
}

/// Two matrices of one shape and type, value by value.
pub fn multiply(a: &Buffer, b: &Buffer) -> Buffer {
    launch(a, Function { activation: Activation::Identity, is_slope: false }, Some(b))
}

fn launch(x: &Buffer, function: Function, factors: Option<&Buffer>) -> Buffer {
    let (out, size) = (x.blank_like(x.dtype()), x.vector_size(x.columns()));
    let (grid, block) = x.threads(x.len() / size);
    apply::launch(
        x.client(),
        grid,
        block,
        size,
        x.arg(),
        factors.map(Buffer::arg).into(),
        out.arg(),
        x.len() / size,
        function,
        x.element(),
    );
    out
}

#[cube(launch)]
fn apply<F: Float, N: Size>(
    x: &[Vector<F, N>],
    factors: ComptimeOption<&[Vector<F, N>]>,
    out: &mut [Vector<F, N>],
    count: usize,
    #[comptime] function: Function,
    #[define(F)] _type: ElemType,
) {
    let at = ABSOLUTE_POS;
    if at < count {
        let mut value = Vector::<f32, N>::cast_from(x[at]);
        #[unroll]
        for lane in 0..N::value() {
            let result = if function.is_slope {
                slope(value.extract(lane), function.activation)
            } else {
                activated(value.extract(lane), function.activation)
            };
            value.insert(lane, result);
        }
        #[comptime]
        if let ComptimeOption::Some(factors) = factors {
            value *= Vector::<f32, N>::cast_from(factors[at]);
        }
        out[at] = narrowed::<F, N>(value);
    }
}
