//! The columns that scoring adds, and the counts taken as they are written.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;
use textassay_core::{Result, Row, TaskKind, TokenCount, anyhow};
use textassay_corpus::{ColumnTaken, Output, Selection, Value};

use crate::pass::Answer;
use crate::scorer::{Card, Decision, Evidence, MIN_HELD_BACK};
use crate::stages::task::TaskFacts;
use crate::texts::Chunk;
use crate::{Host, Texts, language};

/// An estimated accuracy this far under the held-back one marks a corpus as unfamiliar.
const UNFAMILIAR: f64 = 0.08;

/// Where scored rows go.
#[derive(Clone, Debug, Default)]
pub struct Destination {
    /// A file; `None` is standard output.
    pub path: Option<PathBuf>,
    /// How the new columns' names begin; `None` is the task's name.
    pub prefix: Option<String>,
}

/// Counts over the rows written.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Tally {
    /// All rows.
    pub rows: usize,
    /// Rows with no text, which have no label.
    pub blank: usize,
    /// Rows that were longer than the model's window.
    pub cut: usize,
    /// The tokens of all texts.
    pub tokens: u64,
    /// Those outside the model's vocabulary.
    pub unknown_tokens: u64,
    /// Rows that are surely in a language that the model does not know, by its English name.
    pub other_languages: BTreeMap<String, usize>,
    /// Cells that were given a leading apostrophe, lest a spreadsheet take them for formulas.
    pub escaped: usize,
    /// Rows by class. In a several-of-n task, a row counts for each of its classes.
    pub labels: BTreeMap<String, usize>,
    /// The mean over the rows that have a label.
    pub mean_confidence: Option<f64>,
    /// The share of labels that are right, estimated from how sure the model is here and was on
    /// held-back rows. `None` if it is uncalibrated, or the rows are too few.
    pub estimated_accuracy: Option<f64>,
}

/// An output for the corpus with `added` columns, and with so many `rows` if not its own.
pub fn create_output(
    texts: &Texts,
    rows: Option<usize>,
    path: Option<&Path>,
    added: &[String],
) -> Result<Output> {
    Output::select(&texts.corpus, path, added, &Selection { columns: None, rows }).map_err(
        |error| match error.downcast_ref() {
            Some(ColumnTaken(name)) => {
                anyhow!(
                    "{} already has a column `{name}`; name the new ones with --prefix",
                    texts.corpus.name()
                )
            }
            None => error,
        },
    )
}

/// An output with the scoring columns.
pub struct Sheet {
    output: Output,
    confidence: f64,
    /// Once rows are written: what held-back rows show, and the rows that reach its threshold.
    evidence: Option<Evidence>,
    sure: usize,
    /// Whether the model learned from stated languages, and no row so far has one.
    lacks_language: Option<bool>,
    tally: Tally,
}

impl Sheet {
    /// Checks that the rows can be written, and writes nothing yet.
    pub fn create(
        texts: &Texts,
        rows: Option<usize>,
        task: &TaskFacts,
        destination: &Destination,
    ) -> Result<Self> {
        let prefix = destination.prefix.as_ref().unwrap_or(&task.name);
        let fixed = ["label", "confidence", "score"].map(|name| format!("{prefix}_{name}"));
        let columns: Vec<_> = fixed
            .into_iter()
            .chain(task.classes.iter().map(|class| format!("{prefix}_p_{class}")))
            .collect();
        let output = create_output(texts, rows, destination.path.as_deref(), &columns)?;
        let labels = task.classes.iter().map(|class| (class.clone(), 0)).collect();
        Ok(Self {
            output,
            confidence: 0.0,
            evidence: None,
            sure: 0,
            lacks_language: None,
            tally: Tally { labels, ..Tally::default() },
        })
    }

    /// Writes the rows, and shows `watch` each decision with its row's place in the chunk.
    pub fn write(
        &mut self,
        chunk: &Chunk,
        answers: &[Answer],
        card: &Card,
        mut watch: impl FnMut(usize, &Decision),
    ) -> Result<()> {
        let rule = card.decider();
        for (at, (row, answer)) in chunk.rows.iter().zip(answers).enumerate() {
            let cells = if row.is_blank() {
                self.tally.blank += 1;
                (0..3 + card.task.classes.len()).map(|_| Value::Empty).collect()
            } else {
                let decision = rule.decide(&answer.logits);
                watch(at, &decision);
                self.cells(decision, answer.tokens, card)
            };
            self.output.write(&chunk.records[at], &cells)?;
        }
        let is_unstated = chunk.rows.iter().all(|row| row.language.is_none());
        *self.lacks_language.get_or_insert(card.takes_language) &= is_unstated;
        self.count_languages(&chunk.rows, card);
        Ok(())
    }

    fn cells(&mut self, decision: Decision, tokens: TokenCount, card: &Card) -> Vec<Value> {
        let (mut names, confidence) = (card.task.names(&decision.label), decision.confidence);
        names.iter().for_each(|name| *self.tally.labels.entry(name.clone()).or_default() += 1);
        self.confidence += f64::from(confidence);
        self.evidence = card.evidence;
        self.sure +=
            usize::from(card.evidence.is_some_and(|evidence| confidence >= evidence.threshold));
        self.tally.cut += usize::from(tokens.cut > 0);
        self.tally.tokens += u64::from(tokens.all);
        self.tally.unknown_tokens += u64::from(tokens.unknown);
        let label = match card.task.kind {
            TaskKind::Several => Value::List(names),
            TaskKind::One | TaskKind::Ordered => Value::Text(names.remove(0)),
        };
        let numbers =
            [confidence, card.task.score(&decision)].into_iter().chain(decision.probabilities);
        std::iter::once(label).chain(numbers.map(Value::Number)).collect()
    }

    fn count_languages(&mut self, rows: &[Row], card: &Card) {
        if card.languages.is_empty() {
            return;
        }
        for (code, rows) in language::count(rows) {
            if !card.languages.iter().any(|known| known == code) {
                *self.tally.other_languages.entry(language::name(code).to_owned()).or_default() +=
                    rows;
            }
        }
    }

    pub fn finish(self, host: &Host) -> Result<Tally> {
        let written = self.output.finish()?;
        let labelled = written.rows - self.tally.blank;
        let evidence = self.evidence;
        let sure = self.sure as f64 / labelled as f64;
        if let Some(evidence) =
            evidence.filter(|evidence| labelled >= 100 && sure < evidence.accuracy - UNFAMILIAR)
        {
            host.warn(format!(
                "the model is far less sure here than on the rows that it was calibrated on, where it was {:.0}% right: the corpus may be \
                 unlike them, or hold rows of none of the classes. Label some rows, and pass them with --calibrate or --reference",
                100.0 * evidence.accuracy
            ));
        }
        if self.lacks_language == Some(true) {
            host.warn("the model was trained with --language, and may do worse without it; name the column that states each row's language");
        }
        let tally = Tally {
            estimated_accuracy: evidence
                .filter(|_| labelled >= MIN_HELD_BACK)
                .map(|it| it.estimate(sure)),
            rows: written.rows,
            escaped: written.escaped,
            mean_confidence: (labelled > 0).then(|| self.confidence / labelled as f64),
            ..self.tally
        };
        // Detection errs on a few rows in a thousand, which is no cause for a warning.
        if 100 * tally.other_languages.values().sum::<usize>() > labelled {
            let counts: Vec<_> =
                tally.other_languages.iter().map(|(name, rows)| format!("{name} {rows}")).collect();
            host.warn(format!("some rows seem to be in a language that the model does not know ({}); do not trust their labels", counts.join(", ")));
        }
        Ok(tally)
    }
}
