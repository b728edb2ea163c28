//! One JSON object, with its values as they were spelled.

use std::borrow::Cow;
use std::fmt;

use serde_core::de::{self, Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::MAX_COLUMNS;
use crate::record::Cell;

/// Keys and values in their order, repeats included.
#[derive(Default)]
pub(super) struct Object(pub Vec<String>, pub Vec<Cell>);

impl Object {
    /// Takes what Python writes for a float that JSON has no number for, as Parquet's are taken.
    pub fn parse(text: &str) -> serde_json::Result<Self> {
        const STAND_INS: [(&str, &str); 3] =
            [("NaN", "null"), ("-Infinity", "\"-inf\""), ("Infinity", "\"inf\"")];
        serde_json::from_str(text).or_else(|error| {
            let (mut mended, mut rest, mut strings) = (String::new(), text, Strings::default());
            while let Some(next) = rest.chars().next() {
                let is_quoted = strings.cover(rest.as_bytes()[0]);
                let found = STAND_INS.iter().find(|(word, _)| !is_quoted && rest.starts_with(word));
                let same = &rest[..next.len_utf8()];
                let (word, stand_in) = found.copied().unwrap_or((same, same));
                mended.push_str(stand_in);
                rest = &rest[word.len()..];
            }
            serde_json::from_str(&mended).map_err(|_| error)
        })
    }
}

/// Follows JSON byte by byte, in and out of its strings.
#[derive(Default)]
pub(super) struct Strings {
    is_open: bool,
    is_escaped: bool,
}

impl Strings {
    /// Whether a string is open after this byte.
    pub fn cover(&mut self, byte: u8) -> bool {
        match byte {
            _ if self.is_escaped => self.is_escaped = false,
            b'\\' => self.is_escaped = self.is_open,
            b'"' => self.is_open = !self.is_open,
            _ => {}
        }
        self.is_open
    }
}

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
            // A line can only break outside strings, where spacing means nothing.
            let lines = value.get().split(['\r', '\n']);
            self.1.push(Cell::Json(lines.map(str::trim_ascii).collect()));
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
