//! How common each class is.
