//! Text for a terminal.

/// `text` with its control characters spelt out, so that a corpus cannot steer the terminal.
pub fn printable(text: &str) -> String {
    let spelt = |c: char| {
        if c.is_control() && c != '\n' { c.escape_default().to_string() } else { c.to_string() }
    };
    text.chars().map(spelt).collect()
}

/// Indented lines in which the cells line up: the first column to the left, and the others to the
/// right if they are `numbers`.
pub fn table(rows: &[Vec<String>], numbers: bool) -> String {
    let widest =
        |column: usize| rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max();
    let widths: Vec<usize> = (0..).map_while(widest).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
            if numbers && column > 0 {
                format!("  {cell:>width$}")
            } else {
                format!("  {cell:<width$}")
            }
        });
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub fn decimal(value: f64) -> String {
    format!("{value:.3}")
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_line_up_and_escapes_are_spelt_out() {
        let rows = [vec!["é".to_owned(), "10".to_owned()], vec!["abc".to_owned(), "2".to_owned()]];
        assert_eq!(table(&rows, true), "  é    10\n  abc   2");
        assert_eq!(printable("a\u{1b}[2J\n"), "a\\u{1b}[2J\n");
    }
}
