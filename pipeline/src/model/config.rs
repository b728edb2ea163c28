//! Everything about a model but its members' weights: the content of `scorer.json`.

use std::collections::{BTreeMap, HashSet};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use textassay_core::{
    Calibration, ErrorContext, ErrorKind, HeldBack, LabelSet, Options, OrKind, Preserves, Result,
    TaskKind, TaskSpec, TeacherSource, ensure, names,
};
use textassay_disk::{RunFolder, check_format, read_json};
use textassay_measures::accuracy_threshold;
use textassay_measures::prevalence::Priors;

use crate::model::decide::{Decider, Decision, Tuning};
use crate::model::mix::Mix;

/// Format 2 added the kind of the task, the tuning, and evidence for every calibrated model.
const FORMAT: u32 = 2;
const MOST_MEMBERS: usize = 256;
pub const FILE: &str = "scorer.json";

/// A model's task, members and calibration. It can be read without loading any weights.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelConfig {
    format: u32,
    /// What it answers.
    #[serde(with = "StoredTask")]
    pub task: TaskSpec,
    /// The languages that it knows, as ISO 639-3 codes; none, if that is not known.
    pub languages: Vec<String>,
    /// Whether the rows that it learned from stated their language.
    #[serde(default)]
    pub takes_language: bool,
    pub(crate) members: Vec<Member>,
    /// Of the members' mixed logits. A model that was adapted to a corpus has no held-back rows,
    /// unless it was then calibrated on the user's labels.
    pub calibration: Option<Calibration>,
    /// For such a model, what carries its teacher's estimates of the classes' shares over to it.
    #[serde(default)]
    pub priors: Priors,
    /// How its accuracy is estimated.
    #[serde(alias = "inherited_evidence")]
    pub evidence: Option<Evidence>,
    #[serde(default)]
    pub(crate) tuning: Tuning,
}

/// The part of a task that is stored. A model from elsewhere must not name a download or a recipe.
#[derive(Serialize, Deserialize)]
#[serde(remote = "TaskSpec")]
struct StoredTask {
    name: String,
    classes: Vec<String>,
    #[serde(default)]
    kind: TaskKind,
    aliases: BTreeMap<String, String>,
    #[serde(rename = "good")]
    good_class: Option<String>,
    #[serde(skip)]
    descriptions: BTreeMap<String, String>,
    #[serde(skip)]
    teacher: Option<TeacherSource>,
    #[serde(skip)]
    needs: Preserves,
    #[serde(skip)]
    recipe: Option<String>,
    #[serde(skip)]
    gpu_recipe: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    /// The subfolder that the backbone is saved in.
    pub folder: String,
    /// The backbone's registered name.
    pub backbone: String,
    pub options: Options,
    /// The class that each of its logits stands for.
    pub classes: Vec<String>,
    pub mix: Mix,
}

/// What held-back rows show of a model.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Evidence {
    /// The share of them that it labels rightly.
    pub accuracy: f64,
    /// The share of rows at or above this confidence estimates the accuracy.
    pub threshold: f32,
}

impl Evidence {
    pub(crate) fn of(decisions: &[Decision], gold: &[LabelSet]) -> Self {
        let confidence: Vec<f32> = decisions.iter().map(|row| row.confidence).collect();
        let right: Vec<bool> =
            decisions.iter().zip(gold).map(|(row, gold)| row.label == *gold).collect();
        Self {
            accuracy: right.iter().filter(|&&right| right).count() as f64 / right.len() as f64,
            threshold: accuracy_threshold(&confidence, &right),
        }
    }

    /// The accuracy on rows of which the share `sure` reach the threshold. A model grows surer on
    /// easy or familiar text faster than it grows right, so a rise over the held-back rows counts half.
    pub fn estimate(self, sure: f64) -> f64 {
        sure.min(sure.midpoint(self.accuracy))
    }
}

impl ModelConfig {
    /// One with no members yet, and uncalibrated.
    pub(crate) fn new(task: &TaskSpec) -> Self {
        Self {
            format: FORMAT,
            task: task.clone(),
            languages: Vec::new(),
            takes_language: false,
            members: Vec::new(),
            calibration: None,
            priors: Priors::new(),
            evidence: None,
            tuning: Tuning::default(),
        }
    }

    /// The folder of the model that `folder` holds, if it is a run or a saved model.
    pub(crate) fn locate(folder: &Path) -> Result<Option<PathBuf>> {
        let saved = || folder.join(FILE).is_file().then(|| folder.to_owned());
        Ok(RunFolder::model_in(folder).or_kind(ErrorKind::Model)?.or_else(saved))
    }

    /// Reads that of a run or a saved model.
    pub fn read(folder: &Path) -> Result<Self> {
        let read = || {
            let missing = || format!("{} is neither a run nor a saved model", folder.display());
            let path = Self::locate(folder)?.with_context(missing)?.join(FILE);
            check_format(&path, FORMAT)?;
            let mut config: Self = read_json(&path)?;
            let damaged = || format!("{} is damaged", path.display());
            config.task = config.task.checked().with_context(damaged)?;
            config.check().with_context(damaged)?;
            if std::mem::replace(&mut config.format, FORMAT) == 1 {
                config.weigh_held_back();
            }
            Ok(config)
        };
        read().or_kind(ErrorKind::Model)
    }

    fn check(&self) -> Result<()> {
        let classes = self.task.classes.len();
        ensure!(!self.members.is_empty(), "it has no members");
        ensure!(self.members.len() <= MOST_MEMBERS, "it has more than {MOST_MEMBERS} members");
        let mut folders = HashSet::new();
        for member in &self.members {
            ensure!(
                folders.insert(Path::new(&member.folder)),
                "`{}` is listed twice",
                member.folder
            );
            let parts: Vec<_> = Path::new(&member.folder).components().collect();
            ensure!(
                matches!(parts[..], [Component::Normal(_)]),
                "`{}` is not a folder's name",
                member.folder
            );
            ensure!(member.mix.is_finite(), "the weight of `{}` is not a number", member.folder);
        }
        for numbers in [&self.tuning.thresholds, &self.tuning.costs] {
            let fits =
                numbers.len() == classes && numbers.iter().all(|x| (0.0..f32::MAX).contains(x));
            ensure!(numbers.is_empty() || fits, "its tuning does not fit {classes} classes");
        }
        for prior in self.priors.values() {
            let fits = prior.len() == classes && prior.iter().all(|x| (0.0..=1.0).contains(x));
            ensure!(fits, "a prior does not fit {classes} classes");
        }
        if let Some(calibration) = &self.calibration {
            ensure!(
                calibration.temperature.is_normal() && calibration.temperature > 0.0,
                "a temperature is not above 0"
            );
            let fits =
                |HeldBack(class, logits): &HeldBack| *class < classes && logits.len() == classes;
            ensure!(
                calibration.prior.len() == classes && calibration.held_back.iter().all(fits),
                "a calibration does not fit {classes} classes"
            );
        }
        Ok(())
    }

    /// Makes it answer `task`, whose classes must be its own, in any order and spelling.
    pub(crate) fn retarget(&mut self, task: &TaskSpec) -> Result<()> {
        let classes = task.class_list()?;
        let positions = classes.positions_in(&self.task.classes).with_context(|| {
            format!(
                "its classes ({}) are not those of the task `{}` ({})",
                names::list(&self.task.classes),
                task.name,
                names::list(&task.classes)
            )
        })?;
        task.check_kind(self.task.kind)?;
        let tuning = [&mut self.tuning.thresholds, &mut self.tuning.costs];
        for numbers in tuning.into_iter().chain(self.priors.values_mut()) {
            *numbers = positions.iter().filter_map(|&at| numbers.get(at).copied()).collect();
        }
        if let Some(calibration) = &mut self.calibration {
            calibration.reorder(&positions);
        }
        for name in self.members.iter_mut().flat_map(|member| &mut member.classes) {
            *name = task.classes[classes.require(name)?].clone();
        }
        if std::mem::replace(&mut self.task, task.clone()).kind != task.kind {
            self.weigh_held_back();
        }
        Ok(())
    }

    /// The rule for the model's logits.
    pub(crate) fn decider(&self) -> Decider {
        let temperature = self.calibration.as_ref().map_or(1.0, |fitted| fitted.temperature);
        Decider { kind: self.task.kind, temperature, tuning: self.tuning.clone() }
    }

    /// Takes the evidence from the calibration's own held-back rows, if it has any.
    pub(crate) fn weigh_held_back(&mut self) {
        let rule = self.decider();
        let rows = self.calibration.iter().flat_map(|calibration| &calibration.held_back);
        let (decisions, gold): (Vec<_>, Vec<_>) =
            rows.map(|HeldBack(class, logits)| (rule.decide(logits), vec![*class])).unzip();
        if !gold.is_empty() {
            self.evidence = Some(Evidence::of(&decisions, &gold));
        }
    }

    /// Forgets all that was fitted to labelled rows.
    pub(crate) fn uncalibrate(&mut self) {
        (self.calibration, self.priors, self.evidence, self.tuning) = Default::default();
    }
}
