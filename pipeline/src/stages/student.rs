//! Stage 5: the student learns.

use textassay_core::{Result, random};

use super::select::Lessons;
use super::task::TaskFacts;
use crate::learner::Learner;
use crate::scorer::{Card, Scorer};
use crate::store::{Run, attempt, folder};
use crate::{Host, StudentSummary};

const REPORT: &str = "training.json";

pub struct Student {
    pub scorer: Scorer,
    /// The corpus rows that it learned from.
    pub positions: Vec<usize>,
    pub summary: StudentSummary,
}

pub fn train(
    role: &str,
    learner: &Learner,
    lessons: Lessons,
    task: &TaskFacts,
    seed: u64,
    run: &Run,
    host: &Host,
) -> Result<Student> {
    let stage = run.stage("student", host, || Ok((role, learner.digest(host)?)))?;
    let (scorer, training) = match &stage {
        Some(stage) if Scorer::is_in(stage) => {
            host.progress.say("student: kept from an earlier run");
            (
                Scorer::load(Card::read(stage)?, stage, host)?,
                folder::read_json(&stage.join(REPORT))?,
            )
        }
        _ => attempt(role, stage.as_deref(), host, || {
            learner.train(role, task, &lessons.examples, random::derive(seed, role, &[]), host)
        })?,
    };
    if let Some(stage) = stage.filter(|stage| !Scorer::is_in(stage)) {
        folder::replace(&stage, |new| {
            scorer.save_into(new)?;
            folder::write_json(&new.join(REPORT), &training)
        })?;
    }
    let counts = lessons.counts;
    let summary = StudentSummary {
        training,
        labelled: counts.labelled,
        copies: counts.copies,
        flipped: counts.flipped,
        agreement: 0.0,
        correlation: 0.0,
        weight: 0.0,
    };
    Ok(Student { scorer, positions: lessons.positions, summary })
}
