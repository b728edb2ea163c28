//! A question about a text, and the chance that T5 gives each of a few answers.

use std::collections::BTreeMap;
use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use textassay_core::{
    Cancel, Context, ErrorContext, Matrix, ModelFiles, Result, TokenCount, bail, ensure,
    log_softmax,
};

use super::{T5, WINDOW};
use crate::batches::{batches, pick};
use crate::checkpoint::{CONFIG, read_json, write_file};
use crate::generate::decode::Decoder;
use crate::generate::layers::{length, look_up};
use crate::ops::Dense;
use crate::options::{Precision, Truncate};
use crate::window::Window;
use textassay_kernels::vector::sum;

/// The tokens of a batch. Its one decoding step reads all the decoder's weights, which a smaller
/// batch would not pay for.
const BATCH: usize = 1024;

/// What stands before and after every text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    /// It may be empty.
    pub before: String,
    /// It may be empty too.
    pub after: String,
}

impl Question {
    const FILE: &str = "question.json";

    /// The one that was saved with a model. Models of scorer format 2 have none.
    pub fn saved_in(folder: &Path) -> Result<Option<Self>> {
        let found = ModelFiles::folder(folder).find(&[Self::FILE])?;
        found.map(|path| Self::deserialize(read_json(&path)?).context(Self::FILE)).transpose()
    }
}

/// A frozen instruction-tuned T5 that is asked the same question about every text.
pub struct ZeroShotT5 {
    model: T5,
    question: Question,
    window: Window,
    forks: Vec<Fork>,
    answers: usize,
    config: Value,
    cancel: Cancel,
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
        let frame = [model.tokens.encode(&question.before)?, closed(&question.after)?];
        ensure!(
            spellings.iter().chain([&frame.concat()]).all(|tokens| tokens.len() <= WINDOW / 2),
            "the question or an answer is over {} tokens long; set a shorter `question`",
            WINDOW / 2
        );
        let mut spelt = BTreeMap::new();
        for (answer, spelling) in answers.iter().zip(&spellings) {
            if let Some(twin) = spelt.insert(spelling, answer) {
                bail!("`{}` cannot tell the name `{twin}` from `{answer}`", files.name());
            }
        }
        let (tokenizer, vocabulary) = (model.tokens.tokenizer.clone(), model.config.vocab_size);
        Ok(Self {
            window: Window::framed(tokenizer, frame, vocabulary.get(), WINDOW, window, truncate)?,
            forks: forks(&spellings),
            answers: answers.len(),
            config: read_json(&files.require(&[CONFIG])?)?,
            cancel: context.cancel.clone(),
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
    pub fn encode(&self, texts: &[&str]) -> Result<(Matrix, Vec<TokenCount>)> {
        let encoded = texts.par_iter().map(|text| self.window.encode(text));
        let (prompts, tokens): (Vec<_>, _) = encoded.collect::<Result<_>>()?;
        let prompts: Vec<_> = prompts.iter().map(Vec::as_slice).collect();
        let kernels = self.model.engine.kernels;
        let batches = batches(&prompts, BATCH, kernels);
        // On the CPU each thread takes whole batches. A GPU is sent one at a time.
        let (each, share) = (batches.par_iter(), if kernels.is_plain() { usize::MAX } else { 1 });
        let read =
            |batch: &Vec<usize>| self.cancel.check().map(|()| self.vectors(&pick(&prompts, batch)));
        let found: Vec<_> = each.with_min_len(share).map(read).collect::<Result<_>>()?;
        let mut vectors = Matrix::zeros(texts.len(), self.width());
        for (&row, vector) in batches.iter().flatten().zip(found.iter().flat_map(Matrix::rows)) {
            vectors.row_mut(row).copy_from_slice(vector);
        }
        Ok((vectors, tokens))
    }

    fn vectors(&self, prompts: &[&[u32]]) -> Matrix {
        let mut sequences = self.model.start(prompts);
        let mut vectors = Matrix::zeros(prompts.len(), self.width());
        for (number, Fork { opening, ways }) in self.forks.iter().enumerate() {
            self.model.begin_answers(&mut sequences, opening);
            let states = Dense::of(self.model.next_states(&mut sequences));
            let tokens = ways.keys().map(|&token| token as usize).collect();
            let heads = Dense::of(look_up(&self.model.lm_head.weight, tokens));
            for (vector, state) in vectors.rows_mut().zip(states.values().chunks(states.columns()))
            {
                let heads = heads.values().chunks(state.len());
                let logits: Vec<f32> = heads.map(|head| sum(head, state, |a, b| a * b)).collect();
                for (answers, chance) in ways.values().zip(log_softmax(&logits)) {
                    answers.iter().for_each(|&answer| vector[answer] += chance);
                }
                if number == 0 {
                    let length = length(state);
                    vector[self.answers..].iter_mut().zip(state).for_each(|(x, y)| *x = y / length);
                }
            }
        }
        for logits in vectors.rows_mut().map(|vector| &mut vector[..self.answers]) {
            let mean = logits.iter().sum::<f32>() / logits.len() as f32;
            logits.iter_mut().for_each(|logit| *logit -= mean);
        }
        vectors
    }

    /// Writes the checkpoint into `folder`, in the Hugging Face layout.
    pub fn save(&self, folder: &Path) -> Result<()> {
        write_file(&folder.join(CONFIG), serde_json::to_string_pretty(&self.config)?)?;
        write_file(&folder.join(Question::FILE), serde_json::to_string_pretty(&self.question)?)?;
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
