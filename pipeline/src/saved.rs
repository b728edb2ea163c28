//! What a run or a saved model knows, read without loading its weights.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use textassay_core::{Calibration, ErrorContext, Result, TaskKind};

use crate::scorer::{Card, Scorer};
use crate::store::Run;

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
    /// For a model that was adapted to a corpus, its teacher's.
    pub teacher_calibration: Option<Calibration>,
}

impl Saved {
    /// Reads a run or a saved model.
    pub fn read(folder: &Path) -> Result<Self> {
        let scorer =
            Run::scorer_in(folder)?.or_else(|| Scorer::is_in(folder).then(|| folder.to_owned()));
        let scorer = scorer
            .with_context(|| format!("{} is neither a run nor a saved model", folder.display()))?;
        let Card { task, calibration, teacher_calibration, .. } = Card::read(&scorer)?;
        Ok(Self {
            folder: folder.to_owned(),
            task: task.name,
            kind: task.kind,
            classes: task.classes,
            aliases: task.aliases,
            good: task.good,
            calibration,
            teacher_calibration,
        })
    }

    /// The run that `score` left beside the file that it wrote, if there is one.
    pub fn beside(scored: &Path) -> Result<Option<Self>> {
        let folder = scored.with_added_extension("run");
        Run::scorer_in(&folder)?.map(|_| Self::read(&folder)).transpose()
    }
}
