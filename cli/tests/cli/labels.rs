//! Labels that are added to the models which need none, and sheets of the rows that teach most.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::desk::{Desk, SAMPLE, number, reviews};

const TOPICS: &str = "--classes app,film,hotel,product,restaurant";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("reviews.csv", std::fs::read(SAMPLE).unwrap());
    desk
}

/// The sample's header and its first so many rows.
fn first(desk: &Desk, rows: usize) -> String {
    Vec::from_iter(desk.read("reviews.csv").lines().take(rows + 1)).join("\n")
}

fn accuracy(desk: &Desk, scored: &str, gold: &str) -> f64 {
    number(&desk.json(&format!("evaluate {scored} --gold {gold}"))["accuracy"])
}

/// Fills in a sheet from its column `gold`, and gives its rows.
fn fill(desk: &Desk, sheet: &str, gold: &str) -> Vec<Value> {
    let mut rows = desk.rows(sheet);
    rows.iter_mut().for_each(|row| row["audit_label"] = row[gold].clone());
    desk.write(sheet, String::from_iter(rows.iter().map(|row| format!("{row}\n"))));
    rows
}

#[test]
fn labels_add_to_the_larger_model_and_a_refit_reads_nothing_again() {
    let desk = desk();
    desk.ok(&format!("score reviews.csv {TOPICS} -o none.csv"));
    let kept = || {
        Vec::from_iter(
            desk.names(".cache/vectors")
                .iter()
                .map(|it| desk.names(&format!(".cache/vectors/{it}"))),
        )
    };
    let mut right = vec![accuracy(&desk, "none.csv", "topic")];
    for rows in [10, 100] {
        desk.write("labels.csv", first(&desk, rows));
        let before = kept();
        let line = format!(
            "score reviews.csv {TOPICS} --reference labels.csv --label topic -o {rows}.csv --json"
        );
        let said = desk.ok(&line);
        let summary: Value = serde_json::from_str(&said.out).unwrap();
        assert!(number(&summary["adviser"]["weight"]) > 0.0, "{summary}");
        assert_eq!(summary["accuracy_range"].is_array(), rows == 100);
        assert_eq!(said.err.matches(" right").count(), 1, "one figure: {}", said.err);
        assert_eq!(
            kept() == before,
            rows == 100,
            "only the second encoder had yet to read the rows"
        );
        right.push(accuracy(&desk, &format!("{rows}.csv"), "topic"));
    }
    assert!(right[1] > right[0] - 0.02 && right[2] > right[0] + 0.04, "{right:?}");

    let scored = desk.read("100.csv");
    let mut again = desk.command(
        "score reviews.csv --recipe 100.csv.run/recipe.toml --reference labels.csv --label topic",
    );
    assert_eq!(crate::desk::succeed(again.args(TOPICS.split(' '))).out, scored);
    assert_eq!(desk.ok("predict reviews.csv --model 100.csv").out, scored);
    let reordered = "predict reviews.csv --model 100.csv --classes restaurant,product,hotel,film,app -o other.csv";
    assert_eq!(
        desk.json(reordered)["labels"],
        desk.json("predict reviews.csv --model 100.csv -o same.csv")["labels"]
    );
    desk.refuses("score reviews.csv --recipe 100.csv.run/recipe.toml", &["--reference"]);
}

#[test]
fn labels_overrule_a_teacher_that_is_wrong_and_are_not_measured_on_themselves() {
    let desk = Desk::with_teacher();
    let flipped =
        |table: String| table.replace(",negative", ",POSITIVE").replace(",positive", ",negative");
    desk.write("corpus.csv", flipped(reviews(0..300)));
    desk.write("labels.csv", flipped(reviews(2000..2060)));
    let line = "score corpus.csv --teacher teacher --reference labels.csv --label gold -o out.csv";
    assert!(number(&desk.json(line)["estimated_accuracy"]) > 0.85);
    assert!(desk.accuracy("out.csv") > 0.9);

    // Labels that have nothing to do with the texts can be learned by heart, and no more.
    let coin = |(id, line): (u64, &str)| {
        let side =
            ["negative", "positive"][textassay::random::derive(id, "coin", &[]) as usize % 2];
        format!("{},{side}\n", line.rsplit_once(',').unwrap().0)
    };
    desk.write(
        "labels.csv",
        String::from("id,text,gold\n")
            + &String::from_iter((0..).zip(reviews(0..300).lines().skip(1)).map(coin)),
    );
    let summary = desk.json(line);
    assert!(
        number(&summary["estimated_accuracy"]) < 0.6 && number(&summary["mean_confidence"]) < 0.62,
        "{summary}"
    );
}

#[test]
fn calibrating_undoes_a_liking_for_one_class() {
    let desk = Desk::new();
    // A teacher that has learned to call most things negative.
    let doubted = |(n, line): (usize, &str)| if n % 6 < 4 { line.replace(",positive", ",negative") } else { line.to_owned() } + "\n";
    desk.write(
        "biased.csv",
        String::from_iter(reviews(1000..1900).lines().enumerate().map(doubted)),
    );
    desk.write("reviews.csv", reviews(0..300));
    desk.write("own.csv", reviews(3000..3100));
    desk.ok("train biased.csv --label gold --backbone linear --save teacher");
    let line = "score reviews.csv --teacher teacher --recipe teacher -o out.csv";
    desk.ok(line);
    let biased = desk.accuracy("out.csv");
    let summary = desk.json(&format!("{line} --calibrate own.csv --label gold"));
    let corrected = desk.accuracy("out.csv");
    assert!(biased < 0.65 && corrected > 0.9, "{biased} {corrected}");
    assert!((number(&summary["estimated_accuracy"]) - corrected).abs() < 0.1, "{summary}");
    assert_eq!(desk.ok("predict reviews.csv --model out.csv").out, desk.read("out.csv"));
}

#[test]
fn sheets_for_training_never_repeat_a_row_and_claim_no_accuracy() {
    let desk = desk();
    let score = format!("score reviews.csv {TOPICS} --set adviser.weight=0 -o scored.jsonl");
    desk.ok(&score);
    desk.ok("sample scored.jsonl -n 40 --for training -o one.jsonl");
    let one = fill(&desk, "one.jsonl", "topic");
    assert_eq!(
        HashSet::<_>::from_iter(one[..12].iter().map(|row| row["topic"].to_string())).len(),
        5
    );
    assert!(one[0].get("task_label").is_none());
    let summary = desk.json(&format!("{score} --reference one.jsonl"));
    assert!(
        summary["estimated_accuracy"].is_null() && summary["accuracy_range"].is_null(),
        "{summary}"
    );
    desk.ok("quantify scored.jsonl");

    let drawn = desk.json("sample scored.jsonl -n 20 --for training -o two.jsonl");
    assert_eq!((&drawn["labelled"], &drawn["drawn"]), (&json!(40), &json!(20)));
    let two = fill(&desk, "two.jsonl", "topic");
    let scored = desk.rows("scored.jsonl");
    let confidence = |row: &Value| {
        number(&scored.iter().find(|it| it["id"] == row["id"]).unwrap()["task_confidence"])
    };
    let mean = |rows: &[Value]| rows.iter().map(confidence).sum::<f64>() / rows.len() as f64;
    assert!(mean(&two) < mean(&scored) - 0.1, "{} {}", mean(&two), mean(&scored));
    desk.ok("sample scored.jsonl -n 999 --for training --reference two.jsonl -o rest.jsonl");
    let all = [one, two, desk.rows("rest.jsonl")].concat();
    assert_eq!(
        (all.len(), HashSet::<_>::from_iter(all.iter().map(|row| row["id"].to_string())).len()),
        (400, 400)
    );

    desk.refuses("quantify scored.jsonl --audit one.jsonl", &["not random"]);
    let filled = desk.read("one.jsonl");
    desk.refuses("sample scored.jsonl -n 5 --for training -o one.jsonl", &["would be lost"]);
    assert_eq!(desk.read("one.jsonl"), filled);
    desk.ok("sample scored.jsonl -n 40 --by gold -o groups.jsonl");
    fill(&desk, "groups.jsonl", "topic");
    for flags in ["--calibrate one.jsonl", "--calibrate groups.jsonl", "--reference groups.jsonl"] {
        let summary = desk
            .json(&format!("score reviews.csv {TOPICS} --set adviser.weight=0 {flags} -o out.csv"));
        assert!(summary["accuracy_range"].is_null(), "{flags}: {summary}");
    }
    let sheets = "--reference one.jsonl two.jsonl";
    for flags in ["", "--recipe teacher", "--backbone linear --set teacher.held_back=0.5"] {
        let summary = desk.json(&format!("score reviews.csv {TOPICS} {sheets} {flags} -o out.csv"));
        assert!(
            summary["accuracy_range"].is_null()
                && summary["teacher"]["held_back_accuracy"].is_null(),
            "{flags}: {summary}"
        );
    }

    // A random sheet beside them teaches too, and alone tells the accuracy.
    desk.ok("sample scored.jsonl -n 30 -o audit.jsonl");
    fill(&desk, "audit.jsonl", "topic");
    let summary = desk.json(&format!("{score} {sheets} --reference audit.jsonl"));
    let model: Value =
        serde_json::from_str(&desk.read("scored.jsonl.run/model/scorer.json")).unwrap();
    assert!(summary["accuracy_range"].is_array() && model["evidence"]["rows"] == 30, "{summary}");
    assert_eq!(summary["rows"], 400);
    desk.refuses("quantify scored.jsonl --audit audit.jsonl", &["has learned from this sheet"]);
    let warns = |line| desk.ok(line).err.contains("cannot audit it");
    assert!(warns("sample scored.jsonl -n 60 -o longer.jsonl"));
    assert!(!warns("sample scored.jsonl -n 30 --seed 1 -o fresh.jsonl"));
    fill(&desk, "fresh.jsonl", "topic");
    desk.ok("quantify scored.jsonl --audit fresh.jsonl");
}

#[test]
fn a_sheet_is_read_as_a_person_leaves_it() {
    let desk = Desk::new();
    desk.write("tweets.csv", reviews(0..60).replace(",the ", ",@shop the "));
    desk.ok("score tweets.csv -o scored.csv");
    desk.ok("sample scored.csv -n 12 --for training -o sheet.csv");
    let sheet = desk.read("sheet.csv");
    assert!(sheet.contains("'@shop"), "{sheet}");
    let filled = |(at, line): (usize, &str)| {
        let label = match at {
            1 => "Unclear",
            2 => "?",
            11.. => "",
            _ if line.contains(",negative,") => "neg",
            _ => " Positive",
        };
        line.replace(",,", &format!(",{label},")) + "\n"
    };
    desk.write("sheet.csv", String::from_iter(sheet.lines().enumerate().map(filled)));
    let summary = desk.json("score tweets.csv --reference sheet.csv -o scored.csv");
    assert_eq!(
        (&summary["task"], &summary["classes"][1]),
        (&json!("sentiment"), &json!("neutral"))
    );
    assert!(summary["warnings"].to_string().contains("sheet.csv, line 2: `Unclear`"), "{summary}");
    assert!(
        number(&desk.json("sample scored.csv -n 5 --for training -o next.csv")["labelled"]) >= 10.0
    );
    desk.refuses("score tweets.csv --classes a,b --reference sheet.csv", &["another task"]);
}

#[test]
fn the_words_that_decide_are_named_for_any_backbone_and_marked_in_the_report() {
    let desk = Desk::with_teacher();
    desk.write("rows.csv", reviews(0..30) + "30,,positive\n31,=1+1 <b>awful</b>,negative\n");
    desk.ok("train reference.csv --label gold --task sentiment --backbone encoder --save frozen");
    for model in ["teacher", "frozen"] {
        desk.ok(&format!(
            "score rows.csv --teacher {model} --recipe teacher --explain -o out.jsonl"
        ));
        let rows = desk.rows("out.jsonl");
        for row in &rows[..30] {
            let word = row["sentiment_because"][0].as_str().unwrap();
            assert!(
                ["bad", "awful", "dull", "good", "great", "lovely"].contains(&word),
                "{model}: {row}"
            );
        }
        assert!(rows[30]["sentiment_because"].is_null());
        let again = desk.ok("predict rows.csv --model out.jsonl --explain -o again.jsonl");
        assert_eq!(desk.read("again.jsonl"), desk.read("out.jsonl"), "{}", again.err);
        let page = desk.read("out.jsonl.run/report.html");
        assert!(page.contains("<mark>") && !page.contains("<b>"));
    }
    desk.ok("sample out.jsonl -n 3 -o sheet.jsonl");
    assert!(!desk.read("sheet.jsonl").contains("because"), "it would give the label away");
}

#[test]
fn a_partly_labelled_file_of_several_text_columns_goes_on_with_sheets() {
    let desk = Desk::new();
    let line = |(at, line): (usize, &str)| {
        let cells = Vec::from_iter(line.split(','));
        let known = if at < 10 { cells[2] } else { "" };
        format!("{at},ticket {at} of many,{},{known},{}\n", cells[1], cells[2])
    };
    let rows = String::from_iter(reviews(0..60).lines().skip(1).enumerate().map(line));
    desk.write("rows.csv", format!("id,subject,body,known,gold\n{rows}"));
    let score = "score rows.csv --text subject,body --label known --recipe teacher --reference rows.csv -o out.jsonl";
    desk.ok(score);
    desk.refuses("sample out.jsonl -n 20 --for training --text body", &["subject, body"]);
    desk.ok("sample out.jsonl -n 20 --for training -o one.jsonl");
    fill(&desk, "one.jsonl", "gold");
    assert_eq!(desk.json(&format!("{score} --reference one.jsonl"))["teacher"]["held_back"], 30);
    let next =
        desk.json("sample out.jsonl -n 99 --for training --text id,subject,body -o two.jsonl");
    assert_eq!((&next["labelled"], &next["drawn"]), (&json!(30), &json!(30)));
}

#[test]
fn a_teacher_is_not_measured_on_rows_that_it_has_learned() {
    let desk = Desk::with_teacher();
    let line = "score reviews.csv --teacher teacher --label gold -o out.csv";
    assert!(desk.json(&format!("{line} --reference reference.csv"))["accuracy_range"].is_null());
    desk.refuses(&format!("{line} --recipe teacher --calibrate reference.csv"), &["has learned"]);
}

#[test]
fn a_changed_description_is_learned_anew() {
    let desk = Desk::with_teacher();
    desk.write("labels.csv", reviews(2000..2010).replace("the ", "a "));
    for phrase in ["awful", "lovely"] {
        desk.write(
            "task.toml",
            format!("classes = ['negative', 'positive']\ndescriptions.negative = '{phrase}'"),
        );
        desk.ok("score reviews.csv --task task.toml --teacher teacher --reference labels.csv --label gold -o out.csv");
        assert_eq!(desk.ok("predict reviews.csv --model out.csv").out, desk.read("out.csv"));
    }
}
