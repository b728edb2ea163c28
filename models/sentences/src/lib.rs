//! Backbones that fit logistic regression to the vector that a frozen model gives a text:
//! `encoder`, on a sentence encoder; `prompted`, on an instruction-tuned model; and `entailment` and
//! `aspects`, on a model of pairs.
//!
//! ```
//! use textassay_core::BackboneComponent;
//! use textassay_sentences::{Encoder, Prompted};
//!
//! assert!(Prompted::capabilities().is_zero_shot && !Encoder::capabilities().is_zero_shot);
//! ```

mod aspects;
mod encoder;
mod entailment;
mod frozen;
mod prompted;
mod stored;
mod vectors;

pub use aspects::{AspectOptions, Aspects};
pub use encoder::{Encoder, EncoderOptions};
pub use entailment::{Entailment, EntailmentOptions};
pub use frozen::Frozen;
pub use prompted::{Prompted, PromptedOptions};
