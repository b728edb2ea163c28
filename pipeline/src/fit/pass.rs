//! One model's reading of a whole corpus, saved as it goes.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Instant;

use textassay_core::{ErrorContext, ErrorKind, Matrix, Result, TokenCount};
use textassay_corpus::{Chunk, ChunkSize, Texts};

use crate::fit::pace::Pace;
use crate::job::Job;
use crate::model::Model;
use crate::model::mix::{Mix, add};
use crate::model::predictor::Answer;

/// A file with one record for each row: its logits as `f32`, then its three token counts as `u32`,
/// all little-endian.
pub struct Pass {
    file: File,
    path: Option<PathBuf>,
    classes: usize,
}

fn cannot_write(path: &Option<PathBuf>) -> String {
    format!("cannot write to {}", path.clone().unwrap_or_else(std::env::temp_dir).display())
}

impl Pass {
    /// Has `model` read whatever part of `texts` the file at `path` still lacks. With no path,
    /// the file is anonymous and goes when the program does.
    ///
    /// `known` gives the answers that a run of rows already has; only those with none are read.
    pub fn run(
        activity: &str,
        model: &Model,
        texts: &Texts,
        path: Option<&Path>,
        known: impl Fn(Range<usize>) -> Result<Vec<Option<Answer>>>,
        job: &Job,
    ) -> Result<Self> {
        let mut pass = Self::open(path, model.task().classes.len())?;
        let (saved, total) = (pass.rows()?, texts.corpus.len());
        if saved >= total {
            job.say(&format!("{activity}: kept from an earlier run"));
            return Ok(pass);
        }
        if saved > 0 {
            job.say(&format!("{activity}: resuming after row {saved}"));
        }
        let (mut predictor, mut pace) = (model.predictor(), Pace::on(job.context.device));
        let mut read_chunk = |Chunk { start, rows, .. }, report: &dyn Fn(usize) -> Result<()>| {
            let (mut at, end) = (start, start + rows.len());
            if end <= saved {
                return Ok(());
            }
            let mut rows: Vec<_> = rows.into_iter().zip(known(start..end)?).collect();
            at += rows.drain(..saved.saturating_sub(start)).len();
            while !rows.is_empty() {
                let unknown = rows.iter().map(|(row, known)| known.is_none().then_some(row));
                let (count, cost) = pace.step_for(unknown, &predictor);
                let started = Instant::now();
                let answers = predictor.complete(rows.drain(..count))?;
                pace.took(cost, started.elapsed());
                pass.write(at, &answers)?;
                at += count;
                report(at - saved)?;
            }
            Ok(())
        };
        let outcome = job.track(activity, total - saved, |report| {
            let size = ChunkSize::for_model_on(job.context.device);
            texts.for_each_chunk(size, |chunk| read_chunk(chunk, report))
        });
        // A corpus that has changed may have given other rows than those that this file stands for.
        if outcome.as_ref().is_err_and(|error| ErrorKind::of(error) == ErrorKind::Input) {
            pass.file.set_len((saved * pass.width()) as u64)?;
        }
        outcome.map(|()| pass)
    }

    /// This pass with a member's `own` mixed in, and then its biases. `watch` sees each row before and after.
    pub fn mixed(
        &self,
        own: &Self,
        (mix, biases): (Mix, &[f32]),
        mut watch: impl FnMut(&Answer, &Answer),
    ) -> Result<Self> {
        let mut mixed = Self::open(None, self.classes)?;
        for rows in self.blocks()? {
            let mut answers = self.answers(rows.clone())?;
            for (answer, own) in answers.iter_mut().zip(own.answers(rows.clone())?) {
                let before = answer.clone();
                mix.apply(&mut answer.logits, &own.logits);
                if before.was_read() || own.was_read() {
                    add(&mut answer.logits, biases);
                }
                if mix.before == 0.0 {
                    answer.tokens = own.tokens;
                }
                watch(&before, answer);
            }
            mixed.write(rows.start, &answers)?;
        }
        Ok(mixed)
    }

    /// The rows that were really read.
    pub fn count_read(&self) -> Result<usize> {
        let count =
            |rows| Ok(self.answers(rows)?.iter().filter(|answer| answer.was_read()).count());
        self.blocks()?.map(count).sum()
    }

    fn blocks(&self) -> Result<impl Iterator<Item = Range<usize>>> {
        const BLOCK: usize = 1024;
        let rows = self.rows()?;
        Ok((0..rows).step_by(BLOCK).map(move |start| start..rows.min(start + BLOCK)))
    }

    /// The rows whose records are whole.
    pub fn rows(&self) -> Result<usize> {
        Ok(self.file.metadata()?.len() as usize / self.width())
    }

    pub fn open(path: Option<&Path>, classes: usize) -> Result<Self> {
        let file = match path {
            Some(path) => {
                File::options().read(true).write(true).create(true).truncate(false).open(path)
            }
            None => tempfile::tempfile(),
        };
        let path = path.map(Path::to_owned);
        Ok(Self { file: file.with_context(|| cannot_write(&path))?, path, classes })
    }

    fn width(&self) -> usize {
        4 * (self.classes + 3)
    }

    pub fn write(&mut self, start: usize, answers: &[Answer]) -> Result<()> {
        let words = answers.iter().flat_map(|Answer { logits, tokens }| {
            logits.iter().map(|logit| logit.to_bits()).chain([
                tokens.all,
                tokens.unknown,
                tokens.cut,
            ])
        });
        self.file.seek(SeekFrom::Start((start * self.width()) as u64))?;
        (self.file.write_all(&words.flat_map(u32::to_le_bytes).collect::<Vec<_>>()))
            .and_then(|()| if self.path.is_some() { self.file.sync_data() } else { Ok(()) })
            .with_context(|| cannot_write(&self.path))
    }

    /// The answers for a run of rows.
    pub fn answers(&self, rows: Range<usize>) -> Result<Vec<Answer>> {
        let mut bytes = vec![0; rows.len() * self.width()];
        (&self.file).seek(SeekFrom::Start((rows.start * self.width()) as u64))?;
        (&self.file).read_exact(&mut bytes)?;
        let decode = |record: &[u8]| {
            let words: Vec<u32> =
                record.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
            let (logits, counts) = words.split_at(self.classes);
            Answer {
                logits: logits.iter().copied().map(f32::from_bits).collect(),
                tokens: TokenCount { all: counts[0], unknown: counts[1], cut: counts[2] },
            }
        };
        Ok(bytes.chunks_exact(self.width()).map(decode).collect())
    }

    /// The answers for scattered rows.
    pub fn at(&self, positions: &[usize]) -> Result<Vec<Answer>> {
        positions.iter().map(|&at| Ok(self.answers(at..at + 1)?.remove(0))).collect()
    }

    /// Their logits.
    pub fn logits(&self, positions: &[usize]) -> Result<Matrix> {
        Ok(Matrix::of_rows(
            self.classes,
            self.at(positions)?.into_iter().map(|answer| answer.logits),
        ))
    }
}
