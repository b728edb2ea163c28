//! The file of vectors that a job writes.

use std::path::Path;

use textassay_core::{ErrorContext, ErrorKind, OrKind, Result, ensure};
use textassay_disk::Target;
use textassay_vectors::Vectors;

/// Extensions that would promise another format than word2vec's text.
const OTHER_FORMATS: [&str; 11] =
    ["bin", "bz2", "csv", "gz", "json", "jsonl", "parquet", "xlsx", "xz", "zip", "zst"];

/// A place that has been checked before the work begins.
pub struct Output<'a> {
    path: &'a Path,
    target: Target,
}

impl<'a> Output<'a> {
    /// `path` may be `-` for standard output, and may be none of the `inputs`.
    pub fn new(path: &'a Path, inputs: &[&Path]) -> Result<Self> {
        let check = || {
            let target = if path == Path::new("-") { Target::Stdout } else { Target::of(path)? };
            let is_input = inputs.iter().any(|input| target.overwrites(input));
            ensure!(!is_input, "it is also an input; write to another file");
            let extension = path.extension().unwrap_or_default();
            ensure!(
                !OTHER_FORMATS.iter().any(|other| extension.eq_ignore_ascii_case(other)),
                "vectors are written in word2vec's text format; end the name in .vec or .txt"
            );
            target.check_writable()?;
            Ok(Self { path, target })
        };
        check()
            .with_context(|| format!("cannot write {}", path.display()))
            .or_kind(ErrorKind::Usage)
    }

    /// A file is replaced whole, or not at all.
    pub fn write(&self, vectors: &Vectors) -> Result<()> {
        let write = || -> Result<()> {
            let mut sink = self.target.open()?;
            vectors.write(&mut sink)?;
            Ok(sink.commit()?)
        };
        write().with_context(|| format!("cannot write {}", self.path.display()))
    }
}
