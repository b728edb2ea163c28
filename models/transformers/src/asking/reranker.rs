//! A decoder that was tuned to say whether a document answers a query, as Qwen3-Reranker was. It is
//! read as a classifier of pairs, whose one output is the log odds of `yes` against `no`.

use textassay_core::{ErrorContext, ModelFiles, Result};
use tokenizers::Tokenizer;

use super::Question;
use super::template::Conversation;
use crate::checkpoint::Weights;
use crate::families::Llama;
use crate::model::{Blueprint, Classifier, Encoder, Loader};
use crate::ops::Linear;
use crate::options::TransformerOptions;
use crate::window::Window;

/// Nothing in its files tells it from a chat model, so it is known by this word in its name.
pub const NAMED: &str = "reranker";

/// The key of `config.json` that a saved one is known by.
pub const MARK: &str = "yes_or_no_reranker";

/// The name of its output.
pub const OUTPUT: &str = "yes";

// These are the words that it was tuned with.
const BEFORE: &str = "<|im_start|>system\nJudge whether the Document meets the requirements based on the \
    Query and the Instruct provided. Note that the answer can only be \"yes\" or \"no\".<|im_end|>\n<|im_start|>user\n";
const AFTER: &str = "<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n";
const INSTRUCTION: &str =
    "Given a web search query, retrieve relevant passages that answer the query";

pub fn is_one(model: &Blueprint, files: &ModelFiles) -> Result<bool> {
    let classes = model.config.or("architectures", Vec::<String>::new())?;
    let has_head = classes.iter().any(|class| class.ends_with("Classification"));
    let is_named = files.is_named(NAMED) && !has_head;
    Ok(model.layout.is_causal && model.config.or(MARK, is_named)?)
}

/// The tokens of `no` and `yes`.
pub fn answers(tokenizer: &Tokenizer, model: &Blueprint) -> Result<[usize; 2]> {
    let token = |word| {
        let token = tokenizer.token_to_id(word).map(|id| id as usize);
        (token.filter(|&id| id < model.config.vocabulary))
            .with_context(|| format!("a reranker's vocabulary must have `{word}`"))
    };
    Ok([token("no")?, token("yes")?])
}

/// A row's text is the query, and its pair the document.
pub fn window(
    mut tokenizer: Tokenizer,
    model: &Blueprint,
    size: Option<usize>,
    options: &TransformerOptions,
) -> Result<Window> {
    tokenizer
        .token_to_id("<|im_start|>")
        .context("only rerankers in Qwen's chat format are supported")?;
    let instruction = options.instruction.as_deref().unwrap_or(INSTRUCTION);
    let before = format!("<Instruct>: {instruction}\n<Query>: ");
    let question =
        Question { before, between: Some("\n<Document>: ".into()), ..Question::default() };
    let conversation = Conversation { before: BEFORE.into(), after: AFTER.into(), end: None };
    let frame = conversation.frame(&question, &mut tokenizer)?;
    Window::framed(
        tokenizer,
        frame,
        model.config.vocabulary,
        model.window(),
        size,
        options.truncate,
    )
}

pub fn classifier(
    mut encoder: Encoder,
    weights: &Weights,
    answers: [usize; 2],
) -> Result<Classifier> {
    let loader = Loader::new(&encoder.blueprint.config, weights, "", &encoder.device);
    let table = Llama::lm_head(&loader, encoder.network.params().words)?.weight;
    let [no, yes] = answers.map(|token| table.rows([token].into_iter()));
    let output = Linear::unbiased((yes - no).into(), &encoder.device);
    Ok(Classifier::with_output(encoder, output))
}
