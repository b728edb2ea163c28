//! Where the hub and the cache are.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

/// What a [`Hub`](crate::Hub) needs to know.
#[derive(Clone)]
pub struct Settings {
    /// The folder of cached repositories.
    pub cache: PathBuf,
    /// The hub's address.
    pub endpoint: String,
    /// The access token, if there is one.
    pub token: Option<String>,
    /// Whether the network is out of bounds.
    pub offline: bool,
    /// How long the hub may stay silent before a download counts as stalled.
    pub patience: Duration,
}

impl Settings {
    /// Reads the `HF_…` variables and the token that `hf auth login` stored, with the meanings and
    /// defaults that they have in Python's `huggingface_hub`.
    pub fn from_environment() -> Self {
        Self::from_variables(|name| env::var(name).ok().filter(|value| !value.is_empty()))
    }

    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        let path = |name| variable(name).map(PathBuf::from);
        let is_on = |name| {
            let value = variable(name).unwrap_or_default().to_lowercase();
            ["1", "on", "true", "yes"].contains(&value.as_str())
        };
        let caches = || env::home_dir().unwrap_or_else(env::temp_dir).join(".cache");
        let home = path("HF_HOME")
            .unwrap_or_else(|| path("XDG_CACHE_HOME").unwrap_or_else(caches).join("huggingface"));
        let stored =
            || fs::read_to_string(path("HF_TOKEN_PATH").unwrap_or(home.join("token"))).ok();
        let token = variable("HF_TOKEN").or_else(stored).map(|token| token.trim().to_owned());
        let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|text| text.parse().ok());
        Self {
            cache: path("HF_HUB_CACHE")
                .or(path("HUGGINGFACE_HUB_CACHE"))
                .unwrap_or(home.join("hub")),
            endpoint: variable("HF_ENDPOINT")
                .unwrap_or_else(|| "https://huggingface.co".to_owned()),
            token: token
                .filter(|token| !token.is_empty() && !is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")),
            offline: is_on("HF_HUB_OFFLINE"),
            patience: Duration::from_secs(seconds.unwrap_or(10)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_and_the_token_are_where_python_keeps_them() {
        let caches = tempfile::tempdir().unwrap();
        let home = caches.path().join("huggingface");
        fs::create_dir(&home).unwrap();
        fs::write(home.join("token"), "stored\n").unwrap();
        let with = |name: &str, value: &str| {
            let given = [(name, value), ("XDG_CACHE_HOME", caches.path().to_str().unwrap())];
            let find = |wanted: &str| Some(given.iter().find(|it| it.0 == wanted)?.1.to_owned());
            let Settings { cache, token, .. } = Settings::from_variables(find);
            (cache, token)
        };
        assert_eq!(with("HF_HUB_CACHE", "own"), ("own".into(), Some("stored".into())));
        assert_eq!(with("HF_TOKEN", "given"), (home.join("hub"), Some("given".into())));
        assert_eq!(with("HF_HOME", "absent"), ("absent/hub".into(), None));
        assert_eq!(with("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1"), (home.join("hub"), None));
    }
}
