//! The pipeline of textassay, and the jobs that run models: [`score`], [`predict`], [`train`],
//! [`extract`] and [`augment`].
//!
//! A recipe is parsed once into steps, and one loop runs them. Each step gets a model, lets it read
//! some rows, and mixes its logits into those so far. The result is a [`Model`]. Components are
//! known here by name and trait, and a backbone also by the capabilities that it declares.
//!
//! ```
//! use textassay_corpus::Table;
//! use textassay_pipeline::{Runtime, TrainOptions, train};
//! // The `textassay` crate links every built-in backbone. This example needs one.
//! use textassay_linear as _;
//!
//! let mut rows = Table::new(&["text", "label"]);
//! for thing in ["soup", "room", "film"] {
//!     rows.push([format!("a great {thing}"), "good".into()]);
//!     rows.push([format!("an awful {thing}"), "bad".into()]);
//! }
//! let options = TrainOptions { backbone: Some("linear".into()), ..TrainOptions::new("label") };
//! let model = train(&rows, &options, &Runtime::new()?)?.model;
//! assert_eq!(model.predict(&["an awful day"])?[0].labels, ["bad"]);
//! # Ok::<(), textassay_core::Error>(())
//! ```

// Each module imports only from those above it.
mod losses;
pub mod markup;
mod pool;
mod runtime;

mod job;
mod setting;

mod model;

pub mod findings;

mod training;

mod cache;
mod step;

mod fit;
mod recipe;

mod jobs;

pub use fit::held_back::StudentCheck;
pub use fit::weigh::Contribution;
pub use job::{Job, StageTime};
pub use jobs::ask::LlmSummary;
pub use jobs::aspects::{AspectExample, AspectSummary};
pub use jobs::augment::{AugmentOptions, AugmentSummary, augment};
pub use jobs::check_labels::{LabelCheck, LabelOptions, check_labels, sentence_encoder};
pub use jobs::extract::{ExtractOptions, ExtractSummary, extract};
pub use jobs::predict::{PredictOptions, Shard, predict, predict_feed};
pub use jobs::score::options::ScoreOptions;
pub use jobs::score::{Scored, score};
pub use jobs::summary::{AdviserSummary, StudentSummary, Summary};
pub use jobs::train::{TrainOptions, TrainSummary, Trained, train};
pub use model::Model;
pub use model::config::ModelConfig;
pub use model::evidence::Evidence;
pub use model::load::LoadOptions;
pub use model::predictor::{Prediction, Predictor};
pub use model::record::{LabelRecord, labelled_key};
pub use model::tags::Extracted;
pub use model::tally::{Histogram, Tally, Values};
pub use model::task::TaskChoice;
pub use recipe::sections::built_in_recipes;
pub use runtime::{Progress, Runtime, RuntimeOptions};
pub use setting::Setting;
pub use training::adapt::adaptation_sample;
pub use training::choice;
pub use training::examples::ExampleCounts;
pub use training::fine_tune::FineTuning;
pub use training::learner::Training;
pub use training::span_scores::SpanScores;
pub use training::split::FoldCount;
pub use training::validation::{CrossValidation, Trial};
