//! Models that propose words, write text and answer questions.
//!
//! What a model gives for a text depends on that text and its seed alone, never on
//! what shares its batch or on the thread count.

mod cache;
mod decode;
mod gpt2;
#[cfg(all(test, feature = "gpu"))]
mod gpu_tests;
pub(crate) mod layers;
mod masked;
mod sampler;
mod t5;
#[cfg(test)]
mod tests;
mod tokens;
mod vectors;

pub use gpt2::{Gpt2, Opening};
pub use masked::{Cloze, MaskedWords};
pub use sampler::{Candidate, Sampling, draw};
pub use t5::{Prompt, T5, ZeroShotT5};
pub use vectors::WordVectors;
