//! A model from a hub on loopback, which fails in every way.

#[allow(dead_code, reason = "the downloader's own tests use the rest")]
#[path = "../../../../io/hub/tests/hub/mock.rs"]
mod mock;

use std::process::Command;

use self::mock::{FIRST, Fault, Mock, SECOND};
use super::held::Held;
use super::{files, with_room};
use crate::desk::{Desk, reviews, succeed};

const PREDICT: &str = "predict reviews.csv --model org/model";

/// A desk whose `model/` the hub serves as `org/model`, and the rows that it gives.
fn served() -> (Desk, Mock, String) {
    let (desk, hub) = (Desk::new(), Mock::start());
    desk.write("reviews.csv", reviews(0..20));
    desk.write("hub/.keep", "");
    desk.checkpoint("model", Some(&["negative", "positive"]));
    hub.state().folder = Some(desk.path("model"));
    let rows = desk.ok("predict reviews.csv --model model").out;
    (desk, hub, rows)
}

fn online(desk: &Desk, hub: &Mock, mut command: Command) -> Command {
    command.env("HF_ENDPOINT", hub.endpoint()).env("HF_HUB_CACHE", desk.path("hub"));
    command.env("HF_TOKEN", "a-stranger").env("HF_HUB_OFFLINE", "0");
    command.env("HF_HUB_DOWNLOAD_TIMEOUT", "60");
    command
}

#[track_caller]
fn assert_no_weights(desk: &Desk) {
    let paths: Vec<_> = files(desk, "hub").into_keys().collect();
    assert!(paths.iter().all(|path| !path.to_string_lossy().contains("safetensors")), "{paths:?}");
}

#[test]
fn a_failed_download_is_one_message_and_the_next_one_works_and_then_works_offline() {
    let (desk, hub, rows) = served();
    let predict = || online(&desk, &hub, desk.command(PREDICT));
    let mut cramped = online(&desk, &hub, with_room(&desk, PREDICT, 16, "''"));
    desk.refuses_command(&mut cramped, &["model.safetensors", "HF_HUB_CACHE"]);
    for (fault, words) in [
        (Fault::Short, "bytes in place of"),
        (Fault::Broken, "cut short"),
        (Fault::Stall, "stalled"),
        (Fault::Unavailable, "503"),
        (Fault::Refused, "HF_TOKEN"),
    ] {
        hub.state().fault = Some(fault);
        let mut command = predict();
        if matches!(fault, Fault::Stall) {
            command.env("HF_HUB_DOWNLOAD_TIMEOUT", "2");
        }
        desk.refuses_command(&mut command, &["model.safetensors", "`org/model`", words]);
        assert_no_weights(&desk);
    }
    desk.refuses_command(predict().env("HF_HUB_OFFLINE", "1"), &["HF_HUB_OFFLINE"]);

    hub.state().fault = None;
    assert_eq!(succeed(&mut predict()).out, rows);
    hub.state().requests.clear();
    for offline in ["0", "1"] {
        assert_eq!(succeed(predict().env("HF_HUB_OFFLINE", offline)).out, rows);
    }
    assert_eq!(hub.state().requests, [""; 0]);
}

#[test]
fn a_download_that_is_interrupted_or_killed_leaves_no_part_for_long() {
    let (desk, hub, rows) = served();
    let predict = || online(&desk, &hub, desk.command(PREDICT));
    let is_partial =
        || files(&desk, "hub").keys().any(|path| path.ends_with("new/model.safetensors"));
    let stalled = || {
        hub.state().held.clear();
        let mut job = Held::spawn(&mut predict());
        while hub.state().held.is_empty() || !is_partial() {
            job.assert_running();
            std::thread::yield_now();
        }
        job
    };
    hub.state().fault = Some(Fault::Stall);
    stalled().interrupt();
    assert_no_weights(&desk);
    stalled().kill();

    hub.state().fault = None;
    assert_eq!(succeed(&mut predict()).out, rows);
    assert!(!is_partial());
}

#[test]
fn a_run_shares_the_cached_weights_and_neither_depends_on_the_other() {
    use std::os::unix::fs::MetadataExt;

    let (desk, hub, rows) = served();
    let run = |line: &str| succeed(&mut online(&desk, &hub, desk.command(line))).out;
    let score = "score reviews.csv --recipe teacher -o out.csv --teacher";
    run(&format!("{score} org/model"));
    let cache = files(&desk, "hub");
    let weights = desk.path("out.csv.run/model/teacher/model.safetensors");
    // A file system that has clones shows no link.
    let can_clone =
        Command::new("cp").arg("--reflink=always").arg(&weights).arg(desk.path("clone")).output();
    let kept = weights.metadata().unwrap();
    assert!(
        can_clone.unwrap().status.success() || kept.nlink() == 2 && kept.permissions().readonly()
    );

    desk.write("many.csv", reviews(0..100));
    run("train many.csv --label gold --backbone out.csv.run --set epochs=1 --save tuned");
    for teacher in ["out.csv.run", "tuned", "org/model"] {
        run(&format!("{score} {teacher}"));
        assert!(files(&desk, "hub") == cache, "a run over {teacher} changed the cache");
    }
    std::fs::remove_dir_all(desk.path("hub")).unwrap();
    hub.state().fault = Some(Fault::Unavailable);
    assert_eq!(run("predict reviews.csv --model out.csv.run"), rows);
}

#[test]
fn a_saved_recipe_gets_its_recorded_weights_after_the_hub_has_moved_on() {
    let (desk, hub, _) = served();
    let score = |flags: &str, name: &str| {
        let command = desk.command(&format!("score reviews.csv {flags} -o {name}"));
        crate::desk::succeed(&mut online(&desk, &hub, command));
        desk.read(&format!("{name}.run/recipe.toml"))
    };
    assert!(score("--teacher org/model --recipe teacher", "a.csv").contains(FIRST));
    std::fs::remove_dir_all(desk.path("hub")).unwrap();
    hub.state().newest = SECOND;
    assert!(score("--teacher org/model --recipe teacher", "b.csv").contains(SECOND));
    let named = format!("--teacher org/model@{FIRST} --recipe teacher");
    for flags in ["--recipe a.csv.run/recipe.toml", &named] {
        let recipe = score(flags, "c.csv");
        assert!(recipe.contains(FIRST) && !recipe.contains(SECOND), "{recipe}");
    }
}

#[test]
fn a_saved_recipe_records_the_models_of_its_augmenters_too() {
    let (desk, hub, _) = served();
    desk.write("reviews.csv", reviews(0..300));
    desk.ok("train reviews.csv --label gold --backbone linear --save teacher");
    let score = |flags: &str, name: &str| {
        let command = desk.command(&format!("score reviews.csv {flags} -o {name}"));
        succeed(&mut online(&desk, &hub, command));
        desk.read(&format!("{name}.run/recipe.toml"))
    };
    let flags = "--teacher teacher --recipe classic --backbone linear --augment embedding-substitute \
        --set select.min_rows=2 --set augment.embedding-substitute.model=org/model";
    assert!(score(flags, "a.csv").contains(FIRST));
    std::fs::remove_dir_all(desk.path("hub")).unwrap();
    hub.state().newest = SECOND;
    assert!(score("--recipe a.csv.run/recipe.toml", "b.csv").contains(FIRST));
    let fetched =
        Vec::from_iter(files(&desk, "hub").into_keys().map(|it| it.display().to_string()));
    let weights = Vec::from_iter(fetched.iter().filter(|it| it.ends_with("model.safetensors")));
    assert!(weights.len() == 1 && weights[0].contains(FIRST), "{fetched:?}");
}
