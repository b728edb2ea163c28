//! `textassay vectors`.
