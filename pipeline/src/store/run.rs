//! The run folder: finished stages, and what a run leaves behind.

use std::cell::RefCell;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use serde::Serialize;
use textassay_core::{ErrorContext, Result, bail, ensure};
use textassay_disk::{Draft, is_draft};

use super::{digest, folder};
use crate::scorer::Scorer;
use crate::{Host, Summary};

const FORMAT: u32 = 1;
const MANIFEST: &str = "textassay-run.json";
const LOCK: &str = ".lock";
const REPORT: &str = "report.html";
const SUMMARY: &str = "summary.json";

/// A locked run folder or, for a run that keeps nothing, none.
pub struct Run {
    folder: Option<(PathBuf, File)>,
    /// The stages that this run has asked for. Any others are stale.
    stages: RefCell<Vec<PathBuf>>,
    /// The new scorer and recipe, until the rows that they go with are written.
    result: RefCell<Option<(Draft, String)>>,
}

impl Run {
    /// Opens or creates the folder, and holds its lock until dropped.
    pub fn open(folder: Option<&Path>) -> Result<Self> {
        let folder = folder
            .map(|folder| Ok::<_, textassay_core::Error>((folder.to_owned(), adopt(folder)?)));
        Ok(Self {
            folder: folder.transpose()?,
            stages: RefCell::default(),
            result: RefCell::default(),
        })
    }

    /// The scorer of the run in `folder`, if that is a run.
    pub fn scorer_in(folder: &Path) -> Result<Option<PathBuf>> {
        if !folder.join(MANIFEST).is_file() {
            return Ok(None);
        }
        folder::check_format(&folder.join(MANIFEST), FORMAT)?;
        let model = folder.join("model");
        ensure!(
            model.is_dir(),
            "the run {} did not finish; give its `score` command again",
            folder.display()
        );
        Ok(Some(model))
    }

    /// Where the stage `name` keeps its work, given all that the work depends on. That includes the
    /// stages asked for before it.
    pub fn stage<T: Serialize>(
        &self,
        name: &str,
        host: &Host,
        inputs: impl FnOnce() -> Result<T>,
    ) -> Result<Option<PathBuf>> {
        let Some((folder, _)) = &self.folder else { return Ok(None) };
        let mut stages = self.stages.borrow_mut();
        let before = stages.last().and_then(|path| path.file_name()?.to_str());
        let key = digest::of_value(&(host.program()?, before, inputs()?))?;
        stages.push(folder.join("stages").join(format!("{name}-{key}")));
        Ok(stages.last().cloned())
    }

    /// Writes the scorer beside the old one, which stays until [`Self::publish`]: if the new rows
    /// cannot be written, the old ones still have their own model.
    pub fn keep(&self, scorer: &Scorer, recipe: &str) -> Result<()> {
        let Some((folder, _)) = &self.folder else { return Ok(()) };
        let model = folder::draft(&folder.join("model"), |new| scorer.save_into(new))?;
        self.result.replace(Some((model, recipe.to_owned())));
        Ok(())
    }

    /// Puts what was kept in the place of the earlier result, whose summary and pages go.
    pub fn publish(&self) -> Result<()> {
        let (Some((folder, _)), Some((model, recipe))) = (&self.folder, self.result.take()) else {
            return Ok(());
        };
        let accounts = [SUMMARY, REPORT, "evaluation.html"].map(|name| folder.join(name));
        accounts.iter().filter(|path| path.exists()).try_for_each(|path| folder::remove(path))?;
        model.commit().with_context(|| folder::cannot_write(&folder.join("model")))?;
        textassay_corpus::write_atomically(&folder.join("recipe.toml"), recipe.as_bytes())
    }

    /// Publishes the result with its summary and the report's `page`, unless that is empty, and
    /// removes what earlier and interrupted runs left.
    pub fn finish(self, summary: &Summary, page: &str) -> Result<()> {
        self.publish()?;
        let Some((folder, _)) = &self.folder else { return Ok(()) };
        folder::write_json(&folder.join(SUMMARY), summary)?;
        if !page.is_empty() {
            textassay_corpus::write_atomically(&folder.join(REPORT), page.as_bytes())?;
        }
        let stages = folder.join("stages");
        let drafts = folder::names(folder)?.into_iter().filter(|name| is_draft(name));
        (folder::names(&stages)?.into_iter().map(|name| stages.join(name)))
            .filter(|stage| !self.stages.borrow().contains(stage))
            .chain(drafts.map(|name| folder.join(name)))
            .try_for_each(|stale| folder::remove(&stale))
    }
}

/// A run that failed before it had any work to keep leaves no folder.
impl Drop for Run {
    fn drop(&mut self) {
        let Some((folder, _)) = &self.folder else { return };
        self.result.take();
        let is_bare = folder::names(folder)
            .is_ok_and(|names| names.len() == [MANIFEST, LOCK, "stages"].len());
        // Removing a folder fails unless it is empty.
        if is_bare && fs::remove_dir(folder.join("stages")).is_ok() {
            let files =
                [MANIFEST, LOCK].iter().try_for_each(|name| fs::remove_file(folder.join(name)));
            drop(files.and_then(|()| fs::remove_dir(folder)));
        }
    }
}

fn adopt(folder: &Path) -> Result<File> {
    let manifest = folder.join(MANIFEST);
    if manifest.exists() {
        folder::check_format(&manifest, FORMAT)?;
    } else {
        ensure!(
            folder::names(folder)?.iter().all(|name| name == LOCK || is_draft(name)),
            "{} is not empty and is not a run; choose another folder with --run",
            folder.display()
        );
    }
    let cannot = || format!("cannot write the run folder {}", folder.display());
    fs::create_dir_all(folder).with_context(cannot)?;
    check_plain(folder)?;
    let lock = File::create(folder.join(LOCK)).with_context(cannot)?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => {
            bail!(
                "another run is using {}; wait for it, or choose another -o or --run",
                folder.display()
            )
        }
        other => other.with_context(cannot)?,
    }
    folder::write_json(&manifest, &serde_json::json!({ "format": FORMAT }))?;
    fs::create_dir_all(folder.join("stages")).with_context(cannot)?;
    Ok(lock)
}

/// A run writes and deletes throughout its folder, and must not do so through someone's link.
fn check_plain(folder: &Path) -> Result<()> {
    let mut pending = vec![folder.to_owned()];
    while let Some(next) = pending.pop() {
        // What vanishes meanwhile belongs to another run, whose lock is about to be met.
        for entry in next.read_dir().into_iter().flatten().flatten() {
            let Ok(kind) = entry.file_type() else { continue };
            ensure!(
                kind.is_file() || kind.is_dir(),
                "{} is a link or a special file, which a run never holds; remove it, or choose \
                 another folder with --run",
                entry.path().display()
            );
            pending.extend(kind.is_dir().then(|| entry.path()));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(folder: &Path) -> String {
        Run::open(Some(folder)).err().expect("a refusal").to_string()
    }

    #[test]
    fn a_folder_is_used_by_one_run_at_a_time() {
        let folder = tempfile::tempdir().unwrap();
        let first = Run::open(Some(folder.path())).unwrap();
        assert!(refusal(folder.path()).contains("another run is using"));
        drop(first);
        assert!(Run::open(Some(folder.path())).is_ok());
    }

    #[test]
    fn other_folders_and_later_formats_are_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("thesis.txt"), "").unwrap();
        assert!(refusal(folder.path()).contains("is not a run"));
        assert_eq!(folder::names(folder.path()).unwrap(), ["thesis.txt"]);
        fs::write(folder.path().join(MANIFEST), r#"{"format": 2}"#).unwrap();
        assert!(refusal(folder.path()).contains("upgrade textassay"));
    }
}
