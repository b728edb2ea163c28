//! The page of `profile`.
