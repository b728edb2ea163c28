//! The HTML pages.

pub mod profile;
