//! The jobs that run models. Each takes rows and options, and gives rows or a model, and a summary.

pub mod ask;
pub mod aspects;
pub mod augment;
pub mod check_labels;
pub mod extract;
mod output;
pub mod predict;
mod recalibrate;
mod resume;
pub mod score;
pub mod summary;
pub mod train;
