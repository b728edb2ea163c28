//! The ways to train a model: on labelled rows, on class names, on a bare corpus, or on another model's answers.

pub mod adapt;
pub mod checkpoints;
pub mod choice;
pub mod copies;
pub mod cross_validation;
pub mod data;
pub mod examples;
pub mod few_shot;
pub mod fine_tune;
pub mod labels;
pub mod learner;
pub mod regression;
pub mod selection;
mod self_training;
pub mod span_scores;
pub mod spans;
pub mod split;
pub mod stacking;
pub mod validation;
pub mod watcher;
