//! `train --folds`.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::desk::{Desk, reviews};

const TRAIN: &str = "train rows.csv --label gold --save model";

fn with_rows(rows: impl AsRef<[u8]>) -> Desk {
    let desk = Desk::new();
    desk.write("rows.csv", rows);
    desk
}

fn card(desk: &Desk) -> Value {
    serde_json::from_str(&desk.read("model/scorer.json")).unwrap()
}

#[test]
fn a_linear_model_is_tuned_and_calibrated_in_folds_and_learns_from_every_row() {
    let desk = with_rows(reviews(0..120));
    let summary = desk.json(&format!("{TRAIN} --backbone linear"));
    let (found, card) = (&summary["cross_validation"], card(&desk));
    assert_eq!([&summary["examples"], &found["rows"], &found["folds"]], [120, 120, 5]);
    assert_eq!(found["confusion"], json!([[60, 0], [0, 60]]));
    assert!(found["tried"].as_array().unwrap().len() >= 3, "{found}");
    assert_eq!(card["members"][0]["options"]["c"], found["c"]);
    assert_eq!(card["calibration"]["fitted_on"], "120 rows of rows.csv, in 5 folds");

    let before = desk.read("model/scorer.json");
    desk.ok(&format!("{TRAIN} --backbone linear --threads 1"));
    assert_eq!(desk.read("model/scorer.json"), before);
}

#[test]
fn what_the_user_sets_is_kept() {
    let desk = with_rows(reviews(0..300));
    let summary = desk.json(&format!("{TRAIN} --backbone linear --folds 3 --set c=0.7"));
    let found = &summary["cross_validation"];
    assert_eq!(
        [&found["c"], &found["tried"], &found["folds"]],
        [&json!(0.7), &json!([]), &json!(3)]
    );
    let summary = desk.json(&format!("{TRAIN} --backbone linear --set held_back=0.2"));
    assert!(summary["cross_validation"].is_null() && summary["examples"].as_u64() < Some(270));
}

#[test]
fn labels_that_can_only_be_memorised_earn_nothing_even_when_texts_repeat() {
    let mut rows = "text,gold\n".to_owned();
    for id in (0..100).cycle().take(300) {
        let gold = textassay::random::derive(id, "coin", &[]) % 2;
        writeln!(rows, "item{id} and item{id},{gold}").unwrap();
    }
    let desk = with_rows(rows);
    let flags = "--backbone linear --set features=[words,word-class] --set weights=chi2";
    let summary = desk.json(&format!("{TRAIN} {flags} --folds loo"));
    assert_eq!(summary["cross_validation"]["folds"], 100);
    assert!(summary["cross_validation"]["accuracy"].as_f64() < Some(0.65), "{summary}");
}

#[test]
fn a_transformer_is_cross_validated_with_nothing_to_tune() {
    let desk = with_rows(reviews(0..40));
    desk.checkpoint("tiny", None);
    let summary = desk.json(&format!("{TRAIN} --backbone tiny --folds 2 --set epochs=1"));
    let found = &summary["cross_validation"];
    assert_eq!([&summary["examples"], &found["rows"], &summary["held_back"]], [40; 3]);
    assert_eq!([&found["c"], &found["tried"]], [&Value::Null, &json!([])]);
}

#[test]
fn each_kind_of_task_gets_its_own_measures() {
    let desk = with_rows(reviews(0..80));
    let flags = "--backbone linear --kind ordered --classes negative,positive";
    let found = &desk.json(&format!("{TRAIN} {flags}"))["cross_validation"];
    assert_eq!(found["macro_absolute_error"], 0.0);

    let row = |id: usize| {
        let topics =
            [("food", 2), ("staff", 3)].into_iter().filter(|topic| id.is_multiple_of(topic.1));
        let gold = Vec::from_iter(topics.map(|topic| topic.0));
        format!("{}\n", json!({"text": format!("note {id} on {}", gold.join(" ")), "gold": gold}))
    };
    desk.write("rows.jsonl", String::from_iter((0..90).map(row)));
    let summary = desk.json("train rows.jsonl --label gold --save model --backbone linear");
    let found = &summary["cross_validation"];
    assert!(found["confusion"].is_null() && found["macro_absolute_error"].is_null());
    assert_eq!([&found["micro_f1"], &found["macro_f1"]], [1.0; 2]);
    assert_eq!(found["classes"][1]["support"], 30);
}

#[test]
fn too_few_rows_are_said_to_be_so() {
    let desk = with_rows(reviews(0..10) + "10,neither here nor there,neutral\n");
    let summary = desk.json(&format!("{TRAIN} --backbone linear --folds loo"));
    assert_eq!([&summary["examples"], &summary["cross_validation"]["rows"]], [11, 10]);
    let warnings = summary["warnings"].to_string();
    assert!(warnings.contains("never tested") && warnings.contains("uncalibrated"), "{warnings}");

    let desk = with_rows(reviews(0..2));
    desk.refuses(&format!("{TRAIN} --backbone linear --folds 2"), &["rows.csv", "too few rows"]);
    desk.refuses(&format!("{TRAIN} --folds 1"), &["--folds", "`loo`"]);
    let both = "--backbone linear --folds 2 --set held_back=0.1";
    desk.refuses(&format!("{TRAIN} {both}"), &["leave out `held_back`"]);
}
