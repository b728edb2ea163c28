//! What a `MODEL` argument names.

use std::path::{Path, PathBuf};

use textassay_core::names::suggest;
use textassay_core::{ErrorContext, Result, bail};
use textassay_disk::check_folder;

use crate::Host;
use crate::scorer::Scorer;
use crate::store::{Run, digest};

/// A registered name, else a folder, else a hub id.
pub enum Model {
    /// A backbone that has learned nothing.
    Registered(String),
    /// A scorer's folder, whether it was named directly or by its run.
    Scorer(PathBuf),
    /// A Hugging Face checkpoint, by folder or hub id.
    Checkpoint(String),
}

impl Model {
    pub fn find(name: &str, host: &Host) -> Result<Self> {
        if host.registry.backbones.find(name).is_some() {
            return Ok(Self::Registered(name.to_owned()));
        }
        // A scored file stands for the run beside it.
        let folder = PathBuf::from(if Path::new(name).is_file() {
            format!("{name}.run")
        } else {
            name.to_owned()
        });
        Ok(match Run::scorer_in(&folder)? {
            Some(scorer) => check_folder(&scorer, &folder).map(|()| Self::Scorer(scorer))?,
            None if Scorer::is_in(&folder) => {
                check_folder(&folder, &folder).map(|()| Self::Scorer(folder))?
            }
            None if Path::new(name).is_file() => {
                bail!("`{name}` is a file, and there is no run {name}.run beside it")
            }
            None => Self::Checkpoint(name.to_owned()),
        })
    }
}

/// What pins a checkpoint's weights: its commit on the hub, or the digest of its folder.
pub fn revision(checkpoint: &str, host: &Host) -> Result<String> {
    let config = host.context.model_files(checkpoint)?.require(&["config.json"]);
    if Path::new(checkpoint).is_dir() {
        config.with_context(|| format!("{checkpoint} is not a run, a scorer or a checkpoint"))?;
        return digest::of_path(Path::new(checkpoint));
    }
    let backbones: Vec<&str> =
        host.registry.backbones.iter().map(|entry| entry.name.as_str()).collect();
    let config = if checkpoint.contains('/') {
        config?
    } else {
        config.with_context(|| {
            format!(
                "`{checkpoint}` is no folder, no backbone ({}) and no model",
                suggest(checkpoint, &backbones)
            )
        })?
    };
    // The hub's cache keeps each commit's files in a folder named after it.
    Ok(config.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned())
}
