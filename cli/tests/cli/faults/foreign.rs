//! Runs and checkpoints that someone else made, and the limits on them and on texts.

use std::fs::{self, File};
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::{assert_same, files};
use crate::desk::{Desk, reviews};

const SCORE: &str = "score reviews.csv --teacher teacher --recipe teacher -o out.csv";
const LABELS: Option<&[&str]> = Some(&["negative", "positive"]);

/// Has `act` see `name` moved out to `outside`, with a link in its place.
fn while_linked(desk: &Desk, name: &str, act: impl FnOnce()) {
    fs::rename(desk.path(name), desk.path("outside")).unwrap();
    symlink(desk.path("outside"), desk.path(name)).unwrap();
    act();
    fs::remove_file(desk.path(name)).unwrap();
    fs::rename(desk.path("outside"), desk.path(name)).unwrap();
}

fn edit(desk: &Desk, name: &str, change: impl FnOnce(&mut Value)) {
    let mut json = serde_json::from_str(&desk.read(name)).unwrap();
    change(&mut json);
    desk.write(name, json.to_string());
}

/// A desk with the scorer `saved/`, whose one member is a transformer, and the checkpoint `tiny/`.
fn with_transformers() -> Desk {
    let desk = Desk::new();
    desk.write("reviews.csv", reviews(0..20));
    desk.checkpoint("tiny", LABELS);
    desk.ok("score reviews.csv --teacher tiny --recipe teacher --run run");
    fs::rename(desk.path("run/model"), desk.path("saved")).unwrap();
    desk
}

#[test]
fn a_run_neither_writes_nor_deletes_through_a_link() {
    let desk = Desk::with_teacher();
    desk.ok(SCORE);
    let pass = format!("stages/{}", desk.names("out.csv.run/stages")[0]);
    for name in [".lock", "textassay-run.json", "summary.json", "model", "stages", &pass] {
        while_linked(&desk, &format!("out.csv.run/{name}"), || {
            let before = files(&desk, "");
            desk.refuses(&format!("{SCORE} --prefix other"), &[name, "link"]);
            assert_same(&desk, &before, &[]);
        });
    }
}

#[test]
fn a_model_is_not_read_through_a_link_that_leaves_it() {
    let desk = with_transformers();
    desk.write("reference.csv", reviews(0..60));
    desk.ok("score reviews.csv --reference reference.csv --label gold --backbone linear --run run");
    for name in [
        "run/model",
        "run/model/teacher/head.json",
        "saved/scorer.json",
        "saved/teacher",
        "tiny/config.json",
        "tiny/vocab.txt",
        "tiny/model.safetensors",
    ] {
        let line = format!("predict reviews.csv --model {}", name.split('/').next().unwrap());
        while_linked(&desk, name, || desk.refuses(&line, &[name, "leads out"]));
    }
}

#[test]
fn a_folder_in_the_hubs_cache_and_the_users_own_link_to_it_open() {
    let desk = with_transformers();
    let snapshot = desk.path("models--org--tiny/snapshots/1");
    fs::create_dir_all(&snapshot).unwrap();
    let rows = desk.ok("predict reviews.csv --model tiny").out;
    fs::rename(desk.path("tiny"), desk.path("models--org--tiny/blobs")).unwrap();
    for name in desk.names("models--org--tiny/blobs") {
        symlink(format!("../../blobs/{name}"), snapshot.join(name)).unwrap();
    }
    symlink(snapshot, desk.path("tiny")).unwrap();
    assert_eq!(desk.ok("predict reviews.csv --model tiny").out, rows);
}

#[test]
fn a_file_past_its_limit_is_refused_unread() {
    let desk = with_transformers();
    for (name, limit) in [
        ("run/textassay-run.json", 16),
        ("saved/teacher/tokenizer.json", 256),
        ("saved/teacher/config.json", 16),
        ("saved/scorer.json", 16),
        ("tiny/vocab.txt", 256),
    ] {
        File::options()
            .write(true)
            .open(desk.path(name))
            .unwrap()
            .set_len((limit << 20) + 1)
            .unwrap();
        let line = format!("predict reviews.csv --model {}", name.split('/').next().unwrap());
        desk.refuses(&line, &[name, &format!("{limit} MiB")]);
    }
}

#[test]
fn sizes_that_a_file_merely_claims_are_refused() {
    let desk = with_transformers();
    let doubling = json!({"type": "Replace", "pattern": {"String": "e"}, "content": "ee"});
    let (config, tokenizer) = ("teacher/config.json", "teacher/tokenizer.json");
    let many: Value = (0..10_001).map(|class| (class.to_string(), format!("c{class}"))).collect();
    let member =
        &serde_json::from_str::<Value>(&desk.read("saved/scorer.json")).unwrap()["members"][0];
    for (name, key, value, words) in [
        (config, "/dim", json!(4_000_000_000u32), "calls for"),
        (config, "/max_position_embeddings", json!(4_000_000_000u32), "calls for"),
        (config, "/id2label", many, "10000 classes"),
        (tokenizer, "/model/vocab/good", json!(4_000_000_000u32), "numbers a token"),
        (
            tokenizer,
            "/normalizer",
            json!({"type": "Sequence", "normalizers": vec![doubling; 40]}),
            "times longer",
        ),
        (
            tokenizer,
            "/normalizer",
            json!({"type": "Precompiled", "precompiled_charsmap": null}),
            "tokenizer.json",
        ),
        ("scorer.json", "/task/classes", (0..10_001).map(|n| n.to_string()).collect(), "10000"),
        ("scorer.json", "/members", json!([member, member]), "damaged"),
    ] {
        let name = format!("saved/{name}");
        let sound = desk.read(&name);
        edit(&desk, &name, |json| *json.pointer_mut(key).unwrap() = value);
        desk.refuses("predict reviews.csv --model saved", &[words]);
        desk.write(&name, sound);
    }
}

#[test]
fn a_pickle_can_neither_run_a_command_nor_stretch_a_tensor() {
    let desk = with_transformers();
    fs::remove_file(desk.path("tiny/model.safetensors")).unwrap();
    // Python would make the file `ran`, and `refuses` would see it.
    desk.write(
        "tiny/pytorch_model.bin",
        b"\x80\x02}X\x01\0\0\0acos\nsystem\nX\x09\0\0\0touch ran\x85Rs.",
    );
    desk.refuses("predict reviews.csv --model tiny", &["tiny"]);
    let stretched =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../models/transformers/fixtures/stretched.bin");
    fs::copy(stretched, desk.path("tiny/pytorch_model.bin")).unwrap();
    desk.refuses(
        "predict reviews.csv --model tiny",
        &["pytorch_model.bin", "claim 4000000000 bytes"],
    );
}

#[test]
fn a_huge_text_is_read_at_its_ends_and_written_whole() {
    let desk = Desk::with_teacher();
    desk.checkpoint("tiny", LABELS);
    let end = "the film was great ".repeat(42_000);
    let texts = ["awful ", "lovely "].map(|middle| format!("{end}{}{end}", middle.repeat(100_000)));
    desk.write(
        "huge.jsonl",
        texts.each_ref().map(|text| json!({"text": text}).to_string()).join("\n"),
    );
    for model in ["teacher", "tiny"] {
        let summary =
            desk.json(&format!("predict huge.jsonl --model {model} --prefix p -o out.jsonl"));
        let rows = desk.rows("out.jsonl");
        assert!(rows[0]["text"] == texts[0] && rows[0]["p_score"] == rows[1]["p_score"], "{model}");
        assert_eq!(summary["cut"], 2, "{model}");
    }
}
