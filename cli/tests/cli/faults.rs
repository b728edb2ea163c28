//! What befalls a long job: it is killed, interrupted, short of disk, or has its input changed.
#![cfg(unix)]

mod downloads;
mod foreign;
mod held;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use self::held::Held;
use crate::desk::{Desk, Said, reviews};

/// A job in which every stage calls a gated component.
const EVERY_STAGE: &str = "score reviews.csv --plugin gated.lib --task sentiment \
    --reference reference.csv --label gold --backbone gated --recipe gated.toml -o out.csv";
const ONE_PASS: &str =
    "score reviews.csv --plugin gated.lib --teacher teacher --recipe teacher -o out.csv";
const PREDICT: &str = "predict reviews.csv --plugin gated.lib --model teacher -o out.csv";

/// A desk with a corpus of so many distinct `rows`, and a gated `teacher/`.
fn gated_desk(rows: u64) -> Desk {
    let desk = Desk::new();
    std::fs::copy(textassay_plugins::testing::library("gated"), desk.path("gated.lib")).unwrap();
    let numbered = |line: &str| match line.split_once(',') {
        Some((id, rest)) if id != "id" => format!("{id},{id} {rest}\n"),
        _ => format!("{line}\n"),
    };
    desk.write("reviews.csv", reviews(0..rows).lines().map(numbered).collect::<String>());
    desk.write("reference.csv", reviews(1000..1400));
    desk.ok(
        "train reference.csv --label gold --task sentiment --plugin gated.lib --backbone gated \
         --save teacher",
    );
    desk
}

/// The bytes of every file under a folder of the desk, hidden ones included.
fn files(desk: &Desk, folder: impl AsRef<Path>) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for entry in desk.path(&folder).read_dir().unwrap() {
        let path = folder.as_ref().join(entry.unwrap().file_name());
        if desk.path(&path).is_dir() {
            found.extend(files(desk, path));
        } else {
            found.insert(path.clone(), std::fs::read(desk.path(path)).unwrap());
        }
    }
    found
}

/// Fails unless the desk is as it was `before`, but for files whose path has one of `except`.
#[track_caller]
fn assert_same(desk: &Desk, before: &BTreeMap<PathBuf, Vec<u8>>, except: &[&str]) {
    let now = files(desk, "");
    let changed = before.keys().chain(now.keys()).filter(|&path| before.get(path) != now.get(path));
    let counts = |path: &&PathBuf| !except.iter().any(|part| path.to_string_lossy().contains(part));
    assert_eq!(changed.filter(counts).collect::<Vec<_>>(), [] as [&PathBuf; 0]);
}

/// The files that say how long a run took.
const TIMED: [&str; 2] = ["summary.json", "report.html"];

/// The command, unable to make a file of more than `kib`. `trap` is `''` for a write to fail, as on
/// a full disk, and `-` for it to kill the process.
fn with_room(desk: &Desk, line: &str, kib: u32, trap: &str) -> Command {
    let (inner, mut shell) = (desk.command(line), Command::new("sh"));
    let script = format!("trap {trap} XFSZ; ulimit -c 0; ulimit -f {}; exec \"$@\"", 2 * kib);
    shell.args(["-c", &script, "sh"]).arg(inner.get_program()).args(inner.get_args());
    shell.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.current_dir(desk.path(""));
    shell
}

#[test]
fn killed_at_any_point_the_same_command_ends_with_the_same_bytes() {
    let desk = gated_desk(150);
    desk.write(
        "gated.toml",
        "select = { rule = 'per-class', share = 0.5 }\naugment = { with = ['gated-echo'] }\n\
         student = {}\nblend = { weight = 1.0 }\n",
    );
    let log = desk.ok(EVERY_STAGE).err;
    let gates: Vec<_> = log.lines().filter_map(|line| line.strip_prefix("gate: ")).collect();
    let count = |what| gates.iter().filter(|gate| gate.starts_with(what)).count();
    assert!(count("learn") == 2 && count("augment") > 0 && count("save") >= 4, "{log}");
    let unbroken = files(&desk, "");

    for number in 0..gates.len() {
        for folder in ["out.csv.run", ".cache"] {
            std::fs::remove_dir_all(desk.path(folder)).unwrap();
        }
        std::fs::remove_file(desk.path("out.csv")).unwrap();
        let mut job = Held::start(&mut desk.command(EVERY_STAGE));
        job.pass(number);
        job.kill();
        assert!(!desk.path("out.csv").exists(), "gate {number}");
        desk.ok(EVERY_STAGE);
        assert_same(&desk, &unbroken, &TIMED);
    }
}

#[test]
fn a_cross_validation_that_is_killed_keeps_its_finished_folds() {
    let desk = gated_desk(10);
    let line = "train reference.csv --label gold --plugin gated.lib --backbone gated --folds 3 --save model";
    let log = desk.ok(line).err;
    let gates = log.lines().filter_map(|line| line.strip_prefix("gate: "));
    let trainings = Vec::from_iter(gates.enumerate().filter(|gate| gate.1 == "learn"));
    assert_eq!(trainings.len(), 4);
    let unbroken = files(&desk, "");
    // The model of all the rows comes first, and is not kept.
    for (finished, (number, _)) in trainings.into_iter().skip(1).enumerate() {
        let mut job = Held::start(&mut desk.command(line));
        job.pass(number);
        job.kill();
        assert_eq!(desk.ok(line).err.matches("gate: learn").count(), 4 - finished);
        assert_same(&desk, &unbroken, &TIMED);
    }
}

#[test]
fn the_built_in_backbones_give_the_same_bytes_from_a_kept_stage() {
    let desk = Desk::with_teacher();
    desk.checkpoint("tiny", None);
    desk.write(
        "both.toml",
        "earlier = [{ select = { rule = 'all' }, student = { backbone = 'linear' }, blend = {} }]\n\
         select = { rule = 'all' }\nstudent = { epochs = 6, learning_rate = 0.003, freeze_embeddings = false }\n\
         blend = {}\n",
    );
    let line = "score reviews.csv --teacher teacher --recipe both.toml --backbone tiny -o out.csv";
    desk.ok(line);
    let unbroken = files(&desk, "");
    assert!(desk.path("out.csv.run/model/student-2/model.safetensors").is_file());
    for lost in ["second-pass", "student"] {
        let stages = desk.names("out.csv.run/stages");
        for stage in stages.iter().filter(|stage| stage.starts_with(lost)) {
            let path = desk.path("out.csv.run/stages").join(stage);
            std::fs::remove_file(&path).or_else(|_| std::fs::remove_dir_all(&path)).unwrap();
        }
        desk.ok(line);
        assert_same(&desk, &unbroken, &TIMED);
    }
}

#[test]
fn a_pass_loses_only_the_step_that_it_was_in() {
    let desk = gated_desk(1000);
    let mut job = Held::start(&mut desk.command(ONE_PASS));
    let read = job.pass(1)[0].strip_prefix("read ").unwrap().parse::<usize>().unwrap();
    job.kill();
    assert!(read < 200, "the first step is small, in case the model is slow");
    let log = desk.ok(ONE_PASS).err;
    let reads =
        log.lines().filter_map(|line| line.strip_prefix("gate: read ")?.parse::<usize>().ok());
    assert!(log.contains(&format!("resuming after row {read}\n")), "{log}");
    assert_eq!(reads.sum::<usize>(), 1000 - read);
    assert_eq!(desk.read("out.csv"), desk.ok(&PREDICT.replace("-o out.csv", "")).out);
}

#[test]
fn killed_while_it_writes_the_rows_it_keeps_the_old_ones_and_later_clears_up() {
    let desk = gated_desk(3000);
    desk.ok(ONE_PASS);
    let before = files(&desk, "");
    let status = with_room(&desk, ONE_PASS, 128, "-").output().unwrap().status;
    assert!(
        status.signal().is_some() && desk.names(".").iter().any(|name| name.starts_with(".text"))
    );
    assert_same(&desk, &before, &[".textassay-"]);
    desk.ok(ONE_PASS);
    assert_same(&desk, &before, &TIMED);
}

#[test]
fn ctrl_c_leaves_the_old_files_and_nothing_else() {
    let desk = gated_desk(3000);
    desk.ok(ONE_PASS);
    let before = files(&desk, "");
    let train =
        "train reference.csv --label gold --plugin gated.lib --backbone gated --save teacher";
    // In the middle of the rows, of a run's model, and of a saved model.
    for line in [PREDICT, ONE_PASS, train] {
        let mut job = Held::start(&mut desk.command(line));
        while !files(&desk, "").keys().any(|path| path.to_string_lossy().contains(".textassay-")) {
            job.pass(1);
        }
        job.interrupt();
        assert_same(&desk, &before, &[]);
    }
}

#[test]
fn a_full_disk_keeps_the_old_rows_with_their_own_model() {
    let desk = gated_desk(3000);
    let other = "score reviews.csv --plugin gated.lib --teacher teacher --recipe fast -o out.csv";
    desk.ok(other);
    let (before, wanted) = (files(&desk, ""), desk.ok(&PREDICT.replace("-o out.csv", "")).out);
    let fails = |kib, words: &[&str]| {
        desk.refuses_command(&mut with_room(&desk, ONE_PASS, kib, "''"), words);
        assert_same(&desk, &before, &["stages/"]);
    };
    fails(0, &["textassay-run.json", "make room"]);
    fails(2, &["run/model"]);
    fails(128, &["out.csv: ", "make room"]);
    std::fs::remove_dir_all(desk.path("out.csv.run/stages")).unwrap();
    fails(32, &["first-pass", "make room"]);
    desk.ok(ONE_PASS);
    assert_eq!(desk.read("out.csv"), wanted);
}

#[test]
fn a_second_run_on_a_folder_is_refused_and_harms_nothing() {
    let desk = gated_desk(300);
    let first = Held::start(&mut desk.command(ONE_PASS));
    desk.refuses(ONE_PASS, &["another run is using", "out.csv.run"]);
    assert!(first.release().0.success());
    assert_eq!(desk.read("out.csv"), desk.ok(&PREDICT.replace("-o out.csv", "")).out);
}

#[test]
fn a_corpus_that_changes_stops_the_run_and_leaves_no_wrong_answers() {
    let desk = gated_desk(6000);
    let (corpus, wanted) =
        (desk.read("reviews.csv"), desk.ok(&PREDICT.replace("-o out.csv", "")).out);
    // In the first pass, and after it.
    for gate in ["read", "save"] {
        let mut job = Held::start(&mut desk.command(ONE_PASS));
        while !job.gate.starts_with(gate) {
            job.pass(1);
        }
        desk.write("reviews.csv", corpus.replace("good", "dull"));
        let (status, log) = job.release();
        assert!(status.code() == Some(1) && log.contains("reviews.csv changed"), "{log}");
        assert!(!desk.path("out.csv").exists());
        desk.write("reviews.csv", &corpus);
    }
    desk.ok(ONE_PASS);
    assert_eq!(desk.read("out.csv"), wanted);
}

#[test]
fn a_reader_that_leaves_early_is_no_error() {
    let desk = Desk::with_teacher();
    desk.write("reviews.csv", reviews(0..5000));
    for line in [
        "score reviews.csv --teacher teacher --recipe teacher --run kept",
        "predict reviews.csv --model kept",
        "augment reviews.csv --with swap",
    ] {
        let mut command = desk.command(line);
        let mut job = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let header = BufReader::new(job.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let output = job.wait_with_output().unwrap();
        let err = Said::from(&output).err;
        assert!(header.starts_with("id,text") && output.status.success(), "{line}: {err}");
        assert!(!err.contains("error") && !err.contains("panicked"), "{line}: {err}");
    }
    // Nor is a log that nobody reads.
    let (_, closed) = std::io::pipe().map(|(reader, writer)| (drop(reader), writer)).unwrap();
    let mut command =
        desk.command("score reviews.csv --teacher teacher --recipe fast -o out.jsonl");
    assert!(command.stderr(closed).status().unwrap().success());
    assert_eq!(desk.rows("out.jsonl").len(), 5000);
}

#[test]
fn a_killed_predict_goes_on_unless_its_rows_or_its_model_have_changed() {
    let desk = Desk::with_teacher();
    desk.write("other.csv", reviews(2000..2400));
    let corpus = |first: u64| desk.write("many.csv", reviews(first..first + 80_000));
    let line = "predict many.csv --model teacher -o out.csv";
    let killed = || {
        let most = desk.read("out.csv").len() * 9 / 10 / 1024;
        let status = with_room(&desk, line, most as u32, "-").output().unwrap().status;
        assert!(status.signal().is_some());
    };
    let finished = || {
        let said = desk.ok(line).err;
        assert!(desk.read("out.csv") == desk.ok("predict many.csv --model teacher").out);
        assert!(!desk.path(".out.csv.progress").exists());
        said
    };
    corpus(0);
    desk.ok(line);
    killed();
    assert!(finished().contains("resuming after row"));
    killed();
    corpus(1);
    assert!(finished().contains("starts again"));
    killed();
    // Other weights under the same settings and calibration.
    desk.ok("train other.csv --label gold --task sentiment --backbone linear --save second");
    let card = desk.read("teacher/scorer.json");
    std::fs::remove_dir_all(desk.path("teacher")).unwrap();
    std::fs::rename(desk.path("second"), desk.path("teacher")).unwrap();
    desk.write("teacher/scorer.json", card);
    assert!(finished().contains("starts again"));
    killed();
    // A change that the first rows do not show.
    desk.write("teacher/teacher/head.json", desk.read("teacher/teacher/head.json") + "\n");
    assert!(finished().contains("starts again"));
}
