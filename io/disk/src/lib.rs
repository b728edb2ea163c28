//! Files and folders that are written whole or not at all, and the checks on a model or a run that
//! came from someone else.

mod draft;
mod foreign;

pub use draft::{Draft, abandon_drafts, is_draft};
pub use foreign::{CONFIG_LIMIT, VOCABULARY_LIMIT, check_file, check_folder, read};
