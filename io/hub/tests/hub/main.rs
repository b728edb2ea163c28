//! The downloader against a hub on loopback.

mod mock;

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mock::{FIRST, Fault, Mock, SECOND, TOKEN, content};
use textassay_core::{Downloader, ErrorKind, Repository};
use textassay_hub::{Event, Hub, Settings, Transfer};

fn model() -> Repository {
    Repository::Model("org/model".into())
}

fn text(hub: &Hub, files: &[&str]) -> Option<String> {
    hub.fetch(&model(), files).unwrap().map(|path| fs::read_to_string(path).unwrap())
}

#[track_caller]
fn assert_fails(hub: &Hub, id: &str, phrases: &[&str]) {
    let error = hub.fetch(&Repository::Model(id.into()), &["config.json"]).unwrap_err();
    let message = format!("{error:#}");
    assert!(message.contains(&format!("`{id}`")) && !message.contains('\n'), "{message}");
    assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{message}");
}

#[test]
fn a_download_reports_progress_and_lands_where_python_looks() {
    let mock = Mock::start();
    let last = Arc::new(Mutex::new(None));
    let seen = last.clone();
    let progress = Arc::new(move |transfer| {
        *seen.lock().unwrap() = Some(transfer);
        Ok(())
    });
    let path = Hub::with_settings(mock.settings(), Some(progress)).fetch(&model(), &["vocab.txt"]);

    let folder = mock.cache.path().join("models--org--model");
    assert_eq!(path.unwrap(), Some(folder.join("snapshots").join(FIRST).join("vocab.txt")));
    assert_eq!(fs::read_to_string(folder.join("refs/main")).unwrap(), FIRST);
    let size = content(FIRST, "vocab.txt").len() as u64;
    let whole = Transfer { name: "org/model/vocab.txt".into(), done: size, total: size };
    assert_eq!(*last.lock().unwrap(), Some(Event::Received(whole)));
}

#[test]
fn a_data_set_has_its_own_place() {
    let mock = Mock::start();
    let data = Repository::Dataset("org/data".into());
    let path = mock.hub().fetch(&data, &["data/train.csv"]).unwrap().unwrap();
    assert!(path.starts_with(mock.cache.path().join("datasets--org--data")));
    assert_eq!(fs::read_to_string(path).unwrap(), content(FIRST, "data/train.csv"));
}

#[test]
fn what_was_asked_once_needs_no_network_even_if_it_is_absent() {
    let mock = Mock::start();
    let load = |hub: &Hub| {
        assert_eq!(text(hub, &["tokenizer_config.json"]), None);
        assert_eq!(text(hub, &["tokenizer.json", "vocab.txt"]), Some(content(FIRST, "vocab.txt")));
        assert_eq!(text(hub, &["tokenizer.json"]), None);
    };
    load(&mock.hub());
    mock.state().requests.clear();
    load(&mock.hub());
    load(&Hub::with_settings(Settings { offline: true, ..mock.settings() }, None));
    assert_eq!(mock.state().requests, [""; 0]);
}

#[test]
fn a_cached_alternative_comes_before_a_download() {
    let mock = Mock::start();
    let cached = text(&mock.hub(), &["vocab.txt"]);
    assert_eq!(text(&mock.hub(), &["config.json", "vocab.txt"]), cached);
}

#[test]
fn all_files_come_from_one_revision() {
    let mock = Mock::start();
    text(&mock.hub(), &["config.json"]);
    mock.state().newest = SECOND;
    assert_eq!(text(&mock.hub(), &["vocab.txt"]), Some(content(FIRST, "vocab.txt")));
}

#[test]
fn a_revision_that_the_hub_has_lost_does_not_make_its_files_absent() {
    let mock = Mock::start();
    let folder = mock.cache.path().join("models--org--model");
    fs::create_dir_all(folder.join("refs")).unwrap();
    fs::write(folder.join("refs/main"), "3".repeat(40)).unwrap();
    assert_fails(&mock.hub(), "org/model", &["cached revision", "delete it"]);
    assert!(!folder.join(".no_exist").exists());
}

#[test]
fn those_who_ask_at_once_share_one_download() {
    let mock = Mock::start();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                assert_eq!(text(&mock.hub(), &["vocab.txt"]), Some(content(FIRST, "vocab.txt")));
            });
        }
    });
    assert_eq!(mock.state().requests.iter().filter(|line| line.starts_with("GET /org")).count(), 1);
}

#[test]
fn no_network_and_no_cache_names_the_ways_out() {
    let mock = Mock::start();
    let offline = Hub::with_settings(Settings { offline: true, ..mock.settings() }, None);
    assert_fails(&offline, "org/model", &["HF_HUB_OFFLINE", "connect once", "a folder"]);
    assert_eq!(mock.state().requests, [""; 0]);

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    // Nobody answers at the listener's port, and the client's refuses connections.
    for address in [listener.local_addr().unwrap(), client.local_addr().unwrap()] {
        let endpoint = format!("http://{address}");
        let patience = Duration::from_millis(200);
        let hub = Hub::with_settings(Settings { endpoint, patience, ..mock.settings() }, None);
        assert_fails(&hub, "org/model", &["cannot be reached", "connect once", "a folder"]);
    }
}

#[test]
fn an_unknown_or_private_repository_is_an_error_and_a_token_opens_it() {
    let mock = Mock::start();
    for id in ["org/typo", "typo", "org/secret"] {
        assert_fails(&mock.hub(), id, &["check the name", "HF_TOKEN"]);
    }
    let hub = Hub::with_settings(Settings { token: Some(TOKEN.into()), ..mock.settings() }, None);
    assert!(hub.fetch(&Repository::Model("org/secret".into()), &["vocab.txt"]).unwrap().is_some());
}

#[test]
fn a_failed_download_leaves_nothing_that_passes_for_the_file() {
    for (fault, phrase) in [
        (Fault::Short, "bytes in place of"),
        (Fault::Broken, "cut short"),
        (Fault::Stall, "stalled"),
        (Fault::Silence, "cannot be reached"),
        (Fault::Unavailable, "503"),
        (Fault::Refused, "HF_TOKEN"),
    ] {
        let mock = Mock::start();
        mock.state().fault = Some(fault);
        let mut settings = mock.settings();
        if matches!(fault, Fault::Stall | Fault::Silence) {
            settings.patience = Duration::from_secs(1);
        }
        let hub = Hub::with_settings(settings, None);
        assert_fails(&hub, "org/model", &[phrase, "a folder"]);
        let kind =
            if matches!(fault, Fault::Refused) { ErrorKind::Model } else { ErrorKind::Download };
        assert_eq!(ErrorKind::of(&hub.fetch(&model(), &["config.json"]).unwrap_err()), kind);
        mock.state().fault = None;
        let whole = Some(content(FIRST, "config.json"));
        assert_eq!(text(&mock.hub(), &["config.json"]), whole, "{fault:?}");
    }
}

#[test]
fn a_file_name_cannot_lead_out_of_the_cache() {
    let mock = Mock::start();
    for file in ["../config.json", "/config.json", ""] {
        let error = mock.hub().fetch(&model(), &[file]).unwrap_err();
        assert!(format!("{error:#}").contains("not a path inside"), "{error:#}");
    }
}

#[test]
fn a_download_that_is_cut_goes_on_from_where_it_was() {
    let mock = Mock::start();
    mock.state().fault = Some(Fault::Piecemeal);
    mock.state().outage = 2;
    assert_eq!(text(&mock.hub(), &["vocab.txt"]), Some(content(FIRST, "vocab.txt")));
}

#[test]
fn a_rate_limit_is_announced_and_waited_out_unless_it_is_long_or_the_user_stops() {
    let mock = Mock::start();
    let waits = Arc::new(Mutex::new(Vec::new()));
    let seen = waits.clone();
    let progress = Arc::new(move |event| {
        if let Event::RateLimited(time) = event {
            seen.lock().unwrap().push(time.as_secs());
        }
        let is_stopped = event == Event::Waiting && seen.lock().unwrap().last() == Some(&300);
        textassay_core::ensure!(!is_stopped, "stopped");
        Ok(())
    });
    let hub = Hub::with_settings(mock.settings(), Some(progress));
    mock.state().limits = vec!["Retry-After: 1", "Server: terse"];
    assert!(text(&hub, &["vocab.txt"]).is_some());
    mock.state().limits = vec!["Retry-After: 86400", "RateLimit: \"api\";r=0;t=300"];
    assert_fails(&hub, "org/model", &["stopped"]);
    assert_fails(&hub, "org/model", &["429"]);
    assert_eq!(*waits.lock().unwrap(), [1, 1, 300]);
}

#[test]
fn a_named_revision_is_fetched_and_leaves_the_main_one_as_it_was() {
    let mock = Mock::start();
    text(&mock.hub(), &["vocab.txt"]);
    let offline = Hub::with_settings(Settings { offline: true, ..mock.settings() }, None);
    for revision in [SECOND, "refs/pr/1"] {
        for hub in [&mock.hub(), &offline] {
            let path =
                hub.fetch(&Repository::Model(format!("org/model@{revision}")), &["vocab.txt"]);
            let found = fs::read_to_string(path.unwrap().unwrap()).unwrap();
            assert_eq!(found, content(SECOND, "vocab.txt"));
        }
    }
    assert_eq!(text(&offline, &["vocab.txt"]), Some(content(FIRST, "vocab.txt")));
    assert_fails(&mock.hub(), "org/model@v9", &["no such revision"]);
}

#[test]
fn python_is_told_that_a_file_is_absent_only_if_the_hub_confirmed_it() {
    for is_mirror in [false, true] {
        let mock = Mock::start();
        mock.state().is_mirror = is_mirror;
        assert_eq!(text(&mock.hub(), &["modules.json"]), None);
        assert_eq!(mock.cache.path().join("models--org--model/.no_exist").exists(), !is_mirror);
        let offline = Hub::with_settings(Settings { offline: true, ..mock.settings() }, None);
        assert_eq!(text(&offline, &["modules.json"]), None);
    }
}

#[test]
fn a_404_that_the_hub_has_not_confirmed_is_believed_once_it_has_lasted() {
    let (mock, folder) = (Mock::start(), tempfile::tempdir().unwrap());
    mock.state().is_mirror = true;
    mock.state().folder = Some(folder.path().to_owned());
    for file in ["late.json", "never.json"] {
        assert_eq!(text(&mock.hub(), &[file]), None);
    }
    fs::write(folder.path().join("late.json"), "here").unwrap();
    assert_eq!(text(&mock.hub(), &["late.json"]).as_deref(), Some("here"));

    let note = format!("models--org--model/.textassay_not_found/{FIRST}/never.json");
    let note = fs::File::options().write(true).open(mock.cache.path().join(note)).unwrap();
    note.set_modified(std::time::UNIX_EPOCH).unwrap();
    text(&mock.hub(), &["never.json"]);
    mock.state().requests.clear();
    assert_eq!(text(&mock.hub(), &["never.json"]), None);
    assert_eq!(mock.state().requests, [""; 0]);
}
