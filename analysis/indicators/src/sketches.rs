//! Counting in bounded memory. Both sketches are exact until they fill up.

use std::cmp::Reverse;
use std::hash::Hash;

use crate::{Map, Set};

/// How often each item occurs: the summary of Misra and Gries. Once it has been full, a count may
/// be too low, by at most 2 in `CAPACITY` of all occurrences.
pub struct Frequent<K, const CAPACITY: usize = 200_000>(pub Map<K, u64>);

impl<K, const CAPACITY: usize> Default for Frequent<K, CAPACITY> {
    fn default() -> Self {
        Self(Map::default())
    }
}

impl<K: Hash + Ord, const CAPACITY: usize> Frequent<K, CAPACITY> {
    pub fn add(&mut self, item: K) {
        *self.0.entry(item).or_default() += 1;
        if self.0.len() > CAPACITY {
            let mut counts: Vec<u64> = self.0.values().copied().collect();
            let median = *counts.select_nth_unstable(CAPACITY / 2).1;
            let kept = self.0.drain().filter(|&(_, count)| count > median);
            let kept: Vec<_> = kept.map(|(item, count)| (item, count - median)).collect();
            self.0.extend(kept);
        }
    }

    /// The most common items first, and equally common ones in their own order.
    pub fn top(self, most: usize) -> Vec<(K, u64)> {
        top(self.0, most)
    }
}

/// The `most` items with the highest counts.
pub fn top<K: Ord>(counts: impl IntoIterator<Item = (K, u64)>, most: usize) -> Vec<(K, u64)> {
    let mut all: Vec<_> = counts.into_iter().map(|(item, count)| (Reverse(count), item)).collect();
    all.sort_unstable();
    all.into_iter().take(most).map(|(Reverse(count), item)| (item, count)).collect()
}

/// How many distinct hashes there are. Each time that it fills up, it keeps half as many of them.
#[derive(Default)]
pub struct Distinct<const CAPACITY: usize = 400_000> {
    kept: Set<u64>,
    halvings: u32,
}

impl<const CAPACITY: usize> Distinct<CAPACITY> {
    pub fn add(&mut self, hash: u64) {
        if hash.trailing_zeros() >= self.halvings {
            self.kept.insert(hash);
        }
        while self.kept.len() > CAPACITY {
            self.halvings += 1;
            self.kept.retain(|hash| hash.trailing_zeros() >= self.halvings);
        }
    }

    pub fn count(&self) -> u64 {
        (self.kept.len() as u64) << self.halvings
    }
}

#[cfg(test)]
mod tests {
    use textassay_core::random;

    use super::*;

    #[test]
    fn frequent_items_outlast_a_flood_of_rare_ones() {
        let mut frequent = Frequent::<u64, 100>::default();
        (0..10_000).for_each(|n| frequent.add(if n % 10 < 3 { n % 10 / 2 } else { n }));
        assert!(frequent.0.len() <= 100);
        let [(0, first), (1, second)] = frequent.top(2)[..] else { panic!("they were lost") };
        assert!((1800..=2000).contains(&first) && (800..=1000).contains(&second));
    }

    #[test]
    fn distinct_items_are_counted_and_then_estimated() {
        let count = |items: u64| {
            let mut distinct = Distinct::<2000>::default();
            (0..2 * items).for_each(|n| distinct.add(random::derive(0, "", &[n % items])));
            distinct.count()
        };
        assert_eq!(count(2000), 2000);
        assert!((46_000..54_000).contains(&count(50_000)));
    }
}
