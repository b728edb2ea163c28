//! Tests of the whole backbone, and what the crate's tests share.

mod checkpoints;
mod families;
#[cfg(feature = "gpu")]
mod gpu;
mod gradients;
mod learning;
mod memory;
mod pretrained;
mod sentences;
mod setups;
mod texts;

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;
use tempfile::TempDir;
use textassay_core::{
    Backbone, BackboneComponent, Context, Label, Loss, LossInput, LossOutput, Matrix, Result, Row,
    Start, log_softmax, options,
};
pub use textassay_kernels::testing::{assert_close, noise};

#[cfg(feature = "gpu")]
pub use self::setups::gpus;
pub use self::setups::{Setup, setups};
use crate::Transformer;
use crate::testing::write_tiny_checkpoint;

pub fn tiny(labels: Option<&[&str]>) -> TempDir {
    let folder = TempDir::new().unwrap();
    write_tiny_checkpoint(folder.path(), labels, 1).unwrap();
    folder
}

/// A checkpoint that `fixtures/make.py` wrote.
pub fn fixture(family: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(family)
}

fn online() -> Context {
    Context { downloader: Arc::new(textassay_hub::Hub::new(None)), ..Context::offline() }
}

fn build_in(context: &Context, start: &Start, given: Value) -> Result<Transformer> {
    Transformer::build(options::parse(given.as_object().unwrap())?, start, context)
}

fn open(folder: &Path, options: Value) -> Result<Transformer> {
    build_in(&Context::offline(), &Start::Checkpoint(folder.display().to_string()), options)
}

fn read(model: &Transformer, texts: &[&str]) -> Matrix {
    model.read(&texts.iter().copied().map(Row::new).collect::<Vec<_>>()).unwrap().logits
}

struct CrossEntropy;

impl Loss for CrossEntropy {
    fn evaluate(&self, input: &LossInput) -> Result<LossOutput> {
        let mut output = LossOutput { value: 0.0, weight: 0.0, gradient: input.logits.clone() };
        for ((row, label), &weight) in
            output.gradient.rows_mut().zip(input.labels).zip(input.weights)
        {
            for (class, log) in log_softmax(row).into_iter().enumerate() {
                let target = match label {
                    Label::Class(right) => f32::from(class == *right),
                    Label::Distribution(each) | Label::Several(each) => each[class],
                };
                output.value -= f64::from(weight * target * log);
                row[class] = weight * (log.exp() - target);
            }
            output.weight += f64::from(weight);
        }
        Ok(output)
    }
}
