//! The models and the work that the benchmarks share.
//!
//! ```no_run
//! use textassay_benches::{TEACHER, open};
//! use textassay_core::{Backbone, Device, Row};
//!
//! let model = open(TEACHER, textassay_transformers::Precision::Auto, Device::Cpu)?;
//! model.read(&[Row::new("A fine film.")])?;
//! # Ok::<(), textassay_core::Error>(())
//! ```

mod model;

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use textassay_core::random::{IndexedRandom, generator};
use textassay_core::{
    Backbone, BackboneComponent, Context, Device, Example, Loss, LossInput, LossOutput, Matrix,
    Result, Row, Start, Step, Target,
};
use textassay_hub::Hub;
use textassay_transformers::{Precision, Transformer, TransformerOptions};

pub use model::{Kind, Model};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The model that is measured unless another is named: the sentiment task's teacher.
pub const TEACHER: &str = "distilbert/distilbert-base-uncased-finetuned-sst-2-english";

/// The rows of the standard batch.
pub const ROWS: usize = 32;

/// The tokens in each of them, special ones included.
pub const LENGTH: usize = 64;

/// Opens a classifier, to be trained for one epoch with the default settings.
pub fn open(model: &str, precision: Precision, device: Device) -> Result<Transformer> {
    let options = TransformerOptions { precision, epochs: 1, batch: ROWS, ..Default::default() };
    Transformer::build(options, &Start::Checkpoint(model.to_owned()), &context(device))
}

/// A context that downloads from the hub.
pub fn context(device: Device) -> Context {
    Context::new(Arc::new(Hub::new(None)), device)
}

/// The standard batch, of words that are one token each.
pub fn standard_batch() -> Vec<Row> {
    let words: Vec<_> = "the a it was and but very good bad film story long".split(' ').collect();
    let mut generator = generator(0);
    let mut word = || words.choose(&mut generator).copied().unwrap_or_default();
    (0..ROWS).map(|_| Row::new((2..LENGTH).map(|_| word()).collect::<Vec<_>>().join(" "))).collect()
}

/// Trains on `rows` for `steps` steps after one that warms up. Returns the time that they took,
/// and the loss of every step.
pub fn train(model: &mut Transformer, rows: &[Row], steps: usize) -> Result<(Duration, Vec<f32>)> {
    let rows = rows.iter().cycle().take(ROWS * (steps + 1));
    let examples: Vec<_> = rows.map(|row| Example::new(row.clone(), Target::Class(0))).collect();
    let (mut times, mut losses) = (Vec::new(), Vec::new());
    model.learn(&examples, &SquaredLogits, &mut |step: Step| {
        times.push(Instant::now());
        losses.extend(step.loss);
        ControlFlow::Continue(())
    })?;
    Ok((times[steps] - times[0], losses))
}

/// The simplest loss, half the square of every logit. Which loss it is makes no difference in time.
struct SquaredLogits;

impl Loss for SquaredLogits {
    fn evaluate(&self, LossInput { logits, .. }: &LossInput) -> Result<LossOutput> {
        let value = logits.values().iter().map(|&logit| f64::from(logit).powi(2) / 2.0).sum();
        Ok(LossOutput { value, weight: logits.len() as f64, gradient: Matrix::clone(logits) })
    }
}
