//! Rows of two texts.

use crate::desk::{Desk, TINY_TRAINING, assert_close, reviews};

/// The same opening in every row, and the review that decides the class as the second text.
fn desk() -> Desk {
    let desk = Desk::new();
    for (name, ids) in [("rows.csv", 0..100), ("labelled.csv", 1000..1400)] {
        let table = reviews(ids).replace('\n', ",the story\n");
        desk.write(name, table.replacen("text,gold,the story", "reply,gold,text", 1));
    }
    desk.checkpoint("tiny", None);
    desk
}

#[test]
fn every_backbone_learns_from_the_second_text() {
    for backbone in [format!("tiny {TINY_TRAINING}"), "linear".to_owned()] {
        let (desk, columns) = (desk(), "--text text --pair reply");
        desk.ok(&format!(
            "train labelled.csv {columns} --label gold --backbone {backbone} --save m"
        ));
        desk.ok(&format!("predict rows.csv {columns} --model m --prefix t -o out.jsonl"));
        assert!(desk.accuracy("out.jsonl") > 0.95, "{backbone}");
        desk.ok(&format!(
            "score rows.csv {columns} --teacher m --recipe teacher --prefix t -o scored.jsonl"
        ));
        let [predicted, scored] =
            ["out.jsonl", "scored.jsonl"].map(|it| desk.numbers(it, "t_p_positive"));
        assert_close(&predicted, &scored);
    }
}

#[test]
fn a_model_is_not_given_more_or_fewer_texts_than_it_learned_from() {
    let desk = desk();
    let train = "train labelled.csv --label gold --backbone linear";
    desk.ok(&format!("{train} --text text --pair reply --save two"));
    desk.ok(&format!("{train} --text reply --save one"));
    desk.family("deberta-v3");
    for model in ["two", "deberta-v3"] {
        desk.refuses(&format!("predict rows.csv --text text --model {model}"), &["--pair"]);
    }
    desk.refuses("predict rows.csv --text text --pair reply --model one", &["single texts"]);
    desk.refuses("predict rows.csv --text text --pair replies --model two", &["replies", "reply"]);
}

#[test]
fn an_entailment_model_is_not_asked_about_other_classes_of_a_pair() {
    let desk = desk();
    desk.family("deberta-v3");
    for command in ["predict rows.csv --model", "score rows.csv --recipe teacher --teacher"] {
        desk.refuses(
            &format!(
                "{command} deberta-v3 --text text --pair reply --classes entailment,contradiction"
            ),
            &["its own classes"],
        );
    }
}

#[test]
fn a_classifier_of_single_texts_may_have_any_name() {
    let desk = desk();
    for name in ["reranker-topics", "after-entailment"] {
        desk.checkpoint(name, Some(&["film", "food"]));
        desk.ok(&format!("predict rows.csv --text reply --model {name} --prefix t -o out.jsonl"));
        assert_eq!(desk.numbers("out.jsonl", "t_p_film").len(), 100);
    }
}

#[test]
fn pairs_that_share_their_first_text_are_measured_scored_and_shown_by_both() {
    let desk = desk();
    for name in ["rows.csv", "labelled.csv"] {
        desk.write(name, desk.read(name).replace(",the story\n", ",2024\n"));
    }
    let columns = "--text text --pair reply";
    let trained =
        desk.json(&format!("train labelled.csv {columns} --label gold --backbone linear --save m"));
    assert!(trained["cross_validation"]["accuracy"].as_f64() > Some(0.95), "{trained}");
    let scored =
        desk.json(&format!("score rows.csv {columns} --teacher m --recipe teacher -o out.csv"));
    assert_eq!(scored["junk"], 0);
    assert!(desk.read("out.csv.run/report.html").matches("2024 | the ").count() > 3);
}
