//! How a member's logits join those of the members before it.

use serde::{Deserialize, Serialize};
use textassay_core::{Matrix, argmax};
use textassay_measures::{lead, lead_of};

/// `before × the logits so far + weight × the member's`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mix {
    pub before: f32,
    pub weight: f32,
    /// The share of the member's lead that counts where it backs the label so far. A student that
    /// learned from its teacher adds little by agreeing, and would make shared errors look sure.
    pub agreement: f32,
    /// Where the member answers alone, and those before it need not read the row.
    pub alone: Option<Cutoff>,
    /// Where those before it answer alone, and the member need not read the row.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spared: Option<Cutoff>,
}

/// From which lead one side of a mix answers without the other.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cutoff {
    /// The least lead of the best logit over the next.
    pub lead: f32,
    /// What the logits are multiplied by then.
    pub weight: f32,
}

impl Cutoff {
    pub fn is_reached(self, logits: &[f32]) -> bool {
        lead(logits) >= self.lead
    }
}

impl Mix {
    /// The member's logits as they are.
    pub const ONLY: Self =
        Self { before: 0.0, weight: 1.0, agreement: 1.0, alone: None, spared: None };

    /// The same, with the result multiplied by `factor`.
    pub fn scaled(self, factor: f32) -> Self {
        let scale = |alone: Cutoff| Cutoff { weight: alone.weight * factor, ..alone };
        let (alone, spared) = (self.alone.map(scale), self.spared.map(scale));
        Self { before: self.before * factor, weight: self.weight * factor, alone, spared, ..self }
    }

    /// The same, where the member answers alone from this `lead` on, if it has a say at all.
    pub fn alone_from(self, lead: f32) -> Self {
        Self { alone: (self.weight > 0.0).then_some(Cutoff { lead, weight: 1.0 }), ..self }
    }

    /// The same, where both sides read every row.
    pub fn of_both(self) -> Self {
        Self { alone: None, spared: None, ..self }
    }

    pub fn is_finite(&self) -> bool {
        let alone =
            self.alone.iter().chain(&self.spared).flat_map(|alone| [alone.lead, alone.weight]);
        [self.before, self.weight, self.agreement].into_iter().chain(alone).all(f32::is_finite)
    }

    /// Whether the result for a row on which the member says `own` depends on the logits so far.
    pub fn needs_before(&self, own: &[f32]) -> bool {
        self.before != 0.0 && self.alone.is_none_or(|alone| !alone.is_reached(own))
    }

    /// Whether the result for a row that has the logits `so_far` depends on the member's.
    pub fn needs_own(&self, so_far: &[f32]) -> bool {
        self.spared.is_none_or(|spared| !spared.is_reached(so_far))
    }

    /// The result for many rows.
    pub fn of(&self, so_far: &Matrix, own: &Matrix) -> Matrix {
        let mut logits = so_far.clone();
        logits.rows_mut().zip(own.rows()).for_each(|(so_far, own)| self.apply(so_far, own));
        logits
    }

    /// Joins `own` into the logits `so_far`.
    pub fn apply(&self, so_far: &mut [f32], own: &[f32]) {
        if let Some(spared) = self.spared.filter(|_| !self.needs_own(so_far)) {
            so_far.iter_mut().for_each(|logit| *logit *= spared.weight);
            return;
        }
        if !self.needs_before(own) {
            let weight = self.alone.map_or(self.weight, |alone| alone.weight);
            so_far.iter_mut().zip(own).for_each(|(logit, own)| *logit = weight * own);
            return;
        }
        let label = argmax(so_far);
        so_far
            .iter_mut()
            .zip(own)
            .for_each(|(logit, own)| *logit = self.before * *logit + self.weight * own);
        so_far[label] -= self.weight * (1.0 - self.agreement) * lead_of(own, label).max(0.0);
    }
}

/// Adds a bias to each logit. An empty list adds none.
pub fn add(logits: &mut [f32], biases: &[f32]) {
    logits.iter_mut().zip(biases).for_each(|(logit, bias)| *logit += bias);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mixed(mix: Mix, own: [f32; 2]) -> f32 {
        let mut logits = [0.0, 2.0];
        mix.apply(&mut logits, &own);
        logits[1] - logits[0]
    }

    #[test]
    fn disagreement_counts_in_full_and_agreement_in_part() {
        let mix = Mix { before: 0.5, weight: 2.0, agreement: 0.25, ..Mix::ONLY };
        assert_eq!((mixed(mix, [1.0, 0.0]), mixed(mix, [0.0, 1.0])), (-1.0, 1.5));
        assert_eq!(mixed(mix.scaled(2.0), [0.0, 1.0]), 3.0);
    }

    #[test]
    fn a_sure_member_of_a_cascade_answers_alone() {
        let mix = Mix { before: 1.0, alone: Some(Cutoff { lead: 3.0, weight: 2.0 }), ..Mix::ONLY };
        assert_eq!((mixed(mix, [3.0, 0.0]), mixed(mix, [2.5, 0.0])), (-6.0, -0.5));
    }

    #[test]
    fn a_member_has_no_say_where_those_before_it_are_sure() {
        let mix =
            |lead| Mix { before: 1.0, spared: Some(Cutoff { lead, weight: 3.0 }), ..Mix::ONLY };
        assert_eq!((mixed(mix(2.0), [5.0, 0.0]), mixed(mix(2.5), [5.0, 0.0])), (6.0, -3.0));
    }
}
