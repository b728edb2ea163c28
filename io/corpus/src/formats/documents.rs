//! Files that are each one text.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::{Format, Input, RawRow, RawRows, ReadOptions};
use crate::folder::Member;
use crate::lines::{TextFile, content};
use crate::record::{Cell, Position};

pub(crate) struct Documents {
    members: Arc<[Member]>,
    encoding: Option<String>,
    /// `label` is there only if some file is in a subfolder.
    headings: Vec<String>,
}

impl Documents {
    pub fn new(members: Vec<Member>, options: &ReadOptions) -> Self {
        let has_folders = members.iter().any(|(path, _)| path.components().count() > 1);
        let headings = ["path", "text", "label"][..2 + usize::from(has_folders)].iter();
        let headings = headings.map(|&name| name.to_owned()).collect();
        Self { members: members.into(), encoding: options.encoding.clone(), headings }
    }
}

/// With `/` between its parts on every system.
fn spelt(path: &Path) -> String {
    Vec::from_iter(path.iter().map(|part| part.to_string_lossy())).join("/")
}

impl Input for Documents {
    fn format(&self) -> Format {
        Format::JsonLines
    }

    fn describe(&self) -> String {
        "a row for each file".to_owned()
    }

    fn headings(&self) -> &[String] {
        &self.headings
    }

    fn rows(&self) -> Result<RawRows> {
        let (members, encoding, width) =
            (self.members.clone(), self.encoding.clone(), self.headings.len());
        Ok(Box::new((0..members.len()).map(move |at| {
            let (path, source) = &members[at];
            let mut lines = TextFile::open(source.clone(), encoding.as_deref(), 0)?.lines()?;
            let mut text = String::new();
            while lines.append(&mut text)? {}
            text.truncate(content(&text).len());
            let cells = [spelt(path), text, spelt(path.parent().unwrap_or(path))];
            Ok(RawRow::new(
                Position::Row(at + 1),
                cells.into_iter().take(width).map(Cell::Text).collect(),
            ))
        })))
    }
}
