//! Stage 3: the teacher reads the corpus. In a cascade it reads a sample now, and later the rows
//! that the student is unsure of.

use std::ops::Range;

use textassay_core::Result;

use super::Standing;
use super::teacher::Teacher;
use crate::pass::{Answer, Pass};
use crate::recipe::Plan;
use crate::scorer::Mix;
use crate::store::Run;
use crate::texts::Draw;
use crate::{Host, Texts};

/// More text than this takes a transformer hours on a laptop.
const HOURS_OF_TEXT: u64 = 200 << 20;

pub fn run(
    teacher: Teacher,
    plan: &Plan,
    texts: &Texts,
    run: &Run,
    host: &Host,
) -> Result<Standing> {
    let cascade = plan.rounds.first().filter(|round| round.is_cascade);
    let read = cascade
        .map(|round| round.select.draw(texts, plan.recipe.seed))
        .filter(|draw| draw.share < 1.0)
        .unwrap_or(Draw::ALL);
    if cascade.is_none() && texts.corpus.bytes() > HOURS_OF_TEXT {
        host.progress.say("a transformer may take hours over this much text; with --recipe cascade it reads under a third");
    }
    let Teacher { scorer, digest, .. } = teacher;
    let classes = scorer.card.task.classes.len();
    let stage = run.stage("first-pass", host, || Ok((digest, texts.digest()?, read)))?;
    let skipped = |rows: Range<usize>| {
        Ok(rows.map(|row| (!read.has(row)).then(|| Answer::unread(classes))).collect())
    };
    let pass = Pass::run("first pass", &scorer, texts, stage.as_deref(), skipped, host)?;
    Ok(Standing { scorer, pass, read, students: Vec::new(), read_by_teacher: None, first: None })
}

/// Has the teacher read what the first pass left out: those rows that `student`'s pass and mix
/// need it for or, with no student, all.
pub fn finish(
    standing: &mut Standing,
    student: Option<(&Pass, Mix)>,
    texts: &Texts,
    run: &Run,
    host: &Host,
) -> Result<()> {
    if standing.read.share >= 1.0 {
        return Ok(());
    }
    let stage = run.stage("rest-of-first-pass", host, || Ok(student.map(|(_, mix)| mix)))?;
    let known = |rows: Range<usize>| {
        let needed = match student {
            Some((pass, mix)) => pass
                .answers(rows.clone())?
                .iter()
                .map(|own| mix.needs_before(&own.logits))
                .collect(),
            None => vec![true; rows.len()],
        };
        let answers = standing.pass.answers(rows.clone())?.into_iter().zip(rows).zip(needed);
        Ok(answers
            .map(|((answer, row), needed)| (standing.read.has(row) || !needed).then_some(answer))
            .collect())
    };
    standing.pass = Pass::run(
        "rest of the first pass",
        &standing.scorer,
        texts,
        stage.as_deref(),
        known,
        host,
    )?;
    (standing.read, standing.read_by_teacher) = (Draw::ALL, Some(standing.pass.count_read()?));
    Ok(())
}
