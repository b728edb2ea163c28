//! Rows that mark spans of their texts.

use std::collections::HashMap;
use std::ops::Range;

use textassay_core::{Classes, ErrorContext, Result, bail, ensure};

use crate::numbers::number;
use crate::{Field, Labelled, Record};

/// A labelled part of a text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    /// Its bytes in the text. With an opinion, it is what the opinion is about.
    pub bytes: Range<usize>,
    /// Its kind, or the opinion's polarity.
    pub label: String,
    /// The bytes of the words that give the opinion.
    pub opinion: Option<Range<usize>>,
}

/// A text, with the spans of all the rows that have it.
#[derive(Clone, Debug, PartialEq)]
pub struct MarkedText {
    /// The text.
    pub text: String,
    /// In the order of their rows, and none twice.
    pub spans: Vec<Span>,
}

/// The columns of a span's start and end.
struct Offsets([Field; 2]);

impl Offsets {
    /// The bytes that a record marks in `text`, less any white space at their ends.
    fn read(&self, record: &Record, text: &str) -> Result<Option<Range<usize>>> {
        let [start, end] = self.0.each_ref().map(|field| number(&field.text(record)));
        let (start, end) = match (start?, end?) {
            (None, None) => return Ok(None),
            (Some(start), Some(end)) => (start, end),
            _ => bail!("the span needs both a start and an end"),
        };
        let byte = |offset: f64| {
            let mut edges = text.char_indices().map(|(at, _)| at).chain([text.len()]);
            (offset >= 0.0 && offset.fract() == 0.0).then(|| edges.nth(offset as usize))?
        };
        let bytes = byte(start).zip(byte(end)).filter(|(from, to)| from < to);
        let (from, to) = bytes.with_context(|| {
            let length = text.chars().count();
            format!("{start} to {end} is not a span of the text, which has {length} characters; {OFFSETS}")
        })?;
        let (from, length) = (to - text[from..to].trim_start().len(), text[from..to].trim().len());
        ensure!(length > 0, "the span from {start} to {end} is blank; {OFFSETS}");
        Ok(Some(from..from + length))
    }
}

const OFFSETS: &str =
    "offsets count characters from 0, and the end is the first one after the span";

/// Whether either end of `bytes` lies between two letters of a script that spaces its words.
fn cuts_word(text: &str, bytes: &Range<usize>) -> bool {
    let is_letter = |c: char| c.is_lowercase() || c.is_uppercase();
    let cuts = |at: usize| text[..at].ends_with(is_letter) && text[at..].starts_with(is_letter);
    cuts(bytes.start) || cuts(bytes.end)
}

impl Labelled {
    /// The texts, in the order of their first rows. A row has one span, whose offsets are in the two
    /// columns `span`, and those of its opinion in `opinion`. A row without offsets has a text with none.
    pub fn marked_texts(
        &self,
        span: &[String; 2],
        opinion: Option<&[String; 2]>,
    ) -> Result<Vec<MarkedText>> {
        let corpus = &self.texts.corpus;
        let find = |[start, end]: &[String; 2]| -> Result<_> {
            Ok(Offsets([corpus.field(start)?, corpus.field(end)?]))
        };
        let (span, opinion) = (find(span)?, opinion.map(find).transpose()?);
        let (mut texts, mut places) = (Vec::<MarkedText>::new(), HashMap::new());
        let (mut spellings, mut cut, mut count) = (HashMap::new(), Vec::new(), 0);
        for record in corpus.records()? {
            let record = record?;
            let (text, label) = (self.texts.row(&record).text, self.cell(&record));
            let read = || {
                let bytes = span.read(&record, &text)?;
                let opinion = opinion.as_ref().map(|it| it.read(&record, &text)).transpose()?;
                let label = label.trim();
                match (bytes, opinion.flatten()) {
                    (Some(_), _) if label.is_empty() => bail!("the span has no label"),
                    (Some(bytes), opinion) => {
                        Ok(Some(Span { bytes, label: label.into(), opinion }))
                    }
                    (None, Some(_)) => bail!("the opinion has no span that it is about"),
                    (None, None) => Ok(None),
                }
            };
            let found = read().with_context(|| record.place())?;
            let place = *places.entry(text.clone()).or_insert(texts.len());
            if place == texts.len() {
                texts.push(MarkedText { text, spans: Vec::new() });
            }
            let (Some(mut found), MarkedText { text, spans }) = (found, &mut texts[place]) else {
                continue;
            };
            count += 1;
            if [&found.bytes].into_iter().chain(&found.opinion).any(|bytes| cuts_word(text, bytes))
            {
                cut.push((record.place(), text[found.bytes.clone()].to_owned()));
            }
            found.label =
                spellings.entry(Classes::group(&found.label)).or_insert(found.label).clone();
            if !spans.contains(&found) {
                spans.push(found);
            }
        }
        ensure!(count > 0, "no row of {} has a span", corpus.name());
        // Offsets that count otherwise are mostly within the text, and would be learned in silence.
        if 4 * cut.len() > count {
            let (place, words) = &cut[0];
            bail!(
                "{} of {count} spans begin or end inside a word, first in {place} (`{}`); {OFFSETS}",
                cut.len(),
                String::from_iter(words.chars().take(60))
            );
        }
        texts.retain(|it| !it.text.trim().is_empty());
        Ok(texts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Rows, Table, TextColumns};

    fn read(rows: &[[&str; 4]]) -> Result<Vec<MarkedText>> {
        let mut table = Table::new(&["text", "from", "to", "kind"]);
        rows.iter().for_each(|row| table.push(*row));
        let labelled = Labelled::new(table.open()?, "kind", &TextColumns::default())?;
        labelled.marked_texts(&["from".into(), "to".into()], None)
    }

    #[test]
    fn rows_of_one_text_are_joined_and_offsets_count_characters() {
        let text = "Crème 🍮 in Köln";
        let found = read(&[
            [text, "0", "6", "food"],
            ["Nothing here", "", "", ""],
            [text, "11.0", "15", "place"],
            [text, "0", "5", "Food "],
        ])
        .unwrap();
        let spans = found[0].spans.iter().map(|it| (&text[it.bytes.clone()], it.label.as_str()));
        assert_eq!(Vec::from_iter(spans), [("Crème", "food"), ("Köln", "place")]);
        assert_eq!((found.len(), found[1].spans.len()), (2, 0));
    }

    #[test]
    fn a_bad_span_is_refused_with_its_row() {
        for ([from, to, kind], expected) in [
            (["4", "9", "food"], "has 8 characters"),
            (["-1", "3", "food"], "not a span"),
            (["4", "4", "food"], "not a span"),
            (["0.5", "3", "food"], "not a span"),
            (["3", "4", "food"], "blank"),
            (["4", "", "food"], "both a start and an end"),
            (["four", "8", "food"], "not a number"),
            (["4", "8", " "], "no label"),
            (["4", "7", "food"], "inside a word"),
        ] {
            let rows = [["hot tea", "4", "7", "food"], ["hot soup", from, to, kind]];
            let message = format!("{:#}", read(&rows).unwrap_err());
            assert!(message.contains(expected) && message.contains("row 2"), "{message}");
        }
    }
}
