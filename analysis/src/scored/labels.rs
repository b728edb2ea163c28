//! Labels as people and spreadsheets write them. None is ever matched by its position.

use textassay_core::{Classes, Result};
use textassay_corpus::Record;

/// The classes that a cell lists, in rising order: see [`Record::list`]. An empty cell lists none.
pub fn classes_of(classes: &Classes, record: &Record, column: usize) -> Result<Vec<usize>> {
    classes.read_list(&record.cell(column), &record.list(column))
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
