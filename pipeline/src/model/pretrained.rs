//! A finished model that has been found, and is not loaded yet.

use std::path::{Path, PathBuf};

use textassay_core::options::overlay;
use textassay_core::{
    Backbone, Entry, ErrorContext, ErrorKind, Options, OrKind, Result, Start, TaskKind, TaskSpec,
    bail, ensure, names,
};
use textassay_disk::digest;

use crate::model::Model;
use crate::model::config::{FILE, Member, ModelConfig};
use crate::model::location::{Location, revision};
use crate::model::mix::Mix;
use crate::runtime::Runtime;

/// A saved model or a checkpoint, with its options as a job sets them.
pub struct Pretrained {
    /// Its folder or hub id.
    pub name: String,
    form: Form,
}

enum Form {
    Saved(PathBuf, Box<ModelConfig>),
    Checkpoint(Box<Classifier>),
}

struct Classifier {
    backbone: Entry<dyn Backbone>,
    options: Options,
    kind: TaskKind,
    /// What its outputs stand for, in place of its own names for them.
    classes: Option<Vec<String>>,
}

/// The folder of a step's member: `teacher`, `teacher-2`, and so on.
pub fn numbered(role: &str, number: usize) -> String {
    if number == 1 { role.to_owned() } else { format!("{role}-{number}") }
}

impl Pretrained {
    /// `classes` say what a checkpoint's outputs stand for.
    pub fn find(name: &str, classes: Option<Vec<String>>, runtime: &Runtime) -> Result<Self> {
        let form = match Location::of(name, runtime)? {
            Location::Backbone => bail!(
                "`{name}` is a backbone that has learned nothing; train it with `backbone={name}`, `reference=FILE` and `label=COLUMN`"
            ),
            Location::Saved(folder) => {
                let config = ModelConfig::read(&folder)?.into();
                Form::Saved(folder, config)
            }
            Location::Checkpoint { backbone, kind } => {
                let backbone = runtime.registry.backbones.get(&backbone)?.clone();
                let options = backbone.options(&Options::new())?;
                // A zero-shot model's outputs are the task's classes.
                let classes = classes.filter(|_| !backbone.capabilities.is_zero_shot);
                Form::Checkpoint(Classifier { backbone, options, kind, classes }.into())
            }
        };
        Ok(Self { name: name.to_owned(), form })
    }

    /// Its backbone, if it is a checkpoint.
    pub fn backbone(&self) -> Option<&Entry<dyn Backbone>> {
        if let Form::Checkpoint(it) = &self.form { Some(&it.backbone) } else { None }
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
                let TaskSpec { name, classes, kind, aliases, good_class, .. } = config.task.clone();
                let known = match runtime.registry.tasks.find(&name) {
                    Some(_) => textassay_tasks::find(&name, &runtime.registry, &runtime.context)?,
                    None => TaskSpec::new(Vec::new(), kind),
                };
                TaskSpec { name, classes, kind, aliases, good_class, ..known }
            }
            Form::Checkpoint(it) if it.backbone.capabilities.is_zero_shot => return Ok(None),
            Form::Checkpoint(it) => {
                let start = Start::Checkpoint(self.name.clone());
                let open = || it.backbone.build(&it.options, &start, &runtime.context);
                let classes = it.classes.as_deref().or(listed).map(<[String]>::to_vec);
                let classes = classes.map_or_else(|| open().map(|model| model.classes()), Ok)?;
                TaskSpec::new(classes, it.kind).checked()?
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
                it.options = it.backbone.options(&laid(&it.options))?;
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
            for key in entry.into_iter().flat_map(|entry| &entry.capabilities.prompt_options) {
                ensure!(
                    options.get(key) == member.options.get(key),
                    "`{name}` was fitted to its own `{key}`; to use another, start from the checkpoint"
                );
            }
            member.options = options;
        }
        Ok(config.members.iter().flat_map(|member| member.options.clone()).collect())
    }

    /// Its name in a recipe's `revisions`.
    pub fn revision_key(&self) -> String {
        if let Form::Saved(folder, _) = &self.form {
            folder.display().to_string()
        } else {
            self.name.clone()
        }
    }

    /// What pins its weights.
    pub fn revision(&self, runtime: &Runtime) -> Result<String> {
        let Form::Saved(folder, config) = &self.form else { return revision(&self.name, runtime) };
        let members =
            config.members.iter().map(|member| digest::of_tree(&folder.join(&member.folder)));
        let all = (digest::of_path(&folder.join(FILE))?, members.collect::<Result<Vec<_>>>()?);
        digest::of_value(&all)
    }

    /// Loads it, once it is configured. `role` names its members' folders.
    pub fn load(&self, role: &str, task: &TaskSpec, runtime: &Runtime) -> Result<Model> {
        let model = match &self.form {
            Form::Saved(folder, config) => Model::open(ModelConfig::clone(config), folder, runtime),
            Form::Checkpoint(checkpoint) => checkpoint.load(&self.name, role, task, runtime),
        };
        let mut model = model.or_kind(ErrorKind::Model)?;
        for (number, member) in (1..).zip(&mut model.config.members) {
            member.folder = numbered(role, number);
        }
        Ok(model)
    }
}

impl Classifier {
    fn load(&self, name: &str, role: &str, task: &TaskSpec, runtime: &Runtime) -> Result<Model> {
        let start = match self.backbone.capabilities.is_zero_shot {
            true => Start::Untrained {
                classes: task.classes.clone(),
                checkpoint: Some(name.into()),
                seed: 0,
            },
            false => Start::Checkpoint(name.to_owned()),
        };
        let backbone = self.backbone.build(&self.options, &start, &runtime.context)?;
        let (own, wanted) = (backbone.classes(), names::list(&task.classes));
        ensure!(
            own.len() == task.classes.len(),
            "`{name}` has {} classes ({}), and the task `{}` has {} ({wanted})",
            own.len(),
            names::list(&own),
            task.name,
            task.classes.len()
        );
        task.check_kind(self.kind).with_context(|| {
            format!("`{name}` cannot be used, by the `problem_type` in its config.json")
        })?;
        let (classes, labels) = (task.class_list()?, self.classes.as_ref().unwrap_or(&own));
        ensure!(
            classes.positions_in(labels).is_some(),
            "the classes of `{name}` ({}) are not those of the task `{}` ({wanted}); say what its outputs \
             mean, in its order, with `set={role}.classes=[A,B]`",
            names::list(labels),
            task.name
        );
        let spelt = labels.iter().map(|label| Ok(task.classes[classes.require(label)?].clone()));
        let member = Member {
            folder: role.to_owned(),
            backbone: self.backbone.name.clone(),
            options: self.options.clone(),
            classes: spelt.collect::<Result<_>>()?,
            mix: Mix::ONLY,
        };
        let mut model = Model::empty(task, runtime).with(member, backbone)?;
        self.add_shipped_calibration(name, &mut model.config)?;
        Ok(model)
    }

    fn add_shipped_calibration(&self, name: &str, config: &mut ModelConfig) -> Result<()> {
        // The hub also answers to an id without its owner.
        let is_named =
            |id: &str| id == name || id.split_once('/').is_some_and(|(_, bare)| bare == name);
        let known =
            textassay_tasks::known_models()?.into_iter().find(|known| is_named(&known.model));
        let Some(mut known) = known.filter(|_| !Path::new(name).is_dir()) else { return Ok(()) };
        config.languages = known.languages;
        // What a prompted model answers depends on every word that it is given.
        let (declared, defaults) =
            (&self.backbone.capabilities, self.backbone.options(&Options::new())?);
        let is_reworded = declared.is_zero_shot && config.task.classes != known.classes
            || declared.prompt_options.iter().any(|key| self.options.get(key) != defaults.get(key));
        let positions = config.task.class_list()?.positions_in(&known.classes);
        if let Some(positions) = positions.filter(|_| self.classes.is_none() && !is_reworded) {
            known.calibration.reorder(&positions);
            config.calibration = Some(known.calibration);
            config.weigh_held_back();
        }
        Ok(())
    }
}
