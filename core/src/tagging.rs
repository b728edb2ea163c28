//! What a backbone that classifies each word of a text reads and learns.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Matrix, Row};

/// A token classifier's answer for one row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WordReading {
    /// The bytes of each word of the text, in order. A punctuation mark is a word too.
    pub words: Vec<Range<usize>>,
    /// One row of logits for each.
    pub logits: Matrix,
}

/// A row to learn tags from. The words outside its spans are of the first class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaggedExample {
    /// What the backbone reads. Only the words of the text are tagged, and not those of a pair.
    pub row: Row,
    /// In order, and none overlapping another.
    pub spans: Vec<TaggedSpan>,
}

/// A part of a text, with the classes of its words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaggedSpan {
    /// Its bytes. A word that it covers in part counts as inside.
    pub bytes: Range<usize>,
    /// The class of its first word.
    pub first: usize,
    /// That of the others.
    pub rest: usize,
}

impl TaggedExample {
    /// The class of each of the text's `words`.
    pub fn classes(&self, words: &[Range<usize>]) -> Vec<usize> {
        let mut classes = vec![0; words.len()];
        for span in &self.spans {
            let start = words.partition_point(|word| word.end <= span.bytes.start);
            let end = words.partition_point(|word| word.start < span.bytes.end);
            if start < end {
                classes[start..end].fill(span.rest);
                classes[start] = span.first;
            }
        }
        classes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_tags_every_word_that_it_touches() {
        let span = |bytes, first| TaggedSpan { bytes, first, rest: first + 1 };
        let spans = vec![span(4..9, 1), span(12..13, 3), span(14..15, 3)];
        let example = TaggedExample { row: Row::new("the hot soup is ok"), spans };
        assert_eq!(example.classes(&[0..3, 4..7, 8..12, 13..15, 16..18]), [0, 1, 2, 3, 0]);
    }
}
