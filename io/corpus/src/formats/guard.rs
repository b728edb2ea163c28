//! The libraries for Parquet and xlsx panic on some damaged files, and on a full disk.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use anyhow::{Result, anyhow};

thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });

/// Turns a panic into an error with its first line, and prints nothing.
pub(super) fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                usual(panic);
            }
        }));
    });
    let was_guarded = IS_GUARDED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IS_GUARDED.set(was_guarded);
    result.unwrap_or_else(|payload| {
        let owned = payload.downcast_ref::<String>().map(String::as_str);
        let said = owned.or(payload.downcast_ref::<&str>().copied()).unwrap_or("damaged");
        Err(anyhow!("{}", said.lines().next().unwrap_or(said)))
    })
}
