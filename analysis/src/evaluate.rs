//! A scored file against true labels.
