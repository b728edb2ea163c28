//! What the name of a model stands for.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use textassay_core::names::{list, suggest};
use textassay_core::{
    Backbone, Capabilities, Entry, ErrorContext, ErrorKind, OrKind, Result, TaskKind, bail,
};
use textassay_disk::{RunFolder, check_folder, digest, read_json};

use crate::model::config::ModelConfig;
use crate::runtime::Runtime;

/// A registered name, else a folder, else a hub id.
pub enum Location {
    /// A backbone that has learned nothing.
    Backbone,
    /// A saved model's folder, whether it was named directly or by its run.
    Saved(PathBuf),
    /// A Hugging Face checkpoint, with the backbone that opens it and the kind of task that it was
    /// trained for.
    Checkpoint { backbone: String, kind: TaskKind },
}

impl Location {
    pub fn of(name: &str, runtime: &Runtime) -> Result<Self> {
        let find = || {
            let path = Path::new(name);
            // A scored file stands for the run beside it.
            let folder = if path.is_file() { RunFolder::beside(path) } else { path.to_owned() };
            match ModelConfig::locate(&folder)? {
                Some(model) => check_folder(&model, &folder).map(|()| Self::Saved(model)),
                None if path.is_file() => {
                    bail!("`{name}` is a file, and there is no run {name}.run beside it")
                }
                None => Self::checkpoint(name, runtime),
            }
        };
        match runtime.registry.backbones.find(name) {
            Some(_) => Ok(Self::Backbone),
            None => find().or_kind(ErrorKind::Model),
        }
    }

    fn checkpoint(name: &str, runtime: &Runtime) -> Result<Self> {
        #[derive(Deserialize)]
        struct Config {
            model_type: String,
            problem_type: Option<String>,
        }
        let Config { model_type, problem_type } = read_json(&config_file(name, runtime)?)?;
        let backbones = || runtime.registry.backbones.iter();
        let Some(entry) = backbones().find(|it| it.capabilities.model_types.contains(&model_type))
        else {
            let known = Vec::from_iter(backbones().flat_map(|it| &it.capabilities.model_types));
            bail!(
                "the `model_type` of `{name}` is `{model_type}`, which no backbone opens; choose from {}",
                list(&known)
            );
        };
        let is_several = problem_type.as_deref() == Some("multi_label_classification");
        let kind = if is_several { TaskKind::Several } else { TaskKind::One };
        Ok(Self::Checkpoint { backbone: entry.name.clone(), kind })
    }
}

/// Whether `name` is a backbone that needs neither weights nor labels, only a corpus.
pub fn adapts(name: &str, runtime: &Runtime) -> bool {
    runtime.registry.backbones.find(name).is_some_and(|it| it.capabilities.adapts)
}

/// The backbone that training from `name` uses, and the weights that it starts from if `name` has any.
pub fn starting_point(
    name: &str,
    runtime: &Runtime,
) -> Result<(Entry<dyn Backbone>, Option<String>)> {
    let backbones = &runtime.registry.backbones;
    let (backbone, checkpoint) = match Location::of(name, runtime)? {
        Location::Backbone => (name.to_owned(), None),
        Location::Checkpoint { backbone, .. } => (backbone, Some(name.to_owned())),
        Location::Saved(folder) => {
            // The last member is the one that was trained last.
            let is_checkpoint = |it: &Capabilities| !it.model_types.is_empty() && !it.is_zero_shot;
            let mut members = ModelConfig::read(&folder)?.members.into_iter();
            let member = members.rfind(|it| {
                backbones.find(&it.backbone).is_some_and(|it| is_checkpoint(&it.capabilities))
            });
            let member = member
                .with_context(|| format!("`{name}` holds no pretrained weights to start from"))?;
            (member.backbone, Some(folder.join(member.folder).to_string_lossy().into_owned()))
        }
    };
    Ok((backbones.get(&backbone)?.clone(), checkpoint))
}

/// What pins a checkpoint's weights: its commit on the hub, or the digest of its folder.
pub fn revision(checkpoint: &str, runtime: &Runtime) -> Result<String> {
    let config = config_file(checkpoint, runtime).or_kind(ErrorKind::Model)?;
    if Path::new(checkpoint).is_dir() {
        return digest::of_path(Path::new(checkpoint));
    }
    // The hub's cache keeps each commit's files in a folder named after it.
    Ok(config.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned())
}

/// A checkpoint's `config.json`, or an error that says what else the name might have meant.
fn config_file(checkpoint: &str, runtime: &Runtime) -> Result<PathBuf> {
    let config = runtime.context.model_files(checkpoint)?.require(&["config.json"]);
    if Path::new(checkpoint).is_dir() {
        config.with_context(|| format!("{checkpoint} is not a run, a saved model or a checkpoint"))
    } else if checkpoint.split_once('/').is_some_and(|(parent, _)| Path::new(parent).is_dir()) {
        config.with_context(|| {
            format!("there is no folder {checkpoint}, so it was taken for a hub id")
        })
    } else if checkpoint.contains('/') {
        config
    } else {
        let near = suggest(checkpoint, &runtime.registry.backbones.names());
        config.with_context(|| {
            format!("`{checkpoint}` is no folder, no backbone ({near}) and no model")
        })
    }
}
