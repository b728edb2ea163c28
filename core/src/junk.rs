//! Texts that have no real words. The rules need no model and no word list, so they hold in every
//! task and language, and they err towards calling a text real.

/// What people and programs write for "no answer".
const PLACEHOLDERS: [&str; 9] =
    ["n/a", "n.a", "na", "nan", "nil", "none", "null", "tbd", "undefined"];

/// Those that are words when they lack their marks, and those of other scripts.
const EXACT_PLACEHOLDERS: &str = "#NAME?|#REF!|#VALUE!|#DIV/0!|#NUM!|\\N|NaT|[deleted]|[removed]|[object Object]|(blank)|(empty)|н/д|暂无";

const KEYBOARD_ROWS: [&str; 4] = ["qwertyuiop", "asdfghjkl", "zxcvbnm", "azertyuiop"];

/// One word that stands alone this often is no longer emphasis.
const REPEATS: usize = 8;

/// Every row is asked, so the search ends once real words lead by this many.
const ENOUGH_WORDS: usize = 4;

/// Why a text has no real words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Junk {
    /// It stands for no answer, as `n/a` does.
    Placeholder,
    /// It has no letters.
    NoLetters,
    /// It is mostly made of strings that are no words.
    RandomKeys,
    /// It is one word over and over.
    OneWord,
}

/// Whether `text` is any kind of [`Junk`].
///
/// ```
/// assert!(textassay_core::is_junk("asdf qwer") && !textassay_core::is_junk("ok"));
/// ```
pub fn is_junk(text: &str) -> bool {
    junk(text).is_some()
}

/// Why `text` has no real words, if it has none.
pub fn junk(text: &str) -> Option<Junk> {
    let bare = text.trim_matches(|c: char| !c.is_alphanumeric());
    let is_placeholder = |word: &str| PLACEHOLDERS.iter().any(|it| word.eq_ignore_ascii_case(it));
    // Joining two missing cells gives `nan nan`.
    let is_missing = bare.split_whitespace().all(|word| word == "nan") && !bare.is_empty();
    if is_placeholder(bare)
        || is_missing
        || text.len() < 20 && EXACT_PLACEHOLDERS.split('|').any(|it| it == text.trim())
    {
        return Some(Junk::Placeholder);
    }
    let mut words = text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    let Some(first) = words.next() else { return Some(Junk::NoLetters) };
    let (mut count, mut mash, mut is_varied, mut has_vowels) = (0, 0, false, false);
    for word in [first].into_iter().chain(words) {
        let is_mash = is_mash(word);
        (count, mash) = (count + 1, mash + usize::from(is_mash));
        is_varied |= !word.eq_ignore_ascii_case(first);
        has_vowels |= !is_mash && (!word.is_ascii() || 6 * vowels(word) > word.len());
        if is_varied && count >= 2 * mash + ENOUGH_WORDS {
            return None;
        }
    }
    // Half is not enough beside a word that can be spoken, as in `xlsx export`.
    if 2 * mash > count || 2 * mash == count && !has_vowels {
        return Some(Junk::RandomKeys);
    }
    (!is_varied && count >= REPEATS).then_some(Junk::OneWord)
}

fn vowels(word: &str) -> usize {
    word.bytes().filter(|letter| b"aeiouy".contains(&letter.to_ascii_lowercase())).count()
}

/// Whether a string of letters was typed at random: along a row of keys, on one key, or with a rare
/// letter and no vowel.
fn is_mash(word: &str) -> bool {
    if word.len() < 4 || !word.is_ascii() {
        return false;
    }
    let is_along = |row: &&str| {
        row.as_bytes().windows(word.len()).any(|keys| keys.eq_ignore_ascii_case(word.as_bytes()))
    };
    // `wert` is German.
    KEYBOARD_ROWS.iter().any(is_along) && !word.eq_ignore_ascii_case("wert")
        || word.bytes().all(|letter| letter == word.as_bytes()[0])
        || vowels(word) == 0 && word.contains(['j', 'q', 'x', 'z'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn placeholders_symbols_and_random_letters_are_junk() {
        let repeated = "great ".repeat(200);
        let junk = ["???", ".", "8841", " N/A ", "(none)", "asdf qwer", "zxqv 8841", "xkcd blorft"];
        for text in junk.into_iter().chain([
            "aaaaaa",
            "ASDF",
            "-",
            "#REF!",
            "[deleted]",
            "nan nan",
            &repeated,
        ]) {
            assert!(is_junk(text), "{text}");
        }
    }

    #[test]
    fn short_and_foreign_texts_are_real() {
        let english = [
            "ok",
            "no",
            "deleted",
            "A+",
            "html error",
            "XLSX broken",
            "none of it works",
            "no no no",
        ];
        let foreign = ["很好", "ممتاز", "बहुत अच्छा", "Wert", "très bien", "strč prst skrz krk"];
        let beside_no_word = ["xlsx export", "pptx crashes", "mmmm delicious", "qwerty keyboard"];
        for text in english.into_iter().chain(foreign).chain(beside_no_word) {
            assert!(!is_junk(text), "{text}");
        }
    }
}
