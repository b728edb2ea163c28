//! A model's reading of some random rows before its pass, which may cover only the unsure ones.

use std::collections::BTreeMap;

use textassay_core::{Matrix, Result, Row, TaskKind, argmax};
use textassay_corpus::Texts;

use crate::fit::ensemble::Ensemble;
use crate::fit::inputs::Inputs;
use crate::model::Model;

pub const ROWS: usize = 400;

/// The share of a class's mean logit that is put down to its name. The rest may be the corpus's.
const NAME_BIAS: f32 = 0.7;

/// With this many rows, half of that is taken off. Fewer say little of a name.
const HALF_TRUSTED: f32 = 20.0;

/// Two readings of the same rows.
pub struct Trial {
    pub so_far: Matrix,
    pub own: Matrix,
}

/// The rows of a trial, with their positions.
pub fn rows(texts: &Texts, seed: u64) -> Result<(Vec<usize>, Vec<Row>)> {
    texts.sample(texts.draw(ROWS, seed))
}

/// A model's logits for some rows, with its progress shown as this `activity`.
pub fn read(activity: &str, model: &Model, rows: &[Row], inputs: &Inputs) -> Result<Matrix> {
    let (mut logits, mut predictor) =
        (Matrix::zeros(0, inputs.task.classes.len()), model.predictor());
    inputs.job.for_each_batch(activity, rows, |batch| {
        predictor.read(batch)?.iter().for_each(|answer| logits.push(&answer.logits));
        Ok(())
    })?;
    Ok(logits)
}

impl Trial {
    pub fn read(model: &Model, ensemble: &Ensemble, inputs: &Inputs) -> Result<Self> {
        let (positions, rows) = rows(inputs.texts, inputs.seed)?;
        Ok(Self {
            so_far: ensemble.pass()?.logits(&positions)?,
            own: read("trial", model, &rows, inputs)?,
        })
    }
}

/// Has a model that goes by the classes' names do without its liking for some of them. A head that
/// was fitted to these classes has none, and where a row may have any number, a liking does not show.
pub fn remove_name_bias(model: &mut Model, inputs: &Inputs) -> Result<()> {
    let is_raw = inputs.is_calibrated && model.config.calibration.is_none();
    if is_raw && inputs.task.kind != TaskKind::Several {
        let logits = read("trial", model, &rows(inputs.texts, inputs.seed)?.1, inputs)?;
        model.set_offsets(&Vec::from_iter(name_bias(&logits).into_iter().map(|bias| -bias)));
    }
    Ok(())
}

/// What each class's logit owes to its name. A plain mean over the rows would take the classes to
/// be even, so every class that is given counts the same, however many rows it has.
fn name_bias(logits: &Matrix) -> Vec<f32> {
    let mut by_label = BTreeMap::<usize, Vec<&[f32]>>::new();
    logits.rows().for_each(|row| by_label.entry(argmax(row)).or_default().push(row));
    let rows = logits.len() as f32;
    let share = NAME_BIAS * rows / (rows + HALF_TRUSTED) / by_label.len().max(1) as f32;
    let bias = |class: usize| {
        let mean =
            |rows: &Vec<&[f32]>| rows.iter().map(|row| row[class]).sum::<f32>() / rows.len() as f32;
        share * by_label.values().map(mean).sum::<f32>()
    };
    (0..logits.columns()).map(bias).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The bias towards the second of two classes, where so many of 1,000 rows are of it.
    fn bias(rows: usize, liking: f32) -> f32 {
        let odds = (0..1000).map(|row| liking + if row < rows { 4.0 } else { -4.0 });
        let bias = name_bias(&Matrix::of_rows(2, odds.map(|odds| [0.0, odds])));
        bias[1] - bias[0]
    }

    #[test]
    fn a_liked_name_is_found_and_a_common_class_is_not_taken_for_one() {
        for rows in [50, 500, 950] {
            assert!(bias(rows, 0.0).abs() < 1e-4, "{rows}");
            assert!((1.3..1.4).contains(&bias(rows, 2.0)), "{rows}");
        }
        assert!(bias(1000, 0.0) < 4.0, "the rows of a corpus of one class keep their label");
    }
}
