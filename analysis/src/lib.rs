//! Answers from scored files. No model runs here.

pub mod evaluate;
pub mod filter;
pub mod quantify;
pub mod sample;
pub mod scored;
