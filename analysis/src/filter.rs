//! The best rows of scored files.
