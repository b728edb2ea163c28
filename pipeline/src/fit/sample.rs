//! The rows on which a step is fitted and weighed.

use std::collections::{HashMap, HashSet};

use textassay_core::{Matrix, Result};
use textassay_corpus::Draw;

use crate::fit::ensemble::Ensemble;
use crate::fit::inputs::Inputs;
use crate::fit::trial;
use crate::step::{Gate, Step};
use crate::training::examples::Sample;
use crate::training::learner::Learner;

/// A class with fewer rows than this shows nothing.
const MIN_CLASS_ROWS: usize = 5;

/// The rows that the steps need while they run. If a distilled student ends them, that is their largest
/// sample, and only it reads the rest.
pub fn scope(steps: &[Step], Inputs { texts, seed, .. }: &Inputs) -> Draw {
    let mut scope = texts.draw(trial::ROWS, *seed);
    for step in steps {
        let pool = if let Gate::Budgeted(budget) = &step.reads { Some(&budget.pool) } else { None };
        for select in step.sample.iter().chain(pool) {
            scope.share = scope.share.max(select.draw(texts, *seed).share);
        }
    }
    if scope.share < 1.0 && steps.last().is_some_and(Step::is_distilled) {
        scope
    } else {
        Draw::ALL
    }
}

/// A random draw that keeps within the step's budgets of rows and tokens. `None` if no more can be
/// made of it than the models so far have.
pub fn draw(step: &Step, ensemble: &Ensemble, inputs: &Inputs) -> Result<Option<Sample>> {
    let Some(select) = &step.sample else {
        let logits = Matrix::zeros(0, inputs.task.classes.len());
        return Ok(Some(Sample { positions: Vec::new(), rows: Vec::new(), logits, share: 0.0 }));
    };
    let (pass, mut draw) = (ensemble.pass()?, select.draw(inputs.texts, inputs.seed));
    let (mut positions, mut rows) = inputs.texts.sample(draw)?;
    draw.share = draw.share.min(1.0);
    if let Some(budget) = select.max_tokens {
        let limit = step.source.learner().and_then(Learner::token_limit).unwrap_or(u64::MAX);
        let tokens: u64 = pass.at(&positions)?.iter().map(|it| it.tokens.read().min(limit)).sum();
        draw.share *= (budget as f64 / tokens as f64).min(1.0);
        (positions, rows) = positions.into_iter().zip(rows).filter(|&(at, _)| draw.has(at)).unzip();
    }
    let (logits, rule) = (pass.logits(&positions)?, ensemble.model.config.decider());

    let (mut distinct, mut counts) = (HashSet::new(), HashMap::<_, usize>::new());
    for (_, logits) in
        rows.iter().zip(logits.rows()).filter(|(row, _)| distinct.insert((&row.text, &row.pair)))
    {
        *counts.entry(rule.label(logits)).or_default() += 1;
    }
    let reason = if distinct.len() < select.min_rows {
        format!("it takes {} distinct texts, and there were {}", select.min_rows, distinct.len())
    } else if step.may_be_set_aside()
        && counts.values().filter(|&&rows| rows >= MIN_CLASS_ROWS).count() < 2
    {
        "the teacher puts nearly every row in one class".to_owned()
    } else {
        return Ok(Some(Sample { positions, rows, logits, share: draw.share }));
    };
    // Several rounds that are left out for one reason make one warning.
    let role = step.role.split('-').next().unwrap_or_default();
    inputs
        .job
        .warn(format!("there were too few rows for the {role} ({reason}), so it was left out"));
    Ok(None)
}
