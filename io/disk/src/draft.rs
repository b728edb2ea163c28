//! The next version of a file or folder, which is written beside it and then takes its place.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

const PREFIX: &str = ".textassay-";

/// The scratch folders of this process's drafts. Whoever holds the lock is alone in making, moving
/// or removing one, so [`abandon_drafts`] never sees that half done.
static OPEN: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn open_drafts() -> MutexGuard<'static, Vec<PathBuf>> {
    OPEN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A place to write what will replace a target. Dropped without [`Self::commit`], it leaves nothing.
///
/// If the process is killed instead, the next draft for the same target clears up after it.
pub struct Draft {
    target: PathBuf,
    /// A hidden folder beside the target, with `lock`, `new` and, during a commit, `old`.
    scratch: PathBuf,
    /// Tells other processes that this draft is alive.
    lock: Option<File>,
}

impl Draft {
    /// The target's folder must exist. A target that is a link is replaced, not followed.
    pub fn beside(target: &Path) -> io::Result<Self> {
        let target = std::path::absolute(target)?;
        let (parent, mut name) = (target.parent().unwrap_or(&target), DefaultHasher::new());
        target.file_name().hash(&mut name);
        let prefix = format!("{PREFIX}{:08x}-", name.finish() as u32);
        let mut open = open_drafts();
        sweep(parent, &prefix, &target);
        let scratch = tempfile::Builder::new().prefix(&prefix).tempdir_in(parent)?;
        let lock = File::create(scratch.path().join("lock"))?;
        // Where locks do not work, neither does the one that a sweep needs.
        drop(lock.try_lock());
        let scratch = scratch.keep();
        open.push(scratch.clone());
        Ok(Self { target, scratch, lock: Some(lock) })
    }

    /// Where the caller makes the new file or folder.
    pub fn path(&self) -> PathBuf {
        self.scratch.join("new")
    }

    /// Syncs what was written, and puts it in the target's place.
    pub fn commit(self) -> io::Result<()> {
        let (new, old) = (self.path(), self.scratch.join("old"));
        sync(&new)?;
        let _alone = open_drafts();
        // One rename replaces a file, but not a folder.
        if new.is_dir() && self.target.exists() {
            fs::rename(&self.target, &old)?;
        }
        fs::rename(&new, &self.target).inspect_err(|_| drop(fs::rename(&old, &self.target)))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let mut open = open_drafts();
        // On NFS, a file that is still open keeps its folder from being removed.
        self.lock.take();
        drop(fs::remove_dir_all(&self.scratch));
        open.retain(|scratch| *scratch != self.scratch);
    }
}

/// Whether a name in a folder is that of a draft.
pub fn is_draft(name: &str) -> bool {
    name.starts_with(PREFIX)
}

/// Removes every draft of this process, which must then exit: from now on, a thread that makes,
/// commits or drops a draft waits for ever.
pub fn abandon_drafts() {
    let open = open_drafts();
    for scratch in open.iter() {
        // Under another name, it gets no new files from the threads that are still running.
        let moved = scratch.with_added_extension("abandoned");
        drop(fs::remove_dir_all(fs::rename(scratch, &moved).map_or(scratch, |()| &moved)));
    }
    std::mem::forget(open);
}

/// Removes the drafts for `target` whose process has died. Failing to is no reason to stop.
fn sweep(parent: &Path, prefix: &str, target: &Path) {
    for entry in parent.read_dir().into_iter().flatten().flatten() {
        let is_draft = entry.file_name().to_string_lossy().starts_with(prefix)
            && entry.file_type().is_ok_and(|kind| kind.is_dir());
        let lock = || File::options().write(true).open(entry.path().join("lock"));
        if is_draft && lock().is_ok_and(|lock| lock.try_lock().is_ok()) {
            // It may have died between the two renames of a commit.
            if !target.exists() {
                drop(fs::rename(entry.path().join("old"), target));
            }
            drop(fs::remove_dir_all(entry.path()));
        }
    }
}

fn sync(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return path.read_dir()?.try_for_each(|entry| sync(&entry?.path()));
    }
    // Windows syncs only what is open for writing. A read-only file is a link to a synced one.
    if cfg!(windows) && path.metadata()?.permissions().readonly() {
        return Ok(());
    }
    File::options().read(true).write(cfg!(windows)).open(path)?.sync_all()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn draft_of(target: &Path, content: &str) -> Draft {
        let draft = Draft::beside(target).unwrap();
        fs::create_dir(draft.path()).unwrap();
        fs::write(draft.path().join("file"), content).unwrap();
        draft
    }

    fn content(target: &Path) -> String {
        fs::read_to_string(target.join("file")).unwrap()
    }

    #[test]
    fn only_a_commit_changes_the_target_and_live_drafts_leave_each_other_alone() {
        let parent = tempfile::tempdir().unwrap();
        let target = parent.path().join("model");
        let [first, second, third] = ["1", "2", "3"].map(|text| draft_of(&target, text));
        first.commit().unwrap();
        drop(second);
        assert_eq!(content(&target), "1");
        third.commit().unwrap();
        assert_eq!(content(&target), "3");
        assert_eq!(parent.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn a_folder_that_a_dead_process_had_moved_aside_comes_back() {
        let parent = tempfile::tempdir().unwrap();
        let target = parent.path().join("model");
        let dead = draft_of(&target, "").scratch.clone();
        fs::create_dir_all(dead.join("old")).unwrap();
        fs::write(dead.join("old/file"), "kept").unwrap();
        fs::write(dead.join("lock"), "").unwrap();
        drop(Draft::beside(&target).unwrap());
        assert_eq!((content(&target).as_str(), dead.exists()), ("kept", false));
    }
}
