//! Before the stages: how long a transformer student will take, from a rehearsal on a few rows.

use std::ops::ControlFlow;
use std::time::Instant;

use textassay_core::{CHECKPOINT_BACKBONE, Example, Result, Step, Target};

use super::task::TaskFacts;
use crate::recipe::{Plan, RoundPlan, Rule};
use crate::{Host, Texts};

/// The rows whose tokens are counted, and the most rows and tokens of those that are learned from.
const READ: usize = 48;
const LEARNED: (usize, u64) = (32, 2000);

/// A shorter wait needs no notice.
const NOTICE_SECONDS: f64 = 20.0;

pub fn announce(plan: &Plan, task: &TaskFacts, texts: &Texts, host: &Host) -> Result<()> {
    let is_slow = |round: &&RoundPlan| round.learner.backbone == CHECKPOINT_BACKBONE;
    for round in plan
        .rounds
        .iter()
        .filter(is_slow)
        .filter(|round| texts.corpus.len() >= round.select.min_rows)
    {
        let seconds = rehearse(round, task, texts, host)?;
        if seconds >= NOTICE_SECONDS {
            host.progress.say(&format!(
                "the transformer student will learn for about {}, and then make a pass like the teacher's; --set select.max_tokens=N sets how much it learns from",
                roughly(seconds)
            ));
        }
    }
    Ok(())
}

/// The seconds that the round's student will take to learn. Its reading cannot be rehearsed: an
/// untrained model nearly ties on every row, and such rows are read twice.
fn rehearse(round: &RoundPlan, task: &TaskFacts, texts: &Texts, host: &Host) -> Result<f64> {
    let rows = texts.sample(texts.draw(READ, 0))?.1;
    if rows.is_empty() {
        return Ok(0.0);
    }
    let mut student = round.learner.untrained("student", task, 0, host)?;
    let counts = student.read(&rows)?.tokens;
    let lengths: Vec<u64> =
        counts.iter().map(|count| u64::from(count.all.saturating_sub(count.cut)).max(1)).collect();
    let fits = |&count: &usize| lengths[..count].iter().sum::<u64>() <= LEARNED.1;
    let taken = (1..=rows.len().min(LEARNED.0)).take_while(fits).last().unwrap_or(1);
    let examples: Vec<_> =
        rows[..taken].iter().map(|row| Example::new(row.clone(), Target::Class(0))).collect();
    let loss = host.registry.losses.get("cross-entropy")?.build(
        &Default::default(),
        &(),
        &host.context,
    )?;
    // The second step is timed, since the first also allocates, and on a GPU compiles.
    let (mut last, mut seconds) = (Instant::now(), 0.0);
    student.backbone_mut().learn(&examples, loss.as_ref(), &mut |step: Step| {
        seconds = std::mem::replace(&mut last, Instant::now()).elapsed().as_secs_f64()
            * step.total as f64;
        if step.done < 2 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;

    let mean = lengths.iter().sum::<u64>() as f64 / rows.len() as f64;
    let sampled = round.select.draw(texts, 0).share.min(1.0) * texts.corpus.len() as f64 * mean;
    let tokens = round.select.max_tokens.map_or(sampled, |budget| sampled.min(budget as f64));
    let rehearsed = lengths[..taken].iter().sum::<u64>() as f64;
    Ok(seconds * tokens * examples_for_each_row(round, task) / rehearsed)
}

fn examples_for_each_row(round: &RoundPlan, task: &TaskFacts) -> f64 {
    let classes = if round.select.rule == Rule::Percentile { task.classes.len() } else { 1 };
    let sure = (round.select.share.unwrap_or(1.0) * classes as f64).min(1.0);
    let augment = round.augment.as_ref().filter(|augment| !augment.with.is_empty());
    sure + (1.0 - sure) * augment.map_or(1, |augment| augment.copies) as f64
}

fn roughly(seconds: f64) -> String {
    match seconds {
        ..90.0 => format!("{:.0} seconds", (seconds / 5.0).ceil() * 5.0),
        90.0..5400.0 => format!("{:.0} minutes", seconds / 60.0),
        _ => format!("{:.1} hours", seconds / 3600.0),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_wait_is_given_in_a_unit_that_suits_it() {
        assert_eq!(
            [21.0, 200.0, 9000.0].map(super::roughly),
            ["25 seconds", "3 minutes", "2.5 hours"]
        );
    }
}
