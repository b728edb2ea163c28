//! Opinions, from one token classifier that reads a sentence once to find the targets, and once more
//! for each target, which is then marked, to find the words about it and their polarity.

use std::ops::Range;

use textassay_core::{Matrix, Row, WordReading, argmax, softmax};
use textassay_corpus::Span;
use unicode_segmentation::UnicodeSegmentation;

use crate::model::tags::{self, Extracted, Run, Tag};

/// The label of a target's tags.
pub const TARGET: &str = "target";

/// How the labels of an opinion's tags begin. Its polarity follows.
pub const OPINION: &str = "opinion:";

/// What stands on either side of the target in its second reading.
const MARKS: [&str; 2] = ["[ ", " ]"];

/// The bytes on either side of a target that are read with it, so that a text with no full stops
/// takes time in proportion to its length, and even a short window holds the marks.
const REACH: usize = 150;

/// Whether these are the tags of such a model.
pub fn is_for_opinions(tags: &[Tag]) -> bool {
    let has =
        |start: &str| tags.iter().any(|tag| tag.label.is_some_and(|it| it.starts_with(start)));
    has(TARGET) && has(OPINION)
}

/// The bytes of each sentence. A line break ends none, since lines may be wrapped. One may begin in
/// lower case, which Unicode's rules would take to follow an abbreviation.
pub fn sentences(text: &str) -> Vec<Range<usize>> {
    let unwrapped = text.replace(['\r', '\n'], " ").to_ascii_uppercase();
    unwrapped.split_sentence_bound_indices().map(|(at, it)| at..at + it.len()).collect()
}

/// The question of what a sentence says about one target.
pub struct Query {
    pub row: Row,
    /// The bytes of the whole text that the row holds, and those of the target.
    pub context: Range<usize>,
    target: Range<usize>,
}

impl Query {
    pub fn new(text: &str, sentence: &Range<usize>, target: Range<usize>) -> Self {
        let start = text.ceil_char_boundary(target.start.saturating_sub(REACH)).max(sentence.start);
        let end = text.floor_char_boundary(target.end + REACH).min(sentence.end);
        let words = &text[target.clone()];
        let marked =
            [&text[start..target.start], MARKS[0], words, MARKS[1], &text[target.end..end]];
        Self { row: Row::new(marked.concat()).paired(words), context: start..end, target }
    }

    /// Where these bytes of the context are in the row's text.
    pub fn marked(&self, bytes: &Range<usize>) -> Range<usize> {
        let shift = |at: usize, passed: [bool; 2]| {
            let marks = MARKS.iter().zip(passed).filter(|it| it.1).map(|it| it.0.len());
            at - self.context.start + marks.sum::<usize>()
        };
        let edges = [self.target.start, self.target.end];
        shift(bytes.start, edges.map(|edge| bytes.start >= edge))
            ..shift(bytes.end, edges.map(|edge| bytes.end > edge))
    }

    /// Where a byte of the row's text is in the whole text. A mark has no width there.
    fn unmarked(&self, at: usize) -> usize {
        let mut at = at + self.context.start;
        for (edge, mark) in [self.target.start, self.target.end].into_iter().zip(MARKS) {
            at -= at.saturating_sub(edge).min(mark.len());
        }
        at
    }

    /// The opinions in the model's `reading` of the row. A target that has none is given all the same,
    /// with its likeliest polarity.
    pub fn answers(&self, text: &str, reading: &WordReading, tags: &[Tag]) -> Vec<Extracted> {
        let polarity = |tag: &Tag<'_>| tag.label?.strip_prefix(OPINION).map(str::to_owned);
        let polarities = Vec::from_iter(tags.iter().map(polarity));
        let chances = Vec::from_iter(reading.logits.rows().map(softmax));
        // The polarity that these words lean to, and its share of their chance to be an opinion.
        let leaning = |words: Range<usize>| {
            let mut sums = vec![0.0; tags.len()];
            for (tag, own) in polarities.iter().enumerate().filter(|it| it.1.is_some()) {
                let first = polarities.iter().position(|other| other == own).unwrap_or(tag);
                sums[first] += chances[words.clone()].iter().map(|word| word[tag]).sum::<f32>();
            }
            let best = argmax(&sums);
            let share = sums[best] / sums.iter().sum::<f32>().max(f32::MIN_POSITIVE);
            (polarities[best].clone().unwrap_or_default(), share)
        };
        let answer = |words, opinion: Option<Range<usize>>, confidence: f32| {
            let (label, share) = leaning(words);
            // In training, a target with no opinion words stands for its own opinion.
            let opinion = opinion.filter(|bytes| *bytes != self.target);
            let span = Span { bytes: self.target.clone(), label, opinion };
            Extracted { span, confidence: confidence * share }
        };
        let mut answers = Vec::new();
        for Run { words, bytes, confidence, .. } in runs_of(OPINION, reading, tags) {
            let (start, end) = (self.unmarked(bytes.start), self.unmarked(bytes.end));
            let found = &text[start..end];
            let start = end - found.trim_start().len();
            if start < end {
                answers.push(answer(words, Some(start..start + found.trim().len()), confidence));
            }
        }
        if answers.is_empty() {
            let of_word = |word: &Vec<f32>| {
                word.iter().zip(&polarities).filter(|it| it.1.is_some()).map(|it| it.0).sum::<f32>()
            };
            answers.push(answer(
                0..chances.len(),
                None,
                chances.iter().map(of_word).fold(0.0, f32::max),
            ));
        }
        answers
    }
}

/// The spans whose labels begin with `kind`, all taken for one label, so that a doubt about an
/// opinion's polarity does not hide or split it.
pub fn runs_of(kind: &str, reading: &WordReading, tags: &[Tag]) -> Vec<Run<'static>> {
    let merged = [tags::OUTSIDE, "B-", "I-"].map(Tag::parse);
    let mut logits = Matrix::zeros(reading.words.len(), merged.len());
    for (own, sums) in reading.logits.rows().zip(logits.rows_mut()) {
        for (tag, chance) in tags.iter().zip(softmax(own)) {
            let is_inside = tag.label.is_some_and(|label| label.starts_with(kind));
            sums[if is_inside { 2 - usize::from(tag.begins) } else { 0 }] += chance;
        }
        sums.iter_mut().for_each(|sum| *sum = sum.max(f32::MIN_POSITIVE).ln());
    }
    tags::runs(&WordReading { words: reading.words.clone(), logits }, &merged)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_ends_at_its_full_stop_whatever_follows() {
        let text = crate::markup::blank_breaks("good soup. rude\nstaff.<br />It cost 4.50. bye");
        let found = Vec::from_iter(sentences(&text).into_iter().map(|it| text[it].trim()));
        assert_eq!(found, ["good soup.", "rude\nstaff.", "It cost 4.50.", "bye"]);
    }

    #[test]
    fn marks_change_no_offset() {
        let text = format!("Fine. {} tasty crème,cold {}", "é ".repeat(300), "é ".repeat(300));
        let find = |word: &str| text.find(word).map(|at| at..at + word.len()).unwrap();
        let query = Query::new(&text, &(6..text.len()), find("crème"));
        assert!(query.row.text.contains("tasty [ crème ],cold") && query.row.text.len() < 320);
        for word in ["tasty", "crème", ",cold", "cold"] {
            let marked = query.marked(&find(word));
            assert_eq!(&query.row.text[marked.clone()], word);
            assert_eq!(query.unmarked(marked.start)..query.unmarked(marked.end), find(word));
        }
    }
}
