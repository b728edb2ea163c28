//! The four traits of textassay, their vocabulary, and the registry that holds their
//! implementations. A plugin needs this crate and no tensor library.

mod augmenter;
mod backbone;
mod calibration;
mod checked;
mod classes;
mod component;
pub mod conformance;
mod context;
mod loss;
mod matrix;
pub mod names;
pub mod options;
pub mod random;
mod registry;
mod row;
mod task;
pub mod words;

pub use anyhow::{Context as ErrorContext, Error, Result, anyhow, bail, ensure};
pub use augmenter::{Augmenter, Preserves};
pub use backbone::{
    Backbone, CHECKPOINT_BACKBONE, ENCODER_BACKBONE, ENGLISH_ENCODER, Example, Feature,
    MULTILINGUAL_ENCODER, Observer, PROMPTED_BACKBONE, PROMPTED_CHECKPOINT, Reading, Start, Step,
    Target, TokenCount,
};
pub use calibration::{Calibration, HeldBack, KnownTeacher};
pub use classes::Classes;
pub use component::{BackboneComponent, Component, Entry, Kind, Origin};
pub use context::{Context, Device, Downloader, ModelFiles, Repository};
pub use loss::{Label, Loss, LossInput, LossOutput};
pub use matrix::{Matrix, argmax, log_softmax, nth_smallest, sigmoid, softmax};
pub use options::{NoOptions, Options};
pub use registry::{Linked, Registry, Shelf};
pub use row::Row;
pub use task::{ReferenceSet, Task, TaskKind, TeacherSource};

#[doc(hidden)]
pub use inventory;
