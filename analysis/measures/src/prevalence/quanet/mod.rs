//! QuaNet (Esuli, Moreo and Sebastiani 2018): a network that learns to correct the simple estimates,
//! from samples of the held-out rows at every prevalence.
//!
//! It differs from the paper in three ways. It reads no document embeddings, since scored rows have
//! none. The sorted rows are averaged in a fixed number of slices, so any number of rows takes the same
//! steps. And one network serves every class in turn, so it does not grow with the classes.

mod network;

use std::iter::zip;

use textassay_core::Matrix;
use textassay_core::random::{Generator, RngExt, generator};

use self::network::{Input, Network};
use super::adjusted::{count, mean, project, solve};
use super::likelihood::maximise_within;
use super::normalised;

/// The steps of the LSTM.
const SLICES: usize = 10;
/// The training examples. A sample gives one for each class.
const EXAMPLES: usize = 24_000;
/// The rows in a training sample, which are spread evenly on a log scale.
const SAMPLE_ROWS: [f64; 2] = [5.0, 3000.0];
/// Expectation maximisation stops early, since every training sample needs it.
const EM_ROUNDS: usize = 20;
/// Differences between shares are multiplied by this, to be of the size that a network learns best.
const SCALE: f64 = 10.0;

/// A trained network.
#[derive(Clone, Debug)]
pub struct QuaNet {
    rates: Rates,
    network: Network,
}

impl QuaNet {
    /// Trains on the probabilities of each class's held-out rows, for a model with this `prior`. The
    /// same rows always give the same network.
    pub fn train(held_back: &[Matrix], prior: &[f64]) -> Self {
        let classes = held_back.len();
        let rates = Rates {
            counts: held_back.iter().map(|rows| count(rows.rows(), classes)).collect(),
            means: held_back.iter().map(|rows| mean(rows.rows(), classes)).collect(),
            prior: prior.to_vec(),
        };
        let random = &mut generator(0);
        let mut examples = Vec::new();
        while examples.len() < EXAMPLES {
            let (rows, shares) = draw_sample(held_back, random);
            for ((input, start), share) in zip(rates.inputs(&rows), shares) {
                examples.push((input, (SCALE * (share - start)) as f32));
            }
        }
        Self { network: Network::fit(examples, random), rates }
    }

    /// The share of each class among rows with these probabilities, of which there must be some.
    pub fn estimate(&self, probabilities: &Matrix) -> Vec<f64> {
        let corrected = |(input, start)| start + f64::from(self.network.predict(&input)) / SCALE;
        project(self.rates.inputs(probabilities).into_iter().map(corrected).collect())
    }
}

/// What the model makes of each class's held-out rows.
#[derive(Clone, Debug)]
struct Rates {
    /// For each true class, the share of its rows that got each label.
    counts: Vec<Vec<f64>>,
    /// For each true class, the mean probabilities.
    means: Vec<Vec<f64>>,
    prior: Vec<f64>,
}

impl Rates {
    /// For each class: the network's input, and the estimate that its output corrects.
    fn inputs(&self, rows: &Matrix) -> Vec<(Input, f64)> {
        let classes = rows.columns();
        let (cc, pcc) = (count(rows.rows(), classes), mean(rows.rows(), classes));
        let emq = maximise_within(rows, &self.prior, EM_ROUNDS);
        // `unmix` would search for the nearest valid shares, which is too slow for every sample.
        let adjusted = |rates, seen| solve(rates, seen).map_or_else(|| emq.clone(), project);
        let (acc, pacc) = (adjusted(&self.counts, &cc), adjusted(&self.means, &pcc));
        let size = (rows.len() as f64).clamp(SAMPLE_ROWS[0], SAMPLE_ROWS[1]);
        let input = |class: usize| {
            let start = emq[class];
            // Each is scaled to lie roughly between -1 and 1.
            let statistics = [
                2.0 * (cc[class] - start),
                2.0 * (pcc[class] - start),
                SCALE * (acc[class] - start),
                SCALE * (pacc[class] - start),
                4.0 * start - 2.0,
                2.0 * self.counts[class][class] - 1.0,
                2.0 * self.means[class][class] - 1.0,
                2.0 * self.prior[class] - 1.0,
                size.ln() / 2.0 - 2.5,
            ];
            let statistics = statistics.map(|value| value as f32).to_vec();
            (Input { sequence: slices(rows, class), statistics }, start)
        };
        (0..classes).map(input).collect()
    }
}

/// Sorts the rows by one class's probability, and gives its mean in each slice, also as log odds.
fn slices(rows: &Matrix, class: usize) -> Matrix {
    let mut sorted: Vec<f32> = rows.rows().map(|row| row[class]).collect();
    sorted.sort_unstable_by(f32::total_cmp);
    let slice = |at: usize| {
        // Neighbours share the row on their border, so that no slice is empty.
        let slice = &sorted[at * sorted.len() / SLICES..((at + 1) * sorted.len()).div_ceil(SLICES)];
        let mean = (slice.iter().sum::<f32>() / slice.len() as f32).clamp(1e-4, 1.0 - 1e-4);
        [2.0 * mean - 1.0, (mean / (1.0 - mean)).ln() / 3.0]
    };
    Matrix::of_rows(2, (0..SLICES).map(slice))
}

/// Held-out rows at random shares, and those shares.
fn draw_sample(held_back: &[Matrix], random: &mut Generator) -> (Matrix, Vec<f64>) {
    let size = random.random_range(SAMPLE_ROWS[0].ln()..SAMPLE_ROWS[1].ln()).exp();
    // Exponential weights make all shares equally likely. The power favours the lopsided ones, since
    // real corpora often have a rare class.
    let power = random.random_range(1.0..2.0);
    let weight = |_| (-random.random_range(f64::EPSILON..1.0).ln()).powf(power);
    let shares = normalised(held_back.iter().map(weight).collect());
    let (mut sample, mut counts, mut end) = (Matrix::zeros(0, held_back.len()), Vec::new(), 0.0);
    for (rows, share) in zip(held_back, shares) {
        // Rounding the running total keeps the sample's size, even if no class has a whole row.
        end += share * size;
        counts.push(end.round() - sample.len() as f64);
        while sample.len() < end.round() as usize {
            sample.push(rows.row(random.random_range(0..rows.len())));
        }
    }
    (sample, normalised(counts))
}

#[cfg(test)]
mod tests;
