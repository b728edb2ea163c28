//! `--augment` and `--backbone` with no `--recipe`.

use crate::desk::{Desk, SAMPLE, assert_close};

#[test]
fn either_flag_adds_a_student_whose_changes_are_counted() {
    let desk = Desk::with_teacher();
    desk.write("real.csv", std::fs::read(SAMPLE).unwrap());
    desk.checkpoint("tiny", None);
    let score = "score real.csv --teacher teacher";
    let plain =
        desk.json(&format!("{score} -o plain.jsonl"))["students"].as_array().unwrap().clone();
    for (flags, backbone, has_copies) in [
        ("--backbone style", "style", false),
        ("--backbone tiny --augment swap", "tiny", true),
        ("--augment delete --set student.backbone=linear", "linear", true),
    ] {
        let line = format!(
            "{score} {flags} --set blend.evidence=false --set blend.weight=0.5 -o out.jsonl"
        );
        let summary = desk.json(&line);
        let (added, earlier) = summary["students"].as_array().unwrap().split_last().unwrap();
        assert_eq!((earlier, &added["backbone"]), (&plain[..], &backbone.into()), "{flags}");
        assert_eq!(added["copies"].as_u64() > Some(0), has_copies, "{flags}");

        let pairs = desk.rows("plain.jsonl").into_iter().zip(desk.rows("out.jsonl"));
        let changed =
            pairs.filter(|(old, new)| old["sentiment_label"] != new["sentiment_label"]).count();
        assert_eq!(added["changed"], changed, "{flags}");
        let said = desk.ok(&line).err;
        assert!(
            said.contains("a student is added")
                && said.contains(&format!("changed {changed} label")),
            "{said}"
        );

        desk.ok("score real.csv --recipe out.jsonl.run/recipe.toml -o again.jsonl");
        assert_close(
            &desk.numbers("again.jsonl", "sentiment_score"),
            &desk.numbers("out.jsonl", "sentiment_score"),
        );
    }
}

#[test]
fn a_flag_that_a_step_uses_already_adds_nothing() {
    let desk = Desk::with_teacher();
    for flags in [
        "--reference reference.csv --label gold --backbone linear",
        "--teacher teacher --augment swap --set select.rule=per-class",
    ] {
        let said = desk.ok(&format!("score reviews.csv {flags}")).err;
        assert!(!said.contains("a student is added"), "{said}");
    }
    desk.refuses(
        "score reviews.csv --teacher teacher --backbone linear --set student.backbone=style",
        &["give one"],
    );
}

#[test]
fn a_several_of_n_task_gets_one_too() {
    let desk = Desk::new();
    let row = |id: usize| {
        let topics =
            [(2, "food"), (3, "room")].into_iter().filter(|topic| id.is_multiple_of(topic.0));
        let topics: Vec<&str> = topics.map(|topic| topic.1).collect();
        let text = format!("on visit {id} we talked of the weather {}", topics.join(" "));
        serde_json::json!({ "text": text, "gold": topics }).to_string() + "\n"
    };
    desk.write("old.jsonl", String::from_iter((1000..1300).map(row)));
    desk.write("new.jsonl", String::from_iter((0..300).map(row)));
    desk.ok("train old.jsonl --label gold --backbone linear --save model");
    for (flags, copies) in
        [("--backbone encoder", 0), ("--augment swap --set student.backbone=linear", 300)]
    {
        let summary = desk.json(&format!("score new.jsonl --teacher model {flags} -o out.jsonl"));
        let added = &summary["students"][1];
        assert_eq!(
            (&added["labelled"], &added["copies"]),
            (&300.into(), &copies.into()),
            "{summary}"
        );
        assert!(
            added["weight"].as_f64() > Some(0.0) && desk.accuracy("out.jsonl") == 1.0,
            "{summary}"
        );
    }
}
