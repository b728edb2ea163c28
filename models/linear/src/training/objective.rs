//! What one fold minimises: the summed loss, plus the squared weights over `2c`.

use argmin_math::ArgminDot;
use rayon::prelude::*;
use textassay_core::{Label, Loss, LossInput, Matrix, Result, Target};

use super::Data;
use super::descent::Point;
use super::vector::Vector;
use crate::head::{width, write_logits, write_slopes};
use crate::sparse;

/// The rows in one call of the loss. It is fixed, so that sums do not depend on the threads.
const BATCH: usize = 256;
/// The terms that one thread takes at a time.
const TERMS: usize = 256;

/// The feature that the intercepts weigh while training. At 1 their curvature would dwarf that of
/// any term, and L-BFGS would need more steps.
const CONSTANT: f32 = 0.2;
/// The penalty on the intercepts, in place of `1 / c`: too small to matter, except that it keeps
/// that of a class with no examples finite.
const INTERCEPT_PENALTY: f64 = 1e-6;
/// The search ends once the objective is within this share of its minimum.
const TOLERANCE: f64 = 1e-5;

/// The examples of one fold under a loss.
pub struct Objective<'a> {
    data: &'a Data<'a>,
    loss: &'a dyn Loss,
    c: f64,
    /// The positions of the examples that take part, and a label and a weight for each.
    members: Vec<usize>,
    labels: Vec<Label>,
    shares: Vec<f32>,
}

impl<'a> Objective<'a> {
    pub fn new(data: &'a Data, members: Vec<usize>, loss: &'a dyn Loss, c: f64) -> Self {
        let shares = members.iter().map(|&i| data.examples[i].weight).collect();
        Self { data, loss, c, members, labels: Vec::new(), shares }
    }

    /// Whether the labels depend on the weights.
    pub fn has_anchors(&self) -> bool {
        self.members.iter().any(|&i| matches!(self.data.examples[i].target, Target::Anchor(_)))
    }

    /// Sets the labels, which for anchors are what `weights` say, and evaluates `weights` on them.
    pub fn label(&mut self, weights: Vector) -> Result<Point> {
        let label = |&i: &usize| {
            self.data.examples[i].target.label(|_| {
                let mut logits = vec![0.0; self.data.classes];
                write_logits(&self.data.anchors[i], &weights, CONSTANT, &mut logits);
                logits
            })
        };
        self.labels = self.members.par_iter().map(label).collect();
        self.evaluate(weights)
    }

    pub fn evaluate(&self, weights: Vector) -> Result<Point> {
        let width = width(self.data.classes);
        let batches = (
            self.members.par_chunks(BATCH),
            self.labels.par_chunks(BATCH),
            self.shares.par_chunks(BATCH),
        );
        let outputs: Vec<_> = batches
            .into_par_iter()
            .map(|(members, labels, shares)| {
                let mut logits = Matrix::zeros(members.len(), self.data.classes);
                for (&i, logits) in members.iter().zip(logits.rows_mut()) {
                    write_logits(&self.data.rows[i], &weights, CONSTANT, logits);
                }
                self.loss.evaluate(&LossInput {
                    logits: &logits,
                    labels,
                    weights: shares,
                    progress: 1.0,
                })
            })
            .collect();

        let (mut loss, mut kept) = (0.0, 0.0);
        let mut slopes = vec![0.0; self.data.rows.len() * width];
        for (members, output) in self.members.chunks(BATCH).zip(outputs) {
            let output = output?;
            loss += output.value;
            kept += output.weight;
            for (&i, gradient) in members.iter().zip(output.gradient.rows()) {
                write_slopes(gradient, &mut slopes[i * width..][..width]);
            }
        }
        let intercepts: f64 =
            weights[weights.len() - width..].iter().map(|&weight| f64::from(weight).powi(2)).sum();
        let penalty =
            (weights.dot(&weights) - intercepts) / self.c + INTERCEPT_PENALTY * intercepts;
        Ok(Point {
            value: loss + penalty / 2.0,
            gradient: self.gradient(&weights, &slopes).into(),
            mean_loss: (kept > 0.0).then(|| (loss / kept) as f32),
            weights,
        })
    }

    /// The gradient by weight, given the loss's `slopes` by example.
    fn gradient(&self, weights: &[f32], slopes: &[f32]) -> Vec<f32> {
        let width = width(self.data.classes);
        let first_intercept = weights.len() - width;
        let decay = (1.0 / self.c) as f32;
        let mut gradient = vec![0.0; weights.len()];
        let (terms, intercepts) = gradient.split_at_mut(first_intercept);
        let blocks = terms.par_chunks_mut(TERMS * width).zip(weights.par_chunks(TERMS * width));
        // The first few blocks hold most of the entries, so no thread may keep a run of them.
        blocks.enumerate().with_max_len(1).for_each(|(block, (gradient, weights))| {
            for (gradient, term) in gradient.chunks_exact_mut(width).zip(block * TERMS..) {
                sparse::multiply(self.data.columns.get(term), slopes, gradient);
            }
            gradient.iter_mut().zip(weights).for_each(|(slope, weight)| *slope += decay * weight);
        });
        for (class, gradient) in intercepts.iter_mut().enumerate() {
            let sum: f64 = slopes.chunks_exact(width).map(|row| f64::from(row[class])).sum();
            let penalty = INTERCEPT_PENALTY * f64::from(weights[first_intercept + class]);
            *gradient = (f64::from(CONSTANT) * sum + penalty) as f32;
        }
        gradient
    }

    /// Whether `point` is as good as the minimum. The penalty curves the objective by `1 / c`, which
    /// bounds what is left to gain along a gradient.
    pub fn is_settled(&self, point: &Point) -> bool {
        let slope = point.gradient.dot(&point.gradient);
        self.c.max(1.0) * slope / 2.0 <= TOLERANCE * point.value.abs()
    }
}

/// Trained weights as a model holds them, with true intercepts.
pub fn finish(weights: &[f32], classes: usize) -> Vec<f32> {
    let mut weights = weights.to_vec();
    weights.iter_mut().rev().take(width(classes)).for_each(|weight| *weight *= CONSTANT);
    weights
}
