//! What can be said of English text alone.

pub mod grammar;
pub mod lexicon;
pub mod spelling;
pub mod syllables;
