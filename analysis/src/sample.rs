//! A random sheet for a person to label.
