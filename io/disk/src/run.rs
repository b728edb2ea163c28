//! The run folder: its lock, its finished stages, and what a run leaves behind.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use serde::Serialize;
use textassay_core::{ErrorContext, Result, bail, ensure};

use crate::{Draft, check_format, folder, is_draft, write_atomically, write_json};

const FORMAT: u32 = 1;
const MANIFEST: &str = "textassay-run.json";
const LOCK: &str = ".lock";
const MODEL: &str = "model";
const STAGES: &str = "stages";

/// A run folder that is being written. It is locked until this is dropped.
pub struct RunFolder {
    folder: PathBuf,
    _lock: File,
    /// The new model and recipe, until the rows that they go with are written.
    result: Option<(Draft, String)>,
}

impl RunFolder {
    /// The file that holds a run's summary.
    pub const SUMMARY: &str = "summary.json";
    /// The page that describes a run or a saved model.
    pub const REPORT: &str = "report.html";
    /// The page that measures a run against true labels.
    pub const EVALUATION: &str = "evaluation.html";

    /// Opens or creates the folder.
    pub fn open(folder: &Path) -> Result<Self> {
        Ok(Self { folder: folder.to_owned(), _lock: adopt(folder)?, result: None })
    }

    /// Where the run that wrote the file `scored` is by default.
    pub fn beside(scored: &Path) -> PathBuf {
        scored.with_added_extension("run")
    }

    /// The model of the run in `folder`, if that is a run.
    pub fn model_in(folder: &Path) -> Result<Option<PathBuf>> {
        if !folder.join(MANIFEST).is_file() {
            return Ok(None);
        }
        check_format(&folder.join(MANIFEST), FORMAT)?;
        let model = folder.join(MODEL);
        ensure!(
            model.is_dir(),
            "the run {} did not finish; give its `score` command again",
            folder.display()
        );
        Ok(Some(model))
    }

    /// The folder of finished stages.
    pub fn stages(&self) -> PathBuf {
        self.folder.join(STAGES)
    }

    /// Has `save` write the new model beside the old one, which stays until [`Self::publish`]: if
    /// the new rows cannot be written, the old ones still have their own model.
    pub fn keep(&mut self, save: impl FnOnce(&Path) -> Result<()>, recipe: String) -> Result<()> {
        self.result = Some((folder::draft(&self.folder.join(MODEL), save)?, recipe));
        Ok(())
    }

    /// Puts what was kept in the place of the earlier result, whose summary and pages go.
    pub fn publish(&mut self) -> Result<()> {
        let Some((model, recipe)) = self.result.take() else { return Ok(()) };
        let outdated =
            [Self::SUMMARY, Self::REPORT, Self::EVALUATION].map(|it| self.folder.join(it));
        outdated.iter().filter(|path| path.exists()).try_for_each(|path| folder::remove(path))?;
        model.commit().with_context(|| folder::cannot_write(&self.folder.join(MODEL)))?;
        write_atomically(&self.folder.join("recipe.toml"), recipe.as_bytes())
    }

    /// Publishes the result with its summary. It removes what interrupted runs left, and all stages
    /// but those `in_use`.
    pub fn finish(mut self, summary: &impl Serialize, in_use: &[PathBuf]) -> Result<()> {
        self.publish()?;
        write_json(&self.folder.join(Self::SUMMARY), summary)?;
        let stages = self.stages();
        let drafts = folder::names(&self.folder)?.into_iter().filter(|name| is_draft(name));
        (folder::names(&stages)?.into_iter().map(|name| stages.join(name)))
            .filter(|stage| !in_use.contains(stage))
            .chain(drafts.map(|name| self.folder.join(name)))
            .try_for_each(|stale| folder::remove(&stale))
    }
}

/// A run that failed before it had any work to keep leaves no folder.
impl Drop for RunFolder {
    fn drop(&mut self) {
        self.result.take();
        let folder = &self.folder;
        let is_bare =
            folder::names(folder).is_ok_and(|names| names.len() == [MANIFEST, LOCK, STAGES].len());
        // Removing a folder fails unless it is empty.
        if is_bare && fs::remove_dir(self.stages()).is_ok() {
            let files =
                [MANIFEST, LOCK].iter().try_for_each(|name| fs::remove_file(folder.join(name)));
            drop(files.and_then(|()| fs::remove_dir(folder)));
        }
    }
}

fn adopt(folder: &Path) -> Result<File> {
    let manifest = folder.join(MANIFEST);
    if manifest.exists() {
        check_format(&manifest, FORMAT)?;
    } else {
        ensure!(
            folder::names(folder)?.iter().all(|name| name == LOCK || is_draft(name)),
            "{} is not empty and is not a run; choose another folder with `run=`",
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
                "another run is using {}; wait for it, or choose another `output=` or `run=`",
                folder.display()
            )
        }
        other => other.with_context(cannot)?,
    }
    write_json(&manifest, &serde_json::json!({ "format": FORMAT }))?;
    fs::create_dir_all(folder.join(STAGES)).with_context(cannot)?;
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
                 another folder with `run=`",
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
        RunFolder::open(folder).err().expect("a refusal").to_string()
    }

    #[test]
    fn a_folder_is_used_by_one_run_at_a_time() {
        let folder = tempfile::tempdir().unwrap();
        let first = RunFolder::open(folder.path()).unwrap();
        assert!(refusal(folder.path()).contains("another run is using"));
        drop(first);
        assert!(RunFolder::open(folder.path()).is_ok());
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
