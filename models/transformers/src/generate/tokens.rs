//! Between text and a generator's tokens.

use std::collections::HashSet;

use textassay_core::{Error, ErrorContext, ModelFiles, Result, ensure};
use tokenizers::{ModelWrapper, Tokenizer};

use crate::checkpoint::load_tokenizer;

/// A tokenizer whose ids all lie within its model's vocabulary.
pub struct Tokens {
    pub(super) tokenizer: Tokenizer,
    /// Every token by id; empty for a special one and for a row that the tokenizer lacks.
    pieces: Vec<String>,
    /// The special tokens, but for the unknown one.
    controls: HashSet<u32>,
}

impl Tokens {
    pub fn load(files: &ModelFiles, vocabulary: usize) -> Result<Self> {
        let tokenizer = load_tokenizer(files)?;
        let (mut pieces, mut controls) = (Vec::new(), HashSet::new());
        let (known, added) = (tokenizer.get_vocab(true), tokenizer.get_added_tokens_decoder());
        ensure!(
            known.values().all(|&id| (id as usize) < vocabulary),
            "the tokenizer of `{}` has more tokens than the model's {vocabulary}; use the model's own",
            files.name()
        );
        pieces.resize(vocabulary, String::new());
        for (piece, id) in known {
            if !added.get(&id).is_some_and(|token| token.special) {
                pieces[id as usize] = piece;
            } else if !matches!(&*piece, "[UNK]" | "<unk>") {
                controls.insert(id);
            }
        }
        Ok(Self { tokenizer, pieces, controls })
    }

    /// The id of the first of `names` that the vocabulary has.
    pub fn special(&self, names: &[&str]) -> Result<u32> {
        let found = names.iter().find_map(|name| self.tokenizer.token_to_id(name));
        found.with_context(|| format!("the vocabulary has no {}", names.join(" or ")))
    }

    /// The tokens of `text`, which can never pass for a control token.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        let encoding = self.tokenizer.encode_fast(text, false).map_err(Error::from_boxed)?;
        Ok(encoding.get_ids().iter().copied().filter(|id| !self.controls.contains(id)).collect())
    }

    pub fn decode(&self, ids: &[u32]) -> Result<String> {
        self.tokenizer.decode(ids, true).map_err(Error::from_boxed)
    }

    /// A token as the vocabulary spells it; empty unless it stands for text.
    pub fn piece(&self, id: usize) -> &str {
        &self.pieces[id]
    }

    /// The word that a token spells on its own, if that has two letters or more and nothing else.
    pub fn whole_word(&self, id: usize) -> Option<&str> {
        let piece = self.piece(id);
        let word = match self.tokenizer.get_model() {
            ModelWrapper::WordPiece(_) => piece,
            // Beyond ASCII, the letters of a byte-level vocabulary stand for bytes.
            _ => piece
                .strip_prefix('▁')
                .or(piece.strip_prefix('Ġ').filter(|word| word.is_ascii()))?,
        };
        (word.chars().nth(1).is_some() && word.chars().all(char::is_alphabetic)).then_some(word)
    }
}
