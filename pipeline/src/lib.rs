//! The six stages of textassay, and the jobs built from their parts. [`score`] runs the stages.
//!
//! Components are known here by name and trait alone.

mod augment;
mod bootstrap;
mod copies;
pub mod findings;
mod fine_tune;
pub mod folds;
mod host;
pub mod inspect;
mod labelled;
mod language;
mod learner;
mod losses;
mod markup;
mod model;
mod pass;
pub mod predict;
mod recipe;
mod saved;
mod scored;
mod scorer;
mod stages;
mod store;
mod summary;
mod texts;
mod train;

pub use augment::{AugmentRequest, AugmentSummary, augment};
pub use fine_tune::FineTuning;
pub use host::{Host, Progress, Quiet};
pub use labelled::Labelled;
pub use learner::Training;
pub use recipe::{Override, built_in_recipes, read_toml};
pub use saved::Saved;
pub use scored::{Destination, Tally};
pub use scorer::REPORT;
pub use stages::task::TaskChoice;
pub use stages::{ScoreRequest, score};
pub use summary::{AdviserSummary, StageTime, StudentSummary, Summary};
pub use texts::Texts;
pub use train::{TrainRequest, TrainSummary, train};
