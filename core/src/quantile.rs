//! Values by their rank.

/// The value that has `rank` others below it, if there are that many.
pub fn nth_smallest(values: impl IntoIterator<Item = f32>, rank: usize) -> Option<f32> {
    let mut values = Vec::from_iter(values);
    (rank < values.len()).then(|| *values.select_nth_unstable_by(rank, f32::total_cmp).1)
}

/// The same for values that come in order, each with how many times it counts. It also gives how
/// many of the `rank` are that very value.
pub fn nth_counted<T>(counted: impl IntoIterator<Item = (T, u64)>, rank: u64) -> Option<(T, u64)> {
    let mut left = rank;
    for (value, count) in counted {
        if left < count {
            return Some((value, left));
        }
        left -= count;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counted_values_rank_as_their_repeats_do() {
        for rank in 0..6 {
            let counted = nth_counted([(1.0, 2), (2.0, 0), (3.0, 3)], rank).map(|found| found.0);
            assert_eq!(counted, nth_smallest([3.0, 1.0, 3.0, 1.0, 3.0], rank as usize));
        }
        assert_eq!(nth_counted([('a', 2), ('b', 3)], 3), Some(('b', 1)));
    }
}
