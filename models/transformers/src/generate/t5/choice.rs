//! A question about a text, and the chance that T5 gives each of a few answers.

use std::collections::BTreeMap;
use std::path::Path;

use burn::tensor::Tensor;
use serde_json::Value;
use textassay_core::{Context, Matrix, ModelFiles, Result, TokenCount, ensure, log_softmax};

use super::{T5, WINDOW};
use crate::asking::{Question, answer_vector, check_distinct};
use crate::batches::Batcher;
use crate::checkpoint::{CONFIG, read_json, write_file};
use crate::inference::{read_texts, side_by_side};
use crate::ops::{Activation, Linear};
use crate::options::{Precision, Truncate};
use crate::window::{Frame, Input, Window};

/// The tokens of a batch on the CPU. Its one decoding step reads all the decoder's weights, which a smaller
/// batch would not pay for.
const BATCH: usize = 576;

/// A frozen instruction-tuned T5 that is asked the same question about every text.
pub struct ZeroShotT5 {
    model: T5,
    question: Question,
    window: Window,
    /// Each fork, with the rows of the model's head for its ways.
    forks: Vec<(Fork, Linear)>,
    answers: usize,
    config: Value,
    batcher: Batcher,
}

/// A place where answers that began alike go different ways. Elsewhere there is nothing to choose.
#[derive(Debug, PartialEq)]
struct Fork {
    opening: Vec<u32>,
    /// The answers that go on with each token.
    ways: BTreeMap<u32, Vec<usize>>,
}

impl ZeroShotT5 {
    /// Reads the checkpoint. There must be two `answers` or more.
    pub fn load(
        files: &ModelFiles,
        question: Question,
        answers: &[String],
        (window, truncate): (Option<usize>, Truncate),
        precision: Precision,
        context: &Context,
    ) -> Result<Self> {
        let model = T5::load(files, context.device, precision)?;
        let close = model.tokens.special(&["</s>"])?;
        let closed = |text: &str| Ok([model.tokens.encode(text)?, vec![close]].concat());
        let spellings: Vec<Vec<u32>> = answers.iter().map(|x| closed(x)).collect::<Result<_>>()?;
        let frame = Frame {
            open: model.tokens.encode(question.before.trim())?,
            middle: model.tokens.encode(question.between.as_deref().unwrap_or_default().trim())?,
            close: closed(question.after.trim())?,
            ..question.frame()
        };
        let asked = [&frame.open[..], &frame.middle, &frame.close].concat();
        ensure!(
            spellings.iter().chain([&asked]).all(|tokens| tokens.len() <= WINDOW / 2),
            "the question or an answer is over {} tokens long; set a shorter `question`",
            WINDOW / 2
        );
        check_distinct(answers, &spellings, files)?;
        let (tokenizer, vocabulary) = (model.tokens.tokenizer.clone(), model.config.vocab_size);
        let with_head = |fork: Fork| {
            let rows = model.lm_head.weight.rows(fork.ways.keys().map(|&token| token as usize));
            (fork, model.engine.unbiased(rows.into()))
        };
        let mut batcher = Batcher::new(&model.engine.device, model.config.d_model.get());
        batcher.cancel = context.cancel.clone();
        Ok(Self {
            window: Window::framed(tokenizer, frame, vocabulary.get(), WINDOW, window, truncate)?,
            forks: forks(&spellings).into_iter().map(with_head).collect(),
            answers: answers.len(),
            config: read_json(&files.require(&[CONFIG])?)?,
            batcher,
            question,
            model,
        })
    }

    /// The numbers in a vector.
    pub fn width(&self) -> usize {
        self.answers + self.model.config.d_model.get()
    }

    /// A vector for each text, and its token counts. A vector is the logits of the answers, which
    /// sum to 0, and then the state that the first choice was made from, at length 1.
    pub fn encode(&self, texts: &[Input]) -> Result<(Matrix, Vec<TokenCount>)> {
        let encode = |input: Input| self.window.encode(input);
        read_texts(texts, self.model.engine.kernels, encode, |prompts| {
            let start = |batch: &[&[u32]]| self.outputs(batch);
            self.batcher.run(prompts, BATCH, self.width(), start, |outputs| self.vectors(outputs))
        })
    }

    /// For each prompt, the state at the first fork, and then the logits of each fork's ways.
    fn outputs(&self, prompts: &[&[u32]]) -> Vec<Tensor<2>> {
        let tokens = self.forks.iter().map(|(fork, _)| 1 + fork.opening.len()).sum();
        let ((mut sequences, encoded), mut parts) =
            (self.model.start_for(prompts, tokens), Vec::new());
        for (Fork { opening, .. }, head) in &self.forks {
            self.model.begin_answers(&mut sequences, opening);
            let states = self.model.next_states(&mut sequences, encoded.as_ref());
            if parts.is_empty() {
                parts.push(states.clone());
            }
            parts.push(head.forward(
                states,
                Activation::Identity,
                self.model.engine.kernels.in_f32(),
            ));
        }
        parts
    }

    fn vectors(&self, outputs: Vec<Tensor<2>>) -> Result<Vec<f32>> {
        let outputs = side_by_side(outputs)?;
        let mut vectors = Vec::with_capacity(outputs.len() * self.width());
        for output in outputs.rows() {
            let (state, mut rest) = output.split_at(self.model.config.d_model.get());
            let mut logits = vec![0.0; self.answers];
            for (Fork { ways, .. }, _) in &self.forks {
                let own;
                (own, rest) = rest.split_at(ways.len());
                for (answers, chance) in ways.values().zip(log_softmax(own)) {
                    answers.iter().for_each(|&answer| logits[answer] += chance);
                }
            }
            vectors.extend(answer_vector(&logits, state));
        }
        Ok(vectors)
    }

    /// Writes the checkpoint into `folder`, in the Hugging Face layout.
    pub fn save(&self, folder: &Path) -> Result<()> {
        write_file(&folder.join(CONFIG), serde_json::to_string_pretty(&self.config)?)?;
        self.question.save(folder)?;
        self.window.save(folder)?;
        self.model.weights.copy_to(folder)
    }
}

/// The forks among distinct `spellings` that all end in a closing token, the earliest first.
fn forks(spellings: &[Vec<u32>]) -> Vec<Fork> {
    let mut places = BTreeMap::<&[u32], BTreeMap<u32, Vec<usize>>>::new();
    for (answer, spelling) in spellings.iter().enumerate() {
        for (at, &token) in spelling.iter().enumerate() {
            places.entry(&spelling[..at]).or_default().entry(token).or_default().push(answer);
        }
    }
    let forks = places.into_iter().filter(|(_, ways)| ways.len() > 1);
    forks.map(|(opening, ways)| Fork { opening: opening.to_vec(), ways }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_are_told_apart_where_they_part_even_if_one_begins_another() {
        let spellings = [vec![5, 1], vec![5, 6, 7, 1], vec![8, 9, 1]];
        let expected = [
            Fork { opening: vec![], ways: [(5, vec![0, 1]), (8, vec![2])].into() },
            Fork { opening: vec![5], ways: [(1, vec![0]), (6, vec![1])].into() },
        ];
        assert_eq!(forks(&spellings), expected);
    }
}
