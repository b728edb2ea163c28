//! What a profile needs besides its own arithmetic: the rows as a reader sees them, their labels,
//! and what a model makes of them.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use textassay_core::{Classes, Result, Row, TaskKind, TokenCount, ensure};
use textassay_corpus::{Output, Record, Value};

use crate::labelled::is_list;
use crate::pass::{Answer, Reader};
use crate::recipe::{Override, Plan, Sources};
use crate::scorer::Scorer;
use crate::stages::{task, teacher};
use crate::{Host, TaskChoice, Texts, markup, scored};

/// A column with more distinct values does not hold labels.
const MOST_LABELS: usize = 10_000;

/// The bins of [`Opinion::confidences`].
const BINS: usize = 20;

/// Consecutive rows.
pub struct Batch {
    /// With all their cells.
    pub records: Vec<Record>,
    /// Their texts as they stand in the corpus.
    pub written: Vec<Row>,
    /// The same as a model reads them: with HTML's breaks and entities rendered.
    pub read: Vec<Row>,
}

/// Calls `visit` on each batch in order, and shows the progress of `activity`.
pub fn for_each_batch(
    activity: &str,
    texts: &Texts,
    host: &Host,
    mut visit: impl FnMut(Batch) -> Result<()>,
) -> Result<()> {
    let total = texts.corpus.len() as u64;
    host.progress.start(activity, "rows", total);
    texts.for_each_chunk(|chunk| {
        let end = chunk.start + chunk.rows.len();
        let read = chunk.rows.iter().map(markup::render).collect();
        visit(Batch { records: chunk.records, written: chunk.rows, read })?;
        host.progress.advance(end as u64, total);
        Ok(())
    })?;
    host.progress.finish();
    Ok(())
}

/// An output for the corpus with `added` columns; `None` is standard output.
pub fn output(texts: &Texts, path: Option<&Path>, added: &[String]) -> Result<Output> {
    scored::create_output(texts, None, path, added)
}

/// The rows of each class. A row with several classes counts for each.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Balance {
    /// The rows that were counted.
    pub rows: u64,
    /// Those with no class.
    pub unlabelled: u64,
    /// The rows by class.
    pub classes: BTreeMap<String, u64>,
}

impl Balance {
    /// Counts the labels in a column. Spellings that differ in letter case are one class, and a
    /// cell is a list if it has semicolons, or if any of the column is one beyond doubt.
    pub fn of(texts: &Texts, column: usize) -> Result<Self> {
        let (mut balance, mut spellings) = (Self::default(), BTreeMap::new());
        let mut records = texts.corpus.records()?;
        let has_lists = records.any(|record| record.is_ok_and(|record| is_list(&record, column)));
        for record in texts.corpus.records()? {
            let record = record?;
            let cell = record.cell(column);
            let names = match cell.trim() {
                "" => Vec::new(),
                list if has_lists || list.contains(';') => record.list(column),
                name => vec![name.to_owned()],
            };
            let first_spelling =
                |name: String| spellings.entry(Classes::group(&name)).or_insert(name).clone();
            balance.add(names.into_iter().map(first_spelling).collect());
            ensure!(
                spellings.len() <= MOST_LABELS,
                "{}: `{}` has over {MOST_LABELS} different values; is --label the right column?",
                record.place(),
                texts.corpus.columns()[column]
            );
        }
        Ok(balance)
    }

    fn add(&mut self, mut names: Vec<String>) {
        names.sort();
        names.dedup();
        self.rows += 1;
        self.unlabelled += u64::from(names.is_empty());
        names.into_iter().for_each(|name| *self.classes.entry(name).or_default() += 1);
    }
}

/// A finished model.
pub struct Model(Scorer);

impl Model {
    /// The columns of [`Judge::cells`].
    pub const COLUMNS: [&str; 4] = ["label", "confidence", "unknown", "fit"];

    /// Opens a run, a scorer or a checkpoint, with settings of the recipe `teacher`.
    pub fn open(
        model: String,
        task: &TaskChoice,
        mut overrides: Vec<Override>,
        host: &Host,
    ) -> Result<Self> {
        overrides.push(Override::new("--model", &["teacher.model"], model));
        let task = task::settle(task, None, "teacher", &overrides, host)?;
        let plan = Plan::new("teacher", &overrides, &task, Sources::default(), host)?;
        Ok(Self(teacher::obtain(&plan, &task, Sources::default(), host)?.scorer))
    }

    /// A judge that has read nothing yet.
    pub fn judge(&self) -> Judge<'_> {
        let classes = self.0.card.task.classes.iter().map(|class| (class.clone(), 0)).collect();
        Judge {
            scorer: &self.0,
            reader: Reader::new(&self.0),
            balance: Balance { classes, ..Balance::default() },
            confidence: 0.0,
            confidences: [0; BINS],
            sure: 0,
            tokens: 0,
            unknown: 0,
            cut: 0,
        }
    }
}

/// What a model makes of a corpus: the three of Kiefer's indicators that need one, and its labels.
#[derive(Clone, Debug, Serialize)]
pub struct Opinion {
    /// The model's task.
    pub task: String,
    /// The labels that it gives.
    pub balance: Balance,
    /// The mean probability that it gives to its own label.
    pub confidence: Option<f64>,
    /// The rows by confidence, in bins of one width from 0 to 1.
    pub confidences: Vec<u64>,
    /// What that confidence was calibrated on, if anything.
    pub calibrated_on: Option<String>,
    /// The share of tokens that are outside its vocabulary.
    pub unknown: Option<f64>,
    /// The share of rows that it is sure of, over that share among the labelled rows held back
    /// from its training; at most 1. `None` if it was not measured on any.
    pub fit: Option<f64>,
    /// The confidence from which it counts as sure: as many held-back rows reached it as were
    /// labelled rightly.
    pub sure_from: Option<f32>,
    /// The rows that were longer than its window.
    pub cut: u64,
    /// What the user should know, in sentences.
    pub warnings: Vec<String>,
}

/// A model at work on a corpus.
pub struct Judge<'a> {
    scorer: &'a Scorer,
    reader: Reader<'a>,
    balance: Balance,
    confidence: f64,
    confidences: [u64; BINS],
    sure: u64,
    tokens: u64,
    unknown: u64,
    cut: u64,
}

impl Judge<'_> {
    /// For each row, a cell for each of [`Model::COLUMNS`]; a blank row has none.
    pub fn cells(&mut self, batch: &Batch) -> Result<Vec<Vec<Value>>> {
        let answers = self.reader.read(&batch.written)?;
        let cells = |(row, answer): (&Row, Answer)| {
            if row.is_blank() { Vec::new() } else { self.count(&answer) }
        };
        Ok(batch.read.iter().zip(answers).map(cells).collect())
    }

    fn count(&mut self, answer: &Answer) -> Vec<Value> {
        let (card, TokenCount { all, unknown, cut }) = (&self.scorer.card, answer.tokens);
        let rule = card.decider();
        let decision = rule.decide(&answer.logits);
        let (names, confidence) = (card.task.names(&decision.label), decision.confidence);
        let is_sure = card.evidence.map(|evidence| confidence >= evidence.threshold);
        self.balance.add(names.clone());
        self.confidence += f64::from(confidence);
        self.confidences[((confidence * BINS as f32) as usize).min(BINS - 1)] += 1;
        self.sure += u64::from(is_sure == Some(true));
        self.tokens += u64::from(all);
        self.unknown += u64::from(unknown);
        self.cut += u64::from(cut > 0);
        vec![
            match rule.kind {
                TaskKind::Several => Value::List(names),
                TaskKind::One | TaskKind::Ordered => Value::Text(names.concat()),
            },
            Value::Number(confidence),
            if all > 0 { Value::Number(unknown as f32 / all as f32) } else { Value::Empty },
            is_sure.map_or(Value::Empty, |is_sure| Value::Whole(is_sure.into())),
        ]
    }

    /// The sums over all rows read.
    pub fn finish(self, host: &Host) -> Opinion {
        let (card, rows) = (&self.scorer.card, self.balance.rows as f64);
        let evidence = card.evidence.filter(|evidence| rows > 0.0 && evidence.accuracy > 0.0);
        Opinion {
            task: card.task.name.clone(),
            balance: self.balance,
            confidence: (rows > 0.0).then(|| self.confidence / rows),
            confidences: self.confidences.to_vec(),
            calibrated_on: card.calibration.as_ref().map(|fitted| fitted.fitted_on.clone()),
            unknown: (self.tokens > 0).then(|| self.unknown as f64 / self.tokens as f64),
            fit: evidence.map(|evidence| (self.sure as f64 / rows / evidence.accuracy).min(1.0)),
            sure_from: evidence.map(|evidence| evidence.threshold),
            cut: self.cut,
            warnings: host.take_warnings(),
        }
    }
}
