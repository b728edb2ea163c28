//! A teacher that adapts to the corpus's own rows, with labels or without.

use textassay_core::{ErrorContext, Example, Result, Row, TaskSpec};
use textassay_corpus::Texts;

use crate::job::Job;
use crate::model::Model;
use crate::runtime::Quiet;
use crate::training::cross_validation::{Validated, Validator};
use crate::training::data::Data;
use crate::training::fine_tune::{FineTuning, Reference};
use crate::training::learner::Learner;
use crate::training::split::FoldCount;
use crate::training::watcher::Watcher;

/// The sample has about this much text, within these numbers of rows.
const SAMPLE_BYTES: f64 = 4e6;
const SAMPLE_ROWS: [usize; 2] = [500, 20_000];

/// The rows of a corpus that such a teacher adapts to.
pub fn adaptation_sample(texts: &Texts, seed: u64) -> Result<Vec<Row>> {
    let fitting = SAMPLE_BYTES / texts.bytes().max(1) as f64 * texts.corpus.len() as f64;
    let rows = (fitting as usize).clamp(SAMPLE_ROWS[0], SAMPLE_ROWS[1]);
    Ok(texts.sample(texts.draw(rows, seed))?.1)
}

/// The model, and a report if there were labels.
pub fn train(
    learner: &Learner,
    task: &TaskSpec,
    data: &Data,
    seed: u64,
    job: &Job,
) -> Result<(Model, Option<FineTuning>)> {
    let mut unlabelled = adaptation_sample(data.corpus.context("there is no corpus")?, seed)?;
    let Some(labelled) = data.reference else {
        // A corpus may have nothing but blank rows, and a backbone must be given something.
        unlabelled.resize(unlabelled.len().max(1), Row::default());
        let examples = Vec::from_iter(unlabelled.into_iter().map(Example::unlabelled));
        let mut model = learner.untrained("teacher", task, seed, job)?;
        learner.teach(&mut model, &examples, Watcher::new(None, &Quiet, job), job)?;
        return Ok((model, None));
    };
    let reference = Reference { unlabelled, ..Reference::read(labelled, task, seed, job)? };
    let Validated { model, report, .. } =
        Validator::new(&reference, FoldCount::Count(5), job).train(learner, false)?;
    Ok((model, Some(report)))
}
