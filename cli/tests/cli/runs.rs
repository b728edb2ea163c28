//! The run folder, and the cache of teachers.

use std::fs;

use crate::desk::{Desk, assert_close, number, reviews};

const SCORE: &str = "score reviews.csv --teacher teacher --recipe fast -o out.csv";
const TEACHER: &str = "score reviews.csv --teacher teacher --recipe teacher -o out.csv";

#[test]
fn a_changed_command_redoes_only_what_changed() {
    let desk = Desk::with_teacher();
    let kept = |flags: &str| {
        let err = desk.ok(&format!("{SCORE} {flags}")).err;
        err.lines()
            .filter_map(|line| Some(line.strip_suffix(": kept from an earlier run")?.to_owned()))
            .collect::<Vec<_>>()
    };
    assert!(kept("").is_empty());
    let first = desk.read("out.csv");
    assert_eq!(kept(""), ["first pass", "examples", "student", "second pass"]);
    assert_eq!(desk.read("out.csv"), first);
    assert_eq!(kept("--set student.c=1"), ["first pass", "examples"]);
    assert_ne!(desk.read("out.csv"), first);
    desk.write("reviews.csv", reviews(1..301));
    assert!(kept("").is_empty());
    assert_eq!(desk.names("out.csv.run/stages").len(), 4, "stale stages are removed");
}

#[test]
fn a_pass_that_was_cut_short_goes_on() {
    let desk = Desk::with_teacher();
    desk.write("reviews.csv", reviews(0..3000));
    desk.ok(TEACHER);
    let whole = desk.read("out.csv");
    let pass = desk.path("out.csv.run/stages").join(&desk.names("out.csv.run/stages")[0]);
    let length = fs::metadata(&pass).unwrap().len();
    fs::File::options().write(true).open(pass).unwrap().set_len(length / 2 + 3).unwrap();
    assert!(desk.ok(TEACHER).err.contains("resuming after row 1500"));
    assert_eq!(desk.read("out.csv"), whole);
}

#[test]
fn the_saved_recipe_has_every_setting_and_repeats_the_run() {
    let desk = Desk::with_teacher();
    desk.ok(&format!("{SCORE} --seed 5 --set student.c=3"));
    let recipe = desk.read("out.csv.run/recipe.toml");
    ["seed = 5", "c = 3.0", "ngrams = 2", "[revisions]"]
        .iter()
        .for_each(|line| assert!(recipe.contains(line), "{recipe}"));
    assert_eq!(
        desk.ok("score reviews.csv --recipe out.csv.run/recipe.toml").out,
        desk.read("out.csv")
    );
}

#[test]
fn a_teacher_is_fine_tuned_once() {
    let desk = Desk::with_teacher();
    let score =
        || desk.ok("score reviews.csv --reference reference.csv --label gold --backbone linear");
    let (first, second) = (score(), score());
    assert!(
        first.err.contains("training the teacher")
            && second.err.contains("teacher: kept from an earlier run")
    );
    assert!(!second.err.contains("training the teacher") && first.out == second.out);
    desk.write("reference.csv", reviews(1000..1300));
    assert!(score().err.contains("training the teacher"));
}

#[test]
fn a_run_can_teach_the_next_one() {
    let desk = Desk::with_teacher();
    desk.ok(SCORE);
    desk.ok(
        "score reviews.csv --teacher out.csv.run --recipe fast --run out.csv.run -o next.jsonl",
    );
    assert_eq!(desk.names("out.csv.run/model"), ["scorer.json", "student", "teacher", "teacher-2"]);
    desk.ok("predict reviews.csv --model out.csv.run -o again.jsonl");
    assert_close(
        &desk.numbers("again.jsonl", "sentiment_score"),
        &desk.numbers("next.jsonl", "sentiment_score"),
    );
}

#[test]
fn other_files_are_never_overwritten() {
    let desk = Desk::with_teacher();
    desk.write("notes/draft.txt", "mine");
    desk.write("teacher/notes.txt", "mine");
    desk.refuses(&format!("{SCORE} --run notes"), &["notes", "not a run"]);
    desk.refuses("train reference.csv --label gold --backbone linear --save notes", &["draft.txt"]);
    desk.refuses(
        "train reference.csv --label gold --backbone linear --save teacher",
        &["notes.txt"],
    );
    desk.refuses("score reviews.csv --teacher teacher -o ./reviews.csv", &["input"]);
    desk.refuses(
        "score reviews.csv --reference reference.csv --label gold -o reference.csv",
        &["input"],
    );
    assert_eq!(desk.names("notes"), ["draft.txt"]);
    assert_eq!(desk.read("reviews.csv"), reviews(0..300));
}

#[test]
fn a_damaged_or_later_scorer_is_refused() {
    let desk = Desk::with_teacher();
    let card = desk.read("teacher/scorer.json");
    for (from, to, word) in [
        (r#""folder": "teacher""#, r#""folder": "../teacher""#, "damaged"),
        (r#""format": 7"#, r#""format": 99"#, "upgrade"),
    ] {
        desk.write("teacher/scorer.json", card.replace(from, to));
        desk.refuses("predict reviews.csv --model teacher", &["scorer.json", word]);
    }
}

/// Format 1 is a tiny transformer with an `encoder` and a `linear` student, and format 2 a funnel
/// with a student. The third has a tiny T5 as an adviser whose budget ran out, and the fourth a
/// linear head of format 2. Format 3 has a sentence encoder with modules, and a T5 with offsets whose
/// question surrounds the text. The next two are linear models, with rows in two normal forms, which
/// only format 4 reads alike. Then come the backbone `signals`, and in format 5 an entailment model with
/// a shortlist, and a regression on pairs. Format 6 is weighed on labels, so its members have biases.
/// In format 7 the teacher reads the ends of a long text first. It also has a word list with
/// modifiers, style features of pairs, and a tiny judge of aspects.
#[test]
fn a_run_of_each_format_opens_and_gives_what_it_gave() {
    for (format, task, flags) in [
        ("1", "sentiment", ""),
        ("2", "task", "--language lang"),
        ("2-adviser", "sentiment", ""),
        ("2-head-2", "sentiment", ""),
        ("3", "task", ""),
        ("3-accents", "task", ""),
        ("4", "task", ""),
        ("4-signals", "quality", ""),
        ("5-entailment", "task", ""),
        ("5-regression", "stars", "--pair reply"),
        ("6", "sentiment", ""),
        ("7", "sentiment", ""),
        ("7-lexicon", "task", ""),
        ("7-style", "task", "--text text --pair other"),
        ("7-aspects", "task", "--pair aspect"),
    ] {
        let desk = Desk::new();
        let fixtures = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
        let fixture = fixtures.join(format!("format-{format}"));
        desk.write("scored.jsonl", fs::read(fixture.join("scored.jsonl")).unwrap());
        let line = format!("predict scored.jsonl {flags} --prefix now -o now.jsonl --json --model");
        let said = crate::desk::succeed(desk.command(&line).arg(fixture.join("run")));
        for row in desk.rows("now.jsonl") {
            let columns = row.as_object().unwrap().iter();
            for (name, now) in
                columns.filter_map(|(name, now)| Some((name.strip_prefix("now")?, now)))
            {
                let then = &row[format!("{task}{name}")];
                match now.as_f64().zip(then.as_f64()) {
                    Some((now, then)) => assert_close(&[now], &[then]),
                    None => assert_eq!(now, then),
                }
            }
        }
        let summary: serde_json::Value = serde_json::from_str(&said.out).unwrap();
        let is_calibrated = !["5-regression", "7-lexicon", "7-aspects"].contains(&format);
        assert_eq!(
            summary["calibrated_on"].is_string(),
            is_calibrated,
            "format {format}: {summary}"
        );
        if is_calibrated && summary["rows"].as_u64() >= Some(20) {
            let width =
                number(&summary["accuracy_range"][1]) - number(&summary["accuracy_range"][0]);
            assert!((0.01..0.7).contains(&width), "format {format}: {summary}");
        }
    }
}

#[test]
fn a_saved_model_of_opinions_finds_what_it_found() {
    let desk = Desk::new();
    let fixture =
        std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-7-spans");
    desk.write("then.jsonl", fs::read(fixture.join("scored.jsonl")).unwrap());
    let then = desk.rows("then.jsonl");
    let mut texts =
        Vec::from_iter(then.iter().map(|row| format!("{}\n", row["text"].as_str().unwrap())));
    texts.dedup();
    desk.write("texts.txt", texts.concat());
    crate::desk::succeed(
        desk.command("extract texts.txt -o now.jsonl --model").arg(fixture.join("run")),
    );
    let now = desk.rows("now.jsonl");
    assert_eq!(now.len(), then.len());
    for (now, then) in now.iter().zip(&then) {
        for (name, then) in then.as_object().unwrap() {
            match now[name].as_f64().zip(then.as_f64()) {
                Some((now, then)) => assert_close(&[now], &[then]),
                None => assert_eq!(&now[name], then),
            }
        }
    }
}
