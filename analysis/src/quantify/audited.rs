//! Shares, accuracy and the order of groups, from an audit.

use std::collections::BTreeMap;

use serde::Serialize;
use textassay_measures::prevalence::{Audit, Estimate, Order, normalised};

use super::part::{Part, Question};
use super::{ByClass, Shares};

/// The chance that an interval misses the truth, or that any claim about a class's order is false.
const RISK: f64 = 0.05;

/// The share of labels that are right.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Accuracy {
    /// The estimate. A row of a class that the model lacks counts as wrong.
    pub share: f64,
    /// Its 95% interval.
    pub interval: [f64; 2],
}

/// The groups in order of one class's share.
#[derive(Clone, Debug, Serialize)]
pub struct Ranking {
    /// From the largest share down. Each group is surely above those of later tiers.
    pub tiers: Vec<Vec<String>>,
    /// The groups that may have the largest share. With more than one, it is too close to call.
    pub highest: Vec<String>,
}

/// How far the model is trusted on each question, as all labelled rows together show it.
pub struct Auditor<'a> {
    classes: &'a [String],
    is_several: bool,
    by_class: Vec<Audit>,
    right: Audit,
}

impl<'a> Auditor<'a> {
    pub fn new(whole: &Part, classes: &'a [String], is_several: bool) -> Self {
        let fit = |question| Audit::fit(&whole.strata(question));
        let by_class = (0..classes.len()).map(Question::Class).map(fit).collect();
        Self { classes, is_several, by_class, right: fit(Question::Right) }
    }

    /// Replaces the model's own estimate by the audit's, or by none if there are too few labels.
    pub fn amend(&self, shares: &mut Shares, part: &Part) {
        let estimates = self.estimates(part);
        let by_class = |estimates: &Vec<Estimate>| -> (ByClass<f64>, ByClass<[f64; 2]>) {
            let named = self.classes.iter().zip(estimates);
            named
                .map(|(class, it)| ((class.clone(), it.share), (class.clone(), it.interval(RISK))))
                .unzip()
        };
        (shares.prevalence, shares.interval) = estimates.as_ref().map(by_class).unzip();
        shares.accuracy = (self.right.estimate(&part.strata(Question::Right)))
            .map(|estimate| Accuracy { share: estimate.share, interval: estimate.interval(RISK) });
    }

    pub fn rank(&self, groups: &BTreeMap<String, Part>) -> ByClass<Ranking> {
        let (names, estimates): (Vec<_>, Vec<_>) =
            groups.iter().map(|(name, part)| (name, self.estimates(part))).unzip();
        let named = |groups: &Vec<usize>| groups.iter().map(|&at| names[at].clone()).collect();
        let ranking = |class: usize| {
            let of_class = estimates.iter().map(|all| all.as_ref().map(|all| all[class]));
            let Order { tiers, highest } = Order::of(&of_class.collect::<Vec<_>>(), RISK);
            Ranking { tiers: tiers.iter().map(named).collect(), highest: named(&highest) }
        };
        self.classes.iter().cloned().zip((0..).map(ranking)).collect()
    }

    fn estimates(&self, part: &Part) -> Option<Vec<Estimate>> {
        let estimate =
            |(class, audit): (usize, &Audit)| audit.estimate(&part.strata(Question::Class(class)));
        let mut all: Vec<Estimate> =
            self.by_class.iter().enumerate().map(estimate).collect::<Option<_>>()?;
        // Each class has its own slope, so beyond two the shares miss 1 by a little.
        if !self.is_several {
            let shares = normalised(all.iter().map(|estimate| estimate.share).collect());
            all.iter_mut().zip(shares).for_each(|(estimate, share)| estimate.share = share);
        }
        Some(all)
    }
}
