//! A finished model that has been found, and is not loaded yet.

use std::path::PathBuf;

use textassay_core::options::overlay;
use textassay_core::{
    Backbone, Entry, ErrorContext, ErrorKind, Options, OrKind, Result, Start, TaskSpec, TokenCost,
    bail,
};
use textassay_disk::digest;

use crate::model::Model;
use crate::model::classifier::Classifier;
use crate::model::config::{FILE, ModelConfig};
use crate::model::location::{Location, adapts, revision};
use crate::runtime::Runtime;

/// A saved model or a checkpoint, with its options as a job sets them.
pub struct Pretrained {
    /// Its folder or hub id.
    pub name: String,
    /// The tokens of a long text that it should read first, if that saves time.
    pub first_window: Option<usize>,
    form: Form,
}

enum Form {
    Saved(PathBuf, Box<ModelConfig>),
    Checkpoint(Box<Classifier>),
}

/// The folder of a step's member: `teacher`, `teacher-2`, and so on.
pub fn numbered(role: &str, number: usize) -> String {
    if number == 1 { role.to_owned() } else { format!("{role}-{number}") }
}

impl Pretrained {
    /// `classes` say what a checkpoint's outputs stand for.
    pub fn find(name: &str, classes: Option<Vec<String>>, runtime: &Runtime) -> Result<Self> {
        let form = match Location::of(name, runtime)? {
            Location::Backbone if adapts(name, runtime) => {
                bail!(
                    "`{name}` first adapts to a corpus; run `score`, and use the model of that run"
                )
            }
            Location::Backbone => match Classifier::of_backbone(name, runtime)? {
                Some(classifier) => Form::Checkpoint(classifier.into()),
                None => bail!(
                    "`{name}` is a backbone that has learned nothing; train it with `backbone={name}`, `reference=FILE` and `label=COLUMN`"
                ),
            },
            Location::Saved(folder) => {
                let config = ModelConfig::read(&folder)?.into();
                Form::Saved(folder, config)
            }
            Location::Checkpoint(found) => {
                Form::Checkpoint(Classifier::new(name, found, classes, runtime)?.into())
            }
        };
        Ok(Self { name: name.to_owned(), first_window: None, form })
    }

    /// Its backbone, if it is a checkpoint.
    pub fn backbone(&self) -> Option<&Entry<dyn Backbone>> {
        if let Form::Checkpoint(it) = &self.form { Some(&it.backbone) } else { None }
    }

    /// The names of all its backbones.
    pub fn backbones(&self) -> Vec<&str> {
        match &self.form {
            Form::Saved(_, config) => config.backbones().collect(),
            Form::Checkpoint(it) => vec![&it.backbone.name],
        }
    }

    /// What a text costs it, for a task of so many classes.
    pub fn token_cost(&self, classes: usize) -> TokenCost {
        let Form::Checkpoint(it) = &self.form else { return TokenCost::PLAIN };
        it.backbone.capabilities.token_cost(classes, &it.options)
    }

    /// The `classes` that it was found with, if it has a use for them.
    pub fn classes(&self) -> Option<Vec<String>> {
        if let Form::Checkpoint(it) = &self.form { it.classes.clone() } else { None }
    }

    /// The task that it was trained for; `None` for a zero-shot model. A checkpoint is opened to
    /// learn its classes, unless they are `listed`.
    pub fn own_task(
        &self,
        listed: Option<&[String]>,
        runtime: &Runtime,
    ) -> Result<Option<TaskSpec>> {
        Ok(Some(match &self.form {
            Form::Saved(_, config) => {
                // A registered task adds what is not stored, such as its recipe.
                let TaskSpec { name, classes, kind, aliases, good_class, other_class, .. } =
                    config.task.clone();
                let known = match runtime.registry.tasks.find(&name) {
                    Some(_) => textassay_tasks::find(&name, &runtime.registry, &runtime.context)?,
                    None => TaskSpec::new(Vec::new(), kind),
                };
                TaskSpec { name, classes, kind, aliases, good_class, other_class, ..known }
            }
            Form::Checkpoint(it) if it.is_headless() => return Ok(None),
            Form::Checkpoint(it) => {
                let start = Start::Checkpoint(it.checkpoint.clone());
                let open = || it.backbone.build(&it.options, &start, &runtime.context);
                let classes = it.classes.as_deref().or(listed).map(<[String]>::to_vec);
                let classes = classes.map_or_else(|| open().map(|model| model.classes()), Ok)?;
                match classes.len() {
                    1 if listed.is_none() => TaskSpec::regression(),
                    _ => TaskSpec::new(classes, it.kind).checked()?,
                }
            }
        }))
    }

    /// Makes it answer `task`, and lays each of `layers` over its backbones' options, passing over
    /// those that a backbone lacks. It gives the options that result.
    pub fn configure(
        &mut self,
        task: &TaskSpec,
        layers: [&Options; 2],
        runtime: &Runtime,
    ) -> Result<Options> {
        let (name, laid) =
            (&self.name, |own: &Options| layers.into_iter().fold(own.clone(), overlay));
        let config = match &mut self.form {
            Form::Saved(_, config) => config,
            Form::Checkpoint(it) => {
                it.adapt_to(task)?;
                it.options = it.backbone.options(&laid(&it.options_for(task)))?;
                return Ok(it.options.clone());
            }
        };
        config
            .retarget(task)
            .with_context(|| format!("`{name}` cannot be used"))
            .or_kind(ErrorKind::Model)?;
        for member in &mut config.members {
            let options = laid(&member.options);
            let entry = runtime.registry.backbones.find(&member.backbone);
            let changed =
                entry.and_then(|it| it.capabilities.prompt_difference(&options, &member.options));
            if let Some(key) = changed {
                bail!(
                    "`{name}` was fitted to its own `{key}`; to use another, start from the checkpoint"
                );
            }
            member.options = options;
        }
        Ok(config.members.iter().flat_map(|member| member.options.clone()).collect())
    }

    /// Its name in a recipe's `revisions`.
    pub fn revision_key(&self) -> String {
        match &self.form {
            Form::Saved(folder, _) => folder.display().to_string(),
            Form::Checkpoint(it) => it.checkpoint.clone(),
        }
    }

    /// What pins its weights.
    pub fn revision(&self, runtime: &Runtime) -> Result<String> {
        let Form::Saved(folder, config) = &self.form else {
            return revision(&self.revision_key(), runtime);
        };
        let members =
            config.members.iter().map(|member| digest::of_tree(&folder.join(&member.folder)));
        let all = (digest::of_path(&folder.join(FILE))?, members.collect::<Result<Vec<_>>>()?);
        digest::of_value(&all)
    }

    /// Loads it, once it is configured. `role` names its members' folders.
    pub fn load(&self, role: &str, task: &TaskSpec, runtime: &Runtime) -> Result<Model> {
        let model = match &self.form {
            Form::Saved(folder, config) => Model::open(ModelConfig::clone(config), folder, runtime),
            Form::Checkpoint(checkpoint) => checkpoint.load(role, task, runtime),
        };
        let mut model = model.or_kind(ErrorKind::Model)?;
        for (number, member) in (1..).zip(&mut model.config.members) {
            member.folder = numbered(role, number);
        }
        Ok(model)
    }
}
