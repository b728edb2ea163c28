//! Recipes of several rounds: `full` and `cascade`.

use crate::desk::{Desk, assert_close, reviews};

fn assert_predict_agrees(desk: &Desk) {
    desk.ok("predict reviews.csv --model out.jsonl.run -o again.jsonl");
    assert_close(
        &desk.numbers("again.jsonl", "sentiment_p_positive"),
        &desk.numbers("out.jsonl", "sentiment_p_positive"),
    );
}

#[test]
fn full_trains_three_students_and_keeps_to_its_budget_of_tokens() {
    let desk = Desk::new();
    desk.checkpoint("tiny", None);
    desk.write("reviews.csv", reviews(0..600));
    desk.write("reference.csv", reviews(1000..1400));
    desk.ok(&format!(
        "train reference.csv --label gold --task sentiment --backbone tiny --save teacher {} --set epochs=10",
        crate::desk::TINY_TRAINING
    ));
    let summary = desk.json(
        "score reviews.csv --teacher teacher --recipe full --backbone tiny --set adviser.weight=0 --set encoder=tiny --set earlier.0.student.c=100 \
         --set student.frozen_layers=0 --set student.learning_rate=0.003 --set student.epochs=8 --set select.max_tokens=4000 -o out.jsonl",
    );
    let students = summary["students"].as_array().unwrap();
    assert_eq!(
        students.iter().map(|student| student["backbone"].as_str().unwrap()).collect::<Vec<_>>(),
        ["tiny", "linear", "tiny"]
    );
    let share = 4000.0 / summary["tokens"].as_f64().unwrap();
    assert!(
        share < 0.8 && (students[2]["examples"].as_f64().unwrap() / 600.0 - share).abs() < 0.08,
        "{summary}"
    );
    assert!(
        students[2]["weight"].as_f64() > Some(0.0) && desk.accuracy("out.jsonl") > 0.95,
        "{summary}"
    );
    assert_predict_agrees(&desk);
    assert_eq!(
        desk.ok("score reviews.csv --recipe out.jsonl.run/recipe.toml -o repeat.jsonl").out,
        ""
    );
    assert_eq!(desk.read("repeat.jsonl"), desk.read("out.jsonl"));
}

#[test]
fn a_cascade_spares_the_teacher_most_rows() {
    let desk = Desk::with_teacher();
    desk.write("reviews.csv", reviews(0..20_000));
    let summary = desk.json("score reviews.csv --teacher teacher --recipe cascade -o out.jsonl");
    let read = summary["read_by_teacher"].as_u64().unwrap();
    assert!((4500..6500).contains(&read), "a tenth, and a fifth of the rest: {read}");
    assert!(desk.accuracy("out.jsonl") > 0.99);
    assert_predict_agrees(&desk);
}

#[test]
fn a_cascade_with_no_sound_student_has_the_teacher_read_everything() {
    let desk = Desk::with_teacher();
    desk.write("reviews.csv", reviews(0..5000));
    desk.write("blind.toml", "select = { rule = 'all', max_share = 0.1 }\nstudent = { backbone = 'linear', max_features = 1 }\nblend.unsure = 0.2\n");
    let said = desk.ok("score reviews.csv --teacher teacher --recipe blind.toml");
    assert!(said.err.contains("The teacher read 5000 rows"), "{}", said.err);
    assert_eq!(said.out, desk.ok("score reviews.csv --teacher teacher --recipe teacher").out);
}
