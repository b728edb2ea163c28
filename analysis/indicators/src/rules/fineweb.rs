//! The rules that FineWeb adds to Gopher's and C4's.

use super::{over, repeated};

const STOPS: [char; 14] =
    ['.', '!', '?', '。', '！', '？', '．', '؟', '۔', '।', '॥', '։', '።', '‼'];

pub fn broken(text: &str, words: &[&str]) -> Option<String> {
    let lines = Vec::from_iter(text.lines().filter(|line| !line.trim().is_empty()));
    let count = |test: fn(&str) -> bool| lines.iter().filter(|line| test(line)).count();
    let breaks = text.matches('\n').count();
    over(
        count(|line| !line.ends_with(STOPS)),
        lines.len(),
        0.88,
        "of its lines end without punctuation",
    )
    .or_else(|| {
        over(
            count(|line| line.chars().nth(30).is_none()),
            lines.len(),
            0.67,
            "of its lines have at most 30 characters",
        )
    })
    .or_else(|| {
        over(repeated(&lines).1, text.chars().count() - breaks, 0.01, "of it is in repeated lines")
    })
    .or_else(|| over(breaks, words.len(), 0.3, "as many line breaks as words are in it"))
}
