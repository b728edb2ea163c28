//! `quantify`, `sample` and the audit loop.

use serde_json::{Value, json};
use textassay::random::derive;

use crate::desk::{Desk, number, reviews};

/// A scored file of two shops: `big` has 900 rows, of which a fifth are positive, and `small` 100,
/// of which nine tenths are. The model calls every third positive row negative.
fn desk() -> Desk {
    let line = |id: usize| {
        let (shop, is_positive) = if id < 900 {
            ("big", id.is_multiple_of(5))
        } else {
            ("small", !id.is_multiple_of(10))
        };
        let says = is_positive && !id.is_multiple_of(3);
        let [gold, label] = [is_positive, says].map(|it| if it { "positive" } else { "negative" });
        let probabilities = if says { "0.1,0.9" } else { "0.9,0.1" };
        format!("review number {id},{shop},{gold},{label},0.9,{probabilities}\n")
    };
    let header = "text,shop,gold,sentiment_label,sentiment_confidence,sentiment_p_negative,\
                  sentiment_p_positive\n";
    let desk = Desk::new();
    desk.write(
        "scored.csv",
        format!("{header}{},big,,,,,\n", (0..1000).map(line).collect::<String>()),
    );
    desk
}

/// Writes the rows of `sheet.csv` to `filled.csv`, each with the label that `label` gives for its
/// place and its true class.
fn fill(desk: &Desk, label: impl Fn(usize, &str) -> &str) {
    let sheet = desk.read("sheet.csv");
    let mut rows: Vec<Vec<&str>> = sheet.lines().map(|line| line.split(',').collect()).collect();
    let at = |name| rows[0].iter().position(|it| *it == name).unwrap();
    let (gold, blank) = (at("gold"), at("audit_label"));
    rows[1..].iter_mut().zip(1..).for_each(|(row, place)| row[blank] = label(place, row[gold]));
    desk.write("filled.csv", rows.iter().map(|row| row.join(",") + "\n").collect::<String>());
}

fn audit(desk: &Desk) -> Value {
    desk.json("quantify scored.csv --audit filled.csv")
}

fn width(interval: &Value) -> f64 {
    number(&interval[1]) - number(&interval[0])
}

#[track_caller]
fn assert_covers(interval: &Value, truth: f64) {
    assert!((number(&interval[0])..=number(&interval[1])).contains(&truth), "{interval}, {truth}");
}

#[test]
fn without_a_run_it_counts_and_says_why_no_more() {
    let desk = desk();
    let result = desk.json("quantify scored.csv --by shop");
    assert_eq!(result["prevalence"], json!({"negative": 0.82, "positive": 0.18}));
    assert_eq!(
        (&result["method"], &result["interval"], &result["blank"]),
        (&json!("cc"), &Value::Null, &json!(1))
    );
    assert_eq!(result["groups"]["small"]["prevalence"]["positive"], 0.6);
    assert!((number(&result["disagreement"]) - (0.244 - 0.18)).abs() < 1e-6, "{result}");
    assert!(desk.ok("quantify scored.csv --by shop").out.contains("--model"));
    desk.refuses("quantify scored.csv --method EMQ", &["emq", "--model"]);
}

/// A model `teacher`, and `corpus.csv`. A fifth of the rows say the opposite of their class, so
/// counting finds 26% where 10% are.
fn noisy_desk() -> Desk {
    let noisy = |ids: std::ops::Range<u64>, positives: u64| {
        let line = |id: u64| {
            let class = u64::from(id % 10 < positives);
            let said = class ^ u64::from(derive(0, "noise", &[id]).is_multiple_of(5));
            let row = reviews(2 * id + said..2 * id + said + 1);
            let (start, _) = row.lines().nth(1).unwrap().rsplit_once(',').unwrap();
            format!("{start},{class}\n")
        };
        format!("id,text,gold\n{}", ids.map(line).collect::<String>())
    };
    let desk = Desk::new();
    desk.write("reference.csv", noisy(0..10_000, 5));
    desk.write("corpus.csv", noisy(10_000..12_000, 1));
    desk.ok("train reference.csv --label gold --task sentiment --backbone linear --save teacher");
    desk
}

#[test]
fn quanet_is_trained_on_request_and_serves_every_group() {
    let desk = noisy_desk();
    desk.ok("predict corpus.csv --model teacher -o scored.csv");
    let line = "quantify scored.csv --model teacher --method quanet";
    let result = desk.json(&format!("{line} --by gold"));
    assert_eq!(result["method"], "quanet");
    assert_eq!(result["prevalence"], result["methods"]["quanet"]);
    let groups = &result["groups"];
    for (part, truth) in [(&result, 0.1), (&groups["0"], 0.0), (&groups["1"], 1.0)] {
        assert!((number(&part["prevalence"]["positive"]) - truth).abs() < 0.06, "{part}");
    }
    assert_eq!(desk.json(line)["prevalence"], result["prevalence"]);
    assert_eq!(desk.json("quantify scored.csv --model teacher")["methods"]["quanet"], Value::Null);
}

#[test]
fn quanet_says_what_the_model_lacks() {
    let desk = noisy_desk();
    desk.ok("score corpus.csv --teacher teacher --recipe fast -o adapted.csv");
    desk.refuses("quantify adapted.csv --method quanet", &["adapted", "--recipe teacher"]);
    desk.write("moved.csv", desk.read("adapted.csv"));
    desk.refuses("quantify moved.csv --method quanet", &["quanet", "--model"]);
    let mut model: Value = serde_json::from_str(&desk.read("teacher/scorer.json")).unwrap();
    model["evidence"]["is_public"] = json!(true);
    desk.write("teacher/scorer.json", model.to_string());
    desk.refuses("quantify moved.csv --model teacher --method quanet", &["your own labels"]);
}

#[test]
fn a_run_corrects_for_the_model_s_errors_even_once_it_has_adapted() {
    let desk = noisy_desk();
    let [plain, adapted] = ["teacher", "fast"].map(|recipe| {
        desk.ok(&format!("score corpus.csv --teacher teacher --recipe {recipe} -o {recipe}.csv"));
        desk.json(&format!("quantify {recipe}.csv"))
    });
    assert_ne!(plain["methods"]["pcc"], adapted["methods"]["pcc"]);
    for result in [&plain, &adapted] {
        assert_eq!(
            (&result["method"], result["methods"].as_object().unwrap().len()),
            (&json!("ms"), 7)
        );
        assert!(number(&result["methods"]["cc"]["positive"]) > 0.2, "{result}");
        assert!((number(&result["prevalence"]["positive"]) - 0.1).abs() < 0.05, "{result}");
    }

    desk.write("moved.csv", desk.read("fast.csv"));
    for run in ["--model fast.csv.run", "--run fast.csv"] {
        assert_eq!(desk.json(&format!("quantify moved.csv {run}")), adapted);
    }
    assert_eq!(desk.json("quantify fast.csv teacher.csv")["method"], "cc");
    desk.write(
        "teacher.csv",
        desk.read("fast.csv").lines().take(900).collect::<Vec<_>>().join("\n"),
    );
    desk.refuses("quantify teacher.csv --method ms", &["wrote other labels"]);
    let old = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1");
    let said = desk.ok(&format!("quantify {old}/scored.jsonl --run {old}/run"));
    assert!(said.out.contains("score again"), "{}", said.out);
    desk.write("reversed.toml", "name = 'sentiment'\nclasses = ['positive', 'negative']\n");
    let reversed = desk.json("quantify fast.csv --task reversed.toml");
    let [one, other] = [&reversed, &adapted].map(|it| number(&it["prevalence"]["positive"]));
    assert!((one - other).abs() < 1e-4, "{one}, {other}");
    desk.write("other.csv", "text,t_label,t_p_a,t_p_b\nfine,a,1,0\n");
    desk.refuses("quantify other.csv --run teacher", &["negative", "a, b"]);
}

#[test]
fn a_sheet_hides_the_answer_and_grows_at_its_end() {
    let desk = desk();
    let sheet = |flags: &str| desk.ok(&format!("sample scored.csv {flags}")).out;
    let short = sheet("-n 31 --by shop");
    assert!(short.starts_with("\u{feff}text,shop,gold,audit_label,audit_id\n"), "{short}");
    assert!(sheet("-n 300 --by shop").starts_with(&short));
    assert_eq!(sheet("-n 300 --by shop").matches(",small,").count(), 100);
    assert_ne!(sheet("-n 31 --by shop --seed 1"), short);
    assert!(sheet("-n 5 --text text").starts_with("\u{feff}text,audit_label,audit_id\n"));
    assert_eq!(sheet("-n 5000").lines().count(), 1 + 1000);
    desk.refuses("sample scored.csv -n 5 --text sentiment_label", &["answer away"]);
    desk.write("risky.csv", desk.read("scored.csv").replace("review", "=review"));
    desk.ok("sample risky.csv -n 10 -o sheet.csv");
    assert_eq!(desk.read("sheet.csv").matches("'=review").count(), 10);
    assert_eq!(desk.json("quantify risky.csv --audit sheet.csv --gold gold")["labelled"], 10);
    desk.refuses("sample scored.csv -n 1 --by shop", &["2 groups"]);
}

#[test]
fn groups_are_weighed_by_their_size_and_put_in_order() {
    let desk = desk();
    desk.ok("sample scored.csv -n 200 --by shop -o sheet.csv");
    fill(&desk, |_, gold| gold);
    let whole = audit(&desk);
    assert_covers(&whole["interval"]["positive"], 0.27);
    assert_covers(&whole["accuracy"]["interval"], 0.91);
    assert!(width(&whole["interval"]["positive"]) < 0.12, "{whole}");

    let grouped = desk.json("quantify scored.csv --audit filled.csv --by shop");
    assert_eq!(grouped["prevalence"], whole["prevalence"]);
    assert!(width(&grouped["groups"]["small"]["interval"]["positive"]) < 1e-9);
    assert_eq!(
        grouped["order"]["negative"],
        json!({"tiers": [["big"], ["small"]], "highest": ["big"]})
    );
    // Groups other than those drawn within are weighed too.
    let by_label = desk.json("quantify scored.csv --audit filled.csv --by sentiment_label");
    assert_covers(&by_label["groups"]["negative"]["interval"]["positive"], 90.0 / 820.0);
}

#[test]
fn a_handful_of_labels_gives_no_interval_and_no_winner() {
    let desk = desk();
    desk.ok("sample scored.csv -n 30 -o sheet.csv");
    fill(&desk, |_, gold| gold);
    let line = "quantify scored.csv --audit filled.csv --by shop";
    assert_eq!(desk.json(line)["groups"]["small"]["prevalence"], Value::Null);
    assert!(desk.ok(line).out.contains("too close to call between big, small"));
    fill(&desk, |place, gold| if place <= 9 { gold } else { "" });
    assert_eq!(audit(&desk)["interval"], Value::Null);
    assert!(desk.ok(line).out.contains("the audit was not used"));
}

#[test]
fn a_sheet_survives_a_spreadsheet_and_being_split_or_repeated() {
    let desk = desk();
    desk.ok("sample scored.csv -n 60 --by shop -o sheet.csv");
    fill(&desk, |_, gold| gold);
    let (expected, filled) = (audit(&desk), desk.read("filled.csv"));
    let (header, mut rows) =
        (filled.lines().next().unwrap(), filled.lines().skip(1).collect::<Vec<_>>());
    rows.sort_unstable();
    let saved = |rows: &[&str]| {
        let text = format!("\u{feff}{header}\r\n{}\r\n,,,,\r\n", rows.join("\r\n"));
        text.replace(',', ";")
            .replace(";positive;s", "; Positive;s")
            .replace("number 1", "nÃºmber 1")
    };
    desk.write("first.csv", saved(&rows[..40]));
    desk.write("second.csv", saved(&rows[20..]));
    assert_eq!(desk.json("quantify scored.csv --audit first.csv --audit second.csv"), expected);
    desk.ok("sample scored.csv -n 60 --by shop -o sheet.xlsx");
    assert_eq!(desk.json("quantify scored.csv --audit sheet.xlsx --gold gold"), expected);

    fill(&desk, |_, _| "negative");
    desk.refuses("quantify scored.csv --audit filled.csv --audit first.csv", &["different labels"]);
}

#[test]
fn stopping_early_costs_nothing_and_skipping_widens_the_interval() {
    let desk = desk();
    desk.ok("sample scored.csv -n 100 -o sheet.csv");
    let short = desk.json("quantify scored.csv --audit sheet.csv --gold gold");
    desk.ok("sample scored.csv -n 150 -o sheet.csv");
    fill(&desk, |place, gold| if place <= 100 { gold } else { "" });
    assert_eq!(audit(&desk), short);
    // Someone who passes over every positive row.
    fill(&desk, |_, gold| if gold == "negative" { gold } else { "" });
    assert_covers(&audit(&desk)["interval"]["positive"], 0.27);
    let filled = desk.read("filled.csv");
    let kept: Vec<&str> = filled.lines().filter(|line| !line.contains(",positive,")).collect();
    desk.write("filled.csv", kept.join("\n"));
    desk.refuses("quantify scored.csv --audit filled.csv", &["was deleted"]);
}

#[test]
fn a_sheet_fits_its_own_rows_alone_however_they_are_scored() {
    let desk = desk();
    desk.ok("sample scored.csv -n 40 -o sheet.csv");
    fill(&desk, |_, gold| gold);
    let scored = desk.read("scored.csv");
    desk.write("anew.csv", scored.replace("0.1,0.9", "0.2,0.8"));
    assert_eq!(desk.json("quantify anew.csv --audit filled.csv")["labelled"], 40);
    desk.write("other.csv", scored.replace("review", "ticket"));
    desk.refuses("quantify other.csv --audit filled.csv", &["filled.csv, line", "another file"]);
    desk.refuses("quantify scored.csv anew.csv --audit filled.csv", &["another file"]);
    desk.refuses("quantify scored.csv --audit anew.csv", &["textassay sample"]);
    desk.ok("sample scored.csv -n 40 --by shop -o grouped.csv");
    desk.refuses("quantify scored.csv --audit filled.csv --audit grouped.csv", &["--by"]);

    let filled = desk.read("filled.csv");
    let (mut starts, ids): (Vec<_>, Vec<_>) =
        filled.lines().filter_map(|line| line.rsplit_once(',')).unzip();
    starts[1..].sort_unstable();
    let lines = starts.iter().zip(ids).map(|(start, id)| format!("{start},{id}\n"));
    desk.write("filled.csv", lines.collect::<String>());
    desk.refuses("quantify scored.csv --audit filled.csv", &["only some columns"]);
}

#[test]
fn a_class_that_the_model_lacks_gets_a_share_and_a_typo_does_not() {
    let desk = desk();
    desk.ok("sample scored.csv -n 100 -o sheet.csv");
    let with_seventh = |seventh: &'static str| {
        fill(&desk, move |place, gold| match place {
            7 => seventh,
            _ if place % 5 == 0 => "Neutral",
            _ => gold,
        })
    };
    with_seventh("pos");
    let result = audit(&desk);
    assert_eq!(result["missing_classes"], json!(["neutral"]));
    assert!((number(&result["prevalence"]["neutral"]) - 0.2).abs() < 0.02, "{result}");
    let shares = result["prevalence"].as_object().unwrap().values();
    assert!((shares.map(number).sum::<f64>() - 1.0).abs() < 1e-9);
    assert!(number(&result["accuracy"]["share"]) <= 0.8);
    for (typo, word) in [("postive", "`positive`"), ("nuetral", "`neutral`"), ("-1", "--alias")] {
        with_seventh(typo);
        desk.refuses("quantify scored.csv --audit filled.csv", &["line 8", word]);
        let declared = desk.json(&format!("quantify scored.csv --audit filled.csv --also {typo}"));
        assert_eq!(declared["missing_classes"], json!(["neutral", typo]));
    }
    fill(&desk, |_, gold| if gold == "positive" { "good" } else { "bad" });
    desk.refuses("quantify scored.csv --audit filled.csv", &["none of the classes"]);
}

#[test]
fn several_of_n_is_quantified_class_by_class() {
    let desk = Desk::new();
    let rows =
        ["joy; fear,joy; fear,0.9,0.7", "joy,joy,0.9,0.1", "none,,0.1,0.1", "joy;awe,joy,0.9,0.1"];
    let lines = (0..40).map(|id| format!("row number {id},{}\n", rows[id % 4]));
    desk.write(
        "scored.csv",
        format!("text,gold,t_label,t_p_joy,t_p_fear\n{}", lines.collect::<String>()),
    );
    assert_eq!(
        desk.json("quantify scored.csv")["methods"]["cc"],
        json!({"joy": 0.75, "fear": 0.25})
    );
    desk.ok("sample scored.csv -n 40 -o sheet.csv");
    let result = desk.json("quantify scored.csv --audit sheet.csv --gold gold");
    for (class, share) in [("joy", 0.75), ("fear", 0.25), ("awe", 0.25)] {
        assert!((number(&result["prevalence"][class]) - share).abs() < 1e-9, "{result}");
    }
    assert_eq!(result["accuracy"]["share"], 0.75);
}

/// A scored file with a row for each of these cells, of which only the first is positive.
fn dated(cells: &[&str]) -> Desk {
    let row = |(at, cell): (usize, &&str)| {
        format!("some words,{cell},{}\n", if at == 0 { "good,0.1,0.9" } else { "bad,0.9,0.1" })
    };
    let desk = Desk::new();
    let rows: String = cells.iter().enumerate().map(row).collect();
    desk.write("scored.csv", format!("text,when,t_label,t_p_bad,t_p_good\n{rows}"));
    desk
}

fn sequence(desk: &Desk, flags: &str) -> String {
    let result = desk.json(&format!("quantify scored.csv --by when {flags}"));
    let groups = result["sequence"].as_array().unwrap().iter();
    Vec::from_iter(groups.map(|it| it["group"].as_str().unwrap())).join(" ")
}

#[test]
fn dates_and_numbers_are_put_in_order() {
    for (cells, expected) in [
        (["9", "10", "", "-1.5"], "-1.5 9 10"),
        (["1/13/2024", "12/1/2023", "", "2/1/2024"], "12/1/2023 1/13/2024 2/1/2024"),
        (["01.2024", "12.2023", "NA", "02.2024"], "12.2023 01.2024 02.2024"),
        (["3/25/2024 10:00 AM", "3/25/2024 1:00 PM", "", ""], ""),
        (["9", "10", "", "many"], ""),
    ] {
        let desk = dated(&cells);
        assert_eq!(sequence(&desk, ""), expected);
        let printed = desk.ok("quantify scored.csv --by when").out;
        let place = |name| printed.find(&format!("  {name} ")).unwrap();
        assert!(expected.split_whitespace().map(place).is_sorted(), "{printed}");
    }
}

#[test]
fn dates_are_grouped_by_period_and_never_guessed() {
    let desk = dated(&["01/02/2024 10:00", "03/02/2024", "", "01/03/2024"]);
    desk.refuses("quantify scored.csv --by when --every month", &["`01/02/2024 10:00`", "--dates"]);
    assert!(desk.ok("quantify scored.csv --by when").out.contains("--dates"));
    assert_eq!(sequence(&desk, "--every month --dates month-first"), "2024-01 2024-03");
    assert_eq!(sequence(&desk, "--every year --dates month-first"), "2024");
    let line = "quantify scored.csv --by when --every month --dates day-first --report trend.html";
    assert_eq!(desk.json(line)["groups"]["2024-02"]["prevalence"]["good"], 0.5);
    // The good class falls from a half, at the left, to nothing.
    assert!(
        desk.read("trend.html").contains("0.0,50.0 100.0,100.0"),
        "{}",
        desk.read("trend.html")
    );
    let mixed = dated(&["13/01/2024", "01/13/2024"]);
    mixed.refuses("quantify scored.csv --by when --every day", &["line 3", "`01/13/2024`"]);
}
