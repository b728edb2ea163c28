//! The HTML pages.

pub mod aspects;
pub mod clean;
pub mod evaluation;
mod kit;
mod mistakes;
pub mod profile;
mod run;
pub mod shares;
mod training;
pub mod values;

use std::path::{Path, PathBuf};

use textassay_core::{Result, ensure};
use textassay_corpus::Corpus;
use textassay_disk::write_atomically;

pub use self::mistakes::MAX_CONFUSION;
pub use self::run::run_page;
pub use self::training::training_page;

/// `title`, followed by the task's name unless that is the one that a user's own task is given.
pub fn titled(title: &str, task: &str) -> String {
    if task == "task" { title.to_owned() } else { format!("{title}: {task}") }
}

/// Where the user asked for a page to go.
pub struct PageFile(PathBuf);

impl PageFile {
    /// Refuses a name that is not a page's, or that is one of the corpus's files.
    pub fn check(path: &Path, corpus: &Corpus) -> Result<Self> {
        let extension = path.extension().map(|it| it.to_string_lossy().to_lowercase());
        ensure!(
            matches!(extension.as_deref(), Some("html" | "htm")),
            "{} would hold a web page; give it a name that ends in .html",
            path.display()
        );
        corpus.check_spared_by(path)?;
        Ok(Self(path.to_owned()))
    }

    /// The page that was `asked` for, or else the one beside the file of `rows`. It may be neither the
    /// corpus nor one of the `other_inputs`.
    pub fn asked_or_beside(
        asked: Option<PathBuf>,
        rows: Option<&Path>,
        corpus: &Corpus,
        other_inputs: &[Corpus],
    ) -> Result<Option<Self>> {
        let Some(path) = asked.or_else(|| Some(rows?.with_added_extension("html"))) else {
            return Ok(None);
        };
        other_inputs.iter().try_for_each(|input| input.check_spared_by(&path))?;
        Self::check(&path, corpus).map(Some)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn write(&self, html: &str) -> Result<()> {
        write_atomically(&self.0, html.as_bytes())
    }
}
