//! Folders and small files that are written whole or not at all.

use std::fs;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use textassay_core::{ErrorContext, Result};

/// How the names of unfinished folders begin.
pub const UNFINISHED: &str = ".unfinished-";

/// Has `fill` write a new folder beside `target`, and then puts that in its place.
pub fn replace(target: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let write = || -> Result<()> {
        let target = target.canonicalize().or_else(|_| std::path::absolute(target))?;
        let parent = target.parent().context("it is the root")?;
        fs::create_dir_all(parent)?;
        let scratch = tempfile::Builder::new().prefix(UNFINISHED).tempdir_in(parent)?;
        let (new, old) = (scratch.path().join("new"), scratch.path().join("old"));
        fs::create_dir(&new)?;
        fill(&new)?;
        sync(&new)?;
        if target.exists() {
            fs::rename(&target, &old)?;
        }
        Ok(fs::rename(&new, &target).inspect_err(|_| drop(fs::rename(&old, &target)))?)
    };
    write().with_context(|| format!("cannot write {}", target.display()))
}

/// Fails now where [`replace`] would fail after long work, for want of a folder to write in.
pub fn check_writable(target: &Path) -> Result<()> {
    let check = || -> Result<()> {
        let target = std::path::absolute(target)?;
        let nearest =
            target.ancestors().skip(1).find(|folder| folder.exists()).context("it is the root")?;
        Ok(tempfile::tempfile_in(nearest).map(drop)?)
    };
    check().with_context(|| format!("cannot write {}", target.display()))
}

fn sync(path: &Path) -> Result<()> {
    if path.is_dir() {
        return path.read_dir()?.try_for_each(|entry| sync(&entry?.path()));
    }
    // Windows syncs only what is open for writing, and Unix may have copied a read-only file.
    Ok(fs::File::options().read(true).write(cfg!(windows)).open(path)?.sync_all()?)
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

/// Removes a file, or a folder with all that it holds.
pub fn remove(path: &Path) -> Result<()> {
    if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
        .with_context(|| format!("cannot remove {}", path.display()))
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let mut json = serde_json::to_vec_pretty(value)?;
    json.push(b'\n');
    textassay_corpus::write_atomically(path, &json)
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || -> Result<T> { Ok(serde_json::from_slice(&fs::read(path)?)?) };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Refuses a JSON file whose `format` is not `known`, before the rest of it is looked at.
pub fn check_format(path: &Path, known: u32) -> Result<()> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        format: u32,
    }
    let Versioned { format } = read_json(path)?;
    textassay_core::ensure!(
        (1..=known).contains(&format),
        "{} has format {format}, and this release reads format {known}; upgrade textassay",
        path.display()
    );
    Ok(())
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
