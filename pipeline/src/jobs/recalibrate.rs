//! Fitting a run's confidence to the user's own labels.

use std::collections::{BTreeSet, HashSet};

use textassay_core::{Classes, ErrorKind, Result, TaskKind, TaskSpec, anyhow, names};
use textassay_corpus::Labelled;

use crate::job::Job;
use crate::model::Model;
use crate::model::calibrate::MIN_HELD_BACK;
use crate::training::data::Data;
use crate::training::fine_tune::examine;
use crate::training::split::{LabelledRows, text_key};

/// The rows to calibrate on, without those of the reference set: a model is right on what it learned
/// far too often. They are read before the long stages, so that a wrong column fails early.
///
/// A label that is none of the classes becomes an empty one. The corpus has such rows too, and the
/// model is wrong on all of them.
pub fn unseen_labels(
    set: &Labelled,
    data: &Data,
    task: &TaskSpec,
    job: &Job,
) -> Result<LabelledRows> {
    let (name, warn) = (set.name(), |warning| job.warn(warning));
    let (mut unknown, mut first_error) = (BTreeSet::new(), None);
    let mut rows = set.read_with(task, warn, |label, error| {
        // A number that is no class shows another coding, in which the known ones mean something else.
        if task.kind == TaskKind::Several || !label.contains(char::is_alphabetic) {
            return Err(error);
        }
        unknown.insert(Classes::key(label).chars().take(60).collect::<String>());
        first_error.get_or_insert(error);
        Ok(Vec::new())
    })?;
    let learned = data.reference.map(|set| set.read(task, warn)).transpose()?.unwrap_or_default();
    let learned: HashSet<u64> = learned.iter().map(|(row, _)| text_key(row, 0)).collect();
    rows.retain(|(row, _)| !learned.contains(&text_key(row, 0)));

    let outside = rows.iter().filter(|row| !unknown.is_empty() && row.1.is_empty()).count();
    let count = rows.len() - outside;
    if count < MIN_HELD_BACK {
        let beyond = if learned.is_empty() { "" } else { " that are not in the reference set" };
        let few = format!(
            "{name} has {count} labelled rows{beyond}, and `calibrate=` needs {MIN_HELD_BACK}"
        );
        let error = match first_error {
            Some(cause) => cause.context(few),
            None => anyhow!(few),
        };
        return Err(ErrorKind::Input.tag(error));
    }
    if outside > 0 {
        job.warn(format!(
            "{outside} of the {} labels in {name} are none of the classes ({}), and count as errors",
            rows.len(),
            names::list(&Vec::from_iter(unknown))
        ));
    }
    Ok(rows)
}

/// Refits the temperature and any thresholds, and with them the estimate of accuracy.
pub fn recalibrate(model: &mut Model, rows: &LabelledRows, name: &str, job: &Job) -> Result<()> {
    let held_out =
        examine(model, rows, format!("{} rows of {name}", rows.len()), "calibrating", job)?;
    let prior = model.config.calibration.as_ref().map(|calibration| calibration.prior.clone());
    let prior = prior.unwrap_or_else(|| model.task().shares(&held_out.gold));
    model.config.refit(&held_out, prior);
    Ok(())
}
