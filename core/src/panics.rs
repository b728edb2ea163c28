//! Panics as errors, for code that is not ours: plugins, and parsers of damaged files.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};

use anyhow::{Result, anyhow};

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
    /// Where this thread last panicked. Only a hook is told that.
    static PLACE: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Runs `work`, and turns a panic in it into an error of one line.
pub fn catch<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let outer = IS_CATCHING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CATCHING.set(outer);
    let place = PLACE.take();
    outcome.unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        let words: Vec<&str> = text.split_whitespace().collect();
        Err(anyhow!("panicked{place}: {}", words.join(" ")))
    })
}

/// For a program's panic hook: whether [`catch`] will report this panic, so that the hook need not.
/// The error then says where it happened.
pub fn is_caught(panic: &PanicHookInfo) -> bool {
    if let Some(place) = panic.location().filter(|_| IS_CATCHING.get()) {
        PLACE.set(format!(" at {place}"));
    }
    IS_CATCHING.get()
}
