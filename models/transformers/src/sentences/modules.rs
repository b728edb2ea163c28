//! The modules of `sentence-transformers` that follow the encoder, under that library's key names.

use std::num::NonZeroUsize;
use std::ops::Range;

use burn::tensor::{Tensor, TensorData};
use serde::{Deserialize, Serialize};
use textassay_core::{ModelFiles, Result, bail, ensure};
use textassay_kernels::vector::sum;

use crate::checkpoint::Weights;
use crate::ops::{Kernels, Pool, Source, pool};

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
    /// For a checkpoint that names none: the mean or, where only that has seen the whole text, the last token.
    pub fn unlisted(is_causal: bool) -> Self {
        Self {
            pooling_mode_mean_tokens: !is_causal,
            pooling_mode_lasttoken: is_causal,
            ..Self::default()
        }
    }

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

    /// For each mode, a vector for each of the `spans` of `states`, whose first `prompt_tokens` are the prompt's.
    pub fn pool(
        &self,
        states: Tensor<2>,
        spans: &[Range<usize>],
        prompt_tokens: usize,
        kernels: Kernels,
    ) -> Vec<Tensor<2>> {
        let skipped = if self.include_prompt { 0 } else { prompt_tokens };
        let part = |mode| {
            let rows = spans.iter().map(|span| match mode {
                Mode::First => span.start..span.start + 1,
                Mode::Last => span.end - 1..span.end,
                _ => (span.start + skipped).min(span.end - 1)..span.end,
            });
            let rows = Vec::from_iter(rows);
            let divisor = |count: usize| match mode {
                Mode::Mean => count as f32,
                Mode::MeanSqrtLength => (count as f32).sqrt(),
                Mode::WeightedMean => (skipped + 1..=skipped + count).sum::<usize>() as f32,
                Mode::First | Mode::Last | Mode::Max => 1.0,
            };
            let kind = match mode {
                Mode::Max => Pool::Max,
                Mode::WeightedMean => Pool::Rising { first: skipped + 1 },
                _ => Pool::Sum,
            };
            let divisors = Vec::from_iter(rows.iter().map(|rows| divisor(rows.len())));
            let divisors = TensorData::new(divisors, [rows.len(), 1]);
            pool(states.clone(), &rows, kind, kernels)
                / Tensor::from_data(divisors, &states.device())
        };
        self.modes().map(part).collect()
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
            Some("ReLU") => |x: f32| if x < 0.0 { 0.0 } else { x },
            _ => bail!("the activation `{}` is not supported", config.activation_function),
        };
        let weights = Weights::in_folder(files, &format!("{folder}/"), "");
        let read = |name, shape: &[usize]| -> Result<Vec<f32>> {
            Ok(weights.tensor(name, shape)?.try_into_vec_as()?)
        };
        let matrix = read("linear.weight", &[outputs, inputs])?;
        let bias = if config.bias { read("linear.bias", &[outputs])? } else { vec![0.0; outputs] };
        Ok(Self { config, weights, matrix, bias, activation })
    }
}
