//! Two methods for one class against the rest, which compare whole distributions of its
//! probability.

/// The shares that HDy tries, evenly spaced from 0 to 1.
const GRID: usize = 100;

/// One class's probability, sorted, on three sets of rows.
pub struct Scores {
    /// Labelled rows of the class.
    pub inside: Vec<f32>,
    /// The other labelled rows.
    pub outside: Vec<f32>,
    /// The rows to quantify.
    pub corpus: Vec<f32>,
}

impl Scores {
    /// The share whose mixture of histograms is nearest to the corpus's in Hellinger distance: the
    /// median over 10 to 110 bins (González-Castro et al. 2013).
    pub fn hdy(&self) -> Option<f64> {
        let best = |bins| {
            let [inside, outside, corpus] =
                [&self.inside, &self.outside, &self.corpus].map(|scores| histogram(scores, bins));
            let overlap = |share: f64| {
                let mixed = |bin: usize| share * inside[bin] + (1.0 - share) * outside[bin];
                (0..bins).map(|bin| (mixed(bin) * corpus[bin]).sqrt()).sum::<f64>()
            };
            let shares = (0..GRID).rev().map(|step| step as f64 / (GRID - 1) as f64);
            let best = shares.map(|it| (overlap(it), it)).max_by(|a, b| a.0.total_cmp(&b.0));
            best.filter(|&(overlap, _)| overlap > 0.0 && inside != outside).map(|best| best.1)
        };
        median((10..=110).step_by(10).filter_map(best).collect())
    }

    /// The median of the adjusted counts at every threshold (Forman 2008).
    pub fn median_sweep(&self) -> Option<f64> {
        let mut thresholds = [&self.inside[..], &self.outside].concat();
        thresholds.sort_by(f32::total_cmp);
        thresholds.dedup();
        let adjusted = |threshold: f32| {
            let above = |scores: &Vec<f32>| {
                let below = scores.partition_point(|&score| score < threshold);
                (scores.len() - below) as f64 / scores.len() as f64
            };
            let [tpr, fpr, count] = [&self.inside, &self.outside, &self.corpus].map(above);
            (tpr != fpr).then(|| ((count - fpr) / (tpr - fpr)).clamp(0.0, 1.0))
        };
        median(thresholds.into_iter().filter_map(adjusted).collect())
    }
}

fn histogram(scores: &[f32], bins: usize) -> Vec<f64> {
    let mut counts = vec![0.0; bins];
    for &score in scores {
        counts[((f64::from(score) * bins as f64) as usize).min(bins - 1)] += 1.0;
    }
    super::normalised(counts)
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    Some((values.get(values.len() / 2)? + values[(values.len() - 1) / 2]) / 2.0)
}
