//! The columns that scoring adds, and what is noticed as they are written.

use std::collections::BTreeMap;

use textassay_core::{Result, TaskKind, TaskSpec, random};
use textassay_corpus::{Added, Chunk, Holds, Outcome, Output, Value};
use textassay_language::Languages;

use crate::job::Job;
use crate::jobs::aspects::AspectSummary;
use crate::jobs::summary::Summary;
use crate::model::Model;
use crate::model::config::ModelConfig;
use crate::model::predictor::Prediction;
use crate::model::tally::Tally;

/// An estimated accuracy this far under the held-out one marks a corpus as unfamiliar.
const UNFAMILIAR: f64 = 0.08;

/// Languages are detected in about so many rows, since that takes longer than a linear model does.
const DETECTED_ROWS: usize = 2000;

/// The columns. Their names begin with `prefix`, or else with the task's.
pub fn columns(task: &TaskSpec, prefix: &Option<String>, explain: bool) -> Vec<Added> {
    let prefix = prefix.as_ref().unwrap_or(&task.name);
    let column = |holds: Holds, name: &str| holds.named(format!("{prefix}_{name}"));
    let number = |name: &str| column(Holds::Number, name);
    let mut columns = vec![number("value"), number("score")];
    if task.kind != TaskKind::Regression {
        let label = column(Prediction::label_holds(task.kind), "label");
        columns = vec![label, number("confidence"), number("score")];
        columns.extend(task.classes.iter().map(|class| number(&format!("p_{class}"))));
    }
    columns.extend(explain.then(|| column(Holds::List, "because")));
    columns
}

/// The same for each of the `aspects`, under its name, if there are any.
pub fn columns_by_aspect(
    task: &TaskSpec,
    aspects: &[String],
    prefix: &Option<String>,
    explain: bool,
) -> Vec<Added> {
    if aspects.is_empty() {
        return columns(task, prefix, explain);
    }
    let start = prefix.as_ref().map(|prefix| format!("{prefix}_")).unwrap_or_default();
    aspects.iter().flat_map(|it| columns(task, &Some(format!("{start}{it}")), explain)).collect()
}

/// Writes a model's predictions to an output that has the [`columns`].
pub struct Writer<'a> {
    output: Output,
    model: &'a Model,
    explains: bool,
    tally: Tally,
    aspects: Vec<AspectSummary>,
    other_languages: BTreeMap<String, usize>,
    /// The rows that one whose language is detected stands for.
    stride: usize,
    has_stated_language: bool,
}

impl<'a> Writer<'a> {
    /// For so many `rows`.
    pub fn new(output: Output, rows: usize, model: &'a Model, explains: bool) -> Self {
        Self {
            output,
            model,
            explains,
            tally: Tally::new(&model.config),
            aspects: Vec::new(),
            other_languages: BTreeMap::new(),
            stride: rows.div_ceil(DETECTED_ROWS).max(1),
            has_stated_language: false,
        }
    }

    /// Has it take each record's predictions for all of these aspects, one after another.
    pub fn by_aspect(self, aspects: &[String]) -> Self {
        let summary = |aspect: &String| AspectSummary::new(aspect, self.model.task());
        Self { aspects: aspects.iter().map(summary).collect(), ..self }
    }

    pub fn write(&mut self, chunk: &Chunk, predictions: Vec<Prediction>) -> Result<()> {
        let ModelConfig { task, languages, .. } = &self.model.config;
        let mut reasons = self
            .explains
            .then(|| self.model.explain(&chunk.rows))
            .transpose()?
            .into_iter()
            .flatten();
        let (each, mut answers) = (self.aspects.len().max(1), chunk.rows.iter().zip(predictions));
        let width = if task.kind == TaskKind::Regression { 2 } else { 3 + task.classes.len() };
        let mut cells = Vec::new();
        for (position, record) in (chunk.start..).zip(&chunk.records) {
            cells.clear();
            for (aspect, (row, mut prediction)) in answers.by_ref().take(each).enumerate() {
                // An aspect is no part of the text, so its real words do not count.
                if !self.aspects.is_empty()
                    && !prediction.is_blank()
                    && textassay_core::is_junk(&row.text)
                {
                    (prediction.is_junk, prediction.score) = (true, 0.0);
                }
                if aspect == 0 {
                    self.tally.add(&prediction);
                }
                if let Some(summary) = self.aspects.get_mut(aspect) {
                    summary.add(position, row, &prediction);
                }
                let (is_blank, end) = (prediction.is_blank(), cells.len() + width);
                if let Some(value) = prediction.value {
                    // No number is low on every model's scale, so junk has no score.
                    cells
                        .extend(vec![Value::Number(value); if prediction.is_junk { 1 } else { 2 }]);
                } else if !is_blank {
                    cells.push(prediction.label_cell(task.kind));
                    let numbers = [prediction.confidence, prediction.score]
                        .into_iter()
                        .chain(prediction.probabilities);
                    cells.extend(numbers.map(Value::Number));
                }
                cells.resize(end, Value::Empty);
                let reason = |words| if is_blank { Value::Empty } else { Value::List(words) };
                cells.extend(reasons.next().map(reason));
            }
            self.output.write(record, &cells)?;
        }
        self.has_stated_language |= chunk.rows.iter().any(|row| row.language.is_some());
        if !languages.is_empty() {
            // One row at random from each stretch, since a corpus may alternate between languages.
            let is_drawn = |at: usize| {
                let drawn = random::derive(0, "language", &[(at / self.stride) as u64]);
                at % self.stride == drawn as usize % self.stride
            };
            let drawn =
                (chunk.start..).zip(chunk.rows.iter().step_by(each)).filter(|it| is_drawn(it.0));
            for (code, rows) in
                Languages::of(Vec::from_iter(drawn.map(|it| it.1))).besides(languages)
            {
                *self
                    .other_languages
                    .entry(textassay_language::name(code).to_owned())
                    .or_default() += rows * self.stride;
            }
        }
        Ok(())
    }

    /// Ends the job's last `stage`.
    pub fn finish(self, stage: &'static str, job: &Job) -> Result<Outcome<Summary>> {
        let Self {
            output,
            model: Model { config, .. },
            mut tally,
            aspects,
            other_languages,
            has_stated_language,
            ..
        } = self;
        let written = output.finish()?;
        job.lap(stage);
        let evidence = config.evidence.filter(|it| !it.is_public).filter(|it| {
            tally.labelled() >= 100 && it.is_unfamiliar(tally.sure_share(), UNFAMILIAR)
        });
        if let Some(evidence) = evidence {
            job.warn(format!(
                "the model is far less sure here than on the rows that it was calibrated on, where it was {:.0}% right: the corpus may be \
                 unlike them, or hold rows of none of the classes. Label some rows, and pass them with `calibrate=` or `reference=`",
                100.0 * evidence.accuracy
            ));
        }
        if config.takes_language && !has_stated_language && tally.rows > 0 {
            job.warn("the model was trained with `language=`, and may do worse without it; name the column that states each row's language");
        }
        // Detection errs on a few rows in a thousand, which is no cause for a warning.
        if 100 * other_languages.values().sum::<usize>() > tally.labelled() {
            let counts =
                Vec::from_iter(other_languages.iter().map(|(name, rows)| format!("{name} {rows}")))
                    .join(", ");
            job.warn(format!("some rows seem to be in a language that the model does not know ({counts}); do not trust their labels"));
        }
        if !aspects.is_empty() {
            tally.labels.clear();
            (tally.mean_confidence, tally.estimated_accuracy, tally.accuracy_range) =
                (None, None, None);
        }
        let summary = Summary {
            task: config.task.name.clone(),
            classes: config.task.classes.clone(),
            kind: config.task.kind,
            tally,
            aspects,
            other_languages,
            escaped: written.escaped,
            calibrated_on: config.calibration.as_ref().map(|it| it.fitted_on.clone()),
            stages: job.stages(),
            warnings: job.warnings(),
            ..Summary::default()
        };
        Ok(Outcome { rows: written.table, summary })
    }
}
