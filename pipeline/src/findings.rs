//! What a report shows beyond the summary's counts: distributions, and rows to look at. They hold
//! the user's text, so they are no part of `summary.json`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use textassay_core::{Result, Row, TaskSpec};

use crate::markup;
pub use crate::model::ClassFeatures;
use crate::model::Model;
use crate::model::predictor::Prediction;
use crate::model::tally::Histogram;

/// The rows in each list.
const SHOWN: usize = 5;
/// The characters that are kept of a text.
const EXCERPT: usize = 400;

/// What was seen in a run.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Findings {
    /// The final probabilities.
    pub histogram: Histogram,
    /// How the last student's rows were chosen, if there was one.
    pub selection: Option<Selection>,
    /// Where the result differs from the first teacher's, if a student has a part in it.
    pub disagreement: Option<Disagreement>,
    /// The class whose probability is the score. Without one, the confidence is.
    pub good_class: Option<String>,
    /// The rows of highest score, best first.
    pub best: Vec<Excerpt>,
    /// The rows of lowest score, worst first. Empty where those are the least sure ones.
    pub worst: Vec<Excerpt>,
    /// The rows of lowest confidence, least first.
    pub least_sure: Vec<Excerpt>,
    /// What the last member with readable features goes by.
    pub features: Vec<ClassFeatures>,
}

impl Findings {
    /// Has `model` say which words weighed most in each row that is shown.
    pub(crate) fn explain(&mut self, model: &Model) -> Result<()> {
        let changed = self.disagreement.iter_mut().flat_map(|it| &mut it.examples);
        for shown in [&mut self.best, &mut self.worst, &mut self.least_sure]
            .into_iter()
            .flatten()
            .chain(changed)
        {
            shown.because = model.explain(std::slice::from_ref(&shown.whole))?.concat();
        }
        Ok(())
    }
}

/// How a student's rows were chosen.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Selection {
    /// Its teacher's probabilities on the sampled rows.
    pub histogram: Histogram,
    /// For each class, where on that axis the least sure row that took its label lies. Empty if
    /// every row took one.
    pub thresholds: Vec<(String, f32)>,
    /// A few copies by each augmenter.
    pub augmentations: Vec<Augmentation>,
}

/// A row and a copy of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Augmentation {
    /// The augmenter's name.
    pub augmenter: String,
    /// The row.
    pub original: String,
    /// The copy.
    pub copy: String,
}

/// The labels that the students changed.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Disagreement {
    /// The rows that the teacher read.
    pub compared: usize,
    /// Those whose label is no longer the teacher's.
    pub rows: usize,
    /// The ten most common changes: the teacher's label, the final one, and the rows.
    pub changes: Vec<(String, String, usize)>,
    /// The changed rows whose final label is surest.
    pub examples: Vec<Excerpt>,
}

/// One row, to look at.
#[derive(Clone, Debug, Serialize)]
pub struct Excerpt {
    /// Its number in the corpus, from 1.
    pub row: usize,
    /// Its text as the models read it, cut short if it is long.
    pub text: String,
    /// Its class; or its classes, separated by `; `.
    pub label: String,
    /// The probability that the label is right.
    pub confidence: f32,
    /// Its quality.
    pub score: f32,
    /// The teacher's label, where that differs.
    pub teacher_label: Option<String>,
    /// The words that weighed most for its label, if the run was asked to explain.
    pub because: Vec<String>,
    #[serde(skip)]
    whole: Row,
}

/// The start of a row's text, and of its pair.
pub(crate) fn excerpt(row: &Row) -> String {
    let texts = [Some(&row.text), row.pair.as_ref()].into_iter().flatten();
    Vec::from_iter(texts.map(|text| opening(text))).join(" | ")
}

fn opening(whole: &str) -> String {
    let start = Row::new(whole.chars().take(4 * EXCERPT).collect::<String>());
    let text = markup::render(&start).text;
    match text.char_indices().nth(EXCERPT) {
        None if start.text.len() == whole.len() => text,
        end => format!("{}…", &text[..end.map_or(text.len(), |(at, _)| at)]),
    }
}

/// The rows of highest merit so far, with distinct texts.
#[derive(Default)]
struct Leaders(Vec<(f32, Excerpt)>);

impl Leaders {
    fn offer(&mut self, merit: f32, shown: impl FnOnce() -> Excerpt) {
        let place = self.0.partition_point(|(other, _)| *other >= merit);
        let new = (place < SHOWN).then(shown);
        if let Some(new) = new.filter(|new| self.0.iter().all(|(_, old)| old.text != new.text)) {
            self.0.insert(place, (merit, new));
            self.0.truncate(SHOWN);
        }
    }

    fn into_rows(self) -> Vec<Excerpt> {
        self.0.into_iter().map(|(_, row)| row).collect()
    }
}

/// Gathers the findings from the rows as they go by, in bounded memory.
pub(crate) struct Collector<'a> {
    task: &'a TaskSpec,
    histogram: Histogram,
    compared: usize,
    changed: usize,
    changes: BTreeMap<(String, String), usize>,
    /// The best, the worst, the least sure, and the surest of the changed.
    leaders: [Leaders; 4],
}

impl<'a> Collector<'a> {
    pub fn new(task: &'a TaskSpec) -> Self {
        let (histogram, changes, leaders) =
            (Histogram::new(task), BTreeMap::new(), Default::default());
        Self { task, histogram, compared: 0, changed: 0, changes, leaders }
    }

    pub fn add(
        &mut self,
        position: usize,
        row: &Row,
        last: &Prediction,
        teacher: Option<Prediction>,
    ) {
        /// Beyond this many kinds of change, new ones are not told apart.
        const KINDS: usize = 10_000;
        let name = |prediction: &Prediction| prediction.labels.join("; ");
        self.compared += usize::from(teacher.is_some());
        let earlier = teacher.filter(|teacher| teacher.labels != last.labels).as_ref().map(name);
        let (confidence, score) = (last.confidence, last.score);
        let shown = || Excerpt {
            row: position + 1,
            text: excerpt(row),
            label: name(last),
            confidence,
            score,
            teacher_label: earlier.clone(),
            because: Vec::new(),
            whole: row.clone(),
        };
        self.histogram.add(confidence, &last.probabilities);
        let [best, worst, least_sure, changed] = &mut self.leaders;
        best.offer(score, shown);
        worst.offer(-score, shown);
        least_sure.offer(-confidence, shown);
        if let Some(earlier) = earlier.clone() {
            changed.offer(confidence, shown);
            self.changed += 1;
            let change = (earlier, name(last));
            if self.changes.len() < KINDS || self.changes.contains_key(&change) {
                *self.changes.entry(change).or_default() += 1;
            }
        }
    }

    pub fn finish(self, features: Vec<ClassFeatures>) -> Findings {
        let [best, mut worst, least_sure, examples] = self.leaders.map(Leaders::into_rows);
        worst.retain(|_| self.task.good_class.is_some());
        let mut changes: Vec<_> =
            self.changes.into_iter().map(|((from, to), rows)| (from, to, rows)).collect();
        changes.sort_by_key(|&(_, _, rows)| std::cmp::Reverse(rows));
        changes.truncate(10);
        let (compared, rows) = (self.compared, self.changed);
        Findings {
            histogram: self.histogram,
            selection: None,
            disagreement: (compared > 0).then_some(Disagreement {
                compared,
                rows,
                changes,
                examples,
            }),
            good_class: self.task.good_class.clone(),
            best,
            worst,
            least_sure,
            features,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_extreme_rows_are_kept_once_and_changes_are_counted() {
        let classes = vec!["bad".to_owned(), "good".to_owned()];
        let plain = TaskSpec::new(classes, textassay_core::TaskKind::One);
        let task = TaskSpec { good_class: Some("good".to_owned()), ..plain };
        let say = |p: f32| Prediction {
            labels: vec![task.classes[usize::from(p > 0.5)].clone()],
            confidence: p.max(1.0 - p),
            score: p,
            probabilities: vec![1.0 - p, p],
            ..Prediction::default()
        };
        let mut collector = Collector::new(&task);
        for position in 0..200 {
            let p = (position % 100) as f32 / 100.0 + 0.004;
            let row = Row::new(format!("text {}", position % 100));
            collector.add(position, &row, &say(p), Some(say(p - 0.03)));
        }
        let findings = collector.finish(Vec::new());
        let rows = |list: &[Excerpt]| list.iter().map(|row| row.row).collect::<Vec<_>>();
        assert_eq!(rows(&findings.best), [100, 99, 98, 97, 96]);
        assert_eq!(rows(&findings.worst), [1, 2, 3, 4, 5]);
        assert_eq!(rows(&findings.least_sure)[..2], [51, 50]);
        assert_eq!(findings.histogram.counts, [10; 20]);
        let changes = findings.disagreement.unwrap().changes;
        assert_eq!(changes, [("bad".to_owned(), "good".to_owned(), 6)]);
    }

    #[test]
    fn a_long_text_is_cut_on_a_character() {
        assert_eq!(excerpt(&Row::new("é".repeat(9999))), "é".repeat(EXCERPT) + "…");
        assert_eq!(excerpt(&Row::new("short")), "short");
    }
}
