//! What the command line does as a process: its exit code, Ctrl-C and panics.

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::panic;
use std::process::ExitCode;

use clap::Parser;
use textassay_core::{Error, panics};

use crate::args::{Arguments, name_flags};
use crate::{commands, host, table};

/// What a shell reports for a program that Ctrl-C has ended.
const INTERRUPTED: i32 = 130;

const NO_ROOM: [ErrorKind; 3] =
    [ErrorKind::StorageFull, ErrorKind::QuotaExceeded, ErrorKind::FileTooLarge];

/// Runs the command that the process's arguments name. It takes over Ctrl-C and the panic hook.
pub fn main() -> ExitCode {
    if run_command(std::env::args_os().collect()) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// The same for these `arguments`, the first of which is the program's name. It is true on success.
pub fn run_command(arguments: Vec<OsString>) -> bool {
    host::tune_allocator();
    // Without the handler Ctrl-C still works, and leaves its drafts to the next run.
    drop(ctrlc::set_handler(stop));
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !panics::is_caught(panic) {
            usual(panic);
        }
    }));
    match commands::run(Arguments::parse_from(arguments)) {
        Ok(()) => true,
        // The reader, such as `head`, has seen all that it wants.
        Err(error) if has_cause(&error, &[ErrorKind::BrokenPipe]) => true,
        Err(error) => {
            let way_out = match has_cause(&error, &NO_ROOM) {
                true => "; make room, and give the command again",
                false => "",
            };
            let message = name_flags(&format!("{error:#}{way_out}"));
            let _ = writeln!(std::io::stderr(), "error: {}", table::printable(&message));
            false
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
