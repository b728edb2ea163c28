//! From a text to the tokens that fit a model's window.

mod frame;
mod words;

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;

use serde_json::json;
use textassay_core::{Error, ErrorContext, ErrorKind, Result, Row, TokenCount, anyhow, ensure};
use tokenizers::Tokenizer;

pub use self::frame::Frame;
use self::frame::special;
pub use self::words::{Excerpt, Segmented};
use crate::checkpoint::{TOKENIZER_SETTINGS, write_file};
use crate::model::Blueprint;
use crate::options::Truncate;

/// What a model reads of a row.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    /// The text.
    pub text: &'a str,
    /// A second one.
    pub pair: Option<&'a str>,
}

impl<'a> From<&'a str> for Input<'a> {
    fn from(text: &'a str) -> Self {
        Self { text, pair: None }
    }
}

impl<'a> From<&'a Row> for Input<'a> {
    fn from(row: &'a Row) -> Self {
        Self { text: &row.text, pair: row.pair.as_deref() }
    }
}

/// The bytes at each end of a long text that are tokenised; the larger if the smaller holds too
/// few tokens to fill the window.
const ENDS: [usize; 2] = [16 << 10, 256 << 10];

/// A tokenizer, and the rule for texts that are too long.
pub struct Window {
    tokenizer: Tokenizer,
    truncate: Truncate,
    /// Whether handles are read as `@user` and links as `http`.
    pub masks_handles: bool,
    pub frame: Frame,
    unknown: Option<u32>,
    /// Each special token, letter by letter. A SentencePiece vocabulary finds `</s>` in a text
    /// even when it is told not to look for it.
    spelled: HashMap<u32, Vec<u32>>,
    /// The window, and the size of the model's vocabulary.
    size: usize,
    vocabulary: usize,
}

/// How many tokens two texts of these `lengths` keep of their `room`. The longer is cut first, and
/// two long ones share it as they do in Python.
fn shares([first, second]: [usize; 2], room: usize) -> [usize; 2] {
    let shorter = first.min(second).min(room / 2);
    let longer = first.max(second).min(room - shorter);
    if first > second { [longer, shorter] } else { [shorter, longer] }
}

/// The tokens of `text`, with none added.
pub fn plain_tokens(tokenizer: &Tokenizer, text: &str) -> Result<Vec<u32>> {
    Ok(tokenizer.encode_fast(text, false).map_err(Error::from_boxed)?.get_ids().to_vec())
}

/// The preprocessing that cardiffnlp's model cards give, which goes by single spaces.
fn with_handles_masked(text: &str) -> String {
    let masked = text.split(' ').map(|word| match word {
        _ if word.len() > 1 && word.starts_with('@') => "@user",
        _ if word.starts_with("http") => "http",
        _ => word,
    });
    masked.collect::<Vec<_>>().join(" ")
}

impl Window {
    /// `size` counts the special tokens, and defaults to the model's own.
    pub fn new(
        mut tokenizer: Tokenizer,
        model: &Blueprint,
        size: Option<usize>,
        truncate: Truncate,
    ) -> Result<Self> {
        let mut frame = match model.layout.is_causal {
            true => {
                let mut frame = Frame::of(&tokenizer)?;
                if frame.middle.is_empty() {
                    frame.middle = plain_tokens(&tokenizer, "\n")?;
                }
                frame
            }
            false => Frame::of_encoder(&mut tokenizer)?,
        };
        frame.separator.take_if(|_| !model.layout.has_types);
        Self::framed(tokenizer, frame, model.config.vocabulary, model.window(), size, truncate)
    }

    /// For a model that has `vocabulary` tokens, and reads `most`. `size` counts the frame's.
    pub fn framed(
        tokenizer: Tokenizer,
        frame: Frame,
        vocabulary: usize,
        most: usize,
        size: Option<usize>,
        truncate: Truncate,
    ) -> Result<Self> {
        let (size, taken) = (size.unwrap_or(most), frame.open.len() + frame.close.len());
        ensure!(size <= most, "`window` is {size}, but this model reads at most {most} tokens");
        ensure!(size > taken, "`window` is {size}, and {taken} tokens are taken before any text");
        let unknown = special(&tokenizer, ["[UNK]", "<unk>"]).ok().map(|token| token.1);
        let letter = |letter: char| tokenizer.token_to_id(&letter.to_string()).or(unknown);
        let spelled = (tokenizer.get_added_tokens_decoder().into_iter())
            .filter(|(id, token)| token.special && Some(*id) != unknown)
            .map(|(id, token)| (id, token.content.chars().filter_map(letter).collect()))
            .collect();
        let masks_handles = false;
        Ok(Self { tokenizer, truncate, masks_handles, frame, unknown, spelled, size, vocabulary })
    }

    /// The sequence for `input`, special tokens included, and its counts.
    pub fn encode<'a>(&self, input: impl Into<Input<'a>>) -> Result<(Vec<u32>, TokenCount)> {
        let (Input { text, pair }, frame) = (input.into(), &self.frame);
        if frame.needs_pair && pair.is_none() {
            let missing =
                anyhow!("the model is asked about two texts; name the second with `pair=`");
            return Err(ErrorKind::Usage.tag(missing));
        }
        let mut texts = Vec::from_iter([text].into_iter().chain(pair));
        if frame.is_swapped {
            texts.reverse();
        }
        let middle = if pair.is_some() { &frame.middle[..] } else { &[] };
        let room = (self.size - frame.open.len() - frame.close.len()).checked_sub(middle.len());
        let room = (room.filter(|&room| room >= texts.len()))
            .with_context(|| format!("a `window` of {} has no room for a pair", self.size))?;
        let tokens = |(text, is_spaced)| self.tokens_at_ends(&self.prepared(text, is_spaced));
        let found: Vec<_> =
            texts.into_iter().zip(frame.is_spaced).map(tokens).collect::<Result<_>>()?;
        let lengths = [0, 1].map(|place| found.get(place).map_or(0, |it| it.0.len()));

        let (mut sequence, mut count) = (Vec::new(), TokenCount::default());
        for (((tokens, share), kept), before) in
            found.iter().zip(shares(lengths, room)).zip([&frame.open, middle])
        {
            let head = if self.truncate == Truncate::Head { kept } else { kept / 4 };
            sequence.extend(
                [before, &tokens[..head], &tokens[tokens.len() - (kept - head)..]].concat(),
            );
            let in_all = |count: usize| (count as f64 / share) as u32;
            count.all += in_all(tokens.len());
            count.cut += in_all(tokens.len()) - kept as u32;
            count.unknown +=
                in_all(tokens.iter().filter(|&&token| Some(token) == self.unknown).count());
        }
        sequence.extend(&frame.close);
        if sequence.is_empty() {
            // A decoder may have no special tokens, and must be given something.
            sequence.push(self.tokens(" ")?.first().copied().unwrap_or(0));
        }
        self.check_known(&sequence)?;
        Ok((sequence, count))
    }

    fn check_known(&self, sequence: &[u32]) -> Result<()> {
        ensure!(
            sequence.iter().all(|&token| (token as usize) < self.vocabulary),
            "the tokenizer has more tokens than the model's {}; use the model's own tokenizer",
            self.vocabulary
        );
        Ok(())
    }

    /// Has it hold no more than `size` tokens.
    pub fn shrink(&mut self, size: usize) {
        self.size = self.size.min(size);
    }

    fn prepared<'a>(&self, text: &'a str, is_spaced: bool) -> Cow<'a, str> {
        let text =
            if self.masks_handles { with_handles_masked(text).into() } else { Cow::from(text) };
        if is_spaced { format!(" {text}").into() } else { text }
    }

    /// The tokens of `text`, or of its two ends if it is huge, and the share of it that they cover.
    fn tokens_at_ends(&self, text: &str) -> Result<(Vec<u32>, f64)> {
        let mut found = Default::default();
        for bytes in ENDS {
            if text.len() <= 2 * bytes {
                return Ok((self.tokens(text)?, 1.0));
            }
            let mut tokens = self.tokens(&text[..text.floor_char_boundary(bytes)])?;
            let tail = self.tokens(&text[text.ceil_char_boundary(text.len() - bytes)..])?;
            // With plenty to spare, the word that the cut broke stays out of the window.
            let enough = tokens.len().min(tail.len()) >= self.size + 128;
            tokens.extend(tail);
            found = (tokens, 2.0 * bytes as f64 / text.len() as f64);
            if enough {
                break;
            }
        }
        Ok(found)
    }

    fn tokens(&self, text: &str) -> Result<Vec<u32>> {
        let tokens = plain_tokens(&self.tokenizer, text)?;
        Ok(tokens.iter().flat_map(|token| self.plain(token)).copied().collect())
    }

    /// What stands for a token of a text.
    fn plain<'a>(&'a self, token: &'a u32) -> &'a [u32] {
        self.spelled.get(token).map_or(std::slice::from_ref(token), |letters| letters)
    }

    /// Writes the tokenizer so that Python's `AutoTokenizer` takes it as it is.
    pub fn save(&self, folder: &Path) -> Result<()> {
        let types = self.frame.separator.map(|_| "token_type_ids");
        let inputs =
            Vec::from_iter(["input_ids"].into_iter().chain(types).chain(["attention_mask"]));
        let mut settings = json!({
            "tokenizer_class": "PreTrainedTokenizerFast",
            "model_max_length": self.size,
            "model_input_names": inputs,
            "split_special_tokens": true,
        });
        for (key, names) in [
            ("cls_token", ["[CLS]", "<s>"]),
            ("sep_token", ["[SEP]", "</s>"]),
            ("pad_token", ["[PAD]", "<pad>"]),
            ("unk_token", ["[UNK]", "<unk>"]),
            ("mask_token", ["[MASK]", "<mask>"]),
        ] {
            if let Ok((token, _)) = special(&self.tokenizer, names) {
                settings[key] = token.into();
            }
        }
        write_file(&folder.join(TOKENIZER_SETTINGS), serde_json::to_string_pretty(&settings)?)?;
        let tokenizer = self.tokenizer.to_string(false).map_err(Error::from_boxed)?;
        write_file(&folder.join("tokenizer.json"), tokenizer)
    }
}
