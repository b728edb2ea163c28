//! The text format of GloVe, word2vec and fastText.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;

use rayon::prelude::*;
use textassay_core::{ErrorContext, Result, ensure};

use crate::Vectors;

/// The lines that are parsed or formatted at once.
const LINES: usize = 4096;

/// The most numbers in a vector, and the most bytes in a line.
const WIDEST: usize = 4096;
const LONGEST: usize = 32 * WIDEST;

const FORMAT: &str = "a line must be a word and its numbers, as in a GloVe, word2vec or fastText \
                      text file; unpack a compressed file, and convert a binary one";

/// The first `limit` words of a file, and their vectors one after another.
pub fn read(path: &Path, limit: usize) -> Result<(Vec<String>, Vec<f32>)> {
    let read = || parse(BufReader::with_capacity(1 << 16, File::open(path)?), limit);
    read().with_context(|| format!("cannot read the vectors in {}", path.display()))
}

fn parse(mut file: impl BufRead, limit: usize) -> Result<(Vec<String>, Vec<f32>)> {
    // word2vec cuts long words in the middle of a character.
    let text = |bytes| {
        String::from_utf8(bytes)
            .unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into())
    };
    let mut read_line = |number: usize| -> Result<Option<(usize, String)>> {
        let mut line = Vec::new();
        let length = (&mut file).take(LONGEST as u64).read_until(b'\n', &mut line)?;
        ensure!(length < LONGEST, "line {number} is too long: {FORMAT}");
        Ok((length > 0).then(|| (number, text(line))))
    };
    let lines = (1..).map_while(|number| read_line(number).transpose());
    let is_blank =
        |line: &Result<(usize, String)>| line.as_ref().is_ok_and(|l| l.1.trim().is_empty());
    let mut lines = lines.filter(|line| !is_blank(line));
    let first = lines.next().context("the file is empty")??;
    let fields: Vec<_> = first.1.trim_start_matches('\u{feff}').split_ascii_whitespace().collect();
    // word2vec and fastText start with the count of words and the width.
    let stated = match fields[..] {
        [count, width] => count.parse::<usize>().and(width.parse()).ok(),
        _ => None,
    };
    let width = stated.unwrap_or(fields.len().saturating_sub(1));
    ensure!(width > 0, "line {}: {FORMAT}", first.0);
    ensure!(width <= WIDEST, "line {}: a vector has at most {WIDEST} numbers", first.0);

    let mut lines =
        stated.is_none().then_some(Ok(first)).into_iter().chain(lines).take(limit).peekable();
    let (mut words, mut values) = (Vec::new(), Vec::new());
    while lines.peek().is_some() {
        let batch: Vec<_> = lines.by_ref().take(LINES).collect::<Result<_>>()?;
        let entries: Vec<_> = batch.par_iter().map(|(_, line)| entry(line, width)).collect();
        for ((number, _), entry) in batch.iter().zip(entries) {
            let fault = || format!("line {number} does not end in {width} numbers: {FORMAT}");
            let (word, vector) = entry.with_context(fault)?;
            words.push(word);
            values.extend(vector);
        }
    }
    Ok((words, values))
}

/// The numbers are taken from the end, since a few of GloVe's words hold spaces.
fn entry(line: &str, width: usize) -> Option<(String, Vec<f32>)> {
    let fields: Vec<_> = line.trim_start_matches('\u{feff}').split_ascii_whitespace().collect();
    let (word, numbers) = fields.split_at(fields.len().checked_sub(width).filter(|&at| at > 0)?);
    let number = |field: &&str| field.parse().ok().filter(|x: &f32| x.is_finite());
    // Such a line has too many numbers, or the first line had too few.
    if word[1..].last().and_then(number).is_some() {
        return None;
    }
    Some((word.join(" "), numbers.iter().map(number).collect::<Option<_>>()?))
}

impl Vectors {
    /// Writes word2vec's text format, with enough digits to read every number back exactly.
    pub fn write(&self, file: &mut impl Write) -> Result<()> {
        writeln!(file, "{} {}", self.words.len(), self.values.columns())?;
        let line = |at: usize| {
            let mut line = self.words[at].clone();
            for number in self.values.row(at) {
                write!(line, " {number}")?;
            }
            Ok(line + "\n")
        };
        for start in (0..self.words.len()).step_by(LINES) {
            let end = self.words.len().min(start + LINES);
            let lines: Vec<String> =
                (start..end).into_par_iter().map(line).collect::<Result<_>>()?;
            file.write_all(lines.concat().as_bytes())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_line_ends_and_spaces_in_words_are_understood() {
        let glove = "\u{feff}cat 1 0\n. . . 0.5 -1e-1\n\n7 3 4\n";
        let fast_text = "3 2\r\ncat 1 0 \r\n. . . 0.5 -1e-1 \r\n7 3 4";
        for file in [glove, fast_text] {
            let (words, values) = parse(file.as_bytes(), 9).unwrap();
            assert_eq!(words, ["cat", ". . .", "7"]);
            assert_eq!(values, [1.0, 0.0, 0.5, -0.1, 3.0, 4.0]);
            assert_eq!(parse(file.as_bytes(), 1).unwrap().0, ["cat"]);
        }
    }

    #[test]
    fn written_vectors_are_read_back_exactly() {
        let (vectors, mut file) = (crate::testing::random("w", LINES + 5, 3), Vec::new());
        vectors.write(&mut file).unwrap();
        assert!(file.starts_with(b"4101 3\nw0 "));
        let (words, values) = parse(&file[..], usize::MAX).unwrap();
        assert_eq!((words, &values[..]), (vectors.words, vectors.values.values()));
    }

    #[test]
    fn a_bad_line_is_named() {
        for file in [
            &b"cat 1 0\ndog 1\n"[..],
            b"cat 1 0\ndog 1 0 1",
            b"cat 1 0\ndog 1 NaN",
            b"1 2\ncat \x00\x00\x80\xbf",
        ] {
            let message = parse(file, 9).unwrap_err().to_string();
            assert!(message.starts_with("line 2 does not end in 2 numbers"), "{message}");
        }
        assert!(parse(BufReader::new(std::io::repeat(b'a')), 9).is_err());
        assert!(parse(format!("cat{}", " 1".repeat(WIDEST + 1)).as_bytes(), 9).is_err());
        assert!(parse(&b"\n"[..], 9).is_err() && parse(&b"cat\n"[..], 9).is_err());
    }
}
