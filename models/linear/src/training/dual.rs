//! Stochastic dual coordinate ascent (Shalev-Shwartz and Zhang, 2013), for cross-entropy and the
//! squared hinge. The weights are a sum of the examples' vectors, and each example in turn corrects
//! its own part in it. A pass costs less than one step of L-BFGS, and gains as much as ten.

use textassay_core::random::{self, Generator, SliceRandom};
use textassay_core::{Matrix, argmax, sigmoid};

use super::Data;
use crate::head::write_margins;
use crate::sparse;

/// The square of the feature that the intercepts weigh.
const CONSTANT: f32 = 0.1;
/// The search ends once a pass finds this share of the objective left to gain.
const TOLERANCE: f64 = 1e-3;

/// What is minimised, beside the squared weights over `2c`.
#[derive(Clone, Copy, PartialEq)]
pub enum Cost {
    CrossEntropy,
    SquaredHinge,
}

/// A search for the minimum.
pub struct Dual<'a> {
    data: &'a Data<'a>,
    members: &'a [usize],
    cost: Cost,
    c: f32,
    /// For each member: see [`Data::wanted`].
    wanted: &'a Matrix,
    /// For each member, its part in the weights. At the minimum, that is minus its cost's slope.
    parts: Matrix,
    /// For each member, how far its margins move with its part.
    leverage: Vec<f32>,
    /// What the members' parts add to the intercepts.
    pull: Vec<f32>,
    order: Vec<usize>,
    generator: Generator,
    /// As a head holds them.
    pub weights: Vec<f32>,
}

impl<'a> Dual<'a> {
    pub fn new(
        data: &'a Data,
        members: &'a [usize],
        wanted: &'a Matrix,
        cost: Cost,
        c: f64,
        seed: u64,
    ) -> Self {
        let leverage = |&i: &usize| {
            let length = sparse::squared_length(&data.rows[i]) as f32;
            c as f32 * data.examples[i].weight * (length + CONSTANT)
        };
        Self {
            data,
            members,
            cost,
            c: c as f32,
            wanted,
            parts: Matrix::zeros(members.len(), data.width),
            leverage: members.iter().map(leverage).collect(),
            pull: vec![0.0; data.width],
            order: (0..members.len()).collect(),
            generator: random::generator(random::derive(seed, "order of examples", &[])),
            weights: data.zeros(),
        }
    }

    /// Visits every member once, and says whether the weights are now as good as the minimum.
    pub fn pass(&mut self) -> bool {
        let Self { data, members, wanted, parts, pull, weights, .. } = self;
        let first_intercept = weights.len() - data.width;
        // The penalty holds the intercepts near where they were, and so in the end not at all: this
        // is the method of multipliers.
        weights[first_intercept..].iter_mut().zip(&*pull).for_each(|(b, pull)| *b += pull);
        self.order.shuffle(&mut self.generator);
        let (mut gap, mut size) = (0.0, 0.0);
        let mut step = vec![0.0; data.width];
        for &at in &self.order {
            let (row, share) = (&data.rows[members[at]], data.examples[members[at]].weight);
            let (wanted, part, leverage) = (wanted.row(at), parts.row_mut(at), self.leverage[at]);
            write_margins(row, weights, 1.0, &mut step);
            let left = match (self.cost, data.is_joint()) {
                (Cost::CrossEntropy, true) => joint_step(&mut step, wanted, part, leverage),
                (Cost::CrossEntropy, false) => logistic_step(&mut step, wanted, part, leverage),
                (Cost::SquaredHinge, joint) => hinge_step(&mut step, wanted, part, leverage, joint),
            };
            part.iter_mut().zip(&step).for_each(|(part, step)| *part += step);
            gap += f64::from(share * left);
            size += f64::from(share * part.iter().map(|part| part.abs()).sum::<f32>());

            step.iter_mut().for_each(|step| *step *= self.c * share);
            let (terms, intercepts) = weights.split_at_mut(first_intercept);
            sparse::accumulate(row, &step, terms);
            for ((intercept, pull), step) in intercepts.iter_mut().zip(&mut *pull).zip(&step) {
                *intercept += CONSTANT * step;
                *pull += CONSTANT * step;
            }
        }
        gap <= TOLERANCE * size
    }
}

// Each of the following replaces a member's margins with the change in its part, and returns about
// how much of the objective was to be gained there.

/// The most that cross-entropy curves between two probabilities. A step by it never overshoots.
fn curvature(a: f32, b: f32) -> f32 {
    let nearest_half = 0.5f32.max(a.min(b)).min(a.max(b));
    (nearest_half * (1.0 - nearest_half)).max(1e-6)
}

/// Below this, a margin's probability would be subnormal, which is slow, and as good as 0.
const LOWEST: f32 = -30.0;

fn logistic_step(margins: &mut [f32], wanted: &[f32], part: &[f32], leverage: f32) -> f32 {
    let mut gap = 0.0;
    for ((margin, wanted), part) in margins.iter_mut().zip(wanted).zip(part) {
        let (implied, given) = (wanted - part, sigmoid(margin.max(LOWEST)));
        let curvature = curvature(implied, given);
        gap += (implied - given).powi(2) / (2.0 * curvature);
        *margin = (implied - given) / (1.0 + leverage * curvature);
    }
    gap
}

/// All classes take one length of step, so that the implied probabilities still add up to 1.
fn joint_step(margins: &mut [f32], wanted: &[f32], part: &[f32], leverage: f32) -> f32 {
    let top = margins.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    margins.iter_mut().for_each(|margin| *margin = (*margin - top).max(LOWEST).exp());
    let total: f32 = margins.iter().sum();
    let (mut gap, mut steepest) = (0.0, 0.0f32);
    for ((margin, wanted), part) in margins.iter_mut().zip(wanted).zip(part) {
        let (implied, given) = (wanted - part, *margin / total);
        let curvature = curvature(implied, given);
        gap += (implied - given).powi(2) / (2.0 * curvature);
        steepest = steepest.max(curvature);
        *margin = implied - given;
    }
    margins.iter_mut().for_each(|margin| *margin /= 1.0 + 2.0 * leverage * steepest);
    gap
}

/// A hinge knows only sides: a member is on that of its likeliest class, or of each likely one.
fn hinge_step(
    margins: &mut [f32],
    wanted: &[f32],
    part: &[f32],
    leverage: f32,
    joint: bool,
) -> f32 {
    let likeliest = joint.then(|| argmax(wanted));
    let mut gap = 0.0;
    for (column, (margin, part)) in margins.iter_mut().zip(part).enumerate() {
        let is_in = likeliest.map_or(wanted[column] > 0.5, |class| class == column);
        let side = if is_in { 1.0 } else { -1.0 };
        let excess = side * (*margin + part / 2.0) - 1.0;
        let change = (-excess / (leverage + 0.5)).max(-side * part);
        gap += (change * (leverage + 0.5)).powi(2);
        *margin = side * change;
    }
    gap
}
