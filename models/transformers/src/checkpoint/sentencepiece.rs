//! DeBERTa's tokenizer from the `spm.model` that is all that some of its checkpoints have.

use prost::Message;
use serde_json::Value;
use textassay_core::{Error, ErrorContext, Result, ensure};
use tokenizers::Tokenizer;
use tokenizers::models::unigram::Unigram;
use tokenizers::normalizers::replace::ReplacePattern;
use tokenizers::normalizers::{Lowercase, Precompiled, Replace, Sequence, Strip};
use tokenizers::pre_tokenizers::metaspace::{Metaspace, PrependScheme};

/// The fields of SentencePiece's `ModelProto` that are needed.
#[derive(Message)]
struct Model {
    #[prost(message, repeated, tag = "1")]
    pieces: Vec<Piece>,
    #[prost(message, optional, tag = "2")]
    trainer: Option<Trainer>,
    #[prost(message, optional, tag = "3")]
    normalizer: Option<Normalizer>,
}

#[derive(Message)]
struct Piece {
    #[prost(string, tag = "1")]
    text: String,
    #[prost(float, tag = "2")]
    score: f32,
    #[prost(int32, tag = "3")]
    kind: i32,
}

#[derive(Message)]
struct Trainer {
    #[prost(int32, optional, tag = "3")]
    model_type: Option<i32>,
}

#[derive(Message)]
struct Normalizer {
    #[prost(bytes = "vec", tag = "2")]
    table: Vec<u8>,
}

const UNKNOWN_PIECE: i32 = 2;
const UNIGRAM: i32 = 1;

/// `settings` are those of a `tokenizer_config.json`.
pub fn tokenizer(bytes: &[u8], settings: &Value) -> Result<Tokenizer> {
    let Model { pieces, trainer, normalizer } = Model::decode(bytes)?;
    let is_unigram = trainer.and_then(|it| it.model_type).is_none_or(|it| it == UNIGRAM);
    ensure!(
        is_unigram && settings["split_by_punct"] != true,
        "only a unigram model without `split_by_punct` is supported; save it as tokenizer.json"
    );
    let unknown = pieces.iter().position(|piece| piece.kind == UNKNOWN_PIECE);
    let unknown = unknown.context("it has no piece for unknown text")?;
    let pieces = pieces.into_iter().map(|piece| (piece.text, piece.score.into())).collect();
    let model = Unigram::from(pieces, Some(unknown), false).map_err(Error::from_boxed)?;

    let mut steps = Vec::from_iter((settings["do_lower_case"] == true).then(|| Lowercase.into()));
    if let Some(Normalizer { table }) = normalizer.filter(|it| !it.table.is_empty()) {
        steps.push(Precompiled::from(&table)?.into());
    }
    let spaces = Replace::new(ReplacePattern::Regex(" {2,}".into()), " ");
    steps.extend([Strip::new(true, true).into(), spaces.map_err(Error::from_boxed)?.into()]);
    let mut tokenizer = Tokenizer::new(model);
    tokenizer.with_normalizer(Some(Sequence::new(steps))).map_err(Error::from_boxed)?;
    let words = Metaspace::new('▁', PrependScheme::Always, true);
    tokenizer.with_pre_tokenizer(Some(words.clone())).with_decoder(Some(words));
    Ok(tokenizer)
}
