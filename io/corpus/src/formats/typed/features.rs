//! What Hugging Face's `datasets` notes of a column: above all, the names of numbered classes.

use std::collections::HashMap;

use anyhow::{Context, Result};
use arrow_schema::{DataType, Schema};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::record::Cell;

/// The key of those notes in a schema's metadata.
pub const FEATURES_KEY: &str = "huggingface";

/// The note on one column.
#[derive(Clone, Default, PartialEq)]
pub struct Feature {
    note: Value,
    /// Where its cells have a `ClassLabel`, if anywhere.
    pub classes: Option<Classes>,
}

/// The numbered classes in a value.
#[derive(Clone, PartialEq)]
pub enum Classes {
    /// It is one, and this is the name that each number stands for.
    Named(Vec<String>),
    /// They are in the items of a list.
    Items(Box<Classes>),
    /// They are in some of the fields of a struct.
    Fields(Vec<(String, Option<Classes>)>),
}

impl Feature {
    /// One for each column.
    pub fn all(schema: &Schema) -> Vec<Self> {
        let notes =
            schema.metadata.get(FEATURES_KEY).and_then(|notes| serde_json::from_str(notes).ok());
        let notes: Value = notes.unwrap_or_default();
        let feature = |field: &arrow_schema::FieldRef| {
            let note = &notes["info"]["features"][field.name()];
            Self { note: note.clone(), classes: Classes::of(note, field.data_type()) }
        };
        schema.fields().iter().map(feature).collect()
    }

    /// The cell with names in place of the classes' numbers. A negative number is no label.
    pub fn named(&self, cell: Cell) -> Result<Cell> {
        let (Some(classes), Cell::Json(spelling)) = (&self.classes, &cell) else { return Ok(cell) };
        let named = classes.named(spelling)?;
        Ok(serde_json::from_str(&named).map_or(Cell::Json(named), Cell::Text))
    }
}

impl Classes {
    fn of(note: &Value, data_type: &DataType) -> Option<Self> {
        // A list's items are under `feature`, or in older files the one entry of an array. Those
        // files also note a struct of lists as a list of structs.
        let item = note.get("feature").filter(|_| note["_type"].is_string());
        let note = item.or(note.get(0)).unwrap_or(note);
        match data_type {
            DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
                Some(Self::Items(Self::of(note, item.data_type())?.into()))
            }
            DataType::Struct(fields) => {
                let of = |it: &arrow_schema::FieldRef| {
                    (it.name().clone(), Self::of(&note[it.name()], it.data_type()))
                };
                let fields = Vec::from_iter(fields.iter().map(of));
                fields.iter().any(|it| it.1.is_some()).then_some(Self::Fields(fields))
            }
            // The note outlives a tool that has put the names themselves in the column.
            _ if note["_type"] == "ClassLabel" && data_type.is_numeric() => {
                serde_json::from_value(note["names"].clone()).ok().map(Self::Named)
            }
            _ => None,
        }
    }

    /// The same JSON with the names in it. All else keeps its spelling.
    fn named(&self, json: &str) -> Result<String> {
        Ok(match self {
            _ if json == "null" => json.to_owned(),
            Self::Named(names) => match json.parse::<f64>()? {
                ..0.0 => "null".to_owned(),
                at => {
                    let name = names.get(at as usize).filter(|_| at.fract() == 0.0);
                    let unnamed =
                        || format!("it has the class {json}, and names only {}", names.len());
                    json!(name.with_context(unnamed)?).to_string()
                }
            },
            Self::Items(classes) => {
                let items: Vec<&RawValue> = serde_json::from_str(json)?;
                let named = items.iter().map(|item| classes.named(item.get()));
                format!("[{}]", named.collect::<Result<Vec<_>>>()?.join(","))
            }
            Self::Fields(fields) => {
                let (values, mut named): (HashMap<String, &RawValue>, _) =
                    (serde_json::from_str(json)?, Vec::new());
                for (key, classes) in fields {
                    let Some(value) = values.get(key).map(|value| value.get()) else { continue };
                    let value =
                        classes.as_ref().map_or(Ok(value.to_owned()), |it| it.named(value))?;
                    named.push(format!("{}:{value}", json!(key)));
                }
                format!("{{{}}}", named.join(","))
            }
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
