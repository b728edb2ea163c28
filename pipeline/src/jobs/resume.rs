//! The answers of a `predict` so far, kept beside its output so that it can go on after a stop.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use textassay_core::{ErrorContext, Result, Row};
use textassay_corpus::{Destination, Texts};
use textassay_disk::{Target, digest, folder};

use crate::fit::pace::Pace;
use crate::fit::pass::Pass;
use crate::job::Job;
use crate::jobs::aspects;
use crate::model::Model;
use crate::model::predictor::{Answer, Predictor};

/// Answers wait in memory until there are so many, or for so long. A short job so writes none.
const MOST_UNSAVED: usize = 1 << 16;
const LONGEST_UNSAVED: Duration = Duration::from_secs(10);
/// The rows whose logits stand for the model's weights.
const PROBE_ROWS: usize = 32;

/// Gives the answers for consecutive rows: first those that were saved, and then the model's.
pub struct Resumable<'a> {
    model: &'a Model,
    texts: &'a Texts,
    /// With any, a row has an answer for each.
    aspects: &'a [String],
    /// The position in the corpus of the first row.
    start: usize,
    predictor: Predictor<'a>,
    pace: Pace,
    /// `None` if nothing is to be saved.
    folder: Option<PathBuf>,
    pass: Option<Pass>,
    /// The rows answered, and those in `pass`.
    done: usize,
    pub saved: usize,
    unsaved: Vec<Answer>,
    last_save: Instant,
}

impl<'a> Resumable<'a> {
    pub fn new(
        model: &'a Model,
        (texts, aspects): (&'a Texts, &'a [String]),
        start: usize,
        output: &Destination,
        job: &Job,
    ) -> Result<Self> {
        let folder = match output.path().map(Target::of).transpose()? {
            Some(Target::File(path)) if job.can_resume() => Some(folder::for_progress(&path)?),
            _ => None,
        };
        let mut it = Self {
            model,
            texts,
            aspects,
            start,
            predictor: model.predictor(),
            pace: Pace::on(job.context.device),
            folder,
            pass: None,
            done: 0,
            saved: 0,
            unsaved: Vec::new(),
            last_save: Instant::now(),
        };
        if it.folder.as_ref().is_some_and(|folder| folder.exists()) {
            it.saved = it.pass()?.rows()?;
            job.say(&match it.saved {
                0 => "predicting: the saved answers are of other rows or another model, so it starts again".to_owned(),
                rows => format!("predicting: resuming after row {}", start + rows / aspects.len().max(1)),
            });
        }
        Ok(it)
    }

    /// The answers for the next rows.
    pub fn read(&mut self, rows: &[Row]) -> Result<Vec<Answer>> {
        if self.folder.is_none() {
            return self.predictor.read(rows);
        }
        let known = self.done..self.saved.clamp(self.done, self.done + rows.len());
        let mut answers =
            if known.is_empty() { Vec::new() } else { self.pass()?.answers(known)? };
        while answers.len() < rows.len() {
            let (rest, started) = (&rows[answers.len()..], Instant::now());
            let (count, cost) = self.pace.step_for(rest.iter().map(Some), &self.predictor);
            let new = self.predictor.read(&rest[..count])?;
            self.pace.took(cost, started.elapsed());
            self.unsaved.extend_from_slice(&new);
            answers.extend(new);
            if self.unsaved.len() >= MOST_UNSAVED || self.last_save.elapsed() >= LONGEST_UNSAVED {
                let (at, unsaved) = (self.saved, std::mem::take(&mut self.unsaved));
                self.pass()?.write(at, &unsaved)?;
                (self.saved, self.last_save) = (at + unsaved.len(), Instant::now());
            }
        }
        self.done += rows.len();
        Ok(answers)
    }

    /// Deletes what was saved. The rows are whole without it, so a failure is no error.
    pub fn discard(self) {
        drop(self.pass);
        self.folder.into_iter().for_each(|folder| drop(fs::remove_dir_all(folder)));
    }

    /// The file for these rows and this model. Any other in the folder is deleted.
    fn pass(&mut self) -> Result<&mut Pass> {
        let pass = match self.pass.take() {
            Some(pass) => pass,
            None => {
                let folder = self.folder.as_ref().context("no answers are kept")?;
                let path = folder.join(self.key()?);
                if !path.is_file() {
                    drop(fs::remove_dir_all(folder));
                    fs::create_dir(folder)
                        .with_context(|| format!("cannot write {}", folder.display()))?;
                }
                Pass::open(Some(&path), self.model.task().classes.len())?
            }
        };
        Ok(self.pass.insert(pass))
    }

    /// A model is known by its files and, since those may have been replaced after it was loaded, by
    /// what it says of some rows.
    fn key(&self) -> Result<String> {
        let rows = self.texts.corpus.records()?.map(|record| Ok(self.texts.row(&record?)));
        let filled = rows.filter(|row: &Result<Row>| !row.as_ref().is_ok_and(Row::is_blank));
        let probe = filled.take(PROBE_ROWS).collect::<Result<_>>()?;
        let answers = self.model.predictor().read(&aspects::paired(probe, self.aspects))?;
        let logits = Vec::from_iter(answers.iter().map(|answer| &answer.logits));
        let Model { config, runtime, origin, .. } = self.model;
        let files = origin.as_ref().and_then(|revision| revision(runtime).ok());
        digest::of_value(&(
            runtime.code()?,
            self.texts.digest()?,
            self.start,
            self.aspects,
            config,
            files,
            logits,
        ))
    }
}
