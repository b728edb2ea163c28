//! A scorer's temperature and decision rule from labelled rows, and what those rows say of its
//! accuracy elsewhere.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use textassay_core::{Calibration, HeldBack, Matrix, Result, Row, TaskKind, nth_smallest};
use textassay_measures::prevalence::Quantifier;
use textassay_measures::{accuracy_threshold, fit_temperature};

use super::decide::{answers, questions};
use super::{Card, Decider, Decision, Gold, Scorer, thresholds};
use crate::Host;
use crate::labelled::shares;

/// Fewer labelled rows say nothing of a temperature or an accuracy.
pub const MIN_HELD_BACK: usize = 20;

/// The most held-back logits that a card keeps, so that its file stays small.
const KEPT_LOGITS: usize = 100_000;

/// How a model did on rows that it did not learn from.
#[derive(Clone, Copy)]
pub struct Verdict {
    pub rows: usize,
    /// The share of them whose whole label it gets right.
    pub accuracy: f64,
    /// The share of them that have the commonest label: the accuracy of guessing.
    pub baseline: f64,
}

impl Scorer {
    /// Calibrates it on labelled rows that no member has learned from.
    pub fn calibrate(
        &mut self,
        rows: &[(Row, Gold)],
        fitted_on: String,
        prior: Vec<f32>,
        host: &Host,
    ) -> Result<Verdict> {
        let (logits, gold) = self.examine(rows, host)?;
        Ok(self.card.calibrate(&logits, &gold, fitted_on, prior))
    }

    /// Its logits for labelled rows, and their labels.
    pub fn examine(&self, rows: &[(Row, Gold)], host: &Host) -> Result<(Matrix, Vec<Gold>)> {
        let mut logits = Matrix::zeros(0, self.card.task.classes.len());
        host.progress.start("calibrating", "rows", rows.len() as u64);
        for chunk in rows.chunks(256) {
            let texts: Vec<Row> = chunk.iter().map(|(row, _)| row.clone()).collect();
            self.read(&texts)?.logits.rows().for_each(|row| logits.push(row));
            host.progress.advance(logits.len() as u64, rows.len() as u64);
        }
        host.progress.finish();
        Ok((logits, rows.iter().map(|(_, gold)| gold.clone()).collect()))
    }
}

/// What held-back rows show of a model.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Evidence {
    /// The share of them that it labels rightly.
    pub accuracy: f64,
    /// The share of rows at or above this confidence estimates the accuracy.
    pub threshold: f32,
}

impl Evidence {
    fn of(decisions: &[Decision], gold: &[Gold]) -> Self {
        let confidence: Vec<f32> = decisions.iter().map(|row| row.confidence).collect();
        let right: Vec<bool> =
            decisions.iter().zip(gold).map(|(row, gold)| row.label == *gold).collect();
        Self {
            accuracy: right.iter().filter(|&&right| right).count() as f64 / right.len() as f64,
            threshold: accuracy_threshold(&confidence, &right),
        }
    }

    /// The accuracy on rows of which the share `sure` reach the threshold. A model grows surer on
    /// easy or familiar text faster than it grows right, so a rise over the held-back rows counts half.
    pub fn estimate(self, sure: f64) -> f64 {
        sure.min(sure.midpoint(self.accuracy))
    }

    /// For a blend, which has no held-back rows and whose confidences spread otherwise than its
    /// teacher's. Given both's decisions on some rows, the threshold is moved so that the estimate
    /// there is the teacher's, plus `credit` times what the blend expects to gain on the labels that
    /// it changes.
    fn carried_over(
        self,
        teacher: &[Decision],
        blend: &[Decision],
        rule: &Decider,
        credit: f64,
    ) -> Self {
        let right = teacher.iter().zip(blend).map(|(teacher, blend)| {
            f64::from(teacher.confidence >= self.threshold)
                + credit
                    * f64::from(
                        blend.confidence - rule.chance(&teacher.label, &blend.probabilities),
                    )
        });
        let wrong = (blend.len() as f64 - right.sum::<f64>()).round() as usize;
        let threshold = nth_smallest(blend.iter().map(|row| row.confidence), wrong);
        Self { threshold: threshold.unwrap_or(1.0), ..self }
    }
}

impl Card {
    /// Fits the temperature and the decision rule to the logits for rows that the model did not
    /// learn from. `prior` is the share of each class among those that it did.
    pub fn calibrate(
        &mut self,
        logits: &Matrix,
        gold: &[Gold],
        fitted_on: String,
        prior: Vec<f32>,
    ) -> Verdict {
        if self.task.kind == TaskKind::Ordered {
            // The error is averaged over classes, so a rare class's rows count for more.
            let least = 0.1 / prior.len() as f32;
            self.tuning.costs = prior.iter().map(|share| 1.0 / share.max(least)).collect();
        }
        self.refit(logits, gold, fitted_on, prior)
    }

    /// The same for a finished model. Its costs undo the shares that it was trained on, so they stay.
    pub fn refit(
        &mut self,
        logits: &Matrix,
        gold: &[Gold],
        fitted_on: String,
        prior: Vec<f32>,
    ) -> Verdict {
        let (kind, classes) = (self.task.kind, logits.columns());
        let temperature = fit_temperature(&questions(kind, logits), &answers(kind, gold, classes));
        let held_back = (gold.iter().zip(logits.rows()).filter(|_| kind != TaskKind::Several))
            .step_by(logits.values().len().div_ceil(KEPT_LOGITS).max(1))
            .map(|(gold, logits)| HeldBack(gold[0], logits.to_vec()));
        self.calibration =
            Some(Calibration { temperature, fitted_on, prior, held_back: held_back.collect() });
        if kind == TaskKind::Several {
            let rule = self.decider();
            let probabilities: Vec<_> = logits.rows().map(|row| rule.probabilities(row)).collect();
            self.tuning.thresholds = thresholds::tune(&probabilities, gold, classes);
        }
        let evidence =
            *self.evidence.insert(Evidence::of(&self.decider().decide_all(logits), gold));

        let mut counts: HashMap<&Gold, usize> = HashMap::new();
        gold.iter().for_each(|label| *counts.entry(label).or_default() += 1);
        let commonest = counts.into_values().max().unwrap_or(0) as f64;
        Verdict {
            rows: gold.len(),
            accuracy: evidence.accuracy,
            baseline: commonest / gold.len() as f64,
        }
    }

    /// Takes the evidence from the calibration's own held-back rows, if it has any.
    pub fn weigh_held_back(&mut self) {
        let rule = self.decider();
        let rows = self.calibration.iter().flat_map(|calibration| &calibration.held_back);
        let (decisions, gold): (Vec<_>, Vec<_>) =
            rows.map(|HeldBack(class, logits)| (rule.decide(logits), vec![*class])).unzip();
        if !gold.is_empty() {
            self.evidence = Some(Evidence::of(&decisions, &gold));
        }
    }

    /// Hands the calibration on to a student that has just joined. On some rows the scorer gave the
    /// logits `before`, and now gives `after`, which need no temperature.
    pub fn inherit_calibration(&mut self, before: &Matrix, after: &Matrix) {
        let rule = self.decider().carried_over(before, after);
        let (teacher, blend) = (self.decider().decide_all(before), rule.decide_all(after));
        // A student that answers in the teacher's place changes labels without knowing better.
        let credit = f64::from(self.members.iter().all(|member| member.mix.alone.is_none()));
        self.evidence =
            self.evidence.map(|evidence| evidence.carried_over(&teacher, &blend, &rule, credit));
        self.tuning = rule.tuning;
        let Some(calibration) = self.calibration.take() else { return };
        if self.task.kind != TaskKind::Several {
            let probabilities = |decisions: &[Decision]| {
                let mut rows = Matrix::zeros(0, before.columns());
                decisions.iter().for_each(|row| rows.push(&row.probabilities));
                rows
            };
            self.priors = Quantifier::new(Some(&calibration), &self.priors)
                .hand_on(&probabilities(&teacher), &probabilities(&blend));
        }
        let prior = shares(teacher.iter().map(|row| &row.label), before.columns());
        let fitted_on = calibration.fitted_on;
        self.calibration =
            Some(Calibration { temperature: 1.0, fitted_on, prior, held_back: Vec::new() });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_estimate_falls_in_full_and_rises_by_half() {
        let evidence = Evidence { accuracy: 0.75, threshold: 0.7 };
        assert_eq!([0.5, 0.75, 1.0].map(|sure| evidence.estimate(sure)), [0.5, 0.75, 0.875]);
    }

    #[test]
    fn a_blend_is_credited_with_the_labels_that_it_is_sure_to_have_mended() {
        let rule = Decider { kind: TaskKind::One, temperature: 1.0, tuning: Default::default() };
        let rows = |positive: [f32; 4]| positive.map(|p| rule.decide(&[(1.0 - p).ln(), p.ln()]));
        let teacher = (Evidence { accuracy: 0.9, threshold: 0.7 }, rows([0.4, 0.6, 0.8, 0.9]));
        let threshold =
            |blend| teacher.0.carried_over(&teacher.1, &rows(blend), &rule, 1.0).threshold;
        // Two rows are taken to be wrong, and then one.
        assert!((threshold([0.45, 0.6, 0.65, 0.7]) - 0.65).abs() < 1e-6);
        assert!((threshold([0.99, 0.55, 0.6, 0.7]) - 0.6).abs() < 1e-6);
    }
}
