//! Fits the folds of a head one after another, each on all threads.

mod descent;
mod objective;
mod vector;

use std::ops::ControlFlow;

use rayon::prelude::*;
use textassay_core::{Example, Loss, Observer, Result, Row, Step, Target, ensure};

use self::descent::Descent;
use self::objective::Objective;
use self::vector::Vector;
use crate::head::{Head, HeadOptions, fold_of, width};
use crate::sparse::{Columns, Entry};

/// L-BFGS needs an objective that holds still, so anchors are read anew only after this many steps.
const STEPS_PER_READING: usize = 10;

/// The examples as vectors.
struct Data<'a> {
    examples: &'a [Example],
    classes: usize,
    rows: Vec<Vec<Entry>>,
    /// The same numbers as `rows`.
    columns: Columns,
    /// One for each example, and empty unless its target is an anchor.
    anchors: Vec<Vec<Entry>>,
}

impl Head {
    /// Learns afresh from `examples`, whose rows `vector` turns into `features` numbers. If `observer`
    /// stops it, the folds that it has not reached give logits of 0.
    ///
    /// It minimises the loss as that stands at the end of training (a progress of 1), since every step
    /// sees every example.
    pub fn learn(
        &mut self,
        options: &HeadOptions,
        examples: &[Example],
        features: usize,
        vector: impl Fn(&Row) -> Vec<Entry> + Sync,
        loss: &dyn Loss,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        ensure!(
            examples.iter().all(|example| example.weight.is_finite() && example.weight >= 0.0),
            "an example's weight is negative, NaN or infinite"
        );
        let (classes, seed, folds) = (self.classes.len(), self.seed, options.folds);
        let rows: Vec<_> = examples.par_iter().map(|example| vector(&example.row)).collect();
        let anchor = |example: &Example| match &example.target {
            Target::Anchor(row) => vector(row),
            _ => Vec::new(),
        };
        let (columns, anchors) =
            (Columns::new(&rows, features), examples.par_iter().map(anchor).collect());
        let data = Data { examples, classes, rows, columns, anchors };
        let mut weights = vec![vec![0.0; (data.columns.count() + 1) * width(classes)]; folds];
        let mut done = 0;
        for (fold, weights) in weights.iter_mut().enumerate() {
            let is_held_out = |row| folds > 1 && fold_of(row, seed, folds) == fold;
            let takes_part = |&i: &usize| match &examples[i] {
                // A noisy copy would give its original away.
                Example { target: Target::Anchor(anchor), .. } if is_held_out(anchor) => false,
                Example { row, .. } => !is_held_out(row),
            };
            let members: Vec<usize> = (0..examples.len()).filter(takes_part).collect();
            if members.is_empty() {
                continue;
            }
            let total = done + (folds - fold) * options.iterations;
            let mut flow = ControlFlow::Continue(());
            let report = |loss| {
                done += 1;
                flow = observer.step(Step { done, total, loss });
                flow
            };
            let objective = Objective::new(&data, members, loss, options.c);
            let found = minimise(objective, weights.clone().into(), options.iterations, report)?;
            *weights = objective::finish(&found, classes);
            if flow.is_break() {
                break;
            }
        }
        self.weights = weights;
        Ok(())
    }
}

/// Reports at least once, so that a loss that masks every row is seen.
fn minimise(
    mut objective: Objective,
    start: Vector,
    iterations: usize,
    mut report: impl FnMut(Option<f32>) -> ControlFlow<()>,
) -> Result<Vector> {
    let has_anchors = objective.has_anchors();
    let mut descent = Descent::new(objective.label(start)?);
    let mut steps_on_these_labels = 0;
    for _ in 0..iterations {
        let has_moved = !objective.is_settled(descent.point())
            && descent.step(&|weights| objective.evaluate(weights))?;
        steps_on_these_labels += usize::from(has_moved);
        let are_labels_stale = has_anchors && steps_on_these_labels > 0;
        if report(descent.point().mean_loss).is_break() || !(has_moved || are_labels_stale) {
            break;
        }
        if are_labels_stale && (!has_moved || steps_on_these_labels == STEPS_PER_READING) {
            descent = Descent::new(objective.label(descent.point().weights.clone())?);
            steps_on_these_labels = 0;
        }
    }
    Ok(descent.point().weights.clone())
}
