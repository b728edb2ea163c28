//! The words of a text, and their n-grams.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use crate::options::LONGEST_NGRAM;

/// What stands for the two ends of a text. No word or mark is spelt so.
const ENDS: [&str; 2] = ["<s>", "</s>"];

/// A text's words in lower case, with a space on either side of each, so that an n-gram is a slice.
///
/// Words are Unicode's. An emoji is a word, and so is each character of a script without spaces,
/// which leaves it to the n-grams to join them.
pub struct Words(String);

impl Words {
    /// With `punctuation`, marks are words too, and so are the ends of a text that is not blank.
    pub fn new(text: &str, punctuation: bool) -> Self {
        Self::split(text, punctuation, punctuation.then_some(ENDS), |_| false)
    }

    /// The words and marks, with no ends. What stands between spaces is not split if it `is_whole`.
    pub fn keeping(text: &str, is_whole: impl Fn(&str) -> bool) -> Self {
        Self::split(text, true, None, is_whole)
    }

    fn split(
        text: &str,
        punctuation: bool,
        ends: Option<[&str; 2]>,
        is_whole: impl Fn(&str) -> bool,
    ) -> Self {
        let mut words = String::with_capacity(text.len() + 16);
        words.push(' ');
        let mut text = text.to_lowercase();
        if !text.is_ascii() {
            // Keyboards differ in their apostrophe, and in whether an emoji asks for colour.
            text = text.replace('’', "'").replace('\u{FE0F}', "");
        }
        let mut push = |word: &str| words.extend([word, " "]);
        let ends = ends.filter(|_| !text.trim().is_empty());
        ends.inspect(|[start, _]| push(start));
        for piece in text.split_whitespace() {
            // Most pieces are one plain word and perhaps a mark, and segmenting is slow.
            let (word, rest) =
                piece.split_at(piece.bytes().take_while(u8::is_ascii_alphanumeric).count());
            if rest.is_empty() || is_whole(piece) {
                push(piece);
            } else if matches!(rest, "." | "," | "!" | "?" | ";" | ":") {
                let parts = [word, if punctuation { rest } else { "" }];
                parts.into_iter().filter(|part| !part.is_empty()).for_each(&mut push);
            } else {
                let parts = piece.split_word_bounds();
                parts.filter(|part| punctuation || is_word(part)).for_each(&mut push);
            }
        }
        ends.inspect(|[_, end]| push(end));
        Self(words)
    }

    /// Visits every run of up to `longest` words.
    pub fn for_each_ngram<'a>(&'a self, longest: usize, mut visit: impl FnMut(&'a str)) {
        // Where the last few words start, the latest first.
        let mut starts = [0; LONGEST_NGRAM];
        for (span, seen) in self.spans().zip(1..) {
            starts.copy_within(..LONGEST_NGRAM - 1, 1);
            starts[0] = span.start;
            starts[..longest.min(seen)].iter().for_each(|&start| visit(&self.0[start..span.end]));
        }
    }

    /// All of them, each followed by a space.
    pub fn as_str(&self) -> &str {
        &self.0[1..]
    }

    /// The words and marks, without the ends.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.padded().map(|word| &word[1..word.len() - 1])
    }

    /// The same, each between its two spaces.
    pub fn padded(&self) -> impl Iterator<Item = &str> {
        let spans = self.spans().filter(|span| !ENDS.contains(&&self.0[span.clone()]));
        spans.map(|span| &self.0[span.start - 1..=span.end])
    }

    fn spans(&self) -> impl Iterator<Item = Range<usize>> {
        let spaces = self.0.bytes().enumerate().skip(1).filter(|&(_, byte)| byte == b' ');
        spaces.scan(1, |start, (end, _)| Some(std::mem::replace(start, end + 1)..end))
    }
}

/// Visits every run of 2 to `longest` characters of `word`.
pub fn for_each_char_ngram<'a>(word: &'a str, longest: usize, mut visit: impl FnMut(&'a str)) {
    for (start, _) in word.char_indices() {
        let rest = &word[start..];
        for (at, last) in rest.char_indices().take(longest).skip(1) {
            visit(&rest[..at + last.len_utf8()]);
        }
    }
}

/// Whether a segment of a text is a word, and not a mark.
pub fn is_word(segment: &str) -> bool {
    segment.chars().any(|c| c.is_alphanumeric() || is_emoji(c))
}

/// Whether a mark ends a sentence.
pub fn ends_sentence(mark: &str) -> bool {
    mark.starts_with(['.', '!', '?', '…', '。', '！', '？', '؟', '।'])
}

/// By whole blocks, so that a new Unicode version does not change the answer.
fn is_emoji(c: char) -> bool {
    matches!(c, '\u{2300}'..='\u{23FF}' | '\u{2600}'..='\u{27BF}' | '\u{2B00}'..='\u{2BFF}'
        | '\u{1F000}'..='\u{1FAFF}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_found_in_any_script() {
        for (text, words) in [
            ("I DIDN’T pay $4.50,\t(l'Été)!", "i didn't pay 4.50 l'été "),
            ("bad🦑🦑 ❤️ ❤ 👍🏽⭐", "bad 🦑 🦑 ❤ ❤ 👍🏽 ⭐ "),
            ("很好吃。", "很 好 吃 "),
            ("ดีมาก", "ดี ม า ก "),
            ("बहुत अच्छा", "बहुत अच्छा "),
            (" ?! ", ""),
        ] {
            assert_eq!(&Words::new(text, false).0[1..], words);
        }
    }

    #[test]
    fn marks_and_ends_can_be_words() {
        let words = Words::new("Who, me?! <s>", true);
        assert_eq!(words.0, " <s> who , me ? ! < s > </s> ");
        assert_eq!(words.iter().count(), 8);
        assert_eq!(Words::new(" ", true).0, " ");
    }

    #[test]
    fn ngrams_are_runs_of_words_or_characters() {
        let (words, mut ngrams) = (Words::new("Not so, good", false), Vec::new());
        words.for_each_ngram(2, |ngram| ngrams.push(ngram));
        assert_eq!(ngrams, ["not", "so", "not so", "good", "so good"]);
        ngrams.clear();
        for_each_char_ngram(" où ", 3, |ngram| ngrams.push(ngram));
        assert_eq!(ngrams, [" o", " où", "où", "où ", "ù "]);
    }
}
