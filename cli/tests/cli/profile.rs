//! `profile`. Loading Harper takes a while, so each test asks much of one run.

use serde_json::{Value, json};

use crate::desk::{Desk, assert_close};

const MIXED: &str = "id,text,gold
007,She could of recieved the DVD.<br /><br />It was a GREAT colour &amp; size!,Good
8,No me gusta el servicio de esta tienda,bad
9,  ,
10,the <script> cold soup came late,bad
11,the <script> cold soup came late,good
12,\"@ann The <script> cold soup came late again, http://t.co/x\",bad
";

#[test]
fn a_mixed_corpus_is_described_as_a_whole_and_row_by_row() {
    let desk = Desk::new();
    desk.write("mixed.csv", MIXED);
    let found = desk.json("profile mixed.csv --label gold -o rows.jsonl --prefix p");
    assert_eq!([&found["rows"], &found["blank"], &found["english"]], [6, 1, 4]);
    assert_eq!(found["languages"][1], json!({"name": "Spanish", "count": 1}));
    assert_eq!(found["labels"]["classes"], json!({"Good": 2, "bad": 3}));
    assert_eq!([&found["duplicates"]["exact"], &found["duplicates"]["near"]], [1, 1]);
    assert_eq!(found["top_misspelt"], json!([{"name": "recieved", "count": 1}]));
    assert_eq!(found["phrases"][0]["all"][0], json!({"name": "the", "count": 4}));
    assert_eq!(
        found["phrases"][2]["without_stop_words"][0],
        json!({"name": "cold soup came", "count": 3})
    );
    assert_eq!([&found["ungrammatical"], &found["grammar"]["margin"]], [&json!(0.2), &Value::Null]);

    let rows = desk.rows("rows.jsonl");
    assert_eq!(rows[0]["id"], "007");
    assert!(rows[0]["text"].as_str().unwrap().contains("<br /><br />It was a GREAT colour &amp;"));
    let names = ["words", "misspelt", "abbreviations", "upper_case", "ungrammatical"];
    let first = names.map(|name| rows[0][format!("p_{name}")].as_f64().unwrap());
    assert_close(&first, &[12.0, 1.0 / 12.0, 1.0 / 12.0, 2.0 / 12.0, 0.5]);
    assert!(rows[1]["p_misspelt"].is_null() && rows[1]["p_flesch"].is_null());
    assert_eq!([&rows[1]["p_words"], &rows[2]["p_words"]], [&json!(8), &Value::Null]);
    assert_eq!([&rows[4]["p_duplicate_of"], &rows[5]["p_near_duplicate_of"]], [4, 4]);

    let page = desk.read("rows.jsonl.html");
    assert!(page.contains("cold soup") && page.contains("<svg") && !page.contains("<script"));
}

#[test]
fn a_model_and_a_reference_tell_familiar_rows_from_strange_ones() {
    let desk = Desk::with_teacher();
    let flags = "--model teacher --reference reference.csv --grammar 0";
    let familiar = desk.json(&format!("profile reviews.csv {flags} -o rows.jsonl"));
    desk.ok("predict reviews.csv --model teacher -o scored.jsonl");
    assert_close(
        &desk.numbers("rows.jsonl", "profile_confidence"),
        &desk.numbers("scored.jsonl", "sentiment_confidence"),
    );
    assert_eq!(familiar["model"]["balance"]["classes"], json!({"negative": 150, "positive": 150}));
    assert!(familiar["model"]["fit"].as_f64() > Some(0.9) && familiar["model"]["unknown"] == 0.0);
    assert!(familiar["similarity"].as_f64() > Some(0.95) && familiar["ungrammatical"].is_null());

    // One of the rows is over a mebibyte long, in a single sentence.
    desk.write("strange.txt", format!("quarterly profit fell\n{}\n", "net sales ".repeat(200_000)));
    let strange = desk.json(&format!("profile strange.txt {flags} --header no"));
    let model = &strange["model"];
    assert_eq!([&model["fit"], &strange["similarity"], &strange["cut"]], [0.0, 0.0, 1.0]);
    assert!(model["unknown"].as_f64() > Some(0.99));
}

#[test]
fn the_threads_change_nothing_and_grammar_is_sampled() {
    let desk = Desk::new();
    desk.write("reviews.csv", crate::desk::reviews(0..1500));
    let run =
        |threads| desk.ok(&format!("profile reviews.csv --grammar 20 -o - --threads {threads}"));
    let (one, three) = (run(1), run(3));
    assert!(one.out == three.out && one.out.lines().count() == 1501);
    let checked = one.out.lines().skip(1).filter(|row| row.split(',').nth(11) != Some("")).count();
    assert!((10..35).contains(&checked), "{checked}");
    assert!(one.err.contains(&format!("of {checked} sentences in {checked} rows")), "{}", one.err);
}

#[test]
fn what_would_be_lost_or_ignored_is_refused() {
    let desk = Desk::new();
    desk.write("a.csv", "text,profile_words\nfine film,1\n");
    desk.write("b.csv", "text\ndull film\n");
    desk.refuses("profile a.csv -o out.csv", &["profile_words", "--prefix"]);
    desk.refuses("profile b.csv --reference a.csv -o a.csv", &["a.csv", "input"]);
    desk.refuses("profile b.csv --report b.csv", &["b.csv"]);
    desk.refuses("profile b.csv -o - --json", &["standard output"]);
    desk.refuses("profile b.csv --task sentiment", &["--model"]);
}
