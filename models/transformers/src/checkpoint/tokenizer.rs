//! A checkpoint's tokenizer, from whichever files it has.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use textassay_core::{Error, ErrorContext, ErrorKind, ModelFiles, Result, ensure};
use textassay_disk::{VOCABULARY_LIMIT, check_file};
use tokenizers::models::bpe::BPE;
use tokenizers::models::wordpiece::WordPiece;
use tokenizers::normalizers::{BertNormalizer, Precompiled};
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::{AddedToken, Model, Tokenizer, decoders};

use super::{CONFIG, optional_json, sentencepiece};

/// The special tokens of the vocabularies that come without a `tokenizer.json` to list them.
const SPECIAL: [&str; 11] = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "[MASK]",
    "<s>",
    "<pad>",
    "</s>",
    "<unk>",
    "<mask>",
    "<|endoftext|>",
];

const MOST_TOKENS: u32 = 1 << 24;

/// How many times longer the replacements of a normalizer may make a text.
const MOST_GROWTH: usize = 64;

/// The name of a tokenizer's settings.
pub const TOKENIZER_SETTINGS: &str = "tokenizer_config.json";

/// The files that a tokenizer is read from, each with the classes of Python that it defines alone.
const FILES: [(&str, &[&str]); 4] = [
    ("tokenizer.json", &[]),
    ("vocab.txt", &["Bert", "DistilBert", "Electra"]),
    ("vocab.json", &["Roberta", "Bart", "GPT2"]),
    ("spm.model", &["DebertaV2"]),
];

/// These classes find words with another program or with rules of their own, whatever their files say.
const NEVER_READ: [&str; 6] =
    ["BertJapanese", "Bertweet", "Flaubert", "Phobert", "RoFormer", "XLM"];

/// Refuses a `tokenizer_class` that would cut a text otherwise than the `file` does.
fn check_class(class: &str, file: &Path) -> Result<()> {
    let short = class.trim_end_matches("Fast").trim_end_matches("Tokenizer");
    let is_defined = |(name, classes): &(&str, &[&str])| {
        file.ends_with(name) && (classes.is_empty() || classes.contains(&short))
    };
    ensure!(
        !NEVER_READ.contains(&short) && FILES.iter().any(is_defined),
        "its `tokenizer_class` is `{class}`, which is not supported; choose a model that is defined \
         by its tokenizer.json, or that has the tokenizer of {}",
        FILES.map(|(_, classes)| classes).concat().join(", ")
    );
    Ok(())
}

/// The tokenizer of `files`. It neither pads nor truncates, whatever its file says, and it does not
/// pick special tokens out of a text. The caller adds those that the model needs.
pub fn load_tokenizer(files: &ModelFiles) -> Result<Tokenizer> {
    let path = files.require(&FILES.map(|(name, _)| name))?;
    check_file(&path, VOCABULARY_LIMIT)?;
    let settings = match optional_json(files, TOKENIZER_SETTINGS) {
        // A cache that is offline may hold only the file that says everything.
        Err(error)
            if ErrorKind::of(&error) == ErrorKind::Download && path.ends_with(FILES[0].0) =>
        {
            Value::Null
        }
        settings => settings?,
    };
    let stated =
        [&settings, &optional_json(files, CONFIG)?].map(|it| it["tokenizer_class"].clone());
    if let Some(class) = stated.iter().find_map(Value::as_str) {
        check_class(class, &path).with_context(|| format!("`{}`", files.name()))?;
    }
    let tokenizer = if path.ends_with("vocab.txt") {
        word_pieces(&path, &settings)
    } else if path.ends_with("vocab.json") {
        byte_pairs(&path, &files.require(&["merges.txt"])?)
    } else if path.ends_with("spm.model") {
        sentencepiece::tokenizer(&std::fs::read(&path)?, &settings).and_then(with_special_tokens)
    } else {
        described(&std::fs::read(&path)?)
    };
    let mut tokenizer = tokenizer.with_context(|| format!("cannot read {}", path.display()))?;
    // Saving a tokenizer goes through every number up to its highest.
    ensure!(
        tokenizer.get_model().get_vocab().values().all(|&id| id < MOST_TOKENS),
        "{} numbers a token {MOST_TOKENS} or higher",
        path.display()
    );
    tokenizer.with_padding(None).with_truncation(None).map_err(Error::from_boxed)?;
    tokenizer.set_encode_special_tokens(true);
    Ok(tokenizer)
}

/// The tokenizer in a `tokenizer.json`.
fn described(json: &[u8]) -> Result<Tokenizer> {
    #[derive(Deserialize)]
    struct Parts {
        #[serde(default)]
        normalizer: Value,
    }
    let Parts { normalizer } = serde_json::from_slice(json)?;
    ensure!(
        growth(&normalizer)? <= MOST_GROWTH,
        "its normalizer could make a text more than {MOST_GROWTH} times longer"
    );
    Tokenizer::from_bytes(json).map_err(Error::from_boxed)
}

/// The most that a normalizer's replacements lengthen a text, as a factor.
fn growth(normalizer: &Value) -> Result<usize> {
    // The library panics on a damaged table, unless it is asked for the table alone.
    if normalizer["type"] == "Precompiled" {
        serde_json::from_str::<Precompiled>(&normalizer.to_string())?;
    }
    let own = normalizer["content"].as_str().map_or(1, |content| content.len().max(1));
    let mut steps = normalizer["normalizers"].as_array().into_iter().flatten();
    steps.try_fold(own, |factor, step| Ok(factor.saturating_mul(growth(step)?)))
}

/// BERT's tokenizer, with the `settings` of a `tokenizer_config.json`.
fn word_pieces(vocabulary: &Path, settings: &Value) -> Result<Tokenizer> {
    let model = WordPiece::from_file(&vocabulary.to_string_lossy()).build();
    let mut tokenizer = Tokenizer::new(model.map_err(Error::from_boxed)?);
    let normalizer = BertNormalizer::new(
        true,
        settings["tokenize_chinese_chars"].as_bool().unwrap_or(true),
        settings["strip_accents"].as_bool(),
        settings["do_lower_case"].as_bool().unwrap_or(true),
    );
    tokenizer.with_normalizer(Some(normalizer)).map_err(Error::from_boxed)?;
    tokenizer.with_pre_tokenizer(Some(BertPreTokenizer));
    tokenizer.with_decoder(Some(decoders::wordpiece::WordPiece::default()));
    with_special_tokens(tokenizer)
}

/// RoBERTa's and GPT-2's tokenizer.
fn byte_pairs(vocabulary: &Path, merges: &Path) -> Result<Tokenizer> {
    check_file(merges, VOCABULARY_LIMIT)?;
    let model = BPE::from_file(&vocabulary.to_string_lossy(), &merges.to_string_lossy()).build();
    let mut tokenizer = Tokenizer::new(model.map_err(Error::from_boxed)?);
    let bytes = ByteLevel::default().add_prefix_space(false);
    tokenizer.with_pre_tokenizer(Some(bytes)).with_decoder(Some(bytes));
    with_special_tokens(tokenizer)
}

fn with_special_tokens(mut tokenizer: Tokenizer) -> Result<Tokenizer> {
    let known = SPECIAL.into_iter().filter(|token| tokenizer.token_to_id(token).is_some());
    let tokens: Vec<_> = known.map(|token| AddedToken::from(token, true)).collect();
    tokenizer.add_special_tokens(tokens).map_err(Error::from_boxed)?;
    Ok(tokenizer)
}
