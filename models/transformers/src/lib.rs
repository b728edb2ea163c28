//! Transformer backbones on Burn: DistilBERT, BERT, RoBERTa and XLM-R, from Hugging Face
//! checkpoints, on the CPU or, with the features `wgpu` and `cuda`, on a GPU.
//!
//! The layers, from the top: `backbone` joins `checkpoint`, `window`, `inference` and `training`;
//! these run `model`, which is written in `ops`; on the CPU, those call `textassay-kernels`.

mod backbone;
mod batches;
mod checkpoint;
mod device;
pub mod generate;
mod inference;
mod memory;
mod model;
mod ops;
mod options;
mod precision;
mod sentences;
pub mod testing;
#[cfg(test)]
mod tests;
mod training;
mod window;

pub use backbone::{DEFAULT_CHECKPOINT, Transformer};
pub use device::{DeviceInfo, choose_device, devices};
pub use options::{Precision, TransformerOptions, Truncate};
pub use sentences::SentenceEncoder;
