//! A question about a text, and the chance that a decoder gives each of a few answers.
//!
//! The tokens before the text are read once for all rows. Each row is read once, and each answer of
//! several tokens branches off its end.

use std::ops::Range;
use std::path::Path;

use burn::tensor::{Device, FloatDType, Tensor};
use textassay_core::{Context, ErrorContext, Matrix, ModelFiles, Result, TokenCount, ensure};

use super::template::{Conversation, takes_space};
use super::{Question, answer_vector, check_distinct};
use crate::batches::Batcher;
use crate::checkpoint::{Weights, load_tokenizer, optional_json};
use crate::families::Llama;
use crate::inference::{cpu_tokens, read_texts, side_by_side};
use crate::memory::read_back;
use crate::model::{Blueprint, Family, Loader, Pass};
use crate::ops::{Asking, Keep, Kernels, Linear, Packing, indices, log_chances};
use crate::options::{Precision, Truncate};
use crate::precision::Plan;
use crate::window::{Input, Window, plain_tokens};

/// The tokens that are read of a row and its question, unless a window is set.
const WINDOW: usize = 1024;

/// The model's answer is begun for it, so that the name of a class is what comes next.
const CUE: &str = "Answer:";

/// The rows whose logits over the whole vocabulary are held at once.
const SCORED: usize = 96;

/// The blocks that the output layer is converted in. Whole and in f32, it can be half the weights' size.
const BLOCKS: usize = 8;

/// A frozen decoder that is asked the same question about every text.
pub struct ChatModel {
    model: Llama,
    /// In blocks of the vocabulary.
    lm_head: Vec<Linear>,
    kernels: Kernels,
    device: Device,
    batcher: Batcher,
    window: Window,
    answers: Answers,
    /// For each layer, the keys and values of the tokens before the text.
    prefix: Vec<Tensor<2>>,
    /// What is saved.
    files: (Blueprint, Weights, Question, Conversation),
}

/// The answers, as tokens that follow every row.
#[derive(Debug, PartialEq)]
struct Answers {
    /// The branches, end to end. Each is an answer but for its last token.
    tokens: Vec<u32>,
    branches: Vec<Range<usize>>,
    /// For each answer, its tokens, each with the state that foretells it: 0 for the row's last, and
    /// from 1 for those of `tokens`.
    steps: Vec<Vec<(usize, u32)>>,
}

impl Answers {
    fn new(spellings: &[Vec<u32>]) -> Self {
        let (mut tokens, mut branches) = (Vec::new(), Vec::<Range<usize>>::new());
        let mut steps = Vec::new();
        for spelling in spellings {
            let opening = &spelling[..spelling.len() - 1];
            let shared = branches.iter().find(|&it| tokens[it.clone()].starts_with(opening));
            let start = shared.map_or(tokens.len(), |branch| branch.start);
            if shared.is_none() && !opening.is_empty() {
                tokens.extend_from_slice(opening);
                branches.push(start..tokens.len());
            }
            steps.push([0].into_iter().chain(start + 1..).zip(spelling.iter().copied()).collect());
        }
        Self { tokens, branches, steps }
    }
}

impl ChatModel {
    /// Reads the checkpoint. There must be two `answers` or more.
    pub fn load(
        files: &ModelFiles,
        question: Question,
        answers: &[String],
        (window, truncate): (Option<usize>, Truncate),
        precision: Precision,
        context: &Context,
    ) -> Result<Self> {
        let (blueprint, device) = (Blueprint::load(files)?, crate::device::open(context.device)?);
        let (config, name) = (&blueprint.config, || format!("`{}`", files.name()));
        let modules = optional_json(files, "modules.json")?.to_string();
        ensure!(
            !modules.contains("Pooling"),
            "{} is a sentence encoder, and answers no question; name it with `set=encoder=MODEL`",
            name()
        );
        let (mut tokenizer, conversation) =
            (load_tokenizer(files)?, Conversation::load(files).with_context(name)?);
        let mut frame = conversation.frame(&question, &mut tokenizer)?;
        frame.close.extend(plain_tokens(&tokenizer, CUE)?);
        let space = if takes_space(&tokenizer)? { " " } else { "" };
        let spelt = |answer| plain_tokens(&tokenizer, &format!("{space}{answer}"));
        let mut spellings: Vec<_> = answers.iter().map(spelt).collect::<Result<_>>()?;
        check_distinct(answers, &spellings, files)?;
        // A name that begins another would always be the likelier, unless the answer has to end there.
        let end = conversation.end.as_ref().and_then(|end| tokenizer.token_to_id(end));
        let end = end.map_or_else(|| plain_tokens(&tokenizer, "\n"), |end| Ok(vec![end]))?;
        for at in 0..spellings.len() {
            if spellings.iter().filter(|other| other.starts_with(&spellings[at])).count() > 1 {
                spellings[at].extend(&end);
            }
        }
        let longest = spellings.iter().map(Vec::len).max().unwrap_or(0);
        ensure!(
            spellings.iter().all(|it| !it.is_empty())
                && spellings
                    .iter()
                    .flatten()
                    .chain(&frame.open)
                    .all(|&it| (it as usize) < config.vocabulary),
            "the tokenizer of {} cannot spell the question and its answers for the model",
            name()
        );
        let most = blueprint.window().saturating_sub(longest - 1);
        let size = window.unwrap_or(WINDOW.min(most));
        let window =
            Window::framed(tokenizer, frame, config.vocabulary, most, Some(size), truncate)?;

        let (kernels, weights) =
            (Plan::new(precision, &device, &blueprint)?.reading, blueprint.weights(files));
        let (device, loader) =
            (device.device.clone(), Loader::new(config, &weights, "", &device.device));
        let model = Llama::load(&loader.at("model")).with_context(name)?;
        let table = Llama::lm_head(&loader, &model.embed_tokens)?.weight;
        let blocks = table.blocks(config.vocabulary.div_ceil(BLOCKS));
        let lm_head = blocks.into_iter().map(|block| Linear::unbiased(block, &device)).collect();
        let mut batcher = Batcher::new(&device, config.width);
        batcher.cancel = context.cancel.clone();
        let prefix = read_prefix(&model, &window.frame.open, kernels, &device)?;
        let (answers, files) =
            (Answers::new(&spellings), (blueprint, weights, question, conversation));
        Ok(Self { model, lm_head, kernels, device, batcher, window, answers, prefix, files })
    }

    /// The numbers in a vector.
    pub fn width(&self) -> usize {
        self.answers.steps.len() + self.files.0.config.width
    }

    /// A vector for each text, and its token counts. A vector is the log chances of the answers, less
    /// their mean, and then the state that their first tokens were foretold from, at length 1.
    pub fn encode(&self, texts: &[Input]) -> Result<(Matrix, Vec<TokenCount>)> {
        let encode = |input: Input| {
            let (tokens, count) = self.window.encode(input)?;
            Ok(([&tokens[self.window.frame.open.len()..], &self.answers.tokens].concat(), count))
        };
        read_texts(texts, self.kernels, encode, |sequences| {
            let (start, tokens) =
                (|batch: &[&[u32]]| self.outputs(batch), cpu_tokens(self.kernels));
            self.batcher
                .run(sequences, tokens, self.width(), start, |outputs| self.vectors(outputs))
        })
    }

    /// The final states that foretell the answers: for each sequence, as `Answers::steps` numbers them.
    fn states(&self, sequences: &[&[u32]]) -> Tensor<2> {
        let (before, Answers { tokens, branches, .. }) =
            (self.window.frame.open.len(), &self.answers);
        // The memory is the prefix and then the batch. Each run of queries gets a copy of the rows it sees.
        let (mut runs, mut seen, mut positions, mut kept) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for sequence in sequences {
            let text = positions.len()..positions.len() + sequence.len() - tokens.len();
            kept.extend(text.end - 1..text.end + tokens.len());
            let branches =
                branches.iter().map(|it| (text.clone(), text.end + it.start..text.end + it.end));
            for (trunk, queries) in [(0..0, text.clone())].into_iter().chain(branches) {
                let (first, position) = (seen.len(), before + trunk.len());
                seen.extend(
                    (0..before).chain(trunk.chain(queries.clone()).map(|row| before + row)),
                );
                positions.extend(position..position + queries.len());
                runs.push(Asking { queries, keys: first..seen.len(), position });
            }
        }
        let [seen, kept] = [seen, kept].map(|rows| indices(rows.into_iter(), &self.device));
        let packing = Packing::of(runs.into());
        let attend = |layer: usize, queries, own: Tensor<2>, pass: &mut Pass| {
            let parts = self.prefix.get(layer).cloned().into_iter().chain([own]);
            let memory = Tensor::cat(parts.collect(), 0).select(0, seen.clone());
            self.model.attention.across(queries, memory, &packing, pass.kernels)
        };
        let x = self.model.embed_tokens.rows(sequences.iter().copied().flatten().copied());
        let kept = |x: Tensor<2>| x.select(0, kept.clone());
        self.model.states(
            x,
            positions.into_iter(),
            attend,
            kept,
            &mut Pass::inference(self.kernels),
        )
    }

    /// For each sequence, its first such state, and then the log chance of each step of each answer.
    fn outputs(&self, sequences: &[&[u32]]) -> Vec<Tensor<2>> {
        let (states, each) = (self.states(sequences), 1 + self.answers.tokens.len());
        let steps = self.answers.steps.concat();
        let wanted = (0..sequences.len()).flat_map(|at| {
            steps.iter().map(move |&(row, token)| (at * each + row, token as usize))
        });
        // Logits are too large for a GPU's half precision.
        let kernels = if self.kernels.is_gpu() { self.kernels.in_f32() } else { self.kernels };
        let logits = |states: Tensor<2>| {
            let block = |layer| Pass::inference(kernels).linear(layer, states.clone());
            Tensor::cat(self.lm_head.iter().map(block).collect(), 1)
        };
        let chances = log_chances(states.clone(), logits, SCORED, &Vec::from_iter(wanted));
        let firsts = indices((0..sequences.len()).map(|at| at * each), &self.device);
        vec![states.select(0, firsts), chances.reshape([sequences.len(), steps.len()])]
    }

    fn vectors(&self, outputs: Vec<Tensor<2>>) -> Result<Vec<f32>> {
        let mut vectors = Vec::new();
        for output in side_by_side(outputs)?.rows() {
            let (state, chances) = output.split_at(self.files.0.config.width);
            let mut chances = chances.iter();
            let logits =
                self.answers.steps.iter().map(|steps| chances.by_ref().take(steps.len()).sum());
            vectors.extend(answer_vector(&Vec::from_iter(logits), state));
        }
        Ok(vectors)
    }

    /// Writes the checkpoint into `folder`, in the Hugging Face layout.
    pub fn save(&self, folder: &Path) -> Result<()> {
        let (blueprint, weights, question, conversation) = &self.files;
        blueprint.save(None, folder)?;
        question.save(folder)?;
        conversation.save(folder)?;
        self.window.save(folder)?;
        weights.copy_to(folder)
    }
}

/// Each layer's keys and values for `tokens`; none, if there are no tokens.
fn read_prefix(
    model: &Llama,
    tokens: &[u32],
    kernels: Kernels,
    device: &Device,
) -> Result<Vec<Tensor<2>>> {
    let mut layers = Vec::new();
    if !tokens.is_empty() {
        let packing = Packing::new([tokens.len()].into_iter(), Keep::All, device);
        let attend = |_, queries, memory: Tensor<2>, pass: &mut Pass| {
            layers.push(memory.clone().cast(FloatDType::F32));
            model.attention.across(queries, memory, &packing, pass.kernels)
        };
        let (x, pass) =
            (model.embed_tokens.rows(tokens.iter().copied()), &mut Pass::inference(kernels));
        // Reading the result shows whether a GPU had room for all of it.
        read_back(model.states(x, 0..tokens.len(), attend, |x| x.narrow(0, 0, 1), pass))?;
    }
    Ok(layers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_that_begin_alike_share_a_branch_and_single_tokens_need_none() {
        let found = Answers::new(&[vec![4], vec![5, 6, 7], vec![5, 8], vec![9, 1]]);
        let steps = vec![
            vec![(0, 4)],
            vec![(0, 5), (1, 6), (2, 7)],
            vec![(0, 5), (1, 8)],
            vec![(0, 9), (3, 1)],
        ];
        assert_eq!(found, Answers { tokens: vec![5, 6, 9], branches: vec![0..2, 2..3], steps });
    }
}
