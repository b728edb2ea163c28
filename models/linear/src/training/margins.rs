//! The learners that minimise no loss of the caller's, and whose margins are not yet logits.

use textassay_core::Matrix;

use super::Job;
use super::dual::{Cost, Dual};
use crate::sparse;

/// Weights from some examples, and what is [`wanted`](super::Data::wanted) of each.
pub type Fit = fn(&Job, &[usize], &Matrix) -> Vec<f32>;

/// Each column against the rest. A hinge wants a tenth of the `c` that cross-entropy does.
pub fn svm(job: &Job, members: &[usize], wanted: &Matrix) -> Vec<f32> {
    let c = job.options.c / 10.0;
    let mut dual = Dual::new(job.data, members, wanted, Cost::SquaredHinge, c, job.seed);
    for _ in 0..job.options.iterations {
        if dual.pass() {
            break;
        }
    }
    dual.weights
}

/// Multinomial naive Bayes. A column that is a log odds is its class against the rest.
pub fn naive_bayes(job: &Job, members: &[usize], wanted: &Matrix) -> Vec<f32> {
    let (data, width) = (job.data, job.data.width);
    // By feature, with the rows themselves last: the amount in each class, and then in all.
    let mut amounts = vec![0.0; (data.features + 1) * (width + 1)];
    for (&i, wanted) in members.iter().zip(wanted.rows()) {
        let shares = wanted.iter().chain([&1.0]).map(|share| share * data.examples[i].weight);
        let shares: Vec<f32> = shares.collect();
        sparse::accumulate(&data.rows[i], &shares, &mut amounts);
        sparse::accumulate(&[(data.features as u32, 1.0)], &shares, &mut amounts);
    }
    let smoothing = (1.0 / job.options.c) as f32;
    let sides = |amounts: &[f32], column: usize| {
        [amounts[column], (amounts[width] - amounts[column]).max(0.0)].map(|side| side + smoothing)
    };
    let mut totals = vec![[0.0; 2]; width];
    for amounts in amounts.chunks_exact(width + 1).take(data.features) {
        for (column, [within, outside]) in totals.iter_mut().enumerate() {
            *within += f64::from(sides(amounts, column)[0]);
            *outside += f64::from(sides(amounts, column)[1]);
        }
    }
    let mut weights = data.zeros();
    let rows = weights.chunks_exact_mut(width).zip(amounts.chunks_exact(width + 1));
    for (feature, (weights, amounts)) in rows.enumerate() {
        for (column, weight) in weights.iter_mut().enumerate() {
            let totals = if feature < data.features { totals[column] } else { [1.0; 2] };
            let [within, outside] = [0, 1].map(|i| sides(amounts, column)[i] / totals[i] as f32);
            *weight = if data.is_joint() { within.ln() } else { (within / outside).ln() };
        }
        if data.is_joint() {
            // The softmax is the same, and a weight then says how much it favours its class.
            let mean = weights.iter().sum::<f32>() / width as f32;
            weights.iter_mut().for_each(|weight| *weight -= mean);
        }
    }
    weights
}
