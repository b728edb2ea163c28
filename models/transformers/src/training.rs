//! Fine-tuning.

use std::collections::BTreeSet;

use burn::tensor::Tensor;
use rayon::prelude::*;
use textassay_core::random::{Generator, SliceRandom};
use textassay_core::{
    Example, Label, Loss, LossInput, Matrix, Observer, Result, Step, TaggedExample, Target, ensure,
};

use crate::batches::{batches, pick};
use crate::inference::logits;
use crate::memory::{gpu_tokens, shrinking};
use crate::model::{Classifier, Encoder, Pass};
use crate::ops::{AdamW, Dense, Kernels, Param, sum_of_squares};
use crate::options::TransformerOptions;
use crate::resume::{self, Place};
use crate::window::{Excerpt, Window};

/// The most tokens in one backward pass. On the CPU their activations then take about 0.9 GB.
pub fn token_budget(encoder: &mut Encoder) -> usize {
    let bytes = 64
        * encoder.network.params().layers.len().max(encoder.blueprint.config.layers)
        * encoder.blueprint.config.width;
    gpu_tokens(&encoder.device, 2 * bytes).unwrap_or((864 << 20) / bytes)
}

/// One call to learn.
pub struct Training<'a> {
    pub model: &'a mut Classifier,
    pub options: &'a TransformerOptions,
    pub kernels: Kernels,
    /// The most tokens in one backward pass.
    pub budget: usize,
    pub generator: &'a mut Generator,
    pub loss: &'a dyn Loss,
}

/// An example with its tokens.
pub struct EncodedExample<'a> {
    pub sequence: Vec<u32>,
    answer: Answer<'a>,
    /// The tokens of the anchor, if the target is one.
    anchor: Vec<u32>,
}

enum Answer<'a> {
    Text(&'a Example),
    /// The class of each token that begins a word.
    Tokens(Vec<Option<usize>>),
}

/// What each of a sequence's rows of logits should say, and what that counts.
type Labels = Vec<(Label, f32)>;

/// The sums over one batch.
#[derive(Default)]
pub struct Sums {
    pub value: f64,
    pub weight: f64,
    /// One for each weight that is trained; none if every row was masked out.
    pub gradients: Vec<Tensor<2>>,
    /// The sum of their squares.
    pub squares: f64,
}

pub fn encode_examples<'a>(
    examples: &'a [Example],
    window: &Window,
) -> Result<Vec<EncodedExample<'a>>> {
    let example = |example: &'a Example| {
        let anchor = match &example.target {
            Target::Anchor(row) => window.encode(row)?.0,
            _ => Vec::new(),
        };
        let sequence = window.encode(&example.row)?.0;
        Ok(EncodedExample { sequence, answer: Answer::Text(example), anchor })
    };
    examples.par_iter().map(example).collect()
}

/// One for each window of each text.
pub fn encode_tagged(
    examples: &[TaggedExample],
    window: &Window,
) -> Result<Vec<EncodedExample<'static>>> {
    let mut encoded = Vec::new();
    for example in examples {
        let text = window.segment((&example.row).into())?;
        let mut classes = example.classes(&text.words).into_iter();
        for Excerpt { sequence, firsts } in text.excerpts {
            let mut tags = vec![None; sequence.len()];
            for at in firsts {
                tags[at] = classes.next();
            }
            let answer = Answer::Tokens(tags);
            encoded.push(EncodedExample { sequence, answer, anchor: Vec::new() });
        }
    }
    Ok(encoded)
}

impl Training<'_> {
    pub fn run(mut self, encoded: Vec<EncodedExample>, observer: &mut dyn Observer) -> Result<()> {
        if self.options.freeze_embeddings || encoded.is_empty() {
            return self.epochs(encoded, observer);
        }
        // Only the words that occur get gradients and moments: the rest of the table sits out.
        let tokens = encoded.iter().flat_map(|it| it.sequence.iter().chain(&it.anchor)).copied();
        let tokens =
            BTreeSet::from_iter(tokens.chain(self.model.encoder.blueprint.layout.own_token));
        self.model.encoder.network.params().words.narrow(tokens.into_iter().collect());
        let result = self.epochs(encoded, observer);
        self.model.encoder.network.params().words.widen();
        result
    }

    fn epochs(
        &mut self,
        mut encoded: Vec<EncodedExample>,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let options = self.options;
        let mut optimizer = AdamW::new(options.weight_decay, options.clip, self.kernels);
        let steps = encoded.len().div_ceil(options.batch);
        let (total, mut place) = (options.epochs * steps, Place::default());
        observer.resume(&mut |folder| {
            place = resume::read(folder, trained(self.model, options), &mut optimizer)?;
            self.budget = self.budget.min(place.budget);
            // The examples come into the order of the epoch under way by the same shuffles.
            for &position in &place.shuffles {
                self.generator.set_word_pos(position);
                encoded.shuffle(self.generator);
            }
            self.generator.set_word_pos(place.generator);
            Ok(())
        })?;
        while place.done < total {
            if place.done.is_multiple_of(steps) {
                place.shuffles.push(self.generator.get_word_pos());
                encoded.shuffle(self.generator);
            }
            let batch = encoded.chunks(options.batch).nth(place.done % steps).unwrap_or_default();
            let sums = self.gradients(batch, place.done as f32 / total as f32)?;
            let (divisor, done) = (sums.weight.max(1.0), place.done + 1);
            if !sums.gradients.is_empty() {
                let rate = options.learning_rate * schedule(done, total, options.warmup);
                let params = trained(self.model, options);
                optimizer.step(params, sums.gradients, sums.squares, divisor as f32, rate);
            }
            let loss = (sums.weight > 0.0).then_some((sums.value / divisor) as f32);
            if observer.step(Step { done, total, loss }).is_break() {
                break;
            }
            place = Place {
                done,
                generator: self.generator.get_word_pos(),
                budget: self.budget,
                ..place
            };
            observer.offer_checkpoint(&mut |folder| {
                resume::write(folder, &place, trained(self.model, options), &optimizer)
            });
        }
        Ok(())
    }

    /// The loss of `batch` and its gradients, in as many passes as memory requires.
    pub fn gradients(&mut self, batch: &[EncodedExample], progress: f32) -> Result<Sums> {
        let labels = self.labels(batch)?;
        let sequences: Vec<_> = batch.iter().map(|example| &example.sequence[..]).collect();
        let (device, mut budget) = (self.model.encoder.device.clone(), self.budget);
        shrinking(&device, &sequences, &mut budget, |budget| {
            self.budget = budget;
            self.passes(&sequences, &labels, progress)
        })
    }

    fn passes(&mut self, sequences: &[&[u32]], labels: &[Labels], progress: f32) -> Result<Sums> {
        let mut sums = Sums::default();
        for part in batches(sequences, self.budget) {
            let mut model = self.model.clone();
            for param in trained(&mut model, self.options) {
                param.update(|value| value.autodiff().require_grad());
            }
            let mut pass = Pass { kernels: self.kernels, noise: Some(self.generator) };
            let output = model.forward(&pick(sequences, &part), &mut pass);
            // Only a backward pass frees the graph, whose memory a smaller batch will need.
            let values =
                output.try_to_vec_as().inspect_err(|_| drop(output.clone().sum().backward()));
            let (labels, weights): (Vec<_>, Vec<_>) =
                pick(labels, &part).into_iter().flatten().unzip();
            let verdict = self.loss.evaluate(&LossInput {
                logits: &Matrix::new(model.classes(), values?)?,
                labels: &labels,
                weights: &weights,
                progress,
            })?;
            sums.value += verdict.value;
            sums.weight += verdict.weight;
            // The backward pass also frees the graph, so it runs even if every row is masked out.
            let slopes = Dense::new(verdict.gradient.values().to_vec(), model.classes());
            let slopes = slopes.into_tensor().to_device(&model.encoder.device);
            let mut found = (output * slopes).sum().backward();
            if verdict.gradient.values().iter().all(|&slope| slope == 0.0) {
                continue;
            }
            let mut earlier = std::mem::take(&mut sums.gradients).into_iter();
            for param in trained(&mut model, self.options) {
                let gradient = param.value().grad_remove(&mut found).expect("every weight is used");
                sums.gradients.push(earlier.next().into_iter().fold(gradient, Tensor::add));
            }
        }
        // This fails on a gradient that a GPU had no room for, before it can spoil the weights.
        sums.squares = sum_of_squares(&sums.gradients, self.kernels)?;
        ensure!(
            sums.squares.is_finite(),
            "training diverged: the gradients are NaN or infinite; lower the learning rate"
        );
        Ok(sums)
    }

    fn labels(&self, batch: &[EncodedExample]) -> Result<Vec<Labels>> {
        let anchors = batch.iter().map(|example| &example.anchor[..]);
        let anchors: Vec<_> = anchors.filter(|anchor| !anchor.is_empty()).collect();
        let answers = logits(self.model, &anchors, self.kernels)?;
        let mut answers = answers.rows();
        let label = |example: &EncodedExample| match &example.answer {
            Answer::Text(Example { target, weight, .. }) => {
                vec![(target.label(|_| answers.next().expect("one for each").to_vec()), *weight)]
            }
            Answer::Tokens(tags) => (tags.iter())
                .map(|tag| (Label::Class(tag.unwrap_or(0)), f32::from(tag.is_some())))
                .collect(),
        };
        Ok(batch.iter().map(label).collect())
    }
}

fn trained<'a>(model: &'a mut Classifier, options: &TransformerOptions) -> Vec<&'a mut Param> {
    model.params(!options.freeze_embeddings, options.frozen_layers)
}

/// The share of the learning rate for step number `step`, from 1. No step has a share of 0.
fn schedule(step: usize, total: usize, warmup: f32) -> f32 {
    let peak = (warmup * total as f32).round().max(1.0);
    let (step, end) = (step as f32, (total + 1) as f32);
    (step / peak).min((end - step) / (end - peak))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_rises_and_then_falls() {
        let rates = [1, 2, 3, 4, 5].map(|step| schedule(step, 5, 0.4));
        assert_eq!(rates, [0.5, 1.0, 0.75, 0.5, 0.25]);
        assert_eq!([schedule(1, 1, 0.0), schedule(1, 1, 1.0)], [1.0, 1.0]);
    }
}
