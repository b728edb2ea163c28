//! Teachers from class names and a few labels, on real sentence encoders.

use crate::desk::{Desk, SAMPLE, assert_close};

/// A desk with the sample's reviews, whose `topic` is the true label.
fn topics() -> (Desk, String) {
    let desk = Desk::new();
    let rows = std::fs::read_to_string(SAMPLE).unwrap().replacen(
        "topic,text,gold",
        "gold,text,opinion",
        1,
    );
    desk.write("reviews.csv", &rows);
    (desk, rows)
}

#[test]
fn class_names_or_descriptions_alone_make_a_teacher() {
    let (desk, _) = topics();
    let summary =
        desk.json("score reviews.csv --classes app,film,hotel,product,restaurant --recipe teacher -o names.jsonl");
    assert!(summary["calibrated_on"].is_null() && summary["estimated_accuracy"].is_null());
    assert!(desk.accuracy("names.jsonl") > 0.55);
    desk.ok("predict reviews.csv --model names.jsonl.run -o again.jsonl");
    assert_close(
        &desk.numbers("again.jsonl", "task_score"),
        &desk.numbers("names.jsonl", "task_score"),
    );

    desk.write(
        "topic.toml",
        "classes = ['1', '2', '3', '4', '5']\n\
         descriptions = { 1 = 'app', 2 = 'film', 3 = 'hotel', 4 = 'product', 5 = 'restaurant' }\n",
    );
    desk.ok("score reviews.csv --task topic.toml -o described.jsonl");
    assert_close(
        &desk.numbers("described.jsonl", "topic_p_2"),
        &desk.numbers("names.jsonl", "task_p_film"),
    );
}

#[test]
fn bare_english_names_get_a_second_opinion() {
    let (desk, _) = topics();
    let line = "score reviews.csv --classes app,film,hotel,product,restaurant -o out.jsonl";
    desk.ok(&format!("{line} --recipe teacher"));
    let alone = desk.accuracy("out.jsonl");
    assert_eq!(desk.json(line)["adviser"]["read"], 400);
    assert!(desk.accuracy("out.jsonl") > alone + 0.05);
    desk.ok("predict reviews.csv --model out.jsonl.run -o again.jsonl");
    assert_close(
        &desk.numbers("again.jsonl", "task_score"),
        &desk.numbers("out.jsonl", "task_score"),
    );
}

#[test]
fn forty_labels_calibrate_it_even_if_a_class_has_none() {
    let (desk, rows) = topics();
    let few: Vec<_> = rows.lines().filter(|line| !line.contains(",film,")).take(41).collect();
    // As people keep them: a few labels in a long file.
    desk.write("few.csv", few.join("\n") + &"\n0,,not labelled yet,".repeat(1000));
    let summary = desk.json("score reviews.csv --classes app,film,hotel,product,restaurant --reference few.csv --label gold -o out.csv");
    assert_eq!(summary["calibrated_on"], "40 rows of few.csv, in 5 folds");
    let result = desk.json("evaluate out.csv --gold gold");
    assert!(
        result["accuracy"].as_f64() > Some(0.6)
            && result["by_class"]["film"]["recall"].as_f64() > Some(0.4),
        "{result}"
    );
}

#[test]
fn a_corpus_in_two_languages_gets_a_multilingual_encoder() {
    let desk = Desk::new();
    desk.write(
        "tickets.csv",
        "text,gold\n\
         I was charged twice on my invoice this month and need the amount corrected,billing\n\
         My password is not accepted and I cannot get into my account at all,login\n\
         Me han cobrado dos veces en la factura de este mes y necesito que corrijan el importe cuanto antes,billing\n\
         No puedo iniciar sesión en mi cuenta porque la página dice que mi contraseña no es correcta,login\n",
    );
    desk.ok("score tickets.csv --classes billing,login -o out.csv");
    assert!(desk.read("out.csv.run/recipe.toml").contains("multilingual"));
    assert_eq!(desk.accuracy("out.csv"), 1.0);
}

#[test]
fn the_encoder_backbone_conforms() {
    assert_eq!(Desk::new().json("check encoder")["passed"], true);
}
