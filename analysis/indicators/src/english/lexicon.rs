//! The words of English, from Harper's dictionary and the Dale–Chall list.

use std::sync::LazyLock;

use harper_core::spell::{Dictionary, MutableDictionary};

use crate::{Map, Set};

/// No common word has more letters.
const LONGEST: usize = 24;

/// What the dictionary says of a word in any letter case, and in any dialect.
#[derive(Clone, Copy, Default)]
pub struct Entry {
    /// It may be written in small letters: it is more than a name or an acronym.
    pub ordinary: bool,
    /// It is ordinary, and in frequent use.
    pub common: bool,
    /// It may be written with a capital and small letters.
    pub name: bool,
    /// It is listed with a full stop, or marked as short for a word.
    pub shortened: bool,
}

static WORDS: LazyLock<Map<Box<str>, Entry>> = LazyLock::new(|| {
    let dictionary = MutableDictionary::curated();
    let mut words = Map::<Box<str>, Entry>::default();
    for letters in dictionary.words_iter() {
        let Some(facts) = dictionary.get_word_metadata_exact(letters) else { continue };
        let word: String = letters.iter().collect();
        let entry = words.entry(word.trim_end_matches('.').to_lowercase().into()).or_default();
        let ordinary = !word.contains(char::is_uppercase);
        // Marked words of two letters are chemical symbols and states: `He`, `No`, `IN`.
        let marked = facts.abbreviation == Some(true) && word.len() > 2;
        entry.ordinary |= ordinary && !word.ends_with('.');
        entry.common |= ordinary && facts.common;
        entry.name |= !ordinary && !marked && word.contains(char::is_lowercase);
        entry.shortened |= marked || word.ends_with('.');
    }
    words
});

/// The entry for a word in lower case.
pub fn find(key: &str) -> Option<Entry> {
    WORDS.get(key).copied()
}

/// Whether the word, or each part of it between hyphens, is listed. `'s` may follow any word.
pub fn knows(key: &str) -> bool {
    let is_listed = |part: &str| {
        // Corpora that come tokenised have `do n't` and `we 'll`.
        part.len() == 1 || WORDS.contains_key(part) || ["n't", "ll", "ve"].contains(&part)
    };
    let stem = key.strip_suffix("'s").unwrap_or(key);
    is_listed(stem) || (stem.contains('-') && stem.split('-').all(is_listed))
}

/// Whether the word is made as new words are: `rebook`, `storyline`.
pub fn is_derived(key: &str) -> bool {
    const PREFIXES: [&str; 7] = ["re", "un", "non", "pre", "anti", "over", "under"];
    const PART: usize = 4;
    let is_part = |part: &str| part.len() >= PART && find(part).is_some_and(|entry| entry.common);
    let mut halves = (PART..key.len().min(LONGEST)).filter_map(|at| key.split_at_checked(at));
    PREFIXES.iter().filter_map(|prefix| key.strip_prefix(prefix)).any(is_part)
        || halves.any(|(first, second)| is_part(second) && is_part(first))
}

/// Whether one letter dropped, added or changed, or two exchanged, make this a common word.
pub fn is_typo(key: &str) -> bool {
    if !key.is_ascii() || key.len() > LONGEST {
        return false;
    }
    let mut word = String::new();
    let mut spells = |parts: &[&str]| {
        word.clear();
        word.extend(parts.iter().copied());
        find(&word).is_some_and(|entry| entry.common)
    };
    const LETTERS: &str = "abcdefghijklmnopqrstuvwxyz'";
    (0..=key.len()).map(|at| key.split_at(at)).any(|(before, rest)| {
        let (this, after) = rest.split_at(rest.len().min(1));
        let (next, last) = after.split_at(after.len().min(1));
        spells(&[before, after])
            || spells(&[before, next, this, last])
            || (0..LETTERS.len())
                .map(|at| &LETTERS[at..=at])
                .any(|new| spells(&[before, new, rest]) || spells(&[before, new, after]))
    })
}

/// Whether the word is on the Dale–Chall list, or is a regular form of one that is.
pub fn is_familiar(key: &str) -> bool {
    static LIST: LazyLock<Set<&str>> =
        LazyLock::new(|| dale_chall::DALE_CHALL.iter().copied().collect());
    const ENDINGS: [&str; 8] = ["'s", "s", "es", "ed", "ing", "er", "est", "ly"];
    let is_stem = |stem: &str| {
        LIST.contains(stem)
            || LIST.contains(&*format!("{stem}e"))
            || match stem.as_bytes() {
                [start @ .., b'i'] => LIST.contains(&*format!("{}y", &stem[..start.len()])),
                [.., a, b] if a == b && b.is_ascii() => LIST.contains(&stem[..stem.len() - 1]),
                _ => false,
            }
    };
    let is_form = |word: &str| {
        LIST.contains(word)
            || ENDINGS.iter().filter_map(|ending| word.strip_suffix(ending)).any(is_stem)
    };
    is_form(key) || (key.contains('-') && key.split('-').all(is_form))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regular_forms_of_familiar_words_are_familiar() {
        for word in ["dog", "dogs", "dog's", "baked", "carries", "stopping", "happier", "dog-tired"]
        {
            assert!(is_familiar(word), "{word}");
        }
        assert!(!is_familiar("xylophones") && !is_familiar("dog-eccentric"));
    }
}
