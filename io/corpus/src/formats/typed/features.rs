//! What Hugging Face's `datasets` notes of a column: above all, the names of numbered classes.

use anyhow::{Context, Result};
use arrow_schema::{DataType, Schema};
use serde_json::{Value, json};

use crate::record::Cell;

/// The key of those notes in a schema's metadata.
pub const FEATURES_KEY: &str = "huggingface";

/// The note on one column.
#[derive(Clone, Default, PartialEq)]
pub struct Feature {
    note: Value,
    /// If it is a `ClassLabel` or a list of them, the name that each number stands for.
    pub classes: Option<Vec<String>>,
}

impl Feature {
    /// One for each column.
    pub fn all(schema: &Schema) -> Vec<Self> {
        let notes =
            schema.metadata.get(FEATURES_KEY).and_then(|notes| serde_json::from_str(notes).ok());
        let notes: Value = notes.unwrap_or_default();
        let feature = |field: &arrow_schema::FieldRef| {
            let note = &notes["info"]["features"][field.name()];
            // A list's items are under `feature`, or in older files the one entry of an array.
            let item = note.get("feature").or(note.get(0)).unwrap_or(note);
            let numbers = match field.data_type() {
                DataType::List(item)
                | DataType::LargeList(item)
                | DataType::FixedSizeList(item, _) => item.data_type(),
                other => other,
            };
            // The note outlives a tool that has put the names themselves in the column.
            let is_numbered = item["_type"] == "ClassLabel" && numbers.is_numeric();
            let classes =
                serde_json::from_value(item["names"].clone()).ok().filter(|_| is_numbered);
            Self { note: note.clone(), classes }
        };
        schema.fields().iter().map(feature).collect()
    }

    /// The cell with names in place of the classes' numbers. A negative number is no label.
    pub fn named(&self, cell: Cell) -> Result<Cell> {
        let (Some(classes), Cell::Json(spelling)) = (&self.classes, &cell) else { return Ok(cell) };
        let name = |number: &Value| match number.as_f64().filter(|&number| number >= 0.0) {
            None => Ok(None),
            Some(at) => {
                let name = classes.get(at as usize).filter(|_| at.fract() == 0.0).map(Some);
                name.with_context(|| {
                    format!("it has the class {number}, and names only {}", classes.len())
                })
            }
        };
        Ok(match serde_json::from_str(spelling)? {
            Value::Array(numbers) => {
                let names = numbers.iter().filter_map(|number| name(number).transpose());
                Cell::Json(json!(names.collect::<Result<Vec<_>>>()?).to_string())
            }
            number => name(&number)?.map_or_else(Cell::null, |name| Cell::Text(name.clone())),
        })
    }
}

/// The notes for a file with these columns, unless none has one.
pub fn features_note<'a>(columns: impl Iterator<Item = (&'a str, &'a Feature)>) -> Option<String> {
    let noted = columns.filter(|(_, feature)| !feature.note.is_null());
    let features =
        serde_json::Map::from_iter(noted.map(|(name, it)| (name.into(), it.note.clone())));
    (!features.is_empty()).then(|| json!({ "info": { "features": features } }).to_string())
}
