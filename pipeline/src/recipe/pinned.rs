//! Downloads at the revisions that a saved recipe records.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use textassay_core::{Downloader, ErrorContext, Repository, Result, split_revision};
use textassay_hub::is_commit;

use crate::recipe::sections::Recipe;
use crate::runtime::Runtime;

struct Pinned {
    downloader: Arc<dyn Downloader>,
    /// By the model's name. Those of folders are digests, and not commits.
    revisions: BTreeMap<String, String>,
}

impl Downloader for Pinned {
    fn fetch(&self, repository: &Repository, files: &[&str]) -> Result<Option<PathBuf>> {
        let Repository::Model(name) = repository else {
            return self.downloader.fetch(repository, files);
        };
        let Some(commit) = self.revisions.get(name).filter(|it| is_commit(it)) else {
            return self.downloader.fetch(repository, files);
        };
        let (id, _) = split_revision(name);
        let found = self.downloader.fetch(&Repository::Model(format!("{id}@{commit}")), files);
        found.context(
            "the recipe's `[revisions]` asks for these weights; to use others, delete that line",
        )
    }
}

impl Recipe {
    /// The runtime, with each model that this recipe records at its recorded commit.
    pub fn pin(&self, runtime: &Runtime) -> Runtime {
        let mut pinned = runtime.clone();
        let downloader = runtime.context.downloader.clone();
        pinned.context.downloader =
            Arc::new(Pinned { downloader, revisions: self.revisions.clone() });
        pinned
    }
}
