//! The files of a model that anyone may have made: how large they may be, and where links may lead.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// The most bytes in a file of settings, such as `config.json` or `scorer.json`.
pub const CONFIG_LIMIT: u64 = 16 << 20;

/// The most bytes in a tokenizer or a vocabulary. XLM-R's has up to 17 MB.
pub const VOCABULARY_LIMIT: u64 = 256 << 20;

/// The bytes of a file that passes [`check_file`].
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    check_file(path, limit)?;
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes));
    read.with_context(|| cannot_read(path))?;
    Ok(bytes)
}

/// Refuses all but an ordinary file of at most `limit` bytes that does not lead out of its folder.
pub fn check_file(path: &Path, limit: u64) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let metadata = check_entry(path, folder.unwrap_or(Path::new(".")))?;
    ensure!(metadata.is_file(), "{} is not an ordinary file", path.display());
    ensure!(
        metadata.len() <= limit,
        "{} is larger than {} MiB, the limit for such a file",
        path.display(),
        limit >> 20
    );
    Ok(())
}

/// Refuses a folder in or under `root` if it, or anything in it, leads out of `root` or is neither
/// a file nor a folder.
pub fn check_folder(folder: &Path, root: &Path) -> Result<()> {
    check_entry(folder, root)?;
    let mut pending = vec![folder.to_owned()];
    while let Some(folder) = pending.pop() {
        for entry in folder.read_dir().with_context(|| cannot_read(&folder))? {
            let (entry, path) = entry.map(|entry| (entry.file_type(), entry.path()))?;
            let found = check_entry(&path, root)?;
            // A link to a folder could make a loop, or many large members of one.
            let is_folder = entry?.is_dir();
            ensure!(is_folder || found.is_file(), "{} is not an ordinary file", path.display());
            pending.extend(is_folder.then_some(path));
        }
    }
    Ok(())
}

/// What `path` stands for, unless it is a link that leaves `root`.
fn check_entry(path: &Path, root: &Path) -> Result<fs::Metadata> {
    if path != root && path.is_symlink() {
        let resolve = |path: &Path| path.canonicalize().with_context(|| cannot_read(path));
        let (target, root) = (resolve(path)?, resolve(root)?);
        ensure!(
            target.starts_with(&root) || blobs_of(&root).any(|blobs| target.starts_with(blobs)),
            "{} is a link that leads out of its model's folder, to {}; if you trust it, put a copy \
             in its place",
            path.display(),
            target.display()
        );
    }
    fs::metadata(path).with_context(|| cannot_read(path))
}

/// In Hugging Face's cache, the files of `models--ID/snapshots/COMMIT` are links into the `blobs`
/// of that repository, or of the whole cache.
fn blobs_of(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let snapshots = folder.ancestors().filter(|above| above.ends_with("snapshots"));
    let repositories = snapshots.filter_map(Path::parent).filter(|repository| {
        repository.file_name().is_some_and(|name| name.to_string_lossy().starts_with("models--"))
    });
    repositories.flat_map(|repository| repository.ancestors().take(2)).map(|at| at.join("blobs"))
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn links_may_lead_within_the_folder_and_to_the_hubs_blobs() {
        let home = tempfile::tempdir().unwrap();
        let model = home.path().join("models--a--b/snapshots/c");
        fs::create_dir_all(&model).unwrap();
        for (target, is_allowed) in [
            ("own", true),
            ("../../blobs/1", true),
            ("../../../blobs/12/34", true),
            ("../../refs/main", false),
            ("../../../token", false),
        ] {
            fs::create_dir_all(model.join(target).parent().unwrap()).unwrap();
            fs::write(model.join(target), "text").unwrap();
            symlink(target, model.join("link")).unwrap();
            assert_eq!(read(&model.join("link"), 4).is_ok(), is_allowed, "{target}");
            assert_eq!(check_folder(&model, &model).is_ok(), is_allowed, "{target}");
            fs::remove_file(model.join("link")).unwrap();
        }
        // The user's own link to the folder is no part of the model.
        let shortcut = home.path().join("shortcut");
        symlink(&model, &shortcut).unwrap();
        assert!(check_folder(&shortcut, &shortcut).is_ok());
        assert!(read(&shortcut.join("own"), 4).is_ok() && read(&shortcut.join("own"), 3).is_err());
    }

    #[test]
    fn blobs_that_are_themselves_a_link_do_not_count() {
        let home = tempfile::tempdir().unwrap();
        let model = home.path().join("models--a--b/snapshots/c");
        fs::create_dir_all(&model).unwrap();
        fs::write(home.path().join("token"), "").unwrap();
        symlink(home.path(), model.join("../../blobs")).unwrap();
        symlink("../../blobs/token", model.join("vocab.txt")).unwrap();
        assert!(read(&model.join("vocab.txt"), 9).unwrap_err().to_string().contains("leads out"));
    }
}
