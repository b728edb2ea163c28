//! Whether a word is sound, short for something, or misspelt.

use super::lexicon;
use crate::prose::Token;

/// An abbreviation without full stops has this many letters.
const SHORT: std::ops::RangeInclusive<usize> = 2..=5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spelling {
    Sound,
    Abbreviation,
    Misspelt,
}

pub fn judge(token: &Token) -> Spelling {
    let key = token.key.strip_suffix("'s").unwrap_or(&token.key);
    if is_abbreviation(token, key) {
        Spelling::Abbreviation
    } else if lexicon::knows(key) || token.is_name() || !key.is_ascii() || lexicon::is_derived(key)
    {
        Spelling::Sound
    } else if token.text.starts_with(char::is_lowercase) || is_long_typo(key) {
        Spelling::Misspelt
    } else {
        // It opens a sentence or is in capitals, so nothing shows that it is not a name.
        Spelling::Sound
    }
}

/// Most short names are a letter away from some word.
fn is_long_typo(key: &str) -> bool {
    key.len() > *SHORT.end() && lexicon::is_typo(key)
}

fn is_abbreviation(token: &Token, key: &str) -> bool {
    if key.contains('.') {
        return true;
    }
    if !SHORT.contains(&key.len()) || !key.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return false;
    }
    // A doubled letter marks a sound or a tokenised ending: `hmm`, `shh`, `'ll`.
    let is_skeleton = !key.contains(['a', 'e', 'i', 'o', 'u', 'y'])
        && !key.as_bytes().windows(2).any(|two| two[0] == two[1]);
    is_skeleton
        || match lexicon::find(key) {
            Some(entry) if entry.ordinary => false,
            Some(entry) => entry.shortened || !entry.name,
            None => token.is_upper_case(),
        }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prose::Prose;

    fn judged(text: &str, wanted: Spelling) -> Vec<&str> {
        let tokens = Prose::new(text).tokens;
        tokens.iter().filter(|token| judge(token) == wanted).map(|token| token.text).collect()
    }

    #[test]
    fn dialects_names_and_addresses_are_not_misspelt() {
        let text = "Recieved the colour, the color and a well-organised tyre from Wojtyszko's \
            neighbour @zxqv at http://exmaple.org #sooper. Brzezicki didn’t like the smörgåstårta, \
            a rebooked storyline, which was TERIBLE and definately half-bakd.";
        let wrong = ["Recieved", "TERIBLE", "definately", "half-bakd"];
        assert_eq!(judged(text, Spelling::Misspelt), wrong);
    }

    #[test]
    fn abbreviations_are_told_from_shouting() {
        let text = "Dr. No, pls SEND IT to LHR by Feb, e.g. on a dvd, etc. Hmm, he sat in the sun.";
        assert_eq!(
            judged(text, Spelling::Abbreviation),
            ["Dr", "pls", "LHR", "Feb", "e.g", "dvd", "etc"]
        );
    }
}
