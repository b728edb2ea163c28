//! `textassay._native`, the part of the Python package that calls the library. It turns keyword
//! arguments into a job's options, and runs the job on another thread while the caller's shows the
//! progress and listens for Ctrl-C.
//!
//! ```
//! import textassay
//! print(textassay.score(["Cold soup.", "Kind staff."]).rows)
//! ```

mod arguments;
mod components;
mod errors;
mod jobs;
mod model;
mod running;
mod tables;
mod wording;
mod worker;

#[cfg(not(target_os = "macos"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;
    use std::path::PathBuf;

    use pyo3::prelude::*;
    use textassay::{ErrorKind, OrKind, Registry};

    use crate::components;
    use crate::errors::exception;

    #[pymodule_export]
    use crate::{jobs::run, model::Model, running::stop_jobs};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Called once, with this library's own file.
    #[pyfunction]
    fn initialise(library: PathBuf) {
        textassay::host::set_library(library);
        textassay::host::tune_allocator();
        // The hook is this library's own. Every panic reaches the caller as an exception.
        std::panic::set_hook(Box::new(|panic| _ = textassay::panics::is_caught(panic)));
    }

    /// Refuses a Python component that has the name of a built-in one.
    #[pyfunction]
    fn check_name(component: &Bound<PyAny>) -> PyResult<()> {
        let added = Registry::linked().and_then(|mut all| components::add(component, &mut all));
        added.or_kind(ErrorKind::Usage).map_err(|error| exception(component.py(), error))
    }

    /// The command line. It is true on success.
    #[pyfunction]
    fn run_command(py: Python, arguments: Vec<OsString>) -> bool {
        drop(std::panic::take_hook());
        py.detach(|| textassay::run_command(arguments))
    }
}
