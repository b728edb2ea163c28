//! The observer of one training: it shows the progress, and keeps the losses and the checkpoints.

use std::ops::ControlFlow;
use std::path::Path;

use serde::{Deserialize, Serialize};
use textassay_core::{Error, Observer, Result, Step};

use crate::job::Job;
use crate::runtime::Progress;
use crate::training::checkpoints::Checkpoint;

/// The steps so far, with those from before a checkpoint.
#[derive(Default, Serialize, Deserialize)]
pub struct History {
    pub steps: usize,
    total: usize,
    pub losses: Vec<f32>,
}

/// Gives a digest of all that a training depends on.
pub type Identity<'a> = &'a (dyn Fn() -> Result<String> + Sync);

pub struct Watcher<'a> {
    job: &'a Job<'a>,
    progress: &'a dyn Progress,
    identity: Option<Identity<'a>>,
    /// Only a backbone that asks to resume has one, so no other waits for the digest.
    checkpoint: Option<Checkpoint<'a>>,
    history: History,
    /// The steps that came from a checkpoint. They would flatter the speed that is shown.
    restored: usize,
    stop: Option<Error>,
}

impl<'a> Watcher<'a> {
    /// Without an `identity` there are no checkpoints.
    pub fn new(identity: Option<Identity<'a>>, progress: &'a dyn Progress, job: &'a Job) -> Self {
        Self {
            job,
            progress,
            identity,
            checkpoint: None,
            history: History::default(),
            restored: 0,
            stop: None,
        }
    }

    /// A backbone that was stopped keeps what it has learned, which must not pass for finished.
    pub fn finish(self) -> Result<History> {
        self.stop.map_or(Ok(self.history), Err)
    }
}

impl Observer for Watcher<'_> {
    fn step(&mut self, step: Step) -> ControlFlow<()> {
        (self.history.steps, self.history.total) = (step.done, step.total);
        self.history.losses.extend(step.loss);
        let new = |steps: usize| steps.saturating_sub(self.restored) as u64;
        self.progress.advance(new(step.done), new(step.total));
        self.stop = self.stop.take().or_else(|| self.job.context.cancel.check().err());
        if self.stop.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn resume(&mut self, read: &mut dyn FnMut(&Path) -> Result<()>) -> Result<()> {
        let Some(identity) = self.identity else { return Ok(()) };
        self.checkpoint = Checkpoint::of(self.job, identity)?;
        let Some(checkpoint) = &self.checkpoint else { return Ok(()) };
        if let Some(history @ History { steps, total, .. }) = checkpoint.read(read)? {
            self.job.say(&format!("training: resuming after step {steps} of {total}"));
            (self.history, self.restored) = (history, steps);
        }
        Ok(())
    }

    fn offer_checkpoint(&mut self, write: &mut dyn FnMut(&Path) -> Result<()>) {
        if let Some(checkpoint) = &mut self.checkpoint {
            checkpoint.write_if_due(&self.history, write);
        }
    }
}
