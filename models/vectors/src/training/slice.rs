//! The gradients of a few consecutive words, which one thread computes.

use std::ops::Range;

use rten_simd::SimdUnaryOp;
use rten_vecmath::Sigmoid;

use super::table::{Link, Updates};
use super::{Block, Method, Model};

/// The results, and buffers that are used again in the next batch.
#[derive(Default)]
pub struct Slice {
    /// For the input table: the gradient of each hidden vector.
    pub input: Updates,
    /// For the output table: the hidden vectors themselves.
    pub output: Updates,
    /// The input rows whose mean is each hidden vector.
    means: Vec<Link>,
    /// The output rows that each hidden vector is scored against. The weight is 1 for a true word
    /// and 0 for a negative sample, and later becomes the error.
    predictions: Vec<Link>,
    scores: Vec<f32>,
}

impl Slice {
    /// Computes the gradients for predicting the words at these `positions` from their contexts.
    /// `random` says where in the list of negative samples to begin.
    pub fn learn(&mut self, model: &Model, block: &Block, positions: Range<usize>, random: u64) {
        let hidden_vectors = self.link(model, block, positions, random);
        let (hidden, gradients) = (&mut self.output.vectors, &mut self.input.vectors);
        hidden.reset(hidden_vectors, model.settings.dimensions);
        gradients.reset(hidden_vectors, model.settings.dimensions);

        model.input.gather(&self.means, hidden);
        model.output.score(&self.predictions, hidden, &mut self.scores);
        Sigmoid {}.map_mut(&mut self.scores);
        for (link, probability) in self.predictions.iter_mut().zip(&self.scores) {
            link.weight -= probability;
        }
        model.output.gather(&self.predictions, gradients);

        model.output.sort(self.predictions.iter().copied(), &mut self.output);
        // As in word2vec and fastText, each row of a mean gets the whole gradient.
        let whole = self.means.iter().map(|&link| Link { weight: 1.0, ..link });
        model.input.sort(whole, &mut self.input);
    }

    /// Fills `means` and `predictions`, and gives the number of hidden vectors. CBOW has one for
    /// each position's context. The other methods have one for each word of any of the contexts.
    fn link(
        &mut self,
        model: &Model,
        block: &Block,
        positions: Range<usize>,
        random: u64,
    ) -> usize {
        let Model { vocabulary, settings, .. } = model;
        let is_cbow = settings.method == Method::Cbow;
        let margin = if is_cbow { 0 } else { settings.window };
        let first = positions.start.saturating_sub(margin);
        let end = block.words.len().min(positions.end + margin);
        let (before, after) =
            vocabulary.negatives.split_at(random as usize % vocabulary.negatives.len());
        let mut negatives = after.iter().chain(before).copied().cycle();

        self.predictions.clear();
        let (mut loads, mut predictors) = (vec![0.0; end - first], Vec::new());
        for position in positions {
            predictors.clear();
            if !is_cbow {
                predictors.extend(block.context(position).map(|at| (at - first) as u32));
            } else if block.context(position).next().is_some() {
                predictors.push((position - first) as u32);
            }
            for &hidden in &predictors {
                loads[hidden as usize] += (1 + settings.negative) as f32;
            }
            // A window shares its negative samples, which spares most of the traffic to memory.
            let word = block.words[position];
            let mut predict = |row, weight| {
                let link = |&hidden: &u32| Link { row, hidden, weight, load: 1.0 };
                self.predictions.extend(predictors.iter().map(link));
            };
            predict(word, 1.0);
            for negative in negatives.by_ref().take(settings.negative) {
                if negative != word {
                    predict(negative, 0.0);
                }
            }
        }

        self.means.clear();
        for (position, load) in (first..).zip(loads).filter(|&(_, load)| load > 0.0) {
            let (hidden, start) = ((position - first) as u32, self.means.len());
            let link = |&row: &u32| Link { row, hidden, weight: 0.0, load };
            if is_cbow {
                self.means.extend(block.context(position).map(|at| link(&block.words[at])));
            } else {
                self.means
                    .extend(vocabulary.inputs[block.words[position] as usize].iter().map(link));
            }
            let share = 1.0 / (self.means.len() - start) as f32;
            self.means[start..].iter_mut().for_each(|link| link.weight = share);
        }
        end - first
    }
}
