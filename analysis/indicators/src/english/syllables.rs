//! The syllables of an English word, from its spelling.

/// The count for a word in lower case: at least 1.
pub fn count(key: &str) -> u64 {
    key.split(['-', '.']).map(of_part).sum()
}

/// Whether Gunning's index counts the word: it has three syllables without a verb's ending, and is
/// not put together with hyphens.
pub fn is_complex(key: &str, syllables: u64) -> bool {
    let stem = ["ing", "ed", "es"].iter().find_map(|ending| key.strip_suffix(ending));
    syllables >= 3 && !key.contains(['-', '.']) && stem.is_none_or(|stem| count(stem) >= 3)
}

fn is_vowel(letter: u8) -> bool {
    b"aeiouy".contains(&letter)
}

/// Runs of vowels, less a silent `e`, plus the runs that are spoken as two.
fn of_part(word: &str) -> u64 {
    if let Some(verb) = word.strip_suffix("n't") {
        return spoken(verb) + u64::from(verb.ends_with(['d', 's']) || verb == "have");
    }
    let word = word.split('\'').next().unwrap_or(word);
    // The first part of a compound and the stem of a derived word keep their silent `e`.
    let heads = ["any", "some", "every", "there", "where", "home", "life", "fore"];
    let tails = ["ly", "ment", "ments", "ful", "fully", "less", "ness"];
    let head = heads.iter().find(|head| word.starts_with(**head) && word.len() > head.len() + 2);
    let tail = tails.iter().find(|tail| word.strip_suffix(**tail).is_some_and(ends_in_silent_e));
    let seam = head.map(|head| head.len()).or(tail.map(|tail| word.len() - tail.len()));
    seam.map_or_else(|| spoken(word), |seam| spoken(&word[..seam]) + spoken(&word[seam..]))
}

fn spoken(word: &str) -> u64 {
    if word == "every" {
        return 2;
    }
    let letters = word.as_bytes();
    let starts = (0..letters.len()).filter(|&at| {
        let (before, rest) = letters.split_at(at);
        is_vowel(rest[0])
            && before.last().is_none_or(|&last| !is_vowel(last) || parts(before, rest))
    });
    let stem = match letters {
        [.., b't' | b'd', b'e', b'd'] | [.., b's' | b'x' | b'z' | b'c' | b'g', b'e', b's'] => word,
        [.., b'c' | b's', b'h', b'e', b's'] => word,
        [.., b'e', b'd' | b's'] => &word[..word.len() - 1],
        _ => word,
    };
    let hummed = word.ends_with("sm") || word.ends_with("thm");
    (starts.count() as u64 + u64::from(hummed) - u64::from(ends_in_silent_e(stem))).max(1)
}

/// Whether a syllable ends between the vowel that ends `before` and the one that starts `rest`.
fn parts(before: &[u8], rest: &[u8]) -> bool {
    match (before, rest) {
        (_, b"ing" | b"ings") => true,
        (
            [.., b'c' | b't' | b'g' | b's' | b'x' | b'h' | b'n' | b'l', b'i'],
            [b'o', b'n' | b'r', ..],
        )
        | ([.., b'c' | b't' | b'g' | b'x', b'i'], [b'o', b'u', ..] | [b'a', b'l' | b'n', ..])
        | ([.., b'q' | b'g', b'u'], _) => false,
        ([_, .., b'i'], [b'a' | b'o' | b'u', ..]) | ([.., b'u'], [b'a' | b'o', ..]) => true,
        ([_, _, .., b'i'], b"er" | b"est") | ([_, _, .., b'e'], b"a" | b"as" | b"o" | b"os") => {
            true
        }
        ([.., b'r' | b'd' | b'u', b'i'], [b'e', b'n' | b't', b'c' | b't' | b'y', ..]) => true,
        ([.., b'a' | b'o', b'y'], [b'a' | b'o', ..] | [b'e', b'r', ..]) => true,
        _ => false,
    }
}

fn ends_in_silent_e(word: &str) -> bool {
    match word.as_bytes() {
        // `table` and `centre`, but not `gazelle` or `bizarre`.
        [.., before, last @ (b'l' | b'r'), b'e'] if !is_vowel(*before) && before != last => false,
        [start @ .., b'q' | b'g', b'u', b'e'] => start.iter().copied().any(is_vowel),
        [start @ .., last, b'e'] => !is_vowel(*last) && start.iter().copied().any(is_vowel),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_those_of_speech() {
        let by_count = [
            "the make played boxed don't vague été's hmm",
            "table wanted boxes being didn't lately something nation player",
            "idea happier actual audience everything well-meaning e.g.a",
            "experience criticism television",
        ];
        for (words, syllables) in by_count.iter().zip(1..) {
            words.split(' ').for_each(|word| assert_eq!(count(word), syllables, "{word}"));
        }
    }

    #[test]
    fn an_ending_or_a_hyphen_does_not_make_a_word_complex() {
        let complex = |word| is_complex(word, count(word));
        assert!(complex("elephant") && complex("considering"));
        assert!(!complex("exploding") && !complex("expected") && !complex("well-meaning"));
    }
}
