//! C4's rules. It first takes some lines out of a page. Here they are only passed over.

use super::tokens::{self, is_punctuation};

const NOTICES: [&str; 6] = [
    "terms of use",
    "privacy policy",
    "cookie policy",
    "uses cookies",
    "use of cookies",
    "use cookies",
];

/// `words` are those of the whole text.
pub fn broken(text: &str, words: &[&str]) -> Option<String> {
    let mut sentences = 0;
    for line in text.lines().map(str::trim).filter(|line| is_prose(line)) {
        let lower = line.to_lowercase();
        if lower.contains("lorem ipsum") {
            return Some("it has `lorem ipsum`".to_owned());
        } else if lower.contains("javascript") {
            continue;
        } else if line.contains('{') {
            return Some("it has a curly bracket".to_owned());
        } else if !NOTICES.iter().any(|notice| lower.contains(notice)) {
            sentences += if line == text.trim() {
                count_sentences(words)
            } else {
                count_sentences(&tokens::split(line))
            };
        }
    }
    (sentences < 5)
        .then(|| format!("its lines of prose have {sentences} sentences, and must have 5"))
}

fn is_prose(line: &str) -> bool {
    let mut ending = line;
    while let Some((rest, _)) = (ending.strip_suffix(']').and_then(|it| it.rsplit_once('[')))
        .filter(|(_, note)| {
            ["edit", "citation needed"].contains(note) || note.bytes().all(|it| it.is_ascii_digit())
        })
    {
        ending = rest;
    }
    ending.ends_with(['.', '?', '!', '"', '\''])
        && !ending.ends_with("...")
        && line.split_whitespace().nth(2).is_some()
        && line.split_whitespace().all(|word| word.len() <= 1000)
}

fn count_sentences(words: &[&str]) -> usize {
    let (mut count, mut has_ended) = (1, false);
    for &word in words {
        if matches!(word, "." | "!" | "?") {
            has_ended = true;
        } else if has_ended && (!is_punctuation(word) || word.contains(['<', '>', '$', '=', '+'])) {
            (count, has_ended) = (count + 1, false);
        }
    }
    count
}
