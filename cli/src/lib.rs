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

/// What a shell reports for a program that Ctrl-C has ended.
const INTERRUPTED: i32 = 130;

const NO_ROOM: [ErrorKind; 3] =
    [ErrorKind::StorageFull, ErrorKind::QuotaExceeded, ErrorKind::FileTooLarge];

/// Runs the command that the process's arguments name. It takes over Ctrl-C.
pub fn main() -> ExitCode {
    // Without the handler Ctrl-C still works, and leaves its drafts to the next run.
    drop(ctrlc::set_handler(stop));
    match commands::run(args::Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader, such as `head`, has seen all that it wants.
        Err(error) if has_cause(&error, &[ErrorKind::BrokenPipe]) => ExitCode::SUCCESS,
        Err(error) => {
            let way_out = match has_cause(&error, &NO_ROOM) {
                true => "; make room, and give the command again",
                false => "",
            };
            let message = format!("{error:#}{way_out}");
            let _ = writeln!(std::io::stderr(), "error: {}", table::printable(&message));
            ExitCode::FAILURE
        }
    }
}

/// Ends the program on Ctrl-C, whatever its other threads are in the middle of. Finished stages
/// are on disk already, and all else is a draft.
fn stop() {
    textassay_disk::abandon_drafts();
    let _ = writeln!(std::io::stderr(), "\ninterrupted");
    std::process::exit(INTERRUPTED)
}

fn has_cause(error: &Error, kinds: &[ErrorKind]) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<std::io::Error>());
    causes.any(|cause| kinds.contains(&cause.kind()))
}
