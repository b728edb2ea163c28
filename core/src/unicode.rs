//! The one normal form in which texts and labels are compared, and the kinds of character.

use std::borrow::Cow;

use unicode_normalization::char::is_combining_mark;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

/// `text` in Unicode's form NFC, where `é` is one character. macOS and some exports write it as two.
///
/// ```
/// assert_eq!(textassay_core::composed("cafe\u{301}"), "café");
/// ```
pub fn composed(text: &str) -> Cow<'_, str> {
    match text.is_ascii() || is_nfc_quick(text.chars()) == IsNormalized::Yes {
        true => text.into(),
        false => text.nfc().collect::<String>().into(),
    }
}

/// Whether `c` is part of a word: a letter, or an accent or vowel sign on one.
#[inline]
pub fn is_letter(c: char) -> bool {
    // The selectors that follow an emoji are marks too.
    c.is_alphabetic()
        || !c.is_ascii() && is_combining_mark(c) && !matches!(c, '\u{fe00}'..='\u{fe0f}')
}

/// Whether `c` is in one of the blocks that hold the emoji.
pub fn is_emoji(c: char) -> bool {
    matches!(c, '\u{2600}'..='\u{27bf}' | '\u{2b50}' | '\u{1f000}'..='\u{1faff}')
}

/// How many characters of `text` were UTF-8 that was read as Windows-1252 or Latin-1.
///
/// ```
/// use textassay_core::mojibake;
///
/// assert_eq!(mojibake("cafÃ© â€“ ðŸ˜€"), 3);
/// assert_eq!(mojibake("NÃO, IRMÃ…, voilà\u{a0}», „Fuß“ é…”"), 0);
/// ```
pub fn mojibake(text: &str) -> usize {
    if text.is_ascii() {
        return 0;
    }
    let is_tail =
        |c: char| matches!(c, '\u{80}'..='\u{bf}') || "€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ".contains(c);
    let begins_one = |&(at, lead): &(usize, char)| {
        // The other first bytes are letters that end real words, before quote marks and ellipses.
        let (tails, is_telling) = match lead {
            'Ã' if text[..at].ends_with(|c: char| c.is_ascii_uppercase())
                && text[..at].chars().rev().nth(1).is_some_and(char::is_uppercase) =>
            {
                (1, false)
            }
            'Â' | 'Ã' | 'Ä' | 'Å' | 'Î' | 'Ï' | 'Ð' | 'Ñ' | '×' | 'Ø' | 'Ù' => (1, true),
            'à'..='ï' => (2, lead == 'â'),
            'ð' => (3, true),
            _ => return false,
        };
        let after = || text[at + lead.len_utf8()..].chars().take(tails);
        after().filter(|&c| is_tail(c)).count() == tails
            && (is_telling || !after().all(|c| "\u{a0}»«“”’…".contains(c)))
    };
    text.char_indices().filter(begins_one).count()
}

/// `text` in pieces of at most so many `bytes`, each with its start. They end before white space where
/// there is any.
pub fn pieces(text: &str, bytes: usize) -> impl Iterator<Item = (usize, &str)> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = &text[start..];
        let mut piece = &rest[..rest.floor_char_boundary(bytes.max(4))];
        if piece.len() < rest.len() {
            let space = piece.rfind(char::is_whitespace).filter(|&at| at > 0);
            piece = &piece[..space.unwrap_or(piece.len())];
        }
        start += piece.len();
        (!piece.is_empty()).then_some((start - piece.len(), piece))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn pieces_cover_a_text_and_split_no_word_that_fits_one() {
        let text = "crème brûlée ".repeat(25) + &"é".repeat(100);
        let pieces = Vec::from_iter(super::pieces(&text, 100));
        assert_eq!(String::from_iter(pieces.iter().map(|it| it.1)), text);
        assert!(pieces.iter().all(|(at, piece)| text[*at..].starts_with(piece)));
        assert!(pieces[1..4].iter().all(|(_, piece)| piece.starts_with(' ')));
    }
}
