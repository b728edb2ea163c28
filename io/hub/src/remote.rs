//! Requests to the hub, and what to tell a user when one fails.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use textassay_core::{Error, ErrorContext, ErrorKind, Repository, Result, anyhow, bail, ensure};
use ureq::config::RedirectAuthHeaders;
use ureq::http::{Method, Request, Response};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::cache::is_commit;
use crate::{Progress, Settings, Transfer, id, local_copy};

/// With one retry, a network that drops every packet costs twice this.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const RETRY_AFTER: Duration = Duration::from_millis(200);

/// What is escaped in the path of an address.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');

/// A client of the hub, for one repository.
pub struct Remote<'a> {
    agent: Agent,
    settings: &'a Settings,
    repository: &'a Repository,
}

impl<'a> Remote<'a> {
    pub fn new(settings: &'a Settings, repository: &'a Repository) -> Self {
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(
                rustls::crypto::aws_lc_rs::default_provider(),
            ));
        let config = Agent::config_builder()
            .user_agent("textassay")
            .tls_config(tls.build())
            .http_status_as_error(false)
            // A renamed repository redirects within the hub. Large files come from other hosts.
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_resolve(Some(CONNECT_TIMEOUT))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_per_read(Some(settings.patience));
        Self { agent: config.build().new_agent(), settings, repository }
    }

    /// Confirms that the hub has the `pinned` commit or, with none, gives the newest.
    pub fn revision(&self, pinned: Option<String>) -> Result<String> {
        #[derive(Deserialize)]
        struct Info {
            sha: Option<String>,
        }
        let kind = match self.repository {
            Repository::Model(_) => "models",
            Repository::Dataset(_) => "datasets",
        };
        let (id, revision) = (id(self.repository), pinned.as_deref().unwrap_or("main"));
        let path = format!("api/{kind}/{id}/revision/{revision}");
        let Some(mut response) = self.send(Method::GET, &path, "?expand=sha")? else {
            ensure!(
                pinned.is_none(),
                "the hub does not show its cached revision {revision}; set HF_TOKEN if it is \
                 private, or else delete it from the cache"
            );
            return Err(self.unknown());
        };
        let Info { sha } = response.body_mut().read_json().map_err(|error| self.broken(error))?;
        pinned
            .or(sha.filter(|commit| is_commit(commit)))
            .context("the hub named no revision; check HF_ENDPOINT")
    }

    /// Downloads a whole file into `folder`. `None` if the revision has no such file.
    pub fn download(
        &self,
        revision: &str,
        file: &str,
        folder: &Path,
        progress: Option<&Progress>,
    ) -> Result<Option<PathBuf>> {
        let id = id(self.repository);
        let address = match self.repository {
            Repository::Model(_) => format!("{id}/resolve/{revision}/{file}"),
            Repository::Dataset(_) => format!("datasets/{id}/resolve/{revision}/{file}"),
        };
        // Asked apart, since a body that ends early may claim to be whole.
        let Some(head) = self.send(Method::HEAD, &address, "")? else { return Ok(None) };
        let length = head.headers().get("content-length");
        let total = length.and_then(|value| value.to_str().ok()?.parse().ok()).unwrap_or(0);
        let response = self.send(Method::GET, &address, "")?.ok_or_else(|| self.unknown())?;

        const NO_ROOM: &str = "cannot write to the cache; HF_HUB_CACHE chooses another";
        let path = folder.join(file);
        path.parent().map_or(Ok(()), fs::create_dir_all).context(NO_ROOM)?;
        let (mut body, mut out) =
            (response.into_body().into_reader(), File::create(&path).context(NO_ROOM)?);
        let (mut buffer, mut done) = (vec![0; 1 << 18], 0);
        while let count @ 1.. = body.read(&mut buffer).map_err(|error| self.broken(error.into()))? {
            out.write_all(&buffer[..count]).context(NO_ROOM)?;
            done += count as u64;
            if let Some(progress) = progress {
                progress(Transfer { name: format!("{id}/{file}"), done, total })?;
            }
        }
        ensure!(
            total == 0 || done == total,
            "the download gave {done} bytes in place of {total}; try again, or pass {}",
            local_copy(self.repository)
        );
        Ok(Some(path))
    }

    /// The hub's answer, or `None` for a 404. A failure that may pass is tried once more.
    fn send(&self, method: Method, path: &str, query: &str) -> Result<Option<Response<Body>>> {
        let endpoint = self.settings.endpoint.trim_end_matches('/');
        let address = format!("{endpoint}/{}{query}", utf8_percent_encode(path, ESCAPED));
        let mut request = Request::builder().method(method).uri(address);
        if let Some(token) = &self.settings.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let request = request.body(()).context("check HF_ENDPOINT and HF_TOKEN")?;
        let mut outcome = self.agent.run(request.clone());
        if !outcome.as_ref().is_ok_and(|it| !matches!(it.status().as_u16(), 408 | 429 | 500..)) {
            std::thread::sleep(RETRY_AFTER);
            outcome = self.agent.run(request);
        }
        let copy = local_copy(self.repository);
        let response = outcome.map_err(|error| {
            anyhow!("it is not cached, and the hub cannot be reached ({error}); connect once, or pass {copy}")
        })?;
        match response.status().as_u16() {
            200 => Ok(Some(response)),
            404 => Ok(None),
            401 | 403 => Err(self.unknown()),
            _ => bail!("the hub answered {}; try again later, or pass {copy}", response.status()),
        }
    }

    /// The hub answers alike for what does not exist and for what the user may not see.
    fn unknown(&self) -> Error {
        let is_model = matches!(self.repository, Repository::Model(_));
        let kind = if is_model { ErrorKind::Model } else { ErrorKind::Download };
        kind.tag(anyhow!(
            "the hub has no such repository, or it is private or gated; check the name, set \
             HF_TOKEN, or pass {}",
            local_copy(self.repository)
        ))
    }

    /// The error for a body that did not arrive whole.
    fn broken(&self, error: ureq::Error) -> Error {
        let copy = local_copy(self.repository);
        match error {
            ureq::Error::Timeout(_) => anyhow!(
                "the download stalled; try again, raise HF_HUB_DOWNLOAD_TIMEOUT, or pass {copy}"
            ),
            error => anyhow!(
                "the hub's answer was cut short or garbled ({error}); try again, or pass {copy}"
            ),
        }
    }
}
