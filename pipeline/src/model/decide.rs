//! How logits become probabilities, a label and a confidence, for each kind of task.

use serde::{Deserialize, Serialize};
use textassay_core::{LabelSet, Matrix, TaskKind, argmax, nth_smallest, sigmoid};

/// What is said of one row.
#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub label: LabelSet,
    /// The probability that the whole label is right.
    pub confidence: f32,
    pub probabilities: Vec<f32>,
}

/// The part of a decision rule that is fitted. Each list has a number for each class, or none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tuning {
    /// For multi-label: the probability from which a class is claimed; by default a half.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub thresholds: Vec<f32>,
    /// For ordered classes: what an error on a row of each costs; by default the same.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub costs: Vec<f32>,
}

/// A decision rule.
#[derive(Clone)]
pub struct Decider {
    pub kind: TaskKind,
    pub temperature: f32,
    pub tuning: Tuning,
}

impl Decider {
    pub fn probabilities(&self, logits: &[f32]) -> Vec<f32> {
        self.kind.probabilities(logits, self.temperature)
    }

    pub fn decide(&self, logits: &[f32]) -> Decision {
        let (label, probabilities) = (self.label(logits), self.probabilities(logits));
        Decision { confidence: self.chance(&label, &probabilities), label, probabilities }
    }

    pub fn label(&self, logits: &[f32]) -> LabelSet {
        match self.kind {
            TaskKind::One => vec![argmax(logits)],
            TaskKind::Regression | TaskKind::Spans => Vec::new(),
            TaskKind::Ordered => vec![self.median(&self.probabilities(logits))],
            TaskKind::Several => {
                let probabilities = self.probabilities(logits);
                (0..logits.len()).filter(|&at| probabilities[at] >= self.threshold(at)).collect()
            }
        }
    }

    pub fn decide_all(&self, logits: &Matrix) -> Vec<Decision> {
        logits.rows().map(|row| self.decide(row)).collect()
    }

    /// The probability that `label` is a row's true one.
    pub fn chance(&self, label: &[usize], probabilities: &[f32]) -> f32 {
        if self.kind != TaskKind::Several {
            return probabilities[label[0]];
        }
        let each = probabilities.iter().enumerate();
        each.map(|(class, &p)| if label.contains(&class) { p } else { 1.0 - p }).product()
    }

    fn threshold(&self, class: usize) -> f32 {
        self.tuning.thresholds.get(class).copied().unwrap_or(0.5)
    }

    /// The class with the least expected cost, where a miss costs by its distance.
    fn median(&self, probabilities: &[f32]) -> usize {
        let cost = |class| self.tuning.costs.get(class).copied().unwrap_or(1.0);
        let masses = probabilities.iter().enumerate().map(|(class, p)| p * cost(class));
        let mut left = masses.clone().sum::<f32>() / 2.0;
        let below = masses.take_while(|mass| {
            left -= mass;
            left > 0.0
        });
        below.count().min(probabilities.len() - 1)
    }

    /// The rule for another model, whose logits need no temperature. Given both models' logits for
    /// some rows, each threshold is moved so that its class is claimed on as many of them.
    pub fn carried_over(&self, own: &Matrix, other: &Matrix) -> Self {
        let mut rule = Self { temperature: 1.0, ..self.clone() };
        if self.kind == TaskKind::Several {
            let decisions = self.decide_all(own);
            let moved = |class: usize| {
                let without = decisions.iter().filter(|row| !row.label.contains(&class)).count();
                let given = other.rows().map(|row| sigmoid(row[class]));
                nth_smallest(given, without).unwrap_or(self.threshold(class).max(0.5))
            };
            rule.tuning.thresholds = (0..own.columns()).map(moved).collect();
        }
        rule
    }

    /// Like [`questions`], with each threshold moved to where the two logits are equal.
    pub fn margins(&self, logits: &Matrix) -> Matrix {
        let mut margins = questions(self.kind, logits);
        if self.kind == TaskKind::Several {
            for (row, class) in margins.rows_mut().zip((0..logits.columns()).cycle()) {
                let threshold = self.threshold(class).clamp(1e-6, 1.0 - 1e-6);
                row[0] = self.temperature * (threshold / (1.0 - threshold)).ln();
            }
        }
        margins
    }
}

/// The logits as rows that each have one right answer. A multi-label row becomes a question of
/// no or yes for each class, so that what is fitted or measured for single-label serves it too.
pub fn questions(kind: TaskKind, logits: &Matrix) -> Matrix {
    if kind != TaskKind::Several {
        return logits.clone();
    }
    Matrix::of_rows(2, logits.values().iter().map(|&logit| [0.0, logit]))
}

/// The right answers to [`questions`].
pub fn answers(kind: TaskKind, gold: &[LabelSet], classes: usize) -> Vec<usize> {
    if kind != TaskKind::Several {
        return gold.concat();
    }
    let each =
        |row: &LabelSet| Vec::from_iter((0..classes).map(|at| usize::from(row.contains(&at))));
    gold.iter().flat_map(each).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule(kind: TaskKind, thresholds: &[f32], costs: &[f32]) -> Decider {
        let tuning = Tuning { thresholds: thresholds.into(), costs: costs.into() };
        Decider { kind, temperature: 1.0, tuning }
    }

    #[test]
    fn ordered_classes_take_the_median_and_not_the_mode() {
        let logits = [0.4, 0.2, 0.1, 0.3].map(f32::ln);
        assert_eq!(rule(TaskKind::One, &[], &[]).decide(&logits).label, [0]);
        let median = rule(TaskKind::Ordered, &[], &[]).decide(&logits);
        assert!(median.label == [1] && (median.confidence - 0.2).abs() < 1e-6);
        assert_eq!(rule(TaskKind::Ordered, &[], &[1.0, 1.0, 1.0, 3.0]).decide(&logits).label, [3]);
    }

    #[test]
    fn several_classes_are_claimed_by_their_own_thresholds() {
        let logits = [0.25f32, 0.25, 4.0].map(f32::ln);
        let decision = rule(TaskKind::Several, &[0.1, 0.3, 0.5], &[]).decide(&logits);
        assert!(decision.label == [0, 2] && (decision.confidence - 0.128).abs() < 1e-6);
        assert!(rule(TaskKind::Several, &[0.9; 3], &[]).decide(&logits).label.is_empty());
    }

    #[test]
    fn carried_thresholds_claim_a_class_as_often() {
        let own = Matrix::new(2, vec![1.0, -1.0, -1.0, -2.0, -2.0, -3.0]).unwrap();
        let other = Matrix::new(2, vec![-9.0, -1.0, -5.0, -2.0, -7.0, -3.0]).unwrap();
        let carried = rule(TaskKind::Several, &[], &[]).carried_over(&own, &other);
        let labels: Vec<_> = carried.decide_all(&other).into_iter().map(|row| row.label).collect();
        assert_eq!(labels, [vec![], vec![0], vec![]]);
    }
}
