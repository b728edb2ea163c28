//! Folders that are written whole or not at all.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use textassay_core::{ErrorContext, Result};

use crate::Draft;

pub(crate) fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// Has `fill` write a new folder beside `target`, and then puts that in its place.
pub fn replace(target: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    draft(target, fill)?.commit().with_context(|| cannot_write(target))
}

/// The first half of [`replace`].
pub(crate) fn draft(target: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<Draft> {
    let write = || -> Result<Draft> {
        let target = target.canonicalize().or_else(|_| std::path::absolute(target))?;
        fs::create_dir_all(target.parent().context("it is the root")?)?;
        let draft = Draft::beside(&target)?;
        fs::create_dir(draft.path())?;
        fill(&draft.path())?;
        Ok(draft)
    };
    write().with_context(|| cannot_write(target))
}

/// Fails now where [`replace`] would fail after long work, for want of a folder to write in.
pub fn check_writable(target: &Path) -> Result<()> {
    let check = || -> Result<()> {
        let target = std::path::absolute(target)?;
        let nearest =
            target.ancestors().skip(1).find(|folder| folder.exists()).context("it is the root")?;
        Ok(tempfile::tempfile_in(nearest).map(drop)?)
    };
    check().with_context(|| cannot_write(target))
}

/// The hidden folder beside `target` that keeps the unfinished work on it.
pub fn for_progress(target: &Path) -> Result<PathBuf> {
    let target = target.canonicalize().or_else(|_| std::path::absolute(target))?;
    let name = [".".as_ref(), target.file_name().unwrap_or_default(), ".progress".as_ref()];
    Ok(target.with_file_name(OsString::from_iter(name)))
}

/// The names in a folder; none, if it does not exist.
pub fn names(folder: &Path) -> Result<Vec<String>> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let entries = folder
        .read_dir()
        .with_context(|| format!("cannot open the folder {}", folder.display()))?;
    entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
}

/// Removes a file, or a folder with all that it holds. Of a link, only the link goes.
pub(crate) fn remove(path: &Path) -> Result<()> {
    if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
        .with_context(|| format!("cannot remove {}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_keeps_the_old_folder_and_leaves_nothing_else() {
        let parent = tempfile::tempdir().unwrap();
        let target = parent.path().join("model");
        replace(&target, |new| Ok(fs::write(new.join("a"), "old")?)).unwrap();
        let failed = replace(&target, |new| {
            fs::write(new.join("a"), "new")?;
            textassay_core::bail!("disk full")
        });
        assert!(failed.is_err());
        assert_eq!(fs::read_to_string(target.join("a")).unwrap(), "old");
        assert_eq!(names(parent.path()).unwrap(), ["model"]);
    }
}
