//! Everything about a scorer but its members' weights: the content of `scorer.json`.

use std::collections::HashSet;
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};
use textassay_core::{Calibration, ErrorContext, HeldBack, Options, Result, ensure, names};
use textassay_measures::prevalence::Priors;

use super::{Decider, Evidence, Mix, Tuning};
use crate::stages::task::TaskFacts;
use crate::store::folder;

/// Format 2 added the kind of the task, the tuning, and evidence for every calibrated model.
const FORMAT: u32 = 2;
const MOST_MEMBERS: usize = 256;
pub const FILE: &str = "scorer.json";

#[derive(Clone, Serialize, Deserialize)]
pub struct Card {
    format: u32,
    pub task: TaskFacts,
    /// The languages that it knows, as ISO 639-3 codes; none, if that is not known.
    pub languages: Vec<String>,
    /// Whether the rows that it learned from stated their language.
    #[serde(default)]
    pub takes_language: bool,
    pub members: Vec<Member>,
    /// Of the members' mixed logits.
    pub calibration: Option<Calibration>,
    /// For a scorer that was adapted to a corpus, what carries its teacher's estimates of the classes'
    /// shares over to it.
    #[serde(default)]
    pub priors: Priors,
    /// How its accuracy is estimated.
    #[serde(alias = "inherited_evidence")]
    pub evidence: Option<Evidence>,
    #[serde(default)]
    pub tuning: Tuning,
}

#[derive(Clone, Serialize, Deserialize)]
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

impl Card {
    /// One member, uncalibrated.
    pub fn of(task: &TaskFacts, member: Member) -> Self {
        Self {
            format: FORMAT,
            task: task.clone(),
            languages: Vec::new(),
            takes_language: false,
            members: vec![member],
            calibration: None,
            priors: Priors::new(),
            evidence: None,
            tuning: Tuning::default(),
        }
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        folder::check_format(&path, FORMAT)?;
        let mut card: Self = folder::read_json(&path)?;
        card.check().with_context(|| format!("{} is damaged", path.display()))?;
        card.task.tidy()?;
        if std::mem::replace(&mut card.format, FORMAT) == 1 {
            card.weigh_held_back();
        }
        Ok(card)
    }

    fn check(&self) -> Result<()> {
        let classes = self.task.class_list()?.names().len();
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
    pub fn retarget(&mut self, task: &TaskFacts) -> Result<()> {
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
            reorder(calibration, &positions);
        }
        for name in self.members.iter_mut().flat_map(|member| &mut member.classes) {
            *name = task.classes[classes.require(name)?].clone();
        }
        if std::mem::replace(&mut self.task, task.clone()).kind != task.kind {
            self.weigh_held_back();
        }
        Ok(())
    }

    /// The rule for the logits of [`super::Scorer::read`].
    pub fn decider(&self) -> Decider {
        let temperature = self.calibration.as_ref().map_or(1.0, |fitted| fitted.temperature);
        Decider { kind: self.task.kind, temperature, tuning: self.tuning.clone() }
    }

    /// Forgets all that was fitted to labelled rows.
    pub fn uncalibrate(&mut self) {
        (self.calibration, self.priors, self.evidence, self.tuning) = Default::default();
    }
}

/// Puts the class that was at `positions[i]` at `i`.
pub fn reorder(calibration: &mut Calibration, positions: &[usize]) {
    let pick = |values: &[f32]| positions.iter().map(|&position| values[position]).collect();
    calibration.prior = pick(&calibration.prior);
    for HeldBack(class, logits) in &mut calibration.held_back {
        *class = positions.iter().position(|position| position == class).unwrap_or(*class);
        *logits = pick(logits);
    }
}
