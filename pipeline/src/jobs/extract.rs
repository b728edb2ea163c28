//! The spans that a token classifier finds in a corpus, a row each.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Instant;

use serde::Serialize;
use textassay_core::{ErrorKind, Result, anyhow};
use textassay_corpus::{
    Added, ChunkSize, Corpus, Destination, Holds, Outcome, Output, Rows, TextColumns, Texts, Value,
};

use crate::job::Job;
use crate::model::Model;
use crate::model::tags::Extracted;

/// The options of [`extract`]. Each is the flag of the same name.
#[derive(Clone, Debug, Default)]
pub struct ExtractOptions {
    /// The one column of the text, as in [`TextColumns`].
    pub text: Vec<String>,
    /// Where the rows go.
    pub output: Destination,
    /// How the new columns' names begin; by default, with `span`.
    pub prefix: Option<String>,
}

/// The summary of an `extract`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ExtractSummary {
    /// The rows read.
    pub rows: usize,
    /// The spans found.
    pub spans: usize,
    /// The rows that have none. Each is written once, with the new cells empty.
    pub without_spans: usize,
    /// The spans of each label.
    pub labels: BTreeMap<String, usize>,
    /// Cells that were given a leading apostrophe, so that a spreadsheet does not run them.
    pub escaped: usize,
    /// Wall-clock time, without the loading of the model.
    pub seconds: f64,
}

impl ExtractOptions {
    /// Which columns are read.
    pub fn columns(&self) -> TextColumns {
        TextColumns { text: self.text.clone(), ..TextColumns::default() }
    }

    fn added(&self, has_opinions: bool) -> Vec<Added> {
        use Holds::{Number, Text, Whole};
        let span = [
            ("text", Text),
            ("start", Whole),
            ("end", Whole),
            ("label", Text),
            ("confidence", Number),
        ];
        let opinion = [("opinion", Text), ("opinion_start", Whole), ("opinion_end", Whole)];
        let prefix = self.prefix.as_deref().unwrap_or("span");
        let all = span.into_iter().chain(opinion.into_iter().filter(|_| has_opinions));
        all.map(|(name, holds)| holds.named(format!("{prefix}_{name}"))).collect()
    }
}

/// Writes each row once for each span that `model` finds in it, on that model's runtime.
pub fn extract(
    rows: impl Rows,
    model: &Model,
    options: &ExtractOptions,
) -> Result<Outcome<ExtractSummary>> {
    model.check_extracts()?;
    check_one_text(&options.text)?;
    Job::run(&rows, &model.runtime, |corpus, job| run(corpus, model, options, job))
}

/// Refuses several columns, since offsets into their joined text would fit none of them.
pub(crate) fn check_one_text(columns: &[String]) -> Result<()> {
    if columns.len() > 1 {
        return Err(ErrorKind::Usage
            .tag(anyhow!("a span's offsets are within one column; give `text=` once")));
    }
    Ok(())
}

fn run(
    corpus: Corpus,
    model: &Model,
    options: &ExtractOptions,
    job: &Job,
) -> Result<Outcome<ExtractSummary>> {
    let (texts, started) = (Texts::new(corpus, &options.columns(), &[])?, Instant::now());
    job.introduce(&texts)?;
    let added = options.added(model.finds_opinions());
    let mut output = Output::create(&texts.corpus, &options.output, &added)?;
    let mut summary = ExtractSummary { rows: texts.corpus.len(), ..ExtractSummary::default() };
    job.track("extracting", summary.rows, |report| {
        texts.for_each_chunk(ChunkSize::for_model_on(job.context.device), |chunk| {
            let found = model.extract(&Vec::from_iter(chunk.rows.iter().map(|row| &row.text)))?;
            for ((record, row), spans) in chunk.records.iter().zip(&chunk.rows).zip(found) {
                if spans.is_empty() {
                    summary.without_spans += 1;
                    output.write(record, &vec![Value::Empty; added.len()])?;
                }
                let mut offsets = Offsets { text: &row.text, byte: 0, character: 0 };
                for Extracted { span, confidence } in spans {
                    summary.spans += 1;
                    *summary.labels.entry(span.label.clone()).or_default() += 1;
                    let mut cells = Vec::from(offsets.cells(span.bytes));
                    cells.extend([Value::Text(span.label), Value::Number(confidence)]);
                    cells.extend(span.opinion.into_iter().flat_map(|bytes| offsets.cells(bytes)));
                    cells.resize(added.len(), Value::Empty);
                    output.write(record, &cells)?;
                }
            }
            report(chunk.start + chunk.rows.len())
        })
    })?;
    let written = output.finish()?;
    (summary.escaped, summary.seconds) = (written.escaped, started.elapsed().as_secs_f64());
    Ok(Outcome { rows: written.table, summary })
}

/// Counts a text's characters from the last place that was asked for, since a long text has many spans.
struct Offsets<'a> {
    text: &'a str,
    byte: usize,
    character: usize,
}

impl Offsets<'_> {
    fn character_at(&mut self, byte: usize) -> Value {
        match byte >= self.byte {
            true => self.character += self.text[self.byte..byte].chars().count(),
            false => self.character -= self.text[byte..self.byte].chars().count(),
        }
        self.byte = byte;
        Value::Whole(self.character as i64)
    }

    /// The words at these `bytes`, and their start and end in characters.
    fn cells(&mut self, bytes: Range<usize>) -> [Value; 3] {
        [
            self.text[bytes.clone()].into(),
            self.character_at(bytes.start),
            self.character_at(bytes.end),
        ]
    }
}
