//! Folders and small files that are written whole or not at all.

use std::fs;
use std::io::BufReader;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use textassay_core::{ErrorContext, Result, ensure};
use textassay_disk::{CONFIG_LIMIT, Draft};

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// Has `fill` write a new folder beside `target`, and then puts that in its place.
pub fn replace(target: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    draft(target, fill)?.commit().with_context(|| cannot_write(target))
}

/// The first half of [`replace`].
pub fn draft(target: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<Draft> {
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
pub fn remove(path: &Path) -> Result<()> {
    if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
        .with_context(|| format!("cannot remove {}", path.display()))
}

/// Refuses to write what [`read_json`] would refuse to read.
pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let mut json = serde_json::to_vec_pretty(value)?;
    json.push(b'\n');
    ensure!(
        json.len() as u64 <= CONFIG_LIMIT,
        "{} would pass the limit of 16 MiB; use fewer classes, or shorter names for them",
        path.display()
    );
    textassay_corpus::write_atomically(path, &json)
}

/// A manifest, a card or a report, of at most 16 MiB.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_slice(&textassay_disk::read(path, CONFIG_LIMIT)?)
        .with_context(|| format!("cannot read {}", path.display()))
}

/// A stage's JSON, which is as large as the rows that it holds.
pub fn read_work<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read =
        || -> Result<T> { Ok(serde_json::from_reader(BufReader::new(fs::File::open(path)?))?) };
    read().with_context(|| format!("cannot read {} (delete it, and it is redone)", path.display()))
}

/// Refuses a JSON file whose `format` is later than `known`, before the rest of it is looked at.
pub fn check_format(path: &Path, known: u32) -> Result<()> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        format: u32,
    }
    let Versioned { format } = read_json(path)?;
    ensure!(
        (1..=known).contains(&format),
        "{} has format {format}, and this release reads up to {known}; upgrade textassay",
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
