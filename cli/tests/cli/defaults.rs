//! What a run does when it is told little or nothing, on the real models.

use serde_json::{Value, json};

use crate::desk::{Desk, SAMPLE, assert_close, number, reviews};

/// Ninety messages of a shop's customers: half neutral, a third negative and a sixth positive.
fn messages() -> String {
    let things = ["order", "parcel", "invoice", "jacket", "lamp"];
    let patterns = [
        ("neutral", "The {} was sent on {day}."),
        ("neutral", "Which address is the {} of {day} going to?"),
        ("neutral", "I will collect the {} on {day} at ten."),
        ("negative", "The {} from {day} is a mess and nobody helps me."),
        ("negative", "Still no {} since {day}. This is awful service."),
        ("positive", "Thanks so much! The {} came on {day} and it is perfect."),
    ];
    let mut table = "text,gold\n".to_owned();
    for day in ["Monday", "Tuesday", "Friday"] {
        for (thing, (gold, pattern)) in things.iter().flat_map(|it| patterns.map(|p| (it, p))) {
            table += &format!("{},{gold}\n", pattern.replace("{}", thing).replace("{day}", day));
        }
    }
    table
}

#[test]
fn with_no_task_there_is_a_neutral_class_and_a_range() {
    let desk = Desk::new();
    desk.write("messages.csv", messages());
    let said = desk.ok("score messages.csv -o scored.csv --json");
    let (summary, accuracy): (Value, _) =
        (serde_json::from_str(&said.out).unwrap(), desk.accuracy("scored.csv"));
    assert_eq!(summary["classes"], json!(["negative", "neutral", "positive"]));
    assert!(desk.read("scored.csv").starts_with("text,gold,sentiment_label,") && accuracy > 0.7);
    let [low, high] = [0, 1].map(|end| number(&summary["accuracy_range"][end]));
    assert!((low..=high).contains(&accuracy), "{accuracy}: {summary}");
    for told in [said.err, desk.read("scored.csv.run/report.html")] {
        assert!(told.contains("To narrow that, label") && !told.contains("calibrated"), "{told}");
    }
    let shares = desk.json("quantify scored.csv");
    assert!((number(&shares["prevalence"]["neutral"]) - 0.5).abs() < 0.2, "{shares}");

    let scored = desk.read("scored.csv");
    for same in [
        "predict messages.csv --model scored.csv",
        "score messages.csv --recipe scored.csv.run/recipe.toml",
        "score messages.csv --classes negative,neutral,positive --prefix sentiment",
    ] {
        assert_eq!(desk.ok(same).out, scored, "{same}");
    }
    let named = desk.ok("score messages.csv --task sentiment3").out;
    assert_eq!(named, scored.replace("sentiment_", "sentiment3_"));
}

#[test]
fn two_classes_say_how_many_rows_look_neutral() {
    let desk = Desk::new();
    desk.write("messages.csv", messages());
    let said = desk.ok("score messages.csv --task sentiment -o scored.csv --json");
    let summary: Value = serde_json::from_str(&said.out).unwrap();
    assert_eq!(summary["classes"], json!(["negative", "positive"]));
    assert!((number(&summary["outside_classes"]["neutral"]) - 0.5).abs() < 0.2, "{summary}");
    assert!(said.err.contains("of the rows look neutral"), "{}", said.err);
    let reordered =
        "predict messages.csv --model scored.csv --classes positive,negative -o again.csv";
    assert_eq!(desk.json(reordered)["labels"], summary["labels"]);
}

#[test]
fn a_call_that_names_something_made_for_two_classes_keeps_them() {
    let desk = Desk::new();
    desk.write("few.csv", reviews(0..4));
    desk.write("two.csv", reviews(0..24));
    desk.write("three.csv", messages().lines().take(25).collect::<Vec<_>>().join("\n"));
    for (flags, classes) in [
        ("--recipe fast", 2),
        ("--teacher google/flan-t5-base --recipe teacher", 2),
        ("--set adviser.weight=0", 2),
        ("--calibrate two.csv --label gold", 2),
        ("--calibrate three.csv --label gold", 3),
        ("--recipe zero-shot", 3),
    ] {
        let summary = desk.json(&format!("score few.csv {flags} -o out.csv"));
        assert_eq!(summary["task"], "sentiment", "{flags}");
        assert_eq!(summary["classes"].as_array().unwrap().len(), classes, "{flags}");
    }
}

#[test]
fn rows_beyond_the_teachers_budget_are_scored_on_its_scale() {
    let desk = Desk::new();
    desk.write("reviews.csv", std::fs::read(SAMPLE).unwrap());
    let whole = desk.json("score reviews.csv -o whole.csv");
    let part = desk.json("score reviews.csv --set teacher.max_tokens=9000 -o part.csv");
    assert!(whole["read_by_teacher"].is_null(), "{whole}");
    assert!((200.0..330.0).contains(&number(&part["read_by_teacher"])), "{part}");
    assert!((number(&part["mean_confidence"]) - number(&whole["mean_confidence"])).abs() < 0.03);
    assert!(desk.accuracy("part.csv") > desk.accuracy("whole.csv") - 0.04);
    assert_eq!(desk.ok("predict reviews.csv --model part.csv").out, desk.read("part.csv"));
}

#[test]
fn the_costly_teacher_keeps_its_budget_and_does_not_advise_itself() {
    let desk = Desk::new();
    desk.write("few.csv", reviews(0..4));
    desk.ok("score few.csv --set encoder=sentence-transformers/all-MiniLM-L6-v2 -o out.csv");
    assert!(desk.read("out.csv.run/recipe.toml").contains("max_tokens = 2000000"));
    let advised = desk.json("score few.csv --task sentiment3 --recipe advised -o out.csv");
    assert!(advised["adviser"].is_null(), "{advised}");
    desk.refuses("score few.csv --task sentiment3 --set adviser.students=0.5", &["would ignore"]);
}

#[test]
fn other_languages_get_a_model_that_reads_them() {
    let desk = Desk::new();
    let spanish = "El servicio fue muy lento y la sopa llegó fría así que no vamos a volver nunca más a este restaurante,negative\n\
                   La habitación era preciosa y el personal nos trató de maravilla durante toda nuestra estancia,positive\n";
    let greek = "Το φαγητό ήταν απαίσιο και η εξυπηρέτηση πολύ αργή,negative\n\
                 Υπέροχο ξενοδοχείο με πολύ ευγενικό προσωπικό,positive\n";
    for (rows, is_advised) in [(spanish, true), (greek, false)] {
        desk.write("rows.csv", format!("text,gold\n{rows}"));
        let summary = desk.json("score rows.csv -o out.csv");
        assert_eq!(
            (&summary["recipe"], &summary["other_languages"]),
            (&json!("multilingual"), &json!({}))
        );
        assert_eq!((summary["adviser"].is_object(), desk.accuracy("out.csv")), (is_advised, 1.0));
        assert_eq!(desk.ok("predict rows.csv --model out.csv").out, desk.read("out.csv"));
    }
}

#[test]
fn the_class_for_other_rows_catches_them_whatever_it_is_called() {
    let desk = Desk::new();
    let rows = std::fs::read_to_string(SAMPLE).unwrap().replacen(
        "topic,text,gold",
        "gold,text,opinion",
        1,
    );
    desk.write("reviews.csv", rows.replace(",app,", ",other,").replace(",product,", ",other,"));
    desk.ok("score reviews.csv --classes film,Other,hotel,restaurant -o called.jsonl");
    let result = desk.json("evaluate called.jsonl --gold gold");
    assert!(number(&result["by_class"]["Other"]["f1"]) > 0.6, "{result}");

    // Were it matched by its name, this one would take the restaurants' rows.
    desk.ok("score reviews.csv --classes film,food,hotel,restaurant --other food -o named.jsonl");
    assert_close(
        &desk.numbers("named.jsonl", "task_p_food"),
        &desk.numbers("called.jsonl", "task_p_Other"),
    );
    desk.ok("predict reviews.csv --model named.jsonl -o again.jsonl");
    assert_eq!(desk.read("again.jsonl"), desk.read("named.jsonl"));

    let lone =
        desk.json("score reviews.csv --classes film --other rest --recipe teacher -o lone.csv");
    assert_eq!(lone["classes"], json!(["film", "rest"]));
    desk.refuses("score reviews.csv --other rest", &["--other is for classes of your own"]);
    desk.refuses("score reviews.csv --classes film,other --other rest", &["`rest` and `other`"]);
    desk.refuses(
        "score reviews.csv --classes low,high --kind ordered --other rest",
        &["single-label"],
    );
}

#[test]
fn class_names_get_an_entailment_model_unless_a_question_is_set() {
    let desk = Desk::new();
    desk.write("reviews.csv", std::fs::read(SAMPLE).unwrap());
    let line = "score reviews.csv --classes app,film,hotel,product,restaurant -o out.csv";
    let summary = desk.json(line);
    assert!(summary["adviser"]["model"].to_string().contains("deberta"), "{summary}");
    let accuracy = number(&desk.json("evaluate out.csv --gold topic")["accuracy"]);
    assert!(accuracy > 0.7 && summary["accuracy_range"].is_array(), "{accuracy}: {summary}");

    desk.write("reviews.csv", reviews(0..4));
    let asked = desk.json(&format!("{line} --set adviser.question={{classes}}?"));
    assert_eq!(asked["adviser"]["model"], "google/flan-t5-base");
}

#[test]
fn the_better_model_reads_a_tiny_corpus_and_one_of_one_class() {
    let desk = Desk::new();
    let praise = reviews(0..100)
        .lines()
        .filter(|line| !line.ends_with("negative"))
        .collect::<Vec<_>>()
        .join("\n");
    for (rows, count) in [(reviews(0..3), 3), (praise, 50)] {
        desk.write("rows.csv", rows);
        for flags in ["--recipe advised", "--classes complaint,praise"] {
            let summary = desk.json(&format!("score rows.csv {flags} -o out.csv"));
            assert_eq!(summary["adviser"]["read"], count, "{flags}: {summary}");
            assert!(number(&summary["adviser"]["weight"]) > 0.0, "{flags}: {summary}");
        }
    }
}
