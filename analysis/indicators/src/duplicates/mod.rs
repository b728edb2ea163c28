//! Rows that repeat an earlier row, exactly or nearly.

mod index;
mod sketch;

use rayon::prelude::*;
use serde::Serialize;
use textassay_core::{ErrorContext, Result, Row, ensure};

use self::index::Index;
use self::sketch::Sketch;
use crate::prose::{MOST_BYTES, excerpt};
use crate::sketches::Frequent;

/// The examples of each kind.
const EXAMPLES: usize = 5;

/// What a row repeats, by position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    /// None.
    New,
    /// The first row with the very same text.
    Same(u32),
    /// An earlier row with nearly the same words.
    Near(u32),
}

/// Finds the rows that repeat an earlier one. It keeps about 8 bytes a row in memory, and the rest on disk.
pub struct DuplicateSearch(Index);

fn no_scratch() -> String {
    let folder = std::env::temp_dir();
    format!("cannot keep scratch files in {}; name another folder in TMPDIR", folder.display())
}

impl DuplicateSearch {
    /// A search among no rows.
    pub fn new() -> Result<Self> {
        Index::new().map(Self).with_context(no_scratch)
    }

    /// Takes the next rows. As they are written they decide whether two are the same, and as they are
    /// `read` whether two are near.
    pub fn add(&mut self, rows: &[Row], read: &[Row]) -> Result<()> {
        ensure!(
            u32::try_from(self.0.rows + rows.len()).is_ok(),
            "there are too many rows; take a part of them"
        );
        let sketch = |(written, Row { text, .. }): (&Row, &Row)| {
            let written = if text.trim().is_empty() { "" } else { &written.text };
            Sketch::new(written, &text[..text.floor_char_boundary(MOST_BYTES)])
        };
        let sketches: Vec<_> = rows.par_iter().zip(read).map(sketch).collect();
        sketches.iter().try_for_each(|sketch| self.0.add(sketch)).with_context(no_scratch)
    }

    /// For each row, the earlier one that it repeats.
    pub fn finish(self) -> Result<Vec<Origin>> {
        self.0.search().with_context(no_scratch)
    }
}

/// The duplicates in a corpus. The first of several like rows is not one.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Duplicates {
    /// The rows whose text is that of an earlier row.
    pub exact: u64,
    /// The other rows that share three quarters of their word pairs with an earlier row.
    pub near: u64,
    /// The texts that occur most often.
    pub most_repeated: Vec<Repeated>,
    /// The first near duplicates.
    pub near_examples: Vec<NearPair>,
}

/// A text that several rows have.
#[derive(Clone, Debug, Serialize)]
pub struct Repeated {
    /// The first of them, counting from 1.
    pub row: u64,
    /// How many they are.
    pub rows: u64,
    /// The start of the text.
    pub text: String,
}

/// A row, and then its near duplicate.
#[derive(Clone, Debug, Serialize)]
pub struct NearPair {
    /// Their numbers, counting from 1.
    pub rows: [u64; 2],
    /// The starts of their texts.
    pub texts: [String; 2],
}

impl Duplicates {
    /// The counts, and examples that wait for their texts.
    pub(crate) fn of(origins: &[Origin]) -> Self {
        let (mut found, mut copies) = (Self::default(), Frequent::<u32>::default());
        for (row, origin) in (1..).zip(origins) {
            match *origin {
                Origin::New => {}
                Origin::Same(first) => {
                    found.exact += 1;
                    copies.add(first);
                }
                Origin::Near(earlier) => {
                    found.near += 1;
                    if found.near_examples.len() < EXAMPLES {
                        let rows = [u64::from(earlier) + 1, row];
                        found.near_examples.push(NearPair { rows, texts: Default::default() });
                    }
                }
            }
        }
        let repeated = |(first, _)| Repeated {
            row: u64::from(first) + 1,
            rows: 1 + origins.iter().filter(|&&origin| origin == Origin::Same(first)).count()
                as u64,
            text: String::new(),
        };
        found.most_repeated = copies.top(EXAMPLES).into_iter().map(repeated).collect();
        found
    }

    /// Gives the text of the row with this number to the examples that wait for it.
    pub(crate) fn quote(&mut self, number: u64, text: &str) {
        let repeated = self.most_repeated.iter_mut().map(|group| (group.row, &mut group.text));
        let near = self
            .near_examples
            .iter_mut()
            .flat_map(|pair| pair.rows.into_iter().zip(&mut pair.texts));
        for (_, quoted) in repeated.chain(near).filter(|(row, _)| *row == number) {
            *quoted = excerpt(text);
        }
    }
}
