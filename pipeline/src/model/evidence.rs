//! How many of a model's labels are likely to be right.

use serde::{Deserialize, Serialize};
use textassay_core::LabelSet;
use textassay_measures::{accuracy_threshold, wilson};
use textassay_tasks::defaults::MARGIN_ACROSS_DOMAINS;

use crate::model::decide::Decision;

/// The chance variation, at 95%, of the sets on which [`MARGIN_ACROSS_DOMAINS`] was measured.
const NOISE_IN_MARGIN: f64 = 0.06;

/// What held-out rows show of a model.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Evidence {
    /// The share of them that it labels rightly.
    pub accuracy: f64,
    /// The share of rows at or above this confidence estimates the accuracy on rows like those.
    pub threshold: f32,
    /// How many they are.
    #[serde(default)]
    pub rows: usize,
    /// Whether they are from public sets, and not from the user's own labels.
    #[serde(default)]
    pub is_public: bool,
    /// Whether they were held out by cross-validation.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_from_folds: bool,
}

/// What is known of a model's answers on a corpus.
#[derive(Clone, Copy)]
pub struct Answers {
    pub rows: usize,
    pub mean_confidence: f64,
    /// The share that reach the evidence's threshold.
    pub sure: f64,
    /// The accuracy of guessing.
    pub chance: f64,
}

impl Evidence {
    pub(crate) fn of(decisions: &[Decision], gold: &[LabelSet]) -> Self {
        let confidence: Vec<f32> = decisions.iter().map(|row| row.confidence).collect();
        let right: Vec<bool> =
            decisions.iter().zip(gold).map(|(row, gold)| row.label == *gold).collect();
        Self {
            accuracy: right.iter().filter(|&&right| right).count() as f64 / right.len() as f64,
            threshold: accuracy_threshold(&confidence, &right),
            rows: right.len(),
            is_public: false,
            is_from_folds: false,
        }
    }

    /// For a model with no held-out rows, whose mean confidence has matched its accuracy on public
    /// sets. These are its decisions on some rows of the corpus.
    pub(crate) fn of_confidence(decisions: &[Decision]) -> Self {
        let confidence: Vec<f32> = decisions.iter().map(|row| row.confidence).collect();
        let expected = f64::from(confidence.iter().sum::<f32>());
        let right = Vec::from_iter((0..confidence.len()).map(|row| (row as f64) < expected));
        Self {
            accuracy: expected / confidence.len().max(1) as f64,
            threshold: accuracy_threshold(&confidence, &right),
            rows: 0,
            is_public: true,
            is_from_folds: false,
        }
    }

    /// Whether this share of sure rows lies under its accuracy by more than `margin`, and by more than
    /// the chance variation of its threshold would explain.
    pub(crate) fn is_unfamiliar(self, sure: f64, margin: f64) -> bool {
        let noise = (self.accuracy * (1.0 - self.accuracy) / self.rows.max(1) as f64).sqrt();
        sure < self.accuracy - margin.max(2.0 * noise)
    }

    /// The accuracy, and a range that should hold it.
    pub(crate) fn estimate(self, answers: Answers) -> (f64, [f64; 2]) {
        let chance = answers.chance.min(self.accuracy);
        let (estimate, [low, high]) = if self.is_public {
            // Across domains this is nearer the truth than the share of sure rows.
            let estimate = answers.mean_confidence;
            let noise = 4.0 * estimate * (1.0 - estimate) / answers.rows as f64;
            let excess = (noise - NOISE_IN_MARGIN.powi(2)).max(0.0);
            let margin = (MARGIN_ACROSS_DOMAINS.powi(2) + excess).sqrt();
            (estimate, [estimate - margin, estimate + margin])
        } else {
            // A model is surest on rows that it has learned, so more sure rows prove nothing.
            let estimate = match self.is_unfamiliar(answers.sure, 0.0) {
                true => answers.sure.max(chance),
                false => self.accuracy,
            };
            // Each row also trained the other folds, so their errors go together (Bates et al. 2021).
            let rows = if self.is_from_folds { self.rows / 2 } else { self.rows }.min(answers.rows);
            let right = (estimate * rows as f64).round() as usize;
            let [low, high] = wilson(right, rows).unwrap_or([0.0, 1.0]);
            // The less the rows are like those held out, the less the estimate can be trusted.
            let doubt = (self.accuracy - estimate) / 2.0;
            (estimate, [low - doubt, high + doubt])
        };
        (estimate, [low.max(0.0), high.min(1.0)])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OWN: Evidence = Evidence {
        accuracy: 0.8,
        threshold: 0.7,
        rows: 400,
        is_public: false,
        is_from_folds: false,
    };

    fn estimate(evidence: Evidence, rows: usize, sure: f64) -> (f64, f64) {
        let answers = Answers { rows, mean_confidence: 0.7, sure, chance: 0.5 };
        let (estimate, [low, high]) = evidence.estimate(answers);
        assert!(0.0 <= low && low < estimate && estimate < high && high <= 1.0);
        (estimate, high - low)
    }

    #[test]
    fn an_estimate_stays_between_chance_and_the_held_out_accuracy() {
        let found = [0.0, 0.6, 0.8, 1.0].map(|sure| estimate(OWN, 1000, sure).0);
        assert_eq!(found, [0.5, 0.6, 0.8, 0.8]);
        assert_eq!(estimate(Evidence { rows: 30, ..OWN }, 1000, 0.7).0, 0.8, "within the noise");
        let with_rows_of_no_class = Evidence { accuracy: 0.4, ..OWN };
        assert_eq!(estimate(with_rows_of_no_class, 1000, 0.2).0, 0.4);
    }

    #[test]
    fn a_range_widens_with_fewer_labels_fewer_rows_and_unfamiliar_ones() {
        let width = |evidence, rows, sure| estimate(evidence, rows, sure).1;
        let usual = width(OWN, 1000, 0.8);
        assert!(width(Evidence { rows: 40, ..OWN }, 1000, 0.8) > 2.0 * usual);
        assert!(width(Evidence { is_from_folds: true, ..OWN }, 1000, 0.8) > 1.3 * usual);
        assert!(width(OWN, 40, 0.8) > 2.0 * usual && width(OWN, 1000, 0.6) > 2.0 * usual);

        let public = Evidence { is_public: true, ..OWN };
        let (mean, wide) = estimate(public, 1000, 1.0);
        assert!(mean == 0.7 && (0.25..0.3).contains(&wide) && width(public, 25, 1.0) > 0.4);
    }
}
