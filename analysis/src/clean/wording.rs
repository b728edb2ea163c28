//! What keeps two texts apart although nearly all their words are the same.

use textassay_core::{is_emoji, random};

/// In English, German, French, Spanish, Portuguese, Italian, Dutch, Polish, Russian, Arabic and Hindi.
const NEGATIONS: &str = "not no never nothing cannot dont didnt doesnt isnt wasnt wont cant nicht kein keine nie \
    pas jamais nunca não non mai niet geen не нет لا لم ليس नहीं";
const NEGATING_IDEOGRAPHS: [char; 3] = ['不', '没', '沒'];
const EMOTICONS: [&str; 7] = [":)", ":(", ":-)", ":-(", ";)", ":D", ":/"];
/// In a longer text one word seldom turns the whole.
const SHORT: usize = 400;

/// Two digests of a text.
#[derive(Clone, Copy)]
pub struct Wording {
    /// Of its negations, emoji, emoticons and signs, if it is short.
    tone: Option<u32>,
    /// Of its letters and digits.
    words: u32,
}

/// Whether a text without letters says something all the same, as `10/10` and `:)` do.
pub fn is_answer(text: &str) -> bool {
    let is_number = |part: &str| part.trim().parse::<f32>().is_ok();
    text.contains(is_emoji)
        || text.split_whitespace().any(|piece| EMOTICONS.contains(&piece) || piece == "+1")
        || text.split_once('/').is_some_and(|(points, most)| is_number(points) && is_number(most))
}

impl Wording {
    pub fn of(text: &str) -> Self {
        let is_short = text.len() <= SHORT;
        let (mut tone, mut words) = (String::new(), String::new());
        for piece in
            text.split_whitespace().filter(|it| !it.starts_with('@') && !it.contains("://"))
        {
            let start = words.len();
            words.extend(
                piece
                    .chars()
                    .filter(|&c| textassay_core::is_letter(c) || c.is_numeric())
                    .flat_map(char::to_lowercase),
            );
            if !is_short {
                continue;
            }
            let word = &words[start..];
            if NEGATIONS.split(' ').any(|it| it == word)
                || word.ends_with("nt") && piece.contains(['\'', '’'])
            {
                tone.push('¬');
            }
            let is_sign = piece.starts_with('-') && word.starts_with(|c: char| c.is_ascii_digit());
            if is_sign || piece.ends_with(['+', '#']) || EMOTICONS.contains(&piece) {
                tone += piece;
            }
            tone.extend(piece.chars().filter(|&c| is_emoji(c) || NEGATING_IDEOGRAPHS.contains(&c)));
        }
        let digest = |text: String| random::hash(0, text.to_lowercase().as_bytes()) as u32;
        Self { tone: is_short.then(|| digest(tone)), words: digest(words) }
    }

    /// Whether two short texts differ in what may turn their meaning round.
    pub fn opposes(self, other: Self) -> bool {
        self.tone.zip(other.tone).is_some_and(|(own, its)| own != its)
    }

    pub fn has_words_of(self, other: Self) -> bool {
        self.words == other.words
    }
}
