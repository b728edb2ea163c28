//! Fitting a model's temperature and decision rule to labelled rows, and handing them on to a blend.

use std::collections::HashMap;

use textassay_core::{Calibration, HeldBack, LabelSet, Matrix, TaskKind, argmax, nth_smallest};
use textassay_measures::fit_temperature;
use textassay_measures::prevalence::Quantifier;

use crate::model::config::ModelConfig;
use crate::model::decide::{Decider, Decision, answers, questions};
use crate::model::evidence::Evidence;
use crate::model::mix::Mix;
use crate::model::thresholds;

/// Fewer labelled rows say nothing of a temperature or an accuracy.
pub const MIN_HELD_BACK: usize = 20;

/// The most held-out logits that a model keeps, so that its file stays small.
const KEPT_LOGITS: usize = 100_000;

/// A model's logits for labelled rows that it did not learn from.
pub struct HeldOut {
    pub logits: Matrix,
    /// Unless the task is multi-label, an empty one is a label that is none of the classes.
    pub gold: Vec<LabelSet>,
    /// Completes the sentence "calibrated on …".
    pub source: String,
}

impl HeldOut {
    /// The share of the rows that have the most common label: the accuracy of guessing.
    pub fn baseline(&self) -> f64 {
        let mut counts: HashMap<&LabelSet, usize> = HashMap::new();
        self.gold.iter().for_each(|label| *counts.entry(label).or_default() += 1);
        counts.into_values().max().unwrap_or(0) as f64 / self.gold.len() as f64
    }
}

impl HeldOut {
    /// Unless a row may have any number of classes, one that has none is of a class that the task lacks.
    pub fn is_outside(&self, row: usize, kind: TaskKind) -> bool {
        self.gold[row].is_empty() && kind != TaskKind::Several
    }

    /// The temperature with the least log loss.
    pub fn temperature(&self, kind: TaskKind) -> f32 {
        // A row of no class is an error whatever the model says, as if its second choice were right.
        let target = |(row, logits)| match self.is_outside(row, kind) {
            true => vec![second_choice(logits)],
            false => self.gold[row].clone(),
        };
        let targets = Vec::from_iter(self.logits.rows().enumerate().map(target));
        let answers = answers(kind, &targets, self.logits.columns());
        fit_temperature(&questions(kind, &self.logits), &answers)
    }
}

impl ModelConfig {
    /// Fits the temperature and the decision rule of a model that has just been trained. `prior` is
    /// the share of each class among the rows that it learned from.
    pub(crate) fn calibrate(&mut self, held_out: &HeldOut, prior: Vec<f32>) {
        self.calibrate_at(held_out.temperature(self.task.kind), held_out, prior);
    }

    /// The same, where the temperature is known.
    pub(crate) fn calibrate_at(&mut self, temperature: f32, held_out: &HeldOut, prior: Vec<f32>) {
        if self.task.kind == TaskKind::Ordered {
            // The error is averaged over classes, so a rare class's rows count for more.
            let least = 0.1 / prior.len() as f32;
            self.tuning.costs = prior.iter().map(|share| 1.0 / share.max(least)).collect();
        }
        self.refit_at(temperature, held_out, prior);
    }

    /// The same for a finished model. Its costs undo the shares that it was trained on, so they stay.
    pub(crate) fn refit(&mut self, held_out: &HeldOut, prior: Vec<f32>) {
        self.refit_at(held_out.temperature(self.task.kind), held_out, prior);
    }

    fn refit_at(&mut self, temperature: f32, held_out: &HeldOut, prior: Vec<f32>) {
        let (HeldOut { logits, gold, source }, kind) = (held_out, self.task.kind);
        let fitted_on = source.clone();
        self.calibration =
            Some(Calibration { temperature, fitted_on, prior, held_back: Vec::new() });
        if kind == TaskKind::Several {
            let probabilities =
                Vec::from_iter(logits.rows().map(|row| kind.probabilities(row, temperature)));
            self.tuning.thresholds = thresholds::tune(&probabilities, gold, logits.columns());
        }
        self.measure(Some(held_out));
    }

    /// Takes what is known of its errors from these rows, which must be random ones. With none, nothing is.
    pub(crate) fn measure(&mut self, held_out: Option<&HeldOut>) {
        let (kind, rule) = (self.task.kind, self.decider());
        let kept = |rows: &HeldOut| {
            let each = rows.logits.rows().enumerate();
            each.filter(|(row, _)| kind != TaskKind::Several && !rows.is_outside(*row, kind))
                .step_by(rows.logits.values().len().div_ceil(KEPT_LOGITS).max(1))
                .map(|(row, logits)| HeldBack(rows.gold[row][0], logits.to_vec()))
                .collect()
        };
        if let Some(calibration) = &mut self.calibration {
            calibration.held_back = held_out.map(kept).unwrap_or_default();
        }
        self.evidence =
            held_out.map(|rows| Evidence::of(&rule.decide_all(&rows.logits), &rows.gold));
    }

    /// The share of each class that it expects among rows for which it gives these `logits`.
    pub(crate) fn mean_probabilities(&self, logits: &Matrix, temperature: f32) -> Vec<f32> {
        let mut mean = vec![0.0; logits.columns()];
        for row in logits.rows() {
            let each = mean.iter_mut().zip(self.task.kind.probabilities(row, temperature));
            each.for_each(|(mean, chance)| *mean += chance / logits.len() as f32);
        }
        mean
    }

    /// Takes the accuracy to be the mean confidence, as it was on public sets. `logits` are the
    /// model's for some rows.
    pub(crate) fn trust_confidence(&mut self, logits: &Matrix) {
        self.evidence = Some(Evidence::of_confidence(&self.decider().decide_all(logits)));
    }

    /// Hands the calibration on to a member that has just joined. On some rows the model gave the
    /// logits `before`, and now gives `after`, which need no temperature.
    pub(crate) fn inherit_calibration(&mut self, before: &Matrix, after: &Matrix) {
        let rule = self.decider().carried_over(before, after);
        let (teacher, blend) = (self.decider().decide_all(before), rule.decide_all(after));
        let stands_in = |mix: Mix| mix.before == 0.0 || mix.alone.is_some();
        let credit = match self.members.last().is_some_and(|member| stands_in(member.mix)) {
            true => Credit::Replaces,
            false if self.members.iter().any(|member| member.mix.alone.is_some()) => {
                Credit::Unknown
            }
            false => Credit::Corrects,
        };
        self.evidence = self.evidence.map(|it| carried_over(it, &teacher, &blend, &rule, credit));
        self.tuning = rule.tuning;
        let Some(calibration) = self.calibration.take() else { return };
        if self.task.kind != TaskKind::Several {
            let [teacher, blend] = [&teacher, &blend].map(|rows| {
                Matrix::of_rows(before.columns(), rows.iter().map(|row| &row.probabilities))
            });
            self.priors =
                Quantifier::new(Some(&calibration), &self.priors).hand_on(&teacher, &blend);
        }
        let prior = self.task.shares(teacher.iter().map(|row| &row.label));
        self.calibration =
            Some(Calibration { temperature: 1.0, prior, held_back: Vec::new(), ..calibration });
    }
}

fn second_choice(logits: &[f32]) -> usize {
    let mut rest = logits.to_vec();
    rest[argmax(logits)] = f32::NEG_INFINITY;
    argmax(&rest)
}

/// What it means where a new member changes a label.
#[derive(Clone, Copy, PartialEq)]
enum Credit {
    /// The two together know better.
    Corrects,
    /// It joins a cascade, and learned mostly from another student.
    Unknown,
    /// It answers some or all rows alone, and knows only what the teacher told it.
    Replaces,
}

/// The evidence for a blend, which has no held-out rows and whose confidences spread otherwise than
/// its teacher's. Given both's decisions on some rows, the threshold is moved so that the estimate
/// there is the teacher's, plus what is gained or lost on the labels that change.
fn carried_over(
    mut evidence: Evidence,
    teacher: &[Decision],
    blend: &[Decision],
    rule: &Decider,
    credit: Credit,
) -> Evidence {
    let gain = |(teacher, blend): (&Decision, &Decision)| match credit {
        Credit::Corrects => blend.confidence - rule.chance(&teacher.label, &blend.probabilities),
        Credit::Unknown => 0.0,
        Credit::Replaces => rule.chance(&blend.label, &teacher.probabilities) - teacher.confidence,
    };
    let gained: f64 = teacher.iter().zip(blend).map(gain).map(f64::from).sum();
    if credit == Credit::Replaces {
        evidence.rows = evidence.rows.min(blend.len());
        evidence.accuracy =
            (evidence.accuracy + gained / blend.len().max(1) as f64).clamp(0.0, 1.0);
    }
    let right = teacher.iter().filter(|row| row.confidence >= evidence.threshold).count();
    let wrong = ((blend.len() - right) as f64 - gained).round() as usize;
    let threshold = nth_smallest(blend.iter().map(|row| row.confidence), wrong);
    Evidence { threshold: threshold.unwrap_or(1.0), ..evidence }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blend_is_credited_with_the_labels_that_it_is_sure_to_have_corrected() {
        let rule = Decider { kind: TaskKind::One, temperature: 1.0, tuning: Default::default() };
        let rows = |positive: [f32; 4]| positive.map(|p| rule.decide(&[(1.0 - p).ln(), p.ln()]));
        let evidence = Evidence {
            accuracy: 0.9,
            threshold: 0.7,
            rows: 100,
            is_public: false,
            is_from_folds: false,
        };
        let teacher = (evidence, rows([0.4, 0.6, 0.8, 0.9]));
        let after =
            |blend, credit| carried_over(teacher.0, &teacher.1, &rows(blend), &rule, credit);
        let alone = after([0.4, 0.6, 0.8, 0.01], Credit::Replaces);
        assert!((alone.accuracy - 0.7).abs() < 1e-6, "one that is left alone can only lose");
        let threshold = |blend| after(blend, Credit::Corrects).threshold;
        // Two rows are taken to be wrong, and then one.
        assert!((threshold([0.45, 0.6, 0.65, 0.7]) - 0.65).abs() < 1e-6);
        assert!((threshold([0.99, 0.55, 0.6, 0.7]) - 0.6).abs() < 1e-6);
    }
}
