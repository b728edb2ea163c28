//! Writing one object a line, alone or as the items of an array.

use std::io;

use anyhow::Result;

use crate::formats::{Encoder, Out, Slot};
use crate::record::Cell;

pub struct Writer {
    /// Each column's name as a JSON string, with its colon.
    keys: Vec<String>,
    is_array: bool,
    has_rows: bool,
}

impl Writer {
    pub fn new(names: &[String], is_array: bool) -> Self {
        Self { keys: names.iter().map(|name| key(name)).collect(), is_array, has_rows: false }
    }
}

fn key(name: &str) -> String {
    format!("{}:", serde_json::Value::from(name))
}

impl Encoder for Writer {
    fn row(&mut self, slots: &[Slot], out: &mut Out) -> Result<()> {
        if self.is_array {
            out.write_all(if self.has_rows { b",\n" } else { b"[\n" })?;
        }
        self.has_rows = true;
        out.write_all(b"{")?;
        for (at, Slot { column, cell, .. }) in slots.iter().enumerate() {
            out.write_all(if at == 0 { b"" } else { b"," })?;
            out.write_all(self.keys[*column].as_bytes())?;
            match cell {
                Cell::Json(spelling) | Cell::Float(spelling) => out.write_all(spelling.as_bytes()),
                Cell::List(names) => {
                    serde_json::to_writer(&mut *out, names).map_err(io::Error::from)
                }
                text => serde_json::to_writer(&mut *out, &*text.text()).map_err(io::Error::from),
            }?;
        }
        Ok(out.write_all(if self.is_array { b"}" } else { b"}\n" })?)
    }

    fn finish(&mut self, out: &mut Out) -> Result<()> {
        if self.is_array {
            out.write_all(if self.has_rows { b"\n]\n" } else { b"[]\n" })?;
        }
        Ok(())
    }

    fn add_column(&mut self, name: &str) -> Result<()> {
        self.keys.push(key(name));
        Ok(())
    }
}
