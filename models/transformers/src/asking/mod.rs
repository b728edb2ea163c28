//! Frozen models that are asked about a text, and so need no labels.

mod chat;
mod judge;
mod question;
pub mod reranker;
mod template;

use std::collections::BTreeMap;
use std::path::Path;

pub use judge::PairJudge;
pub use question::Question;
use textassay_core::{Context, Matrix, ModelFiles, Result, TokenCount, bail};

use self::chat::ChatModel;
use crate::checkpoint::Config;
use crate::generate::ZeroShotT5;
use crate::generate::layers::length;
use crate::{Input, Precision, Truncate};

/// A frozen instruction-tuned model that is asked the same question about every text.
#[expect(missing_docs, reason = "the variants are the two kinds of model")]
pub enum ZeroShot {
    T5(Box<ZeroShotT5>),
    Chat(Box<ChatModel>),
}

impl ZeroShot {
    /// The checkpoints that it opens.
    pub const MODEL_TYPES: [&str; 4] = ["t5", "llama", "qwen2", "qwen3"];

    /// Reads the checkpoint. There must be two `answers` or more.
    pub fn load(
        files: &ModelFiles,
        question: Question,
        answers: &[String],
        window: (Option<usize>, Truncate),
        precision: Precision,
        context: &Context,
    ) -> Result<Self> {
        textassay_core::ensure!(answers.len() > 1, "a choice needs at least two answers");
        Ok(match &*Config::new(Config::json_of(files)?)?.model_type {
            "t5" => Self::T5(
                ZeroShotT5::load(files, question, answers, window, precision, context)?.into(),
            ),
            kind if Self::MODEL_TYPES.contains(&kind) => Self::Chat(
                ChatModel::load(files, question, answers, window, precision, context)?.into(),
            ),
            kind => bail!(
                "`{}` is a model of type `{kind}`; choose one of {}",
                files.name(),
                Self::MODEL_TYPES.join(", ")
            ),
        })
    }

    /// The numbers in a vector.
    pub fn width(&self) -> usize {
        match self {
            Self::T5(model) => model.width(),
            Self::Chat(model) => model.width(),
        }
    }

    /// A vector for each text, and its token counts. A vector is the logits of the answers, which sum
    /// to 0, and then the state that the model began its answer from, at length 1.
    pub fn encode(&self, texts: &[Input]) -> Result<(Matrix, Vec<TokenCount>)> {
        match self {
            Self::T5(model) => model.encode(texts),
            Self::Chat(model) => model.encode(texts),
        }
    }

    /// Writes the checkpoint into `folder`, in the Hugging Face layout.
    pub fn save(&self, folder: &Path) -> Result<()> {
        match self {
            Self::T5(model) => model.save(folder),
            Self::Chat(model) => model.save(folder),
        }
    }
}

/// Refuses `answers` of which two have the same tokens.
pub fn check_distinct(
    answers: &[String],
    spellings: &[Vec<u32>],
    files: &ModelFiles,
) -> Result<()> {
    let mut spelt = BTreeMap::new();
    for (answer, spelling) in answers.iter().zip(spellings) {
        if let Some(twin) = spelt.insert(spelling, answer) {
            bail!("`{}` cannot tell the name `{twin}` from `{answer}`", files.name());
        }
    }
    Ok(())
}

/// The logits of the answers, so that they sum to 0, and then the `state` that they came from, at length 1.
pub fn answer_vector<'a>(logits: &'a [f32], state: &'a [f32]) -> impl Iterator<Item = f32> + 'a {
    let (mean, length) = (logits.iter().sum::<f32>() / logits.len() as f32, length(state));
    logits.iter().map(move |logit| logit - mean).chain(state.iter().map(move |x| x / length))
}
