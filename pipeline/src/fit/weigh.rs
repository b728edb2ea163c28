//! What a step's logits count beside those so far, and the check that they do no harm.

use std::ops::Range;

use serde::Serialize;
use textassay_core::{Matrix, argmax, nth_smallest};
use textassay_measures::{
    Confusion, lead, log_loss, logit_correlation, logit_spread, mean_confidence,
};

use crate::fit::ensemble::{Coverage, Ensemble, SharedRows};
use crate::fit::held_back::StudentCheck;
use crate::fit::trial::Trial;
use crate::job::Job;
use crate::model::Model;
use crate::model::decide::Decider;
use crate::model::mix::{Cutoff, Mix};
use crate::step::{Gate, Step, Weighing};

/// On a trial, a weight rises from nothing to this as the correlation of the logits crosses
/// [`TRIED`]. Below that, the model has not understood the classes.
const TRIED_WEIGHT: f32 = 0.5;
const TRIED: Range<f64> = 0.3..0.5;

/// The weights among which held-out rows choose.
const WEIGHTS: [f32; 8] = [0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0];

/// How much more a leading model counts than the teacher, each at the same spread.
const LEAD: f32 = 2.0;

/// An earned weight rises from nothing as the correlation crosses this range. A model that cannot
/// follow its teacher on unseen rows is mostly noise: the corpus is small, or the teacher goes by
/// something that it cannot see.
const EARNED: Range<f64> = 0.4..0.8;

/// With a smaller sample, an earned weight is cut in proportion. A model can follow its teacher by
/// then, but where it differs it is about as often wrong as right.
const ENOUGH_ROWS: f32 = 500.0;

/// A student that keeps a budget has at least this weight. With none, the teacher would read every row.
const LEAST_WEIGHT: f32 = 0.01;

/// Labels whose Matthews correlation with the teacher's is lower have collapsed.
const MIN_CORRELATION: f64 = 0.3;
/// A result that overturns more of the teacher's surest third has drifted.
const MAX_DRIFT: f64 = 0.1;

/// One model's part in a run.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Contribution {
    /// The rows that it read.
    pub read: usize,
    /// The share of those in the sample on which it alone gives the label of the models before it.
    pub agreement: f64,
    /// The correlation of its logits with theirs on those rows.
    pub correlation: f64,
    /// What its logits count beside theirs; 0 if it was set aside.
    pub weight: f32,
    /// The rows whose label it changed.
    pub changed: usize,
    /// How it did on rows that were held out from it, if any were.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_back: Option<StudentCheck>,
}

/// How far `correlation` has crossed `range`, from 0 to 1.
fn crossed(correlation: f64, range: Range<f64>) -> f32 {
    ((correlation - range.start) / (range.end - range.start)).clamp(0.0, 1.0) as f32
}

/// The share of its most that a model earns on a sample of so many rows.
fn earned(correlation: f64, rows: usize) -> f32 {
    crossed(correlation, EARNED) * (rows as f32 / ENOUGH_ROWS).min(1.0)
}

/// How a model will join.
pub struct Terms {
    pub rule: Weighing,
    /// The mean confidence that the result should have, if the model tells its accuracy.
    pub confidence: Option<f64>,
}

/// Whether [`settle`] needs one.
pub fn needs_trial(step: &Step, model: &Model, ensemble: &Ensemble) -> bool {
    match step.weight.rule {
        Weighing::Tried => SharedRows::between(&ensemble.model.config, &model.config).is_none(),
        Weighing::Leading { .. } => true,
        Weighing::Alone | Weighing::Fixed(_) | Weighing::Earned(_) | Weighing::ByLabels(_) => false,
    }
}

/// Settles a weight that depends on the evidence before the model's pass, which a useless one is
/// then spared. `None` if it is one.
pub fn settle(
    step: &Step,
    model: &Model,
    trial: Option<&Trial>,
    ensemble: &Ensemble,
    job: &Job,
) -> Option<Terms> {
    let so_far = &ensemble.model.config;
    let (shared, temperature) =
        (SharedRows::between(so_far, &model.config), so_far.decider().temperature);
    let (weight, confidence) = match (step.weight.rule, shared, trial) {
        (Weighing::Tried, Some(shared), _) => (best_weight(&shared, temperature), None),
        (Weighing::Tried, None, Some(Trial { so_far, own })) => {
            (TRIED_WEIGHT * crossed(logit_correlation(so_far, own), TRIED), None)
        }
        (Weighing::Leading { temperature: for_names }, _, Some(trial)) => {
            let fitted = model.config.calibration.as_ref().map(|it| it.temperature);
            let confidence = fitted.or(for_names).map(|it| mean_confidence(&trial.own, it));
            (leading_weight(trial) / temperature, confidence)
        }
        (rule, ..) => return Some(Terms { rule, confidence: None }),
    };
    if weight == 0.0 {
        let (role, name) = (&step.role, step.source.name());
        job.warn(format!(
            "the {role} ({name}) does not follow the teacher on these classes, and was not used"
        ));
    }
    (weight > 0.0).then_some(Terms { rule: Weighing::Fixed(weight), confidence })
}

/// The weight at which a model's logits spread [`LEAD`] times as far as those so far.
fn leading_weight(Trial { so_far, own }: &Trial) -> f32 {
    let ratio = (logit_spread(so_far) / logit_spread(own)) as f32;
    // Rows that are all alike have no spread.
    LEAD * if ratio.is_normal() { ratio } else { 1.0 }
}

/// The weight with the least log loss, beside logits of this `temperature`.
fn best_weight(shared: &SharedRows, temperature: f32) -> f32 {
    let likelihoods = WEIGHTS.map(|weight| {
        let mix = Mix { before: 1.0 / temperature, weight, ..Mix::ONLY };
        -log_loss(&shared.mixed(mix).logits, &shared.gold, shared.temperature(mix)) as f32
    });
    WEIGHTS[argmax(&likelihoods)]
}

/// How a model joins, given the logits `so_far` and its `own` for the sample.
pub fn mix(
    step: &Step,
    weighing: Weighing,
    rows: Coverage,
    [so_far, own]: [&Matrix; 2],
    ensemble: &Ensemble,
) -> (Mix, Contribution) {
    let rule = ensemble.model.config.decider();
    let before = 1.0 / rule.temperature;
    let mut mix = Mix { before, agreement: step.weight.agreement, ..Mix::ONLY };
    if let Coverage::Below(lead) = rows {
        mix.spared = Some(Cutoff { lead, weight: before });
    }
    let read = || so_far.rows().zip(own.rows()).filter(|(so_far, _)| mix.needs_own(so_far));
    let alone = Decider { temperature: 1.0, ..rule.clone() };
    let same = read().filter(|(so_far, own)| rule.label(so_far) == alone.label(own)).count();
    let agreement = same as f64 / read().count().max(1) as f64;
    let (theirs, its) = (read().map(|pair| pair.0), read().map(|pair| pair.1));
    let correlation = logit_correlation(
        &Matrix::of_rows(own.columns(), theirs),
        &Matrix::of_rows(own.columns(), its),
    );

    match weighing {
        Weighing::Alone | Weighing::Tried | Weighing::Leading { .. } | Weighing::ByLabels(_) => {
            mix = Mix::ONLY
        }
        Weighing::Fixed(weight) => mix.weight = weight * ensemble.discount,
        Weighing::Earned(most) => {
            let rows = own.len() as f64 / step.held_back().unwrap_or(1.0);
            mix.weight = most * ensemble.discount * earned(correlation, rows as usize)
        }
    }
    if matches!(step.reads, Gate::Budgeted(_)) {
        mix.weight = mix.weight.max(LEAST_WEIGHT);
    }
    // Nothing is saved once the models so far have read every row.
    if let (Gate::Ahead { unsure }, true) = (&step.reads, ensemble.is_partial) {
        let lead = nth_smallest(own.rows().map(lead), (unsure * own.len() as f64) as usize);
        mix = mix.alone_from(lead.unwrap_or(f32::MAX));
    }
    (mix, Contribution { agreement, correlation, ..Contribution::default() })
}

/// Whether a model should join. One that learned from the answers so far may have collapsed or
/// drifted; one that learned elsewhere is there to overturn them.
pub fn is_sound(
    step: &Step,
    mix: Mix,
    [so_far, own]: [&Matrix; 2],
    ensemble: &Ensemble,
    job: &Job,
) -> bool {
    if step.may_be_set_aside() {
        let (rule, logits) = (ensemble.model.config.decider(), mix.of(so_far, own));
        if let Some(fault) =
            fault(&rule.margins(so_far), &rule.carried_over(so_far, &logits).margins(&logits))
        {
            job.warn(format!(
                "the {} ({}) {fault}, and was not used",
                step.role,
                step.source.name()
            ));
            return false;
        }
    }
    mix.weight > 0.0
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
            format!(
                "drifted: it overturned {:.0}% of the teacher's most confident labels",
                100.0 * drift
            )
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
        assert_eq!([0.2, 0.6, 0.9].map(|correlation| earned(correlation, 9000)), [0.0, 0.5, 1.0]);
        assert_eq!(earned(0.9, 125), 0.25);
    }

    #[test]
    fn held_back_rows_give_the_weight_to_the_one_that_knows() {
        // Each model errs on every so-manieth row, and the two seldom on the same.
        let model = |period: usize| {
            let odds =
                |row: usize| [-1.0, 1.0][(row + usize::from(row.is_multiple_of(period))) % 2];
            Matrix::new(2, (0..1000).flat_map(|row| [0.0, odds(row)]).collect()).unwrap()
        };
        let weight = |first, second| {
            let (logits, gold) =
                ([model(first), model(second)], (0..1000).map(|row| row % 2).collect());
            best_weight(&SharedRows { logits, gold, source: String::new(), prior: Vec::new() }, 1.0)
        };
        assert_eq!([weight(3, 19), weight(11, 13), weight(19, 3)], [4.0, 1.0, 0.25]);
    }
}
