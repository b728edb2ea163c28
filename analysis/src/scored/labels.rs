//! Labels as people and spreadsheets write them. None is ever matched by its position.

use textassay_core::{Classes, Result, ensure};
use textassay_corpus::Record;

/// The class that a cell means. Letter case and outer spaces do not count, nor does how a number is
/// spelt (`1`, `1.0`, `01`), nor the apostrophe that keeps `-1` as text in a CSV.
pub fn class_of(classes: &Classes, cell: &str) -> Result<usize> {
    let bare = cell.trim().strip_prefix('\'').unwrap_or(cell);
    let found = classes.find(cell).or_else(|| classes.find(bare));
    found.or_else(|| by_value(classes, bare)).map_or_else(|| classes.require(cell), Ok)
}

/// The classes that a cell lists, in rising order: see [`Record::list`]. An empty cell lists none.
pub fn classes_of(classes: &Classes, record: &Record, column: usize) -> Result<Vec<usize>> {
    // A class's own name may hold a separator.
    if let Some(class) = classes.find(&record.cell(column)) {
        return Ok(vec![class]);
    }
    let names = record.list(column);
    let mut found: Vec<usize> =
        names.iter().map(|name| class_of(classes, name)).collect::<Result<_>>()?;
    found.sort_unstable();
    // With classes called 0 and 1, flags such as `[1, 0, 1]` would pass for names.
    if let Some(pair) = found.windows(2).find(|pair| pair[0] == pair[1]) {
        let name = &classes.names()[pair[0]];
        ensure!(name.parse::<f64>().is_err(), "`{name}` is listed twice; list the classes by name");
    }
    found.dedup();
    Ok(found)
}

/// The one class whose name, or whose alias in its shortest spelling, is the same number.
fn by_value(classes: &Classes, cell: &str) -> Option<usize> {
    let number = |text: &str| {
        let text = text.trim();
        // `1,0` is a decimal comma. `1,000` may be a thousand, and is left alone.
        let text = text.strip_suffix(",0").or_else(|| text.strip_suffix(",00")).unwrap_or(text);
        // Beyond this size, two different whole numbers can be one float.
        text.parse::<f64>().ok().filter(|number| number.abs() < 1e15)
    };
    let value = number(cell)?;
    let names = classes.names().iter().enumerate();
    let mut equal = names.filter(|(_, name)| number(name) == Some(value)).map(|(class, _)| class);
    match (equal.next(), equal.next()) {
        (None, _) => classes.find(&value.to_string()),
        (only, None) => only,
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scored::tests::with_csv;

    fn listed(classes: &Classes, cell: &str) -> Result<Vec<usize>> {
        with_csv(&format!("id,gold\n1,\"{}\"\n", cell.replace('"', "\"\"")), |corpus| {
            classes_of(classes, &corpus.records()?.next().unwrap()?, 1)
        })
    }

    fn classes(names: &[&str]) -> Classes {
        Classes::new(names.iter().map(|&name| name.to_owned()).collect()).unwrap()
    }

    #[test]
    fn numbers_match_by_value_and_never_by_position() {
        let mut polarity = classes(&["negative", "positive"]);
        assert!(class_of(&polarity, "1").is_err());
        polarity.add_alias("1", "positive").unwrap();
        for cell in [" Positive", "1", "1.0", "1,0", "+1", "'1"] {
            assert_eq!(class_of(&polarity, cell).unwrap(), 1, "{cell}");
        }
        let numbers = classes(&["2.0", "-1", "1.1", "1.10"]);
        let found =
            ["2", "'-1", "1.10", "1.100", "0", "2,000"].map(|cell| class_of(&numbers, cell).ok());
        assert_eq!(found, [Some(0), Some(1), Some(3), None, None, None]);
    }

    #[test]
    fn lists_are_read_however_they_are_written() {
        let moods = classes(&["joy", "fear, or worry", "anger"]);
        for cell in [
            r#"["anger", "joy"]"#,
            "['anger', 'joy']",
            "Anger; joy;",
            "joy|anger",
            "joy, anger, joy",
        ] {
            assert_eq!(listed(&moods, cell).unwrap(), [0, 2], "{cell}");
        }
        assert_eq!(listed(&moods, "fear, or worry").unwrap(), [1]);
        assert_eq!(listed(&moods, "fear, or worry; joy").unwrap(), [0, 1]);
        assert!(["", " ", "[]"].iter().all(|cell| listed(&moods, cell).unwrap().is_empty()));
        assert!(listed(&moods, "joy; grief").unwrap_err().to_string().contains("grief` is not"));
    }

    #[test]
    fn flags_are_not_taken_for_names() {
        let numbers = classes(&["0", "1", "2"]);
        assert_eq!(listed(&numbers, "[2, 0]").unwrap(), [0, 2]);
        assert_eq!(listed(&numbers, "1,0").unwrap(), [0, 1]);
        assert!(listed(&numbers, "[1, 0, 1]").is_err());
    }
}
