//! A corpus as numbers in a temporary file, so that it is parsed only once and never held in memory.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, Write};

use foldhash::fast::RandomState;
use textassay_core::{ErrorContext, Result};

/// A longer word, in bytes, is junk such as encoded data, and would have a great many n-grams.
const LONGEST_WORD: usize = 100;

const NO_ROOM: &str = "cannot write to the folder for temporary files";

/// The texts to train on. Words are numbered as they are first met.
pub struct Tokens {
    numbers: HashMap<Box<str>, u32, RandomState>,
    counts: Vec<u64>,
    /// For each text, its length and then its words.
    file: BufWriter<File>,
    texts: u64,
}

impl Tokens {
    /// No texts yet.
    pub fn new() -> Result<Self> {
        let file = BufWriter::with_capacity(1 << 16, tempfile::tempfile().context(NO_ROOM)?);
        Ok(Self { numbers: HashMap::default(), counts: Vec::new(), file, texts: 0 })
    }

    /// Adds a text. A word's context never reaches into another text.
    pub fn add<'a>(&mut self, words: impl Iterator<Item = &'a str>) -> Result<()> {
        let mut record = vec![0];
        for word in words.filter(|word| word.len() <= LONGEST_WORD) {
            let number = self.numbers.get(word).copied().unwrap_or_else(|| {
                let number = self.counts.len() as u32;
                self.numbers.insert(word.into(), number);
                self.counts.push(0);
                number
            });
            self.counts[number as usize] += 1;
            record.push(number);
        }
        record[0] = record.len() as u32 - 1;
        self.texts += 1;
        self.file.write_all(bytemuck::cast_slice(&record)).context(NO_ROOM)
    }

    /// The words in all texts, with repeats.
    pub fn total(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// Each word with its number and its count, the most frequent first.
    pub(super) fn by_frequency(&self) -> Vec<(Box<str>, u32, u64)> {
        let mut words = Vec::new();
        for (word, &number) in &self.numbers {
            words.push((word.clone(), number, self.counts[number as usize]));
        }
        words.sort_unstable_by_key(|&(_, number, count)| (u64::MAX - count, number));
        words
    }

    /// Calls `visit` with the numbers of each text's words, and whether it is the last text.
    pub(super) fn for_each_text(
        &mut self,
        mut visit: impl FnMut(&[u32], bool) -> Result<()>,
    ) -> Result<()> {
        self.file.rewind().context(NO_ROOM)?;
        let (mut file, mut text) =
            (BufReader::with_capacity(1 << 16, self.file.get_ref()), Vec::new());
        for left in (0..self.texts).rev() {
            let mut length = [0; 4];
            file.read_exact(&mut length)?;
            text.resize(u32::from_ne_bytes(length) as usize, 0);
            file.read_exact(bytemuck::cast_slice_mut(&mut text))?;
            visit(&text, left == 0)?;
        }
        Ok(())
    }
}
