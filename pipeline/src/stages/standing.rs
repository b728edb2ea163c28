//! What one stage hands to the next.

use textassay_core::{Matrix, Result};
use textassay_measures::{mean_confidence, temperature_for_confidence};

use crate::StudentSummary;
use crate::pass::Pass;
use crate::recipe::Recipe;
use crate::scorer::{Decider, Mix, Scorer, questions};
use crate::texts::Draw;

/// The best model so far, and its reading of the corpus: the teacher of the next round.
pub struct Standing {
    pub scorer: Scorer,
    pub pass: Pass,
    /// The rows that the pass covers. Only at the start of a cascade is that not all.
    pub read: Draw,
    pub students: Vec<StudentSummary>,
    pub read_by_teacher: Option<usize>,
    /// Once another model has joined: the first teacher's own pass, and its rule.
    pub first: Option<(Pass, Decider)>,
}

impl Standing {
    /// `mix`, scaled so that it leaves the mean confidence as it is on some rows. Two models that
    /// share their errors would else look surer than they are.
    pub fn no_surer(&self, mix: Mix, so_far: &Matrix, own: &Matrix, recipe: &Recipe) -> Mix {
        if !recipe.calibrated {
            return mix;
        }
        let Decider { kind, temperature, .. } = self.scorer.card.decider();
        let goal = mean_confidence(&questions(kind, so_far), temperature);
        mix.scaled(1.0 / temperature_for_confidence(&questions(kind, &mix.of(so_far, own)), goal))
    }

    /// Takes in a model and its pass. The calibration is still that of those before it.
    pub fn join(&mut self, model: Scorer, pass: &Pass, mix: Mix) -> Result<()> {
        let mixed = self.pass.mixed(pass, mix)?;
        let before = std::mem::replace(&mut self.pass, mixed);
        self.first.get_or_insert((before, self.scorer.card.decider()));
        self.scorer.join(model, mix);
        Ok(())
    }
}
