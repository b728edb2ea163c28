//! A column, or a field within its cells, and the text that it holds.

use std::borrow::Cow;

use anyhow::{Result, bail};
use serde_json::Value;

use crate::python::json_or_python;
use crate::record::Cell;
use crate::{Corpus, Record};

/// A column, or a field that is nested in one.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Field {
    /// The column's position.
    pub column: usize,
    /// The steps into its cells.
    pub(crate) path: Vec<String>,
}

impl From<usize> for Field {
    fn from(column: usize) -> Self {
        Self { column, path: Vec::new() }
    }
}

impl Field {
    /// A column's own name comes first, since it may have dots too.
    pub(crate) fn find(corpus: &Corpus, name: &str) -> Result<Self> {
        let error = match corpus.column(name) {
            Ok(column) => return Ok(column.into()),
            Err(error) => error,
        };
        let split = |(dot, _)| Some((corpus.column(&name[..dot]).ok()?, &name[dot + 1..]));
        let Some((column, path)) = name.rmatch_indices('.').find_map(split) else {
            return Err(error);
        };
        let field = Self { column, path: path.split('.').map(str::to_owned).collect() };
        for record in corpus.records()? {
            if field.value(&record?).is_some() {
                return Ok(field);
            }
        }
        bail!("no row of {} has `{path}` in its `{}`", corpus.name(), corpus.columns()[column])
    }

    fn value(&self, record: &Record) -> Option<Value> {
        let whole = json_or_python(&record.cell(self.column))?;
        self.path.iter().try_fold(whole, |value, name| step(value, name))
    }

    /// The row as if the field were its column, so that its cells can be read as any other's.
    pub fn lifted<'a>(&self, record: &'a Record) -> Cow<'a, Record> {
        if self.path.is_empty() {
            return Cow::Borrowed(record);
        }
        let cell = Cell::Json(self.value(record).unwrap_or_default().to_string());
        Cow::Owned(record.with_only(self.column, cell))
    }

    /// What a model reads. The turns of a chat, and the strings of a list, are joined by line breaks.
    pub(crate) fn text<'a>(&self, record: &'a Record) -> Cow<'a, str> {
        let cell = record.cell(self.column);
        // A chat or a list that was saved to a CSV is JSON or Python as text.
        let is_list = ["[{", "['", "[\""].iter().any(|start| cell.starts_with(start));
        let is_nested = !self.path.is_empty() || record.is_array(self.column) || is_list;
        match is_nested.then(|| self.value(record)).flatten() {
            Some(value) => prose(&value).map_or_else(
                || if self.path.is_empty() { cell } else { value.to_string().into() },
                Cow::Owned,
            ),
            None if self.path.is_empty() => cell,
            None => "".into(),
        }
    }
}

/// A key of an object; or in a list a position, the turns of a role, or that key of every item.
fn step(value: Value, name: &str) -> Option<Value> {
    let is_named = |other: &str| other.eq_ignore_ascii_case(name);
    match value {
        Value::Object(mut object) => {
            object.remove(name).or_else(|| Some(object.into_iter().find(|it| is_named(&it.0))?.1))
        }
        Value::Array(items) => {
            if let Ok(at) = name.parse::<isize>() {
                let at = if at < 0 { items.len().checked_add_signed(at)? } else { at as usize };
                return items.into_iter().nth(at);
            }
            let pick = |item: Value| {
                if role(&item).is_some_and(is_named) { Some(item) } else { step(item, name) }
            };
            let found = Vec::from_iter(items.into_iter().filter_map(pick));
            (!found.is_empty()).then_some(found.into())
        }
        _ => None,
    }
}

/// Whether this JSON is a list of turns.
pub(crate) fn is_chat(json: &str) -> bool {
    let list = serde_json::from_str::<Value>(json).unwrap_or_default();
    role(&list[0]).is_some() && prose(&list).is_some()
}

/// Who speaks, in OpenAI's form or in ShareGPT's.
fn role(turn: &Value) -> Option<&str> {
    turn.get("role").or(turn.get("from"))?.as_str()
}

/// The text of a string, a turn or a list of those; `None` for any other value.
fn prose(value: &Value) -> Option<String> {
    match value {
        Value::Null => Some(String::new()),
        Value::String(text) => Some(text.clone()),
        Value::Array(items) => {
            let mut texts = items.iter().map(prose).collect::<Option<Vec<_>>>()?;
            texts.retain(|text| !text.is_empty());
            Some(texts.join("\n"))
        }
        turn if role(turn).is_some() => {
            let said = ["content", "value", "text", "parts"].iter().find_map(|key| turn.get(key));
            // A turn may say nothing or only call a tool, and a part of its content may be an image.
            let is_silent = turn.as_object()?.len() == 1
                || ["tool_calls", "function_call"].iter().any(|key| turn.get(key).is_some());
            said.map_or(is_silent.then(String::new), prose)
        }
        Value::Object(part)
            if part.contains_key("text") && (part.len() == 1 || part.contains_key("type")) =>
        {
            prose(&part["text"])
        }
        part if part["type"]
            .as_str()
            .is_some_and(|kind| ["image", "audio", "tool"].iter().any(|it| kind.contains(it))) =>
        {
            Some(String::new())
        }
        _ => None,
    }
}
