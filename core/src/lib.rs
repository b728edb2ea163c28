//! The four traits of textassay ([`Task`], [`Augmenter`], [`Backbone`] and [`Loss`]), their
//! vocabulary, and the [`Registry`] that holds their implementations by name. A plugin needs this
//! crate and no tensor library.
//!
//! ```
//! use textassay_core::*;
//!
//! struct Shout;
//!
//! impl Component for Shout {
//!     const NAME: &'static str = "shout";
//!     const ABOUT: &'static str = "writes a text in capitals";
//!     type Options = NoOptions;
//!
//!     fn build(_: NoOptions, _: &Context) -> Result<Self> {
//!         Ok(Self)
//!     }
//! }
//!
//! impl Augmenter for Shout {
//!     fn preserves(&self) -> Preserves {
//!         Preserves::MEANING
//!     }
//!
//!     fn augment(&self, rows: &[Row], _seeds: &[u64]) -> Result<Vec<String>> {
//!         Ok(rows.iter().map(|row| row.text.to_uppercase()).collect())
//!     }
//! }
//!
//! register!(Augmenter, Shout);
//!
//! fn main() -> Result<()> {
//!     let registry = Registry::linked()?;
//!     let shout = registry.augmenters.get("shout")?.build(&Options::new(), &(), &Context::offline())?;
//!     assert_eq!(shout.augment(&[Row::new("hello")], &[0])?, ["HELLO"]);
//!     Ok(())
//! }
//! ```

mod augmenter;
mod backbone;
mod calibration;
mod cancel;
mod capabilities;
mod checked;
mod classes;
mod component;
pub mod conformance;
mod context;
mod error;
pub mod folds;
mod junk;
mod loss;
mod matrix;
pub mod names;
pub mod options;
pub mod panics;
mod quantile;
pub mod random;
mod registry;
mod row;
mod tagging;
mod task;
mod task_spec;
mod unicode;
mod values;
pub mod words;

pub use anyhow::{Context as ErrorContext, Error, Result, anyhow, bail, ensure};
pub use augmenter::{Augmenter, Preserves};
pub use backbone::{
    Backbone, Example, Feature, Observer, Reading, Start, Step, Target, TokenCount,
};
pub use calibration::{Calibration, HeldBack};
pub use cancel::Cancel;
pub use capabilities::{Capabilities, Checkpoint, Cost, TokenCost};
pub use classes::Classes;
pub use component::{BackboneComponent, Component, Entry, Kind, Origin};
pub use context::{
    Context, Device, DeviceInfo, Downloader, ModelFiles, Repository, split_revision,
};
pub use error::{ErrorKind, OrKind};
pub use junk::{Junk, is_junk, junk};
pub use loss::{Label, Loss, LossInput, LossOutput};
pub use matrix::{Matrix, argmax, log_softmax, sigmoid, softmax};
pub use options::{NoOptions, Options};
pub use quantile::{nth_counted, nth_smallest};
pub use registry::{Catalog, Linked, Registry};
pub use row::Row;
pub use tagging::{TaggedExample, TaggedSpan, WordReading};
pub use task::{ReferenceSet, Task, TaskKind, TeacherSource};
pub use task_spec::{LabelSet, NOT_MENTIONED, OTHER, TaskSpec};
pub use unicode::{composed, is_emoji, is_letter, mojibake, pieces};
pub use values::ValueScale;

#[doc(hidden)]
pub use inventory;
