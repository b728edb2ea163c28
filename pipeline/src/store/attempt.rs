//! Training has no checkpoints, so the user is told when it has to start over.

use std::fs;
use std::path::Path;

use textassay_core::Result;

use crate::Host;

/// Runs `train`, whose result will be kept at `stage`, if anywhere. Until it ends, a mark lies
/// beside that. The mark only serves the message, so failing to write it stops nothing.
pub fn attempt<T>(
    role: &str,
    stage: Option<&Path>,
    host: &Host,
    train: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let Some(mark) = stage.map(|stage| stage.with_added_extension("begun")) else { return train() };
    if mark.exists() {
        host.progress.say(&format!("{role}: its training was interrupted, and starts over"));
    }
    drop(mark.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&mark, "")));
    let outcome = train();
    drop(fs::remove_file(mark));
    outcome
}
