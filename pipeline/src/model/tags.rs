//! The tags of words, and the spans that they make.

use std::ops::Range;

use textassay_core::{WordReading, argmax, softmax};
use textassay_corpus::Span;

/// The tag of a word in no span.
pub const OUTSIDE: &str = "O";

/// The tags of spans with these `labels`: [`OUTSIDE`], and for each the tag of a span's first word and
/// that of its others.
pub fn of_labels(labels: &[String]) -> Vec<String> {
    let pairs = labels.iter().flat_map(|label| [format!("B-{label}"), format!("I-{label}")]);
    [OUTSIDE.to_owned()].into_iter().chain(pairs).collect()
}

/// A span that a model found.
#[derive(Clone, Debug, PartialEq)]
pub struct Extracted {
    /// Where it is, and its label.
    pub span: Span,
    /// The model's probability for its words' tags. It is not calibrated.
    pub confidence: f32,
}

/// What a tag says of its word.
#[derive(Clone, Copy)]
pub struct Tag<'a> {
    /// That of the word's span, if it is in one.
    pub label: Option<&'a str>,
    pub begins: bool,
    ends: bool,
}

impl<'a> Tag<'a> {
    /// It reads the schemes IO, BIO, BIOES and BILOU.
    pub fn parse(name: &'a str) -> Self {
        let (place, label) = match name.split_once('-') {
            Some((place @ ("B" | "I" | "E" | "S" | "L" | "U"), label)) => (place, label),
            _ => ("I", name),
        };
        let label = (name != OUTSIDE).then_some(label);
        Self { label, begins: "BSU".contains(place), ends: "ESLU".contains(place) }
    }
}

/// Words in a row that make one span.
#[derive(Debug, PartialEq)]
pub struct Run<'a> {
    /// Their positions among the text's words.
    pub words: Range<usize>,
    pub bytes: Range<usize>,
    pub label: &'a str,
    /// The mean probability of their tags.
    pub confidence: f32,
}

/// The spans that each word's likeliest tag makes.
pub fn runs<'a>(reading: &WordReading, tags: &[Tag<'a>]) -> Vec<Run<'a>> {
    let (mut runs, mut is_open) = (Vec::<Run>::new(), false);
    for (at, (bytes, logits)) in reading.words.iter().zip(reading.logits.rows()).enumerate() {
        let best = argmax(logits);
        let Tag { label, begins, ends } = tags[best];
        if let Some(label) = label {
            let confidence = softmax(logits)[best];
            match runs.last_mut().filter(|run| is_open && !begins && run.label == label) {
                Some(run) => {
                    (run.words.end, run.bytes.end) = (at + 1, bytes.end);
                    run.confidence += (confidence - run.confidence) / run.words.len() as f32;
                }
                None => {
                    runs.push(Run { words: at..at + 1, bytes: bytes.clone(), label, confidence })
                }
            }
        }
        is_open = label.is_some() && !ends;
    }
    runs
}

#[cfg(test)]
mod tests {
    use textassay_core::Matrix;

    use super::*;

    /// The spans of words that are each sure of one of these tags.
    fn spans(tagged: &str) -> Vec<(Range<usize>, &str)> {
        let tags = Vec::from_iter(tagged.split(' ').map(Tag::parse));
        let mut logits = Matrix::zeros(tags.len(), tags.len());
        (0..tags.len()).for_each(|at| logits.row_mut(at)[at] = 9.0);
        let words = (0..tags.len()).map(|at| 2 * at..2 * at + 1).collect();
        runs(&WordReading { words, logits }, &tags)
            .into_iter()
            .map(|it| (it.words, it.label))
            .collect()
    }

    #[test]
    fn every_usual_scheme_gives_its_spans() {
        let expected = [(0..2, "a"), (2..3, "a"), (4..5, "b-c"), (5..6, "a")];
        for tagged in [
            "B-a I-a B-a O B-b-c B-a",
            "I-a I-a B-a O I-b-c I-a",
            "B-a E-a S-a O S-b-c S-a",
            "B-a L-a I-a O U-b-c U-a",
            "a a B-a O b-c a",
        ] {
            assert_eq!(spans(tagged), expected, "{tagged}");
        }
    }
}
