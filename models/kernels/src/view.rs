//! Rectangles of a row-major matrix.

use std::marker::PhantomData;
use std::ops::Range;

/// A rectangle to read.
#[derive(Clone, Copy)]
pub struct View<'a> {
    values: &'a [f32],
    /// Its height.
    pub rows: usize,
    /// Its width.
    pub columns: usize,
    stride: usize,
}

impl<'a> View<'a> {
    /// The whole of a matrix.
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        Self { values, rows: values.len() / columns, columns, stride: columns }
    }

    /// One row.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &'a [f32] {
        &self.values[row * self.stride..][..self.columns]
    }

    /// A part that is not empty.
    pub fn part(&self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.end <= self.rows && columns.end <= self.columns);
        let values = &self.values[rows.start * self.stride + columns.start..];
        Self { values, rows: rows.len(), columns: columns.len(), stride: self.stride }
    }
}

/// A rectangle to write, whose memory may not be initialised yet. Parts that were split apart do
/// not overlap, so threads can fill them side by side.
pub struct Canvas<'a> {
    start: *mut f32,
    rows: usize,
    columns: usize,
    stride: usize,
    owner: PhantomData<&'a mut [f32]>,
}

// SAFETY: a canvas is the only way to its rectangle, like a `&mut [f32]`.
unsafe impl Send for Canvas<'_> {}

impl Canvas<'_> {
    /// A new matrix. Zeroing it first would cost several percent of an int8 product.
    ///
    /// # Safety
    /// `fill` must write every value.
    pub unsafe fn paint(rows: usize, columns: usize, fill: impl FnOnce(Canvas)) -> Vec<f32> {
        let mut values = Vec::with_capacity(rows * columns);
        let start = values.as_mut_ptr();
        fill(Canvas { start, rows, columns, stride: columns, owner: PhantomData });
        // SAFETY: the capacity is there, and the caller has written all of it.
        unsafe { values.set_len(rows * columns) };
        values
    }

    /// Its height.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Its width.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// Splits off the first `rows` rows.
    pub fn take_rows(&mut self, rows: usize) -> Self {
        assert!(rows <= self.rows);
        let taken = Self { rows, ..*self };
        self.start = self.start.wrapping_add(rows * self.stride);
        self.rows -= rows;
        taken
    }

    /// Splits off the first `columns` columns.
    pub fn take_columns(&mut self, columns: usize) -> Self {
        assert!(columns <= self.columns);
        let taken = Self { columns, ..*self };
        self.start = self.start.wrapping_add(columns);
        self.columns -= columns;
        taken
    }

    /// The address of one value; the rest of its row follows it.
    #[inline(always)]
    pub fn at(&mut self, row: usize, column: usize) -> *mut f32 {
        self.start.wrapping_add(row * self.stride + column)
    }

    /// Writes `values` into a row, from `column` on.
    #[inline(always)]
    pub fn write(&mut self, row: usize, column: usize, values: &[f32]) {
        assert!(row < self.rows && column + values.len() <= self.columns);
        // SAFETY: the range lies in this rectangle, which nothing else can borrow.
        unsafe { self.at(row, column).copy_from_nonoverlapping(values.as_ptr(), values.len()) }
    }
}
