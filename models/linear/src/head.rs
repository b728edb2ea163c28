//! A linear function from vectors to logits, cross-fitted or not.

use serde::{Deserialize, Serialize};
use textassay_core::folds::Folds;
use textassay_core::options::within;
use textassay_core::{Capabilities, Result, Row, ValueScale, ensure, random};

use crate::sparse::{self, Entry};

/// For each fold, a linear function from vectors to logits. Until it has learned, they are all 0.
pub struct Head {
    pub(crate) classes: Vec<String>,
    /// Decides which fold a text is in.
    pub(crate) seed: u64,
    /// Whether that goes by the text's exact bytes, as it does in a head of format 1.
    pub(crate) has_exact_folds: bool,
    /// Whether each logit is the log odds of its own class.
    pub(crate) several: bool,
    /// For each fold, a table that is [`width`] wide: a row for each feature, then the intercepts.
    pub(crate) weights: Vec<Vec<f32>>,
}

/// How a [`Head`] learns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeadOptions {
    /// The inverse strength of the L2 penalty, as scikit-learn's `C`.
    pub c: f64,
    /// The most steps of the solver for each fold.
    pub iterations: usize,
    /// With more than 1, each text is read by a model that did not learn from it.
    pub folds: usize,
}

impl Default for HeadOptions {
    fn default() -> Self {
        Self { c: 10.0, iterations: 200, folds: 1 }
    }
}

impl HeadOptions {
    /// What a backbone declares for having these options.
    pub fn capabilities() -> Capabilities {
        Capabilities { penalty_option: Some("c".to_owned()), ..Capabilities::default() }
    }

    /// Refuses values that are out of range.
    pub fn check(&self) -> Result<()> {
        within("c", self.c, 1e-6..=1e6)?;
        within("iterations", self.iterations, 1..=1_000_000)?;
        within("folds", self.folds, 1..=100)
    }
}

impl Head {
    /// A head for vectors of `features` numbers.
    pub fn untrained(classes: Vec<String>, features: usize, seed: u64) -> Self {
        let weights = vec![vec![0.0; (features + 1) * width(classes.len(), false)]];
        Self { classes, seed, has_exact_folds: false, several: false, weights }
    }

    /// The same, for vectors that begin with a logit for each class: it starts by giving those.
    pub fn passing_on(classes: Vec<String>, features: usize, seed: u64) -> Self {
        let mut head = Self::untrained(classes, features, seed);
        match (head.width(), &mut head.weights[0]) {
            (1, weights) => weights[..2].copy_from_slice(&[-1.0, 1.0]),
            (width, weights) => (0..width).for_each(|class| weights[class * (width + 1)] = 1.0),
        }
        head
    }

    /// The same, where each of those logits is passed on whole, even if there are only two.
    pub fn passing_on_each(classes: Vec<String>, features: usize, seed: u64) -> Self {
        let (width, mut head) = (classes.len(), Self::untrained(classes, features, seed));
        (head.several, head.weights[0]) = (true, vec![0.0; (features + 1) * width]);
        (0..width).for_each(|class| head.weights[0][class * (width + 1)] = 1.0);
        head
    }

    /// Makes `amount` the intercept of one class, and 0 that of the others.
    pub(crate) fn favour(&mut self, class: usize, amount: f32) {
        let start = self.weights[0].len() - self.width();
        for (at, intercept) in self.weights[0][start..].iter_mut().enumerate() {
            *intercept = if at == class { amount } else { 0.0 };
        }
    }

    /// Has a head of one class give what `scale` makes of its outputs.
    pub(crate) fn rescale(&mut self, scale: ValueScale) {
        for weights in &mut self.weights {
            weights.iter_mut().for_each(|weight| *weight *= scale.spread);
            weights.last_mut().into_iter().for_each(|intercept| *intercept += scale.mean);
        }
    }

    /// A head that was fitted elsewhere. `coefficients` are laid out as in `head.safetensors`: for
    /// each feature and then for the intercepts, a number for each class (or one, for two classes).
    pub fn fitted(
        classes: Vec<String>,
        features: usize,
        seed: u64,
        coefficients: &[f32],
    ) -> Result<Self> {
        let mut head = Self::untrained(classes, features, seed);
        let (given, wanted) = (coefficients.len(), head.weights[0].len());
        ensure!(
            given == wanted,
            "`coefficients` has {given} numbers, and this head takes {wanted}"
        );
        head.weights[0].copy_from_slice(coefficients);
        Ok(head)
    }

    /// The class names.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// The numbers in a vector.
    pub fn features(&self) -> usize {
        self.weights[0].len() / self.width() - 1
    }

    /// Writes the logits for `row`, whose vector is `vector`.
    pub fn read(&self, row: &Row, vector: &[Entry], logits: &mut [f32]) {
        let weights = &self.weights[self.fold_of(row, self.weights.len())];
        write_logits(vector, weights, self.width(), 1.0, logits);
    }

    /// Which of `count` folds reads a row.
    pub(crate) fn fold_of(&self, row: &Row, count: usize) -> usize {
        if self.has_exact_folds {
            return (random::hash(self.seed, row.text.as_bytes()) % count as u64) as usize;
        }
        Folds { count, seed: self.seed }.of(row)
    }

    /// How much each feature speaks for `class`, averaged over the folds.
    pub(crate) fn leanings(&self, class: usize) -> Vec<f32> {
        let width = self.width();
        let (column, sign) = match class {
            _ if width == self.classes.len() => (class, 1.0),
            0 => (0, -1.0),
            _ => (0, 1.0),
        };
        let sum =
            |at: usize| self.weights.iter().map(|fold| fold[at * width + column]).sum::<f32>();
        (0..self.features()).map(|at| sign * sum(at) / self.weights.len() as f32).collect()
    }

    fn width(&self) -> usize {
        width(self.classes.len(), self.several)
    }
}

/// The weights that a feature has. Two classes that exclude each other share one, the log odds of
/// the second: that halves the work, and is what scikit-learn's penalty applies to.
pub fn width(classes: usize, several: bool) -> usize {
    if classes == 2 && !several { 1 } else { classes }
}

/// The logits of one vector. The last row of `weights` is multiplied by `constant`.
pub fn write_logits(
    vector: &[Entry],
    weights: &[f32],
    width: usize,
    constant: f32,
    logits: &mut [f32],
) {
    write_margins(vector, weights, constant, &mut logits[..width]);
    if width < logits.len() {
        logits[1] = logits[0] / 2.0;
        logits[0] = -logits[1];
    }
}

/// The same by column of the weights, and not by class.
pub fn write_margins(vector: &[Entry], weights: &[f32], constant: f32, margins: &mut [f32]) {
    let (terms, intercepts) = weights.split_at(weights.len() - margins.len());
    sparse::multiply(vector, terms, margins);
    margins.iter_mut().zip(intercepts).for_each(|(margin, weight)| *margin += constant * weight);
}

/// Turns a gradient by logit into one by column of the weights.
pub fn write_slopes(gradient: &[f32], slopes: &mut [f32]) {
    match (gradient, slopes) {
        ([first, second], [slope]) => *slope = (second - first) / 2.0,
        (_, slopes) => slopes.copy_from_slice(gradient),
    }
}
