//! Rows that repeat an earlier row, exactly or nearly.

mod index;
mod sketch;

pub use index::Index;
use serde::Serialize;
pub use sketch::Sketch;

use crate::prose::excerpt;
use crate::sketches::Frequent;

/// The examples of each kind.
const EXAMPLES: usize = 5;

/// What a row repeats, by position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    New,
    /// The first row with the very same text.
    Same(u32),
    /// An earlier row with nearly the same words.
    Near(u32),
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
