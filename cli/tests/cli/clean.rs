//! `clean`, and the task `quality`.

use serde_json::{Value, json};

use crate::desk::{Desk, assert_close, number, reviews};

const MESSY: &str = include_str!("../../../examples/messy.csv");

fn messy_desk() -> Desk {
    let desk = Desk::new();
    desk.write("messy.csv", MESSY);
    desk.write("test.csv", include_str!("../../../examples/messy-test.csv"));
    desk
}

fn counts(summary: &Value) -> Vec<(String, u64, bool)> {
    let count = |it: &Value| {
        (
            it["issue"].as_str().unwrap().to_owned(),
            it["rows"].as_u64().unwrap(),
            it["is_removed"] == true,
        )
    };
    summary["issues"].as_array().unwrap().iter().map(count).collect()
}

fn issues_of(desk: &Desk, texts: &[&str], flags: &str) -> Vec<String> {
    desk.write(
        "in.jsonl",
        String::from_iter(texts.iter().map(|text| format!("{}\n", json!({"text": text})))),
    );
    desk.ok(&format!("clean in.jsonl --keep-all -o out.jsonl {flags}"));
    let names = |row: &Value| {
        Vec::from_iter(
            row["clean_issues"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()),
        )
        .join(" ")
    };
    desk.rows("out.jsonl").iter().map(names).collect()
}

#[test]
fn every_row_is_in_exactly_one_file_unchanged_and_with_its_reason() {
    let desk = messy_desk();
    let summary = desk.json("clean messy.csv --against test.csv -o kept.jsonl");
    let removed = [("empty", 2), ("garbled", 3), ("repetitive", 1), ("leak", 2), ("duplicate", 2)];
    let marked = [("boilerplate", 1), ("language", 1)];
    let expected = (removed.iter().map(|it| (it, true))).chain(marked.iter().map(|it| (it, false)));
    let found = Vec::from_iter(counts(&summary).into_iter().filter(|it| it.0 != "outlier"));
    assert_eq!(
        found,
        Vec::from_iter(expected.map(|(it, is_removed)| (it.0.to_owned(), it.1, is_removed)))
    );

    desk.ok("clean messy.csv --against test.csv --keep-all -o all.jsonl");
    let (kept, removed) = (desk.rows("kept.jsonl"), desk.rows("kept.removed.jsonl"));
    let parted: (Vec<_>, Vec<_>) =
        desk.rows("all.jsonl").into_iter().partition(|row| kept.contains(row));
    assert!(parted == (kept, removed.clone()) && !desk.path("all.removed.jsonl").exists());
    assert_eq!([&summary["rows"], &summary["kept"], &summary["removed"]], [130, 120, 10]);
    let reasons = Vec::from_iter(removed.iter().map(|row| row["clean_reason"].as_str().unwrap()));
    for reason in [
        "It is the same as row 4.",
        "It has nearly the words of row 22.",
        "It is the same as row 2 of test.csv.",
    ] {
        assert!(reasons.contains(&reason), "{reasons:?}");
    }
    assert_eq!(removed[1]["clean_duplicate_of"], 4);
    assert!(removed.iter().any(|row| row["text"].as_str().unwrap().starts_with("The cafÃ© was")));
}

#[test]
fn both_files_can_be_read_again_in_every_format_even_with_no_rows() {
    let desk = messy_desk();
    for format in ["csv", "tsv", "json", "parquet", "xlsx", "jsonl.gz"] {
        desk.ok(&format!("clean messy.csv -o a.{format}"));
        let both = desk.json(&format!("profile a.{format} a.removed.{format} --grammar 0"));
        assert_eq!(both["rows"], 130, "{format}");
        let again = desk.json(&format!("clean a.{format} --prefix again -o b.{format}"));
        assert_eq!([&again["kept"], &again["removed"]], [122, 0], "{format}");
        assert!(desk.path(format!("b.removed.{format}")).is_file());
    }
}

#[test]
fn kinds_can_be_dropped_or_kept_and_mistakes_are_refused_before_any_file_is_written() {
    let desk = messy_desk();
    let removed =
        |flags: &str| desk.json(&format!("clean messy.csv -o out.csv {flags}"))["removed"].clone();
    assert_eq!(
        [removed("--drop language,boilerplate"), removed("--keep duplicate,Garbled")],
        [10, 3]
    );
    let said = desk.ok("clean messy.csv");
    assert!(said.out.lines().count() == 123 && said.err.contains("--removed FILE"), "{}", said.err);
    desk.write("tags.jsonl", "{\"text\": \"one\", \"tags\": [\"a\", \"b\"]}\n".repeat(30));
    for (flags, words) in [
        ("--drop label", "--label"),
        ("--drop language --keep language", "both"),
        ("-o a.csv --removed a.csv", "a file each"),
        ("-o messy.csv", "also an input"),
        ("-o a.csv --removed messy.csv", "also an input"),
        ("--against test.csv -o test.csv", "also an input"),
        ("--against messy.csv -o a.csv", "very rows"),
        ("--similar 2 -o a.csv", "cosine"),
        ("--label nothing -o a.csv", "no column"),
    ] {
        desk.refuses(&format!("clean messy.csv {flags}"), &[words]);
    }
    desk.refuses("clean tags.jsonl --label tags -o a.csv", &["one class each"]);
    desk.refuses("clean test.csv --label label -o a.csv", &["labelled rows"]);
}

#[test]
fn short_and_odd_texts_that_are_meant_are_kept() {
    let log = String::from_iter((0..30).map(|_| "Retrying the request in a moment. "));
    let report = String::from_iter(MESSY.lines().skip(1).take(11)) + &log;
    let texts = [
        "ok",
        "no",
        "😀",
        "😡",
        "👍 great",
        "👎 great",
        "http://a.com/x",
        "http://b.com/y",
        "no no no",
        "10/10",
        ":)",
        "很好",
        "The rain fell.\n\nWe went in.\n\nTea was made.\n\nIt cleared.\n\nWe left.",
        "Fine &amp; cheap.<br /><br />Would buy again.<br /><br />",
        "@a @b @c @a @b @c @a @b @c @a @b @c thanks for coming",
        &report,
    ];
    assert_eq!(issues_of(&Desk::new(), &texts, ""), [""; 16]);
    let empty = ["", " ", "<br />", "N/A", "N/A", "???", "8841"];
    assert_eq!(issues_of(&Desk::new(), &empty, ""), ["empty"; 7]);
}

#[test]
fn a_copy_of_a_row_that_leaks_leaks_too_whatever_the_other_file_calls_its_text() {
    let desk = Desk::new();
    desk.write("a.csv", "id,body\n1,the first of the held rows\n");
    desk.write("b.txt", "unrelated words\nthe second of the held rows\n");
    let texts = [
        "The second of the held rows!",
        "fresh",
        "The second of the held rows!",
        "fresh",
        "the first of the held rows",
    ];
    assert_eq!(
        issues_of(&desk, &texts, "--against a.csv b.txt"),
        ["leak", "", "leak", "duplicate", "leak"]
    );
    assert_eq!(
        desk.rows("out.jsonl")[2]["clean_reason"],
        "It has nearly the words of row 2 of b.txt."
    );
}

#[test]
fn rules_apply_only_when_they_are_named() {
    let desk = Desk::new();
    assert_eq!(issues_of(&desk, &["Too short for a document."], ""), [""]);
    assert_eq!(issues_of(&desk, &["Too short for a document."], "--rules gopher,C4"), ["rule"]);
    let reason = desk.rows("out.jsonl")[0]["clean_reason"].to_string();
    assert!(
        reason.contains("Gopher's rules it has 5 words") && reason.contains("C4's"),
        "{reason}"
    );
}

#[test]
fn duplicates_by_meaning_are_found_on_request() {
    let texts = [
        "How do I reset my password?",
        "The soup was cold.",
        "",
        "How can I reset the password?",
        "",
    ];
    assert_eq!(issues_of(&Desk::new(), &texts, "")[3], "");
    assert_eq!(
        issues_of(&Desk::new(), &texts, "--similar 0.9"),
        ["", "", "empty", "duplicate", "empty"]
    );
}

/// Reviews in which every tenth label is wrong, and the next is missing.
fn mislabelled() -> String {
    let line = |(at, line): (usize, &str)| match (at % 10, line.rsplit_once(',').unwrap()) {
        (5, (start, "negative")) => format!("{start},positive\n"),
        (5, (start, _)) => format!("{start},negative\n"),
        (6, (start, _)) => format!("{start},\n"),
        _ => format!("{line}\n"),
    };
    reviews(0..600).lines().enumerate().map(line).collect()
}

#[test]
fn wrong_labels_are_found_counted_and_removed_on_request() {
    let desk = Desk::new();
    desk.write("in.csv", mislabelled());
    let line = "clean in.csv --label gold --backbone linear --keep duplicate";
    let summary = desk.json(&format!("{line} --drop label -o out.jsonl"));
    let removed = desk.rows("out.removed.jsonl");
    let ids = Vec::from_iter(
        removed.iter().map(|row| row["id"].as_str().unwrap().parse::<usize>().unwrap()),
    );
    assert!(ids.len() >= 45 && ids.iter().all(|id| id % 10 == 4), "{ids:?}");
    assert!(
        removed.iter().all(|row| row["clean_suggested_label"] == "negative"
            && number(&row["clean_label_score"]) < 0.5)
    );
    let unlabelled = &desk.rows("out.jsonl")[4];
    assert!(unlabelled["gold"] == "" && unlabelled["clean_label_score"].is_null(), "{unlabelled}");

    let labels = &summary["labels"];
    assert!(
        (40.0..75.0).contains(&number(&labels["estimated_wrong"]))
            && number(&labels["conflicts"]) > 0.0,
        "{labels}"
    );
    assert_eq!(
        labels["confused"],
        json!([{"given": "positive", "suggested": "negative", "rows": ids.len()}])
    );
    assert_eq!(desk.json(&format!("{line} -o marked.jsonl"))["removed"], 0);
    desk.ok(&format!("{line} --threads 1 -o alone.jsonl"));
    assert!(desk.read("alone.jsonl") == desk.read("marked.jsonl"));
}

#[test]
fn labels_that_no_model_can_predict_are_not_doubted() {
    let desk = Desk::new();
    let line = |(at, line): (u64, &str)| {
        format!(
            "{line},{}\n",
            if at == 0 {
                "coin".into()
            } else {
                (textassay::random::derive(at, "coin", &[]) % 2).to_string()
            }
        )
    };
    desk.write("in.csv", String::from_iter((0..).zip(reviews(0..400).lines()).map(line)));
    let summary = desk.json("clean in.csv --label coin --backbone linear --keep-all -o out.csv");
    assert!(counts(&summary).iter().all(|it| it.0 != "label"), "{summary}");
    assert!(summary["warnings"][0].as_str().unwrap().contains("cannot tell"));
}

#[test]
fn flan_t5_checks_the_labels_too_and_keeps_to_its_budget() {
    let desk = Desk::new();
    desk.write("in.csv", mislabelled());
    let said = desk.ok("clean in.csv --label gold --max-tokens 100 --keep-all -o out.jsonl --json");
    assert!(said.err.contains("google/flan-t5-base reads 400 rows"), "{}", said.err);
    let doubted = desk
        .rows("out.jsonl")
        .into_iter()
        .map(|row| row["clean_label_score"].as_f64().is_some_and(|it| it < 0.5));
    assert_eq!(
        Vec::from_iter(doubted.enumerate().filter(|it| it.1).map(|it| it.0)),
        Vec::from_iter((4..600).step_by(10))
    );
}

#[test]
fn quality_needs_no_download_and_score_predict_and_clean_agree_on_it() {
    let desk = messy_desk();
    let offline = |line: &str| {
        crate::desk::succeed(
            desk.command(line).env("HF_HUB_OFFLINE", "1").env("HF_HUB_CACHE", desk.path("none")),
        )
    };
    offline("score messy.csv --task quality -o scored.jsonl");
    offline("predict messy.csv --model scored.jsonl -o again.jsonl");
    offline(
        "score messy.csv --task quality --recipe scored.jsonl.run/recipe.toml -o repeated.jsonl",
    );
    offline("clean messy.csv --keep-all -o all.jsonl");
    assert!(
        ["again.jsonl", "repeated.jsonl"]
            .iter()
            .all(|name| desk.read(name) == desk.read("scored.jsonl"))
    );
    let scores = |name, column: &str| {
        Vec::from_iter(desk.rows(name).iter().map(|row| row[column].as_f64().unwrap_or(-1.0)))
    };
    assert_close(&scores("scored.jsonl", "quality_score"), &scores("all.jsonl", "clean_quality"));

    offline("filter scored.jsonl --top 80% -o best.jsonl");
    let best = desk.read("best.jsonl");
    for junk in ["n/a", "cafÃ©", "Best deal ever", "<div", "Log in |", "asdf"] {
        assert!(MESSY.contains(junk) && !best.contains(junk), "{junk}");
    }
}

#[test]
fn quality_can_be_taught_with_labels_and_given_a_student() {
    let desk = messy_desk();
    // This user takes shouting for good text.
    let line = |(at, row): (usize, &str)| {
        let text = row.rsplit_once(',').unwrap().0;
        if at % 2 == 0 {
            format!("{},high\n", text.to_uppercase())
        } else {
            format!("{text},low\n")
        }
    };
    desk.write(
        "taught.csv",
        format!(
            "text,gold\n{}",
            String::from_iter(
                reviews(0..120)
                    .lines()
                    .skip(1)
                    .map(|row| row.split_once(',').unwrap().1)
                    .enumerate()
                    .map(line)
            )
        ),
    );
    desk.ok("score taught.csv --task quality -o bare.jsonl");
    desk.ok("score taught.csv --task quality --reference taught.csv --label gold -o taught.jsonl");
    assert!(desk.accuracy("bare.jsonl") < 0.6 && desk.accuracy("taught.jsonl") > 0.9);
    assert_eq!(
        desk.json("train taught.csv --task quality --label gold --save model")["backbone"],
        "signals"
    );
    let adapted = desk.json("score messy.csv --task quality --recipe fast -o fast.jsonl");
    assert_eq!(adapted["students"].as_array().unwrap().len(), 1, "{adapted}");
    assert_eq!(desk.json("check signals")["passed"], true);
    desk.refuses(
        "score messy.csv --teacher signals --classes a,b --recipe teacher",
        &["`quality`"],
    );
    desk.refuses("predict messy.csv --model signals", &["`score`"]);
}

#[test]
fn of_rows_that_repeat_each_other_the_first_that_is_fit_stays() {
    let good = "we had the coffee on the terrace and then walked down to the old harbour before the ferry left for the far island in the rain";
    let (garbled, near) = (format!("{good} cafÃ© Ã© Ã© Ã©"), format!("{good} again"));
    let texts = [garbled.as_str(), &garbled, good, &near, good];
    assert_eq!(
        issues_of(&Desk::new(), &texts, ""),
        ["garbled", "garbled duplicate", "", "duplicate", "duplicate"]
    );

    let desk = Desk::new();
    let row = "the film and the plot and the music were very good and great";
    desk.write(
        "in.csv",
        format!("{}900,{row},negative\n901,{row},positive\n902,{row},positive\n", reviews(0..300)),
    );
    desk.ok("clean in.csv --label gold --backbone linear --drop label -o out.csv");
    assert_eq!(
        [900, 901, 902].map(|id| desk.read("out.csv").contains(&format!("\n{id},"))),
        [false, true, false]
    );
}

#[test]
fn short_texts_that_differ_in_what_turns_their_meaning_are_no_duplicates() {
    let start = "After two weeks of daily use in our small kitchen at home";
    for [one, other] in [
        ["I would recommend it", "I would not recommend it"],
        ["it does work", "it doesn’t work"],
        ["great :)", "great :("],
        ["growth was 5%", "growth was -5%"],
        ["I love C#", "I love C++"],
        ["我会推荐这个产品", "我不会推荐这个产品"],
    ] {
        let texts = [one, other, other].map(|end| format!("{start} {end}"));
        let texts = [texts[0].as_str(), &texts[1], &texts[2].to_uppercase()];
        assert_eq!(issues_of(&Desk::new(), &texts, "")[..2], ["", ""], "{other}");
    }
}

#[test]
fn a_near_duplicate_with_another_label_is_reported_and_kept_and_a_rare_label_is_named() {
    let desk = Desk::new();
    let start = "we came on a wet day in the spring and stayed for a week and it was";
    desk.write(
        "in.csv",
        format!(
            "{}900,{start} good,positive\n901,{start} bad,negative\n902,so dull,negatve\n",
            reviews(0..100)
        ),
    );
    let summary = desk.json("clean in.csv --label gold --backbone linear -o out.jsonl");
    assert!(
        summary["labels"]["conflicts"] == 1 && summary["warnings"].to_string().contains("negatve"),
        "{summary}"
    );
    let rows = desk.rows("out.jsonl");
    assert!(
        rows[rows.len() - 2]["id"] == "901" && rows[rows.len() - 1]["clean_label_score"].is_null()
    );
}

#[test]
fn one_long_run_of_marks_or_letters_is_judged_like_any_text() {
    let texts = [
        format!("a{}b", "-".repeat(300_000)),
        "ซื้อเลยตอนนี้".repeat(20),
        "buynow".repeat(30),
        "ж".repeat(40),
    ];
    let issues = issues_of(&Desk::new(), &texts.each_ref().map(String::as_str), "--rules gopher");
    assert!(
        issues[0].contains("rule") && issues[1..].iter().all(|it| it == "repetitive rule"),
        "{issues:?}"
    );
}
