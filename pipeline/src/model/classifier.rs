//! A Hugging Face checkpoint as a classifier for a task, with whatever ships for it.

use textassay_core::options::overlay;
use textassay_core::{
    Backbone, Entry, ErrorContext, Matrix, OTHER, Options, Result, Start, TaskKind, TaskSpec,
    ensure, names,
};
use textassay_measures::fit_temperature;
use textassay_tasks::{KnownModel, known_model, publisher_options};

use crate::model::Model;
use crate::model::config::{Member, ModelConfig};
use crate::model::location::Described;
use crate::model::mix::Mix;
use crate::runtime::Runtime;

pub struct Classifier {
    /// Its folder or hub id.
    pub checkpoint: String,
    pub backbone: Entry<dyn Backbone>,
    pub options: Options,
    pub kind: TaskKind,
    /// What its outputs stand for, in place of its own names for them.
    pub classes: Option<Vec<String>>,
    known: Option<&'static KnownModel>,
    /// For a model of pairs: its own classes, and the backbone that uses it for any others.
    stand_in: Option<(Vec<String>, Entry<dyn Backbone>)>,
    /// Whether that backbone took over, and so supplies the second text itself.
    is_replaced: bool,
}

impl Classifier {
    pub fn new(
        name: &str,
        Described { backbone, kind, labels, stand_in }: Described,
        classes: Option<Vec<String>>,
        runtime: &Runtime,
    ) -> Result<Self> {
        let known = known_model(name);
        let backbone = known.map_or(&backbone, |known| &known.backbone);
        let backbone = runtime.registry.backbones.get(backbone)?.clone();
        let options = overlay(backbone.options(&Options::new())?, &publisher_options(name));
        let stand_in = stand_in.and_then(|name| runtime.registry.backbones.find(&name).cloned());
        let stand_in = stand_in.map(|entry| (labels, entry));
        let checkpoint = name.to_owned();
        let mut classifier = Self {
            checkpoint,
            backbone,
            options,
            kind,
            classes: None,
            known,
            stand_in,
            is_replaced: false,
        };
        classifier.classes = classes.filter(|_| !classifier.is_headless());
        Ok(classifier)
    }

    /// The backbone `name` on its own checkpoint, if it answers some classes with no labels.
    pub fn of_backbone(name: &str, runtime: &Runtime) -> Result<Option<Self>> {
        let declared = &runtime.registry.backbones.get(name)?.capabilities;
        let own = declared.checkpoints.first().filter(|_| !declared.known_classes.is_empty());
        let (backbone, kind) = (name.to_owned(), TaskKind::One);
        let described = Described { backbone, kind, labels: Vec::new(), stand_in: None };
        own.map(|own| Self::new(&own.name, described, None, runtime)).transpose()
    }

    /// Makes a model of pairs a zero-shot one, unless the task is its own.
    pub fn adapt_to(&mut self, task: &TaskSpec) -> Result<()> {
        let classes = task.class_list()?;
        let is_own = |labels: &[String]| {
            task.kind == TaskKind::Regression
                || self.classes.is_some()
                || classes.positions_in(labels).is_some()
        };
        if let Some((_, backbone)) = self.stand_in.take_if(|(labels, _)| !is_own(labels)) {
            (self.options, self.kind) = (backbone.options(&Options::new())?, task.kind);
            (self.backbone, self.is_replaced) = (backbone, true);
        }
        Ok(())
    }

    /// Whether the checkpoint has no classes of its own, so that the task gives them.
    pub fn is_headless(&self) -> bool {
        self.backbone.capabilities.is_zero_shot || self.known.is_some_and(|it| !it.head.is_empty())
    }

    /// Its options before the user's, which for a task that it ships for are those it was fitted with.
    pub fn options_for(&self, task: &TaskSpec) -> Options {
        match self.known.filter(|known| known.positions_for(task).is_some()) {
            Some(known) => overlay(self.options.clone(), &known.options),
            None => self.options.clone(),
        }
    }

    /// What ships for it, if that holds for this task and these options, and where it has the classes.
    fn shipped(&self, task: &TaskSpec) -> Result<Option<(&'static KnownModel, Vec<usize>)>> {
        let Some(known) = self.known.filter(|_| self.classes.is_none()) else { return Ok(None) };
        // What a prompted model answers depends on every word that it is given.
        let fitted = overlay(self.backbone.options(&Options::new())?, &known.options);
        let is_reworded =
            self.backbone.capabilities.prompt_difference(&self.options, &fitted).is_some();
        Ok(known.positions_for(task).filter(|_| !is_reworded).map(|positions| (known, positions)))
    }

    pub fn load(&self, role: &str, task: &TaskSpec, runtime: &Runtime) -> Result<Model> {
        let (name, declared) = (self.checkpoint.as_str(), &self.backbone.capabilities);
        let is_fitted = !declared.known_classes.is_empty();
        ensure!(
            !is_fitted || declared.knows(task),
            "without labels, `{}` has only the classes {}",
            self.backbone.name,
            names::list(&declared.known_classes)
        );
        // Whether it gives a number shows once it is open.
        if task.kind != TaskKind::Regression || self.is_headless() {
            task.check_kind(self.kind).with_context(|| {
                if self.is_headless() {
                    format!(
                        "`{name}` chooses one class for a row; an entailment model can give several"
                    )
                } else {
                    format!("`{name}` cannot be used, by the `problem_type` and `architectures` in its config.json")
                }
            })?;
        }
        let shipped = self.shipped(task)?;
        let build = |options: &Options, classes: Vec<String>| {
            let start = Start::Untrained { classes, checkpoint: Some(name.into()), seed: 0 };
            self.backbone.build(options, &start, &runtime.context)
        };
        let (backbone, labels) = match &shipped {
            Some((known, _)) if !known.head.is_empty() => {
                let options = overlay(self.options.clone(), &known.head);
                (build(&options, known.classes.clone())?, known.classes.clone())
            }
            _ if declared.is_zero_shot => {
                let (words, labels) = answers(task, declared.reads_descriptions)?;
                (build(&self.options, words)?, labels)
            }
            _ => self.with_own_head(name, role, task, runtime)?,
        };
        let classes = task.class_list()?;
        let spelt =
            |label: String| classes.find(&label).map_or(label, |at| task.classes[at].clone());
        let member = Member {
            folder: role.to_owned(),
            backbone: self.backbone.name.clone(),
            options: self.options.clone(),
            classes: labels.into_iter().map(spelt).collect(),
            offsets: Vec::new(),
            biases: Vec::new(),
            mix: Mix::ONLY,
            composes: true,
            first_window: None,
        };
        let mut model = Model::empty(task, runtime).with(member, backbone)?;
        model.config.languages = self.known.map(|it| it.languages.clone()).unwrap_or_default();
        if let Some(own) = declared.checkpoints.first().filter(|_| is_fitted) {
            model.config.languages.clone_from(&own.languages);
        }
        model.config.takes_pair =
            (self.stand_in.is_some() || self.is_replaced).then_some(!self.is_replaced);
        if let Some((known, positions)) = shipped {
            calibrate(&mut model.config, known, &positions);
        }
        Ok(model)
    }

    /// The backbone, and what its outputs stand for.
    fn with_own_head(
        &self,
        name: &str,
        role: &str,
        task: &TaskSpec,
        runtime: &Runtime,
    ) -> Result<(Box<dyn Backbone>, Vec<String>)> {
        let start = Start::Checkpoint(name.to_owned());
        let backbone = self.backbone.build(&self.options, &start, &runtime.context)?;
        let (own, wanted) = (backbone.classes(), names::list(&task.classes));
        let kind = if own.len() == 1 { TaskKind::Regression } else { self.kind };
        task.check_kind(kind).with_context(|| format!("`{name}` cannot be used"))?;
        if kind == TaskKind::Regression {
            return Ok((backbone, task.classes.clone()));
        }
        ensure!(
            own.len() == task.classes.len(),
            "`{name}` has {} classes ({}), and the task `{}` has {} ({wanted})",
            own.len(),
            names::list(&own),
            task.name,
            task.classes.len()
        );
        let labels = self.classes.clone().unwrap_or(own);
        ensure!(
            task.class_list()?.positions_in(&labels).is_some(),
            "the classes of `{name}` ({}) are not those of the task `{}` ({wanted}); say what its outputs \
             mean, in its order, with `set={role}.classes=[A,B]`",
            names::list(&labels),
            task.name
        );
        Ok((backbone, labels))
    }
}

/// The words that a zero-shot model is offered, and the class of each. The class for rows that fit
/// no other comes last, and its own name has no say.
fn answers(task: &TaskSpec, describes: bool) -> Result<(Vec<String>, Vec<String>)> {
    let (mut words, mut classes, list) =
        (task.classes.clone(), task.classes.clone(), task.class_list()?);
    for (class, description) in task.descriptions.iter().filter(|_| describes) {
        words[list.require(class)?].clone_from(description);
    }
    if let Some(other) = task.other_position() {
        words.remove(other);
        words.push(OTHER.to_owned());
        classes[other..].rotate_left(1);
    }
    Ok((words, classes))
}

/// The temperature is fitted on the shipped rows of the task's classes, which may be fewer than its own.
fn calibrate(config: &mut ModelConfig, known: &KnownModel, positions: &[usize]) {
    let mut calibration = known.calibration.clone();
    calibration.reorder(positions);
    let rows = &calibration.held_back;
    let gold = Vec::from_iter(rows.iter().map(|row| row.0));
    let logits = Matrix::of_rows(positions.len(), rows.iter().map(|row| &row.1));
    calibration.temperature = fit_temperature(&logits, &gold);
    let total: f32 = calibration.prior.iter().sum();
    calibration.prior.iter_mut().for_each(|share| *share /= total);
    config.calibration = Some(calibration);
    config.weigh_held_back();
    config.mark_public();
}
