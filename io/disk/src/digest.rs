//! Digests, by which finished work is recognised.

use std::collections::BTreeMap;
use std::io::BufWriter;
use std::path::Path;

use serde::Serialize;
use textassay_core::options::Value;
use textassay_core::{ErrorContext, Options, Result};

fn hex(hash: blake3::Hash) -> String {
    hash.to_hex()[..32].to_owned()
}

/// Of anything that can be written down.
pub fn of_value(value: &impl Serialize) -> Result<String> {
    let mut hasher = BufWriter::new(blake3::Hasher::new());
    serde_json::to_writer(&mut hasher, value)?;
    Ok(hex(hasher.into_inner()?.finalize()))
}

/// Of a file's bytes, or of the names and bytes of the files directly in a folder, but for links
/// that lead out of it.
pub fn of_path(path: &Path) -> Result<String> {
    let digest = || {
        if !path.is_dir() {
            return Ok(hex(blake3::Hasher::new()
                .update_reader(std::fs::File::open(path)?)?
                .finalize()));
        }
        let mut files = Vec::new();
        for entry in path.read_dir()? {
            let entry = entry?;
            if crate::check_file(&entry.path(), u64::MAX).is_ok() {
                files.push((
                    entry.file_name().to_string_lossy().into_owned(),
                    of_path(&entry.path())?,
                ));
            }
        }
        files.sort();
        of_value(&files)
    };
    digest().with_context(|| format!("cannot read {}", path.display()))
}

/// The same, with the folders within a folder. Links to folders are not followed.
pub fn of_tree(folder: &Path) -> Result<String> {
    let mut digests = BTreeMap::from([(String::new(), of_path(folder)?)]);
    for entry in folder.read_dir()? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            digests.insert(entry.file_name().to_string_lossy().into(), of_tree(&entry.path())?);
        }
    }
    of_value(&digests)
}

/// The files and folders that a component's options name, also in tables within them.
pub fn paths_in(options: &Options) -> Vec<&Path> {
    let paths = options.values().flat_map(|value| match value {
        Value::Object(table) => paths_in(table),
        other => Vec::from_iter(other.as_str().map(Path::new)),
    });
    paths.filter(|path| path.is_file() || path.is_dir()).collect()
}

/// Of a component's options, and of whatever files they name.
pub fn of_options(options: &Options) -> Result<String> {
    let files = paths_in(options).into_iter().map(of_path);
    of_value(&(options, files.collect::<Result<Vec<_>>>()?))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_file_that_an_inner_option_names_counts() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let options = serde_json::json!({"view": {"lexicon": {"file": file.path()}}});
        let digest = |words| {
            std::fs::write(file.path(), words).unwrap();
            super::of_options(options.as_object().unwrap()).unwrap()
        };
        assert_ne!(digest("good"), digest("bad"));
    }

    #[test]
    fn a_change_in_an_inner_folder_changes_the_digest_of_a_tree() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("view")).unwrap();
        let digest = |weights| {
            std::fs::write(folder.path().join("view/weights"), weights).unwrap();
            super::of_tree(folder.path()).unwrap()
        };
        assert!(digest("1") == digest("1") && digest("1") != digest("2"));
    }
}
