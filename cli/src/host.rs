//! What the command line and the Python package both do before a job.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use textassay_core::{ErrorContext, Registry, Result};
use textassay_corpus::{Corpus, Destination, Output, TextColumns, Texts};
use textassay_disk::{RunFolder, digest};
use textassay_pipeline::RuntimeOptions;

static LIBRARY: OnceLock<PathBuf> = OnceLock::new();

/// Says that this code is in the shared library at `path`, and not in the executable.
pub fn set_library(path: PathBuf) {
    LIBRARY.get_or_init(|| path);
}

/// Has mimalloc keep freed memory for ten seconds. By default it returns a training step's memory to the
/// system before the next step, and clearing those pages again takes a sixth of the time.
pub fn tune_allocator() {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 10_000);
}

/// The built-in components and those of the `plugins`, the user's cache, and this build's fingerprint.
pub fn runtime_options(plugins: &[PathBuf]) -> Result<RuntimeOptions> {
    let mut registry = Registry::linked()?;
    plugins.iter().try_for_each(|library| textassay_plugins::load(library, &mut registry))?;
    let cache = std::env::var_os("TEXTASSAY_CACHE").map(PathBuf::from);
    Ok(RuntimeOptions {
        registry: Some(registry),
        fingerprint: Some(|| {
            digest::of_path(&LIBRARY.get().cloned().map_or_else(std::env::current_exe, Ok)?)
        }),
        cache: cache.or_else(|| Some(dirs::cache_dir()?.join("textassay"))),
        ..RuntimeOptions::default()
    })
}

/// A wrong column or output must not wait for a model's download. The text is none of `others`.
pub fn check_before_loading(
    corpus: &Corpus,
    columns: &TextColumns,
    others: &[usize],
    output: Option<&Destination>,
) -> Result<()> {
    Texts::new(corpus.clone(), columns, others)?;
    output.map_or(Ok(()), |output| Output::create(corpus, output, &[]).map(drop))
}

/// The run folder for an output file. A device or a pipe has none.
pub fn run_beside(output: &Path) -> Option<PathBuf> {
    let is_stream = output.starts_with("/dev") && !output.starts_with("/dev/shm")
        || output.exists() && !output.is_file();
    (!is_stream).then(|| RunFolder::beside(output))
}

/// The columns that `span` or `opinion` names.
pub fn offset_columns(names: Vec<String>) -> Result<[String; 2]> {
    names.try_into().ok().context("name two columns: that of the start, and that of the end")
}
