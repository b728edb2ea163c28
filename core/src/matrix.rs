//! Numbers by row and class.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

/// A row-major table with one column for each class: logits, probabilities or gradients.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "(usize, Vec<f32>)", into = "(usize, Vec<f32>)")]
pub struct Matrix {
    columns: usize,
    values: Vec<f32>,
}

impl Matrix {
    /// Cuts `values` into rows of `columns` numbers.
    pub fn new(columns: usize, values: Vec<f32>) -> Result<Self> {
        ensure!(
            columns > 0 && values.len().is_multiple_of(columns),
            "{} numbers do not make rows of {columns}",
            values.len()
        );
        Ok(Self { columns, values })
    }

    /// A table of zeros.
    ///
    /// # Panics
    /// If there are no columns.
    pub fn zeros(rows: usize, columns: usize) -> Self {
        assert!(columns > 0, "a matrix needs a column");
        Self { columns, values: vec![0.0; rows * columns] }
    }

    /// The table of these rows.
    ///
    /// # Panics
    /// If there are no columns, or a row has another length.
    pub fn of_rows(columns: usize, rows: impl IntoIterator<Item = impl AsRef<[f32]>>) -> Self {
        let mut matrix = Self::zeros(0, columns);
        rows.into_iter().for_each(|row| matrix.push(row.as_ref()));
        matrix
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.values.len() / self.columns
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// Every number, row after row.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// One row.
    pub fn row(&self, index: usize) -> &[f32] {
        &self.values[index * self.columns..][..self.columns]
    }

    /// One row, to change.
    pub fn row_mut(&mut self, index: usize) -> &mut [f32] {
        &mut self.values[index * self.columns..][..self.columns]
    }

    /// The rows, in order.
    pub fn rows(&self) -> std::slice::ChunksExact<'_, f32> {
        self.values.chunks_exact(self.columns)
    }

    /// The rows, to change.
    pub fn rows_mut(&mut self) -> std::slice::ChunksExactMut<'_, f32> {
        self.values.chunks_exact_mut(self.columns)
    }

    /// Appends a row.
    ///
    /// # Panics
    /// If it has another length than the rest.
    pub fn push(&mut self, row: &[f32]) {
        assert_eq!(row.len(), self.columns, "row length");
        self.values.extend_from_slice(row);
    }
}

impl TryFrom<(usize, Vec<f32>)> for Matrix {
    type Error = anyhow::Error;

    fn try_from((columns, values): (usize, Vec<f32>)) -> Result<Self> {
        Self::new(columns, values)
    }
}

impl From<Matrix> for (usize, Vec<f32>) {
    fn from(matrix: Matrix) -> Self {
        (matrix.columns, matrix.values)
    }
}

/// The position of the largest value; the first, among equals.
pub fn argmax(values: &[f32]) -> usize {
    (1..values.len()).fold(0, |best, i| if values[i] > values[best] { i } else { best })
}

/// The logarithms of the probabilities that `logits` stand for.
pub fn log_softmax(logits: &[f32]) -> Vec<f32> {
    let top = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let shifted = || logits.iter().map(|&logit| f64::from(logit) - f64::from(top));
    let log_total = shifted().map(f64::exp).sum::<f64>().ln();
    shifted().map(|logit| (logit - log_total) as f32).collect()
}

/// The probabilities that `logits` stand for.
pub fn softmax(logits: &[f32]) -> Vec<f32> {
    log_softmax(logits).into_iter().map(f32::exp).collect()
}

/// The probability that `log_odds` stand for.
pub fn sigmoid(log_odds: f32) -> f32 {
    1.0 / (1.0 + (-log_odds).exp())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn softmax_survives_huge_logits() {
        assert_eq!(softmax(&[1e30, -1e30]), [1.0, 0.0]);
        assert!((softmax(&[1000.0, 1000.0 + 3f32.ln()])[1] - 0.75).abs() < 1e-4);
    }

    #[test]
    fn argmax_takes_the_first_of_equals() {
        assert_eq!(argmax(&[0.1, 0.4, 0.4]), 1);
    }

    #[test]
    fn a_ragged_matrix_cannot_be_deserialised() {
        assert!(serde_json::from_str::<Matrix>("[2, [1, 2, 3]]").is_err());
        assert!(serde_json::from_str::<Matrix>("[0, []]").is_err());
        assert_eq!(serde_json::from_str::<Matrix>("[2, [1, 2]]").unwrap().row(0), [1.0, 2.0]);
    }
}
