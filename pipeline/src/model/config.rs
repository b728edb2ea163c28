//! Everything about a model but its members' weights: the content of `scorer.json`.

use std::collections::{BTreeMap, HashSet};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use textassay_core::{
    Calibration, ErrorContext, ErrorKind, HeldBack, Options, OrKind, Preserves, Result, TaskKind,
    TaskSpec, TeacherSource, ensure, names,
};
use textassay_disk::{RunFolder, check_format, read_json};
use textassay_measures::prevalence::Priors;

use crate::model::decide::{Decider, Tuning};
use crate::model::evidence::Evidence;
use crate::model::first_window::FirstWindow;
use crate::model::mix::Mix;
use crate::model::record::LabelRecord;

/// Format 2 added the kind of the task, the tuning, and evidence for every calibrated model. Format
/// 3 added members' offsets and further classes, and the evidence's rows and origin. Format 4 added
/// members that read texts in one normal form. Format 5 added pairs and regression. Format 6 added
/// members' biases, and the keys of the labelled texts. Format 7 added members' first windows,
/// spans and aspects.
const FORMAT: u32 = 7;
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
    /// Whether they had a second text, as the rows that it reads then must; `None` if it takes either.
    #[serde(default)]
    pub takes_pair: Option<bool>,
    /// The aspects that it was asked about for every row, and is again unless others are named.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aspects: Vec<String>,
    pub(crate) members: Vec<Member>,
    /// Of the members' mixed logits. A model that was adapted to a corpus has no held-out rows,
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
    /// The rows that had a label when it was made.
    #[serde(default, skip_serializing_if = "LabelRecord::is_empty")]
    pub labelled: LabelRecord,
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
    #[serde(rename = "other", default)]
    other_class: Option<String>,
    #[serde(skip)]
    descriptions: BTreeMap<String, String>,
    #[serde(skip)]
    question: Option<String>,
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
    /// The class that each of its logits stands for. The task may lack some.
    pub classes: Vec<String>,
    /// What is added to each of its logits, if anything.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub offsets: Vec<f32>,
    /// What is added to the logits so far once it has joined them, if anything; in the task's order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub biases: Vec<f32>,
    pub mix: Mix,
    /// Whether it is given texts in NFC. One that learned from them as they came is not.
    #[serde(default)]
    pub composes: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_window: Option<FirstWindow>,
}

impl ModelConfig {
    /// The name of each member's backbone.
    pub fn backbones(&self) -> impl Iterator<Item = &str> {
        self.members.iter().map(|member| member.backbone.as_str())
    }

    /// One with no members yet, and uncalibrated.
    pub(crate) fn new(task: &TaskSpec) -> Self {
        Self {
            format: FORMAT,
            task: task.clone(),
            languages: Vec::new(),
            takes_language: false,
            takes_pair: None,
            aspects: Vec::new(),
            members: Vec::new(),
            calibration: None,
            priors: Priors::new(),
            evidence: None,
            tuning: Tuning::default(),
            labelled: LabelRecord::default(),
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
            config.migrate();
            Ok(config)
        };
        read().or_kind(ErrorKind::Model)
    }

    /// Fills in what earlier formats did not store.
    fn migrate(&mut self) {
        let format = std::mem::replace(&mut self.format, FORMAT);
        if format < 5 {
            self.takes_pair = Some(false);
        }
        if format < 2 {
            self.weigh_held_back();
        }
        if let (..3, Some(evidence), Some(calibration)) =
            (format, &mut self.evidence, &self.calibration)
        {
            // One calibration shipped, and the name of any other begins with its number of rows.
            let counted = calibration.fitted_on.split(' ').next().and_then(|it| it.parse().ok());
            evidence.rows = counted.unwrap_or(calibration.held_back.len());
            evidence.is_public = calibration.fitted_on == "SST-2";
        }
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
            let fits = member.offsets.len() == member.classes.len()
                && member.offsets.iter().all(|offset| offset.is_finite());
            ensure!(
                member.offsets.is_empty() || fits,
                "the offsets of `{}` do not fit its classes",
                member.folder
            );
            let fits =
                member.biases.len() == classes && member.biases.iter().all(|it| it.is_finite());
            ensure!(
                member.biases.is_empty() || fits,
                "the biases of `{}` do not fit {classes} classes",
                member.folder
            );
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
        ensure!(
            self.task.kind != TaskKind::Regression || self.calibration.is_none(),
            "a regression has no calibration"
        );
        let accuracy = self.evidence.map_or(0.0, |evidence| evidence.accuracy);
        ensure!((0.0..=1.0).contains(&accuracy), "its accuracy is not a share");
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
        let kinds = [task.kind, self.task.kind];
        if kinds.contains(&TaskKind::Regression) || kinds.contains(&TaskKind::Spans) {
            task.check_kind(self.task.kind)?;
        }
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
        let biases = self.members.iter_mut().map(|member| &mut member.biases);
        for numbers in tuning.into_iter().chain(self.priors.values_mut()).chain(biases) {
            *numbers = positions.iter().filter_map(|&at| numbers.get(at).copied()).collect();
        }
        if let Some(calibration) = &mut self.calibration {
            calibration.reorder(&positions);
        }
        for name in self.members.iter_mut().flat_map(|member| &mut member.classes) {
            if let Some(class) = classes.find(name) {
                name.clone_from(&task.classes[class]);
            }
        }
        if std::mem::replace(&mut self.task, task.clone()).kind != task.kind {
            self.weigh_held_back();
        }
        Ok(())
    }

    /// Refuses rows that have a pair if it takes none, and the other way round.
    pub(crate) fn check_pair(&self, has_pair: bool) -> Result<()> {
        let reason = match self.takes_pair {
            Some(true) if !has_pair => {
                "the model reads two texts of each row; name the second with `pair=`, or list `aspects=`. To classify single texts with an entailment model or a reranker, give `classes=`"
            }
            Some(false) if has_pair => {
                "the model reads single texts; leave out `pair=` or `aspects=`. An entailment model or a reranker reads pairs only for its own classes, so with one of those, leave out `classes=`"
            }
            _ => return Ok(()),
        };
        Err(ErrorKind::Usage.tag(textassay_core::anyhow!(reason)))
    }

    /// Whether its confidence was fitted on public sets, and not on the user's own labels.
    pub fn is_from_public_sets(&self) -> bool {
        self.evidence.is_some_and(|evidence| evidence.is_public)
    }

    /// Notes that the rows which it was calibrated on are from public sets.
    pub(crate) fn mark_public(&mut self) {
        self.evidence.iter_mut().for_each(|evidence| evidence.is_public = true);
    }

    /// The rule for the model's logits.
    pub(crate) fn decider(&self) -> Decider {
        let temperature = self.calibration.as_ref().map_or(1.0, |fitted| fitted.temperature);
        Decider { kind: self.task.kind, temperature, tuning: self.tuning.clone() }
    }

    /// Takes the evidence from the calibration's own held-out rows, if it has any.
    pub(crate) fn weigh_held_back(&mut self) {
        let (rule, is_public) = (self.decider(), self.is_from_public_sets());
        let rows = self.calibration.iter().flat_map(|calibration| &calibration.held_back);
        let (decisions, gold): (Vec<_>, Vec<_>) =
            rows.map(|HeldBack(class, logits)| (rule.decide(logits), vec![*class])).unzip();
        if !gold.is_empty() {
            self.evidence = Some(Evidence { is_public, ..Evidence::of(&decisions, &gold) });
        }
    }

    /// Forgets all that was fitted to labelled rows.
    pub(crate) fn uncalibrate(&mut self) {
        (self.calibration, self.priors, self.evidence, self.tuning) = Default::default();
    }
}
