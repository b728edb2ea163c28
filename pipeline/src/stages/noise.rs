//! The second half of stage 4: noisy copies of the rows that the teacher is unsure of.

use textassay_core::{Example, Result, Row, Target, argmax};

use super::select::Lessons;
use crate::Host;
use crate::copies::Mixer;
use crate::findings::{Augmentation, excerpt};
use crate::recipe::{Augment, CopyTarget};
use crate::scorer::Scorer;

/// Rows that are augmented between two reports of progress.
const BATCH: usize = 256;
/// The copies by each augmenter that the report shows.
const SHOWN_COPIES: usize = 2;

/// A row that took no label.
pub struct Unsure<'a> {
    pub position: usize,
    pub row: &'a Row,
    pub probabilities: Vec<f32>,
}

pub fn add_copies(
    lessons: &mut Lessons,
    unsure: &[Unsure],
    settings: &Augment,
    mixer: &Mixer,
    teacher: &Scorer,
    host: &Host,
) -> Result<()> {
    if settings.with.is_empty() {
        // With no noise to be consistent under, the teacher's doubt is all that these rows teach.
        let examples = unsure.iter().map(|row| {
            Example::new(row.row.clone(), Target::Distribution(row.probabilities.clone()))
        });
        lessons.examples.extend(examples);
        return Ok(());
    }
    let rule = teacher.card.decider();
    host.progress.start("augmenting", "rows", unsure.len() as u64);
    for (index, batch) in unsure.chunks(BATCH).enumerate() {
        let rows: Vec<_> = batch.iter().map(|row| (row.position, row.row)).collect();
        let copies = mixer.copies(&rows, settings.copies)?;
        let originals =
            batch.iter().flat_map(|original| std::iter::repeat_n(original, settings.copies));
        for (original, copy) in originals.clone().zip(&copies).filter(|(_, copy)| copy.is_new) {
            let (shown, name) =
                (&mut lessons.selection.augmentations, &settings.with[copy.strategy]);
            if shown.iter().filter(|shown| shown.augmenter == *name).count() < SHOWN_COPIES {
                let (original, copy) = (excerpt(original.row), excerpt(&Row::new(&copy.text)));
                shown.extend((original != copy).then(|| Augmentation {
                    augmenter: name.clone(),
                    original,
                    copy,
                }));
            }
        }
        let copies: Vec<Row> = originals
            .clone()
            .zip(copies)
            .map(|(original, copy)| original.row.with_text(copy.text))
            .collect();
        let reread = (settings.drop_flipped < 1.0).then(|| teacher.read(&copies)).transpose()?;
        for (at, (original, copy)) in originals.zip(copies).enumerate() {
            let now = reread.as_ref().map(|reading| rule.probabilities(reading.logits.row(at)));
            if now.is_some_and(|now| {
                argmax(&now) != argmax(&original.probabilities)
                    && now[argmax(&now)] > settings.drop_flipped
            }) {
                lessons.counts.flipped += 1;
                continue;
            }
            let target = match settings.target {
                CopyTarget::Teacher => Target::Distribution(original.probabilities.clone()),
                CopyTarget::Student => Target::Anchor(original.row.clone()),
            };
            lessons.counts.copies += 1;
            lessons.examples.push(Example::new(copy, target));
        }
        host.progress.advance((index * BATCH + batch.len()) as u64, unsure.len() as u64);
    }
    host.progress.finish();
    Ok(())
}
