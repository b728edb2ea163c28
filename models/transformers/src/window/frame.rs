//! The tokens that surround a text, or a pair of texts.

use textassay_core::{Error, ErrorContext, Result};
use tokenizers::processors::PostProcessorWrapper;
use tokenizers::processors::bert::BertProcessing;
use tokenizers::processors::roberta::RobertaProcessing;
use tokenizers::{Encoding, Token, Tokenizer};

/// What a sequence holds besides its texts.
#[derive(Clone, Default)]
pub struct Frame {
    pub open: Vec<u32>,
    /// Only a pair has these, between its texts.
    pub middle: Vec<u32>,
    pub close: Vec<u32>,
    /// The token after which the tokenizer gives a pair's second text a type of its own.
    pub separator: Option<u32>,
    /// Whether the text in each place gets a space before it, which its first token takes in.
    pub is_spaced: [bool; 2],
    /// Whether a row's pair stands before its text.
    pub is_swapped: bool,
    /// Whether a row must have a pair.
    pub needs_pair: bool,
}

/// The first of `names` that the vocabulary has.
pub fn special(tokenizer: &Tokenizer, names: [&str; 2]) -> Result<(String, u32)> {
    let found =
        names.iter().find_map(|&name| Some((name.to_owned(), tokenizer.token_to_id(name)?)));
    found.with_context(|| format!("the vocabulary has neither {} nor {}", names[0], names[1]))
}

impl Frame {
    /// What the tokenizer itself adds, which may be nothing.
    pub fn of(tokenizer: &Tokenizer) -> Result<Self> {
        const TEXT: u32 = u32::MAX;
        let text = || Encoding::from_tokens(vec![Token::new(TEXT, String::new(), (0, 0))], 0);
        let framed = |pair| tokenizer.post_process(text(), pair, true).map_err(Error::from_boxed);
        let (alone, pair) = (framed(None)?, framed(Some(text()))?);
        let parts = |it: &Encoding| {
            Vec::from_iter(it.get_ids().split(|&id| id == TEXT).map(<[u32]>::to_vec))
        };
        let (Ok([open, close]), Ok([_, middle, _])) =
            (<[_; 2]>::try_from(parts(&alone)), <[_; 3]>::try_from(parts(&pair)))
        else {
            textassay_core::bail!("the tokenizer's template must hold each text once")
        };
        let separator = middle.last().copied().filter(|_| pair.get_type_ids().last() == Some(&1));
        Ok(Self { open, middle, close, separator, ..Self::default() })
    }

    /// An encoder's. If its tokenizer adds nothing, that is first given what its vocabulary calls for.
    pub fn of_encoder(tokenizer: &mut Tokenizer) -> Result<Self> {
        let own = Self::of(tokenizer)?;
        if !own.open.is_empty() {
            return Ok(own);
        }
        let (open, close) =
            (special(tokenizer, ["[CLS]", "<s>"])?, special(tokenizer, ["[SEP]", "</s>"])?);
        tokenizer.with_post_processor(Some::<PostProcessorWrapper>(match &*close.0 {
            "[SEP]" => BertProcessing::new(close, open).into(),
            _ => RobertaProcessing::new(close, open).add_prefix_space(false).into(),
        }));
        Self::of(tokenizer)
    }
}
