//! Words as the rules count them. The rules' thresholds are known with spaCy's English tokenizer, for
//! which a punctuation mark is a word and `didn't` is two, so this splits text in the same places.

/// A full stop stays on these, and on a single letter.
const ABBREVIATIONS: &str = "Mr Mrs Ms Dr St Mt Jr Prof Gen Gov Sen Rev Co co Inc Ltd Corp Bros vs v.s e.g i.e \
    E.g I.e a.m p.m Ph.D Jan Feb Aug Sept Oct Nov Dec";
/// Words that are two without an apostrophe.
const FUSED: &str = "cannot gonna gotta dont doesnt didnt cant wont isnt wasnt wouldnt couldnt shouldnt arent \
    havent hasnt im ive id youre theyre thats theres whats hes shes";
const CLITICS: [&str; 7] = ["n't", "'s", "'m", "'re", "'ve", "'ll", "'d"];

/// A longer piece is left whole, since splitting takes time by the square of its length.
const LONGEST: usize = 200;

const MARKS: &str = ",:;!?¿¡()[]{}<>_#*&…—–'\"”“`‘´’‚„»«";

/// Whether a word is nothing but punctuation.
pub fn is_punctuation(word: &str) -> bool {
    word.chars().all(|c| {
        c.is_ascii_punctuation() || c.is_control() || "—–”“„’´«»…。，、！？：；".contains(c)
    })
}

pub fn split(text: &str) -> Vec<&str> {
    let (mut words, mut endings) = (Vec::with_capacity(text.len() / 4), Vec::new());
    for mut rest in text.split_whitespace() {
        if rest.len() > LONGEST {
            words.push(rest);
            continue;
        }
        while !rest.bytes().all(|byte| byte.is_ascii_alphanumeric()) && !is_whole(rest) {
            if let Some(length) = prefix(rest) {
                words.push(&rest[..length]);
                rest = &rest[length..];
            } else if let Some(length) = suffix(rest) {
                endings.push(&rest[rest.len() - length..]);
                rest = &rest[..rest.len() - length];
            } else {
                break;
            }
        }
        split_within(rest, &mut words);
        words.extend(endings.drain(..).rev());
    }
    words
}

fn is_whole(piece: &str) -> bool {
    let is_short = |word: &str| {
        matches!(word.as_bytes(), [b'a'..=b'z'])
            || word.len() < 5 && ABBREVIATIONS.split(' ').any(|it| it == word)
    };
    piece.strip_suffix('.').is_some_and(is_short)
        || matches!(
            piece,
            ":)" | ";)"
                | ":("
                | ":-)"
                | ";-)"
                | ":-("
                | ":D"
                | ":P"
                | "'em"
                | "'s"
                | "and/or"
                | "w/o"
        )
}

fn prefix(piece: &str) -> Option<usize> {
    let first = piece.chars().next()?;
    match piece.len() - piece.trim_start_matches('.').len() {
        0 => (MARKS.contains(first) || "$£€¥§%=".contains(first)).then(|| first.len_utf8()),
        dots => (dots > 1).then_some(dots),
    }
}

fn suffix(piece: &str) -> Option<usize> {
    let mut backwards = piece.chars().rev();
    let (last, before) = (backwards.next()?, backwards.next()?);
    let is_after_capitals =
        before.is_uppercase() && backwards.next().is_some_and(char::is_uppercase);
    match piece.len() - piece.trim_end_matches('.').len() {
        0 if ["'s", "'S", "’s"].iter().any(|it| piece.ends_with(it)) => {
            Some(before.len_utf8() + 1)
        }
        0 => (MARKS.contains(last) || before.is_ascii_digit() && "%$+€£".contains(last))
            .then(|| last.len_utf8()),
        1 => (before.is_lowercase()
            || before.is_ascii_digit()
            || is_after_capitals
            || MARKS.contains(before)
            || "%-+".contains(before))
        .then_some(1),
        dots => Some(dots),
    }
}

fn split_within<'a>(piece: &'a str, words: &mut Vec<&'a str>) {
    if let Some(at) = second_word(piece) {
        return words.extend([&piece[..at], &piece[at..]]);
    }
    let (mut start, is_link) = (0, piece.starts_with("www.") || piece.starts_with("http"));
    for (at, mark) in piece.char_indices().filter(|(_, c)| !c.is_alphanumeric() && !is_link) {
        if let Some(length) =
            (at >= start).then(|| infix(&piece[..at], mark, &piece[at..])).flatten()
        {
            words.extend(
                [&piece[start..at], &piece[at..at + length]]
                    .into_iter()
                    .filter(|it| !it.is_empty()),
            );
            start = at + length;
        }
    }
    words.extend(Some(&piece[start..]).filter(|it| !it.is_empty()));
}

/// Where the second word of a contraction begins.
fn second_word(piece: &str) -> Option<usize> {
    let at = piece.rfind(['\'', '’']);
    let Some((stem, clitic)) =
        at.map(|at| (&piece[..at], piece[at..].trim_start_matches(['\'', '’'])))
    else {
        // Nearly every word fails this first test.
        let may_be =
            piece.len() < 9 && piece.ends_with(['t', 'a', 'm', 'e', 'd', 's']) && piece != "the";
        return (may_be && is_fused(piece)).then(|| piece.len() - 1 - usize::from(piece.len() > 3));
    };
    let is_word = !stem.is_empty() && stem.bytes().all(|byte| byte.is_ascii_alphabetic());
    match clitic {
        "t" if is_word && stem.len() > 1 && stem.ends_with('n') => Some(stem.len() - 1),
        _ => (is_word && CLITICS.iter().any(|it| it[1..] == *clitic)).then_some(stem.len()),
    }
}

fn is_fused(word: &str) -> bool {
    static ALL: std::sync::LazyLock<crate::Set<String>> = std::sync::LazyLock::new(|| {
        let capitalised = |word: &str| word[..1].to_uppercase() + &word[1..];
        FUSED.split(' ').flat_map(|word| [word.to_owned(), capitalised(word)]).collect()
    });
    ALL.contains(word)
}

/// The length of the mark that `rest` begins with, if it parts two words.
fn infix(done: &str, mark: char, rest: &str) -> Option<usize> {
    let run = rest.len() - rest.trim_start_matches(mark).len();
    if mark == '…' || mark == '.' && run > 1 {
        return Some(run);
    }
    let length = if mark == '-' && run <= 3 { run } else { mark.len_utf8() };
    let (before, after) = (done.chars().next_back()?, rest[length..].chars().next()?);
    let is_quote = |c: char| "'\"”“’‘`,".contains(c);
    let parts = match mark {
        '+' | '-' | '*' | '^' if before.is_ascii_digit() && after.is_ascii_digit() => true,
        '.' => {
            (before.is_lowercase() || is_quote(before)) && (after.is_uppercase() || is_quote(after))
        }
        ',' => before.is_alphabetic() && after.is_alphabetic(),
        '-' | '–' | '—' | '~' | ':' | '<' | '>' | '=' | '/' => {
            before.is_alphanumeric() && after.is_alphabetic()
        }
        _ => false,
    };
    parts.then_some(length)
}

#[cfg(test)]
mod tests {
    #[test]
    fn marks_and_contractions_are_words_of_their_own() {
        for (text, words) in [
            ("Mr. Lee didn't pay $4.50 (10%)...", "Mr. Lee did n't pay $ 4.50 ( 10 % ) ..."),
            (
                "\"It's well-made,\" I’d say.Then: no!!",
                "\" It 's well - made , \" I ’d say . Then : no ! !",
            ),
            ("the U.S. in 1990-95, e.g. 7/10", "the U.S. in 1990 - 95 , e.g. 7/10"),
            ("dont see www.a.org/b-c", "do nt see www.a.org/b-c"),
            ("é… ’ . '", "é … ’ . '"),
        ] {
            assert_eq!(super::split(text).join(" "), words);
        }
    }
}
