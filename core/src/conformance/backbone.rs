//! What a backbone must do. There is one real training, just long enough for a pretrained
//! transformer at its usual learning rate; the others take a step or two.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, bail, ensure};

use super::{AWKWARD, Subject, all_close};
use crate::{
    Backbone, Example, Label, Loss, LossInput, LossOutput, Matrix, Observer, Row, Start, Step,
    Target, argmax, log_softmax,
};

/// Not in alphabetical order, to catch a backbone that sorts them.
const CLASSES: [&str; 2] = ["praise", "complaint"];
/// The words that tell each class, with a function word for a model that sees only those.
const TELLING: [[&str; 2]; 2] = [["very great", "very lovely"], ["too awful", "too terrible"]];
const THINGS: [&str; 16] = [
    "food", "film", "room", "staff", "book", "show", "phone", "trip", "song", "game", "view",
    "price", "seat", "car", "shop", "class",
];
const UNSEEN_THINGS: [&str; 4] = ["hotel", "story", "meal", "flight"];
/// The second text of every row, for a backbone that needs one.
const PAIR: &str = "quality";
/// A target that no backbone would come to by itself.
const SOFT: [f32; 2] = [0.8125, 0.1875];

pub(super) fn check(subject: &mut Subject<dyn Backbone>, checkpoint: Option<&str>) -> Option<()> {
    let maker = subject.maker();
    let untrained = || {
        let classes = CLASSES.map(String::from).into();
        maker.build(&Start::Untrained { classes, checkpoint: checkpoint.map(Into::into), seed: 7 })
    };
    let trained = |examples: &[Example], loss: &dyn Loss| {
        let mut model = untrained()?;
        model.learn(examples, loss, &mut |_| ControlFlow::Continue(()))?;
        anyhow::Ok(model)
    };
    let needs_pairs = maker.entry.capabilities.needs_pairs;
    let row = |text: &str| Row { pair: needs_pairs.then(|| PAIR.to_owned()), ..Row::new(text) };
    let lesson = word_rule(&THINGS, row);
    let exam = word_rule(&UNSEEN_THINGS, row);
    let probes: Vec<Row> = rows(&exam[..4]).into_iter().chain(AWKWARD.map(row)).collect();

    let mut model = subject.must("builds, with the classes given", || {
        let model = untrained()?;
        ensure!(model.classes() == CLASSES, "{CLASSES:?} became {:?}", model.classes());
        Ok(model)
    })?;
    subject.must("trains, and reports its steps", || {
        let mut steps = Vec::new();
        model.learn(&lesson, &CrossEntropy::default(), &mut |step| {
            steps.push(step);
            ControlFlow::Continue(())
        })?;
        in_order(&steps)
    })?;
    subject.must("learns a simple word rule", || {
        let logits = model.read(&rows(&exam))?.logits;
        let answers = logits.rows().map(|logits| Target::Class(argmax(logits)));
        let right =
            answers.zip(&exam).filter(|(answer, example)| *answer == example.target).count();
        ensure!(right * 10 >= exam.len() * 9, "it got {right} of {} new texts right", exam.len());
        Ok(())
    });
    subject.must("takes an empty batch", || model.read(&[]));
    let answers = subject.must("reads blank, tiny and Unicode texts", || {
        let reading = model.read(&probes)?;
        for (row, count) in probes.iter().zip(&reading.tokens) {
            let possible = count.unknown <= count.all && count.cut <= count.all;
            ensure!(possible, "it counted {count:?} in {:?}", row.text);
        }
        Ok(reading.logits)
    })?;
    subject.must("treats a row alike in any batch", || {
        let mut alone = Matrix::zeros(0, CLASSES.len());
        for row in probes.chunks(1) {
            alone.push(model.read(row)?.logits.values());
        }
        same(&probes, &answers, &alone)
    });
    subject.must("answers alike when saved, moved and reloaded", || {
        let parent = tempfile::tempdir()?;
        let (folder, moved) = (parent.path().join("saved"), parent.path().join("moved"));
        std::fs::create_dir(&folder)?;
        model.save(&folder)?;
        std::fs::rename(&folder, &moved)?;
        let reloaded = maker.build(&Start::Saved(moved))?;
        ensure!(reloaded.classes() == CLASSES, "{CLASSES:?} became {:?}", reloaded.classes());
        same(&probes, &answers, &reloaded.read(&probes)?.logits)
    });
    drop(model);

    let mixed = mixed_targets(&lesson);
    let first = subject.must("hands classes, distributions and anchors to the loss", || {
        let loss = CrossEntropy::default();
        let model = trained(&mixed, &loss)?;
        loss.saw_every_kind()?;
        Ok(model.read(&probes)?.logits)
    });
    if let Some(first) = first {
        subject.must("gives the same model for the same seed", || {
            let second = trained(&mixed, &CrossEntropy::default())?;
            same(&probes, &first, &second.read(&probes)?.logits)
        });
        subject.must("goes on from a checkpoint, if it writes any, to the same model", || {
            let mut keeper = Keeper { folder: tempfile::tempdir()?, steps: Vec::new(), kept: None };
            untrained()?.learn(&mixed, &CrossEntropy::default(), &mut keeper)?;
            let Some(kept) = keeper.kept.take().transpose()? else { return Ok(()) };
            keeper.steps.truncate(kept);
            keeper.kept = Some(Ok(kept));
            let mut resumed = untrained()?;
            resumed.learn(&mixed, &CrossEntropy::default(), &mut keeper)?;
            in_order(&keeper.steps)?;
            same(&probes, &first, &resumed.read(&probes)?.logits)
        });
    }
    subject.must("trains on one class only", || {
        let praise: Vec<Example> = lesson.iter().step_by(2).take(6).cloned().collect();
        trained(&praise, &CrossEntropy::default())?.read(&probes)
    });
    subject.must("stops when the observer says so", || {
        let (mut model, mut steps) = (untrained()?, 0);
        model.learn(&lesson, &CrossEntropy::default(), &mut |_| {
            steps += 1;
            ControlFlow::Break(())
        })?;
        ensure!(steps == 1, "told to stop after the first step, it took {steps}");
        model.read(&probes)
    });
    subject.must("fails when the loss fails", || {
        ensure!(
            trained(&mixed, &Failing).is_err(),
            "it trained under a loss that gave only errors"
        );
        Ok(())
    })
}

/// Sixteen short texts about each thing, of the two classes in turn.
fn word_rule(things: &[&str], row: impl Fn(&str) -> Row) -> Vec<Example> {
    let mut examples = Vec::new();
    for thing in things {
        for pattern in ["W T", "T was W", "a W T", "such W T"] {
            for (class, word) in [(0, 0), (1, 0), (0, 1), (1, 1)] {
                let text = pattern.replace('W', TELLING[class][word]).replace('T', thing);
                examples.push(Example::new(row(&text), Target::Class(class)));
            }
        }
    }
    examples
}

/// Four examples with each kind of target.
fn mixed_targets(lesson: &[Example]) -> Vec<Example> {
    let mut examples = lesson[..12].to_vec();
    for example in &mut examples[4..8] {
        (example.target, example.weight) = (Target::Distribution(SOFT.into()), 0.5);
    }
    for (example, other) in examples[8..].iter_mut().zip(lesson) {
        example.target = Target::Anchor(other.row.clone());
    }
    examples
}

fn rows(examples: &[Example]) -> Vec<Row> {
    examples.iter().map(|example| example.row.clone()).collect()
}

fn in_order(steps: &[Step]) -> Result<()> {
    ensure!(!steps.is_empty(), "it never called the observer");
    let mut done = 0;
    for step in steps {
        let sound =
            step.done > done && step.done <= step.total && step.loss.is_none_or(f32::is_finite);
        ensure!(sound, "after step {done} it reported {step:?}");
        done = step.done;
    }
    Ok(())
}

fn same(rows: &[Row], expected: &Matrix, got: &Matrix) -> Result<()> {
    for (row, (expected, got)) in rows.iter().zip(expected.rows().zip(got.rows())) {
        ensure!(
            all_close(expected, got),
            "{:?} got the logits {expected:?}, then {got:?}",
            row.text
        );
    }
    Ok(())
}

/// Keeps the first checkpoint that it is offered, and resumes from that.
struct Keeper {
    folder: tempfile::TempDir,
    steps: Vec<Step>,
    /// How many of the steps came before the checkpoint.
    kept: Option<Result<usize>>,
}

impl Observer for Keeper {
    fn step(&mut self, step: Step) -> ControlFlow<()> {
        self.steps.push(step);
        ControlFlow::Continue(())
    }

    fn resume(&mut self, read: &mut dyn FnMut(&Path) -> Result<()>) -> Result<()> {
        self.kept.iter().try_for_each(|_| read(self.folder.path()))
    }

    fn offer_checkpoint(&mut self, write: &mut dyn FnMut(&Path) -> Result<()>) {
        self.kept.get_or_insert_with(|| write(self.folder.path()).map(|()| self.steps.len()));
    }
}

/// The plain loss. It refuses a malformed batch, and keeps the labels that it is given.
#[derive(Default)]
pub(super) struct CrossEntropy(Mutex<Vec<Label>>);

impl CrossEntropy {
    fn saw_every_kind(self) -> Result<()> {
        let labels = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        let is_class = |label: &Label| matches!(label, Label::Class(_));
        let is_soft =
            |label: &Label| matches!(label, Label::Distribution(p) if all_close(p, &SOFT));
        ensure!(labels.iter().any(is_class), "no class reached the loss");
        ensure!(labels.iter().any(is_soft), "no given distribution reached the loss");
        let anchored = labels.iter().any(|label| !is_class(label) && !is_soft(label));
        ensure!(anchored, "no anchor's distribution reached the loss");
        Ok(())
    }
}

impl Loss for CrossEntropy {
    fn evaluate(&self, input: &LossInput) -> Result<LossOutput> {
        let LossInput { logits, labels, weights, progress } = *input;
        let aligned = labels.len() == logits.len() && weights.len() == logits.len();
        ensure!(aligned, "it did not give the loss one label and one weight for each row");
        ensure!((0.0..=1.0).contains(&progress), "it gave the loss a progress of {progress}");
        self.0.lock().unwrap_or_else(PoisonError::into_inner).extend_from_slice(labels);

        let mut output = LossOutput { value: 0.0, weight: 0.0, gradient: logits.clone() };
        for ((row, label), &weight) in output.gradient.rows_mut().zip(labels).zip(weights) {
            let target = match label {
                Label::Class(class) => (0..row.len()).map(|c| f32::from(c == *class)).collect(),
                Label::Distribution(each) | Label::Several(each) => each.clone(),
            };
            let sound = target.len() == row.len() && super::close(target.iter().sum::<f32>(), 1.0);
            ensure!(sound, "it gave the loss the label {label:?} for {} classes", row.len());
            for (class, log) in log_softmax(row).into_iter().enumerate() {
                output.value -= f64::from(weight * target[class] * log);
                row[class] = weight * (log.exp() - target[class]);
            }
            output.weight += f64::from(weight);
        }
        Ok(output)
    }
}

struct Failing;

impl Loss for Failing {
    fn evaluate(&self, _: &LossInput) -> Result<LossOutput> {
        bail!("this loss always fails")
    }
}
