//! Stage 6: the student reads the corpus. Its logits are weighed, checked and mixed with the
//! teacher's.

use std::ops::Range;

use textassay_core::{Matrix, Result, argmax, nth_smallest};
use textassay_measures::{Confusion, fit_temperature, lead, logit_correlation};

use super::student::Student;
use super::{Standing, earned, first_pass};
use crate::pass::Pass;
use crate::recipe::{Blend, Recipe, RoundPlan};
use crate::scorer::{Alone, Decider, Mix};
use crate::store::Run;
use crate::{Host, Texts};

/// A student's weight rises from nothing to the recipe's as the correlation of its logits with the
/// teacher's crosses this range. One that cannot follow its teacher on unseen rows is mostly noise:
/// the corpus is small, or the teacher goes by something that the student cannot see.
const EVIDENCE: Range<f64> = 0.4..0.8;

/// A student of fewer rows has its weight cut in proportion. It can follow its teacher by then, but
/// where it differs it is about as often wrong as right.
const ENOUGH_ROWS: f32 = 500.0;

/// Labels whose Matthews correlation with the teacher's is lower have collapsed.
const MIN_CORRELATION: f64 = 0.3;
/// A result that overturns more of the teacher's surest third has drifted.
const MAX_DRIFT: f64 = 0.1;

pub fn run(
    standing: &mut Standing,
    student: Student,
    round: &RoundPlan,
    recipe: &Recipe,
    texts: &Texts,
    run: &Run,
    host: &Host,
) -> Result<()> {
    let Student { scorer: student, positions, mut summary } = student;
    let stage = run.stage("second-pass", host, || Ok(()))?;
    let second = Pass::run(
        "second pass",
        &student,
        texts,
        stage.as_deref(),
        |rows| Ok(vec![None; rows.len()]),
        host,
    )?;

    let (taught, learned) = (standing.pass.logits(&positions)?, second.logits(&positions)?);
    let rule = standing.scorer.card.decider();
    summary.agreement = agreement(&rule, &taught, &learned);
    summary.correlation = logit_correlation(&taught, &learned);
    let mut mix = round.blend.as_ref().map_or(Mix::ONLY, |blend| {
        weigh(blend, rule.temperature, summary.correlation, taught.len())
    });
    if let Some(unsure) = round.blend.as_ref().and_then(|blend| blend.unsure) {
        // A student with no weight cannot be left alone with any row, and nothing is saved once the teacher has read all.
        mix.alone = (mix.weight > 0.0 && standing.read.share < 1.0)
            .then(|| gate(unsure, &taught, &learned));
    }
    let logits = mix.of(&taught, &learned);

    let fault =
        fault(&rule.margins(&taught), &rule.carried_over(&taught, &logits).margins(&logits));
    summary.weight = if fault.is_some() { 0.0 } else { mix.weight };
    fault.inspect(|fault| {
        host.warn(format!("the student ({}) {fault}, and was set aside", summary.training.backbone))
    });
    let is_used = summary.weight > 0.0;
    standing.students.push(summary);
    if !is_used {
        return Ok(());
    }

    let mix = standing.no_surer(mix, &taught, &learned, recipe);
    first_pass::finish(standing, Some((&second, mix)), texts, run, host)?;
    standing.join(student, &second, mix)?;
    standing.scorer.card.inherit_calibration(&taught, &mix.of(&taught, &learned));
    Ok(())
}

fn weigh(blend: &Blend, temperature: f32, correlation: f64, rows: usize) -> Mix {
    let earned = earned(correlation, EVIDENCE) * (rows as f32 / ENOUGH_ROWS).min(1.0);
    Mix {
        before: 1.0 / temperature,
        weight: if blend.evidence { blend.weight * earned } else { blend.weight },
        agreement: blend.agreement.unwrap_or(1.0),
        ..Mix::ONLY
    }
}

/// Leaves the student alone with all but the `unsure` share of rows, as sure as it is to match the teacher.
fn gate(unsure: f64, taught: &Matrix, learned: &Matrix) -> Alone {
    let rank = (unsure * learned.len() as f64) as usize;
    Alone {
        lead: nth_smallest(learned.rows().map(lead), rank).unwrap_or(f32::MAX),
        weight: 1.0 / fit_temperature(learned, &taught.rows().map(argmax).collect::<Vec<_>>()),
    }
}

/// The share of rows to which the student alone gives the teacher's label.
fn agreement(rule: &Decider, taught: &Matrix, learned: &Matrix) -> f64 {
    let own = Decider { temperature: 1.0, ..rule.clone() };
    let pairs = taught.rows().zip(learned.rows());
    let same =
        pairs.filter(|(taught, learned)| rule.decide(taught).label == own.decide(learned).label);
    same.count() as f64 / taught.len() as f64
}

/// What is wrong with a result, if anything.
fn fault(taught: &Matrix, logits: &Matrix) -> Option<String> {
    let labels = |logits: &Matrix| logits.rows().map(argmax).collect::<Vec<_>>();
    let correlation = Confusion::new(taught.columns(), &labels(taught), &labels(logits)).mcc();
    let mut rows: Vec<_> = taught.rows().zip(logits.rows()).collect();
    rows.sort_by(|a, b| lead(b.0).total_cmp(&lead(a.0)));
    rows.truncate(rows.len().div_ceil(3));
    let drift = rows.iter().filter(|(taught, now)| argmax(taught) != argmax(now)).count() as f64
        / rows.len() as f64;
    if correlation < MIN_CORRELATION {
        Some(format!(
            "collapsed: the labels' correlation with the teacher's fell to {correlation:.2}"
        ))
    } else {
        (drift > MAX_DRIFT).then(|| {
            format!("drifted: it overturned {:.0}% of the teacher's surest labels", 100.0 * drift)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn odds(of: impl Fn(f32) -> f32) -> Matrix {
        Matrix::new(2, (0..60).flat_map(|row| [0.0, of(row as f32 - 29.5)]).collect()).unwrap()
    }

    #[test]
    fn corrections_pass_and_collapse_and_drift_do_not() {
        let teacher = odds(|x| x);
        assert_eq!(fault(&teacher, &odds(|x| x - 8.0)), None);
        assert!(fault(&teacher, &odds(|_| 1.0)).unwrap().starts_with("collapsed"));
        assert!(
            fault(&teacher, &odds(|x| if x > 25.0 { -x } else { x }))
                .unwrap()
                .starts_with("drifted")
        );
    }

    #[test]
    fn the_weight_follows_the_evidence() {
        let blend = Blend { weight: 2.0, ..Blend::default() };
        assert_eq!(
            [0.2, 0.6, 0.9].map(|correlation| weigh(&blend, 1.0, correlation, 9000).weight),
            [0.0, 1.0, 2.0]
        );
        assert_eq!(weigh(&blend, 1.0, 0.9, 125).weight, 0.5);
    }
}
