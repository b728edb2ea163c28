//! Keeping a costly teacher within `teacher.max_tokens`.

use textassay_core::Result;
use textassay_corpus::Texts;

use crate::step::{Gate, Step};

/// No model has read the corpus yet, so tokens are told from bytes, as is usual for English.
const BYTES_PER_TOKEN: u64 = 4;

/// What a model reads of a long text, unless an option says.
const USUAL_WINDOW: u64 = 512;

/// The share of the budget that goes to the rows which the student learns from.
const FOR_THE_SAMPLE: f64 = 1.0 / 3.0;

/// The share of the corpus that a model can read with `max_tokens`. It may be above 1.
pub fn share_covered(
    max_tokens: u64,
    (extra, window): (u64, Option<u64>),
    texts: &Texts,
    seed: u64,
) -> Result<f64> {
    let (draw, window) = (texts.draw(1000, seed), window.unwrap_or(USUAL_WINDOW));
    let rows = texts.sample(draw)?.1;
    let tokens =
        rows.iter().map(|row| (row.text.len() as u64 / BYTES_PER_TOKEN + extra).min(window));
    Ok(max_tokens as f64 * draw.share.min(1.0) / tokens.sum::<u64>() as f64)
}

/// Makes a cascade of the two steps, in which the teacher reads about this share of so many rows.
pub fn make_cascade(teacher: &mut Step, student: &mut Step, share: f64, rows: usize) {
    let Some(select) = &mut student.sample else { return };
    let wanted = (FOR_THE_SAMPLE * share * rows as f64) as usize;
    // Without a student the teacher would have to read every row.
    (select.max_rows, select.min_rows) = (wanted.max(2 * select.min_rows).min(select.max_rows), 1);
    let sampled = (select.max_rows as f64 / rows as f64).min(0.99);
    let unsure = ((share - sampled) / (1.0 - sampled)).max(0.0);
    teacher.reads = Gate::Sample(select.clone());
    student.reads = Gate::Ahead { unsure, keeps_budget: true };
}
