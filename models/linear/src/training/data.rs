//! The examples as vectors.

use std::sync::OnceLock;

use rayon::prelude::*;
use textassay_core::{Example, Label, Matrix, Result, Row, Target, sigmoid};

use crate::answers;
use crate::head::{width, write_logits};
use crate::sparse::{Columns, Entry};

/// What every learner starts from. A table of weights is laid out as a head's.
pub struct Data<'a> {
    pub examples: &'a [Example],
    pub classes: usize,
    pub several: bool,
    pub width: usize,
    pub features: usize,
    /// One for each example.
    pub rows: Vec<Vec<Entry>>,
    /// One for each example, and empty unless its target is an anchor.
    anchors: Vec<Vec<Entry>>,
    /// The same numbers as `rows`, once they are needed.
    columns: OnceLock<Columns>,
}

impl<'a> Data<'a> {
    /// `rows` are the examples' vectors of `features` numbers, and `vector` makes those of anchors.
    pub fn new(
        examples: &'a [Example],
        classes: usize,
        features: usize,
        rows: Vec<Vec<Entry>>,
        vector: impl Fn(&Row) -> Vec<Entry> + Sync,
    ) -> Result<Self> {
        let anchor = |example: &Example| match &example.target {
            Target::Anchor(row) => vector(row),
            _ => Vec::new(),
        };
        let (several, anchors) =
            (answers::are_several(examples)?, examples.par_iter().map(anchor).collect());
        let (width, columns) = (width(classes, several), OnceLock::new());
        Ok(Self { examples, classes, several, width, features, rows, anchors, columns })
    }

    pub fn columns(&self) -> Result<&Columns> {
        if let Some(columns) = self.columns.get() {
            return Ok(columns);
        }
        let columns = Columns::new(&self.rows, self.features)?;
        Ok(self.columns.get_or_init(|| columns))
    }

    /// Weights that say nothing.
    pub fn zeros(&self) -> Vec<f32> {
        vec![0.0; (self.features + 1) * self.width]
    }

    pub fn is_anchor(&self, i: usize) -> bool {
        matches!(self.examples[i].target, Target::Anchor(_))
    }

    /// The label of an example, which for an anchor is what `weights` say. See [`write_logits`].
    pub fn label(&self, i: usize, weights: &[f32], constant: f32) -> Label {
        let logits = || {
            let mut logits = vec![0.0; self.classes];
            write_logits(&self.anchors[i], weights, self.width, constant, &mut logits);
            logits
        };
        if self.several && self.is_anchor(i) {
            return Label::Several(logits().into_iter().map(sigmoid).collect());
        }
        self.examples[i].target.label(|_| logits())
    }

    /// What `weights` say of some examples.
    pub fn logits(&self, members: &[usize], weights: &[f32], constant: f32) -> Matrix {
        let mut logits = Matrix::zeros(members.len(), self.classes);
        for (&i, logits) in members.iter().zip(logits.rows_mut()) {
            write_logits(&self.rows[i], weights, self.width, constant, logits);
        }
        logits
    }

    /// For each of `members`, the probability that its label gives each column of the weights.
    pub fn wanted(&self, members: &[usize], weights: &[f32]) -> Matrix {
        let mut wanted = Matrix::zeros(members.len(), self.width);
        let skipped = self.classes - self.width;
        for (&i, wanted) in members.iter().zip(wanted.rows_mut()) {
            match self.label(i, weights, 1.0) {
                Label::Class(class) if class < skipped => {}
                Label::Class(class) => wanted[class - skipped] = 1.0,
                Label::Distribution(each) | Label::Several(each) => {
                    wanted.copy_from_slice(&each[skipped..]);
                }
            }
        }
        wanted
    }

    /// Whether the columns of the weights share one softmax. Otherwise each is a log odds.
    pub fn is_joint(&self) -> bool {
        !self.several && self.classes != 2
    }
}
