//! A text as words, numbers and marks, by rules that know no language. Saved models depend on them.

use textassay_core::{is_letter, random};

/// Only this much of a text is read, which bounds the time that one row can take.
const MOST_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A word that does not begin with a capital, as none does in a script without case.
    Plain,
    Capitalised,
    /// A word of two letters or more, all of them capitals.
    Capitals,
    Number,
    Mark(char),
}

#[derive(Clone, Copy)]
pub struct Token {
    pub kind: Kind,
    /// Of a word in lower case, or of a number.
    pub hash: u64,
}

impl Token {
    pub fn is_word(&self) -> bool {
        matches!(self.kind, Kind::Plain | Kind::Capitalised | Kind::Capitals)
    }
}

#[derive(Default)]
pub struct Tokens<'a> {
    /// The part that was read.
    pub text: &'a str,
    pub all: Vec<Token>,
    /// The words in lower case, each after a space.
    pub spelling: String,
    pub words: usize,
    pub letters: usize,
    pub ideographs: usize,
    /// The characters other than white space.
    pub visible: usize,
    /// The places where a capital follows a small letter, as when a menu's entries run together.
    pub joins: usize,
}

/// Chinese and Japanese put no spaces between words, which have about two of these.
fn is_ideograph(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

impl<'a> Tokens<'a> {
    pub fn of(text: &'a str) -> Self {
        let text = &text[..text.floor_char_boundary(MOST_BYTES)];
        let (all, spelling) =
            (Vec::with_capacity(text.len() / 4), String::with_capacity(text.len() + 2));
        let (mut tokens, mut rest) = (Self { text, all, spelling, ..Self::default() }, text);
        while let Some(first) = rest.chars().next() {
            let mut length = first.len_utf8();
            if first == '@' {
                // A handle is one mark, however it is spelt.
                length += rest[1..]
                    .find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                    .unwrap_or(rest.len() - 1);
                tokens.visible += 1;
                tokens.all.push(Token { kind: Kind::Mark(first), hash: 0 });
            } else if is_letter(first) {
                length = tokens.word(rest);
            } else if first.is_numeric() {
                length = rest.find(|c: char| !c.is_numeric()).unwrap_or(rest.len());
                tokens.visible += rest[..length].chars().count();
                let hash = random::hash(0, &rest.as_bytes()[..length]);
                tokens.all.push(Token { kind: Kind::Number, hash });
            } else if !first.is_whitespace() {
                tokens.visible += 1;
                tokens.all.push(Token { kind: Kind::Mark(first), hash: 0 });
            }
            rest = &rest[length..];
        }
        tokens.spelling.push(' ');
        tokens.visible += tokens.letters;
        tokens
    }

    /// Reads the word that `text` begins with, and gives its length.
    fn word(&mut self, text: &str) -> usize {
        self.spelling.push(' ');
        let (start, mut end) = (self.spelling.len(), 0);
        let (mut letters, mut capitals, mut ideographs, mut after_small) = (0, 0, 0, false);
        for c in text.chars() {
            let is_inner_apostrophe =
                || matches!(c, '\'' | '’') && text[end + c.len_utf8()..].starts_with(is_letter);
            if ideographs == 2 || !(is_letter(c) || is_inner_apostrophe()) {
                break;
            }
            (end, letters) = (end + c.len_utf8(), letters + 1);
            if c.is_uppercase() {
                (capitals, self.joins) = (capitals + 1, self.joins + usize::from(after_small));
                self.spelling.extend(c.to_lowercase());
            } else {
                ideographs += usize::from(is_ideograph(c));
                self.spelling.push(if c == '’' { '\'' } else { c });
            }
            after_small = c.is_lowercase();
        }
        let kind = match text.starts_with(char::is_uppercase) {
            true if letters > 1 && capitals == letters => Kind::Capitals,
            true => Kind::Capitalised,
            false => Kind::Plain,
        };
        self.all.push(Token { kind, hash: random::hash(0, &self.spelling.as_bytes()[start..]) });
        (self.words, self.letters) = (self.words + 1, self.letters + letters);
        self.ideographs += ideographs;
        end
    }

    /// A hash of each run of `length` of the tokens that are `wanted`.
    pub fn runs(&self, length: usize, wanted: fn(&Token) -> bool) -> Vec<u64> {
        let hashes = Vec::from_iter(self.all.iter().filter(|it| wanted(it)).map(|it| it.hash));
        let joined = |run: &[u64]| run.iter().fold(0u64, |all, one| all.rotate_left(17) ^ one);
        hashes.windows(length).map(joined).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_found_in_every_kind_of_script() {
        for (text, words) in [
            ("It’s 4 o'clock, 'Ann'!", " it's o'clock ann "),
            ("@ann_1 @ Þú ÉRT hér @", " þú ért hér "),
            ("नमस्ते दुनिया।", " नमस्ते दुनिया "),
            ("这部电影很好看。", " 这部 电影 很好 看 "),
            ("", " "),
        ] {
            assert_eq!(Tokens::of(text).spelling, words);
        }
    }
}
