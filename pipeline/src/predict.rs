//! A finished model on new rows.

use std::str::FromStr;

use textassay_core::{Error, ErrorContext, Result, ensure};
use textassay_corpus::Feed;

use crate::pass::Reader;
use crate::recipe::{Override, Plan, Sources};
use crate::scored::Sheet;
use crate::stages::{task, teacher};
use crate::summary::Clock;
use crate::texts::Chunk;
use crate::{Destination, Host, Summary, TaskChoice, Texts};

/// One of several equal, consecutive parts of a corpus: `I/N`, where `I` counts from 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        let (index, count) = numbers.context("write it as I/N, such as 0/4")?;
        ensure!(index < count, "I counts from 0, and must be below N");
        Ok(Self { index, count })
    }
}

impl Shard {
    fn rows(self, total: usize) -> std::ops::Range<usize> {
        let edge = |index: usize| (total as u128 * index as u128 / self.count as u128) as usize;
        edge(self.index)..edge(self.index + 1)
    }
}

/// What `predict` is asked to do.
pub struct PredictRequest {
    /// The corpus.
    pub texts: Texts,
    /// Rows to answer as they arrive, of which `texts` has only the first.
    pub feed: Option<Feed>,
    /// A run, a scorer or a checkpoint.
    pub model: String,
    /// The task.
    pub task: TaskChoice,
    /// Settings of the recipe `teacher`, in which the model is the teacher.
    pub overrides: Vec<Override>,
    /// The part of the corpus to score; `None` is all.
    pub shard: Option<Shard>,
    /// Where the rows go.
    pub destination: Destination,
}

/// Streams the rows through the model. Nothing is refitted.
pub fn predict(request: PredictRequest, host: &Host) -> Result<Summary> {
    let PredictRequest { texts, mut overrides, .. } = request;
    let mut clock = Clock::start();
    overrides.push(Override::new("--model", &["teacher.model"], request.model));
    let task = task::settle(&request.task, None, "teacher", &overrides, host)?;
    let plan = Plan::new("teacher", &overrides, &task, Sources::default(), host)?;
    let rows = request.shard.map(|shard| shard.rows(texts.corpus.len()).len());
    let mut sheet = Sheet::create(&texts, rows, &task.facts, &request.destination)?;
    let scorer = teacher::obtain(&plan, &task, Sources::default(), host)?.scorer;
    clock.lap("model");

    let mut reader = Reader::new(&scorer);
    let mut answer =
        |chunk: &Chunk| sheet.write(chunk, &reader.read(&chunk.rows)?, &scorer.card, |_, _| ());
    match request.feed {
        Some(feed) => {
            ensure!(request.shard.is_none(), "rows that are still arriving have no shards");
            follow(feed, &texts, &mut answer)?;
        }
        None => read_shard(request.shard, &texts, host, &mut answer)?,
    }
    let tally = sheet.finish(host)?;
    clock.lap("pass");
    Ok(Summary::new(&scorer.card, tally, clock, host))
}

type Answer<'a> = &'a mut dyn FnMut(&Chunk) -> Result<()>;

fn follow(feed: Feed, texts: &Texts, answer: Answer) -> Result<()> {
    let mut start = 0;
    for records in feed {
        let records = records?;
        let rows = records.iter().map(|record| texts.row(record)).collect();
        let chunk = Chunk { start, records, rows };
        answer(&chunk)?;
        start += chunk.rows.len();
    }
    Ok(())
}

fn read_shard(shard: Option<Shard>, texts: &Texts, host: &Host, answer: Answer) -> Result<()> {
    let total = texts.corpus.len();
    let wanted = shard.map_or(0..total, |shard| shard.rows(total));
    host.progress.start("predicting", "rows", wanted.len() as u64);
    texts.for_each_chunk(|mut chunk| {
        let within = |edge: usize| edge.saturating_sub(chunk.start).min(chunk.rows.len());
        let part = within(wanted.start)..within(wanted.end);
        if !part.is_empty() {
            let done = chunk.start + part.end - wanted.start;
            answer(&Chunk {
                start: chunk.start + part.start,
                records: chunk.records.drain(part.clone()).collect(),
                rows: chunk.rows.drain(part).collect(),
            })?;
            host.progress.advance(done as u64, wanted.len() as u64);
        }
        Ok(())
    })?;
    host.progress.finish();
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_cover_every_row_once() {
        for (total, count) in [(10, 3), (2, 5), (1000, 7)] {
            let rows: Vec<_> =
                (0..count).flat_map(|index| Shard { index, count }.rows(total)).collect();
            assert_eq!(rows, (0..total).collect::<Vec<_>>());
        }
        assert!("4/4".parse::<Shard>().is_err() && "0/0".parse::<Shard>().is_err());
    }
}
