//! The search for duplicates. Sketches wait in anonymous files, so that memory need not hold them.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Result, Seek, Write};

use positioned_io::ReadAt;
use rayon::prelude::*;

use super::Origin;
use super::sketch::{ABSENT, BANDS, Sketch, are_near};

/// About this many keys are sorted at once.
const AT_ONCE: usize = 1 << 21;

/// A row is compared with this many of the rows before it that share a band with it. All of them
/// would take quadratic time where many rows follow one template.
const NEIGHBOURS: usize = 32;

pub struct Index {
    pub rows: usize,
    /// A file for each of a sketch's keys.
    keys: Vec<BufWriter<File>>,
    pairs: BufWriter<File>,
    /// Where each row's pairs start, and where the last row's end.
    offsets: BufWriter<File>,
    end: u64,
}

impl Index {
    pub fn new() -> Result<Self> {
        let file = || tempfile::tempfile().map(BufWriter::new);
        let keys = (0..=BANDS).map(|_| file()).collect::<Result<_>>()?;
        let mut index = Self { rows: 0, keys, pairs: file()?, offsets: file()?, end: 0 };
        index.offsets.write_all(&0u64.to_le_bytes())?;
        Ok(index)
    }

    pub fn add(&mut self, sketch: &Sketch) -> Result<()> {
        for (file, key) in self.keys.iter_mut().zip(sketch.keys) {
            file.write_all(&key.to_le_bytes())?;
        }
        sketch.pairs.iter().try_for_each(|pair| self.pairs.write_all(&pair.to_le_bytes()))?;
        self.end += 4 * sketch.pairs.len() as u64;
        self.rows += 1;
        self.offsets.write_all(&self.end.to_le_bytes())
    }

    /// For each row, the earlier one that it repeats.
    pub fn search(mut self) -> Result<Vec<Origin>> {
        let files = self.keys.iter_mut().chain([&mut self.pairs, &mut self.offsets]);
        files.into_iter().try_for_each(Write::flush)?;
        let mut origins = vec![Origin::New; self.rows];
        let parts = self.rows.div_ceil(AT_ONCE) as u64;
        for (column, part) in (0..=BANDS).flat_map(|at| (0..parts).map(move |part| (at, part))) {
            let is_wanted = |key: u64, row: usize| {
                key != ABSENT && key % parts == part && !matches!(origins[row], Origin::Same(_))
            };
            let sorted = self.sorted(column, is_wanted)?;
            let groups = sorted.par_chunk_by(|a, b| a.0 == b.0).filter(|group| group.len() > 1);
            let found = groups.map(|group| match column {
                0 => Ok(group[1..].iter().map(|row| (row.1, Origin::Same(group[0].1))).collect()),
                _ => self.near(group, &origins),
            });
            for (row, origin) in found.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
                origins[row as usize] = origin;
            }
        }
        Ok(origins)
    }

    /// The wanted rows of one file of keys, by key and then by position.
    fn sorted(&self, at: usize, is_wanted: impl Fn(u64, usize) -> bool) -> Result<Vec<(u64, u32)>> {
        let mut file = BufReader::with_capacity(1 << 16, self.keys[at].get_ref());
        file.rewind()?;
        let (mut sorted, mut key) = (Vec::new(), [0; 8]);
        for row in 0..self.rows {
            file.read_exact(&mut key)?;
            if is_wanted(u64::from_le_bytes(key), row) {
                sorted.push((u64::from_le_bytes(key), row as u32));
            }
        }
        sorted.par_sort_unstable();
        Ok(sorted)
    }

    /// Matches those of `group` that have no origin yet with the rows before them.
    fn near(&self, group: &[(u64, u32)], origins: &[Origin]) -> Result<Vec<(u32, Origin)>> {
        let (mut found, mut before) = (Vec::new(), VecDeque::<(u32, Vec<u32>)>::new());
        for &(_, row) in group {
            // Pairs are read when they are first needed: a row with a band always has some.
            let mut pairs = Vec::new();
            if origins[row as usize] == Origin::New && !before.is_empty() {
                pairs = self.pairs_of(row)?;
                for (earlier, theirs) in &mut before {
                    if theirs.is_empty() {
                        *theirs = self.pairs_of(*earlier)?;
                    }
                    if are_near(theirs, &pairs) {
                        found.push((row, Origin::Near(*earlier)));
                        break;
                    }
                }
            }
            if before.len() == NEIGHBOURS {
                before.pop_front();
            }
            before.push_back((row, pairs));
        }
        Ok(found)
    }

    fn pairs_of(&self, row: u32) -> Result<Vec<u32>> {
        let mut edges = [[0; 8]; 2];
        self.offsets.get_ref().read_exact_at(8 * u64::from(row), edges.as_flattened_mut())?;
        let [start, end] = edges.map(u64::from_le_bytes);
        let mut pairs = vec![[0; 4]; (end - start) as usize / 4];
        self.pairs.get_ref().read_exact_at(start, pairs.as_flattened_mut())?;
        Ok(pairs.into_iter().map(u32::from_le_bytes).collect())
    }
}

#[cfg(test)]
mod tests {
    use textassay_core::random::{RngExt, generator};

    use super::*;
    use crate::Set;

    fn search(texts: &[impl AsRef<str>]) -> Vec<Origin> {
        let mut index = Index::new().unwrap();
        for text in texts {
            index.add(&Sketch::new(text.as_ref(), text.as_ref())).unwrap();
        }
        index.search().unwrap()
    }

    #[test]
    fn case_punctuation_links_and_handles_make_a_near_duplicate() {
        use Origin::{Near, New, Same};
        let texts =
            ["So late", "", "", "@ann so LATE! http://a.b/c", "So late", "late so", "?", "!"];
        assert_eq!(search(&texts), [New, New, New, Near(0), Same(0), New, New, New]);
    }

    #[test]
    fn another_emoji_makes_another_text() {
        let texts =
            ["👍 great", "👎 great", "Service 😀😀😀", "Service😡😡😡", "great", "👍 Great!"];
        assert_eq!(search(&texts)[..5], [Origin::New; 5]);
        assert_eq!(search(&texts)[5], Origin::Near(0));
    }

    #[test]
    fn the_search_finds_what_comparing_all_pairs_finds() {
        let mut random = generator(3);
        let mut rows: Vec<Vec<u32>> = Vec::new();
        for _ in 0..400 {
            let mut row = match rows.get(random.random_range(0..400)) {
                Some(earlier) => earlier.clone(),
                None => {
                    (0..random.random_range(2..60)).map(|_| random.random_range(0..99)).collect()
                }
            };
            for _ in 0..random.random_range(0..4) {
                let at = random.random_range(0..row.len());
                row[at] = random.random_range(0..99);
            }
            rows.push(row);
        }
        let sets: Vec<Set<&[u32]>> = rows.iter().map(|row| row.windows(2).collect()).collect();
        let near = |a: usize, b: usize| {
            4 * sets[a].intersection(&sets[b]).count() >= 3 * sets[a].union(&sets[b]).count()
        };
        let origins = search(&rows.iter().map(|row| format!("{row:?}")).collect::<Vec<_>>());
        for (row, origin) in origins.iter().enumerate() {
            let same = rows[..row].iter().position(|earlier| *earlier == rows[row]);
            match *origin {
                Origin::Same(first) => assert_eq!(same, Some(first as usize)),
                Origin::Near(earlier) => {
                    assert!(same.is_none() && earlier < row as u32 && near(earlier as usize, row));
                }
                Origin::New => assert!(!(0..row).any(|earlier| near(earlier, row)), "row {row}"),
            }
        }
        assert!(origins.iter().filter(|origin| matches!(origin, Origin::Near(_))).count() > 50);
    }
}
