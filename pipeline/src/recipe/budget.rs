//! Keeping a costly teacher within `teacher.max_tokens`.

use std::collections::HashSet;

use textassay_core::{ErrorContext, Result, Row, TokenCost, random};
use textassay_corpus::Texts;

use crate::model::first_window::BYTES_PER_TOKEN;
use crate::recipe::sections::Recipe;
use crate::step::{Budget, Gate, Step};

/// From about this many bytes, n-grams tell as much of a text as a small encoder does.
const LONG_TEXT: usize = 600;

/// The recipe, with its `long_texts` in force if they suit the corpus.
pub fn for_corpus(recipe: &Recipe, texts: Option<&Texts>) -> Result<Recipe> {
    let mut recipe = recipe.clone();
    let (Some(long), Some(texts)) = (recipe.long_texts.take(), texts) else { return Ok(recipe) };
    let first = recipe.earlier.first_mut().context("`long_texts` needs an `earlier` round")?;
    if texts.bytes() / BYTES_PER_TOKEN as u64 > long.max_tokens {
        let rows = texts.sample(texts.draw(400, 0))?.1;
        if 2 * rows.iter().filter(|row| row.bytes() >= LONG_TEXT).count() > rows.len() {
            *first = long.round;
            recipe.teacher.max_tokens = Some(long.max_tokens);
            recipe.teacher.rounds = Some(long.rounds);
        }
    }
    Ok(recipe)
}

/// The share of the corpus that a model can read with `max_tokens`; 1 if that is all.
pub fn share_covered(max_tokens: u64, cost: TokenCost, texts: &Texts, seed: u64) -> Result<f64> {
    let tokens = |row: &Row| cost.of((row.bytes() / BYTES_PER_TOKEN) as u64);
    // A repeated text is read once. The count ends with the budget, so its memory is bounded too.
    let (mut met, mut total) = (HashSet::new(), 0);
    for record in texts.corpus.records()? {
        let row = texts.row(&record?);
        if !row.is_blank() && met.insert(random::hash(0, row.clone().joined().text.as_bytes())) {
            total += tokens(&row);
        }
        if total > max_tokens {
            let draw = texts.draw(1000, seed);
            let sampled: u64 = texts.sample(draw)?.1.iter().map(tokens).sum();
            return Ok((max_tokens as f64 * draw.share.min(1.0) / sampled as f64).min(0.99));
        }
    }
    Ok(1.0)
}

/// Makes a cascade of the two steps, where the `budget` covers about so many `rows`.
pub fn make_cascade(teacher: &mut Step, student: &mut Step, budget: Budget, rows: f64) {
    let Some(select) = &mut student.sample else { return };
    // The random sample is a third of them, or less as rounds take their shares.
    let wanted = (rows / (3 + budget.rounds) as f64) as usize;
    // Without a student the teacher would have to read every row.
    (select.max_rows, select.min_rows) = (wanted.max(2 * select.min_rows).min(select.max_rows), 1);
    teacher.reads = Gate::Sample { select: select.clone(), max_tokens: Some(budget.max_tokens) };
    student.reads = Gate::Budgeted(budget);
}
