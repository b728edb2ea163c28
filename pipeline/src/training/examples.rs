//! A student's examples: the rows that its teacher is sure of get labels, and the rest noisy copies.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use textassay_core::{Example, Matrix, Options, Result, Row, Target, TaskSpec, argmax};

use crate::findings::{Augmentation, Selection, excerpt};
use crate::job::Job;
use crate::model::Model;
use crate::model::decide::Decision;
use crate::model::tally::Histogram;
use crate::training::copies::Mixer;
use crate::training::selection::{Rule, Select, sure_labels};

/// The copies by each augmenter that the report shows.
const SHOWN_COPIES: usize = 2;

#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Augment {
    pub with: Vec<String>,
    pub copies: usize,
    /// Whether the rows that take a label are copied too.
    pub all_rows: bool,
    pub target: CopyTarget,
    /// A copy is dropped if the teacher gives another class than the original's more than this.
    pub drop_flipped: f32,
    /// What pins the weights of each model that the augmenters load.
    #[serde(skip)]
    pub revisions: BTreeMap<String, String>,
    /// Each augmenter's options, under its name.
    #[serde(flatten)]
    pub options: Options,
}

impl Default for Augment {
    fn default() -> Self {
        Self {
            with: Vec::new(),
            copies: 2,
            all_rows: false,
            target: CopyTarget::Teacher,
            drop_flipped: 0.9,
            revisions: BTreeMap::new(),
            options: Options::new(),
        }
    }
}

/// Whose reading of the original a copy is trained towards.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CopyTarget {
    Teacher,
    Student,
}

/// What a student learns from.
#[derive(Default, Serialize, Deserialize)]
pub struct TrainingSet {
    pub examples: Vec<Example>,
    pub counts: ExampleCounts,
    pub selection: Selection,
}

/// What a student's examples are.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ExampleCounts {
    /// Rows that took the teacher's label.
    pub labelled: usize,
    /// Augmented copies of the other rows.
    pub copies: usize,
    /// Copies that were dropped, because the teacher changed its mind on them.
    pub flipped: usize,
}

/// Rows of the corpus, with the logits that they have so far.
pub struct Sample {
    pub positions: Vec<usize>,
    pub rows: Vec<Row>,
    pub logits: Matrix,
    /// About what share of the corpus they are.
    pub share: f64,
}

impl Sample {
    /// The rows at the places that are to be kept.
    pub fn part(&self, is_kept: impl Fn(usize) -> bool) -> Self {
        let kept = Vec::from_iter((0..self.rows.len()).filter(|&at| is_kept(at)));
        Self {
            positions: kept.iter().map(|&at| self.positions[at]).collect(),
            rows: kept.iter().map(|&at| self.rows[at].clone()).collect(),
            logits: Matrix::of_rows(
                self.logits.columns(),
                kept.iter().map(|&at| self.logits.row(at)),
            ),
            share: self.share * kept.len() as f64 / self.rows.len().max(1) as f64,
        }
    }
}

/// A row that took no label, or is copied all the same.
struct Unsure<'a> {
    position: usize,
    row: &'a Row,
    probabilities: Vec<f32>,
}

impl TrainingSet {
    pub fn new(
        sample: &Sample,
        select: &Select,
        augment: Option<&Augment>,
        teacher: &Model,
        seed: u64,
        job: &Job,
    ) -> Result<Self> {
        let (task, decisions) =
            (teacher.task(), teacher.config.decider().decide_all(&sample.logits));
        let labels = sure_labels(&sample.logits, select.rule, select.share.unwrap_or(1.0));
        let mut set = Self { selection: describe(task, &decisions, &labels), ..Self::default() };
        let (mut unsure, augment) = (Vec::new(), augment.filter(|it| !it.with.is_empty()));
        for (at, (decision, label)) in decisions.into_iter().zip(labels).enumerate() {
            let (row, probabilities) = (&sample.rows[at], decision.probabilities);
            if label.is_none() || augment.is_some_and(|it| it.all_rows) {
                unsure.push(Unsure {
                    position: sample.positions[at],
                    row,
                    probabilities: probabilities.clone(),
                });
            }
            let target = match label {
                None => continue,
                Some(_) if select.soft => task.soft_target(probabilities),
                Some(_) if select.rule == Rule::All => task.target(&decision.label),
                Some(class) => Target::Class(class),
            };
            set.examples.push(Example::new(row.clone(), target));
        }
        set.counts.labelled = set.examples.len();
        if let Some(augment) = augment {
            let mixer = Mixer::fitted(&augment.with, &augment.options, &sample.rows, seed, job)?;
            job.for_each_batch("augmenting", &unsure, |batch| {
                set.add_copies(batch, augment, &mixer, teacher)
            })?;
        } else {
            // With no noise to be consistent under, the teacher's doubt is all that these rows teach.
            let example =
                |it: Unsure| Example::new(it.row.clone(), Target::Distribution(it.probabilities));
            set.examples.extend(unsure.into_iter().map(example));
        }
        Ok(set)
    }

    fn add_copies(
        &mut self,
        unsure: &[Unsure],
        augment: &Augment,
        mixer: &Mixer,
        teacher: &Model,
    ) -> Result<()> {
        let rows: Vec<_> = unsure.iter().map(|it| (it.position, it.row)).collect();
        let originals = || unsure.iter().flat_map(|it| std::iter::repeat_n(it, augment.copies));
        let mut copies = Vec::new();
        for (original, copy) in originals().zip(mixer.copies(&rows, augment.copies)?) {
            let row = original.row.with_text(copy.text);
            if copy.is_new {
                self.show(&augment.with[copy.strategy], original.row, &row);
            }
            copies.push(row);
        }
        let reread = (augment.drop_flipped < 1.0).then(|| teacher.read(&copies)).transpose()?;
        let rule = teacher.config.decider();
        for (at, (original, copy)) in originals().zip(copies).enumerate() {
            let now = reread.as_ref().map(|reading| rule.probabilities(reading.logits.row(at)));
            let is_flipped = |now: Vec<f32>| {
                argmax(&now) != argmax(&original.probabilities)
                    && now[argmax(&now)] > augment.drop_flipped
            };
            if now.is_some_and(is_flipped) {
                self.counts.flipped += 1;
                continue;
            }
            let target = match augment.target {
                CopyTarget::Teacher => teacher.task().soft_target(original.probabilities.clone()),
                CopyTarget::Student => Target::Anchor(original.row.clone()),
            };
            self.counts.copies += 1;
            self.examples.push(Example::new(copy, target));
        }
        Ok(())
    }

    /// Keeps an augmenter's first copies for the report.
    fn show(&mut self, augmenter: &str, original: &Row, copy: &Row) {
        let shown = &mut self.selection.augmentations;
        if shown.iter().filter(|it| it.augmenter == augmenter).count() < SHOWN_COPIES {
            let (augmenter, original, copy) =
                (augmenter.to_owned(), excerpt(original), excerpt(copy));
            shown.extend((original != copy).then_some(Augmentation { augmenter, original, copy }));
        }
    }
}

/// The teacher's probabilities, and where among them each class's labelled rows end.
fn describe(task: &TaskSpec, decisions: &[Decision], labels: &[Option<usize>]) -> Selection {
    let mut histogram = Histogram::new(task);
    let places: Vec<f32> =
        decisions.iter().map(|it| histogram.add(it.confidence, &it.probabilities)).collect();
    let threshold = |(class, name): (usize, &String)| {
        let given = |&row: &usize| decisions[row].probabilities[class];
        let rows = (0..labels.len()).filter(|&row| labels[row] == Some(class));
        Some((name.clone(), places[rows.min_by(|a, b| given(a).total_cmp(&given(b)))?]))
    };
    let has_unsure = labels.contains(&None);
    let thresholds = task.classes.iter().enumerate().filter(|_| has_unsure).filter_map(threshold);
    Selection { thresholds: thresholds.collect(), histogram, augmentations: Vec::new() }
}
