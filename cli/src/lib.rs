//! The textassay command line, as a library. A program that calls [`main`] is the whole command
//! line, with whatever components it [`register!`]s beside the built-in ones.

mod account;
mod args;
mod commands;
mod progress;
mod report;
mod table;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;
pub use textassay_analysis as analysis;
pub use textassay_core::*;
pub use textassay_corpus as corpus;
pub use textassay_pipeline as pipeline;
// These crates register components, and no code here names them.
use {
    textassay_augmenters as _, textassay_funnel as _, textassay_linear as _,
    textassay_sentences as _,
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs the command that the process's arguments name. Call it before starting any thread: it
/// sets an environment variable.
pub fn main() -> ExitCode {
    // SAFETY: this is the program's entry point, and no other thread runs yet.
    unsafe { textassay_hub::disable_telemetry() };
    match commands::run(args::Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader, such as `head`, has seen all that it wants.
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            let _ =
                writeln!(std::io::stderr(), "error: {}", table::printable(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

fn is_closed_pipe(error: &Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<std::io::Error>());
    causes.any(|cause| cause.kind() == ErrorKind::BrokenPipe)
}
