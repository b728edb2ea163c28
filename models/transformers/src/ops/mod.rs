//! The few operations that models are written in. Each runs a fused kernel of the CPU or of a GPU,
//! and plain Burn where it has none for a device or a backward pass. The tests hold the kernels to
//! the plain forms here and in `reference`.
//!
//! Every tensor is a matrix: activations are `[tokens, width]`, and a bias is `[1, width]`. On a GPU
//! a linear layer's output is in half precision. Cast it to f32 before doing arithmetic with Burn:
//! Vulkan can only store and convert bf16, and gives wrong numbers if asked for more.

mod adamw;
mod attention;
mod chances;
mod dropout;
mod fused;
mod linear;
mod mixed;
mod norm;
#[cfg(feature = "gpu")]
mod on_gpu;
mod packing;
mod param;
mod pool;
mod positions;
#[cfg(test)]
mod reference;
#[cfg(test)]
mod tests;

pub use adamw::{AdamW, sum_of_squares};
#[cfg(feature = "gpu")]
pub use adamw::{BETAS, EPSILON, Factors};
pub use attention::{Attention, Bias, Sight};
pub use chances::log_chances;
pub use dropout::{Mask, dropout};
#[cfg(feature = "gpu")]
pub use fused::Storage;
pub use fused::{Dense, contiguous};
pub use linear::{Activation, Linear, gated, multiply};
pub use mixed::Mixed;
pub use norm::{Norm, add, rms_norm};
pub use packing::{Asking, Keep, Packing, indices, spans};
pub use param::{Param, Source, Stored};
pub use pool::{Pool, means, pool};
pub use positions::{Rotary, bucket};

/// Which form the operations take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kernels {
    /// A GPU's, with the factors of matrix products in this type, and all sums in f32.
    #[cfg(feature = "gpu")]
    Gpu(burn::tensor::DType),
    /// The CPU's in f32, for weights that are seldom used.
    Fused,
    /// The same numbers, sooner: a copy of each weight is kept in the order that products read it.
    Packed,
    /// The CPU's, with the linear layers in int8. It has no backward pass.
    Int8,
    /// The CPU's for training, with the factors of the linear layers' products in narrow types.
    Mixed(Mixed),
}

impl Kernels {
    /// The nearest form that computes in f32.
    pub fn in_f32(self) -> Self {
        match self {
            #[cfg(feature = "gpu")]
            Self::Gpu(_) => Self::Gpu(burn::tensor::DType::F32),
            Self::Int8 | Self::Mixed(_) => Self::Packed,
            exact => exact,
        }
    }

    /// The same, for weights that are not worth keeping in another form.
    pub fn for_one_use(self) -> Self {
        if self == Self::Int8 { Self::Fused } else { self.in_f32() }
    }

    pub fn is_gpu(self) -> bool {
        !matches!(self, Self::Fused | Self::Packed | Self::Int8 | Self::Mixed(_))
    }

    fn mixed(self) -> Mixed {
        if let Self::Mixed(mixed) = self { mixed } else { Mixed::default() }
    }
}
