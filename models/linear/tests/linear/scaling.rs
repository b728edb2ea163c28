//! Weights for a sum of logits.

use textassay_core::random::{RngExt, generator};
use textassay_core::{Label, Matrix, TaskKind};
use textassay_linear::Scaling;

use crate::PLAIN;

const FLOOR: f32 = 0.05;

/// The weights that are found on so many rows, whose targets the weights `truth` made.
fn recovered(kind: TaskKind, rows: usize, truth: &[f32], start: &[f32]) -> Vec<f32> {
    let mut random = generator(0);
    let mut noise =
        || Matrix::new(3, (0..3 * rows).map(|_| random.random_range(-3.0..3.0)).collect()).unwrap();
    let terms = Vec::from_iter(truth.iter().map(|_| noise()));
    let label = |row: usize| {
        let sum = |class: usize| {
            terms.iter().zip(truth).map(|(term, weight)| weight * term.row(row)[class]).sum()
        };
        let probabilities = kind.probabilities(&[0, 1, 2].map(sum), 1.0);
        if kind == TaskKind::Several {
            Label::Several(probabilities)
        } else {
            Label::Distribution(probabilities)
        }
    };
    let scaling = Scaling {
        terms: &terms,
        classes: 3,
        labels: &Vec::from_iter((0..rows).map(label)),
        row_weights: &vec![1.0; rows],
        loss: &PLAIN,
        start,
        pull: 2.0,
        floor: FLOOR,
        has_intercepts: false,
    };
    scaling.fit().unwrap().0
}

#[test]
fn the_weights_that_made_the_targets_are_found() {
    let truth = [0.3, 0.0, 1.5];
    for kind in [TaskKind::One, TaskKind::Several] {
        let found = recovered(kind, 1000, &truth, &[1.0, 0.0, 1.0]);
        assert!(found.iter().zip(truth).all(|(a, b)| (a - b).abs() < 0.02), "{found:?}");
    }
}

#[test]
fn contrary_evidence_neither_turns_nor_erases_a_model() {
    assert_eq!(recovered(TaskKind::One, 1000, &[-1.0], &[1.0]), [FLOOR]);
}

#[test]
fn without_rows_the_weights_stay() {
    assert_eq!(recovered(TaskKind::One, 0, &[1.0], &[0.5]), [0.5]);
}
