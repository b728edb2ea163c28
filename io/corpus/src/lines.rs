//! An input as lines of text.

use std::io::Read;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

use crate::source::Source;
use crate::{MAX_RECORD_BYTES, too_long};

const CHUNK: usize = 64 << 10;

/// An input whose encoding and line ends are known.
#[derive(Clone)]
pub(crate) struct TextFile {
    pub source: Source,
    pub encoding: &'static Encoding,
    /// The lines at the top that are not read.
    pub skip: usize,
    /// Whether it has a byte-order mark, or is not in UTF-8.
    pub needs_mark: bool,
    /// Whether a bare carriage return ends a line, or is a stray character within one.
    return_ends_line: bool,
}

impl TextFile {
    pub fn open(source: Source, encoding: Option<&str>, skip: usize) -> Result<Self> {
        let head = source.head()?;
        let encoding = match encoding {
            Some(label) => named_encoding(label)?,
            None => guess_encoding(&source, &head)?,
        };
        let needs_mark = encoding != UTF_8 || Encoding::for_bom(&head).is_some();
        let mut file = Self { source, encoding, skip: 0, needs_mark, return_ends_line: false };
        let mut lines = file.lines()?;
        lines.fill()?;
        let head = lines.text.replace("\r\n", "\n");
        let (returns, feeds) = (head.matches('\r').count(), head.matches('\n').count());
        let return_is_first = head.matches(['\r', '\n']).next() == Some("\r");
        file.return_ends_line = returns > feeds || (return_is_first && returns > 1);
        Ok(Self { encoding: lines.decoder.encoding(), skip, ..file })
    }

    pub fn lines(&self) -> Result<Lines> {
        let mut lines = Lines {
            name: Arc::clone(&self.source.name),
            number: 0,
            bytes: self.source.bytes()?,
            decoder: self.encoding.new_decoder(),
            return_ends_line: self.return_ends_line,
            text: String::new(),
            at: 0,
            state: State::Reading,
        };
        while lines.number < self.skip && lines.append(&mut String::new())? {}
        Ok(lines)
    }

    /// The first line that is not blank.
    pub fn first_line(&self) -> Result<Option<(usize, String)>> {
        self.lines()?.filled().next().transpose()
    }

    /// The first characters that are not blank, however long their line is.
    pub fn start(&self) -> Result<String> {
        let (mut lines, mut start) = (self.lines()?, String::new());
        while start.len() < 1024 {
            let Some(text) = lines.peek()? else { break };
            start.push_str(if start.is_empty() { text.trim_start() } else { text });
            let len = text.len();
            lines.consume(len);
        }
        Ok(start)
    }

    /// The format's name, the encoding, the given details, and how many lines are skipped.
    pub fn describe(&self, format: &str, details: &[String]) -> String {
        let mut parts = vec![format.to_owned(), self.encoding.name().to_owned()];
        parts.extend_from_slice(details);
        match self.skip {
            0 => {}
            1 => parts.push("1 line skipped".to_owned()),
            lines => parts.push(format!("{lines} lines skipped")),
        }
        parts.join(", ")
    }
}

fn named_encoding(label: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes()).with_context(|| {
        format!("unknown encoding `{label}`; `encoding=` takes names like utf-8 or windows-1252")
    })
}

fn guess_encoding(source: &Source, head: &[u8]) -> Result<&'static Encoding> {
    if let Some((encoding, _)) = Encoding::for_bom(head) {
        return Ok(encoding);
    }
    // One stray NUL is a flaw in a text; more are UTF-16 with no mark, or no text at all.
    let nuls = head.iter().filter(|&&byte| byte == 0).count();
    ensure!(nuls < 2, "{} is not text; if it is, name its `encoding=`", source.name);

    // UTF-8 with a few bad bytes is still UTF-8: they are reported by line, where another
    // encoding would garble every accent in the file.
    let (mut decoder, mut text) = (UTF_8.new_decoder(), String::with_capacity(4 * CHUNK));
    let (mut beyond_ascii, mut bad) = (0, 0);
    each_chunk(source, |chunk| {
        text.clear();
        if decoder.decode_to_string(chunk, &mut text, chunk.is_empty()).2 {
            bad += text.matches(char::REPLACEMENT_CHARACTER).count();
        }
        beyond_ascii += text.bytes().filter(|&byte| byte >= 0xc0).count();
    })?;
    if 2 * bad <= beyond_ascii {
        return Ok(UTF_8);
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    each_chunk(source, |chunk| _ = detector.feed(chunk, chunk.is_empty()))?;
    // Without the hint a lone `£` reads as `Ł`; other scripts are still found with it.
    Ok(detector.guess(Some(b"uk"), Utf8Detection::Deny))
}

/// Visits a source's bytes, and then an empty chunk if it reaches their end. It stops within a line
/// that is longer than a record may be, so that its refusal need not wait for the rest.
fn each_chunk(source: &Source, mut visit: impl FnMut(&[u8])) -> Result<()> {
    let (mut bytes, mut chunk, mut line) = (source.bytes()?, vec![0; CHUNK], 0);
    loop {
        let read = bytes.read(&mut chunk).with_context(|| source.cannot_read())?;
        let chunk = &chunk[..read];
        visit(chunk);
        line = if chunk.contains(&b'\n') || chunk.contains(&b'\r') { 0 } else { line + read };
        if read == 0 || line > MAX_RECORD_BYTES {
            return Ok(());
        }
    }
}

/// A line without its line end.
pub(crate) fn content(line: &str) -> &str {
    line.trim_end_matches(['\r', '\n'])
}

/// Yields each line's number and content.
pub(crate) struct Lines {
    pub name: Arc<str>,
    /// The number of the last line read, from 1.
    pub number: usize,
    bytes: Box<dyn Read + Send>,
    decoder: Decoder,
    return_ends_line: bool,
    /// Decoded text, of which all before `at` has been handed out.
    text: String,
    at: usize,
    state: State,
}

/// What follows the text decoded so far.
#[derive(PartialEq)]
enum State {
    Reading,
    Malformed,
    Ended,
}

impl Lines {
    /// Adds the next line to a record, with its line end. False at the end of the input.
    pub fn append(&mut self, record: &mut String) -> Result<bool> {
        let start = record.len();
        while self.peek()?.is_some() {
            let rest = &self.text[self.at..];
            let end = if self.return_ends_line { rest.find(['\r', '\n']) } else { rest.find('\n') };
            let taken = end.map_or(rest.len(), |end| end + 1);
            if record.len() + taken > MAX_RECORD_BYTES {
                let (name, line) = (&self.name, self.number + 1);
                bail!("{name}, line {line}: {}; check the line ends and `format=`", too_long());
            }
            record.push_str(&rest[..taken]);
            self.at += taken;
            if self.at == self.text.len() {
                self.fill()?;
            }
            if end.is_some() && !(record.ends_with('\r') && self.text[self.at..].starts_with('\n'))
            {
                break;
            }
        }
        self.number += usize::from(record.len() > start);
        Ok(record.len() > start)
    }

    /// Some of the text that has not been handed out, unless the input has ended.
    pub fn peek(&mut self) -> Result<Option<&str>> {
        while self.at == self.text.len() {
            match self.state {
                State::Reading => self.fill()?,
                State::Ended => return Ok(None),
                State::Malformed => bail!(
                    "{}, line {}: not valid {}; fix the line, or name the file's `encoding=`",
                    self.name,
                    self.number + 1,
                    self.decoder.encoding().name()
                ),
            }
        }
        Ok(Some(&self.text[self.at..]))
    }

    /// Passes over the first bytes of what [`Self::peek`] gave.
    pub fn consume(&mut self, len: usize) {
        let end = if self.return_ends_line { b'\r' } else { b'\n' };
        self.number += self.text[self.at..][..len].bytes().filter(|&byte| byte == end).count();
        self.at += len;
    }

    /// The lines that are not blank.
    pub fn filled(self) -> impl Iterator<Item = Result<(usize, String)>> {
        self.filter(|line| !matches!(line, Ok((_, line)) if line.trim().is_empty()))
    }

    /// Replaces the text with the next chunk's.
    fn fill(&mut self) -> Result<()> {
        self.text.clear();
        self.at = 0;
        if self.state == State::Reading {
            let mut chunk = Vec::with_capacity(CHUNK);
            let read = self.bytes.by_ref().take(CHUNK as u64).read_to_end(&mut chunk);
            let last = read.with_context(|| format!("cannot read {}", self.name))? < CHUNK;
            // No encoding takes more than three bytes of UTF-8 for one of its own.
            self.text.reserve(4 * CHUNK);
            match self.decoder.decode_to_string_without_replacement(&chunk, &mut self.text, last).0
            {
                DecoderResult::InputEmpty if last => self.state = State::Ended,
                DecoderResult::InputEmpty => {}
                _ => self.state = State::Malformed,
            }
        }
        Ok(())
    }
}

impl Iterator for Lines {
    type Item = Result<(usize, String)>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut line = String::new();
        let found = self.append(&mut line);
        line.truncate(content(&line).len());
        found.map(|found| found.then_some((self.number, line))).transpose()
    }
}
