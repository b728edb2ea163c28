//! Small files of settings, in JSON and TOML.

use std::io::Read;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use textassay_core::{ErrorContext, Result, bail, ensure};

use crate::CONFIG_LIMIT;

/// Refuses to write what [`read_json`] would refuse to read.
pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let mut json = serde_json::to_vec_pretty(value)?;
    json.push(b'\n');
    ensure!(
        json.len() as u64 <= CONFIG_LIMIT,
        "{} would pass the limit of 16 MiB; use fewer classes, or shorter names for them",
        path.display()
    );
    crate::write_atomically(path, &json)
}

/// Reads a file of a run or a model, of at most 16 MiB.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_slice(&crate::read(path, CONFIG_LIMIT)?)
        .with_context(|| format!("cannot read {}", path.display()))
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

/// Reads a TOML file of at most 16 MiB. An error names the file and the line.
pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(CONFIG_LIMIT + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        bytes.len() as u64 <= CONFIG_LIMIT,
        "{} is larger than 16 MiB, the limit for TOML",
        path.display()
    );
    toml::from_slice(&bytes).or_else(|error| {
        let before = &bytes[..error.span().map_or(0, |span| span.start)];
        let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
        bail!("{}, line {line}: {}", path.display(), error.message())
    })
}
