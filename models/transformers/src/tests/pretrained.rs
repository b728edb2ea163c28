//! Real checkpoints from the hub, against the numbers that PyTorch gives.

use serde_json::json;

use super::*;

fn teacher(precision: &str) -> Transformer {
    let start =
        Start::Checkpoint("distilbert/distilbert-base-uncased-finetuned-sst-2-english".into());
    build_in(&online(), &start, json!({"precision": precision})).unwrap()
}

const TEXTS: [&str; 2] =
    ["I love this movie!", "The plot was dull, and the acting was unbelievably wooden."];

#[test]
fn the_sentiment_teacher_gives_pytorchs_logits() {
    let model = teacher("f32");
    assert_eq!(model.classes(), ["NEGATIVE", "POSITIVE"]);
    assert_close(read(&model, &TEXTS).values(), &[-4.324624, 4.68367, 4.746625, -3.818648], 1e-4);
}

#[test]
fn int8_stays_near_f32_and_auto_reads_a_near_tie_again() {
    let texts = [TEXTS[0], TEXTS[1], "Not bad, for the price.", "The soup came at noon."];
    let [exact, int8, auto] =
        ["f32", "int8", "auto"].map(|precision| read(&teacher(precision), &texts));
    assert_close(int8.values(), exact.values(), 0.15);
    assert_ne!(int8.row(3), exact.row(3));
    assert_eq!(auto.row(3), exact.row(3));
    assert_eq!(read(&teacher("int8"), &texts[1..2]).row(0), int8.row(1));
}
