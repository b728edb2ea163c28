//! The sentiment towards an aspect: `--pair` and `--aspects`.

use serde_json::{Value, json};

use crate::desk::Desk;

const MIXED: &str = "The food was delicious, but the service was terribly slow.";

#[test]
fn the_two_aspects_of_a_mixed_sentence_get_their_own_labels() {
    let desk = Desk::new();
    desk.write("pairs.csv", format!("text,aspect\n\"{MIXED}\",food\n\"{MIXED}\",service\n"));
    for flags in ["", "--task sentiment"] {
        let summary = desk.json(&format!("score pairs.csv --pair aspect {flags} -o scored.jsonl"));
        let labels =
            desk.rows("scored.jsonl").into_iter().map(|row| row["sentiment_label"].clone());
        assert_eq!(summary["recipe"], "aspects");
        assert_eq!(Vec::from_iter(labels), ["positive", "negative"]);
    }
}

#[test]
fn each_aspect_gets_columns_shares_and_a_place_in_the_report() {
    let desk = Desk::new();
    desk.write("reviews.txt", format!("{MIXED}\n\nThe price is a rip-off.\n"));
    let summary = desk.json("score reviews.txt --aspects food,service,price -o scored.jsonl");
    let labels =
        |row: &Value| ["food_label", "service_label", "price_label"].map(|it| row[it].clone());
    let found = json!(Vec::from_iter(desk.rows("scored.jsonl").iter().map(labels)));
    let none = "not mentioned";
    assert_eq!(
        found,
        json!([["positive", "negative", none], [null, null, null], [none, none, "negative"]])
    );
    assert_eq!([&summary["rows"], &summary["blank"]], [3, 1]);
    assert_eq!(summary["aspects"][2]["labels"]["negative"], 1);
    assert!(desk.read("scored.jsonl.run/report.html").contains("rip-off"));

    desk.ok("predict reviews.txt --model scored.jsonl -o again.jsonl");
    assert_eq!(desk.read("again.jsonl"), desk.read("scored.jsonl"));
    let shares = desk.json("quantify scored.jsonl");
    assert_eq!(shares["aspects"]["service"]["prevalence"]["negative"], 0.5);
    assert_eq!(shares["aspects"]["food"], desk.json("quantify scored.jsonl --prefix food"));
}

/// With `model`: a tiny one of pairs, whose label goes by the text and the aspect.
fn desk_with_model() -> Desk {
    let desk = Desk::new();
    let mut rows = "text,aspect,gold\n".to_owned();
    for day in 0..20 {
        for (word, gold) in [("good", "positive"), ("bad", "negative")] {
            rows += &format!(
                "day {day} was {word},food,{gold}\nday {day} was {word},room,not mentioned\n"
            );
        }
    }
    desk.write("pairs.csv", rows);
    desk.write("new.csv", "text\nit was good\n\"\"\nit was bad\n");
    desk.ok("train pairs.csv --pair aspect --label gold --backbone linear --save model");
    desk
}

#[test]
fn any_model_of_pairs_answers_a_list_of_aspects_as_it_answers_each() {
    let desk = desk_with_model();
    desk.ok(
        "predict new.csv --model model --aspects food,room --prefix my --explain -o wide.jsonl",
    );
    desk.write("long.csv", "text,aspect\nit was bad,food\nit was bad,room\n");
    desk.ok("predict long.csv --model model --pair aspect --explain -o long.jsonl");
    let (wide, long) = (desk.rows("wide.jsonl").pop().unwrap(), desk.rows("long.jsonl"));
    assert_eq!([&wide["my_food_label"], &wide["my_room_label"]], ["negative", "not mentioned"]);
    for (aspect, row) in ["food", "room"].iter().zip(long) {
        for column in ["label", "confidence", "p_positive", "because"] {
            assert_eq!(wide[format!("my_{aspect}_{column}")], row[format!("task_{column}")]);
        }
    }
    desk.ok(
        "score new.csv --teacher model --aspects food,room --prefix my --explain -o scored.jsonl",
    );
    assert_eq!(desk.read("scored.jsonl"), desk.read("wide.jsonl"));
    let shards = [0, 1].map(|part| {
        desk.ok(&format!("predict pairs.csv --model scored.jsonl --shard {part}/2")).out
    });
    let whole = desk.ok("predict pairs.csv --model scored.jsonl").out;
    assert_eq!(shards[0].clone() + shards[1].split_once('\n').unwrap().1, whole);
}

#[test]
fn junk_scores_0_for_every_aspect() {
    let desk = desk_with_model();
    desk.write("new.csv", "text\nit was good\nn/a\n");
    let summary = desk.json("predict new.csv --model model --aspects food,room -o out.jsonl");
    assert_eq!(summary["junk"], 1);
    let row = desk.rows("out.jsonl").pop().unwrap();
    assert_eq!([&row["food_score"], &row["room_score"]], [0.0, 0.0]);
}

#[test]
fn aspects_that_cannot_be_asked_are_refused() {
    let desk = desk_with_model();
    desk.ok("train pairs.csv --text text --label gold --backbone linear --save single");
    for (line, word) in [
        ("predict new.csv --model model --aspects food,Food", "twice"),
        ("predict new.csv --model model --aspects food,,room", "blank"),
        ("predict pairs.csv --model model --aspects food --pair aspect", "give one"),
        ("predict new.csv --model single --aspects food", "single texts"),
        ("score new.csv --aspects food --reference pairs.csv --label gold", "train"),
        ("score new.csv --aspects food --classes cheap,dear", "only the classes"),
        ("score new.csv --aspects food --teacher model --recipe fast", "one finished model"),
    ] {
        desk.refuses(line, &[word]);
    }
}
