//! Where the hub and the cache are.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

/// What a [`Hub`](crate::Hub) needs to know.
#[derive(Clone)]
pub struct Settings {
    /// The folder of cached repositories.
    pub cache: PathBuf,
    /// The hub's address. `None` stands for `HF_ENDPOINT`, or else huggingface.co.
    pub endpoint: Option<String>,
    /// The access token. `None` stands for `HF_TOKEN`, or else the one that `hf auth login` stored.
    pub token: Option<String>,
    /// Whether the network is out of bounds.
    pub offline: bool,
    /// How long the hub may stay silent before a download counts as stalled.
    pub patience: Duration,
}

impl Settings {
    /// Reads `HF_HUB_CACHE`, `HF_HOME`, `HF_HUB_OFFLINE` and `HF_HUB_DOWNLOAD_TIMEOUT`, with the
    /// meanings and defaults that they have in Python.
    pub fn from_environment() -> Self {
        let offline = env::var("HF_HUB_OFFLINE").unwrap_or_default().to_lowercase();
        let seconds = env::var("HF_HUB_DOWNLOAD_TIMEOUT").ok().and_then(|text| text.parse().ok());
        Self {
            cache: hf_hub::resolve_cache_dir(),
            endpoint: None,
            token: None,
            offline: ["1", "on", "true", "yes"].contains(&offline.as_str()),
            patience: Duration::from_secs(seconds.unwrap_or(10)),
        }
    }
}

/// Keeps the hub's Xet storage client from reporting on its transfers. Only an environment variable
/// can do that, so call this at the start of `main`.
///
/// # Safety
/// No other thread may be running, as for [`std::env::set_var`].
pub unsafe fn disable_telemetry() {
    // SAFETY: the caller has no other thread that could be reading the environment.
    unsafe { env::set_var("HF_HUB_DISABLE_TELEMETRY", "1") }
}
