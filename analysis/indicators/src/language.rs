//! Which language a row is in. Only English rows are checked against English words and rules.

use std::sync::LazyLock;

use textassay_core::{Row, mojibake, random};
use textassay_language::{Lang, Script, guess, stated, ungarbled};

use crate::Map;
use crate::english::lexicon;
use crate::prose::{Prose, Token, excerpt};

/// More words do not change the answer.
const ENOUGH: usize = 80;

/// The languages that have stop words, with their ISO 639-1 codes. English is first.
const LISTED: [(&str, Lang); 25] = [
    ("en", Lang::Eng),
    ("ar", Lang::Ara),
    ("az", Lang::Aze),
    ("be", Lang::Bel),
    ("bn", Lang::Ben),
    ("ca", Lang::Cat),
    ("da", Lang::Dan),
    ("de", Lang::Deu),
    ("el", Lang::Ell),
    ("es", Lang::Spa),
    ("fi", Lang::Fin),
    ("fr", Lang::Fra),
    ("he", Lang::Heb),
    ("hu", Lang::Hun),
    ("id", Lang::Ind),
    ("it", Lang::Ita),
    ("ne", Lang::Nep),
    ("nl", Lang::Nld),
    ("no", Lang::Nob),
    ("pt", Lang::Por),
    ("ro", Lang::Ron),
    ("ru", Lang::Rus),
    ("sv", Lang::Swe),
    ("tr", Lang::Tur),
    ("zh", Lang::Cmn),
];

/// For the hash of each stop word, a bit for each of the listed languages that has it.
static STOP_WORDS: LazyLock<Map<u64, u32>> = LazyLock::new(|| {
    let mut words = Map::default();
    for (bit, (code, _)) in LISTED.iter().enumerate() {
        for word in stop_words::lookup(code).unwrap_or_default() {
            *words.entry(random::hash(0, word.as_bytes())).or_default() |= 1 << bit;
        }
    }
    words
});

fn lists_with(token: &Token) -> u32 {
    STOP_WORDS.get(&token.hash).copied().unwrap_or(0)
}

#[derive(Clone, Debug, PartialEq)]
pub enum Language {
    Known(Lang),
    /// Stated by a tag that names none of the known ones.
    Other(String),
    Undetermined,
}

impl Language {
    /// The one that the row states, or else the one that its words show.
    pub fn of(row: &Row, prose: &Prose) -> Self {
        match &row.language {
            Some(tag) => stated(tag).map_or_else(|| Self::Other(tag.clone()), Self::Known),
            None if mojibake(prose.text) > 0 => {
                let sound = Vec::from_iter(ungarbled(prose.text)).join(" ");
                detect(&Prose::new(&sound).tokens).map_or(Self::Undetermined, Self::Known)
            }
            None => detect(&prose.tokens).map_or(Self::Undetermined, Self::Known),
        }
    }

    pub fn is_english(&self) -> bool {
        *self == Self::Known(Lang::Eng)
    }

    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Known(language) => Some(language.eng_name()),
            Self::Other(tag) => Some(tag),
            Self::Undetermined => None,
        }
    }

    /// The test for its stop words. A language without a list of its own takes the English one.
    pub fn stop_words(&self) -> impl Fn(&Token) -> bool {
        let bit = LISTED.iter().position(|&(_, known)| *self == Self::Known(known)).unwrap_or(0);
        move |token| lists_with(token) >> bit & 1 == 1
    }
}

/// The English name of a row's language, as a profile has it, if that can be told.
pub fn language_of(row: &Row) -> Option<String> {
    // The words that count are within this.
    let start = &row.text[..row.text.floor_char_boundary(16 * ENOUGH)];
    Language::of(row, &Prose::new(start)).name().map(excerpt)
}

/// Letter trigrams tell a long text's language, but are seldom sure of a short one's. There, the
/// dictionary and the stop words decide.
fn detect(tokens: &[Token]) -> Option<Lang> {
    let tokens = &tokens[..tokens.len().min(ENOUGH)];
    // Names belong to no language, unless they are all there is.
    let mut words: Vec<&Token> = tokens.iter().filter(|token| !token.is_name()).collect();
    if 3 * words.len() < tokens.len() {
        words = tokens.iter().collect();
    }
    let letters = |test: fn(&str) -> bool| -> f64 {
        let sum = |all: bool| -> usize {
            let keys = words.iter().map(|token| &*token.key);
            keys.filter(|key| all || test(key)).map(str::len).sum()
        };
        sum(false) as f64 / sum(true).max(1) as f64
    };
    let mut votes = [0usize; LISTED.len()];
    for lists in words.iter().map(|token| lists_with(token)).filter(|&lists| lists != 0) {
        (0..).zip(&mut votes).for_each(|(bit, count)| *count += (lists >> bit & 1) as usize);
    }
    let (english, most) = (votes[0], votes.iter().copied().max().unwrap_or(0));
    let known = letters(lexicon::knows);
    if known >= 0.9 || (known >= 0.7 && english == most) {
        return Some(Lang::Eng);
    }

    // German writes its nouns as names.
    let among = |candidates: &[Lang]| guess(tokens.iter().map(|token| &*token.key), candidates);
    let guess = among(&[])?;
    if guess.is_reliable() && (english < 2 || english < most) {
        return Some(guess.lang());
    }
    if english == most && guess.script() == Script::Latin {
        let nearly = letters(|key| lexicon::knows(key) || (key.len() > 3 && lexicon::is_typo(key)));
        let is_english = nearly >= if english > 0 { 0.6 } else { 0.9 } && known > 0.0;
        return is_english.then_some(Lang::Eng);
    }
    let leaders = LISTED.iter().zip(votes).filter(|&(_, count)| count == most && most > 0);
    let leaders: Vec<Lang> = leaders.map(|(&(_, language), _)| language).collect();
    if leaders.contains(&guess.lang()) {
        Some(guess.lang())
    } else if most >= 2 && 3 * most >= words.len() {
        among(&leaders).map(|guess| guess.lang())
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(text: &str, tag: Option<&str>) -> Option<String> {
        let row = Row { text: text.to_owned(), language: tag.map(str::to_owned), pair: None };
        Language::of(&row, &Prose::new(text)).name().map(str::to_owned)
    }

    #[test]
    fn short_and_misspelt_rows_are_told_apart_from_foreign_ones() {
        for (text, language) in [
            ("Awful.", Some("English")),
            ("the servise was terible and realy slow", Some("English")),
            ("@ann thanks to Wojtyszko at Szczecin!", Some("English")),
            ("No me gusta el servicio de esta tienda", Some("Spanish")),
            ("Das Essen war kalt und nicht gut", Some("German")),
            ("この映画はとても面白かったです", Some("Japanese")),
            ("It wasnâ€™t the cafÃ© that we had in mind for thÃ\u{a0}t night", Some("English")),
            ("Excelente servicio", None),
            ("12 🦑 http://a.b", None),
        ] {
            assert_eq!(name(text, None).as_deref(), language, "{text}");
        }
    }

    #[test]
    fn a_stated_language_is_believed() {
        for tag in ["es", "ES-mx", "spa", "spanish"] {
            assert_eq!(name("good", Some(tag)).as_deref(), Some("Spanish"), "{tag}");
        }
        assert_eq!(name("good", Some("tlh")).as_deref(), Some("tlh"));
        LISTED.iter().for_each(|(code, _)| assert!(stop_words::lookup(code).is_some(), "{code}"));
    }
}
