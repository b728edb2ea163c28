//! Mistakes: each gives one clear message, no panic, and no output.

use crate::desk::Desk;

#[test]
fn bad_files_are_named_with_their_line() {
    let desk = Desk::with_teacher();
    desk.write("broken.jsonl", "{\"text\": \"fine\"}\n{\"text\": \"cut\n");
    desk.write("open.csv", "id,text\n1,fine\n2,\"never closed\n3,lost\n");
    desk.write("recipe.toml", "seed = 1\nsead = 2\n");
    desk.refuses("score absent.csv -o out.csv", &["absent.csv"]);
    desk.refuses("score broken.jsonl -o out.csv", &["broken.jsonl", "line 2"]);
    desk.refuses("score open.csv -o out.csv", &["open.csv", "line 3"]);
    desk.refuses("score reviews.csv --text body -o out.csv", &["body", "gold"]);
    desk.refuses(
        "score reviews.csv --recipe recipe.toml -o out.csv",
        &["recipe.toml, line 2", "sead"],
    );
    desk.refuses("score reviews.csv --teacher teacher -o absent/out.csv", &["absent"]);
}

#[test]
fn unknown_names_come_with_the_near_ones() {
    let desk = Desk::with_teacher();
    for (flags, near) in [
        ("--task sentimnet", "`sentiment`"),
        ("--recipe fats", "fast"),
        ("--recipe classic --augment sawp", "`swap`"),
        ("--loss cross-entrop", "`cross-entropy`"),
        ("--set student.fold=2", "`student.folds`"),
        ("--teacher ./absent", "neither a folder nor a hub id"),
    ] {
        desk.refuses(&format!("score reviews.csv {flags} -o out.csv"), &[near]);
    }
}

#[test]
fn a_flag_that_would_be_ignored_is_refused() {
    let desk = Desk::with_teacher();
    for flags in [
        "--recipe fast --augment swap",
        "--recipe fast --backbone org/model",
        "--recipe fast --set select.share=0.2",
        "--recipe teacher --loss annealing",
        "--recipe teacher --backbone linear",
        "--recipe teacher --set student.epochs=1",
        "--recipe teacher --set teacher.held_back=0.2",
        "--recipe fast --precision int8 --teacher teacher",
    ] {
        let flag = flags.split(' ').nth(2).unwrap();
        desk.refuses(&format!("score reviews.csv {flags} -o out.csv"), &["would ignore", flag]);
    }
}

#[test]
fn no_network_and_no_cached_model_is_one_message() {
    let desk = Desk::with_teacher();
    desk.write("hub/.keep", "");
    // A port that was ours a moment ago, so nothing listens on it.
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    for (flags, word) in
        [("", "flan-t5-base"), ("--task acceptability --backbone linear", "--reference")]
    {
        let mut command = desk.command(&format!("score reviews.csv {flags} -o out.csv"));
        command
            .env("HF_HUB_CACHE", desk.path("hub"))
            .env("HF_ENDPOINT", format!("http://{closed}"));
        desk.refuses_command(&mut command, &[word]);
    }
}

#[test]
fn what_would_fail_late_fails_before_any_work() {
    let desk = Desk::with_teacher();
    for line in [
        "score reviews.csv --teacher teacher --recipe fast --set student.c=-1",
        "score reviews.csv --reference reference.csv --label gold --backbone linear --run teacher",
        "train reference.csv --label gold --backbone linear --save reviews.csv/model",
    ] {
        let output = desk.command(line).output().unwrap();
        let err = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && !err.contains("training") && !err.contains("pass"),
            "{line}: {err}"
        );
    }
}

#[test]
fn an_encoder_without_a_head_is_no_teacher() {
    let desk = Desk::with_teacher();
    desk.checkpoint("bare", None);
    desk.refuses("score reviews.csv --task sentiment --teacher bare -o out.csv", &["bare", "head"]);
    desk.refuses("score reviews.csv --teacher linear -o out.csv", &["learned nothing"]);
}

#[cfg(not(feature = "cuda"))]
#[test]
fn an_absent_device_says_what_to_do() {
    Desk::with_teacher()
        .refuses("score reviews.csv --device cuda -o out.csv", &["--device cpu", "feature `cuda`"]);
}

#[test]
fn scoring_twice_needs_a_prefix() {
    let desk = Desk::with_teacher();
    desk.ok("predict reviews.csv --model teacher -o once.csv");
    desk.refuses("predict once.csv --model teacher -o twice.csv", &["sentiment_label", "--prefix"]);
    desk.ok("predict once.csv --model teacher --prefix again -o twice.csv");
    desk.refuses("evaluate twice.csv --gold gold", &["sentiment and again", "--prefix"]);
}

#[test]
fn every_built_in_is_listed_in_order() {
    let list = Desk::new().json("list");
    let names = |kind: &str| {
        list[kind]
            .as_array()
            .unwrap()
            .iter()
            .map(|item| item["name"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(names("tasks"), "acceptability quality sentiment sentiment3");
    assert_eq!(
        names("backbones"),
        "aspects encoder entailment funnel lexicon linear prompted signals style transformer"
    );
    assert_eq!(
        names("augmenters"),
        "back-translation contextual-insert contextual-substitute continuation delete embedding-insert \
         embedding-substitute swap tfidf-insert tfidf-substitute"
    );
    assert_eq!(names("losses"), "annealing consistency cross-entropy squared-error");
    assert_eq!(
        names("recipes"),
        "advised aspects balanced cascade classic distil fast full multilingual teacher zero-shot"
    );
    assert!(names("devices").contains("cpu"));
}
