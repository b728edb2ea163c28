//! From a text to the tokens that fit a model's window.

use std::collections::HashMap;
use std::path::Path;

use serde_json::json;
use textassay_core::{Error, ErrorContext, Result, TokenCount, ensure};
use tokenizers::Tokenizer;
use tokenizers::processors::bert::BertProcessing;

use crate::checkpoint::{Config, write_file};
use crate::options::Truncate;

/// The bytes at each end of a long text that are tokenised; the larger if the smaller holds too
/// few tokens to fill the window.
const ENDS: [usize; 2] = [16 << 10, 256 << 10];

/// A tokenizer, and the rule for texts that are too long.
pub struct Window {
    tokenizer: Tokenizer,
    /// The most tokens of text in a sequence.
    room: usize,
    truncate: Truncate,
    /// Whether handles are read as `@user` and links as `http`.
    pub masks_handles: bool,
    /// The tokens that open and close a sequence.
    frame: [Vec<u32>; 2],
    unknown: Option<u32>,
    /// Each special token, letter by letter. A SentencePiece vocabulary finds `</s>` in a text
    /// even when it is told not to look for it.
    spelled: HashMap<u32, Vec<u32>>,
    /// The model's own window, and the size of its vocabulary.
    most: usize,
    vocabulary: usize,
}

/// The first of `names` that the vocabulary has.
fn special(tokenizer: &Tokenizer, names: [&str; 2]) -> Result<(String, u32)> {
    let found =
        names.iter().find_map(|&name| Some((name.to_owned(), tokenizer.token_to_id(name)?)));
    found.with_context(|| format!("the vocabulary has neither {} nor {}", names[0], names[1]))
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
    /// `size` counts the two special tokens, and defaults to the model's own.
    pub fn new(
        mut tokenizer: Tokenizer,
        config: &Config,
        size: Option<usize>,
        truncate: Truncate,
    ) -> Result<Self> {
        let open = special(&tokenizer, ["[CLS]", "<s>"])?;
        let close = special(&tokenizer, ["[SEP]", "</s>"])?;
        let frame = [vec![open.1], vec![close.1]];
        tokenizer.with_post_processor(Some(BertProcessing::new(close, open)));
        Self::framed(tokenizer, frame, config.vocabulary, config.window(), size, truncate)
    }

    /// For a model that has `vocabulary` tokens, and reads `most`. `size` counts the frame's.
    pub fn framed(
        tokenizer: Tokenizer,
        frame: [Vec<u32>; 2],
        vocabulary: usize,
        most: usize,
        size: Option<usize>,
        truncate: Truncate,
    ) -> Result<Self> {
        let (size, taken) = (size.unwrap_or(most), frame.concat().len());
        ensure!(size <= most, "`window` is {size}, but this model reads at most {most} tokens");
        ensure!(size > taken, "`window` is {size}, and {taken} tokens are taken before any text");
        let unknown = special(&tokenizer, ["[UNK]", "<unk>"]).ok().map(|token| token.1);
        let letter = |letter: char| tokenizer.token_to_id(&letter.to_string()).or(unknown);
        let spelled = (tokenizer.get_added_tokens_decoder().into_iter())
            .filter(|(id, token)| token.special && Some(*id) != unknown)
            .map(|(id, token)| (id, token.content.chars().filter_map(letter).collect()))
            .collect();
        let room = size - taken;
        let masks_handles = false;
        Ok(Self {
            tokenizer,
            room,
            truncate,
            masks_handles,
            frame,
            unknown,
            spelled,
            most,
            vocabulary,
        })
    }

    /// The sequence for `text`, special tokens included, and its counts.
    pub fn encode(&self, text: &str) -> Result<(Vec<u32>, TokenCount)> {
        let masked = self.masks_handles.then(|| with_handles_masked(text));
        let (tokens, share) = self.tokens_at_ends(masked.as_deref().unwrap_or(text))?;
        let kept = tokens.len().min(self.room);
        let head = if self.truncate == Truncate::Head { kept } else { kept / 4 };
        let (head, tail) = (&tokens[..head], &tokens[tokens.len() - (kept - head)..]);
        let sequence = [&self.frame[0], head, tail, &self.frame[1]].concat();
        ensure!(
            sequence.iter().all(|&token| (token as usize) < self.vocabulary),
            "the tokenizer has more tokens than the model's {}; use the model's own tokenizer",
            self.vocabulary
        );
        let in_all = |count: usize| (count as f64 / share) as u32;
        let all = in_all(tokens.len());
        let unknown = in_all(tokens.iter().filter(|&&token| Some(token) == self.unknown).count());
        Ok((sequence, TokenCount { all, unknown, cut: all - kept as u32 }))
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
            let enough = tokens.len().min(tail.len()) >= self.room + 128;
            tokens.extend(tail);
            found = (tokens, 2.0 * bytes as f64 / text.len() as f64);
            if enough {
                break;
            }
        }
        Ok(found)
    }

    fn tokens(&self, text: &str) -> Result<Vec<u32>> {
        let encoding = self.tokenizer.encode_fast(text, false).map_err(Error::from_boxed)?;
        let plain = |token| self.spelled.get(token).map_or(std::slice::from_ref(token), |x| x);
        Ok(encoding.get_ids().iter().flat_map(plain).copied().collect())
    }

    /// Writes the tokenizer so that Python's `AutoTokenizer` takes it as it is.
    pub fn save(&self, folder: &Path) -> Result<()> {
        let mut settings = json!({
            "tokenizer_class": "PreTrainedTokenizerFast",
            "model_max_length": self.most,
            "model_input_names": ["input_ids", "attention_mask"],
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
        write_file(
            &folder.join("tokenizer_config.json"),
            serde_json::to_string_pretty(&settings)?,
        )?;
        let tokenizer = self.tokenizer.to_string(false).map_err(Error::from_boxed)?;
        write_file(&folder.join("tokenizer.json"), tokenizer)
    }
}
