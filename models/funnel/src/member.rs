//! One calibrated classifier of the first tier.

use serde::{Deserialize, Serialize};
use textassay_core::folds::Folds;
use textassay_core::{
    Backbone, Context, Example, Loss, Matrix, Result, Row, Target, ensure, random,
};
use textassay_linear::Scaling;

use crate::odds::{Odds, shares, wanted};
use crate::options::{Design, FunnelOptions, Training};
use crate::steps::Steps;

/// A backbone, and what makes its answers comparable with the others'.
pub struct Member {
    pub backbone: Box<dyn Backbone>,
    pub calibration: Calibration,
}

/// Turns a backbone's logits into probabilities.
#[derive(Clone, Serialize, Deserialize)]
pub struct Calibration {
    /// The inverse of a temperature.
    sharpness: f32,
    /// The classes that it had no example of, each with its share in all languages together. It
    /// answers with that share, which leaves the class to the other views.
    unseen: Vec<(usize, f32)>,
}

impl Calibration {
    pub fn check(&self, classes: usize) -> Result<()> {
        let is_sound = |&(class, share): &(usize, f32)| class < classes && share <= 1.0;
        ensure!(
            self.sharpness.is_normal() && self.sharpness > 0.0 && self.unseen.iter().all(is_sound),
            "a calibration does not fit {classes} classes"
        );
        Ok(())
    }

    pub fn probabilities(&self, logits: &[f32], odds: Odds) -> Vec<f32> {
        let mut logits: Vec<f32> = logits.iter().map(|logit| logit * self.sharpness).collect();
        self.unseen.iter().for_each(|&(class, _)| logits[class] = f32::MIN);
        let mut probabilities = odds.probabilities(&logits);
        if odds == Odds::Joint {
            let rest = 1.0 - self.unseen.iter().map(|(_, share)| share).sum::<f32>();
            probabilities.iter_mut().for_each(|p| *p *= rest.max(0.0));
        }
        self.unseen.iter().for_each(|&(class, share)| probabilities[class] = share);
        probabilities
    }
}

/// What the trainings of one funnel have in common.
pub struct Trainer<'a> {
    pub options: &'a FunnelOptions,
    pub context: &'a Context,
    pub classes: &'a [String],
    pub seed: u64,
    pub odds: Odds,
    /// The classes' shares in all languages together.
    pub shares: Vec<f32>,
    pub loss: &'a dyn Loss,
}

impl Trainer<'_> {
    /// The folds that are held out in turn. One is enough for a calibration.
    pub fn held_out_folds(&self) -> usize {
        if self.options.training == Training::KFold { self.options.k } else { 1 }
    }

    /// The weights under which a sum of `terms`, with a row for each example, has the least loss.
    pub fn weigh(
        &self,
        terms: &[Matrix],
        examples: &[&Example],
        start: &[f32],
    ) -> Result<Vec<f32>> {
        let classes = self.classes.len();
        // An anchor has no answer of its own, so it counts for nothing.
        let labelled = |example: &&Example| {
            let weight =
                if matches!(example.target, Target::Anchor(_)) { 0.0 } else { example.weight };
            (example.target.label(|_| vec![0.0; classes]), weight)
        };
        let (labels, row_weights): (Vec<_>, Vec<_>) = examples.iter().map(labelled).unzip();
        let scaling = Scaling {
            terms,
            classes,
            labels: &labels,
            row_weights: &row_weights,
            loss: self.loss,
            start,
            pull: 2.0,
            floor: 0.05,
            has_intercepts: false,
        };
        Ok(scaling.fit()?.0)
    }

    /// A member that is not yet calibrated.
    fn teach(&self, design: &Design, examples: &[Example], steps: &mut Steps) -> Result<Member> {
        let mut backbone = design.untrained(self.classes, self.seed, self.context)?;
        backbone.learn(examples, self.loss, steps.begin())?;
        let own = shares(examples, self.classes.len());
        let unseen = self.shares.iter().copied().enumerate().filter(|&(c, _)| own[c] == 0.0);
        Ok(Member {
            backbone,
            calibration: Calibration { sharpness: 1.0, unseen: unseen.collect() },
        })
    }

    /// Trains and calibrates a member, and gives the probabilities that the meta-classifier is to
    /// see for each of `examples`. `None` if it was told to stop.
    pub fn member(
        &self,
        design: &Design,
        examples: &[Example],
        steps: &mut Steps,
    ) -> Result<Option<(Member, Matrix)>> {
        let mut member = self.teach(design, examples, steps)?;
        let mut folds = Vec::new();
        let split =
            Folds { count: self.options.k, seed: random::derive(self.seed, "first tier", &[]) };
        for (fold, rest) in split.training_sets(examples).take(self.held_out_folds()).enumerate() {
            let places: Vec<_> =
                (0..examples.len()).filter(|&at| split.of(&examples[at].row) == fold).collect();
            if steps.is_stopped() || places.is_empty() || rest.is_empty() {
                continue;
            }
            let rest: Vec<_> = rest.into_iter().map(|at| examples[at].clone()).collect();
            folds.push(self.teach(design, &rest, steps)?.answer(examples, places)?);
        }
        if steps.is_stopped() {
            return Ok(None);
        }
        let sharpness = self.sharpness(&folds, examples)?;
        member.calibration.sharpness = sharpness;
        if self.options.training == Training::InSample {
            folds = vec![member.answer(examples, (0..examples.len()).collect())?];
        }
        // A row that no model could be trained without is answered with the classes' shares.
        let mut answers = Matrix::new(self.classes.len(), self.shares.repeat(examples.len()))?;
        for Answers { places, logits, calibration } in folds {
            let calibration = Calibration { sharpness, ..calibration };
            for (at, logits) in places.into_iter().zip(logits.rows()) {
                answers.row_mut(at).copy_from_slice(&calibration.probabilities(logits, self.odds));
            }
        }
        Ok(Some((member, answers)))
    }

    fn sharpness(&self, folds: &[Answers], examples: &[Example]) -> Result<f32> {
        let (mut logits, mut judged) = (Matrix::zeros(0, self.classes.len()), Vec::new());
        for fold in folds {
            for (&at, row) in fold.places.iter().zip(fold.logits.rows()) {
                // A miss on a class that the model never met says nothing of its confidence.
                let is_fair = |wanted: Vec<f32>| {
                    fold.calibration.unseen.iter().all(|&(class, _)| wanted[class] == 0.0)
                };
                if wanted(&examples[at], row.len()).is_some_and(is_fair) {
                    logits.push(row);
                    judged.push(&examples[at]);
                }
            }
        }
        Ok(self.weigh(&[logits], &judged, &[1.0])?[0])
    }
}

/// One model's logits for the examples at `places`.
struct Answers {
    places: Vec<usize>,
    logits: Matrix,
    calibration: Calibration,
}

impl Member {
    fn answer(&self, examples: &[Example], places: Vec<usize>) -> Result<Answers> {
        let rows: Vec<Row> = places.iter().map(|&at| examples[at].row.clone()).collect();
        let logits = self.backbone.read(&rows)?.logits;
        Ok(Answers { places, logits, calibration: self.calibration.clone() })
    }
}
