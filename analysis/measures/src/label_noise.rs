//! Which labels are wrong, from what several models say of rows whose labels they did not learn.
//!
//! A row's true class is taken to follow a weighted sum of the models' logits. Its label is that class
//! or, at a rate for each pair of classes, another. The weights and the rates are fitted to the labels by EM.

use textassay_core::{Matrix, argmax, softmax};

/// About this many logits of each model are enough to fit a few weights on.
const ENOUGH_LOGITS: usize = 100_000;
const MOST_ROUNDS: usize = 300;
/// No set is taken to be cleaner than the first, and no class to be labelled wrongly more often than the second.
const RATES: [f64; 2] = [0.01, 0.45];
/// Each class's rates are drawn towards the common one, as by this many rows.
const PRIOR_ROWS: f64 = 20.0;

/// People make the same mistake again and again, and a model that learns from them makes it too. So
/// where less noise than this is found, a model that needs no labels gets up to this much of the say.
const RANDOM_NOISE: f64 = 0.04;
const MOST_SAY: f64 = 0.75;
/// It gets none if it has less than the first share of the others' gain over guessing, and all from the second.
const COMPETENCE: [f64; 2] = [0.5, 0.8];

/// How labels are taken to go wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    /// At one rate, to any other class alike.
    Even,
    /// At a rate for each pair of classes.
    ByPair,
    /// The same, with offsets that undo how such labels make a model lean. They would teach that
    /// leaning to a model that had no labels.
    ByPairWithOffsets,
}

/// How the models are weighed, and how often a label is wrong.
#[derive(Clone, Debug)]
pub struct LabelNoise {
    weights: Vec<f64>,
    /// What is added to the weighted logits.
    offsets: Vec<f64>,
    /// For each true class, the probability of each label.
    confusion: Vec<Vec<f64>>,
    /// The share of all labels that are wrong.
    rate: f64,
    form: Form,
    /// Of the labels that it was fitted on.
    log_likelihood: f64,
}

/// What the models make of one label.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LabelVerdict {
    /// The probability that the label is right.
    pub score: f32,
    /// The likeliest class, in view of the label too.
    pub suggested: usize,
    /// The likeliest class by the text alone.
    pub predicted: usize,
}

impl LabelNoise {
    /// Each matrix has a model's logits for the rows. `label_free` is that of a model that learned no label.
    pub fn fit(trained: &[Matrix], label_free: Option<&Matrix>, labels: &[usize]) -> Self {
        let Some(label_free) = label_free else {
            return Self::best(trained, labels, RATES[0]);
        };
        let classes = label_free.columns();
        let counts = Vec::from_iter(
            (0..classes).map(|class| labels.iter().filter(|&&it| it == class).count()),
        );
        // Such a model leans to some names. That can be undone only where the classes are about even.
        let is_even = counts.iter().all(|&count| 2 * count * classes >= labels.len());
        let mean = |class: usize| {
            label_free.rows().map(|row| f64::from(row[class])).sum::<f64>() / labels.len() as f64
        };
        let leanings =
            Vec::from_iter((0..classes).map(|class| if is_even { mean(class) } else { 0.0 }));
        let mut centred = label_free.clone();
        for row in centred.rows_mut() {
            row.iter_mut().zip(&leanings).for_each(|(logit, leaning)| *logit -= *leaning as f32);
        }
        let all = [trained, &[centred]].concat();
        let (together, alone) = (
            Self::best(&all, labels, 0.0),
            Self::by_em(&all[trained.len()..], labels, 0.0, Form::Even),
        );

        let guessing = counts.iter().copied().max().unwrap_or(0) as f64 / labels.len() as f64;
        let gain = |logits: &Matrix| agreement(logits, labels) - guessing;
        let competence = gain(&all[trained.len()]) / gain(&together.mixed(&all)).max(1e-9);
        let competence = (competence - COMPETENCE[0]) / (COMPETENCE[1] - COMPETENCE[0]);
        let say =
            MOST_SAY * competence.clamp(0.0, 1.0) * (1.0 - together.rate / RANDOM_NOISE).max(0.0);

        let mut weights = Vec::from_iter(together.weights.iter().map(|it| (1.0 - say) * it));
        weights[trained.len()] += say * alone.weights[0];
        // Where it has the say, what it disagrees with is taken for noise.
        let offsets = Vec::from_iter(together.offsets.iter().map(|it| (1.0 - say) * it));
        let form = if together.form == Form::Even { Form::Even } else { Form::ByPair };
        let mixed =
            Self { weights: weights.clone(), offsets: offsets.clone(), ..together }.mixed(&all);
        let least = RATES[0].max(say * (1.0 - agreement(&mixed, labels)));
        let found = Self::by_em(&[mixed], labels, least, form);
        weights.iter_mut().for_each(|weight| *weight *= found.weights[0]);
        let offset =
            |(own, leaning): (&f64, f64)| own * found.weights[0] - leaning * weights[trained.len()];
        Self { offsets: offsets.iter().zip(leanings).map(offset).collect(), weights, ..found }
    }

    /// `logits` are those of each model for one row, in the order of [`Self::fit`].
    pub fn judge(&self, logits: &[&[f32]], label: usize) -> LabelVerdict {
        let prior = softmax(&self.mix(logits));
        let posterior = self.posterior(&prior, label);
        LabelVerdict {
            score: posterior[label],
            suggested: argmax(&posterior),
            predicted: argmax(&prior),
        }
    }

    fn mix(&self, logits: &[&[f32]]) -> Vec<f32> {
        let sum = |(class, offset): (usize, &f64)| {
            let terms = logits
                .iter()
                .zip(&self.weights)
                .map(|(row, weight)| weight * f64::from(row[class]));
            (offset + terms.sum::<f64>()) as f32
        };
        self.offsets.iter().enumerate().map(sum).collect()
    }

    fn mixed(&self, models: &[Matrix]) -> Matrix {
        let rows = (0..models[0].len())
            .map(|at| self.mix(&Vec::from_iter(models.iter().map(|it| it.row(at)))));
        Matrix::of_rows(self.offsets.len(), rows)
    }

    /// The probability of each true class, once the label is seen.
    fn posterior(&self, prior: &[f32], label: usize) -> Vec<f32> {
        let joint = Vec::from_iter(
            prior.iter().zip(&self.confusion).map(|(&p, labels)| f64::from(p) * labels[label]),
        );
        let total: f64 = joint.iter().sum();
        joint.iter().map(|part| (part / total) as f32).collect()
    }

    /// Takes the rates from `counts` of rows by true class and label, raised to `least` in all if need be.
    fn set_rates(&mut self, counts: &[Vec<f64>], least: f64) {
        let (rows, others) = (counts.iter().flatten().sum::<f64>(), (counts.len() - 1) as f64);
        let right: f64 = counts.iter().enumerate().map(|(class, labels)| labels[class]).sum();
        self.rate = (1.0 - right / rows).max(1e-6);
        let zeros = vec![0.0; counts.len()];
        for (class, labels) in counts.iter().enumerate() {
            let labels = if self.form == Form::Even { &zeros } else { labels };
            let scale = (least / self.rate).max(1.0) / (labels.iter().sum::<f64>() + PRIOR_ROWS);
            let mut rates = Vec::from_iter(
                labels.iter().map(|count| scale * (count + PRIOR_ROWS * self.rate / others)),
            );
            rates[class] = 0.0;
            let wrong: f64 = rates.iter().sum();
            rates.iter_mut().for_each(|rate| *rate *= (RATES[1] / wrong).min(1.0));
            rates[class] = 1.0 - wrong.min(RATES[1]);
            self.confusion[class] = rates;
        }
    }

    /// The simplest form if that finds noise, unless the fullest explains the labels better than its
    /// freedom alone would. Noise in one direction is nearly invisible to the simplest.
    fn best(models: &[Matrix], labels: &[usize], least: f64) -> Self {
        let [even, full] = [Form::Even, Form::ByPairWithOffsets]
            .map(|form| Self::by_em(models, labels, least, form));
        let freedom = 2.0 * even.offsets.len() as f64;
        let is_better = full.log_likelihood > even.log_likelihood + freedom;
        if is_better || even.rate < RANDOM_NOISE { full } else { even }
    }

    /// At least the share `least` of the labels is taken to be wrong.
    fn by_em(models: &[Matrix], labels: &[usize], least: f64, form: Form) -> Self {
        let (count, classes) = (models.len(), models[0].columns());
        let stride = (labels.len() / (ENOUGH_LOGITS / classes).max(2000)).max(1);
        let at_first = |class| {
            (0..classes)
                .map(|label| if label == class { 0.95 } else { 0.05 / (classes - 1) as f64 })
                .collect()
        };
        let confusion = (0..classes).map(at_first).collect();
        let mut found = Self {
            weights: vec![0.0; count],
            offsets: vec![0.0; classes],
            confusion,
            rate: 0.05,
            form,
            log_likelihood: 0.0,
        };
        for _ in 0..MOST_ROUNDS {
            let (mut slopes, mut curvature) = (vec![0.0; count], vec![vec![0.0; count]; count]);
            let mut counts = vec![vec![0.0; classes]; classes];
            found.log_likelihood = 0.0;
            // The slope and the curvature for each offset, under a penalty that keeps a rare class's small.
            let mut of_offsets = Vec::from_iter(found.offsets.iter().map(|offset| (-offset, 1.0)));
            for (at, &label) in labels.iter().enumerate().step_by(stride) {
                let logits = Vec::from_iter(models.iter().map(|model| model.row(at)));
                let prior = softmax(&found.mix(&logits));
                let posterior = found.posterior(&prior, label);
                let joint = prior
                    .iter()
                    .zip(&found.confusion)
                    .map(|(&p, labels)| f64::from(p) * labels[label]);
                found.log_likelihood += joint.sum::<f64>().ln();
                counts
                    .iter_mut()
                    .zip(&posterior)
                    .for_each(|(labels, &p)| labels[label] += f64::from(p));
                for ((slope, bend), (&p, &q)) in
                    of_offsets.iter_mut().zip(prior.iter().zip(&posterior))
                {
                    (*slope, *bend) = (*slope + f64::from(q - p), *bend + f64::from(p * (1.0 - p)));
                }
                let mean = |of: &[f32], row: &[f32]| {
                    of.iter().zip(row).map(|(p, x)| f64::from(p * x)).sum::<f64>()
                };
                let means = Vec::from_iter(logits.iter().map(|row| mean(&prior, row)));
                for a in 0..count {
                    slopes[a] += mean(&posterior, logits[a]) - means[a];
                    for (b, bend) in curvature[a].iter_mut().enumerate() {
                        let apart = |model: usize, class: usize| {
                            f64::from(logits[model][class]) - means[model]
                        };
                        *bend += (0..classes)
                            .map(|c| f64::from(prior[c]) * apart(a, c) * apart(b, c))
                            .sum::<f64>();
                    }
                }
            }
            let step = newton_step(&found.weights, &slopes, &curvature);
            // Every offset moves at once, and so each by a part of its own best step.
            for (offset, (slope, bend)) in
                found.offsets.iter_mut().zip(of_offsets).filter(|_| form == Form::ByPairWithOffsets)
            {
                *offset += slope / bend / 3.0;
            }
            let before = found.rate;
            found.set_rates(&counts, least);
            let change =
                step.iter().map(|it| it.abs()).sum::<f64>() + 10.0 * (found.rate - before).abs();
            found.weights.iter_mut().zip(step).for_each(|(weight, step)| *weight += step);
            if change < 1e-4 {
                break;
            }
        }
        found
    }
}

fn agreement(logits: &Matrix, labels: &[usize]) -> f64 {
    logits.rows().zip(labels).filter(|&(row, &label)| argmax(row) == label).count() as f64
        / labels.len() as f64
}

/// The best change by a quadratic model, among those that leave no weight below 0. A slight penalty on
/// the weights keeps them finite where the models are never wrong.
fn newton_step(weights: &[f64], slopes: &[f64], curvature: &[Vec<f64>]) -> Vec<f64> {
    const PENALTY: f64 = 0.1;
    let mut step = vec![0.0; weights.len()];
    for at in (0..weights.len()).cycle().take(200 * weights.len()) {
        let explained: f64 = curvature[at].iter().zip(&step).map(|(bend, step)| bend * step).sum();
        let slope = slopes[at] - explained - PENALTY * (weights[at] + step[at]);
        step[at] = (step[at] + slope / (curvature[at][at] + PENALTY)).max(-weights[at]);
    }
    step
}

#[cfg(test)]
mod tests {
    use textassay_core::random::{Generator, RngExt, generator};

    use super::*;

    const ROWS: usize = 3000;

    /// Logits that favour each of `classes` by `lead`, under noise that makes them true log odds.
    fn model(classes: &[usize], lead: f32, random: &mut Generator) -> Matrix {
        let mut normal = || (0..12).map(|_| random.random::<f32>()).sum::<f32>() - 6.0;
        let row = |&class: &usize| {
            [0, 1, 2].map(|at| lead * (normal() + if at == class { lead } else { 0.0 }))
        };
        Matrix::of_rows(3, classes.iter().map(row))
    }

    fn scores(models: &[Matrix], has_label_free: bool, labels: &[usize]) -> Vec<f32> {
        let (trained, free) = models.split_at(models.len() - usize::from(has_label_free));
        let noise = LabelNoise::fit(trained, free.first(), labels);
        let score =
            |at| noise.judge(&Vec::from_iter(models.iter().map(|it| it.row(at))), labels[at]).score;
        (0..labels.len()).map(score).collect()
    }

    #[test]
    fn the_scores_add_up_to_the_share_of_labels_that_were_changed_at_random() {
        for rate in [0.0, 0.05, 0.25] {
            let mut random = generator(4);
            let truth = Vec::from_iter((0..ROWS).map(|at| at % 3));
            let changed = |&class: &usize| {
                if random.random_bool(rate) {
                    (class + random.random_range(1..3)) % 3
                } else {
                    class
                }
            };
            let labels = Vec::from_iter(truth.iter().map(changed));
            let useless = model(&vec![0; ROWS], 2.0, &mut random);
            let models =
                [model(&truth, 1.5, &mut random), model(&truth, 1.5, &mut random), useless];
            let scores = scores(&models, true, &labels);
            let wrong = 1.0 - f64::from(scores.iter().sum::<f32>()) / ROWS as f64;
            assert!((wrong - rate).abs() < 0.025, "{wrong} for {rate}");
            let doubted = Vec::from_iter((0..ROWS).filter(|&at| scores[at] < 0.5));
            let found = doubted.iter().filter(|&&at| labels[at] != truth[at]).count();
            assert!(
                found + 10 >= doubted.len() * 7 / 10 && found as f64 >= 0.5 * rate * ROWS as f64,
                "{rate}"
            );
        }
    }

    #[test]
    fn labels_that_are_wrong_in_one_direction_only_are_found() {
        let mut random = generator(6);
        let truth = Vec::from_iter((0..ROWS).map(|at| at % 3));
        let labels = Vec::from_iter((0..ROWS).map(|at| if at % 12 == 0 { 1 } else { truth[at] }));
        let scores = scores(&[model(&truth, 3.0, &mut random)], false, &labels);
        let doubted = Vec::from_iter((0..ROWS).filter(|&at| scores[at] < 0.5));
        let found = doubted.iter().filter(|&&at| at % 12 == 0).count();
        assert!(found > 220 && doubted.len() < found + 25, "{found} of {}", doubted.len());
    }

    #[test]
    fn a_mistake_that_the_trained_models_have_learned_is_found_by_one_that_had_no_labels() {
        let mut random = generator(5);
        let truth = Vec::from_iter((0..ROWS).map(|at| at % 3));
        let labels = Vec::from_iter((0..ROWS).map(|at| if at % 15 == 0 { 1 } else { truth[at] }));
        let models = [model(&labels, 2.0, &mut random), model(&truth, 3.0, &mut random)];
        let found =
            |scores: Vec<f32>| scores.iter().step_by(15).filter(|&&score| score < 0.5).count();
        assert!(found(scores(&models[..1], false, &labels)) < 10);
        assert!(found(scores(&models, true, &labels)) > 80);
    }

    #[test]
    fn models_that_know_nothing_or_everything_doubt_no_label() {
        let labels = Vec::from_iter((0..60).map(|at| at % 3));
        let sure = Matrix::of_rows(
            3,
            labels.iter().map(|&class| [0, 1, 2].map(|at| 50.0 * f32::from(at == class))),
        );
        for logits in [Matrix::zeros(60, 3), sure] {
            assert!(
                scores(&[logits.clone(), logits], true, &labels).iter().all(|&score| score > 0.9)
            );
        }
    }
}
