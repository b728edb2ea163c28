//! The GPU kernels, written once in CubeCL for CUDA, Vulkan, Metal and DirectX.
//!
//! Every length is an argument, so a model needs about a dozen kernels whatever its batches are, and
//! nothing is tuned by timing. Every sum is in f32 and in a fixed order, so a row's numbers depend
//! neither on the run nor on what shares its batch.

mod adamw;
mod attention;
mod buffer;
mod copy;
mod elementwise;
mod hardware;
mod norm;
mod pool;
mod product;

pub use adamw::{adamw, sum_of_squares};
pub use attention::{Attention, Batch};
pub use buffer::Buffer;
pub use elementwise::{activate, activation_gradient, convert, multiply};
pub use hardware::{configure, has_matrix_units, memory};
pub use norm::{AddNorm, rms_norm};
pub use pool::{column_sums, pool};
pub use product::{Finish, Operand, product, weight_gradient};
