//! Sparing the teacher: rounds within a budget, a first window, and `distil`.

use std::fmt::Write;

use serde_json::Value;

use crate::desk::{Desk, SAMPLE, number, reviews};

/// A teacher that knows 400 verdicts, and 4,000 rows of which nine in ten have one of the first two.
fn with_rare_words() -> Desk {
    let file = |rows: usize, verdict: &dyn Fn(usize) -> usize| {
        let mut csv = "text,gold\n".to_owned();
        for row in 0..rows {
            let gold = ["negative", "positive"][verdict(row) % 2];
            let word = [verdict(row) / 26, verdict(row) % 26].map(|it| char::from(97 + it as u8));
            writeln!(csv, "order {row} was un{}{}ish,{gold}", word[0], word[1]).unwrap();
        }
        csv
    };
    let desk = Desk::new();
    desk.write("reference.csv", file(4000, &|row| row % 400));
    desk.write(
        "corpus.csv",
        file(4000, &|row| if row % 10 == 0 { row / 10 % 200 } else { row % 2 }),
    );
    desk.ok("train reference.csv --label gold --task sentiment --backbone linear --set features=[words] --save teacher");
    desk
}

fn members(desk: &Desk, output: &str) -> Vec<Value> {
    let config: Value =
        serde_json::from_str(&desk.read(&format!("{output}.run/model/scorer.json"))).unwrap();
    config["members"].as_array().unwrap().clone()
}

#[test]
fn rounds_spend_a_budget_on_the_rows_that_the_student_does_not_know() {
    let desk = with_rare_words();
    desk.write(
        "rounds.toml",
        "teacher = { max_tokens = 4000, rounds = 3 }\nselect = { rule = 'all', soft = true, held_back = 0.3 }\n\
         student = { backbone = 'linear', features = ['words'], min_rows = 1, c = 100.0 }\nblend = { weight = 0.2, evidence = false }\n",
    );
    let line = "score corpus.csv --teacher teacher --recipe rounds.toml";
    let summary = desk.json(&format!("{line} -o out.csv"));
    let read = number(&summary["read_by_teacher"]);
    assert!((500.0..1100.0).contains(&read), "{summary}");
    // Random rows would leave most of the 400 rare ones to a guess.
    assert!(desk.accuracy("out.csv") > 0.99);
    let student = &summary["students"][0];
    assert!(number(&student["examples"]) > 350.0, "it learns from the chosen rows: {student}");
    assert_eq!(desk.ok("predict corpus.csv --model out.csv").out, desk.read("out.csv"));

    let first = desk.read("out.csv");
    let again = desk.ok(&format!("{line} -o out.csv"));
    assert!(again.err.contains("round 1 of 3: kept from an earlier run"), "{}", again.err);
    desk.ok("score corpus.csv --recipe out.csv.run/recipe.toml --threads 1 -o same.csv");
    assert!(first == desk.read("out.csv") && first == desk.read("same.csv"));
}

#[test]
fn long_texts_are_read_by_their_ends_unless_those_do_not_tell() {
    let desk = Desk::with_teacher();
    let filler = "we came by train and stayed two nights ".repeat(8);
    // The verdict of every so-manieth row is in the middle, and that of the others at the end.
    let corpus = |period: usize| {
        let mut csv = "id,text,gold\n".to_owned();
        for (row, line) in reviews(0..300).lines().skip(1).enumerate() {
            let [id, text, gold] = Vec::from_iter(line.split(','))[..] else { panic!("{line}") };
            let (middle, end) = if row % period == 0 { (text, "") } else { ("", text) };
            writeln!(csv, "{id},{filler}{middle} {filler}{end},{gold}").unwrap();
        }
        desk.write("long.csv", csv);
    };
    let line = "score long.csv --teacher teacher --recipe teacher --set teacher.first_window=20 -o out.csv";
    corpus(5);
    let summary = desk.json(line);
    assert!((200.0..=250.0).contains(&number(&summary["cut"])), "{summary}");
    assert!(desk.accuracy("out.csv") > 0.97);
    assert!(number(&members(&desk, "out.csv")[0]["first_window"]["lead"]) > 0.0);
    assert_eq!(desk.ok("predict long.csv --model out.csv").out, desk.read("out.csv"));

    corpus(1);
    assert_eq!(desk.json(line)["cut"], 0);
    assert!(members(&desk, "out.csv")[0]["first_window"].is_null());
}

#[test]
fn only_a_large_corpus_of_long_texts_takes_the_round_for_those() {
    let desk = Desk::with_teacher();
    desk.write(
        "either.toml",
        "teacher.max_tokens = 900_000\n[[earlier]]\nstudent.backbone = 'linear'\n[long_texts]\nmax_tokens = 40_000\nrounds = 1\n\
         round = { select.rule = 'all', student.backbone = 'linear', blend.evidence = false }\n",
    );
    let long =
        |rows| reviews(0..rows).replace(",the ", &format!(",{}the ", "and so on ".repeat(70)));
    for (corpus, budget) in [(long(400), 40_000), (long(100), 900_000), (reviews(0..9000), 900_000)]
    {
        desk.write("corpus.csv", corpus);
        desk.ok("score corpus.csv --teacher teacher --recipe either.toml -o out.csv");
        let recipe = desk.read("out.csv.run/recipe.toml");
        assert!(recipe.contains(&format!("max_tokens = {budget}\n")), "{recipe}");
    }
}

#[test]
fn a_distilled_student_is_left_alone_and_claims_no_more_than_it_shows_on_new_rows() {
    let desk = with_rare_words();
    let line = "score corpus.csv --teacher teacher --recipe distil --set student.features=[words] --set select.max_rows=1000";
    let summary = desk.json(&format!("{line} -o out.csv"));
    let student = &summary["students"][0];
    let (check, accuracy) = (&student["held_back"], desk.accuracy("out.csv"));
    assert_eq!((members(&desk, "out.csv").len(), &student["read"]), (1, &4000.into()));
    assert!((70.0..130.0).contains(&number(&check["rows"])), "{check}");
    assert!(number(&check["rows_per_second"]) > 0.0);
    // The teacher is always right, and the student has met few of the rare words.
    assert!((0.9..0.99).contains(&accuracy), "{accuracy}");
    let [low, high] = [0, 1].map(|end| number(&check["agreement_range"][end]));
    assert!((low..high).contains(&accuracy), "{check}");
    for estimate in ["estimated_accuracy", "mean_confidence"] {
        assert!((number(&summary[estimate]) - accuracy).abs() < 0.04, "{summary}");
    }
    assert_eq!(desk.ok("predict corpus.csv --model out.csv").out, desk.read("out.csv"));
}

#[test]
fn with_too_few_texts_to_distil_the_teacher_reads_every_row() {
    let desk = Desk::with_teacher();
    desk.write("same.csv", reviews(0..10) + &"0,the film was good,positive\n".repeat(3000));
    let summary = desk.json(
        "score same.csv --teacher teacher --recipe distil --set select.max_rows=500 -o out.csv",
    );
    assert!(summary["warnings"][0].as_str().unwrap().contains("too few rows"), "{summary}");
    assert_eq!(desk.ok("predict same.csv --model teacher").out, desk.read("out.csv"));
}

#[test]
fn distil_takes_the_best_teacher_and_warns_of_a_student_that_cannot_follow_it() {
    let desk = Desk::new();
    desk.write("reviews.csv", std::fs::read(SAMPLE).unwrap());
    let said = desk.ok("score reviews.csv --recipe distil -o out.csv").err;
    assert!(said.contains("held-out rows (95% interval") && said.contains("on only"), "{said}");
    assert!(desk.read("out.csv.run/recipe.toml").contains("model = \"google/flan-t5-base\""));
    assert_eq!(members(&desk, "out.csv")[0]["backbone"], "linear");
}

#[test]
fn a_student_that_answers_for_its_teacher_keeps_the_budget_and_an_honest_range() {
    let desk = with_rare_words();
    // No word is frequent, so that the student knows few, and is often wrong.
    desk.write("corpus.csv", desk.read("reference.csv").replace("order", "ticket"));
    let round = "teacher.max_tokens = 2000\nselect = { rule = 'all', held_back = 0.3 }\nstudent = { backbone = 'linear', features = ['words'] }\n";
    desk.write("alone.toml", round);
    desk.write("blended.toml", format!("{round}blend = {{}}\n"));
    let distil = "distil --set student.features=[words] --set select.max_rows=600";
    for recipe in ["alone.toml", "blended.toml", distil] {
        let mut held = 0;
        for seed in 0..4 {
            let line =
                format!("score corpus.csv --teacher teacher --seed {seed} --recipe {recipe}");
            let (summary, accuracy) =
                (desk.json(&format!("{line} -o out.csv")), desk.accuracy("out.csv"));
            assert!(recipe == distil || number(&summary["read_by_teacher"]) < 600.0, "{summary}");
            let [low, high] = [0, 1].map(|end| number(&summary["accuracy_range"][end]));
            assert!(accuracy < 0.85 && high < 0.97, "{recipe}: {accuracy}, {summary}");
            held += usize::from((low..high).contains(&accuracy));
        }
        assert!(held >= 3, "{recipe}: the range held {held} times");
    }
}

#[test]
fn a_frequent_text_is_learned_though_some_of_its_rows_are_held_back() {
    let desk = with_rare_words();
    let reference = desk.read("reference.csv");
    let frequent = Vec::from_iter(reference.lines().skip(301).take(20)).join("\n") + "\n";
    desk.write("corpus.csv", desk.read("corpus.csv") + &frequent.repeat(100));
    desk.write("frequent.csv", format!("text,gold\n{frequent}"));
    desk.ok("score corpus.csv --teacher teacher --recipe distil -o out.csv");
    desk.ok("predict frequent.csv --model out.csv -o new.csv");
    assert_eq!(desk.accuracy("new.csv"), 1.0);

    desk.write("tiny.toml", "teacher.max_tokens = 1\nselect = { rule = 'all', min_rows = 2, held_back = 0.5 }\nstudent.backbone = 'linear'\n");
    for seed in 0..4 {
        desk.ok(&format!(
            "score corpus.csv --teacher teacher --recipe tiny.toml --seed {seed} -o out.csv"
        ));
    }
    desk.refuses(
        "score corpus.csv --recipe distil --set long_texts.rounds=2",
        &["only in a recipe"],
    );
}
