//! Shares from probabilities alone.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use textassay_core::{Calibration, HeldBack, Matrix, TaskKind};

use super::adjusted::{count, mean, unmix};
use super::likelihood::{maximise, prior_for};
use super::matching::Scores;
use super::normalised;
use super::quanet::QuaNet;
use crate::auc;

/// Fewer held-out rows of a class say too little of the errors made on it.
pub const MIN_OF_A_CLASS: usize = 10;

/// The standard errors by which a model must beat guessing before its errors are adjusted for.
const MIN_Z: f64 = 2.5;

/// A way to estimate shares without true labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Classify and count.
    Cc,
    /// The mean probability.
    Pcc,
    /// The count, adjusted by the errors on held-out rows.
    Acc,
    /// The mean probability, adjusted likewise.
    Pacc,
    /// Expectation maximisation.
    Emq,
    /// Histograms matched by Hellinger distance.
    Hdy,
    /// Median sweep.
    Ms,
    /// A recurrent network, which must be [trained](Quantifier::train_quanet) first.
    Quanet,
}

impl Method {
    /// Every method.
    pub const ALL: [Self; 8] =
        [Self::Cc, Self::Pcc, Self::Acc, Self::Pacc, Self::Emq, Self::Hdy, Self::Ms, Self::Quanet];

    /// Those that need no training. The first two need to know nothing of the model.
    pub const SIMPLE: [Self; 7] =
        [Self::Cc, Self::Pcc, Self::Acc, Self::Pacc, Self::Emq, Self::Hdy, Self::Ms];

    /// Its name in flags and in JSON.
    pub fn name(self) -> &'static str {
        ["cc", "pcc", "acc", "pacc", "emq", "hdy", "ms", "quanet"][self as usize]
    }
}

/// What an adapted model knows in place of held-out rows: see [`Quantifier::hand_on`].
pub type Priors = BTreeMap<Method, Vec<f32>>;

/// What is known of a model's errors. The default knows nothing, and can only count.
#[derive(Clone, Debug, Default)]
pub struct Quantifier {
    /// The probabilities of each class's held-out rows; none unless every class has enough.
    held_back: Vec<Matrix>,
    /// Whether chance could explain how well it ranks those.
    may_be_guessing: bool,
    /// For the methods that come down to expectation maximisation.
    priors: BTreeMap<Method, Vec<f64>>,
    quanet: Option<QuaNet>,
}

impl Quantifier {
    /// For a model with this calibration, and with the priors that its teacher handed on.
    pub fn new(calibration: Option<&Calibration>, inherited: &Priors) -> Self {
        let Some(Calibration { temperature, prior, held_back, .. }) = calibration else {
            return Self::default();
        };
        let mut by_class = vec![Matrix::zeros(0, prior.len()); prior.len()];
        for HeldBack(class, logits) in held_back {
            by_class[*class].push(&TaskKind::One.probabilities(logits, *temperature));
        }
        if by_class.iter().all(|rows| rows.len() >= MIN_OF_A_CLASS) {
            return Self::of_held_back(by_class);
        }
        let widened = |prior: &Vec<f32>| prior.iter().copied().map(f64::from).collect();
        let mut priors = BTreeMap::from([(Method::Emq, widened(prior))]);
        if held_back.is_empty() {
            priors.extend(inherited.iter().map(|(&method, prior)| (method, widened(prior))));
        }
        Self { priors, ..Self::default() }
    }

    /// For a model that gave these probabilities to the labelled rows of each class. Their mean is
    /// the prior, since it says more of how the model leans than its training set does.
    pub fn of_held_back(by_class: Vec<Matrix>) -> Self {
        let prior = mean(by_class.iter().flat_map(Matrix::rows), by_class.len());
        let priors = BTreeMap::from([(Method::Emq, prior)]);
        Self {
            may_be_guessing: may_be_guessing(&by_class),
            held_back: by_class,
            priors,
            quanet: None,
        }
    }

    /// Trains [`Method::Quanet`] on the held-out rows, if there are enough. It takes a second or two.
    pub fn train_quanet(&mut self) {
        if !self.held_back.is_empty() && !self.may_be_guessing {
            self.quanet = Some(QuaNet::train(&self.held_back, &self.priors[&Method::Emq]));
        }
    }

    /// Whether it knows enough of the model to try `method`.
    pub fn knows(&self, method: Method) -> bool {
        method <= Method::Pcc || !self.held_back.is_empty() || self.priors.contains_key(&method)
    }

    /// The share of each class among rows with these probabilities. `None` if there are no rows, if
    /// too little is known of the model, or if it does not tell the classes apart.
    pub fn estimate(&self, method: Method, probabilities: &Matrix) -> Option<Vec<f64>> {
        let is_noise = self.may_be_guessing && method > Method::Pcc && method != Method::Emq;
        if probabilities.is_empty() || !self.knows(method) || is_noise {
            return None;
        }
        let classes = probabilities.columns();
        let counted = |rows: &Matrix| count(rows.rows(), classes);
        let averaged = |rows: &Matrix| mean(rows.rows(), classes);
        let adjusted = |look: &dyn Fn(&Matrix) -> Vec<f64>| {
            unmix(&self.held_back.iter().map(look).collect::<Vec<_>>(), &look(probabilities))
        };
        match method {
            Method::Cc => Some(counted(probabilities)),
            Method::Pcc => Some(averaged(probabilities)),
            Method::Acc if !self.held_back.is_empty() => adjusted(&counted),
            Method::Pacc if !self.held_back.is_empty() => adjusted(&averaged),
            Method::Hdy if !self.held_back.is_empty() => self.each(probabilities, Scores::hdy),
            Method::Ms if !self.held_back.is_empty() => {
                self.each(probabilities, Scores::median_sweep)
            }
            Method::Quanet => Some(self.quanet.as_ref()?.estimate(probabilities)),
            _ => Some(maximise(probabilities, self.priors.get(&method)?)),
        }
    }

    /// The priors for a model that was adapted from this one, given both's probabilities for the
    /// same rows of a corpus.
    ///
    /// A student has no held-out rows, and leans towards the classes that are common in its
    /// corpus, so its teacher's error rates do not hold for it. The teacher's own estimates do. For
    /// each method this finds the prior with which expectation maximisation on the student repeats
    /// that estimate, and so carries it to any other set of rows.
    pub fn hand_on(&self, teacher: &Matrix, student: &Matrix) -> Priors {
        let prior = |method| {
            let prior = prior_for(student, &self.estimate(method, teacher)?);
            Some((method, prior.into_iter().map(|share| share as f32).collect()))
        };
        Method::SIMPLE
            .into_iter()
            .filter(|&method| method > Method::Pcc)
            .filter_map(prior)
            .collect()
    }

    /// Applies a method for two classes; with more, to each against the rest.
    fn each(&self, corpus: &Matrix, method: fn(&Scores) -> Option<f64>) -> Option<Vec<f64>> {
        let share = |class: usize| {
            let sorted = |sets: &[&[Matrix]]| {
                let rows = sets.iter().copied().flatten().flat_map(Matrix::rows);
                let mut scores: Vec<f32> = rows.map(|row| row[class]).collect();
                scores.sort_by(f32::total_cmp);
                scores
            };
            method(&Scores {
                inside: sorted(&[&self.held_back[class..=class]]),
                outside: sorted(&[&self.held_back[..class], &self.held_back[class + 1..]]),
                corpus: sorted(&[std::slice::from_ref(corpus)]),
            })
        };
        if corpus.columns() == 2 {
            return share(1).map(|share| vec![1.0 - share, share]);
        }
        let shares: Vec<f64> = (0..corpus.columns()).map(share).collect::<Option<_>>()?;
        shares.iter().any(|&share| share > 0.0).then(|| normalised(shares))
    }
}

/// A Mann–Whitney test of each class's probability on its own rows against the rest, on average.
fn may_be_guessing(by_class: &[Matrix]) -> bool {
    let z = |class: usize| {
        let each = by_class.iter().enumerate();
        let rows =
            each.flat_map(|(own, rows)| rows.rows().map(move |row| (row[class], own == class)));
        let (scores, is_own): (Vec<f32>, Vec<bool>) = rows.unzip();
        let (all, own) = (scores.len() as f64, by_class[class].len() as f64);
        let error = ((all + 1.0) / (12.0 * own * (all - own))).sqrt();
        auc(&scores, &is_own).map_or(0.0, |area| (area - 0.5) / error)
    };
    (0..by_class.len()).map(z).sum::<f64>() < MIN_Z * by_class.len() as f64
}

#[cfg(test)]
mod tests;
