//! What the [families](crate::families) are written with, and the classifier on any of them.

mod batch;
pub mod blocks;
mod blueprint;
mod classifier;
mod encoder;
mod family;
mod loader;

pub use batch::{Batch, Pass};
pub use blueprint::Blueprint;
pub use classifier::{Classifier, Head, Hidden, Pooling};
pub use encoder::Encoder;
pub use family::{Family, Layout, ModelType, Params};
pub use loader::{Loader, Words};
