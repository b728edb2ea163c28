//! Gopher's rules for quality and for repetition.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::tokens::is_punctuation;
use super::{over, repeated};
use crate::{Map, Set};

const STOP_WORDS: [&str; 8] = ["the", "be", "to", "of", "and", "that", "have", "with"];

/// For runs of so many words, the most of a text that the most common may fill.
const COMMONEST: [(usize, f64); 3] = [(2, 0.2), (3, 0.18), (4, 0.16)];
/// The same for all the runs that have come before.
const REPEATED: [(usize, f64); 6] =
    [(5, 0.15), (6, 0.14), (7, 0.13), (8, 0.12), (9, 0.11), (10, 0.1)];

pub fn quality(text: &str, words: &[&str]) -> Option<String> {
    let real = words.iter().filter(|word| !is_punctuation(word));
    let (count, letters) =
        real.fold((0, 0), |(count, all), word| (count + 1, all + word.chars().count()));
    if !(50..=100_000).contains(&count) {
        return Some(format!("it has {count} words, and must have 50 to 100,000"));
    }
    let mean = letters as f64 / count as f64;
    if !(3.0..=10.0).contains(&mean) {
        return Some(format!("its mean word has {mean:.1} characters, and must have 3 to 10"));
    }
    let lines = |test: fn(&str) -> bool| text.lines().filter(|line| test(line.trim())).count();
    let ellipses = text.matches("...").count() + text.matches('…').count();
    let without_letter = words.iter().filter(|word| !word.contains(char::is_alphabetic)).count();
    let stop_words = STOP_WORDS.iter().filter(|it| words.contains(it)).take(2).count();
    over(text.matches('#').count(), words.len(), 0.1, "of its words are hash signs")
        .or_else(|| over(ellipses, words.len(), 0.1, "of its words are ellipses"))
        .or_else(|| {
            over(
                lines(|it| it.starts_with(['•', '-'])),
                lines(|_| true),
                0.9,
                "of its lines are bullet points",
            )
        })
        .or_else(|| {
            over(
                lines(|it| it.ends_with("...") || it.ends_with('…')),
                lines(|_| true),
                0.3,
                "of its lines end in an ellipsis",
            )
        })
        .or_else(|| over(without_letter, words.len(), 0.2, "of its words and marks have no letter"))
        .or_else(|| {
            (stop_words < 2).then(|| {
                format!("it has fewer than two of the stop words {}", STOP_WORDS.join(", "))
            })
        })
}

pub fn repetition(text: &str, words: &[&str]) -> Option<String> {
    let length = text.chars().count();
    for (separator, name) in [("\n\n", "paragraphs"), ("\n", "lines")] {
        let pieces = text.split(separator).map(|piece| piece.trim_matches('\n'));
        let pieces = Vec::from_iter(pieces.filter(|piece| !piece.is_empty()));
        let (count, characters) = repeated(&pieces);
        let broken = over(count, pieces.len(), 0.3, &format!("of its {name} are repeats"))
            .or_else(|| over(characters, length, 0.2, &format!("of it is in repeated {name}")));
        if broken.is_some() {
            return broken;
        }
    }
    let hashes = Vec::from_iter(words.iter().map(|word| FixedState::default().hash_one(word)));
    let run = |at: usize, size: usize| {
        hashes[at..at + size].iter().fold(0u64, |all, one| all.rotate_left(13) ^ one)
    };
    let letters = |at: usize, size: usize| {
        words[at..at + size].iter().map(|it| it.chars().count()).sum::<usize>()
    };
    let starts = |size: usize| 0..(words.len() + 1).saturating_sub(size);

    let mut counts = Map::with_capacity_and_hasher(words.len(), FixedState::default());
    for (size, limit) in COMMONEST {
        counts.clear();
        let count = |at: usize| {
            let (count, first) = counts.entry(run(at, size)).or_insert((0, at));
            *count += 1;
            (*count, Reverse(*first))
        };
        let (count, Reverse(at)) = starts(size).map(count).max()?;
        let wording = format!("of it is its most common run of {size} words");
        if let broken @ Some(_) =
            over(count * (letters(at, size) + size - 1), length, limit, &wording)
        {
            return broken;
        }
        if count == 1 && size == 4 {
            return None;
        }
    }
    let mut seen = Set::with_capacity_and_hasher(words.len(), FixedState::default());
    for (size, limit) in REPEATED {
        let (mut at, mut characters) = (0, 0);
        seen.clear();
        while starts(size).contains(&at) {
            let is_new = seen.insert(run(at, size));
            characters += if is_new { 0 } else { letters(at, size) };
            at += if is_new { 1 } else { size };
        }
        match over(characters, length, limit, &format!("of it is in repeated runs of {size} words"))
        {
            // No longer run is repeated either.
            None if characters == 0 => return None,
            None => {}
            broken => return broken,
        }
    }
    None
}
