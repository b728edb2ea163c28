//! Spending a teacher's budget in rounds, on the rows that its student is least sure of.

use std::collections::HashSet;

use textassay_core::{Matrix, Result, Row};
use textassay_measures::lead;

use crate::fit::ensemble::Ensemble;
use crate::fit::gate::threshold;
use crate::fit::inputs::Inputs;
use crate::fit::pass::Pass;
use crate::fit::trial;
use crate::model::first_window::BYTES_PER_TOKEN;
use crate::step::{Budget, Step, Weighing};
use crate::training::examples::{Sample, TrainingSet};
use crate::training::learner::Learner;

/// The random rows among which the rounds choose.
pub struct Pool<'a> {
    budget: &'a Budget,
    positions: Vec<usize>,
    rows: Vec<Row>,
    /// About what share they are of the rows that the student reads.
    share: f64,
    /// The places among them of those that the teacher has read.
    read: Vec<usize>,
    /// The others, with the tokens that their lengths suggest. A repeated text costs nothing.
    unread: Vec<(usize, u64)>,
    /// The tokens that are left,
    left: u64,
    /// and how many the latest rows took for each that was expected.
    factor: f64,
}

impl<'a> Pool<'a> {
    /// Runs the rounds of `step`, once the teacher has read its random sample.
    pub fn run(
        (step, learner): (&Step, &Learner),
        budget: &'a Budget,
        ensemble: &mut Ensemble,
        inputs: &Inputs,
    ) -> Result<Self> {
        let mut pool = Self::draw(budget, ensemble, inputs)?;
        pool.charge(ensemble)?;
        // A student that ends up alone leaves the teacher nothing to read afterwards.
        let afterwards = if step.weight.rule == Weighing::Alone { 0.0 } else { pool.share };
        for round in 1..=budget.rounds {
            let tokens = pool.left as f64 / ((budget.rounds - round + 1) as f64 + afterwards);
            if tokens < 1.0 || pool.unread.is_empty() {
                break;
            }
            let chosen = pool.least_sure(learner, tokens, ensemble, inputs)?;
            ensemble.read_chosen(
                &format!("round {round} of {}", budget.rounds),
                &chosen,
                inputs,
            )?;
            pool.charge(ensemble)?;
            inputs.job.lap("rounds");
        }
        Ok(pool)
    }

    fn draw(budget: &'a Budget, ensemble: &Ensemble, inputs: &Inputs) -> Result<Self> {
        let draw = budget.pool.draw(inputs.texts, inputs.seed);
        let ((positions, rows), mut met) = (inputs.texts.sample(draw)?, HashSet::new());
        let expected = |row| {
            let tokens = budget.cost.of((Row::bytes(row) / BYTES_PER_TOKEN) as u64);
            if met.insert(row) { tokens } else { 0 }
        };
        let unread = rows.iter().map(expected).enumerate().collect();
        let (share, left) = (draw.share.min(1.0) / ensemble.scope.share, budget.max_tokens);
        Ok(Self { budget, positions, rows, share, read: Vec::new(), unread, left, factor: 1.0 })
    }

    /// Takes the rows that the teacher has read since the last time out of the budget.
    fn charge(&mut self, ensemble: &Ensemble) -> Result<()> {
        let answers = ensemble.pass()?.at(&self.positions)?;
        let window = ensemble.model.config.members[0].first_window;
        let (mut spent, mut expected) = (0, 0);
        for (at, tokens) in self.unread.extract_if(.., |&mut (at, _)| answers[at].was_read()) {
            self.read.push(at);
            if tokens > 0 {
                let counts = answers[at].tokens;
                let wasted = window.and_then(|it| it.wasted(&self.rows[at], counts));
                let readings = wasted.into_iter().chain([counts.read()]);
                spent += readings.map(|tokens| self.budget.cost.of(tokens)).sum::<u64>();
                expected += tokens;
            }
        }
        self.left = self.left.saturating_sub(spent);
        if expected > 0 {
            self.factor = spent as f64 / expected as f64;
        }
        Ok(())
    }

    /// The positions of the unread rows, of so many `tokens`, that a new student is least sure of.
    fn least_sure(
        &self,
        learner: &Learner,
        tokens: f64,
        ensemble: &Ensemble,
        inputs: &Inputs,
    ) -> Result<Vec<usize>> {
        let Inputs { task, seed, job, .. } = *inputs;
        let (taught, select) = (self.taught(ensemble)?, &self.budget.pool);
        let set = TrainingSet::new(&taught, select, None, &ensemble.model, seed, job)?;
        let (student, _) = learner.train("student", task, &set.examples, seed, job)?;
        let logits = trial::read("choosing rows", &student, &self.rows, inputs)?;
        let cutoff = self.cutoff(&logits, tokens);
        let chosen = self.unread.iter().filter(|&&(at, _)| lead(logits.row(at)) < cutoff);
        Ok(chosen.map(|&(at, _)| self.positions[at]).collect())
    }

    /// The lead below which the unread rows take about so many `tokens`.
    fn cutoff(&self, logits: &Matrix, tokens: f64) -> f32 {
        let rows = self.unread.iter().map(|&(at, tokens)| (lead(logits.row(at)), tokens));
        threshold(rows.collect(), (tokens / self.factor) as u64).unwrap_or(f32::MAX)
    }

    /// The rows that the teacher has read, with its logits.
    pub fn taught(&self, ensemble: &Ensemble) -> Result<Sample> {
        let positions = Vec::from_iter(self.read.iter().map(|&at| self.positions[at]));
        Ok(Sample {
            rows: self.read.iter().map(|&at| self.rows[at].clone()).collect(),
            logits: ensemble.pass()?.logits(&positions)?,
            share: self.share * positions.len() as f64 / self.rows.len().max(1) as f64,
            positions,
        })
    }

    /// The lead from which the student of this `pass` must answer alone, for the budget to hold.
    pub fn last_cutoff(&self, pass: &Pass) -> Result<f32> {
        Ok(self.cutoff(&pass.logits(&self.positions)?, self.left as f64 * self.share))
    }
}
