//! Stage 4: the rows that the teacher is sure of get labels, and the rest get noisy copies.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use textassay_core::{Example, Matrix, Result, Row, Target, argmax};

use textassay_measures::lead_of;

use super::Standing;
use super::noise::{Unsure, add_copies};
use super::task::TaskFacts;
use crate::copies::Mixer;
use crate::findings::{Histogram, Selection};
use crate::recipe::{RoundPlan, Rule};
use crate::scorer::{Decision, Gold};
use crate::store::{Run, digest, folder};
use crate::{Host, Texts};

/// A class with fewer rows than this teaches a student nothing.
const MIN_CLASS_ROWS: usize = 5;

/// What a student learns from.
#[derive(Serialize, Deserialize)]
pub struct Lessons {
    pub examples: Vec<Example>,
    /// The corpus rows that the examples come from.
    pub positions: Vec<usize>,
    pub counts: LessonCounts,
    pub selection: Selection,
}

/// What the examples are.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct LessonCounts {
    /// Rows that took the teacher's label.
    pub labelled: usize,
    /// Copies of the other rows.
    pub copies: usize,
    /// Copies that were dropped, because the teacher changed its mind on them.
    pub flipped: usize,
}

/// `None` if there is too little to learn from.
pub fn run(
    plan: &RoundPlan,
    seed: u64,
    standing: &Standing,
    texts: &Texts,
    run: &Run,
    host: &Host,
) -> Result<Option<Lessons>> {
    let teacher = &standing.scorer;
    let stage = run.stage("examples", host, || {
        let options = plan
            .augment
            .iter()
            .flat_map(|augment| augment.options.values().filter_map(|table| table.as_object()));
        let files = options.map(digest::of_options).collect::<Result<Vec<_>>>()?;
        Ok((&plan.select, &plan.augment, files, window(plan), seed, &teacher.card))
    })?;
    if let Some(stage) = stage.as_ref().filter(|stage| stage.exists()) {
        host.progress.say("examples: kept from an earlier run");
        return folder::read_work(stage).map(Some);
    }

    let (positions, rows) = sample(plan, seed, standing, texts)?;
    let logits = standing.pass.logits(&positions)?;
    let (task, decisions) = (&teacher.card.task, teacher.card.decider().decide_all(&logits));
    if let Some(reason) = too_little(&rows, &decisions, plan.select.min_rows) {
        host.warn(format!(
            "there was too little to adapt to ({reason}), so no student was trained"
        ));
        return Ok(None);
    }

    let labels = sure_labels(&logits, plan.select.rule, plan.select.share.unwrap_or(1.0));
    let selection = describe(task, &decisions, &labels);
    let (examples, counts) = (Vec::new(), LessonCounts::default());
    let mut lessons = Lessons { examples, positions: Vec::new(), counts, selection };
    let mut unsure = Vec::new();
    for (index, (decision, label)) in decisions.into_iter().zip(labels).enumerate() {
        let (row, probabilities) = (&rows[index], decision.probabilities);
        let target = match label {
            None => {
                unsure.push(Unsure { position: positions[index], row, probabilities });
                continue;
            }
            Some(_) if plan.select.soft => task.soft_target(probabilities),
            Some(_) if plan.select.rule == Rule::All => task.target(&decision.label),
            Some(class) => Target::Class(class),
        };
        lessons.examples.push(Example::new(row.clone(), target));
    }
    lessons.counts.labelled = lessons.examples.len();
    if let Some(augment) = &plan.augment {
        add_copies(
            &mut lessons,
            &unsure,
            augment,
            &Mixer::fitted(&augment.with, &augment.options, &rows, seed, host)?,
            teacher,
            host,
        )?;
    }
    lessons.positions = positions;
    if let Some(stage) = stage {
        textassay_corpus::write_atomically(&stage, &serde_json::to_vec(&lessons)?)?;
    }
    Ok(Some(lessons))
}

/// The most tokens that the student reads of a text, if it has such an option.
fn window(plan: &RoundPlan) -> Option<u64> {
    plan.learner.options.get("window")?.as_u64()
}

/// The rows to learn from: a random draw that keeps within the budgets of rows and tokens.
fn sample(
    plan: &RoundPlan,
    seed: u64,
    standing: &Standing,
    texts: &Texts,
) -> Result<(Vec<usize>, Vec<Row>)> {
    let mut draw = plan.select.draw(texts, seed);
    let (positions, rows) = texts.sample(draw)?;
    let Some(budget) = plan.select.max_tokens else { return Ok((positions, rows)) };
    let mut tokens = 0;
    for &position in &positions {
        let count = standing.pass.answers(position..position + 1)?[0].tokens;
        tokens +=
            u64::from(count.all.saturating_sub(count.cut)).min(window(plan).unwrap_or(u64::MAX));
    }
    draw.share = draw.share.min(1.0) * (budget as f64 / tokens as f64).min(1.0);
    Ok(positions.into_iter().zip(rows).filter(|&(position, _)| draw.has(position)).unzip())
}

/// The teacher's probabilities, and where among them each class's labelled rows end.
fn describe(task: &TaskFacts, decisions: &[Decision], labels: &[Option<usize>]) -> Selection {
    let mut histogram = Histogram::new(task);
    let places: Vec<f32> = decisions.iter().map(|decision| histogram.add(task, decision)).collect();
    let threshold = |(class, name): (usize, &String)| {
        let given = |&row: &usize| decisions[row].probabilities[class];
        let rows = (0..labels.len()).filter(|&row| labels[row] == Some(class));
        Some((name.clone(), places[rows.min_by(|a, b| given(a).total_cmp(&given(b)))?]))
    };
    let has_unsure = labels.contains(&None);
    let thresholds = task.classes.iter().enumerate().filter(|_| has_unsure).filter_map(threshold);
    Selection { thresholds: thresholds.collect(), histogram, augmentations: Vec::new() }
}

/// Why no more can be made of these rows than the teacher has, if so.
pub fn too_little(rows: &[Row], decisions: &[Decision], min_rows: usize) -> Option<String> {
    let mut distinct = HashSet::new();
    let mut counts: HashMap<&Gold, usize> = HashMap::new();
    for (_, decision) in rows.iter().zip(decisions).filter(|(row, _)| distinct.insert(&row.text)) {
        *counts.entry(&decision.label).or_default() += 1;
    }
    if distinct.len() < min_rows {
        Some(format!("it takes {min_rows} distinct texts, and there were {}", distinct.len()))
    } else if counts.values().filter(|&&rows| rows >= MIN_CLASS_ROWS).count() < 2 {
        Some("the teacher puts nearly every row in one class".to_owned())
    } else {
        None
    }
}

/// For each row, the class that it is labelled with, if any.
pub fn sure_labels(logits: &Matrix, rule: Rule, share: f64) -> Vec<Option<usize>> {
    let lead = |row: usize, class: usize| lead_of(logits.row(row), class);
    let predicted: Vec<usize> = logits.rows().map(argmax).collect();
    let mut labels: Vec<Option<usize>> = vec![None; logits.len()];
    for class in 0..logits.columns() {
        let candidates =
            (0..logits.len()).filter(|&row| rule == Rule::Percentile || predicted[row] == class);
        let mut ranked: Vec<(f32, usize)> = candidates.map(|row| (lead(row, class), row)).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        // The allowance keeps 0.15 × 100 from counting as more than 15.
        let taken = (share * ranked.len() as f64 - 1e-9).ceil() as usize;
        for (own_lead, row) in ranked.into_iter().take(taken) {
            if labels[row].is_none_or(|other| own_lead > lead(row, other)) {
                labels[row] = Some(class);
            }
        }
    }
    labels
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(labels: &[Option<usize>], class: usize) -> usize {
        labels.iter().filter(|&&label| label == Some(class)).count()
    }

    /// A hundred rows, ever more positive, of which the last five are positive.
    fn skewed() -> Matrix {
        Matrix::new(2, (0..100).flat_map(|row| [0.0, row as f32 - 94.5]).collect()).unwrap()
    }

    #[test]
    fn a_rare_class_gets_only_rows_that_the_teacher_puts_in_it() {
        let labels = sure_labels(&skewed(), Rule::PerClass, 0.4);
        assert_eq!((count(&labels, 0), count(&labels, 1)), (38, 2));
        assert_eq!((labels[0], labels[97], labels[98]), (Some(0), None, Some(1)));
    }

    #[test]
    fn percentiles_take_both_tails_whatever_the_balance() {
        let labels = sure_labels(&skewed(), Rule::Percentile, 0.15);
        assert_eq!((&labels[..15], &labels[85..]), (&[Some(0); 15][..], &[Some(1); 15][..]));
        assert_eq!(labels.iter().flatten().count(), 30);
    }

    #[test]
    fn any_number_of_classes_is_served_and_a_contested_row_goes_to_its_best() {
        let logits =
            Matrix::new(3, vec![5.0, 0.0, 0.0, 1.0, 0.0, 0.5, 0.0, 3.0, 0.0, 0.0, 0.0, 2.0])
                .unwrap();
        assert_eq!(sure_labels(&logits, Rule::PerClass, 0.5), [Some(0), None, Some(1), Some(2)]);
        for rule in [Rule::All, Rule::Percentile] {
            assert_eq!(sure_labels(&logits, rule, 1.0), [Some(0), Some(0), Some(1), Some(2)]);
        }
    }
}
