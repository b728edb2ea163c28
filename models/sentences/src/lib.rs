//! Backbones that fit logistic regression to the vector that a frozen model gives a text.

mod encoder;
mod frozen;
mod prompted;
mod vectors;

pub use encoder::{Encoder, EncoderOptions};
pub use frozen::Frozen;
pub use prompted::{Prompted, PromptedOptions};
