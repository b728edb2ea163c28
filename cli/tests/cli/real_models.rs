//! The built-in teacher and a real DistilBERT student. The first run downloads them.

use crate::desk::{Desk, SAMPLE, assert_close};

#[test]
fn the_readme_command_scores_the_sample() {
    let desk = Desk::new();
    desk.write("reviews.csv", std::fs::read(SAMPLE).unwrap());
    let summary = desk.json("score reviews.csv -o scored.csv");
    assert_eq!(summary["recipe"], "zero-shot");
    assert_eq!(summary["students"][0]["examples"], 400);
    assert!(
        (summary["estimated_accuracy"].as_f64().unwrap() - desk.accuracy("scored.csv")).abs() < 0.1
    );
    assert!(desk.accuracy("scored.csv") > 0.85);
    let header = "id,topic,text,gold,sentiment_label,sentiment_confidence,sentiment_score,sentiment_p_negative,sentiment_p_neutral,sentiment_p_positive";
    assert_eq!(desk.read("scored.csv").lines().next(), Some(header));

    // The run holds all that it needs: no cache, and no network.
    let mut predict = desk.command("predict reviews.csv --model scored.csv.run -o again.csv");
    crate::desk::succeed(predict.env("HF_HOME", desk.path("empty")).env("HF_HUB_OFFLINE", "1"));
    assert_eq!(desk.read("again.csv"), desk.read("scored.csv"));
}

#[test]
fn balanced_adapts_with_the_real_sentence_encoder() {
    let desk = Desk::new();
    desk.write("reviews.csv", std::fs::read(SAMPLE).unwrap());
    let summary = desk.json("score reviews.csv --recipe balanced -o scored.csv");
    assert!(summary["students"][0]["weight"].as_f64() > Some(0.0), "{summary}");
    assert!(summary["adviser"].is_null() && desk.accuracy("scored.csv") > 0.8);
}

#[test]
fn the_teacher_gives_pytorchs_logits_and_reads_long_texts_to_their_end() {
    let desk = Desk::new();
    let long = format!("{}but I hated it", "fine ".repeat(700));
    let spanish = "El servicio fue muy lento y la sopa llegó fría, así que no vamos a volver nunca más a este restaurante de la ciudad.";
    desk.write("texts.txt", format!("I love this movie!\nThe plot was dull, and the acting was unbelievably wooden.\n{long}\n{spanish}\n"));
    let summary = desk.json(
        "score texts.txt --recipe teacher --precision f32 --set calibrated=false -o out.jsonl",
    );
    let (negative, positive) = (
        desk.numbers("out.jsonl", "sentiment_p_negative"),
        desk.numbers("out.jsonl", "sentiment_p_positive"),
    );
    let gap = |row: usize| (positive[row] / negative[row]).ln();
    assert_close(&[gap(0), gap(1)], &[4.683670 + 4.324624, -3.818648 - 4.746625]);
    assert_eq!((&summary["cut"], &summary["other_languages"]["Spanish"]), (&1.into(), &1.into()));
    assert!(summary["calibrated_on"].is_null());
}

#[test]
fn a_cross_encoder_ranks_the_passages_that_answer_first() {
    let desk = Desk::new();
    desk.write(
        "hits.csv",
        "query,passage\nhow tall is a giraffe,The museum opens at nine on weekdays.\n\
         how tall is a giraffe,An adult giraffe stands about five metres tall.\n\
         how tall is a giraffe,Giraffes eat acacia leaves.\n",
    );
    desk.ok("predict hits.csv --text query --pair passage --model cross-encoder/ms-marco-MiniLM-L6-v2 --prefix hit -o out.jsonl");
    desk.refuses("predict hits.csv --model cross-encoder/ms-marco-MiniLM-L6-v2", &["--pair"]);
    let values = desk.numbers("out.jsonl", "hit_value");
    assert!(values[1] > 5.0 && values[2] < 0.0 && values[0] < values[2], "{values:?}");
}

#[test]
fn an_entailment_model_and_a_chat_model_choose_among_names() {
    let desk = Desk::new();
    desk.write(
        "texts.txt",
        "The striker scored twice in the football final.\nSimmer the onions, and then add the rice.\n",
    );
    for model in
        ["MoritzLaurer/deberta-v3-base-zeroshot-v2.0", "HuggingFaceTB/SmolLM2-135M-Instruct"]
    {
        desk.ok(&format!(
            "predict texts.txt --model {model} --classes cooking,sport --prefix t -o out.jsonl"
        ));
        let sport = desk.numbers("out.jsonl", "t_p_sport");
        assert!(sport[0] > 2.0 * sport[1], "{model}: {sport:?}");
    }
}

#[test]
fn classic_trains_a_distilbert_student_that_predict_reproduces() {
    let desk = Desk::new();
    desk.write("reviews.csv", crate::desk::reviews(0..120));
    let summary = desk.json(
        "score reviews.csv --recipe classic --augment swap,tfidf-insert --set augment.copies=1 \
         --set student.batch=8 --set student.epochs=2 --set student.frozen_layers=3 --set student.freeze_embeddings=true \
         --set student.learning_rate=1e-4 -o scored.jsonl",
    );
    let loss: Vec<f64> = serde_json::from_value(summary["students"][0]["loss"].clone()).unwrap();
    assert!(loss[loss.len() - 1] < loss[0] / 2.0, "{loss:?}");
    assert_eq!(
        (&summary["students"][0]["labelled"], &summary["students"][0]["copies"]),
        (&36.into(), &84.into())
    );
    assert!(desk.accuracy("scored.jsonl") > 0.9);
    assert_eq!(desk.names("scored.jsonl.run/model"), ["scorer.json", "student"]);

    desk.ok("predict reviews.csv --model scored.jsonl.run -o again.jsonl");
    assert_close(
        &desk.numbers("again.jsonl", "sentiment_score"),
        &desk.numbers("scored.jsonl", "sentiment_score"),
    );
}
