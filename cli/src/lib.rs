//! textassay judges text for a task: what is in a corpus, which rows are fit to use, and how sure
//! that is. This crate is the library with all its built-in components, and the command line.
//!
//! Each command is a function that takes [`Rows`], options and a [`Runtime`]: [`score`],
//! [`predict`], [`train`], [`extract`], [`augment`], [`clean`], [`filter`], [`evaluate`], [`sample`],
//! [`quantify`] and [`profile`]. A [`Model`] keeps its weights in memory. `docs/library.md` is the guide.
//!
//! ```
//! use textassay::{Model, Runtime, Table, TrainOptions};
//!
//! let mut rows = Table::new(&["text", "team"]);
//! for day in ["today", "again", "since May"] {
//!     rows.push([format!("my card was charged twice {day}"), "billing".into()]);
//!     rows.push([format!("my password is refused {day}"), "login".into()]);
//! }
//! let runtime = Runtime::new()?;
//! let options = TrainOptions { backbone: Some("linear".into()), ..TrainOptions::new("team") };
//! let folder = tempfile::tempdir()?;
//! textassay::train(&rows, &options, &runtime)?.model.save(&folder)?;
//!
//! let model = Model::load(&folder, &runtime)?;
//! assert_eq!(model.predict(&["I forgot my password"])?[0].labels, ["login"]);
//! # Ok::<(), textassay::Error>(())
//! ```
//!
//! A program that calls [`main`] is the whole command line, with whatever components it
//! [`register!`]s beside the built-in ones.

#[doc(hidden)]
pub mod account;
mod args;
mod commands;
#[doc(hidden)]
pub mod host;
mod process;
mod progress;
#[doc(hidden)]
pub mod report;
mod table;

pub use process::{main, run_command};
pub use textassay_analysis::{
    self as analysis, CleanOptions, Cleaned, EvaluateOptions, FilterOptions, Issue, Keep,
    ProfileOptions, Purpose, QuantifiedAspects, QuantifyOptions, RuleSet, SampleOptions,
    ScoredOptions, clean, evaluate, evaluate_values, filter, profile, quantify, quantify_aspects,
    sample,
};
pub use textassay_core::*;
pub use textassay_corpus::{
    self as corpus, Corpus, Destination, Outcome, Piece, ReadOptions, Rows, Span, Table,
    TextColumns, Value,
};
pub use textassay_pipeline::{
    self as pipeline, AugmentOptions, ExtractOptions, Extracted, LoadOptions, Model,
    PredictOptions, Prediction, Progress, Runtime, RuntimeOptions, ScoreOptions, Scored, Setting,
    Summary, TaskChoice, TrainOptions, Trained, augment, extract, predict, score, train,
};
pub use textassay_plugins::load as load_plugin;
// These crates register components, and no code here names them.
use {
    textassay_augmenters as _, textassay_funnel as _, textassay_linear as _,
    textassay_sentences as _, textassay_signals as _,
};

/// Compiles and runs the examples of the manual's page.
#[cfg(doctest)]
#[doc = include_str!("../../docs/library.md")]
struct Manual;
