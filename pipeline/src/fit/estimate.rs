//! How long a costly teacher or student will take, from its time on a few rows.

use std::ops::ControlFlow;
use std::time::Instant;

use textassay_core::{Cost, Example, Result, Step, Target, TokenCost};

use crate::fit::inputs::Inputs;
use crate::model::Model;
use crate::training::examples::Augment;
use crate::training::learner::{Learner, LossChoice};
use crate::training::selection::{Rule, Select};

/// The rows whose tokens are counted, and the most rows and tokens of those that are learned from.
const READ: usize = 48;
const LEARNED: (usize, u64) = (32, 2000);

/// A shorter wait needs no notice.
const NOTICE_SECONDS: f64 = 20.0;

/// Says how long a `teacher` will take to read so many `tokens`, if that is long.
pub fn announce_teacher(
    teacher: &Model,
    cost: TokenCost,
    tokens: u64,
    inputs: &Inputs,
) -> Result<()> {
    let (seconds, lengths) = time_reading(teacher, inputs)?;
    let read: u64 = lengths.into_iter().map(|length| cost.of(length)).sum();
    let seconds = seconds * tokens as f64 / read.max(1) as f64;
    if read > 0 && seconds >= NOTICE_SECONDS {
        inputs.job.say(&format!("the teacher will read for about {} in all", roughly(seconds)));
    }
    Ok(())
}

/// Says how long a student with a frozen model takes over the whole corpus, if that is long.
pub fn announce_reading(untrained: &Model, learner: &Learner, inputs: &Inputs) -> Result<()> {
    if learner.backbone.capabilities.cost != Cost::Moderate {
        return Ok(());
    }
    let (seconds, lengths) = time_reading(untrained, inputs)?;
    let seconds = seconds * inputs.texts.corpus.len() as f64 / lengths.len().max(1) as f64;
    if seconds >= NOTICE_SECONDS {
        let (name, time) = (learner.name(), roughly(seconds));
        inputs.job.say(&format!("the student ({name}) takes about {time} to read every row"));
    }
    Ok(())
}

/// The seconds that some random rows take, and the tokens read of each.
fn time_reading(model: &Model, inputs: &Inputs) -> Result<(f64, Vec<u64>)> {
    let rows = inputs.texts.sample(inputs.texts.draw(READ, inputs.seed))?.1;
    let Some((first, rows)) = rows.split_first() else { return Ok((0.0, Vec::new())) };
    // The first row also converts the weights.
    model.predict(std::slice::from_ref(first))?;
    let started = Instant::now();
    let lengths = model.predict(rows)?.iter().map(|row| row.tokens.read()).collect();
    Ok((started.elapsed().as_secs_f64(), lengths))
}

/// Says how long the `untrained` model of `learner` will take to train, if that is long.
pub fn announce(
    untrained: Model,
    learner: &Learner,
    select: &Select,
    augment: Option<&Augment>,
    inputs: &Inputs,
) -> Result<()> {
    let Inputs { texts, task, job, .. } = inputs;
    if learner.backbone.capabilities.cost != Cost::Heavy || texts.corpus.len() < select.min_rows {
        return Ok(());
    }
    let (row_tokens, token_seconds) = time_training(untrained, inputs)?;
    let sampled = select.draw(texts, 0).share.min(1.0) * texts.corpus.len() as f64 * row_tokens;
    let tokens = select.max_tokens.map_or(sampled, |budget| sampled.min(budget as f64));
    let classes = if select.rule == Rule::Percentile { task.classes.len() } else { 1 };
    let sure = (select.share.unwrap_or(1.0) * classes as f64).min(1.0);
    let copied = |it: &Augment| it.copies as f64 * if it.all_rows { 1.0 } else { 1.0 - sure };
    let others = augment.filter(|it| !it.with.is_empty()).map_or(1.0 - sure, copied);
    let seconds = token_seconds * tokens * (sure + others);
    if seconds >= NOTICE_SECONDS {
        job.say(&format!(
            "the student ({}) will train for about {}, and then read every row; `set=select.max_tokens=N` limits what it learns from",
            learner.name(),
            roughly(seconds)
        ));
    }
    Ok(())
}

/// The tokens of a row, and the seconds that learning one takes over all epochs. Reading cannot be
/// timed so: an untrained model nearly ties on every row, and such rows are read twice.
fn time_training(mut model: Model, Inputs { texts, job, .. }: &Inputs) -> Result<(f64, f64)> {
    let rows = texts.sample(texts.draw(READ, 0))?.1;
    if rows.is_empty() {
        return Ok((0.0, 0.0));
    }
    let lengths: Vec<u64> = model.read(&rows)?.tokens.iter().map(|it| it.read().max(1)).collect();
    let tokens = |count: usize| lengths[..count].iter().sum::<u64>();
    let taken = (1..=rows.len().min(LEARNED.0))
        .take_while(|&it| tokens(it) <= LEARNED.1)
        .last()
        .unwrap_or(1);
    let examples =
        Vec::from_iter(rows[..taken].iter().map(|row| Example::new(row.clone(), Target::Class(0))));
    let loss = LossChoice::default().build(job)?;
    // The second step is timed, since the first also allocates, and on a GPU compiles.
    let (mut last, mut seconds) = (Instant::now(), 0.0);
    model.backbone_mut().learn(&examples, loss.as_ref(), &mut |step: Step| {
        seconds = std::mem::replace(&mut last, Instant::now()).elapsed().as_secs_f64()
            * step.total as f64;
        if step.done < 2 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    Ok((tokens(rows.len()) as f64 / rows.len() as f64, seconds / tokens(taken) as f64))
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
