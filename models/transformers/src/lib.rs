//! Transformer backbones on Burn, from Hugging Face
//! checkpoints, on the CPU or, with the features `wgpu` and `cuda`, on a GPU.
//!
//! The layers, from the top: `backbone` joins `checkpoint`, `window`, `inference` and `training`;
//! these run a `model` of one of the `families`, which are written in `ops`; those call `textassay-kernels` on the CPU, and
//! `gpu` on a GPU.
//!
//! ```
//! use textassay_core::{Backbone, BackboneComponent, Context, Row, Start};
//! use textassay_transformers::{Transformer, TransformerOptions, testing};
//!
//! let folder = tempfile::tempdir()?;
//! testing::write_tiny_checkpoint(folder.path(), Some(&["bad", "good"]), 1)?;
//! let start = Start::Checkpoint(folder.path().display().to_string());
//! let model = Transformer::build(TransformerOptions::default(), &start, &Context::offline())?;
//! assert_eq!(model.read(&[Row::new("a good film")])?.tokens[0].all, 3);
//! # Ok::<(), textassay_core::Error>(())
//! ```

mod asking;
mod backbone;
mod batches;
mod checkpoint;
mod device;
mod families;
pub mod generate;
#[cfg(feature = "gpu")]
mod gpu;
mod inference;
mod memory;
mod model;
mod ops;
mod options;
mod precision;
mod resume;
mod sentences;
pub mod testing;
#[cfg(test)]
mod tests;
mod training;
mod window;

pub use asking::{PairJudge, Question, ZeroShot};
pub use backbone::{DEFAULT_CHECKPOINT, Transformer};
pub use device::{choose_device, devices};
pub use options::{Precision, TransformerOptions, Truncate};
pub use sentences::{Overrides, SentenceEncoder};
pub use window::Input;
