//! What a `MODEL` argument names.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use textassay_core::names::suggest;
use textassay_core::{
    CHECKPOINT_BACKBONE, ErrorContext, PROMPTED_BACKBONE, Result, TaskKind, bail,
};
use textassay_disk::check_folder;

use crate::Host;
use crate::scorer::Scorer;
use crate::store::{Run, digest, folder};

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

/// What a checkpoint's `config.json` says of how to use it.
pub struct Usage {
    /// The registered backbone that opens it.
    pub backbone: &'static str,
    /// Whether it was trained to give a row one class or several.
    pub kind: TaskKind,
}

impl Usage {
    pub fn of(checkpoint: &str, host: &Host) -> Result<Self> {
        #[derive(Deserialize)]
        struct Config {
            model_type: Option<String>,
            problem_type: Option<String>,
        }
        let Config { model_type, problem_type } = folder::read_json(&config(checkpoint, host)?)?;
        let is_several = problem_type.as_deref() == Some("multi_label_classification");
        Ok(Self {
            backbone: match model_type.as_deref() {
                Some("t5") => PROMPTED_BACKBONE,
                _ => CHECKPOINT_BACKBONE,
            },
            kind: if is_several { TaskKind::Several } else { TaskKind::One },
        })
    }
}

/// What pins a checkpoint's weights: its commit on the hub, or the digest of its folder.
pub fn revision(checkpoint: &str, host: &Host) -> Result<String> {
    let config = config(checkpoint, host)?;
    if Path::new(checkpoint).is_dir() {
        return digest::of_path(Path::new(checkpoint));
    }
    // The hub's cache keeps each commit's files in a folder named after it.
    Ok(config.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned())
}

/// A checkpoint's `config.json`, or an error that says what else the name might have meant.
fn config(checkpoint: &str, host: &Host) -> Result<PathBuf> {
    let config = host.context.model_files(checkpoint)?.require(&["config.json"]);
    if Path::new(checkpoint).is_dir() {
        config.with_context(|| format!("{checkpoint} is not a run, a scorer or a checkpoint"))
    } else if checkpoint.contains('/') {
        config
    } else {
        let backbones: Vec<&str> =
            host.registry.backbones.iter().map(|entry| entry.name.as_str()).collect();
        config.with_context(|| {
            format!(
                "`{checkpoint}` is no folder, no backbone ({}) and no model",
                suggest(checkpoint, &backbones)
            )
        })
    }
}
