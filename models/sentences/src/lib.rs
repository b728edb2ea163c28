//! Backbones that fit logistic regression to the vector that a frozen model gives a text:
//! `encoder`, on a sentence encoder, and `prompted`, on an instruction-tuned T5.
//!
//! ```
//! use textassay_core::BackboneComponent;
//! use textassay_sentences::{Encoder, Prompted};
//!
//! assert!(Prompted::capabilities().is_zero_shot && !Encoder::capabilities().is_zero_shot);
//! ```

mod encoder;
mod frozen;
mod prompted;
mod vectors;

pub use encoder::{Encoder, EncoderOptions};
pub use frozen::Frozen;
pub use prompted::{Prompted, PromptedOptions};
