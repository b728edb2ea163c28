//! One repository's folder in the cache, in the layout of Python's `huggingface_hub`.

use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use textassay_core::{ErrorContext, Repository, Result, ensure};
use textassay_disk::Draft;

use crate::{id, wanted};

/// A 404 that the hub has not confirmed is believed once it comes again after this long.
const PASSING_FAULT: Duration = Duration::from_secs(60);

/// What the cache can say of a list of alternative files.
pub enum Lookup {
    /// One of them, or that the repository has none.
    Known(Option<PathBuf>),
    /// It seems to have none, but that may have been a proxy's passing fault.
    Doubtful,
    /// Only the hub can tell.
    Unknown,
}

/// Refuses a name that would lead out of the cache. Names can come from a model's own files.
pub fn check_name(file: &str) -> Result<()> {
    let is_inside = Path::new(file).components().all(|part| matches!(part, Component::Normal(_)));
    ensure!(is_inside && !file.is_empty(), "`{file}` is not a path inside a repository");
    Ok(())
}

/// Whether `revision` is a full commit hash.
pub fn is_commit(revision: &str) -> bool {
    revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A repository's place in the cache. Reading it writes nothing and takes no lock.
pub struct Cache {
    folder: PathBuf,
    locks: PathBuf,
    wanted: String,
}

impl Cache {
    pub fn new(root: &Path, repository: &Repository) -> Self {
        let name = match repository {
            Repository::Model(_) => format!("models/{}", id(repository)),
            Repository::Dataset(_) => format!("datasets/{}", id(repository)),
        };
        let name = name.replace(['/', '\\'], "--");
        Self {
            folder: root.join(&name),
            locks: root.join(".locks").join(name),
            wanted: wanted(repository).to_owned(),
        }
    }

    /// The commit that the cached files belong to.
    pub fn revision(&self) -> Option<String> {
        if is_commit(&self.wanted) {
            return Some(self.wanted.clone());
        }
        let text = fs::read_to_string(self.reference()).ok()?;
        is_commit(text.trim()).then(|| text.trim().to_owned())
    }

    pub fn look_up(&self, files: &[&str]) -> Lookup {
        let Some(revision) = self.revision() else { return Lookup::Unknown };
        let found = files.iter().map(|file| self.path(&revision, file)).find(|path| path.is_file());
        if found.is_some() || files.iter().all(|file| self.is_absent(&revision, file)) {
            Lookup::Known(found)
        } else if files.iter().all(|file| {
            self.is_absent(&revision, file) || self.absence(&revision, file, false).is_file()
        }) {
            Lookup::Doubtful
        } else {
            Lookup::Unknown
        }
    }

    /// Whether the hub has said that it has no such file.
    pub fn is_absent(&self, revision: &str, file: &str) -> bool {
        let is_repeated =
            || self.absence(revision, file, false).metadata().is_ok_and(|it| it.len() > 0);
        self.absence(revision, file, true).is_file() || is_repeated()
    }

    /// Waits until no other thread or process is downloading from this repository.
    pub fn lock(&self) -> Result<Writer<'_>> {
        let lock = write_to(&self.locks.join("textassay.lock"), |path| {
            let lock = File::create(path)?;
            lock.lock().map(|()| lock)
        })?;
        let staging = write_to(&self.locks.join("download"), Draft::beside)?;
        Ok(Writer { cache: self, staging, _lock: lock })
    }

    fn reference(&self) -> PathBuf {
        self.folder.join("refs").join(&self.wanted)
    }

    fn path(&self, revision: &str, file: &str) -> PathBuf {
        self.folder.join("snapshots").join(revision).join(file)
    }

    /// Python trusts `.no_exist`, so that holds only what the hub itself has confirmed. A mirror's 404
    /// is noted apart, or a model from one could never load offline.
    fn absence(&self, revision: &str, file: &str, is_confirmed: bool) -> PathBuf {
        self.folder
            .join(if is_confirmed { ".no_exist" } else { ".textassay_not_found" })
            .join(revision)
            .join(file)
    }
}

/// The right to add to a repository's cache.
pub struct Writer<'a> {
    cache: &'a Cache,
    /// Never committed: files leave it one by one.
    staging: Draft,
    _lock: File,
}

impl Writer<'_> {
    /// Where files lie until they are whole.
    pub fn staging(&self) -> PathBuf {
        self.staging.path()
    }

    /// Makes `revision` the one that all later files come from, unless there is one.
    pub fn pin(&self, revision: &str) -> Result<()> {
        if self.cache.revision().is_some() {
            return Ok(());
        }
        write_to(&self.cache.reference(), |path| fs::write(path, revision))
    }

    /// Moves a whole file into the cache.
    pub fn add(&self, revision: &str, file: &str, staged: &Path) -> Result<PathBuf> {
        write_to(&self.cache.path(revision, file), |path| {
            File::options().write(true).open(staged)?.sync_all()?;
            fs::rename(staged, path).map(|()| path.to_owned())
        })
    }

    pub fn mark_absent(&self, revision: &str, file: &str, is_confirmed: bool) -> Result<()> {
        write_to(&self.cache.absence(revision, file, is_confirmed), |path| {
            match path.metadata().and_then(|it| it.modified()) {
                Err(_) => fs::write(path, ""),
                Ok(first) if first.elapsed().is_ok_and(|age| age > PASSING_FAULT) => {
                    fs::write(path, "twice")
                }
                Ok(_) => Ok(()),
            }
        })
    }
}

fn write_to<T>(path: &Path, write: impl FnOnce(&Path) -> io::Result<T>) -> Result<T> {
    path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| write(path)).with_context(|| {
        format!("cannot write {} (HF_HUB_CACHE chooses another cache)", path.display())
    })
}
