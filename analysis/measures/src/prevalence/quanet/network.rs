//! A bidirectional LSTM under two dense layers, and its training. It has about a thousand weights,
//! so plain loops are fast enough.

use std::iter::zip;

use textassay_core::random::{Generator, RngExt, SliceRandom};
use textassay_core::{Matrix, sigmoid};

/// The size of each direction's state.
const STATE: usize = 6;
const HIDDEN: usize = 24;

const EPOCHS: usize = 4;
const BATCH: usize = 32;
/// Adam's first learning rate, which falls to 0.
const RATE: f32 = 0.01;
const BETAS: [f32; 2] = [0.9, 0.999];

/// What the network reads.
pub struct Input {
    /// One row for each step of the LSTM.
    pub sequence: Matrix,
    /// These join the LSTM's last states.
    pub statistics: Vec<f32>,
}

/// The weights, or a gradient of the same shape.
#[derive(Clone, Debug)]
pub struct Network {
    lstms: [Lstm; 2],
    hidden: Dense,
    output: Dense,
}

impl Network {
    /// Minimises the absolute error on `examples`, of which there must be some.
    pub fn fit(mut examples: Vec<(Input, f32)>, random: &mut Generator) -> Self {
        let mut network = Self::new(&examples[0].0, random);
        let mut gradient = network.zeroed();
        let mut moments = vec![[0.0; 2]; network.weights().count()];
        let (mut step, steps) = (0i32, EPOCHS * examples.len().div_ceil(BATCH));
        for _ in 0..EPOCHS {
            examples.shuffle(random);
            for batch in examples.chunks(BATCH) {
                for (input, target) in batch {
                    let pass = network.forward(input);
                    network.backward(&pass, (pass.output - target).signum(), &mut gradient);
                }
                let rate = RATE * (1.0 - step as f32 / steps as f32);
                step += 1;
                let unbias = BETAS.map(|beta| 1.0 - beta.powi(step));
                let slopes = gradient.weights().map(std::mem::take);
                for ((weight, slope), [mean, square]) in
                    zip(network.weights(), slopes).zip(&mut moments)
                {
                    *mean += (1.0 - BETAS[0]) * (slope - *mean);
                    *square += (1.0 - BETAS[1]) * (slope * slope - *square);
                    *weight -= rate * *mean / unbias[0] / ((*square / unbias[1]).sqrt() + 1e-8);
                }
            }
        }
        network
    }

    pub fn predict(&self, input: &Input) -> f32 {
        self.forward(input).output
    }

    fn new(like: &Input, random: &mut Generator) -> Self {
        let mut lstm = || Lstm(Dense::new(like.sequence.columns() + STATE, 4 * STATE, random));
        Self {
            lstms: [lstm(), lstm()],
            hidden: Dense::new(2 * STATE + like.statistics.len(), HIDDEN, random),
            output: Dense::new(HIDDEN, 1, random),
        }
    }

    fn zeroed(&self) -> Self {
        let mut copy = self.clone();
        copy.weights().for_each(|weight| *weight = 0.0);
        copy
    }

    fn weights(&mut self) -> impl Iterator<Item = &mut f32> {
        let [Lstm(rising), Lstm(falling)] = &mut self.lstms;
        let layers = [rising, falling, &mut self.hidden, &mut self.output];
        layers.into_iter().flat_map(|layer| layer.0.rows_mut().flatten())
    }

    fn forward(&self, input: &Input) -> Pass {
        let rows = || input.sequence.rows();
        let (rising, first) = self.lstms[0].forward(rows());
        let (falling, second) = self.lstms[1].forward(rows().rev());
        let joined = [&first[..], &second, &input.statistics].concat();
        let hidden: Vec<f32> = self.hidden.forward(&joined).into_iter().map(tanh).collect();
        Pass { steps: [rising, falling], output: self.output.forward(&hidden)[0], joined, hidden }
    }

    /// Adds to `gradient` that of a loss which has this `slope` at the output.
    fn backward(&self, pass: &Pass, slope: f32, gradient: &mut Self) {
        let mut slopes = self.output.backward(&pass.hidden, &[slope], &mut gradient.output);
        for (slope, value) in zip(&mut slopes, &pass.hidden) {
            *slope *= 1.0 - value * value;
        }
        let slopes = self.hidden.backward(&pass.joined, &slopes, &mut gradient.hidden);
        for (way, slopes) in slopes.chunks(STATE).take(2).enumerate() {
            self.lstms[way].backward(&pass.steps[way], slopes, &mut gradient.lstms[way]);
        }
    }
}

/// The values that backpropagation needs.
struct Pass {
    steps: [Vec<Step>; 2],
    joined: Vec<f32>,
    hidden: Vec<f32>,
    output: f32,
}

/// A row of weights for each input, and then one of biases.
#[derive(Clone, Debug)]
struct Dense(Matrix);

impl Dense {
    fn new(inputs: usize, outputs: usize, random: &mut Generator) -> Self {
        let bound = (inputs as f32).sqrt().recip();
        let mut weights = Matrix::zeros(inputs + 1, outputs);
        weights
            .rows_mut()
            .flatten()
            .for_each(|weight| *weight = random.random_range(-bound..bound));
        Self(weights)
    }

    fn forward(&self, input: &[f32]) -> Vec<f32> {
        let mut output = self.0.row(input.len()).to_vec();
        for (&value, weights) in zip(input, self.0.rows()) {
            add_scaled(&mut output, value, weights);
        }
        output
    }

    /// Given the loss's slopes at the outputs, adds to `gradient` and returns those at the inputs.
    fn backward(&self, input: &[f32], slopes: &[f32], gradient: &mut Self) -> Vec<f32> {
        for (&value, row) in zip(input.iter().chain(&[1.0]), gradient.0.rows_mut()) {
            add_scaled(row, value, slopes);
        }
        let slope = |weights: &[f32]| zip(weights, slopes).map(|(a, b)| a * b).sum();
        self.0.rows().take(input.len()).map(slope).collect()
    }
}

/// Its layer takes the state and a row, and gives the four gates of each unit in turn.
#[derive(Clone, Debug)]
struct Lstm(Dense);

struct Step {
    /// The state before, and then the row.
    input: Vec<f32>,
    units: [Unit; STATE],
}

#[derive(Clone, Copy)]
struct Unit {
    input: f32,
    forget: f32,
    output: f32,
    candidate: f32,
    cell_before: f32,
    tanh_of_cell: f32,
}

impl Lstm {
    /// Every step, and the last state.
    fn forward<'a>(&self, rows: impl Iterator<Item = &'a [f32]>) -> (Vec<Step>, [f32; STATE]) {
        let (mut state, mut cells) = ([0.0; STATE], [0.0; STATE]);
        let step = |row: &[f32]| {
            let input = [&state, row].concat();
            let gates = self.0.forward(&input);
            let units = std::array::from_fn(|at| {
                let [input, forget, output] = [0, 1, 2].map(|gate| sigmoid(gates[4 * at + gate]));
                let (candidate, cell_before) = (tanh(gates[4 * at + 3]), cells[at]);
                cells[at] = forget * cell_before + input * candidate;
                let tanh_of_cell = tanh(cells[at]);
                state[at] = output * tanh_of_cell;
                Unit { input, forget, output, candidate, cell_before, tanh_of_cell }
            });
            Step { input, units }
        };
        (rows.map(step).collect(), state)
    }

    /// Backpropagation through time, from the loss's `slopes` at the last state.
    fn backward(&self, steps: &[Step], slopes: &[f32], gradient: &mut Self) {
        let (mut at_state, mut at_cells) = (slopes.to_vec(), [0.0; STATE]);
        for step in steps.iter().rev() {
            let at_gates: [[f32; 4]; STATE] = std::array::from_fn(|at| {
                let Unit { input, forget, output, candidate, cell_before, tanh_of_cell } =
                    step.units[at];
                let at_cell = at_cells[at] + at_state[at] * output * (1.0 - tanh_of_cell.powi(2));
                at_cells[at] = at_cell * forget;
                [
                    at_cell * candidate * input * (1.0 - input),
                    at_cell * cell_before * forget * (1.0 - forget),
                    at_state[at] * tanh_of_cell * output * (1.0 - output),
                    at_cell * input * (1.0 - candidate.powi(2)),
                ]
            });
            at_state = self.0.backward(&step.input, at_gates.as_flattened(), &mut gradient.0);
        }
    }
}

fn add_scaled(sums: &mut [f32], factor: f32, values: &[f32]) {
    zip(sums, values).for_each(|(sum, value)| *sum += factor * value);
}

/// Several times as fast as the standard library's.
fn tanh(value: f32) -> f32 {
    2.0 * sigmoid(2.0 * value) - 1.0
}

#[cfg(test)]
mod tests {
    use textassay_core::random::generator;

    use super::*;

    fn input(steps: usize, random: &mut Generator) -> Input {
        let mut numbers =
            |count| Vec::from_iter((0..count).map(|_| random.random_range(-1.0..1.0)));
        Input { sequence: Matrix::new(2, numbers(2 * steps)).unwrap(), statistics: numbers(3) }
    }

    #[test]
    fn the_gradient_is_that_of_finite_differences() {
        let random = &mut generator(0);
        let input = input(5, random);
        let mut network = Network::new(&input, random);
        // Larger weights, so that the gates are not linear and every slope is far above the rounding.
        network.weights().for_each(|weight| *weight *= 3.0);
        let mut gradient = network.zeroed();
        network.backward(&network.forward(&input), 1.0, &mut gradient);
        for (at, &mut slope) in gradient.weights().enumerate() {
            let [above, below] = [0.01, -0.01].map(|change| {
                let mut changed = network.clone();
                *changed.weights().nth(at).unwrap() += change;
                changed.predict(&input)
            });
            let expected = (above - below) / 0.02;
            assert!((slope - expected).abs() < 2e-4, "weight {at}: {slope} is not {expected}");
        }
    }

    #[test]
    fn it_learns_from_both_ends_of_the_sequence_and_from_the_statistics() {
        let example = |random: &mut Generator| {
            let input = input(4, random);
            let target = input.sequence.row(0)[0] - input.sequence.row(3)[1] + input.statistics[2];
            (input, target)
        };
        let random = &mut generator(0);
        let network = Network::fit((0..3000).map(|_| example(random)).collect(), random);
        let unseen = (0..100).map(|_| example(random));
        let error: f32 =
            unseen.map(|(input, target)| (network.predict(&input) - target).abs()).sum();
        assert!(error / 100.0 < 0.1, "{error}");
    }
}
