//! Numbers as people write them in a cell.

use textassay_core::{ErrorContext, Result, bail};

/// Whether a trimmed cell is empty, or says that it has no value.
pub fn is_missing(cell: &str) -> bool {
    ["", "-", "#n/a", "na", "n/a", "nan", "nat", "null", "none"]
        .iter()
        .any(|none| cell.eq_ignore_ascii_case(none))
}

/// The number in a cell, or `None` if it is empty or says that it has none.
pub fn number(cell: &str) -> Result<Option<f64>> {
    let text = cell.trim();
    if is_missing(text) {
        return Ok(None);
    }
    if let Some((whole, part)) = text.split_once(',')
        && part.len() == 3
        && matches!(whole.trim_start_matches('-').parse::<u32>(), Ok(1..1000))
    {
        bail!(
            "the comma in `{text}` could mark thousands or decimals; write the numbers with a point and no grouping"
        );
    }
    let shown = || text.chars().take(60).collect::<String>();
    text.replacen(',', ".", 1)
        .parse()
        .ok()
        .map(Some)
        .with_context(|| format!("`{}` is not a number", shown()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_read_as_people_write_it_or_refused() {
        for (cell, expected) in [
            ("-2e3", Some(-2000.0)),
            (" 12,5 ", Some(12.5)),
            ("0,125", Some(0.125)),
            ("NA", None),
            ("#N/A", None),
            ("-", None),
            ("", None),
        ] {
            assert_eq!(number(cell).unwrap(), expected);
        }
        for cell in ["1,250", "1,250,000", "1.250,5", "12 kg"] {
            assert!(number(cell).is_err(), "{cell}");
        }
    }
}
