//! Reading the two ends of a long text first, and the whole only if they leave the model unsure.

use serde::{Deserialize, Serialize};
use textassay_core::{Reading, Result, Row, TokenCount};
use textassay_measures::lead;

use crate::markup;

/// Tokens are told from bytes where no model has counted them, as is usual for English.
pub const BYTES_PER_TOKEN: usize = 4;

/// How a member reads long texts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FirstWindow {
    /// What is read first of a text that is over twice as long.
    pub bytes: usize,
    /// From this lead of the best logit over the next, that answer stands.
    pub lead: f32,
}

impl FirstWindow {
    /// Whether a part of the row is read first.
    pub fn applies_to(self, row: &Row) -> bool {
        row.text.len() / 2 > self.bytes
    }

    /// What is read first.
    pub fn part(self, row: &Row) -> Row {
        match self.applies_to(row) {
            true => row.with_text(markup::ends(&row.text, self.bytes).into_owned()),
            false => row.clone(),
        }
    }

    /// The tokens of the first reading, if a row with these `counts` had a second.
    pub fn wasted(self, row: &Row, counts: TokenCount) -> Option<u64> {
        let first = u64::from(counts.all) * self.bytes as u64 / row.text.len().max(1) as u64;
        (self.applies_to(row) && 2 * counts.read() > 3 * first).then_some(first)
    }

    /// What `read` makes of each row's part, or else of the whole.
    pub fn read(self, rows: &[Row], read: impl Fn(&[Row]) -> Result<Reading>) -> Result<Reading> {
        let parts = Vec::from_iter(rows.iter().map(|row| self.part(row)));
        let (mut found, mut unsure) = (read(&parts)?, Vec::new());
        for (at, row) in rows.iter().enumerate().filter(|(_, row)| self.applies_to(row)) {
            let scale = row.bytes() as f64 / parts[at].bytes() as f64;
            found.tokens[at] = of_whole(found.tokens[at], scale);
            unsure.extend((lead(found.logits.row(at)) < self.lead).then_some(at));
        }
        let again = read(&Vec::from_iter(unsure.iter().map(|&at| rows[at].clone())))?;
        for ((at, logits), tokens) in unsure.into_iter().zip(again.logits.rows()).zip(again.tokens)
        {
            found.logits.row_mut(at).copy_from_slice(logits);
            found.tokens[at] = tokens;
        }
        Ok(found)
    }
}

/// The counts of a text that is `scale` times as long as the part that was counted.
pub fn of_whole(part: TokenCount, scale: f64) -> TokenCount {
    let [all, unknown] = [part.all, part.unknown].map(|count| (f64::from(count) * scale).ceil());
    let cut = part.cut.saturating_add(all as u32 - part.all);
    TokenCount { all: all as u32, unknown: unknown as u32, cut }
}

#[cfg(test)]
mod tests {
    use textassay_core::Matrix;

    use super::*;

    #[test]
    fn only_a_long_text_whose_ends_leave_doubt_is_read_whole() {
        let count = |row: &Row, mark| row.text.matches(mark).count() as f32;
        let read = |rows: &[Row]| {
            let logits = rows.iter().map(|row| [count(row, '-'), count(row, '+')]);
            let tokens = |row: &Row| TokenCount { all: row.bytes() as u32, ..Default::default() };
            Ok(Reading {
                logits: Matrix::of_rows(2, logits),
                tokens: rows.iter().map(tokens).collect(),
            })
        };
        let long = |end: &str| format!("{0}---{0}{end}", "x".repeat(50));
        let rows = [long("++"), long("+"), "x---xxxxxxxxxx+".to_owned()].map(Row::new);
        let window = FirstWindow { bytes: 12, lead: 2.0 };
        let found = window.read(&rows, read).unwrap();
        assert_eq!(found.logits.values(), [0.0, 2.0, 3.0, 1.0, 3.0, 1.0]);
        assert_eq!(Vec::from_iter(found.tokens.iter().map(|it| it.read())), [12, 104, 15]);
        let wasted = [0, 1, 2].map(|at| window.wasted(&rows[at], found.tokens[at]));
        assert_eq!(wasted, [None, Some(12), None]);
    }
}
