//! What a corpus is like: its lengths, words, languages, readability, faults and duplicates.
//!
//! The rows go by twice, in batches and in the same order: through a [`Census`], which learns what
//! cannot be known of a row alone, and then through the [`Survey`] that it becomes. No result
//! depends on the batches or on the number of threads.
//!
//! ```
//! use textassay_core::Row;
//! use textassay_indicators::{Census, Options};
//!
//! let rows = ["The soup was cold.", "The soup was cold."].map(Row::new);
//! let mut census = Census::new(Options { grammar: 0, ..Options::default() })?;
//! census.add(&rows, &rows)?;
//! let mut survey = census.finish()?;
//! assert_eq!(survey.add(&rows, &rows)[1].as_ref().unwrap().duplicate_of, Some(1));
//! assert_eq!(survey.finish().indicators.sentence_length, Some(4.0));
//! # Ok::<(), textassay_core::Error>(())
//! ```

mod census;
mod counts;
mod duplicates;
mod english;
mod language;
mod lengths;
mod phrases;
mod profile;
mod prose;
mod rules;
mod sketches;
mod survey;

pub use census::{Census, Options};
pub use counts::{Indicators, Readability};
pub use duplicates::{DuplicateSearch, Duplicates, NearPair, Origin, Repeated};
pub use english::grammar::{Fault, GrammarSample};
pub use language::language_of;
pub use lengths::{Bin, Lengths};
pub use phrases::{Phrases, Reference};
pub use profile::{Count, Profile, RowProfile};
pub use prose::excerpt;
pub use rules::{RuleSet, broken_rules};
pub use survey::Survey;

type Map<K, V> = std::collections::HashMap<K, V, foldhash::fast::FixedState>;
type Set<K> = std::collections::HashSet<K, foldhash::fast::FixedState>;

/// `part` of `whole`, unless that is nothing.
fn ratio(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}
