//! The published rules by which web documents are filtered, with their published thresholds. They are
//! made for English documents: the first would remove most tweets.

mod c4;
mod fineweb;
mod gopher;
mod tokens;

use std::cell::OnceCell;
use std::str::FromStr;

use serde::Serialize;
use textassay_core::{Error, Result, bail};

use crate::Set;
use crate::prose::MOST_BYTES;

/// A set of rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RuleSet {
    /// The rules for quality and for repetition of Rae and others (2021).
    Gopher,
    /// Those of Raffel and others (2020), less the list of bad words.
    C4,
    /// Those that Penedo and others (2024) added.
    FineWeb,
}

impl FromStr for RuleSet {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(match name.trim().to_lowercase().as_str() {
            "gopher" => Self::Gopher,
            "c4" => Self::C4,
            "fineweb" => Self::FineWeb,
            _ => bail!("there are no rules called `{name}`; choose from gopher, c4 and fineweb"),
        })
    }
}

/// For each of the `sets` that `text` fails, its name and the first rule that is broken.
pub fn broken_rules(text: &str, sets: &[RuleSet]) -> Vec<(&'static str, String)> {
    // Gopher's longest document fits, and the time for one row is bounded.
    let text = &text[..text.floor_char_boundary(4 * MOST_BYTES)];
    let words = OnceCell::new();
    let words = || words.get_or_init(|| tokens::split(text)).as_slice();
    let broken = |set: &RuleSet| match set {
        RuleSet::Gopher => Some((
            "Gopher",
            gopher::quality(text, words()).or_else(|| gopher::repetition(text, words()))?,
        )),
        RuleSet::C4 => Some(("C4", c4::broken(text, words())?)),
        RuleSet::FineWeb => Some(("FineWeb", fineweb::broken(text, words())?)),
    };
    sets.iter().filter_map(broken).collect()
}

/// The rule's `wording`, with the share, if `part` is more than `limit` of `whole`.
fn over(part: usize, whole: usize, limit: f64, wording: &str) -> Option<String> {
    let share = part as f64 / whole as f64;
    (share > limit)
        .then(|| format!("{:.0}% {wording}, and the limit is {:.0}%", 100.0 * share, 100.0 * limit))
}

/// How many of `pieces` have come before, and their characters.
fn repeated(pieces: &[&str]) -> (usize, usize) {
    let mut seen = Set::default();
    let again = pieces.iter().filter(|piece| !seen.insert(**piece));
    again.fold((0, 0), |(count, length), piece| (count + 1, length + piece.chars().count()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOUND: &str = "The ferry left the harbour an hour late, and nobody on board seemed to mind. \
        We sat with our backs to the wind. A deckhand pointed out the seals that live on the far rocks. \
        By noon the island had risen out of the haze.\n\nIts only village has a shop, a chapel and two \
        dozen houses. We were glad to be there.";

    fn broken(text: &str, set: RuleSet) -> String {
        broken_rules(text, &[set]).pop().map(|it| it.1).unwrap_or_default()
    }

    #[test]
    fn a_sound_document_breaks_no_rule() {
        assert_eq!(broken_rules(SOUND, &[RuleSet::Gopher, RuleSet::C4, RuleSet::FineWeb]), []);
    }

    #[test]
    fn each_rule_names_what_breaks_it() {
        use RuleSet::{C4, FineWeb, Gopher};
        let lines = |start: &str, end: &str| {
            String::from_iter(
                SOUND.split(". ").map(|it| format!("{start}{}{end}\n", it.replace('\n', " "))),
            )
        };
        for (set, text, words) in [
            (Gopher, "Too short to be a document.".to_owned(), "6 words"),
            (Gopher, SOUND.to_uppercase(), "stop words"),
            (Gopher, SOUND.replace(" the ", " # # the "), "hash"),
            (Gopher, lines("- ", "."), "bullet"),
            (Gopher, lines("", "..."), "ellipsis"),
            (Gopher, SOUND.replace(" the ", " 1990 1991 1992 the "), "no letter"),
            (Gopher, format!("{SOUND}\n\n{SOUND}"), "paragraphs"),
            (
                Gopher,
                format!(
                    "{SOUND} A deckhand pointed out the seals that live on the far rocks and said that its only village has a shop, a chapel and two dozen houses."
                ),
                "runs of 5",
            ),
            (C4, SOUND.replace("mind.", "mind {x}."), "curly"),
            (C4, SOUND.replace("haze", "Lorem Ipsum"), "lorem ipsum"),
            (C4, SOUND.replace("haze.", "haze"), "2 sentences"),
            (C4, SOUND.replace("shop", "cookie policy"), "4 sentences"),
            (FineWeb, lines("", "").replace('.', ""), "punctuation"),
            (FineWeb, format!("Home.\nNews.\nShop.\nHelp.\nJobs.\n{SOUND}"), "30 characters"),
            (FineWeb, format!("Read on.\n{SOUND}\nRead on."), "repeated lines"),
            (FineWeb, SOUND.replace("\n\n", &"\n".repeat(30)), "line breaks"),
        ] {
            assert!(broken(&text, set).contains(words), "{words}: {}", broken(&text, set));
        }
    }
}
