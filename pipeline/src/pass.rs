//! One scorer's reading of a whole corpus, saved as it goes.

mod pace;
mod reader;

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Instant;

use textassay_core::{ErrorContext, Matrix, Result, TokenCount};

use self::pace::Pace;
pub use self::reader::{Answer, Reader};
use crate::scorer::{Mix, Scorer};
use crate::texts::Chunk;
use crate::{Host, Texts};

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
    /// Has `scorer` read whatever part of `texts` the file at `path` still lacks. With no path,
    /// the file is anonymous and goes when the program does.
    ///
    /// `known` gives the answers that a run of rows already has; only those with none are read.
    pub fn run(
        activity: &str,
        scorer: &Scorer,
        texts: &Texts,
        path: Option<&Path>,
        known: impl Fn(Range<usize>) -> Result<Vec<Option<Answer>>>,
        host: &Host,
    ) -> Result<Self> {
        let mut pass = Self::open(path, scorer.card.task.classes.len())?;
        let (saved, total) =
            (pass.file.metadata()?.len() as usize / pass.width(), texts.corpus.len());
        if saved >= total {
            host.progress.say(&format!("{activity}: kept from an earlier run"));
            return Ok(pass);
        }
        if saved > 0 {
            host.progress.say(&format!("{activity}: going on after row {saved}"));
        }
        let left = (total - saved) as u64;
        host.progress.start(activity, "rows", left);
        let (mut reader, mut pace) = (Reader::new(scorer), Pace::on(host.context.device));
        let mut read_chunk = |Chunk { start, rows, .. }: Chunk| {
            let (mut at, end) = (start, start + rows.len());
            if end <= saved {
                return Ok(());
            }
            let known = known(start..end)?;
            let mut rows: Vec<_> = rows.into_iter().zip(known).collect();
            at += rows.drain(..saved.saturating_sub(start)).len();
            while !rows.is_empty() {
                let (count, cost) = pace.step(rows.iter().map(|(row, known)| {
                    if known.is_none() && reader.is_new(row) { Pace::cost(row) } else { 0 }
                }));
                let started = Instant::now();
                let answers = reader.complete(rows.drain(..count))?;
                pace.took(cost, started.elapsed());
                pass.write(at, &answers)?;
                at += count;
                host.progress.advance((at - saved) as u64, left);
            }
            Ok(())
        };
        let mut is_corpus_at_fault = true;
        let outcome = texts
            .for_each_chunk(|chunk| read_chunk(chunk).inspect_err(|_| is_corpus_at_fault = false));
        if let Err(error) = outcome {
            // A corpus that has changed may have given other rows than those that this file stands
            // for. One that could not be read has not.
            if is_corpus_at_fault && !error.root_cause().is::<std::io::Error>() {
                pass.file.set_len((saved * pass.width()) as u64)?;
            }
            return Err(error);
        }
        host.progress.finish();
        Ok(pass)
    }

    /// This pass with a member's `own` mixed in, row by row.
    pub fn mixed(&self, own: &Self, mix: Mix) -> Result<Self> {
        let mut mixed = Self::open(None, self.classes)?;
        for rows in self.blocks()? {
            let mut answers = self.answers(rows.clone())?;
            for (answer, own) in answers.iter_mut().zip(own.answers(rows.clone())?) {
                mix.apply(&mut answer.logits, &own.logits);
                if mix.before == 0.0 {
                    answer.tokens = own.tokens;
                }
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
        let rows = self.file.metadata()?.len() as usize / self.width();
        Ok((0..rows).step_by(BLOCK).map(move |start| start..rows.min(start + BLOCK)))
    }

    fn open(path: Option<&Path>, classes: usize) -> Result<Self> {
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

    fn write(&mut self, start: usize, answers: &[Answer]) -> Result<()> {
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

    /// The logits of scattered rows.
    pub fn logits(&self, positions: &[usize]) -> Result<Matrix> {
        let mut logits = Matrix::zeros(0, self.classes);
        for &position in positions {
            logits.push(&self.answers(position..position + 1)?[0].logits);
        }
        Ok(logits)
    }
}
