//! The columns that scoring wrote, read back.
