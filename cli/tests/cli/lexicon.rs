//! The `lexicon` backbone.
