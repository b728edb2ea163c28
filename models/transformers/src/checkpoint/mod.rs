//! Hugging Face checkpoints: reading them, and writing ones that Python opens.

mod config;
mod seeded;
mod sentencepiece;
mod tokenizer;
mod weights;

use std::path::Path;

pub use config::{Config, PER_TOKEN};
pub use seeded::Seeded;
use serde_json::Value;
use textassay_core::{ErrorContext, ModelFiles, Result};
pub use tokenizer::{TOKENIZER_SETTINGS, load_tokenizer};
pub use weights::{Weights, write_weights};

/// The name of a checkpoint's configuration.
pub const CONFIG: &str = "config.json";

pub fn read_json(path: &Path) -> Result<Value> {
    serde_json::from_slice(&textassay_disk::read(path, textassay_disk::CONFIG_LIMIT)?)
        .with_context(|| format!("cannot read {}", path.display()))
}

/// The file `name` of a checkpoint, or null if it has none.
pub fn optional_json(files: &ModelFiles, name: &str) -> Result<Value> {
    Ok(files.find(&[name])?.map(|path| read_json(&path)).transpose()?.unwrap_or_default())
}

pub fn write_file(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    std::fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}
