//! Requests to the hub, and what to tell a user when one fails.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::{HFClient, HFClientSync, HFError, split_id};
use textassay_core::{Error, ErrorContext, Repository, Result, anyhow, ensure};

use crate::cache::is_commit;
use crate::{Progress, Settings, Transfer, id, local_copy};

/// With one retry, a network that drops every packet costs twice this.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// A client of the hub.
pub struct Remote {
    client: HFClientSync,
    progress: Option<Progress>,
}

impl Remote {
    pub fn new(settings: &Settings, progress: Option<Progress>) -> Result<Self> {
        let http = reqwest::Client::builder()
            .user_agent("textassay")
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(settings.patience)
            .build()?;
        let mut builder = HFClient::builder().client(http).retry_max_attempts(1);
        if let Some(endpoint) = &settings.endpoint {
            builder = builder.endpoint(endpoint);
        }
        if let Some(token) = &settings.token {
            builder = builder.token(token);
        }
        let client =
            builder.build_sync().context("cannot make a client for the hub; check HF_ENDPOINT")?;
        Ok(Self { client, progress })
    }

    /// Confirms that the hub has the `pinned` commit or, with none, gives the newest.
    pub fn revision(&self, repository: &Repository, pinned: Option<String>) -> Result<String> {
        let (owner, name) = split_id(id(repository));
        let (revision, fields) = (pinned.as_deref().unwrap_or("main"), vec!["sha".to_owned()]);
        let commit = match repository {
            Repository::Model(_) => {
                let model = self.client.model(owner, name);
                model.info().revision(revision).expand(fields).send().map(|info| info.sha)
            }
            Repository::Dataset(_) => {
                let dataset = self.client.dataset(owner, name);
                dataset.info().revision(revision).expand(fields).send().map(|info| info.sha)
            }
        };
        let commit = commit.map_err(|error| explain(error, repository))?;
        pinned
            .or(commit.filter(|commit| is_commit(commit)))
            .context("the hub named no revision; check HF_ENDPOINT")
    }

    /// Downloads a whole file into `folder`. `None` if the revision has no such file.
    pub fn download(
        &self,
        repository: &Repository,
        revision: &str,
        file: &str,
        folder: &Path,
    ) -> Result<Option<PathBuf>> {
        let meter = Arc::new(Meter {
            name: format!("{}/{file}", id(repository)),
            total: AtomicU64::new(0),
            progress: self.progress.clone(),
        });
        let (owner, name) = split_id(id(repository));
        // The two kinds of repository are two types, with no trait for their builders.
        macro_rules! download_from {
            ($handle:expr) => {{
                let handle = $handle;
                let request = handle.download_file().filename(file).revision(revision);
                request.local_dir(folder).progress(meter.clone()).send()
            }};
        }
        let outcome = match repository {
            Repository::Model(_) => download_from!(self.client.model(owner, name)),
            Repository::Dataset(_) => download_from!(self.client.dataset(owner, name)),
        };
        let path = match outcome {
            Err(HFError::EntryNotFound { .. }) => return Ok(None),
            outcome => outcome.map_err(|error| explain(error, repository))?,
        };
        let (size, total) = (fs::metadata(&path)?.len(), meter.total.load(Ordering::Relaxed));
        ensure!(
            total == 0 || size == total,
            "the download gave {size} bytes in place of {total}; try again, or pass {}",
            local_copy(repository)
        );
        Ok(Some(path))
    }
}

/// Notes the size that the hub announces, and passes progress on.
struct Meter {
    name: String,
    total: AtomicU64,
    progress: Option<Progress>,
}

impl ProgressHandler for Meter {
    fn on_progress(&self, event: &ProgressEvent) {
        let ProgressEvent::Download(event) = event else { return };
        let done = match event {
            DownloadEvent::Start { total_bytes, .. } => {
                self.total.store(*total_bytes, Ordering::Relaxed);
                None
            }
            DownloadEvent::Progress { files } => files.first().map(|file| file.bytes_completed),
            DownloadEvent::AggregateProgress { .. } | DownloadEvent::Complete => None,
        };
        if let (Some(done), Some(progress)) = (done, &self.progress) {
            let total = self.total.load(Ordering::Relaxed);
            progress(Transfer { name: self.name.clone(), done, total });
        }
    }
}

/// The cause and the way out, in place of a chain of transport errors.
fn explain(error: HFError, repository: &Repository) -> Error {
    let copy = local_copy(repository);
    match error {
        HFError::RevisionNotFound { revision, .. } if is_commit(&revision) => anyhow!(
            "the hub does not show its cached revision {revision}; set HF_TOKEN if it is private, \
             or else delete it from the cache"
        ),
        // The hub answers alike for what does not exist and for what the user may not see.
        HFError::RevisionNotFound { .. }
        | HFError::AuthRequired { .. }
        | HFError::Forbidden { .. } => anyhow!(
            "the hub has no such repository, or it is private or gated; check the name, set \
             HF_TOKEN, or pass {copy}"
        ),
        HFError::Request { source, .. } if source.is_connect() || source.is_request() => anyhow!(
            "it is not cached, and the hub cannot be reached ({}); connect once, or pass {copy}",
            Error::new(source).root_cause()
        ),
        HFError::Request { source, .. } if source.is_timeout() => anyhow!(
            "the download stalled; try again, raise HF_HUB_DOWNLOAD_TIMEOUT, or pass {copy}"
        ),
        HFError::Request { source, .. } => anyhow!(
            "the hub's answer was cut short or garbled ({}); try again, or pass {copy}",
            Error::new(source).root_cause()
        ),
        HFError::Http { context } | HFError::RateLimited { context, .. } => {
            anyhow!("the hub answered {}; try again later, or pass {copy}", context.status)
        }
        HFError::Io(error) => {
            anyhow!("cannot write to the cache ({error}); HF_HUB_CACHE chooses another")
        }
        error => anyhow!("{error}; try again, or pass {copy}"),
    }
}
