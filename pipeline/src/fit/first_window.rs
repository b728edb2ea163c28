//! How sure a model must be of a long text's ends, for the rest to be left unread.

use textassay_core::{Matrix, Result, Row, argmax};
use textassay_measures::lead;

use crate::fit::inputs::Inputs;
use crate::fit::trial;
use crate::markup;
use crate::model::Model;
use crate::model::first_window::{BYTES_PER_TOKEN, FirstWindow};

/// The random rows that are drawn. The long ones are read both ways, if there are enough to tell.
const ROWS: usize = 200;
const LEAST_ROWS: usize = 50;

/// The share of those whose label may differ from that of the whole text.
const CHANGED: f64 = 0.015;

/// With more of them read twice, too little is saved.
const MOST_READ_AGAIN: f64 = 0.5;

/// Has `model` read about so many `tokens` of a long text first, unless that saves nothing here.
pub fn fit(model: &mut Model, tokens: usize, inputs: &Inputs) -> Result<()> {
    let window = FirstWindow { bytes: tokens.saturating_mul(BYTES_PER_TOKEN), lead: 0.0 };
    let (mut wholes, mut parts): (Vec<Row>, Vec<Row>) = Default::default();
    for row in inputs.texts.sample(inputs.texts.draw(ROWS, inputs.seed))?.1 {
        let plain = markup::without_markup(&row);
        if window.applies_to(&plain) {
            parts.push(window.part(&plain));
            wholes.push(row);
        }
    }
    if wholes.len() >= LEAST_ROWS {
        let [parts, wholes] =
            [parts, wholes].map(|rows| trial::read("trial", model, &rows, inputs));
        let fitted = least_lead(&parts?, &wholes?).map(|lead| FirstWindow { lead, ..window });
        model.config.members[0].first_window = fitted;
    }
    Ok(())
}

/// The least lead from which `parts` nearly always give the labels of `wholes`, if enough rows reach it.
fn least_lead(parts: &Matrix, wholes: &Matrix) -> Option<f32> {
    let changed = parts.rows().zip(wholes.rows()).filter(|(a, b)| argmax(a) != argmax(b));
    let mut leads = Vec::from_iter(changed.map(|(part, _)| lead(part)));
    leads.sort_by(|a, b| b.total_cmp(a));
    let allowed = (CHANGED * parts.len() as f64) as usize;
    // Midway, so that rounding moves neither row.
    let least = leads.get(allowed).map_or(0.0, |&below| {
        let above = parts.rows().map(lead).filter(|&lead| lead > below).reduce(f32::min);
        above.map_or(f32::MAX, |above| below.midpoint(above))
    });
    let again = parts.rows().filter(|part| lead(part) < least).count();
    (again as f64 <= MOST_READ_AGAIN * parts.len() as f64).then_some(least)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lead_passes_all_but_a_few_changed_labels_and_ends_that_tell_nothing_get_none() {
        let wholes = Matrix::of_rows(2, (0..200).map(|_| [0.0, 1.0]));
        let fitted = |is_wrong: &dyn Fn(usize) -> bool| {
            let odds = (1..=200).map(|row| if is_wrong(row) { -(row as f32) } else { row as f32 });
            least_lead(&Matrix::of_rows(2, odds.map(|odds| [0.0, odds])), &wholes)
        };
        assert_eq!(fitted(&|row| row <= 30 || row > 197), Some(30.5));
        assert_eq!(fitted(&|_| false), Some(0.0));
        assert_eq!(fitted(&|row| row % 2 == 0), None);
    }
}
