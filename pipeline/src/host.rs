//! What the program lends to a job.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use textassay_core::{Context, KnownTeacher, Registry, Result};

use crate::store::digest;

/// Hears how a job is getting on.
pub trait Progress: Send + Sync {
    /// A piece of work begins, of `total` units.
    fn start(&self, _activity: &str, _unit: &str, _total: u64) {}
    /// `done` of `total` units are finished.
    fn advance(&self, _done: u64, _total: u64) {}
    /// The piece of work has ended.
    fn finish(&self) {}
    /// Something that the user may want to know at once.
    fn say(&self, _message: &str) {}
}

/// Shows nothing.
pub struct Quiet;

impl Progress for Quiet {}

/// The components, the machine and the listener of one job.
pub struct Host {
    /// The components.
    pub registry: Registry,
    /// The downloader and the device.
    pub context: Context,
    /// The checkpoints whose calibration is known.
    pub teachers: Vec<KnownTeacher>,
    /// The listener.
    pub progress: Arc<dyn Progress>,
    /// The libraries that components were loaded from.
    pub plugins: Vec<PathBuf>,
    /// Where fine-tuned teachers are kept between runs; `None` keeps none.
    pub cache: Option<PathBuf>,
    program: OnceLock<String>,
    warnings: Mutex<Vec<String>>,
}

impl Host {
    /// A quiet host, with no known teachers, plugins or cache.
    pub fn new(registry: Registry, context: Context) -> Self {
        Self {
            context: Context { backbones: registry.backbones.clone(), ..context },
            registry,
            teachers: Vec::new(),
            progress: Arc::new(Quiet),
            plugins: Vec::new(),
            cache: None,
            program: OnceLock::new(),
            warnings: Mutex::default(),
        }
    }

    /// A digest of the code that is running and its device, so that work is redone when they change.
    pub(crate) fn program(&self) -> Result<&str> {
        if let Some(program) = self.program.get() {
            return Ok(program);
        }
        let executable = std::env::current_exe()?;
        let code = self.plugins.iter().chain([&executable]).map(|path| digest::of_path(path));
        let program = digest::of_value(&(code.collect::<Result<Vec<_>>>()?, self.context.device))?;
        Ok(self.program.get_or_init(|| program))
    }

    /// Keeps a sentence for the closing summary, once.
    pub(crate) fn warn(&self, warning: impl Into<String>) {
        let (mut warnings, warning) =
            (self.warnings.lock().unwrap_or_else(PoisonError::into_inner), warning.into());
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    /// The warnings since the last call.
    pub(crate) fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.warnings.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
