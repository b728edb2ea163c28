//! Each family of checkpoints as a backbone, and the models that need only the classes' names.

use serde_json::{Value, json};

use crate::desk::{Desk, assert_close, number, reviews};

fn desk_with(families: &[&str]) -> Desk {
    let desk = Desk::new();
    desk.write("reviews.csv", reviews(0..40));
    families.iter().for_each(|name| desk.family(name));
    desk
}

#[test]
fn each_family_is_trained_and_saved_whole() {
    for family in
        ["albert", "bart", "deberta-v2", "deberta-v3", "electra", "modernbert", "mpnet", "qwen2"]
    {
        let desk = desk_with(&[family]);
        desk.ok(&format!("train reviews.csv --label gold --backbone {family} --save m"));
        std::fs::remove_dir_all(desk.path(family)).unwrap();
        desk.ok("predict reviews.csv --model m --prefix t -o out.jsonl");
        let chances = desk.numbers("out.jsonl", "t_p_positive");
        assert!(chances.iter().any(|chance| *chance != chances[0]), "{family}");
    }
}

#[test]
fn a_model_that_is_asked_teaches_and_its_run_gives_the_same_again() {
    for family in ["deberta-v3", "llama", "qwen3-reranker"] {
        let desk = desk_with(&[family]);
        desk.ok(&format!(
            "score reviews.csv --teacher {family} --classes film,food,room --recipe teacher --prefix t -o out.jsonl"
        ));
        std::fs::remove_dir_all(desk.path(family)).unwrap();
        desk.ok("predict reviews.csv --model out.jsonl.run --prefix t -o again.jsonl");
        let [then, now] = ["out.jsonl", "again.jsonl"].map(|it| desk.numbers(it, "t_p_food"));
        assert_close(&then, &now);
        assert!(now.iter().any(|chance| *chance != now[0]), "{family}");
    }
}

#[test]
fn each_of_several_classes_has_the_chance_that_its_statement_holds() {
    let desk = desk_with(&["deberta-v3"]);
    desk.write("one.csv", "text,claim\nthe food was good,about food\n");
    let flags = "--text text --model deberta-v3 --prefix t --set calibrated=false";
    desk.ok(&format!("predict one.csv {flags} --pair claim -o pair.jsonl"));
    let mut asking = desk.command(&format!(
        "predict one.csv {flags} --classes film,food --kind several -o classes.jsonl --set"
    ));
    crate::desk::succeed(asking.arg("hypothesis=about {}"));
    let judged = &desk.rows("pair.jsonl")[0];
    let [holds, fails] = ["t_p_entailment", "t_p_contradiction"].map(|it| number(&judged[it]));
    assert_close(&desk.numbers("classes.jsonl", "t_p_food"), &[holds / (holds + fails)]);
}

#[test]
fn classes_that_are_off_the_shortlist_come_last() {
    let desk = desk_with(&["deberta-v3", "bert"]);
    let classes = ["film", "food", "music", "plot", "room"];
    desk.ok(&format!(
        "predict reviews.csv --model deberta-v3 --classes {} --set shortlist=2 \
         --set shortlist_encoder=bert --prefix t -o out.jsonl",
        classes.join(",")
    ));
    for row in desk.rows("out.jsonl") {
        let mut chances = classes.map(|class| number(&row[format!("t_p_{class}")]));
        chances.sort_by(f64::total_cmp);
        assert!(chances[0] == chances[2] && chances[2] < chances[3], "{row}");
    }
}

#[test]
fn a_teacher_loses_some_of_its_liking_for_a_name() {
    let desk = desk_with(&["llama"]);
    desk.write("rows.csv", reviews(0..400));
    let line = "score rows.csv --classes film,food --recipe teacher --teacher llama -o out.jsonl";
    let mean_odds = |flags: &str| {
        desk.ok(&format!("{line} {flags}"));
        let chances = desk.numbers("out.jsonl", "task_p_food");
        chances.iter().map(|p| (p / (1.0 - p)).ln()).sum::<f64>().abs()
    };
    let (raw, corrected) = (mean_odds("--set calibrated=false"), mean_odds(""));
    assert!(corrected < 0.9 * raw, "{raw} {corrected}");
    desk.ok("predict rows.csv --model out.jsonl -o again.jsonl");
    assert_eq!(desk.read("again.jsonl"), desk.read("out.jsonl"));
}

#[test]
fn a_budget_counts_a_row_once_for_each_class_that_is_judged() {
    let desk = desk_with(&["deberta-v3", "bert"]);
    desk.write("rows.csv", reviews(0..400));
    let read = |classes: &str| {
        let summary = desk.json(&format!(
            "score rows.csv --classes {classes} --recipe advised --set encoder=bert \
             --set adviser.model=deberta-v3 --set adviser.max_tokens=8000 -o out.csv"
        ));
        number(&summary["adviser"]["read"])
    };
    let ratio = read("film,food") / read("film,food,music,plot,room,story");
    assert!((2.5..3.5).contains(&ratio), "{ratio}");
}

#[test]
fn what_is_not_supported_is_named_before_the_weights_are_needed() {
    let cases: [(&str, &str, Value, &[&str]); 6] = [
        ("config", "model_type", json!("mamba"), &["mamba", "modernbert", "qwen3"]),
        ("config", "architectures", json!(["MPNetForQuestionAnswering"]), &["whole texts"]),
        ("config", "hidden_act", json!("mish"), &["mish", "gelu"]),
        ("config", "quantization_config", json!({"bits": 4}), &["quantization_config"]),
        ("config", "auto_map", json!({"AutoModel": "own.Model"}), &["own.Model"]),
        ("tokenizer_config", "tokenizer_class", json!("PhobertTokenizer"), &["PhobertTokenizer"]),
    ];
    for (file, key, value, words) in cases {
        let (desk, file) = (desk_with(&["mpnet"]), format!("mpnet/{file}.json"));
        let mut settings: Value = serde_json::from_str(&desk.read(&file)).unwrap();
        settings[key] = value;
        desk.write(&file, settings.to_string());
        std::fs::remove_file(desk.path("mpnet/model.safetensors")).unwrap();
        desk.refuses("predict reviews.csv --model mpnet", words);
    }
}
