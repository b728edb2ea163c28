//! The jobs on word vectors: [`train`], [`align`] and [`near`].
//!
//! ```
//! use textassay_analysis::vectors::{self, NearOptions, TrainOptions};
//! use textassay_pipeline::Runtime;
//!
//! let (folder, runtime) = (tempfile::tempdir()?, Runtime::new()?);
//! let file = folder.path().join("words.vec");
//! let mut options = TrainOptions::new(&file);
//! options.settings.subsample = 0.0;
//! vectors::train(["hot sweet tea", "hot sweet coffee", "a late train"].repeat(99), &options, &runtime)?;
//! let found = vectors::near(&file, &["late"], &NearOptions::default(), &runtime)?;
//! assert!(["a", "train"].contains(&found.neighbours[0].neighbour.as_str()));
//! # Ok::<(), textassay_core::Error>(())
//! ```

mod align;
mod dictionary;
mod near;
mod output;
mod train;

use std::path::Path;

use textassay_core::{ErrorKind, OrKind, Result};
use textassay_pipeline::{Job, Runtime};
use textassay_vectors::Vectors;
pub use textassay_vectors::{Method, Settings};

pub use self::align::{AlignOptions, AlignSummary, align};
pub use self::near::{NearOptions, NearSummary, Neighbour, near};
pub use self::train::{TrainOptions, TrainSummary, train};

/// How many words are read from the top of a file, unless the options say otherwise.
const VOCABULARY: usize = 200_000;

/// Does `work`, which reads no corpus, on the runtime's threads.
fn run<T: Send>(runtime: &Runtime, work: impl FnOnce(&Job) -> Result<T> + Send) -> Result<T> {
    Job::run(&[""], runtime, |_, job| work(job))
}

/// The first `vocabulary` words of a file, with a warning if it has more.
fn read(path: &Path, vocabulary: usize, job: &Job) -> Result<Vectors> {
    textassay_core::options::within("vocabulary=", vocabulary, 1..=1_000_000_000)?;
    let vectors = Vectors::read(path, vocabulary).or_kind(ErrorKind::Input)?;
    if vectors.words.len() == vocabulary {
        let path = path.display();
        job.warn(format!(
            "reading {path} stopped at {vocabulary} words; raise `vocabulary=` for more"
        ));
    }
    Ok(vectors)
}
