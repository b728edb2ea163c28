//! Digests, by which finished work is recognised.

use std::path::Path;

use serde::Serialize;
use textassay_core::options::Value;
use textassay_core::{ErrorContext, Options, Result};

fn hex(hash: blake3::Hash) -> String {
    hash.to_hex()[..32].to_owned()
}

/// Of anything that can be written down.
pub fn of_value(value: &impl Serialize) -> Result<String> {
    Ok(hex(blake3::hash(&serde_json::to_vec(value)?)))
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
            if textassay_disk::check_file(&entry.path(), u64::MAX).is_ok() {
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

/// Of a component's options, and of whatever files they name.
pub fn of_options(options: &Options) -> Result<String> {
    let paths = options.values().filter_map(Value::as_str).map(Path::new);
    let files = paths.filter(|path| path.is_file() || path.is_dir()).map(of_path);
    of_value(&(options, files.collect::<Result<Vec<_>>>()?))
}
