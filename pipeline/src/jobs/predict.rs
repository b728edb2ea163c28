//! A finished model on new rows.

use std::str::FromStr;

use textassay_core::{Error, ErrorContext, ErrorKind, OrKind, Result, TaskKind, anyhow, ensure};
use textassay_corpus::{
    Added, Chunk, ChunkSize, Corpus, Destination, Feed, Outcome, Output, Rows, Selection,
    TextColumns, Texts,
};

use crate::job::Job;
use crate::jobs::aspects;
use crate::jobs::output::{self, Writer};
use crate::jobs::resume::Resumable;
use crate::jobs::summary::Summary;
use crate::model::Model;
use crate::model::predictor::Answer;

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
        let numbers = numbers.filter(|(index, count)| index < count);
        let (index, count) = numbers
            .context("write it as I/N, such as 0/4; I counts from 0, and must be below N")
            .or_kind(ErrorKind::Usage)?;
        Ok(Self { index, count })
    }
}

impl Shard {
    fn rows(self, total: usize) -> std::ops::Range<usize> {
        let edge = |index: usize| (total as u128 * index as u128 / self.count as u128) as usize;
        edge(self.index)..edge(self.index + 1)
    }
}

/// The options of [`predict`]. Each is the flag of the same name.
#[derive(Clone, Debug, Default)]
pub struct PredictOptions {
    /// Which columns are read.
    pub columns: TextColumns,
    /// Aspects that a model of pairs is asked about for every row; by default, those of its run.
    pub aspects: Vec<String>,
    /// The part of the corpus to score; by default, all.
    pub shard: Option<Shard>,
    /// Where the rows go.
    pub output: Destination,
    /// How the new columns' names begin; by default, with the task's name.
    pub prefix: Option<String>,
    /// Whether a further column gives the words that weighed most for each label.
    pub explain: bool,
}

impl PredictOptions {
    /// The columns that are added to the rows.
    pub fn added(&self, model: &Model) -> Vec<Added> {
        let aspects = self.aspects_for(model).unwrap_or_default();
        output::columns_by_aspect(model.task(), &aspects, &self.prefix, self.explain)
    }

    fn aspects_for(&self, model: &Model) -> Result<Vec<String>> {
        let has_pair = self.columns.pair.is_some();
        let has_own = has_pair || !self.aspects.is_empty();
        let aspects = if has_own { &self.aspects } else { &model.config.aspects };
        if !aspects.is_empty() && model.task().kind == TaskKind::Regression {
            return Err(ErrorKind::Usage.tag(anyhow!("`aspects=` needs a model that has classes")));
        }
        aspects::checked(aspects, has_pair)
    }

    /// A writer for so many `rows`, if not for all of the corpus's.
    fn writer<'a>(
        &self,
        texts: &Texts,
        rows: Option<usize>,
        model: &'a Model,
    ) -> Result<Writer<'a>> {
        let (added, selection) = (self.added(model), Selection { rows, ..Selection::default() });
        Ok(Writer::new(
            Output::select(&texts.corpus, &self.output, &added, &selection)?,
            rows.unwrap_or(1),
            model,
            self.explain,
        )
        .by_aspect(&self.aspects_for(model)?))
    }
}

/// Streams the rows through a model, on that model's runtime. Nothing is refitted.
pub fn predict(
    rows: impl Rows,
    model: &Model,
    options: &PredictOptions,
) -> Result<Outcome<Summary>> {
    Job::run(&rows, &model.runtime, |corpus, job| {
        let texts = Texts::new(corpus, &options.columns, &[])?;
        job.introduce(&texts)?;
        run(&texts, model, options, job)
    })
}

pub fn run(
    texts: &Texts,
    model: &Model,
    options: &PredictOptions,
    job: &Job,
) -> Result<Outcome<Summary>> {
    let (rows, aspects) = (texts.corpus.len(), &options.aspects_for(model)?);
    let wanted = options.shard.map_or(0..rows, |shard| shard.rows(rows));
    model.task().check_whole_texts()?;
    model.config.check_pair(texts.has_pair() || !aspects.is_empty())?;
    if !aspects.is_empty() {
        aspects::warn_unless_of_pairs(model, job);
    }
    let mut writer = options.writer(texts, Some(wanted.len()), model)?;
    let mut answers = Resumable::new(model, (texts, aspects), wanted.start, &options.output, job)?;
    let restored = answers.saved / aspects.len().max(1);
    let outcome = job.track("predicting", wanted.len().saturating_sub(restored), |report| {
        let size = ChunkSize::for_model_on(job.context.device);
        let mut chunks = texts.chunks(size)?;
        let mut read = || {
            let mut parts = chunks.by_ref().map(|chunk| chunk.map(|it| it.within(&wanted)));
            let part = parts.find(|part| part.as_ref().map_or(true, |it| !it.rows.is_empty()));
            let paired = |it: Chunk| Chunk { rows: aspects::paired(it.rows, aspects), ..it };
            part.transpose().map(|part| part.map(paired))
        };
        // While the model reads one chunk, the last is written and the next is read.
        let (mut next, mut answered) = (read()?, None::<(Chunk, Vec<Answer>)>);
        while next.is_some() || answered.is_some() {
            let (current, last) = (next, answered);
            let write = |(chunk, answers): (Chunk, Vec<Answer>)| {
                writer.write(&chunk, model.decide(&chunk.rows, &answers))
            };
            let answer = |chunk: Chunk| answers.read(&chunk.rows).map(|answers| (chunk, answers));
            let (own, following) = rayon::join(
                || current.map(answer).transpose(),
                || last.map_or(Ok(()), write).and_then(|()| read()),
            );
            (next, answered) = (following?, own?);
            if let Some((chunk, _)) = &answered {
                report(
                    (chunk.start + chunk.records.len() - wanted.start).saturating_sub(restored),
                )?;
            }
        }
        Ok(())
    });
    let outcome = outcome.and_then(|()| writer.finish("pass", job));
    // A corpus that has changed may have given other rows than those that the answers stand for.
    if outcome.as_ref().err().is_none_or(|error| ErrorKind::of(error) == ErrorKind::Input) {
        answers.discard();
    }
    outcome
}

/// Answers the rows of a [`Feed`] as they arrive. `first` is the corpus that came with it.
pub fn predict_feed(
    first: &Corpus,
    feed: Feed,
    model: &Model,
    options: &PredictOptions,
) -> Result<Outcome<Summary>> {
    Job::run(first, &model.runtime, |first, job| {
        let texts = feed_texts(first, options).or_kind(ErrorKind::Usage)?;
        job.say(&format!(
            "standard input: JSON Lines, answered as they arrive; text column {}",
            texts.text_columns()
        ));
        let (mut writer, mut predictor) = (options.writer(&texts, None, model)?, model.predictor());
        let aspects = options.aspects_for(model)?;
        for records in feed {
            let records = records.or_kind(ErrorKind::Input)?;
            let chunk = Chunk {
                start: 0,
                rows: aspects::paired(records.iter().map(|it| texts.row(it)).collect(), &aspects),
                records,
            };
            writer.write(&chunk, predictor.predict(&chunk.rows)?)?;
        }
        writer.finish("pass", job)
    })
}

fn feed_texts(first: Corpus, options: &PredictOptions) -> Result<Texts> {
    ensure!(options.shard.is_none(), "rows that are still arriving have no shards");
    ensure!(
        !options.columns.text.is_empty()
            || first.column("text").is_ok()
            || first.columns().len() == 1,
        "one line cannot tell which of `{}` holds the text; name it with `text=`",
        first.columns().join("`, `")
    );
    Texts::new(first, &options.columns, &[]).context("the first line must have the columns")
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
