//! The `linear` and `style` backbones from the command line.

use std::fmt::Write;

use serde_json::json;

use crate::desk::{Desk, reviews};

#[test]
fn each_learner_trains_predicts_and_names_its_strongest_features() {
    let desk = Desk::new();
    desk.write("train.csv", reviews(0..200));
    desk.write("test.csv", reviews(200..260));
    for learner in ["logistic", "svm", "naive-bayes"] {
        let train = "train train.csv --label gold --backbone linear --save model";
        let summary = desk.json(&format!("{train} --set learner={learner}"));
        let strongest = summary["strongest_features"][1].to_string();
        assert!(strongest.contains("\"great\"") && !strongest.contains("\"awful\""), "{strongest}");
        assert!(desk.read("model/report.html").contains("positive"));
        desk.ok("predict test.csv --model model -o scored.csv");
        assert_eq!(desk.accuracy("scored.csv"), 1.0, "{learner}");
    }
}

/// Notes on every topic by three authors, each with a preposition and a mark of their own.
fn notes(topics: &[&str]) -> String {
    let mut rows = "text,gold\n".to_owned();
    for (author, link, mark) in [("Ann", "upon", ';'), ("Bo", "with", '!'), ("Cy", "from", ':')] {
        for topic in topics {
            writeln!(rows, "It came {link} the {topic}{mark} so it did.,{author}").unwrap();
        }
    }
    rows
}

#[test]
fn style_attributes_and_verifies_authors_on_new_topics() {
    let desk = Desk::new();
    desk.write("known.csv", notes(&["sea", "army", "bank", "court", "trade", "senate", "treaty"]));
    desk.write("new.csv", notes(&["harvest"]));
    let train = "train known.csv --label gold --backbone style --folds loo --save model";
    let predicted = |column: &str| {
        desk.ok("predict new.csv --model model -o scored.jsonl");
        Vec::from_iter(desk.rows("scored.jsonl").iter().map(|row| row[column].clone()))
    };

    let found = &desk.json(train)["cross_validation"];
    assert_eq!([&found["folds"], &found["accuracy"]], [&json!(21), &json!(1.0)]);
    assert_eq!(predicted("task_label"), ["Ann", "Bo", "Cy"]);

    let found = &desk.json(&format!("{train} --against-rest bo"))["cross_validation"];
    assert_eq!(found["confusion"], json!([[14, 0], [0, 7]]));
    assert_eq!(predicted("task_label"), ["not Bo", "Bo", "not Bo"]);
    assert_eq!(predicted("task_score"), predicted("task_p_Bo"));
    desk.refuses(&format!("{train} --against-rest Di"), &["Di"]);
}
