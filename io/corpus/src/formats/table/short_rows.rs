//! Telling a row whose last cells were left out from one that a line break has split, or that lacks
//! a cell in its middle.

use super::header::{has_digit, is_number};

/// Watches the rows of a table, in order.
pub(super) struct ShortRows {
    /// For each column up to the last that has a name: whether it has held only numbers, once it has
    /// held anything.
    is_numeric: Vec<Option<bool>>,
    /// Whether every row has begun with an identifier or a date, which a piece of a text would not.
    is_keyed: bool,
    /// The number of cells in the row before.
    last: usize,
}

impl ShortRows {
    pub fn new(width: usize) -> Self {
        Self { is_numeric: vec![None; width], is_keyed: true, last: width }
    }

    /// Whether the next row is short for some other reason. Without its line end, it may be where
    /// the file was cut.
    pub fn is_broken(&mut self, cells: &[String], has_line_end: bool) -> bool {
        let (width, first) = (self.is_numeric.len(), cells[0].trim());
        self.is_keyed =
            self.is_keyed && (is_number(first) || has_digit(first) && !first.contains(' '));
        let last = std::mem::replace(&mut self.last, cells.len());
        let filled = cells.iter().map(|cell| cell.trim()).zip(&mut self.is_numeric);
        let mut filled = filled.filter(|(cell, _)| !["", "NA"].contains(cell));
        if cells.len() >= width {
            filled.for_each(|(cell, so_far)| {
                *so_far = Some(*so_far != Some(false) && is_number(cell))
            });
            return false;
        }
        // The two pieces of a row have one cell more than a whole one.
        let could_join = last < width && last + cells.len() <= width + 1;
        let has_sentence_comma = cells[1..].iter().any(|cell| cell.starts_with(' '));
        cells.len() == 1
            || has_sentence_comma
            || !has_line_end
            || (could_join && !self.is_keyed)
            || filled.any(|(cell, so_far)| *so_far == Some(true) && !is_number(cell))
    }
}
