//! The built-in tasks of textassay, tasks written in TOML, the calibrations that ship, and the
//! [`defaults`] that a job falls back on.
//!
//! ```
//! use textassay_core::{Context, Registry};
//!
//! let task = textassay_tasks::find("sentiment", &Registry::linked()?, &Context::offline())?;
//! assert_eq!(task.classes, ["negative", "positive"]);
//! # Ok::<(), textassay_core::Error>(())
//! ```

mod builtin;
pub mod defaults;
mod file;
mod known;

use std::path::Path;

pub use known::{KnownModel, known_model, publisher_options};
use textassay_core::{Context, ErrorKind, Options, OrKind, Registry, Result, TaskSpec};

use crate::file::TaskFile;

/// The registered task `name`, or else the one in that TOML file.
pub fn find(name: &str, registry: &Registry, context: &Context) -> Result<TaskSpec> {
    let path = Path::new(name);
    let task = if registry.tasks.find(name).is_none() && (name.ends_with(".toml") || path.is_file())
    {
        textassay_disk::read_toml::<TaskFile>(path).and_then(|file| file.located_at(path))
    } else {
        let task = registry.tasks.get(name)?.build(&Options::new(), &(), context)?;
        Ok(TaskSpec::of(task.as_ref()))
    };
    task.and_then(TaskSpec::checked).or_kind(ErrorKind::Usage)
}
