//! The card on where labels go wrong.

use std::cmp::Reverse;

use super::kit::{Bar, Block, Page, thousands};
use crate::table::decimal;

/// A larger confusion matrix fits neither a page nor a terminal.
pub const MAX_CONFUSION: usize = 12;

/// Adds a card on the rows by true class and label or, without those, on the classes' `f1`.
pub fn add_mistakes(
    page: &mut Page,
    names: &[String],
    confusion: Option<&[Vec<usize>]>,
    f1: &[f64],
) {
    match confusion {
        Some(counts) if names.len() <= MAX_CONFUSION => page.card(
            "What was taken for what",
            "Rows by true class and label. Blue is right, and orange wrong.",
            Block::matrix("true", "label", names, counts),
        ),
        Some(counts) => {
            let cells = counts.iter().enumerate().flat_map(|(truth, row)| {
                row.iter().enumerate().map(move |(label, &rows)| (Reverse(rows), truth, label))
            });
            let mut wrong: Vec<_> =
                cells.filter(|&(rows, truth, label)| rows.0 > 0 && truth != label).collect();
            wrong.sort_unstable();
            let bar = |&(Reverse(rows), truth, label): &(_, usize, usize)| {
                Bar::new(
                    &format!("{} → {}", names[truth], names[label]),
                    rows as f64,
                    &thousands(rows),
                )
            };
            let bars = Block::bars(wrong.iter().take(MAX_CONFUSION).map(bar));
            page.card("The most common mistakes", "Rows by true class and label.", bars);
        }
        None => {
            let mut weakest: Vec<_> = names.iter().zip(f1).collect();
            weakest.sort_by(|a, b| a.1.total_cmp(b.1));
            let bar = |&(name, &f1): &(&String, &f64)| Bar::new(name, f1, &decimal(f1));
            let bars = Block::shares(weakest.iter().take(MAX_CONFUSION).map(bar));
            page.card("The weakest classes", "By F1, where 1 is perfect.", bars);
        }
    }
}
