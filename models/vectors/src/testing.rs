//! Inputs that tests share.

use textassay_core::Matrix;
use textassay_core::random::{RngExt, generator, hash};

use crate::Vectors;

/// Random vectors for words that are `prefix` and a number.
pub fn random(prefix: &str, words: usize, dimensions: usize) -> Vectors {
    let mut random = generator(hash(0, prefix.as_bytes()));
    let values = (0..words * dimensions).map(|_| random.random_range(-1.0..1.0)).collect();
    Vectors {
        words: (0..words).map(|number| format!("{prefix}{number}")).collect(),
        values: Matrix::new(dimensions, values).unwrap(),
    }
}
