//! What the name of a model stands for.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use textassay_core::names::suggest;
use textassay_core::{
    Backbone, Capabilities, Entry, ErrorContext, ErrorKind, Options, OrKind, Result, TaskKind,
    anyhow, bail,
};
use textassay_disk::{RunFolder, check_folder, digest, read_json};

use crate::model::config::ModelConfig;
use crate::runtime::Runtime;

/// How the name of an LLM on a server begins.
pub const LLM: &str = "llm:";

/// A registered name, else a folder, else a hub id.
pub enum Location {
    /// A backbone that has learned nothing.
    Backbone,
    /// A saved model's folder, whether it was named directly or by its run.
    Saved(PathBuf),
    /// A Hugging Face checkpoint.
    Checkpoint(Described),
}

/// What a checkpoint's name and `config.json` say of it.
pub struct Described {
    /// The backbone that opens it.
    pub backbone: String,
    /// Whether it gives a row one class or several, if it has classes.
    pub kind: TaskKind,
    /// Its own names for its outputs, if it states any.
    pub labels: Vec<String>,
    /// The zero-shot backbone that uses it for any other classes.
    pub stand_in: Option<String>,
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
                    bail!(
                        "`{name}` is a file, and there is no run {name}.run beside it; a word list goes in the option `file` of the backbone `lexicon`"
                    )
                }
                None => Self::checkpoint(name, runtime),
            }
        };
        if name.starts_with(LLM) {
            return Err(ErrorKind::Usage.tag(anyhow!(
                "`{name}` is an LLM, which is asked only when `score` is given `teacher={name}`, and never because a recipe, a task or a setting names it"
            )));
        }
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
            architectures: Option<Vec<String>>,
            id2label: Option<Options>,
        }
        let Config { model_type, problem_type, architectures, id2label } =
            read_json(&config_file(name, runtime)?)?;
        let labels = id2label.iter().flat_map(Options::values).filter_map(|it| it.as_str());
        let (labels, files) =
            (Vec::from_iter(labels.map(str::to_owned)), runtime.context.model_files(name)?);
        // A mark in its name counts for more than one in its configuration.
        let marked = |entry: &&Entry<dyn Backbone>| {
            let (marks, stated) =
                (&entry.capabilities.marks, architectures.iter().flatten().chain(&labels));
            let holds = |word: &String| {
                marks.iter().any(|mark| word.to_lowercase().contains(&mark.to_lowercase()))
            };
            let is_named = |mark: &String| {
                files.is_named(mark) || mark.ends_with('/') && name.starts_with(mark)
            };
            (marks.iter().any(is_named), stated.into_iter().any(holds))
        };
        let backbones = || runtime.registry.backbones.iter();
        let able = backbones().filter(|it| it.capabilities.model_types.contains(&model_type));
        let Some(entry) = able.min_by_key(|entry| Reverse(marked(entry))) else {
            let known =
                BTreeSet::from_iter(backbones().flat_map(|it| &it.capabilities.model_types));
            bail!(
                "the `model_type` of `{name}` is `{model_type}`, which no backbone opens; choose from {}",
                Vec::from_iter(known.into_iter().map(String::as_str)).join(", ")
            );
        };
        let stands_in = |it: &&Entry<dyn Backbone>| {
            // Classes of its own say more of a checkpoint than its name does.
            let (by_name, by_config) = marked(it);
            it.capabilities.is_zero_shot
                && it.capabilities.model_types.is_empty()
                && (by_config || by_name && labels.len() < 2)
        };
        let stand_in = backbones()
            .find(stands_in)
            .filter(|_| !entry.capabilities.is_zero_shot)
            .map(|it| it.name.clone());
        let is_several = problem_type.as_deref() == Some("multi_label_classification");
        let tags = architectures.iter().flatten().any(|it| it.ends_with("TokenClassification"));
        let kind = match is_several {
            _ if tags => TaskKind::Spans,
            true => TaskKind::Several,
            false => TaskKind::One,
        };
        Ok(Self::Checkpoint(Described { backbone: entry.name.clone(), kind, labels, stand_in }))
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
        Location::Checkpoint(found) => (found.backbone, Some(name.to_owned())),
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
