//! What can be seen of a text's quality in that text alone.

use std::sync::LazyLock;

use textassay_core::random;

use crate::tokens::{Kind, Token, Tokens};
use crate::{Set, share};

/// Words of menus, footers and notices: in English, which sites in any language use too, and then in
/// German, French, Spanish, Portuguese and Italian.
const SITE_WORDS: &str = "advertisement archives browser cart categories checkout click comment comments \
    contact cookie cookies copyright download email facebook faq instagram javascript log login logout \
    menu newsletter next password pinterest posted previous privacy read register related reply reserved \
    rss search share shipping sign signup sitemap sponsored subscribe tagged tags terms tweet twitter \
    unsubscribe view wishlist \
    anmelden datenschutz impressum kommentare kontakt startseite vorbehalten warenkorb weiterlesen \
    accueil cliquez commentaires confidentialité connexion panier partager réservés \
    carrito comentarios compartir contacto privacidad reservados suscríbete \
    carrinho comentários compartilhar contato privacidade \
    accedi carrello commenti condividi contatti riservati";

static SITE_HASHES: LazyLock<Set<u64>> =
    LazyLock::new(|| SITE_WORDS.split(' ').map(|word| random::hash(0, word.as_bytes())).collect());

/// A text of this many characters is as good as length can make it.
const LONG: usize = 300;

/// The signals, each from 0 to 1. In a short text a count weighs less than its bare share.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Surface {
    /// Its characters, up to those of a paragraph.
    pub length: f32,
    /// The share of letters among all but white space.
    pub letters: f32,
    /// The share of words in runs of four or more without a capital, a number or a symbol.
    pub running_text: f32,
    /// Whether it ends as a sentence does.
    pub full_stop: f32,
    /// Whether it breaks off with an ellipsis.
    pub ellipsis: f32,
    /// The share of words in capitals.
    pub capitals: f32,
    /// How often a capital follows a small letter.
    pub joined_words: f32,
    /// How dense its exclamation marks are.
    pub exclamations: f32,
    /// How dense the marks are that separate a menu's entries.
    pub separators: f32,
    /// How dense its currency and per cent signs are.
    pub prices: f32,
    /// How dense the words of menus, footers and notices are.
    pub site_words: f32,
    /// The share of its runs of three words or numbers that have come before in it.
    pub repetition: f32,
}

impl Surface {
    pub(crate) fn of(tokens: &Tokens) -> Self {
        let Tokens { text, words, .. } = *tokens;
        let count =
            |wanted: &dyn Fn(Kind) -> bool| tokens.all.iter().filter(|it| wanted(it.kind)).count();
        let marks =
            |marks: &[char]| count(&|kind| matches!(kind, Kind::Mark(c) if marks.contains(&c)));
        let ending =
            text.trim_end_matches(|c: char| c.is_whitespace() || "\"'”’“»)」』".contains(c));
        let breaks_off = ending.ends_with("...") || ending.ends_with('…');
        let is_ended = ending.ends_with(['.', '!', '?', '。', '！', '？', '؟', '।', '۔', '։', '።']);
        let site_words = tokens.all.iter().map(|it| it.hash).filter(|it| SITE_HASHES.contains(it));
        let triples = tokens.runs(3, |token| !matches!(token.kind, Kind::Mark(_)));
        Self {
            length: share(tokens.visible + words + 2 * tokens.ideographs, LONG),
            letters: share(tokens.letters, tokens.visible),
            running_text: share(in_running_text(&tokens.all), words + 2),
            full_stop: f32::from(is_ended && !breaks_off),
            ellipsis: f32::from(breaks_off),
            capitals: share(count(&|kind| kind == Kind::Capitals), words + 2),
            joined_words: share(10 * tokens.joins, words + 5),
            exclamations: share(5 * marks(&['!', '！']), words + 5),
            separators: share(10 * marks(&['|', '›', '•', '©', '·']), words + 5),
            prices: share(10 * marks(&['$', '€', '£', '¥', '%']), words + 5),
            site_words: share(8 * Set::from_iter(site_words).len(), words + 6),
            repetition: share(triples.len() - Set::from_iter(&triples).len(), triples.len())
                .max(unspaced_repetition(tokens)),
        }
    }
}

/// The same by letters, for a text that is one long word.
fn unspaced_repetition(tokens: &Tokens) -> f32 {
    if tokens.letters < 30 * tokens.words.max(1) {
        return 0.0;
    }
    let letters = Vec::from_iter(tokens.spelling.chars());
    share(
        letters.windows(8).len() - Set::from_iter(letters.windows(8)).len(),
        letters.windows(8).len(),
    )
}

fn in_running_text(tokens: &[Token]) -> usize {
    let is_break = |it: &Token| {
        !matches!(it.kind, Kind::Plain | Kind::Mark(',' | '.' | '，' | '。' | '、' | '،'))
    };
    let lengths = tokens.split(is_break).map(|run| run.iter().filter(|it| it.is_word()).count());
    lengths.filter(|&words| words >= 4).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_comes_again_is_repetition() {
        let repetition = |text: &str| Surface::of(&Tokens::of(text)).repetition;
        assert_eq!(
            repetition("The rain fell.\n\nWe went in.\n\nTea was made.\n\nIt cleared.\n\nWe left."),
            0.0
        );
        assert_eq!(repetition("1 cup rice, 2 cup rice, 3 cup rice, 4 cup rice"), 0.0);
        assert_eq!(repetition(&"Buy it now, please. ".repeat(3)), 0.6);
        assert!(repetition(&"很好看的电影".repeat(20)) > 0.9);
    }
}
