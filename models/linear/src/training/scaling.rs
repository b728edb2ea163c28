//! Scaling logits: weights for a sum of them, fitted on rows that their models did not learn from.
//! With one term that is a calibration, and with several a blend.

use textassay_core::{Label, Loss, LossInput, Matrix, Result};

use super::descent::{Descent, Point};
use super::vector::Vector;
use crate::head::{write_logits, write_slopes};

const STEPS: usize = 50;

/// The search for the weights under which a sum of `terms` has the least loss.
pub struct Scaling<'a> {
    /// Logits or margins of one shape, with a row for each label.
    pub terms: &'a [Matrix],
    /// The number of classes. Two may share one column, the log odds of the second.
    pub classes: usize,
    /// What each row should say.
    pub labels: &'a [Label],
    /// How much each row counts.
    pub row_weights: &'a [f32],
    /// What is minimised.
    pub loss: &'a dyn Loss,
    /// Each term's weight where there is no evidence.
    pub start: &'a [f32],
    /// How hard a weight is pulled to its start, in rows. It keeps a few from asking for certainty.
    pub pull: f32,
    /// The share of its start that a weight keeps. On a handful of rows, held-out answers can run
    /// against the truth by chance, and would erase or reverse all that a model has learned.
    pub floor: f32,
    /// Whether each column also gets an intercept.
    pub has_intercepts: bool,
}

impl Scaling<'_> {
    /// A weight for each term and then any intercepts, with the mean loss under them.
    pub fn fit(&self) -> Result<(Vec<f32>, Option<f32>)> {
        let intercepts = if self.has_intercepts { self.terms[0].columns() } else { 0 };
        let mut weights = [self.start, &vec![0.0; intercepts]].concat();
        let mut is_held = vec![false; weights.len()];
        loop {
            let best = self.descend(weights, &is_held)?;
            weights = best.weights.to_vec();
            // The weight that is furthest under its floor is held there, and the rest are refitted.
            let floor = |at: usize| self.floor * self.start[at];
            let under = (0..self.start.len()).filter(|&at| !is_held[at] && weights[at] < floor(at));
            let Some(at) = under.min_by(|&a, &b| weights[a].total_cmp(&weights[b])) else {
                return Ok((weights, best.mean_loss));
            };
            (weights[at], is_held[at]) = (floor(at), true);
        }
    }

    fn descend(&self, weights: Vec<f32>, is_held: &[bool]) -> Result<Point> {
        let objective = |weights: Vector| self.evaluate(weights, is_held);
        let mut descent = Descent::new(objective(weights.into())?);
        for _ in 0..STEPS {
            let before = descent.point().value;
            let is_flat = descent.point().gradient.iter().all(|&slope| slope == 0.0);
            if is_flat
                || !descent.step(&objective)?
                || before - descent.point().value < 1e-6 * before
            {
                break;
            }
        }
        Ok(descent.point().clone())
    }

    fn evaluate(&self, weights: Vector, is_held: &[bool]) -> Result<Point> {
        let (count, width) = (self.terms.len(), self.terms[0].columns());
        let mut logits = Matrix::zeros(self.labels.len(), self.classes);
        let mut sum = vec![0.0; width];
        for (row, logits) in logits.rows_mut().enumerate() {
            for (column, sum) in sum.iter_mut().enumerate() {
                let terms = self.terms.iter().zip(&weights[..]);
                *sum = terms.map(|(term, weight)| weight * term.row(row)[column]).sum::<f32>()
                    + weights.get(count + column).unwrap_or(&0.0);
            }
            write_logits(&[], &sum, width, 1.0, logits);
        }
        let input = LossInput {
            logits: &logits,
            labels: self.labels,
            weights: self.row_weights,
            progress: 1.0,
        };
        let output = self.loss.evaluate(&input)?;

        let starts = self.start.iter().chain(std::iter::repeat(&0.0));
        let away: Vec<f32> = weights.iter().zip(starts).map(|(now, start)| now - start).collect();
        let mut gradient: Vec<f32> = away.iter().map(|away| self.pull * away).collect();
        let mut slopes = vec![0.0; width];
        for (row, by_logit) in output.gradient.rows().enumerate() {
            write_slopes(by_logit, &mut slopes);
            for (sum, term) in gradient.iter_mut().zip(self.terms) {
                *sum += slopes.iter().zip(term.row(row)).map(|(slope, x)| slope * x).sum::<f32>();
            }
            gradient[count..].iter_mut().zip(&slopes).for_each(|(sum, slope)| *sum += slope);
        }
        gradient.iter_mut().zip(is_held).filter(|it| *it.1).for_each(|(slope, _)| *slope = 0.0);
        Ok(Point {
            value: output.value
                + away.iter().map(|x| f64::from(self.pull * x * x) / 2.0).sum::<f64>(),
            gradient: gradient.into(),
            mean_loss: (output.weight > 0.0).then(|| (output.value / output.weight) as f32),
            weights,
        })
    }
}
