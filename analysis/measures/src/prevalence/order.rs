//! Which groups surely have a larger share than which.

use super::Estimate;

/// What an audit shows of the order of some groups, which are named by their positions.
#[derive(Clone, Debug, PartialEq)]
pub struct Order {
    /// From the largest share down. Each group is surely above all those of later tiers, and within
    /// a tier the order is a guess. Groups with no estimate are left out.
    pub tiers: Vec<Vec<usize>>,
    /// The groups that no other is surely above, from the largest share down. That includes those
    /// with no estimate.
    pub highest: Vec<usize>,
}

impl Order {
    /// Compares every pair, so that the chance of any false claim is at most `risk`.
    pub fn of(groups: &[Option<Estimate>], risk: f64) -> Self {
        let known = groups.iter().flatten().count();
        let risk = risk / (known * known.saturating_sub(1) / 2).max(1) as f64;
        let bounded = |(group, estimate): (usize, &Option<Estimate>)| {
            estimate.map(|estimate| (group, estimate.share, estimate.interval(risk)))
        };
        let mut sorted: Vec<_> = groups.iter().enumerate().filter_map(bounded).collect();
        sorted.sort_by(|a, b| b.1.total_cmp(&a.1));
        // Newcombe's interval for a difference, from those of its two sides.
        let is_above = |upper: usize, lower: usize| {
            let ((_, upper, [least, _]), (_, lower, [_, most])) = (sorted[upper], sorted[lower]);
            upper - lower > (upper - least).hypot(most - lower)
        };
        // The last place that each group cannot be told from.
        let ties = (0..known).map(|at| (at..known).rfind(|&later| !is_above(at, later)));
        let (mut tiers, mut open_until) = (Vec::<Vec<usize>>::new(), None);
        for (at, tie) in ties.enumerate() {
            match tiers.last_mut() {
                Some(tier) if Some(at) <= open_until => tier.push(sorted[at].0),
                _ => tiers.push(vec![sorted[at].0]),
            }
            open_until = open_until.max(tie);
        }
        let unbeaten = (0..known).filter(|&at| !(0..at).any(|other| is_above(other, at)));
        let unknown = (0..groups.len()).filter(|&group| groups[group].is_none());
        Self { tiers, highest: unbeaten.map(|at| sorted[at].0).chain(unknown).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prevalence::{Audit, Stratum};

    /// Each group has so many true labels among so many.
    fn order(groups: &[(usize, usize)]) -> Order {
        let estimate = |&(yes, size): &(usize, usize)| {
            let labelled = (0..size).map(|row| (0.0, row < yes)).collect();
            Audit::LABELS_ALONE.estimate(&[Stratum { rows: 9999, labelled, ..Stratum::default() }])
        };
        Order::of(&groups.iter().map(estimate).collect::<Vec<_>>(), 0.05)
    }

    #[test]
    fn close_groups_share_a_tier() {
        let found = order(&[(20, 100), (80, 100), (75, 100)]);
        assert_eq!(found, Order { tiers: vec![vec![1, 2], vec![0]], highest: vec![1, 2] });
    }

    #[test]
    fn a_chain_of_close_groups_is_one_tier_whose_last_is_not_the_highest() {
        let found = order(&[(62, 100), (50, 100), (38, 100)]);
        assert_eq!(found, Order { tiers: vec![vec![0, 1, 2]], highest: vec![0, 1] });
    }

    #[test]
    fn a_group_with_a_handful_of_labels_might_be_the_highest() {
        let found = order(&[(0, 3), (90, 100), (10, 100)]);
        assert_eq!(found, Order { tiers: vec![vec![1], vec![2]], highest: vec![1, 0] });
    }
}
