//! The gradients of whole models.

use std::ops::ControlFlow;

use burn::tensor::Device;
use serde_json::json;
use textassay_core::ModelFiles;
use textassay_core::random::generator;

use super::learning::reviews;
use super::*;
use crate::checkpoint::{Config, Seeded, load_tokenizer};
use crate::model::{Blueprint, Classifier, Encoder};
use crate::ops::{Activation, Dense, Kernels};
use crate::training::{EncodedExample, Training, encode_examples};
use crate::window::Window;
use crate::{TransformerOptions, Truncate};

/// A case for each network that can be trained.
pub const TRAINED: [&str; 13] = [
    "distilbert",
    "bert",
    "roberta",
    "albert",
    "electra",
    "mpnet",
    "deberta-v2",
    "deberta-v3",
    "modernbert",
    "bart",
    "llama",
    "qwen2",
    "qwen3-reranker",
];

/// A tiny model of one family, and the means to take its gradients with fixed dropout.
pub struct Probe {
    pub model: Classifier,
    window: Window,
    budget: usize,
}

impl Probe {
    pub fn new(case: &str, device: &Device) -> Self {
        Self::with_keys(case, json!({}), device)
    }

    /// The configuration is that of a fixture, or DistilBERT's, with these `keys` changed.
    pub fn with_keys(case: &str, keys: Value, device: &Device) -> Self {
        let files = tiny(None);
        let folder = if case == "distilbert" { files.path().to_owned() } else { fixture(case) };
        let mut json = Config::json_of(&ModelFiles::folder(&folder)).unwrap();
        json["vocab_size"] = json!(200);
        json.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
        let (mut blueprint, source) =
            (Blueprint::parse(json).unwrap(), Seeded { seed: 3, matrices: 0.2, vectors: 0.1 });
        // A finite difference across ReLU's corner says nothing of the gradient.
        blueprint.layout.head.hidden.iter_mut().for_each(|it| it.activation = Activation::Tanh);
        let tokenizer = load_tokenizer(&ModelFiles::folder(files.path()));
        let encoder = Encoder::load(&blueprint, &source, device).unwrap();
        Self {
            model: Classifier::load(encoder, 2, &source, &source).unwrap(),
            budget: 1000,
            window: Window::new(tokenizer.unwrap(), &blueprint, None, Truncate::Head).unwrap(),
        }
    }

    fn with<T>(
        &mut self,
        kernels: Kernels,
        job: impl FnOnce(Training, Vec<EncodedExample>) -> Result<T>,
    ) -> T {
        let options = &TransformerOptions {
            freeze_embeddings: false,
            learning_rate: 0.003,
            ..Default::default()
        };
        let (model, generator, examples) = (&mut self.model, &mut generator(5), reviews(1, 5));
        let training = Training {
            model,
            options,
            kernels,
            budget: self.budget,
            generator,
            loss: &CrossEntropy,
        };
        job(training, encode_examples(&examples, &self.window).unwrap()).unwrap()
    }

    /// The loss, and the gradient of every weight.
    pub fn gradients(&mut self, kernels: Kernels) -> (f64, Vec<Vec<f32>>) {
        let sums = self.with(kernels, |mut training, encoded| training.gradients(&encoded, 0.0));
        (sums.value, sums.gradients.into_iter().map(|x| Dense::of(x).values().to_vec()).collect())
    }

    /// The loss, taken on the CPU, after two steps of training.
    pub fn trained_loss(mut self, kernels: Kernels) -> f64 {
        self.with(kernels, |training, encoded| {
            training.run(encoded, &mut |_| ControlFlow::Continue(()))
        });
        self.model.encoder.device = Device::flex();
        for param in self.model.params(true, 0) {
            param.update(|value| Dense::of(value).into_tensor());
        }
        self.gradients(Kernels::Fused).0
    }
}

#[test]
fn gradients_match_finite_differences() {
    const STEP: f32 = 2e-3;
    for family in TRAINED {
        let mut probe = Probe::new(family, &Device::flex());
        let original = probe.model.clone();
        for (index, gradient) in probe.gradients(Kernels::Fused).1.iter().enumerate() {
            let direction = noise(index as u64, gradient.len());
            let [above, below] = [STEP, -STEP].map(|step| {
                probe.model = original.clone();
                probe.model.params(true, 0)[index].update(|value| {
                    Dense::new(direction.clone(), value.dims()[1]).into_tensor() * step + value
                });
                probe.gradients(Kernels::Fused).0
            });
            let expected = (above - below) as f32 / (2.0 * STEP);
            let found: f32 = gradient.iter().zip(&direction).map(|(a, b)| a * b).sum();
            let close = (found - expected).abs() < 2e-3 + 0.01 * expected.abs();
            assert!(close, "{family}, weight {index}: {found}, not {expected}");
        }
    }
}

#[test]
fn a_batch_that_is_split_gives_the_same_sums() {
    let keys = json!({"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0});
    let mut probe = Probe::with_keys("bert", keys, &Device::flex());
    let whole = probe.gradients(Kernels::Fused);
    probe.budget = 15;
    let split = probe.gradients(Kernels::Fused);
    assert!((whole.0 - split.0).abs() < 1e-6);
    assert_close(&split.1.concat(), &whole.1.concat(), 1e-5);
}

#[test]
fn training_lowers_the_loss() {
    let keys = json!({"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0});
    let probe = || Probe::with_keys("bert", keys.clone(), &Device::flex());
    assert!(probe().trained_loss(Kernels::Fused) < probe().gradients(Kernels::Fused).0);
}
