//! What a job keeps on disk.

mod attempt;
pub mod digest;
pub mod folder;
mod run;

pub use attempt::attempt;
pub use run::Run;
