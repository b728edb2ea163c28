//! A text as words and sentences.

use std::borrow::Cow;
use std::ops::Range;

use textassay_core::random;
use textassay_core::words::{self, Word};

/// Only this much of a text is read, which bounds the time and memory that one row can take.
pub const MOST_BYTES: usize = 1 << 20;

/// A full stop after one of these does not end a sentence.
const LEADING: [&str; 14] =
    ["approx", "capt", "cf", "col", "dr", "gen", "jr", "lt", "mr", "mrs", "ms", "prof", "st", "vs"];

/// One word.
pub struct Token<'a> {
    /// As it is written.
    pub text: &'a str,
    /// In lower case, with a plain apostrophe.
    pub key: Cow<'a, str>,
    /// Of the key.
    pub hash: u64,
    /// Whether it is the first of its sentence, where a capital says nothing.
    pub opens: bool,
}

impl Token<'_> {
    /// Whether it has two capitals or more, and no small letter.
    pub fn is_upper_case(&self) -> bool {
        !self.text.contains(char::is_lowercase)
            && self.text.chars().filter(|c| c.is_uppercase()).nth(1).is_some()
    }

    /// Whether it is written as a name is: with a capital that its place does not explain.
    pub fn is_name(&self) -> bool {
        self.text.chars().skip(usize::from(self.opens)).any(char::is_uppercase)
            && self.text.contains(char::is_lowercase)
    }
}

/// A run of at least one word.
pub struct Sentence {
    pub bytes: Range<usize>,
    pub tokens: Range<usize>,
}

/// The words of a text, as [`words::find`] has them, together with abbreviations such as `e.g.`.
pub struct Prose<'a> {
    pub text: &'a str,
    pub tokens: Vec<Token<'a>>,
    pub sentences: Vec<Sentence>,
    /// Where the sentence that has not ended yet begins.
    open: usize,
}

impl<'a> Prose<'a> {
    pub fn new(text: &'a str) -> Self {
        let text = &text[..text.floor_char_boundary(MOST_BYTES)];
        let mut prose = Self { text, tokens: Vec::new(), sentences: Vec::new(), open: 0 };
        let mut last = 0..0;
        for piece in words::chunks(text).flat_map(|chunk| split_run_on(text, chunk)) {
            let gap = &text[last.end..piece.start];
            if ends_sentence(&text[last.clone()], gap, &text[piece.clone()]) {
                prose.end_sentence(last.end);
            }
            prose.read(piece.clone());
            last = piece;
        }
        prose.end_sentence(text.len());
        prose
    }

    fn read(&mut self, piece: Range<usize>) {
        let text = &self.text[piece.clone()];
        let bare = text.trim_matches(|c: char| !c.is_alphanumeric());
        if text.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            self.push(text);
        } else if is_dotted(bare) {
            self.push(bare);
        } else {
            let mut end = None;
            for word in words::find(text) {
                let gap = &text[end.unwrap_or(word.start)..word.start];
                if gap.contains(['!', '?', '。', '！', '？']) {
                    self.end_sentence(piece.start + word.start);
                }
                self.push(word.text);
                end = Some(word.end());
            }
        }
    }

    fn first_open_token(&self) -> usize {
        self.sentences.last().map_or(0, |sentence| sentence.tokens.end)
    }

    fn push(&mut self, text: &'a str) {
        let key = Word { start: 0, text }.key();
        let opens = self.first_open_token() == self.tokens.len();
        self.tokens.push(Token { text, hash: random::hash(0, key.as_bytes()), key, opens });
    }

    fn end_sentence(&mut self, end: usize) {
        let tokens = self.first_open_token()..self.tokens.len();
        if !tokens.is_empty() {
            self.sentences.push(Sentence { bytes: self.open..end, tokens });
        }
        self.open = end;
    }
}

/// Whether `word` is like `e.g`, `U.S.A` or `Ph.D`.
fn is_dotted(word: &str) -> bool {
    let is_letters = |part: &str| {
        (1..=2).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_alphabetic())
    };
    matches!(word.as_bytes(), [.., b'.', _]) && word.split('.').all(is_letters)
}

/// Parts `good.The` in two, which would otherwise pass for an address.
fn split_run_on(text: &str, chunk: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let piece = &text[chunk.clone()];
    let is_seam = |four: &[u8]| matches!(four, [b'a'..=b'z', b'a'..=b'z', b'.', b'A'..=b'Z']);
    let seam = piece.as_bytes().windows(4).position(is_seam);
    let seam = seam.filter(|_| !piece.contains(['@', '/', '\\']) && !piece.starts_with("www."));
    let middle = seam.map_or(chunk.end, |at| chunk.start + at + 3);
    [chunk.start..middle, middle..chunk.end].into_iter().filter(|part| !part.is_empty())
}

fn ends_sentence(piece: &str, gap: &str, next: &str) -> bool {
    let goes_on = next.starts_with(char::is_lowercase);
    let bare = piece.trim_end_matches(['"', '\'', '”', '’', '»', ')', '*']);
    if gap.contains('\n') && (!goes_on || gap.matches('\n').count() > 1) {
        true
    } else if bare.ends_with("..") || bare.ends_with('…') {
        !goes_on
    } else if let Some(word) = bare.strip_suffix('.') {
        let word = word.trim_start_matches(|c: char| !c.is_alphanumeric());
        let is_initial = matches!(word.as_bytes(), [b'A'..=b'H' | b'J'..=b'Z']);
        let leads = LEADING.iter().any(|short| short.eq_ignore_ascii_case(word));
        !(is_initial || leads || is_dotted(word) || (word == "etc" && goes_on))
    } else {
        bare.ends_with(['!', '?', '。', '！', '？', '؟', '।'])
    }
}

/// The start of a text on one line, to show as an example.
pub fn excerpt(text: &str) -> String {
    const SHOWN: usize = 200;
    let start = &text[..text.floor_char_boundary(SHOWN)];
    let more = if start.len() < text.len() { "…" } else { "" };
    start.split_whitespace().collect::<Vec<_>>().join(" ") + more
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sentences(text: &str) -> Vec<String> {
        let prose = Prose::new(text);
        let words = |sentence: &Sentence| -> Vec<&str> {
            prose.tokens[sentence.tokens.clone()].iter().map(|token| token.text).collect()
        };
        prose.sentences.iter().map(|sentence| words(sentence).join(" ")).collect()
    }

    #[test]
    fn sentences_end_where_a_reader_ends_them() {
        assert_eq!(
            sentences(
                "Mr. J. Smith paid $4.50 in the U.S. today... and left.Then? \"Nothing!\" ok"
            ),
            ["Mr J Smith paid in the U.S today and left", "Then", "Nothing", "ok"]
        );
        assert_eq!(
            sentences("A title\nA wrapped\nline . so!yes"),
            ["A title", "A wrapped line", "so", "yes"]
        );
    }

    #[test]
    fn links_handles_tags_and_numbers_are_not_words() {
        assert_eq!(
            sentences("@ann see https://t.co/ab.Cd www.ex.Com t.co #wow 2nd <b>🦑"),
            ["see"]
        );
        assert!(sentences(" ?! 12 ").is_empty());
    }
}
