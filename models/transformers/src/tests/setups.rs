//! The devices and precisions that this build is tested in.

use std::fmt::Display;

use burn::tensor::{DType, Device, Tensor};

use crate::ops::Kernels;

pub struct Setup {
    pub device: Device,
    pub kernels: Kernels,
}

/// The GPUs of this machine. There must be one, though a software adapter will do.
#[cfg(feature = "gpu")]
pub fn gpus() -> Vec<textassay_core::Device> {
    let gpus = Vec::from_iter(crate::devices().into_iter().skip(1).map(|found| found.kind));
    assert!(!gpus.is_empty(), "there is no GPU to test");
    gpus
}

/// The CPU in f32, and each GPU in every type that it has.
pub fn setups() -> Vec<Setup> {
    #[cfg(feature = "gpu")]
    let on_gpu = |gpu| {
        let device = crate::device::open(gpu).unwrap().device;
        let types = [DType::F32, DType::F16, DType::BF16].into_iter();
        let types = Vec::from_iter(types.filter(|&dtype| {
            device.supports_dtype(dtype) || crate::gpu::has_matrix_units(&device, dtype)
        }));
        types.into_iter().map(move |x| Setup { device: device.clone(), kernels: Kernels::Gpu(x) })
    };
    let setups = [Setup { device: Device::flex(), kernels: Kernels::Fused }].into_iter();
    #[cfg(feature = "gpu")]
    let setups = setups.chain(gpus().into_iter().flat_map(on_gpu));
    setups.collect()
}

impl Setup {
    fn dtype(&self) -> DType {
        match self.kernels {
            #[cfg(feature = "gpu")]
            Kernels::Gpu(dtype) => dtype,
            _ => DType::F32,
        }
    }

    /// `x` in the type that a linear layer would have given it.
    pub fn as_product(&self, x: Tensor<2>) -> Tensor<2> {
        x.cast(self.dtype())
    }

    /// Allows an error that suits the precision, relative to the largest expected value.
    #[track_caller]
    pub fn assert_near(&self, found: &[f32], expected: &[f32], what: impl Display) {
        let share = match self.dtype() {
            DType::F16 => 5e-3,
            DType::BF16 => 4e-2,
            _ => 2e-5,
        };
        let tolerance = share * expected.iter().fold(0.0, |top: f32, x| top.max(x.abs()));
        let Self { device, kernels } = self;
        assert_eq!(found.len(), expected.len(), "{what}");
        for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
            assert!(
                (found - expected).abs() <= tolerance,
                "{what}, {kernels:?} on {device:?}: value {index} is {found}, not {expected}"
            );
        }
    }
}
