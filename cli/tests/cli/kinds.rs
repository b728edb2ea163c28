//! Multi-label and ordered tasks, from training to evaluation.

use serde_json::{Value, json};

use crate::desk::{Desk, TINY_TRAINING, assert_close};

const TOPICS: [&str; 3] = ["food", "room", "staff"];
const VERDICTS: [&str; 5] = ["awful", "dull", "fine", "good", "great"];

/// Made-up rows, whose `topics` are the topics that they name and whose `stars` follow a verdict.
fn rows(ids: std::ops::Range<u64>) -> String {
    let line = |id: u64| {
        let draw =
            |purpose, count: usize| textassay::random::derive(id, purpose, &[]) as usize % count;
        let topics: Vec<&str> = TOPICS.into_iter().filter(|topic| draw(topic, 5) < 2).collect();
        let stars = draw("stars", 5);
        let filler = ["very", "so", "really", "quite", "just"][draw("degree", 5)];
        let text = format!("the {} was {filler} {} {id}", topics.join(" and "), VERDICTS[stars]);
        format!("{}\n", json!({"text": text, "topics": topics, "stars": 5 * (stars + 1)}))
    };
    ids.map(line).collect()
}

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("reference.jsonl", rows(1000..1500));
    desk.write("corpus.jsonl", rows(0..300));
    desk
}

fn sorted(list: &Value) -> Vec<String> {
    let mut names: Vec<String> = serde_json::from_value(list.clone()).unwrap();
    names.sort();
    names
}

fn share_right(desk: &Desk, scored: &str) -> f64 {
    let rows = desk.rows(scored);
    let right = rows.iter().filter(|row| sorted(&row["task_label"]) == sorted(&row["topics"]));
    right.count() as f64 / rows.len() as f64
}

#[test]
fn lists_of_labels_make_a_several_of_n_task_for_every_command() {
    let desk = desk();
    desk.ok("train reference.jsonl --label topics --backbone linear --save model");
    desk.ok("predict corpus.jsonl --model model -o predicted.jsonl");
    assert!(share_right(&desk, "predicted.jsonl") > 0.95);
    assert!(desk.rows("predicted.jsonl").iter().any(|row| row["task_label"] == json!([])));

    let summary = desk.json("score corpus.jsonl --teacher model --recipe fast -o scored.jsonl");
    assert!(
        summary["kind"] == "several" && summary["students"][0]["weight"].as_f64() > Some(0.0),
        "{summary}"
    );
    assert!(share_right(&desk, "scored.jsonl") > 0.95);
    desk.ok("predict corpus.jsonl --model scored.jsonl -o again.jsonl");
    assert_eq!(desk.read("again.jsonl"), desk.read("scored.jsonl"));
}

#[test]
fn a_transformer_learns_several_of_n_and_its_bare_checkpoint_says_so() {
    let desk = desk();
    desk.checkpoint("tiny", None);
    desk.ok(&format!("train reference.jsonl --label topics --backbone tiny --save model {TINY_TRAINING} --set epochs=20"));
    desk.ok("predict corpus.jsonl --model model -o predicted.jsonl");
    assert!(share_right(&desk, "predicted.jsonl") > 0.9);
    desk.ok("predict corpus.jsonl --model model/teacher -o bare.jsonl");
    assert!(share_right(&desk, "bare.jsonl") > 0.8);
}

#[test]
fn what_goes_by_one_label_refuses_several() {
    let desk = desk();
    desk.ok("train reference.jsonl --label topics --backbone linear --save model");
    for recipe in ["full", "cascade", "classic"] {
        desk.refuses(
            &format!("score corpus.jsonl --teacher model --recipe {recipe}"),
            &[recipe, "one class"],
        );
    }
    desk.refuses(
        "score corpus.jsonl --classes food,room --kind several",
        &["no teacher", "--reference"],
    );
    desk.refuses(
        "predict corpus.jsonl --model model --classes food,room,staff --kind one",
        &["any number"],
    );
    desk.checkpoint("single", Some(&TOPICS));
    desk.refuses("predict corpus.jsonl --model single --kind several", &["one class"]);
}

#[test]
fn joined_names_are_not_guessed_to_be_one_class_or_several() {
    let desk = Desk::new();
    desk.write(
        "joined.csv",
        format!(
            "text,tags\n{}",
            "good food,food\nloud room,room\nfood in the room,food; room\n".repeat(5)
        ),
    );
    let train = "train joined.csv --label tags --backbone linear --save model";
    desk.refuses(train, &["`food; room`", "--kind"]);
    assert_eq!(desk.json(&format!("{train} --kind several"))["classes"], json!(["food", "room"]));
    assert!(
        desk.ok("predict joined.csv --model model").out.contains("room,food; room,food; room,")
    );
}

#[test]
fn ordered_classes_are_in_the_order_of_their_numbers_or_of_the_list() {
    let desk = desk();
    let summary = desk
        .json("train reference.jsonl --label stars --kind ordered --backbone linear --save model");
    assert_eq!(summary["classes"], json!(["5", "10", "15", "20", "25"]));
    let summary = desk.json("score corpus.jsonl --teacher model --recipe fast -o scored.jsonl");
    assert_eq!(summary["kind"], "ordered");
    let rows = desk.rows("scored.jsonl");
    let label = |row: &Value| row["task_label"].as_str().unwrap().parse().ok();
    assert!(rows.iter().filter(|row| label(row) == row["stars"].as_u64()).count() > 285);
    desk.ok("predict corpus.jsonl --model scored.jsonl -o again.jsonl");
    assert_close(
        &desk.numbers("again.jsonl", "task_confidence"),
        &desk.numbers("scored.jsonl", "task_confidence"),
    );

    desk.write("words.csv", "text,size\na small room,small\na large room,large\n");
    desk.refuses(
        "train words.csv --label size --kind ordered --backbone linear --save words",
        &["order", "--classes"],
    );
}

#[test]
fn calibrating_on_a_skewed_corpus_does_not_favour_its_absent_classes() {
    let desk = desk();
    desk.ok("train reference.jsonl --label stars --kind ordered --backbone linear --save model");
    let is_high = |line: &&str| line.contains("good") || line.contains("great");
    desk.write("high.jsonl", rows(0..900).lines().filter(is_high).collect::<Vec<_>>().join("\n"));
    desk.ok("score high.jsonl --teacher model --recipe fast --calibrate high.jsonl --label stars -o scored.jsonl");
    let costs = |model: &str| {
        let card: Value =
            serde_json::from_str(&desk.read(&format!("{model}/scorer.json"))).unwrap();
        card["tuning"]["costs"].as_array().unwrap().clone()
    };
    assert_eq!(costs("scored.jsonl.run/model"), costs("model"));
    assert_eq!(desk.json("evaluate scored.jsonl --gold stars")["accuracy"], 1.0);
}

#[test]
fn labels_are_read_as_they_are_meant() {
    let desk = Desk::new();
    let train = |labels: [&str; 3]| {
        let lines = labels.map(|label| {
            format!("the food was rated {label},\"{label}\"\n").replacen(", ", " ", 2)
        });
        desk.write("labelled.csv", format!("text,label\n{}", lines.concat().repeat(4)));
        "train labelled.csv --label label --backbone linear --save model"
    };
    assert_eq!(desk.json(train(["1", "1.0", "2.0"]))["classes"], json!(["1", "2.0"]));
    assert_eq!(
        desk.json(train(["a", "b", "[deleted]"]))["classes"],
        json!(["[deleted]", "a", "b"])
    );
    desk.refuses(train(["[1, 0, 1]", "[0, 1, 1]", "[0, 0, 1]"]), &["listed twice"]);
}
