//! JSON Lines, and JSON arrays. Values are kept as they were spelled.

mod items;
mod object;
mod writer;

use anyhow::{Result, anyhow, bail};
use serde_core::de::IgnoredAny;

use items::Items;
use object::Object;
pub(crate) use object::text_of;
pub(super) use writer::Writer;

use super::{Format, Input, RawRow, RawRows};
use crate::columns::excerpt;
use crate::lines::TextFile;
use crate::record::{Cell, Position};

/// Whether a file starts with an object or an array of objects; or, if its name says nothing
/// against it, with an array of strings.
pub(crate) fn is_json(start: &str, unnamed: bool) -> bool {
    let is_object = |text: &str| {
        let Some(rest) = text.strip_prefix('{') else { return false };
        rest.trim_start().starts_with('"') || matches!(rest.lines().next(), Some("}" | "},"))
    };
    match start.strip_prefix('[').map(str::trim_start) {
        Some(rest) => is_object(rest) || (unnamed && rest.starts_with('"')),
        None => is_object(start),
    }
}

pub(super) fn open(file: TextFile, start: &str, named: Option<Format>) -> Result<Box<dyn Input>> {
    if start.starts_with('[') {
        return Ok(Box::new(Json { file, shape: Shape::Array }));
    }
    let first = file.first_line()?.unwrap_or_default().1;
    let is_open = serde_json::from_str::<IgnoredAny>(&first).is_err_and(|error| error.is_eof());
    let is_indented = first.trim() == "{" || (is_open && named == Some(Format::Json));
    let json = Json { file, shape: if is_indented { Shape::Indented } else { Shape::Lines } };
    if named != Some(Format::JsonLines) {
        json.refuse_a_wrapper()?;
    }
    Ok(Box::new(json))
}

struct Json {
    file: TextFile,
    shape: Shape,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Lines,
    /// Objects of several lines each, one after another, as `jq` prints them.
    Indented,
    Array,
}

impl Json {
    /// Fails if the file is one object with the rows somewhere inside it.
    fn refuse_a_wrapper(&self) -> Result<()> {
        let rows = self.rows()?.take(2).collect::<Result<Vec<_>>>()?;
        let [RawRow { keys: Some(keys), cells, .. }] = &rows[..] else { return Ok(()) };
        let values = cells.iter().map(|cell| if let Cell::Json(value) = cell { value } else { "" });
        let holds_rows = |value: &str| value.starts_with('[') && is_json(value, false);
        let is_text = |(key, value): (&String, &str)| {
            (key.eq_ignore_ascii_case("text") && value.starts_with('"'))
                || (key == "messages" || key == "conversations") && crate::field::is_chat(value)
        };
        if keys.iter().zip(values.clone()).any(is_text) {
            return Ok(());
        }
        let advice = match values.clone().position(holds_rows) {
            Some(at) => format!("take them out of the key {} with jq", excerpt(&keys[at])),
            None if !keys.is_empty() && values.clone().all(|v| v.starts_with(['[', '{'])) => {
                "write it with orient=\"records\" in pandas".to_owned()
            }
            None => return Ok(()),
        };
        bail!(
            "{} is one JSON object and not an array of rows; {advice}, or pass `format=jsonl` if \
             it is one row",
            self.file.source.name
        )
    }
}

impl Input for Json {
    fn format(&self) -> Format {
        if self.shape == Shape::Array { Format::Json } else { Format::JsonLines }
    }

    fn describe(&self) -> String {
        let name = match self.shape {
            Shape::Lines => "JSON Lines",
            Shape::Indented => "JSON objects",
            Shape::Array => "JSON array",
        };
        self.file.describe(name, &[])
    }

    fn headings(&self) -> &[String] {
        &[]
    }

    fn rows(&self) -> Result<RawRows> {
        let (name, lines) = (self.file.source.name.clone(), self.file.lines()?);
        if self.shape == Shape::Lines {
            let parse = move |(number, line): (usize, String)| row_of_line(&name, number, &line);
            return Ok(Box::new(lines.filled().map(move |line| line.and_then(&parse))));
        }
        Ok(Box::new(Items::new(lines, self.shape == Shape::Array).map(move |item| {
            let (line, item) = item?;
            let object = if item.starts_with('"') {
                let text =
                    |_: IgnoredAny| Object(vec!["text".into()], vec![Cell::Json(item.clone())]);
                serde_json::from_str(&item).map(text)
            } else {
                Object::parse(&item)
            };
            object.map(|object| row(line, object)).map_err(|error| {
                let cause = error.to_string();
                anyhow!(
                    "{name}, line {}: {} in {}; each item must be a JSON object or a string",
                    line + error.line().saturating_sub(1),
                    cause.rsplit_once(" at line ").map_or(&*cause, |parts| parts.0),
                    excerpt(&item)
                )
            })
        })))
    }
}

/// The row in a line of JSON Lines.
pub(crate) fn row_of_line(name: &str, number: usize, line: &str) -> Result<RawRow> {
    // Files that were joined end to end have byte-order marks between them.
    let object = Object::parse(line.trim_start_matches('\u{feff}')).map_err(|error| {
        let cause = error.to_string().replace(" at line 1 column ", " at byte ");
        anyhow!(
            "{name}, line {number}: {cause} in {}; each line must be one JSON object (fix the \
             line, or check `format=` and `skip=`)",
            excerpt(line)
        )
    })?;
    Ok(row(number, object))
}

fn row(line: usize, Object(keys, cells): Object) -> RawRow {
    RawRow { keys: Some(keys), ..RawRow::new(Position::Line(line), cells) }
}
