//! The modules of `sentence-transformers` that follow the encoder, under that library's key names.

use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};
use textassay_core::{ModelFiles, Result, bail, ensure};
use textassay_kernels::vector::{add_to, sum};

use crate::checkpoint::Weights;
use crate::ops::Source;

/// From a text's token states to one vector. Several modes are put side by side.
#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pooling {
    word_embedding_dimension: usize,
    pooling_mode_cls_token: bool,
    pooling_mode_max_tokens: bool,
    pooling_mode_mean_tokens: bool,
    pooling_mode_mean_sqrt_len_tokens: bool,
    pooling_mode_weightedmean_tokens: bool,
    pooling_mode_lasttoken: bool,
    include_prompt: bool,
}

impl Default for Pooling {
    fn default() -> Self {
        Self {
            word_embedding_dimension: 0,
            pooling_mode_cls_token: false,
            pooling_mode_max_tokens: false,
            pooling_mode_mean_tokens: true,
            pooling_mode_mean_sqrt_len_tokens: false,
            pooling_mode_weightedmean_tokens: false,
            pooling_mode_lasttoken: false,
            include_prompt: true,
        }
    }
}

#[derive(Clone, Copy)]
enum Mode {
    First,
    Max,
    Mean,
    MeanSqrtLength,
    WeightedMean,
    Last,
}

impl Pooling {
    /// In the order in which their results are joined.
    fn modes(&self) -> impl Iterator<Item = Mode> {
        let all = [
            (self.pooling_mode_cls_token, Mode::First),
            (self.pooling_mode_max_tokens, Mode::Max),
            (self.pooling_mode_mean_tokens, Mode::Mean),
            (self.pooling_mode_mean_sqrt_len_tokens, Mode::MeanSqrtLength),
            (self.pooling_mode_weightedmean_tokens, Mode::WeightedMean),
            (self.pooling_mode_lasttoken, Mode::Last),
        ];
        all.into_iter().filter(|(is_on, _)| *is_on).map(|(_, mode)| mode)
    }

    pub fn count(&self) -> usize {
        self.modes().count()
    }

    /// The vector for one text's `states`, of which the first `prompt_tokens` are the prompt's.
    pub fn pool(&self, states: &[&[f32]], prompt_tokens: usize) -> Vec<f32> {
        let skipped = if self.include_prompt { 0 } else { prompt_tokens.min(states.len() - 1) };
        let (kept, mut vector) = (&states[skipped..], Vec::new());
        for mode in self.modes() {
            let (mut part, mut divisor) = (vec![0.0; states[0].len()], 1.0);
            match mode {
                Mode::First => part.copy_from_slice(states[0]),
                Mode::Last => part.copy_from_slice(states[states.len() - 1]),
                Mode::Max => {
                    part.fill(f32::MIN);
                    for state in kept {
                        part.iter_mut().zip(*state).for_each(|(most, &x)| *most = most.max(x));
                    }
                }
                Mode::Mean | Mode::MeanSqrtLength => {
                    kept.iter().for_each(|state| add_to(&mut part, state));
                    let count = kept.len() as f32;
                    divisor = if matches!(mode, Mode::Mean) { count } else { count.sqrt() };
                }
                Mode::WeightedMean => {
                    divisor = 0.0;
                    for (position, state) in (skipped + 1..).zip(kept) {
                        let weight = position as f32;
                        part.iter_mut().zip(*state).for_each(|(sum, x)| *sum += weight * x);
                        divisor += weight;
                    }
                }
            }
            vector.extend(part.into_iter().map(|x| x / divisor));
        }
        vector
    }
}

pub enum Module {
    Dense(Box<Dense>),
    Normalize,
}

impl Module {
    pub fn apply(&self, vector: Vec<f32>) -> Vec<f32> {
        let Self::Dense(dense) = self else { return normalised(vector) };
        let rows = dense.matrix.chunks(vector.len()).zip(&dense.bias);
        rows.map(|(row, bias)| (dense.activation)(sum(row, &vector, |a, b| a * b) + bias)).collect()
    }
}

pub fn normalised(mut vector: Vec<f32>) -> Vec<f32> {
    let length = vector.iter().map(|x| x * x).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    vector.iter_mut().for_each(|x| *x /= length);
    vector
}

#[derive(Serialize, Deserialize)]
pub struct DenseConfig {
    in_features: usize,
    pub out_features: NonZeroUsize,
    bias: bool,
    activation_function: String,
}

/// A linear layer and its activation. It reads one vector for each text, so it stays on the CPU.
pub struct Dense {
    pub config: DenseConfig,
    pub weights: Weights,
    matrix: Vec<f32>,
    bias: Vec<f32>,
    activation: fn(f32) -> f32,
}

impl Dense {
    /// Reads the module in `folder`, which is given vectors of `width` numbers.
    pub fn load(
        config: DenseConfig,
        files: &ModelFiles,
        folder: &str,
        width: usize,
    ) -> Result<Self> {
        let (inputs, outputs) = (config.in_features, config.out_features.get());
        ensure!(inputs == width, "{folder} takes {inputs} numbers, and is given {width}");
        let activation = match config.activation_function.rsplit('.').next() {
            Some("Identity") => |x| x,
            Some("Tanh") => f32::tanh,
            Some("ReLU") => |x: f32| x.max(0.0),
            _ => bail!("the activation `{}` is not supported", config.activation_function),
        };
        let weights = Weights::open_in(files, &format!("{folder}/"), "")?;
        let read = |name, shape: &[usize]| -> Result<Vec<f32>> {
            Ok(weights.tensor(name, shape)?.try_into_vec_as()?)
        };
        let matrix = read("linear.weight", &[outputs, inputs])?;
        let bias = if config.bias { read("linear.bias", &[outputs])? } else { vec![0.0; outputs] };
        Ok(Self { config, weights, matrix, bias, activation })
    }
}
