//! After the first pass: a larger model gives a second opinion on the rows that the teacher is least
//! sure of. A student repeats its teacher's bias, and only a model that learned elsewhere can undo it.

use std::collections::HashSet;
use std::ops::Range;

use textassay_core::{HeldBack, Matrix, Result, Row, argmax, log_softmax};
use textassay_measures::{fit_temperature, lead, logit_correlation};

use super::task::TaskFacts;
use super::teacher::open_checkpoint;
use super::{Standing, select};
use crate::pass::{Answer, Pass, Reader};
use crate::recipe::{Adviser, AdviserPlan, Recipe};
use crate::scorer::{Alone, Card, Gold, Mix, Scorer};
use crate::store::Run;
use crate::{AdviserSummary, Host, Texts};

/// The rows from which the gate is set, and those on which an untried adviser is tried.
const SAMPLE: usize = 20_000;
const TRIAL: usize = 200;

/// An untried adviser's weight rises from nothing to this as the correlation of its logits with the
/// teacher's crosses [`EVIDENCE`]. Below that, it has not understood the names of the classes.
const UNTRIED_WEIGHT: f32 = 0.5;
const EVIDENCE: Range<f64> = 0.3..0.5;

/// About what the question adds to each row, besides two tokens for each class.
const QUESTION_TOKENS: u64 = 12;

/// The weights among which held-back rows choose.
const WEIGHTS: [f32; 6] = [0.125, 0.25, 0.5, 1.0, 2.0, 4.0];

pub fn open(plan: &AdviserPlan, task: &TaskFacts, host: &Host) -> Result<Scorer> {
    let Adviser { model, options, .. } = &plan.settings;
    open_checkpoint("adviser", model, &plan.usage, options, None, task, host)
}

pub fn run(
    standing: &mut Standing,
    adviser: Scorer,
    settings: &Adviser,
    recipe: &Recipe,
    texts: &Texts,
    run: &Run,
    host: &Host,
) -> Result<Option<AdviserSummary>> {
    let draw = texts.draw(SAMPLE, recipe.seed);
    let (positions, rows) = texts.sample(draw)?;
    let (rule, taught) = (standing.scorer.card.decider(), standing.pass.logits(&positions)?);
    if let Some(reason) = select::too_little(&rows, &rule.decide_all(&taught), Adviser::MIN_ROWS) {
        host.warn(format!(
            "there was too little to go by ({reason}), so the adviser was not asked"
        ));
        return Ok(None);
    }
    let budget = (settings.max_tokens as f64 * draw.share.min(1.0)) as u64;
    let gate = gate(costs(&positions, rows, &standing.pass)?, budget);
    if taught.rows().all(|logits| gate.is_some_and(|gate| lead(logits) >= gate)) {
        host.warn("`adviser.max_tokens` covers no row, so the adviser was not asked");
        return Ok(None);
    }

    let shared = Shared::between(&standing.scorer.card, &adviser.card);
    let before = 1.0 / rule.temperature;
    let weight = match (settings.weight, &shared) {
        (Some(weight), _) => weight,
        (None, Some(shared)) => shared.best_weight(before),
        (None, None) => try_out(&adviser, &standing.pass, texts, recipe.seed)?,
    };
    if weight == 0.0 {
        let model = &settings.model;
        host.warn(format!(
            "the adviser ({model}) does not follow the teacher on these classes, and was set aside"
        ));
        return Ok(None);
    }
    let mut mix = Mix { before, weight, ..Mix::ONLY };
    mix = shared.as_ref().map_or(mix, |shared| shared.calibrated(mix));
    mix.spared = gate.map(|lead| Alone { lead, weight: before });

    let revision = recipe.revisions.get(&settings.model);
    let stage = run.stage("advice", host, || Ok((revision, &adviser.card.members, gate)))?;
    let skipped = |rows: Range<usize>| {
        let unread = |first: Answer| {
            (!mix.needs_own(&first.logits)).then(|| Answer::unread(first.logits.len()))
        };
        Ok(standing.pass.answers(rows)?.into_iter().map(unread).collect())
    };
    let advice = Pass::run("second opinion", &adviser, texts, stage.as_deref(), skipped, host)?;

    let advised = advice.logits(&positions)?;
    let asked = taught.rows().zip(advised.rows()).filter(|(first, _)| mix.needs_own(first));
    let agreed: Vec<bool> = asked.map(|(first, own)| argmax(first) == argmax(own)).collect();
    let summary = AdviserSummary {
        model: settings.model.clone(),
        read: advice.count_read()?,
        agreement: agreed.iter().filter(|&&same| same).count() as f64 / agreed.len().max(1) as f64,
        weight,
    };
    match shared {
        Some(Shared { teacher, adviser: own, gold, fitted_on, prior }) => {
            standing.join(adviser, &advice, mix)?;
            standing.scorer.card.refit(&mix.of(&teacher, &own), &gold, fitted_on, prior);
        }
        None => {
            let mix = standing.no_surer(mix, &taught, &advised, recipe);
            standing.join(adviser, &advice, mix)?;
            standing.scorer.card.inherit_calibration(&taught, &mix.of(&taught, &advised));
        }
    }
    Ok(Some(summary))
}

/// For each distinct text, the teacher's lead and about how many tokens the adviser would read.
fn costs(positions: &[usize], rows: Vec<Row>, first: &Pass) -> Result<Vec<(f32, u64)>> {
    let mut met = HashSet::new();
    let distinct =
        positions.iter().zip(rows).filter_map(|(&at, row)| met.insert(row.text).then_some(at));
    let cost = |at: usize| {
        let Answer { logits, tokens } = first.answers(at..at + 1)?.remove(0);
        let question = QUESTION_TOKENS + 2 * logits.len() as u64;
        Ok((lead(&logits), u64::from(tokens.all.saturating_sub(tokens.cut)) + question))
    };
    distinct.map(cost).collect()
}

/// The teacher's lead from which rows are not asked about, given some rows' [`costs`] and their part
/// of the budget; `None` if it covers them all. It lies between two rows, so that rounding moves neither.
fn gate(mut rows: Vec<(f32, u64)>, budget: u64) -> Option<f32> {
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut spent = 0;
    let &(beyond, _) = rows.iter().find(|(_, tokens)| {
        spent += tokens;
        spent > budget
    })?;
    let within = rows.iter().map(|row| row.0).rfind(|&lead| lead < beyond);
    Some(within.unwrap_or(0.0).midpoint(beyond))
}

/// The weight that an adviser earns on a few rows.
fn try_out(adviser: &Scorer, first: &Pass, texts: &Texts, seed: u64) -> Result<f32> {
    let (positions, rows) = texts.sample(texts.draw(TRIAL, seed))?;
    let taught = first.logits(&positions)?;
    let mut advised = Matrix::zeros(0, taught.columns());
    Reader::new(adviser).read(&rows)?.iter().for_each(|answer| advised.push(&answer.logits));
    Ok(UNTRIED_WEIGHT * super::earned(logit_correlation(&taught, &advised), EVIDENCE))
}

/// The labelled rows that both the teacher and the adviser were calibrated on, with each one's logits.
struct Shared {
    teacher: Matrix,
    adviser: Matrix,
    gold: Vec<Gold>,
    fitted_on: String,
    prior: Vec<f32>,
}

impl Shared {
    fn between(teacher: &Card, adviser: &Card) -> Option<Self> {
        let (first, second) = teacher.calibration.as_ref().zip(adviser.calibration.as_ref())?;
        let [(teacher, gold), (adviser, same)] = [first, second].map(|calibration| {
            let mut logits = Matrix::zeros(0, calibration.prior.len());
            calibration.held_back.iter().for_each(|HeldBack(_, row)| logits.push(row));
            (logits, Vec::from_iter(calibration.held_back.iter().map(|row| vec![row.0])))
        });
        (first.fitted_on == second.fitted_on && gold == same && !gold.is_empty()).then(|| {
            let (fitted_on, prior) = (first.fitted_on.clone(), first.prior.clone());
            Self { teacher, adviser, gold, fitted_on, prior }
        })
    }

    /// `mix`, scaled so that its result needs no temperature.
    fn calibrated(&self, mix: Mix) -> Mix {
        let logits = mix.of(&self.teacher, &self.adviser);
        mix.scaled(1.0 / fit_temperature(&logits, &self.gold.concat()))
    }

    /// The weight with the least log loss, beside `before` times the teacher's logits.
    fn best_weight(&self, before: f32) -> f32 {
        let likelihoods = WEIGHTS.map(|weight| {
            let mix = self.calibrated(Mix { before, weight, ..Mix::ONLY });
            let logits = mix.of(&self.teacher, &self.adviser);
            logits.rows().zip(&self.gold).map(|(row, gold)| log_softmax(row)[gold[0]]).sum()
        });
        WEIGHTS[argmax(&likelihoods)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_budget_goes_to_the_least_sure_rows() {
        let gate = |budget| gate(vec![(3.0, 10), (0.5, 40), (2.0, 30)], budget);
        assert_eq!([80, 79, 69, 39].map(gate), [None, Some(2.5), Some(1.25), Some(0.25)]);
    }

    #[test]
    fn held_back_rows_give_the_weight_to_the_one_that_knows() {
        // Each model errs on every so-manieth row, and the two seldom on the same.
        let model = |period: usize| {
            let odds =
                |row: usize| [-1.0, 1.0][(row + usize::from(row.is_multiple_of(period))) % 2];
            Matrix::new(2, (0..1000).flat_map(|row| [0.0, odds(row)]).collect()).unwrap()
        };
        let weight = |teacher, adviser| {
            let gold = (0..1000).map(|row| vec![row % 2]).collect();
            let (teacher, adviser) = (model(teacher), model(adviser));
            Shared { teacher, adviser, gold, fitted_on: String::new(), prior: Vec::new() }
                .best_weight(1.0)
        };
        assert_eq!([weight(3, 19), weight(11, 13), weight(19, 3)], [4.0, 1.0, 0.25]);
    }
}
