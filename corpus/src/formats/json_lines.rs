//! JSON Lines: one object a line. Values are kept as they were spelled.

use std::borrow::Cow;
use std::fmt;

use anyhow::{Result, anyhow};
use serde_core::de::{self, Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{Encoder, Format, Input, Row, Rows};
use crate::MAX_COLUMNS;
use crate::columns::excerpt;
use crate::lines::TextFile;
use crate::record::{Cell, Position};

/// Whether a file's first line is an object, or the start of an array of objects or strings.
pub(super) fn is_json(line: &str) -> bool {
    match line.trim().strip_prefix('[').map(str::trim_start) {
        Some(rest) => rest.is_empty() || rest.starts_with("{\"") || rest == "{",
        None => line.trim() == "{" || line.trim_start().starts_with("{\"") || parse(line).is_ok(),
    }
}

pub(super) struct JsonLines(pub TextFile);

impl Input for JsonLines {
    fn format(&self) -> Format {
        Format::JsonLines
    }

    fn describe(&self) -> String {
        self.0.describe("JSON Lines", &[])
    }

    fn headings(&self) -> &[String] {
        &[]
    }

    fn rows(&self) -> Result<Rows> {
        let name = self.0.source.name.clone();
        Ok(Box::new(self.0.lines()?.filled().map(move |line| {
            let (number, line) = line?;
            let Object(keys, cells) = parse(&line).map_err(|error| {
                let cause = error.to_string().replace(" at line 1 column ", " at byte ");
                anyhow!(
                    "{name}, line {number}: {cause} in {}; each line must be one JSON object \
                     (mend the line, or check --format and --skip)",
                    excerpt(&line)
                )
            })?;
            Ok(Row { position: Position::Line(number), keys: Some(keys), cells })
        })))
    }
}

fn parse(line: &str) -> serde_json::Result<Object> {
    // Files that were joined end to end have byte-order marks between them.
    serde_json::from_str(line.trim_start_matches('\u{feff}'))
}

/// Keys and values in their order, repeats included.
#[derive(Default)]
struct Object(Vec<String>, Vec<Cell>);

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Object {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry::<String, &RawValue>()? {
            if self.0.len() == MAX_COLUMNS {
                return Err(de::Error::custom(format!("more than {MAX_COLUMNS} columns")));
            }
            self.0.push(key);
            self.1.push(Cell::Json(value.get().to_owned()));
        }
        Ok(self)
    }
}

/// A string's content, nothing for null, and the spelling of any other value.
pub(crate) fn text_of(spelling: &str) -> Cow<'_, str> {
    match spelling.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(plain) if !plain.contains('\\') => plain.into(),
        Some(escaped) => serde_json::Deserializer::from_str(spelling)
            .deserialize_bytes(LossyString)
            .map_or(escaped.into(), Cow::Owned),
        None if spelling == "null" => "".into(),
        None => spelling.into(),
    }
}

/// Reads a string as bytes, because one that was cut inside an emoji is JSON but not Unicode.
struct LossyString;

impl Visitor<'_> for LossyString {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }
}

pub(super) struct Writer {
    /// Each column's name as a JSON string.
    keys: Vec<String>,
}

impl Writer {
    pub fn new(names: &[String]) -> Self {
        Self { keys: names.iter().map(|name| spell(name)).collect() }
    }
}

impl Encoder for Writer {
    fn row(&mut self, cells: &[(usize, &Cell)], out: &mut String) {
        out.push('{');
        for (at, (column, cell)) in cells.iter().enumerate() {
            out.extend([if at == 0 { "" } else { "," }, &self.keys[*column], ":"]);
            match cell {
                // Outside strings a carriage return is only spacing, and might end the line.
                Cell::Json(spelling) => out.extend(spelling.split('\r')),
                Cell::Delimited(text) | Cell::Text(text) => out.push_str(&spell(text)),
                Cell::List(names) => out.push_str(&serde_json::Value::from(&**names).to_string()),
            }
        }
        out.push_str("}\n");
    }
}

fn spell(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
