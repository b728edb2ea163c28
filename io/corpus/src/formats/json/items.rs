//! Cutting a JSON array into its items without holding it. Only brackets and quote marks are
//! followed here: whoever takes an item parses it.

use anyhow::{Result, bail, ensure};

use super::object::Strings;
use crate::lines::Lines;
use crate::{MAX_RECORD_BYTES, too_long};

/// Yields the first line and the text of each item.
pub(super) struct Items {
    lines: Lines,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    BeforeArray,
    AfterItem,
    AfterArray,
    /// The items follow one another, with no brackets or commas.
    Loose,
}

impl Items {
    pub fn new(lines: Lines, in_array: bool) -> Self {
        Self { lines, state: if in_array { State::BeforeArray } else { State::Loose } }
    }

    fn read(&mut self) -> Result<Option<(usize, String)>> {
        match (self.state, self.next_mark()?) {
            (State::Loose | State::AfterArray, None) => return Ok(None),
            (State::Loose, Some(_)) => return self.item().map(Some),
            (State::BeforeArray, Some('[')) | (State::AfterItem, Some(',')) => {
                self.lines.consume(1)
            }
            (State::AfterItem, Some(']')) => {}
            (State::AfterArray, Some(_)) => {
                bail!("{}: text follows the array; keep one array in a file", self.place())
            }
            (_, Some(_)) => bail!("{}: expected `,` or `]`; fix the JSON", self.place()),
            (_, None) => bail!("{}: the array is never closed; is it cut short?", self.place()),
        }
        self.state = State::AfterItem;
        match self.next_mark()? {
            Some(']') => {
                self.lines.consume(1);
                self.state = State::AfterArray;
                self.read()
            }
            Some(_) => self.item().map(Some),
            None => self.read(),
        }
    }

    fn place(&self) -> String {
        format!("{}, line {}", self.lines.name, self.lines.number + 1)
    }

    /// Passes over spacing, and shows the character after it.
    fn next_mark(&mut self) -> Result<Option<char>> {
        while let Some(text) = self.lines.peek()? {
            let rest = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
            let (passed, mark) = (text.len() - rest.len(), rest.chars().next());
            self.lines.consume(passed);
            if mark.is_some() {
                return Ok(mark);
            }
        }
        Ok(None)
    }

    /// Reads to the end of an object or a string, or of the file.
    fn item(&mut self) -> Result<(usize, String)> {
        let (name, line) = (self.lines.name.clone(), self.lines.number + 1);
        let (mut item, mut depth, mut strings) = (String::new(), 0_i64, Strings::default());
        while let Some(text) = self.lines.peek()? {
            let end = text.bytes().position(|byte| {
                if strings.cover(byte) {
                    return false;
                }
                depth +=
                    i64::from(matches!(byte, b'{' | b'[')) - i64::from(matches!(byte, b'}' | b']'));
                depth <= 0 && matches!(byte, b'"' | b'}' | b']' | b',')
            });
            let len = end.map_or(text.len(), |end| end + 1);
            ensure!(item.len() + len <= MAX_RECORD_BYTES, "{name}, line {line}: {}", too_long());
            item.push_str(&text[..len]);
            self.lines.consume(len);
            if end.is_some() {
                break;
            }
        }
        Ok((line, item))
    }
}

impl Iterator for Items {
    type Item = Result<(usize, String)>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}
