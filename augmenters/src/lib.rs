//! The text augmenters of textassay: one file for each strategy, found by name in the registry.
//!
//! To make another, copy `delete.rs`. What the strategies have in common is in `shared/`.
//!
//! ```
//! use textassay_augmenters as _;
//! use textassay_core::{Context, Options, Registry, Row};
//!
//! let swap = Registry::linked()?.augmenters.get("swap")?.build(&Options::new(), &(), &Context::offline())?;
//! let row = Row::new("Fresh bread, warm soup, friendly waiters, quick service, modest prices");
//! assert_ne!(swap.augment(&[row.clone()], &[1])?, [row.text]);
//! # Ok::<(), textassay_core::Error>(())
//! ```

#[cfg(feature = "transformers")]
mod back_translation;
#[cfg(feature = "transformers")]
mod contextual_insert;
#[cfg(feature = "transformers")]
mod contextual_substitute;
#[cfg(feature = "transformers")]
mod continuation;
mod delete;
#[cfg(feature = "transformers")]
mod embedding_insert;
#[cfg(feature = "transformers")]
mod embedding_substitute;
mod shared;
mod swap;
mod tfidf_insert;
mod tfidf_substitute;

pub use shared::editor::{Editor, WordOptions, each_row};
pub use shared::protection::{Protection, ProtectionOptions};
