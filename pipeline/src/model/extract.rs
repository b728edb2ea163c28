//! The spans that a token classifier finds.

use textassay_core::{ErrorKind, Result, Row, TaskKind, WordReading, anyhow};
use textassay_corpus::Span;

use crate::markup;
use crate::model::Model;
use crate::model::opinions::{self, Query, TARGET};
use crate::model::tags::{self, Extracted, Run, Tag};

/// The rows that a backbone is given at once.
const BATCH: usize = 1024;

impl Model {
    /// The spans of each text, in order. They depend on that text alone.
    pub fn extract(&self, texts: &[impl AsRef<str> + Sync]) -> Result<Vec<Vec<Extracted>>> {
        self.check_extracts()?;
        let texts = Vec::from_iter(texts.iter().map(|text| markup::blank_breaks(text.as_ref())));
        let texts = Vec::from_iter(texts.iter().map(|text| &**text));
        self.runtime.install(|| match self.finds_opinions() {
            true => self.opinions(&texts),
            false => self.spans(&texts),
        })
    }

    /// Whether its spans are the targets of opinions, each with the opinion's words.
    pub fn finds_opinions(&self) -> bool {
        opinions::is_for_opinions(&self.tags())
    }

    pub(crate) fn check_extracts(&self) -> Result<()> {
        if self.task().kind != TaskKind::Spans {
            return Err(ErrorKind::Usage.tag(anyhow!(
                "the model classifies whole texts, so it is for `predict`; to find spans, name a token classifier, or train one with `span=`"
            )));
        }
        Ok(())
    }

    fn tags(&self) -> Vec<Tag<'_>> {
        self.config.members[0].classes.iter().map(|name| Tag::parse(name)).collect()
    }

    fn read_words(&self, rows: &[Row]) -> Result<Vec<WordReading>> {
        let mut readings = Vec::with_capacity(rows.len());
        for batch in rows.chunks(BATCH) {
            readings.extend(self.backbones[0].0.read_words(batch)?);
        }
        Ok(readings)
    }

    fn spans(&self, texts: &[&str]) -> Result<Vec<Vec<Extracted>>> {
        let (rows, tags) = (Vec::from_iter(texts.iter().map(|&text| Row::new(text))), self.tags());
        let extracted = |Run { bytes, label, confidence, .. }| Extracted {
            span: Span { bytes, label: label.to_owned(), opinion: None },
            confidence,
        };
        let spans = |reading| tags::runs(reading, &tags).into_iter().map(extracted).collect();
        Ok(self.read_words(&rows)?.iter().map(spans).collect())
    }

    fn opinions(&self, texts: &[&str]) -> Result<Vec<Vec<Extracted>>> {
        let (tags, mut sentences, mut rows) = (self.tags(), Vec::new(), Vec::new());
        for (at, text) in texts.iter().enumerate() {
            for sentence in opinions::sentences(text) {
                rows.push(Row::new(&text[sentence.clone()]));
                sentences.push((at, sentence));
            }
        }
        let mut queries = Vec::new();
        for ((at, sentence), reading) in sentences.iter().zip(self.read_words(&rows)?) {
            for Run { bytes, confidence, .. } in opinions::runs_of(TARGET, &reading, &tags) {
                let target = sentence.start + bytes.start..sentence.start + bytes.end;
                queries.push((*at, Query::new(texts[*at], sentence, target), confidence));
            }
        }
        let rows = Vec::from_iter(queries.iter().map(|(_, query, _)| query.row.clone()));
        let mut found = vec![Vec::new(); texts.len()];
        for ((at, query, confidence), reading) in queries.iter().zip(self.read_words(&rows)?) {
            for mut answer in query.answers(texts[*at], &reading, &tags) {
                answer.confidence *= confidence;
                found[*at].push(answer);
            }
        }
        Ok(found)
    }
}
