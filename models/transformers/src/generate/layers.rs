//! What the generators need besides [`crate::ops`].

use burn::tensor::{Device, FloatDType, Tensor};
use rten_vecmath::ApproxGelu;
use serde::de::DeserializeOwned;
use textassay_core::{ErrorContext, ModelFiles, Result, ensure};

use crate::Precision;
use crate::checkpoint::{CONFIG, Weights, read_json};
use crate::device::Span;
use crate::memory::read_back;
use crate::ops::{Activation, Dense, Kernels, Linear, Param, indices};
use textassay_kernels::dot::Dot;
use textassay_kernels::vector::{map, sum};

/// The configuration of a model, which must be of the `model_type` `family`.
pub fn read_config<T: DeserializeOwned>(files: &ModelFiles, family: &str) -> Result<T> {
    let (json, name) = (read_json(&files.require(&[CONFIG])?)?, files.name());
    let found = json["model_type"].as_str().unwrap_or_default();
    ensure!(
        found == family,
        "`{name}` is a model of type `{found}`; choose one of type `{family}`"
    );
    serde_json::from_value(json).with_context(|| format!("{CONFIG} of `{name}`"))
}

/// Where a model runs, and how.
pub struct Engine {
    pub device: Device,
    pub kernels: Kernels,
}

impl Engine {
    /// Unless told otherwise, a CPU computes in int8 if that is faster, and a GPU in half precision.
    pub fn open(wanted: textassay_core::Device, precision: Precision) -> Result<Self> {
        let opened = crate::device::open(wanted)?;
        let is_int8 = match precision {
            Precision::Auto => opened.is_cpu() && Dot::best().is_fast(),
            asked => asked == Precision::Int8,
        };
        ensure!(opened.is_cpu() || !is_int8, "only the CPU has int8; choose another `precision`");
        let kernels = match precision {
            _ if is_int8 => Kernels::Int8,
            Precision::Auto => opened.half(Span::Wide),
            _ => opened.exact(),
        };
        Ok(Self { kernels, device: opened.device })
    }

    /// A layer that has only an `[outputs, inputs]` weight.
    pub fn unbiased(&self, weight: Param) -> Linear {
        Linear::unbiased(weight, &self.device)
    }

    /// The tensor `name`, on the device.
    pub fn param(&self, weights: &Weights, name: &str, shape: &[usize]) -> Result<Param> {
        Param::load(weights, vec![name.to_owned()], shape, &self.device)
    }

    pub fn apply(&self, layer: &Linear, x: Tensor<2>) -> Tensor<2> {
        layer.forward(x, Activation::Identity, self.kernels)
    }

    /// What `layer` makes of `x`, in f32, to be added to the states.
    pub fn update(&self, layer: &Linear, x: Tensor<2>) -> Tensor<2> {
        self.apply(layer, x).cast(FloatDType::F32)
    }

    /// What a model's last `layer` makes of `x`. Logits are too large for a GPU's half precision.
    pub fn logits(&self, layer: &Linear, x: Tensor<2>) -> Result<Dense> {
        if !self.kernels.is_gpu() {
            return Ok(Dense::of(self.apply(layer, x)));
        }
        let logits = layer.forward(x, Activation::Identity, self.kernels.in_f32());
        let columns = logits.dims()[1];
        Ok(Dense::new(read_back(logits)?, columns))
    }

    /// `layer`, then GELU in its approximation by `tanh`.
    pub fn apply_gelu(&self, layer: &Linear, x: Tensor<2>) -> Tensor<2> {
        if self.kernels.is_gpu() {
            return layer.forward(x, Activation::GeluTanh, self.kernels);
        }
        // The two forms differ by far less than int8's error, and this one is part of the product.
        if self.kernels == Kernels::Int8 {
            return layer.forward(x, Activation::Gelu, self.kernels);
        }
        let x = Dense::of(self.apply(layer, x));
        Dense::new(map(ApproxGelu {}, x.values(), None), x.columns()).into_tensor()
    }

    /// The rows of `matrix` at `places`.
    pub fn rows(&self, matrix: Tensor<2>, places: &[usize]) -> Tensor<2> {
        matrix.select(0, indices(places.iter().copied(), &self.device))
    }
}

/// The Euclidean length of `vector`, and never quite 0.
pub fn length(vector: &[f32]) -> f32 {
    sum(vector, vector, |a, b| a * b).sqrt().max(f32::MIN_POSITIVE)
}
