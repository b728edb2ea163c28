//! Exact-match precision and recall of spans.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use textassay_corpus::Span;

/// How many of the spans of one kind were found exactly, on texts that the model did not learn from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SpanScores {
    /// `spans`; or `targets`, `opinions` or `triplets`, which are those two with their polarity.
    pub of: String,
    /// The true ones.
    pub count: usize,
    /// The share of those found that are true.
    pub precision: f64,
    /// The share of the true ones that were found.
    pub recall: f64,
    /// The harmonic mean of the two.
    pub f1: f64,
}

/// Compares the spans `found` in each text with its true ones.
pub fn scores(truth: &[Vec<Span>], found: &[Vec<Span>], has_opinions: bool) -> Vec<SpanScores> {
    let bare = |bytes| Span { bytes, label: String::new(), opinion: None };
    let compare = |of: &str, part: &dyn Fn(&Span) -> Option<Span>| {
        let [truth, found] = [truth, found].map(|texts| {
            let each = texts.iter().enumerate();
            let all = each.flat_map(|(at, spans)| spans.iter().map(move |span| (at, span)));
            HashSet::<_>::from_iter(all.filter_map(|(at, span)| Some((at, part(span)?))))
        });
        let right = truth.intersection(&found).count() as f64;
        let share = |count: usize| right / count.max(1) as f64;
        let (precision, recall) = (share(found.len()), share(truth.len()));
        let f1 = 2.0 * share(found.len() + truth.len());
        SpanScores { of: of.to_owned(), count: truth.len(), precision, recall, f1 }
    };
    if !has_opinions {
        return vec![compare("spans", &|span| Some(span.clone()))];
    }
    vec![
        compare("targets", &|span| Some(bare(span.bytes.clone()))),
        compare("opinions", &|span| span.opinion.clone().map(bare)),
        compare("triplets", &|span| span.opinion.is_some().then(|| span.clone())),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_triplet_is_right_only_with_its_target_its_opinion_and_its_polarity() {
        let span = |bytes, opinion, label: &str| Span { bytes, label: label.to_owned(), opinion };
        let truth = vec![span(5..9, Some(0..4), "good"), span(15..19, Some(21..25), "bad")];
        let found =
            vec![truth[0].clone(), span(15..19, Some(21..25), "good"), span(35..39, None, "bad")];
        let f1 = scores(&[truth], &[found], true).into_iter().map(|it| it.f1);
        assert_eq!(Vec::from_iter(f1), [0.8, 1.0, 0.5]);
    }
}
