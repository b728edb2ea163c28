//! The steps of many trainings, reported as those of one.

use std::ops::ControlFlow;

use textassay_core::{Observer, Step};

/// Counts on from one training to the next, and remembers a request to stop.
pub struct Steps<'a> {
    observer: &'a mut dyn Observer,
    done: usize,
    /// The trainings that have begun, and that there will be at most.
    begun: usize,
    planned: usize,
    stopped: bool,
}

impl<'a> Steps<'a> {
    pub fn new(observer: &'a mut dyn Observer, planned: usize) -> Self {
        Self { observer, done: 0, begun: 0, planned, stopped: false }
    }

    /// The observer for the next training.
    pub fn begin(&mut self) -> &mut Self {
        self.begun += 1;
        self
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped
    }
}

impl Observer for Steps<'_> {
    fn step(&mut self, step: Step) -> ControlFlow<()> {
        if !self.stopped {
            self.done += 1;
            let with_this = self.done + step.total.saturating_sub(step.done);
            // Those to come are taken to be as long as those so far.
            let total = with_this * self.planned.max(self.begun) / self.begun;
            // The losses of unlike models make no curve, so the first speaks for all.
            let loss = step.loss.filter(|_| self.begun == 1);
            self.stopped = self.observer.step(Step { done: self.done, total, loss }).is_break();
        }
        if self.stopped { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
