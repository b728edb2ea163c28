//! Plain text: one row a line.

use anyhow::Result;

use super::{Format, Input, RawRow, RawRows};
use crate::lines::TextFile;
use crate::record::{Cell, Position};

pub(super) struct Text {
    file: TextFile,
    headings: [String; 1],
    /// Blank lines are rows, so that the output lines up with the input, but not after this one.
    last_line: usize,
}

impl Text {
    pub fn open(mut file: TextFile, has_header: bool) -> Result<Self> {
        if has_header && let Some((line, _)) = file.first_line()? {
            file.skip = line;
        }
        let last_line = file.lines()?.filled().try_fold(0, |_, line| line.map(|line| line.0))?;
        Ok(Self { file, headings: ["text".to_owned()], last_line })
    }
}

impl Input for Text {
    fn format(&self) -> Format {
        Format::Text
    }

    fn describe(&self) -> String {
        self.file.describe("plain text", &[])
    }

    fn headings(&self) -> &[String] {
        &self.headings
    }

    fn needs_mark(&self) -> bool {
        self.file.needs_mark
    }

    fn rows(&self) -> Result<RawRows> {
        let lines = self.file.lines()?.take(self.last_line.saturating_sub(self.file.skip));
        Ok(Box::new(lines.map(|line| {
            let (number, text) = line?;
            Ok(RawRow::new(Position::Line(number), vec![Cell::Text(text)]))
        })))
    }
}
