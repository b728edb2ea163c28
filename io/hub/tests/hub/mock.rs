//! A hub on loopback, with a model `org/model`, a data set `org/data` and a private `org/secret`.

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tempfile::TempDir;
use textassay_hub::{Hub, Settings};
use tiny_http::{Header, Method, Request, Response, Server};

pub const FIRST: &str = "1111111111111111111111111111111111111111";
pub const SECOND: &str = "2222222222222222222222222222222222222222";
pub const TOKEN: &str = "let-me-in";
const FILES: [&str; 4] = ["config.json", "vocab.txt", "model.safetensors", "data/train.csv"];

/// What goes wrong once a file is asked for.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// Half the bytes come, as if they were all.
    Short,
    /// Ten bytes come at a time, from where the request asks.
    Piecemeal,
    /// The transfer breaks off.
    Broken,
    /// Half the bytes come, and then nothing.
    Stall,
    /// No answer comes.
    Silence,
    /// An error page comes.
    Unavailable,
    /// The file is not for this user.
    Refused,
}

#[derive(Default)]
pub struct State {
    pub newest: &'static str,
    pub fault: Option<Fault>,
    /// The header of the 429 for each of the next requests.
    pub limits: Vec<&'static str>,
    /// How many more requests for the rest of a file get a 503.
    pub outage: usize,
    /// Whether it is a mirror, whose 404 names no commit.
    pub is_mirror: bool,
    /// Holds the files, in place of made-up ones. Only the weights then meet the fault.
    pub folder: Option<PathBuf>,
    /// The method and path of each request.
    pub requests: Vec<String>,
    /// Keeps connections open.
    pub held: Vec<Box<dyn Write + Send>>,
}

pub struct Mock {
    server: Arc<Server>,
    state: Arc<Mutex<State>>,
    pub cache: TempDir,
}

pub fn content(revision: &str, file: &str) -> String {
    format!("{file} at {revision}")
}

impl Mock {
    pub fn start() -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let state = Arc::new(Mutex::new(State { newest: FIRST, ..State::default() }));
        let mock =
            Self { server: server.clone(), state: state.clone(), cache: TempDir::new().unwrap() };
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                answer(request, &mut state.lock().unwrap());
            }
        });
        mock
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn endpoint(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    pub fn settings(&self) -> Settings {
        Settings {
            cache: self.cache.path().to_owned(),
            endpoint: self.endpoint(),
            token: Some("a-stranger".to_owned()),
            offline: false,
            patience: Duration::from_secs(60),
        }
    }

    pub fn hub(&self) -> Hub {
        Hub::with_settings(self.settings(), None)
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn answer(request: Request, state: &mut State) {
    let path = request.url().split('?').next().unwrap().to_owned();
    state.requests.push(format!("{} {path}", request.method()));
    if let Some(header) = state.limits.pop() {
        let header: Header = header.parse().unwrap();
        return request.respond(Response::empty(429).with_header(header)).unwrap();
    }
    if state.outage > 0 && request.headers().iter().any(|it| it.field.equiv("range")) {
        state.outage -= 1;
        return request.respond(Response::empty(503)).unwrap();
    }
    let has_token =
        request.headers().iter().any(|header| header.value == *format!("Bearer {TOKEN}"));
    let (repository, rest) =
        path.split_once("/revision/").or(path.split_once("/resolve/")).unwrap();
    let (revision, file) = rest.split_once('/').unwrap_or((rest, ""));
    let revision = match revision {
        "main" => state.newest,
        "refs%2Fpr%2F1" => SECOND,
        commit => commit,
    };
    let found = match &state.folder {
        Some(folder) => std::fs::read(folder.join(file)).ok(),
        None => FILES.contains(&file).then(|| content(revision, file).into_bytes()),
    };
    let (status, body) = match (repository, found) {
        _ if repository.ends_with("/org/secret") && !has_token => (401, Vec::new()),
        _ if ![FIRST, SECOND].contains(&revision) => (404, Vec::new()),
        ("/api/models/org/model" | "/api/models/org/secret" | "/api/datasets/org/data", _) => {
            (200, format!(r#"{{"id": "any", "sha": "{revision}"}}"#).into_bytes())
        }
        ("/org/model" | "/org/secret" | "/datasets/org/data", Some(bytes)) => (200, bytes),
        _ => (404, Vec::new()),
    };
    let is_hit =
        if state.folder.is_some() { file == "model.safetensors" } else { !file.is_empty() };
    match state.fault.filter(|_| is_hit && request.method() == &Method::Get) {
        None => {
            let mut response = Response::from_data(body).with_chunked_threshold(usize::MAX);
            if !state.is_mirror {
                response.add_header(Header::from_bytes("X-Repo-Commit", revision).unwrap());
            }
            request.respond(response.with_status_code(status)).unwrap();
        }
        Some(fault) => {
            let half = &body[..body.len() / 2];
            let sized = |status: &str, length: usize, bytes: &[u8]| {
                [format!("{status}\r\nContent-Length: {length}\r\n\r\n").as_bytes(), bytes].concat()
            };
            let rest = match fault {
                Fault::Short => sized("200 OK", half.len(), half),
                Fault::Piecemeal => {
                    let range = request.headers().iter().find(|it| it.field.equiv("range"));
                    let from = range.map_or(0, |it| {
                        it.value.as_str()[6..].trim_end_matches('-').parse().unwrap()
                    });
                    let (part, size) = (&body[from..body.len().min(from + 10)], body.len());
                    let status = format!(
                        "206 Part\r\nContent-Range: bytes {from}-{}/{size}",
                        from + part.len() - 1
                    );
                    sized(&status, part.len(), part)
                }
                Fault::Broken => {
                    "200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n?\r\n".into()
                }
                Fault::Stall => sized("200 OK", body.len(), half),
                Fault::Silence => Vec::new(),
                Fault::Unavailable => sized("503 Busy", 4, b"busy"),
                Fault::Refused => sized("403 Forbidden", 2, b"no"),
            };
            let mut connection = request.into_writer();
            let answer = [&b"HTTP/1.1 "[..], &rest].concat();
            connection.write_all(&answer).and_then(|()| connection.flush()).unwrap();
            if matches!(fault, Fault::Stall | Fault::Silence) {
                state.held.push(connection);
            }
        }
    }
}
