//! Cross-validation on labelled rows.
