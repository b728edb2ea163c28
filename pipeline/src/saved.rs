//! What a run or a saved model knows, read without loading its weights.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use textassay_core::{Calibration, Classes, ErrorContext, Result, TaskKind};
use textassay_measures::prevalence::{Priors, Quantifier};

use crate::scorer::{Card, Scorer, reorder};
use crate::store::{Run, folder};

/// The task and the calibration of a run or a saved model.
#[derive(Clone, Debug)]
pub struct Saved {
    /// The run's or the model's folder.
    pub folder: PathBuf,
    /// The task's name.
    pub task: String,
    /// Its kind.
    pub kind: TaskKind,
    /// Its classes, in the order of the calibrations' numbers.
    pub classes: Vec<String>,
    /// Other spellings, each with the class that it means.
    pub aliases: BTreeMap<String, String>,
    /// The class whose probability is the score.
    pub good: Option<String>,
    /// The model's own. One that was adapted to a corpus has no held-back rows, unless it was then
    /// calibrated on the user's labels.
    pub calibration: Option<Calibration>,
    /// For a model that was adapted to a corpus, what it has from its teacher in their place.
    pub priors: Priors,
}

impl Saved {
    /// Reads a run or a saved model.
    pub fn read(folder: &Path) -> Result<Self> {
        let scorer =
            Run::scorer_in(folder)?.or_else(|| Scorer::is_in(folder).then(|| folder.to_owned()));
        let scorer = scorer
            .with_context(|| format!("{} is neither a run nor a saved model", folder.display()))?;
        let Card { task, calibration, priors, .. } = Card::read(&scorer)?;
        Ok(Self {
            folder: folder.to_owned(),
            task: task.name,
            kind: task.kind,
            classes: task.classes,
            aliases: task.aliases,
            good: task.good,
            calibration,
            priors,
        })
    }

    /// What estimates shares from the model's probabilities, when they come in the order of
    /// `classes`. `None` if those are not its classes.
    pub fn quantifier(&self, classes: &Classes) -> Option<Quantifier> {
        let positions = classes.positions_in(&self.classes)?;
        let Self { mut calibration, mut priors, .. } = self.clone();
        calibration.iter_mut().for_each(|calibration| reorder(calibration, &positions));
        for prior in priors.values_mut() {
            *prior = positions.iter().map(|&at| prior[at]).collect();
        }
        Some(Quantifier::new(calibration.as_ref(), &priors))
    }

    /// For a run, how many rows it gave each class.
    pub fn label_counts(&self) -> Result<BTreeMap<String, usize>> {
        #[derive(Deserialize)]
        struct Counts {
            labels: BTreeMap<String, usize>,
        }
        Ok(folder::read_json::<Counts>(&self.folder.join("summary.json"))?.labels)
    }

    /// The run that `score` left beside the file that it wrote, if there is one.
    pub fn beside(scored: &Path) -> Result<Option<Self>> {
        let folder = scored.with_added_extension("run");
        Run::scorer_in(&folder)?.map(|_| Self::read(&folder)).transpose()
    }
}
