//! After the last stage: every row is written, and looked over for the report.

use textassay_core::Result;

use super::Standing;
use crate::findings::{Collector, Findings, Selection};
use crate::scored::{Sheet, Tally};
use crate::{Host, Texts};

pub fn write(
    standing: &Standing,
    selection: Option<Selection>,
    texts: &Texts,
    mut sheet: Sheet,
    host: &Host,
) -> Result<(Tally, Findings)> {
    let card = &standing.scorer.card;
    let mut collector = Collector::new(&card.task);
    texts.for_each_chunk(|chunk| {
        let span = chunk.start..chunk.start + chunk.rows.len();
        let answers = standing.pass.answers(span.clone())?;
        let taught = standing.first.as_ref().map(|(pass, _)| pass.answers(span)).transpose()?;
        sheet.write(&chunk, &answers, card, |at, decision| {
            let teacher = (standing.first.as_ref().zip(taught.as_ref()))
                .filter(|(_, taught)| taught[at].was_read())
                .map(|((_, rule), taught)| rule.decide(&taught[at].logits));
            collector.add(chunk.start + at, &chunk.rows[at], decision, teacher);
        })
    })?;
    let findings = collector.finish(selection, standing.scorer.strongest_features()?);
    Ok((sheet.finish(host)?, findings))
}
