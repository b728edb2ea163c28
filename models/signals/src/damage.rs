//! The ways in which a text is garbled.

use textassay_core::{mojibake, words};

use crate::share;
use crate::tokens::Tokens;

/// How much of a text is not text. Each is from 0 to 1, and garbled from a half.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Damage {
    /// Characters that were decoded in the wrong encoding or lost. One word in twenty makes a half.
    pub mojibake: f32,
    /// The share of it that is tags, scripts and styles.
    pub markup: f32,
    /// The share of it that is random characters.
    pub noise: f32,
}

/// A shorter text may be all symbols, or one code, and still be meant.
const ENOUGH_FOR_NOISE: usize = 20;
const WORDS_IN_SENTENCE: usize = 5;
const ENOUGH_LETTERS: usize = 30;

impl Damage {
    /// From here on a text is garbled.
    pub const LIMIT: f32 = 0.5;

    pub(crate) fn of(tokens: &Tokens) -> Self {
        let Tokens { text, words, .. } = *tokens;
        let broken = mojibake(text) + other_mojibake(text) + lost(text);
        let (mut markup, mut noise, mut all, mut tags) = (0, 0, 0, 0);
        // What follows a script's or a style's opening tag, until another tag shows that it was code.
        let (mut code, mut run, mut has_sentence) = (None, 0, false);
        for chunk in words::chunks(text).map(|at| &text[at]).filter(|it| !it.starts_with("<!--")) {
            let opens =
                |tag: &str| chunk.get(..tag.len()).is_some_and(|it| it.eq_ignore_ascii_case(tag));
            all += chunk.len();
            if chunk.len() > 2 && chunk.starts_with('<') && chunk.ends_with('>') {
                let closed = code.filter(|_| opens("</script") || opens("</style"));
                has_sentence |= closed.is_none() && run >= WORDS_IN_SENTENCE;
                (markup, tags, run) = (
                    markup + chunk.len() + closed.unwrap_or(0),
                    tags + 1 + usize::from(closed.is_some()),
                    0,
                );
                code = (opens("<script") || opens("<style")).then_some(0);
            } else {
                (code, run) = (code.map(|bytes| bytes + chunk.len()), run + 1 + chunk.len() / 15);
                noise += if is_noise(chunk) { chunk.len() } else { 0 };
            }
        }
        // An editor wraps a real sentence in long tags, so that takes 90% and not 60%.
        let is_meant = tags < 3 || has_sentence || run >= WORDS_IN_SENTENCE;
        let noise = if has_random_letters(tokens) { all } else { noise };
        Self {
            // One broken character alone leaves any text readable.
            mojibake: if broken > 1 { share(10 * broken, words + 20) } else { 0.0 },
            markup: share(5 * markup, if is_meant { 9 * all } else { 6 * all }),
            noise: if noise >= ENOUGH_FOR_NOISE { share(5 * noise, 8 * all) } else { 0.0 },
        }
    }

    /// The worst of the three.
    pub fn worst(self) -> f32 {
        self.mojibake.max(self.markup).max(self.noise)
    }
}

/// The places where characters were lost, each of which may have left several marks.
fn lost(text: &str) -> usize {
    // An escape begins a terminal's colour code.
    let is_control = |c: char| {
        c.is_ascii_control() && !c.is_ascii_whitespace() && !matches!(c, '\u{b}' | '\u{1b}')
    };
    // Every row is asked, and without an early exit this runs on many bytes at once.
    if !text.bytes().fold(false, |any, byte| any | is_control(byte.into()) | (byte == 0xef)) {
        return 0;
    }
    let is_lost = |c: char| c == char::REPLACEMENT_CHARACTER || is_control(c);
    text.split(is_lost).skip(1).filter(|after| !after.is_empty()).count()
        + text.matches(is_lost).count() / 8
}

/// The marks of Cyrillic in a wrong encoding, and of a lost character in GBK.
fn other_mojibake(text: &str) -> usize {
    if text.is_ascii() {
        return 0;
    }
    let is_tail = |c: char| matches!(c, '\u{a0}'..='\u{bb}' | 'Ђ'..='Џ' | 'ђ'..='џ' | '‚'..='›');
    let all = Vec::from_iter(text.chars());
    // UTF-8 that was read as Windows-1251 has one of two capitals before every other character.
    let doubled = all
        .windows(4)
        .filter(|it| [0, 2].iter().all(|&at| matches!(it[at], 'Р' | 'С') && is_tail(it[at + 1])));
    // Windows-1251 that was read as Latin-1 has whole words of accented letters.
    let accented = text
        .split(|c: char| !c.is_alphabetic())
        .filter(|word| word.len() >= 10 && word.chars().all(|c| matches!(c, 'À'..='ÿ')));
    doubled.count() + accented.count() + text.matches("锟斤拷").count()
}

/// Whether ASCII between two spaces keeps changing among letters, digits and symbols, as a hash or
/// Base64 does. A link does too, and is meant.
fn is_noise(chunk: &str) -> bool {
    let is_word = || chunk.as_bytes()[1..chunk.len() - 1].iter().all(u8::is_ascii_lowercase);
    if chunk.len() < 4 || is_word() || !chunk.is_ascii() || chunk.starts_with(['@', '#']) {
        return false;
    }
    let class = |byte: u8| match byte {
        b'a'..=b'z' => 0,
        b'A'..=b'Z' => 1,
        b'0'..=b'9' | b'.' | b',' | b'-' | b':' | b'\'' => 2,
        _ => 3 + byte,
    };
    let is_change =
        |two: &&[u8]| class(two[0]) != class(two[1]) && (class(two[0]), class(two[1])) != (1, 0);
    let changes = chunk.as_bytes().windows(2).filter(is_change).count();
    changes >= 3 && 3 * changes > chunk.len() && !chunk.contains("://")
}

/// No language in plain Latin letters has so few vowels, or few and so many of the rarest letters.
fn has_random_letters(tokens: &Tokens) -> bool {
    if tokens.letters < ENOUGH_LETTERS
        || !tokens.spelling.is_ascii()
        || 10 * tokens.letters < 9 * tokens.visible
    {
        return false;
    }
    // A letter that is held for emphasis counts once.
    let (mut letters, mut vowels, mut rare) = (0, 0, 0);
    let start = &tokens.spelling.as_bytes()[..tokens.spelling.len().min(10 * ENOUGH_LETTERS)];
    for letter in start.chunk_by(u8::eq).map(|run| run[0]) {
        letters += usize::from(letter != b' ');
        vowels += usize::from(matches!(letter, b'a' | b'e' | b'i' | b'o' | b'u' | b'y'));
        rare += usize::from(matches!(letter, b'j' | b'q' | b'x' | b'z'));
    }
    let vowels = share(vowels, letters);
    letters >= ENOUGH_LETTERS && (vowels < 0.15 || vowels < 0.3 && share(rare, letters + 20) > 0.08)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn damage(text: &str) -> [bool; 3] {
        let Damage { mojibake, markup, noise } = Damage::of(&Tokens::of(text));
        [mojibake, markup, noise].map(|it| it >= Damage::LIMIT)
    }

    #[test]
    fn each_kind_of_damage_is_told() {
        for (text, kind) in [
            ("Le cafÃ© Ã©tait trÃ¨s bon", 0),
            ("ÐŸÑ€Ð¸Ð²ÐµÑ‚, Ð¼Ð¸Ñ€", 0),
            ("\u{fffd}\u{fffd}\u{fffd}\u{fffd}\u{fffd}\u{fffd} \u{fffd}\u{fffd}\u{fffd} ok", 0),
            ("РќРѕРјРµСЂ Р±С‹Р» С‡РёСЃС‚С‹Р№", 0),
            ("Íîìåð áûë ÷èñòûé è î÷åíü óþòíûé, ñïàñèáî", 0),
            ("Gr\u{fffd}\u{fffd}e aus K\u{fffd}ln", 0),
            ("<div class=\"nav\"><ul><li><a href=\"/\">Home</a></li></ul></div>", 1),
            ("<script>var total = 0; for (x of all) { total += x; }</script> Welcome", 1),
            ("U29tZSB3b3JkcyB0aGF0IG5vYm9keSBjYW4gcmVhZA== 9f86d081884c7d659a2feaa0c55ad015", 2),
            ("x#k9 $$q;! 7]vB~ zz@4^ p%{1 m&8*e", 2),
            ("jqwx vbzk rtopl xzeqa mnvkj wuqzt hjxbo plkqz", 2),
        ] {
            assert_eq!(damage(text), [0, 1, 2].map(|at| at == kind), "{text}");
        }
    }

    #[test]
    fn text_that_is_meant_is_not_damaged() {
        for text in [
            "It wasnâ€™t bad",
            "IRMÃ… AMANHÃ… É SÓ ÀS 9",
            "Сім’я приїхала до Рівного, і Сірко зрадів. «СССР» — Þýðingin á þessu er góð.",
            "RTX4090+i9-13900K/64GB/2TB runs great",
            "Why does <script> not load in my page when I open it from the local disk?",
            "<The Matrix> is great",
            "<b>Good</b>",
            "<p style=\"margin: 0 0 8px; color: #333\"><span style=\"font-size: 14px\">The parcel came two days late.</span></p>",
            "It crashes. <!-- Please describe the fault, and say what you expected to happen instead. -->",
            "that\u{fffd}\u{fffd}s really sad",
            "MCX-SX extends rights issue till April 30",
            "Nice plan, minister. Prrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrr",
            "« Voilà\u{a0}», a-t-il répondu. « Déjà\u{a0}» ? „Der Fuß“ ist „groß“.",
            "Use <b>bold</b> for the names of the people, and see <a href=\"x\">the guide</a>.",
            "@Air24 flight UA1234, 10:45-13:05, $1,250.50: https://t.co/aB3xZ9qL #fail2015",
            "Szczęśliwy chrząszcz brzmi w trzcinie, a jeż zjadł już wszystkie jabłka",
            "Strc prst skrz krk je znamy jazykolam bez jedine samohlasky",
            "这部电影很好看，我们都很喜欢。😀😀😀😀😀😀😀😀",
        ] {
            assert_eq!(damage(text), [false; 3], "{text}");
        }
    }
}
