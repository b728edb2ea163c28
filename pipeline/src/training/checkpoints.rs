//! What is kept of unfinished training, so that it can go on after a stop: the last checkpoint, and
//! the answers of the folds that are done. Each is named by a digest of all that it depends on.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use textassay_core::{ErrorContext, Result};
use textassay_disk::{digest, folder};

use crate::job::Job;

/// This leaves room in a minute for the step that is under way, and for the writing.
const INTERVAL: Duration = Duration::from_secs(40);
/// Training gets at least this many times as long as writing took.
const PATIENCE: u32 = 9;

const CHECKPOINT: &str = "checkpoint-";
/// In a checkpoint, what the backbone wrote and what the pipeline did.
const STATE: &str = "state";
const NOTES: &str = "notes.cbor";

/// The checkpoint of one training. It takes the place of any other.
pub struct Checkpoint<'a> {
    job: &'a Job<'a>,
    path: PathBuf,
    /// `None` once writing has failed.
    due: Option<Instant>,
}

impl<'a> Checkpoint<'a> {
    /// `None` if the job keeps nothing. `inputs` gives all that the training depends on.
    pub fn of(job: &'a Job, inputs: &dyn Fn() -> Result<String>) -> Result<Option<Self>> {
        let due = Instant::now().checked_add(job.checkpoint_interval.unwrap_or(INTERVAL));
        Ok(path(CHECKPOINT, job, inputs)?.map(|path| Self { job, path, due }))
    }

    /// If there is one, has `read` take up the backbone's part, and gives the notes saved with it.
    pub fn read<T: DeserializeOwned>(
        &self,
        read: &mut dyn FnMut(&Path) -> Result<()>,
    ) -> Result<Option<T>> {
        load(&self.path, |folder| read(&folder.join(STATE)))
    }

    pub fn write_if_due(
        &mut self,
        notes: &impl Serialize,
        write: &mut dyn FnMut(&Path) -> Result<()>,
    ) {
        let started = Instant::now();
        if self.due.is_none_or(|due| started < due) {
            return;
        }
        let is_saved = save(&self.path, notes, self.job, |new| {
            self.remove_others()?;
            fs::create_dir(new.join(STATE))?;
            write(&new.join(STATE))
        });
        let wait =
            self.job.checkpoint_interval.unwrap_or(INTERVAL.max(PATIENCE * started.elapsed()));
        self.due = Instant::now().checked_add(wait).filter(|_| is_saved);
    }

    fn remove_others(&self) -> Result<()> {
        let parent = self.path.parent().context("it is the root")?;
        let all = folder::names(parent)?.into_iter().filter(|name| name.starts_with(CHECKPOINT));
        let mut others = all.map(|name| parent.join(name)).filter(|path| *path != self.path);
        Ok(others.try_for_each(fs::remove_dir_all)?)
    }
}

/// The answers of a fold that are kept from an earlier run, or else those of `train`, which then are.
pub fn fold<T: Serialize + DeserializeOwned>(
    job: &Job,
    inputs: &dyn Fn() -> Result<String>,
    train: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let Some(path) = path("fold-", job, inputs)? else { return train() };
    if let Some(answers) = load(&path, |_| Ok(()))? {
        job.say("cross-validating: a fold is kept from an earlier run");
        return Ok(answers);
    }
    let answers = train()?;
    save(&path, &answers, job, |_| Ok(()));
    Ok(answers)
}

fn path(kind: &str, job: &Job, inputs: &dyn Fn() -> Result<String>) -> Result<Option<PathBuf>> {
    let Some(folder) = job.checkpoints.get() else { return Ok(None) };
    let key = job.code()?.map(|code| digest::of_value(&(code, inputs()?))).transpose()?;
    Ok(key.map(|key| folder.join(format!("{kind}{key}"))))
}

fn load<T: DeserializeOwned>(
    path: &Path,
    read: impl FnOnce(&Path) -> Result<()>,
) -> Result<Option<T>> {
    let load = || -> Result<T> {
        textassay_disk::check_folder(path, path)?;
        read(path)?;
        Ok(ciborium::from_reader(BufReader::new(File::open(path.join(NOTES))?))?)
    };
    (path.exists().then(load).transpose())
        .with_context(|| format!("cannot read {} (delete it, and it is redone)", path.display()))
}

/// Whether it succeeded. The result does not need what is saved, so a failure is only a warning.
fn save(
    path: &Path,
    notes: &impl Serialize,
    job: &Job,
    write: impl FnOnce(&Path) -> Result<()>,
) -> bool {
    let saved = folder::replace(path, |new| {
        let mut bytes = Vec::new();
        ciborium::into_writer(notes, &mut bytes)?;
        fs::write(new.join(NOTES), bytes)?;
        write(new)
    });
    let warn = |error: &_| job.warn(format!("training went on without checkpoints: {error:#}"));
    saved.inspect_err(warn).is_ok()
}
