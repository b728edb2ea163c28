//! What the strategies are built from.

pub mod editor;
#[cfg(feature = "transformers")]
pub mod masks;
#[cfg(feature = "transformers")]
pub mod model;
#[cfg(feature = "transformers")]
pub mod neighbours;
pub mod protection;
#[cfg(feature = "transformers")]
pub mod sentences;
pub mod stop_words;
pub mod tfidf;
