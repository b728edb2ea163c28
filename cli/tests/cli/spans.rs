//! `train --span` and `extract`.

use serde_json::{Value, json};

use crate::desk::{Desk, number};

const TRAIN: &str = "train marked.jsonl --label gold --span start,end --save model --set epochs=12 \
    --set learning_rate=0.003 --set freeze_embeddings=false --backbone";
const OPINION: &str = "--opinion opinion_start,opinion_end";

/// A row for each of the two opinions in each of some made-up sentences.
fn marked() -> String {
    let things = ["food", "service", "room", "staff", "price", "film"];
    let verdicts = [("good", "up"), ("bad", "down"), ("great", "up"), ("rude", "down")];
    let mut rows = String::new();
    for id in 0..400 {
        let pick =
            |purpose, count: usize| textassay::random::derive(id, purpose, &[]) as usize % count;
        let (mut text, mut spans) =
            (["", "so ", "we like it : "][pick("start", 3)].to_owned(), Vec::new());
        for [thing, verdict, end] in [["a", "b", " but "], ["c", "d", " ."]] {
            let (thing, (word, gold)) = (things[pick(thing, 6)], verdicts[pick(verdict, 4)]);
            let (start, opinion) = (text.len() + 4, text.len() + thing.len() + 9);
            text += &format!("the {thing} was {word}{end}");
            spans.push(json!({"gold": gold, "start": start, "end": start + thing.len(),
                "opinion_start": opinion, "opinion_end": opinion + word.len()}));
        }
        for mut span in spans {
            span["text"] = json!(text);
            rows += &format!("{span}\n");
        }
    }
    rows
}

/// The characters of a row's text between two of its columns.
fn between(row: &Value, start: &str, end: &str) -> String {
    let [start, end] = [start, end].map(|column| number(&row[column]) as usize);
    row["text"].as_str().unwrap().chars().take(end).skip(start).collect()
}

fn desk() -> Desk {
    let desk = Desk::new();
    desk.checkpoint("tiny", None);
    desk.write("marked.jsonl", marked());
    desk
}

#[test]
fn opinions_are_learned_and_found_in_texts_of_any_length() {
    let desk = desk();
    let summary = desk.json(&format!("{TRAIN} tiny {OPINION} --set epochs=30"));
    assert_eq!((&summary["kind"], &summary["classes"]), (&json!("spans"), &json!(["down", "up"])));
    assert!(number(&summary["spans"][2]["f1"]) > 0.8, "{summary}");
    assert!(desk.read("model/report.html").contains("triplets"));

    let long = "The food was great but the staff was rude .<br />Ünïcödé 🦑 ! ".repeat(300);
    let texts = [&long, "", "we like it"].map(|text| format!("{}\n", json!({"text": text})));
    desk.write("new.jsonl", texts.concat());
    let summary = desk.json("extract new.jsonl --model model -o found.jsonl");
    let rows = desk.rows("found.jsonl");
    assert_eq!(number(&summary["spans"]) + number(&summary["without_spans"]), rows.len() as f64);
    let mut right = 0;
    for row in rows.iter().filter(|row| row["span_opinion"].is_string()) {
        assert_eq!(row["span_text"], between(row, "span_start", "span_end"));
        assert_eq!(row["span_opinion"], between(row, "span_opinion_start", "span_opinion_end"));
        let found = ["span_text", "span_opinion", "span_label"].map(|it| row[it].as_str().unwrap());
        right += usize::from([["food", "great", "up"], ["staff", "rude", "down"]].contains(&found));
    }
    assert_eq!(right, 600);
    assert!(rows.iter().any(|row| row["text"] == "" && row["span_text"].is_null()));
    let best = desk.json("filter found.jsonl --top 50% -o best.jsonl");
    assert_eq!((&best["column"], &best["rows"]), (&json!("span_confidence"), &summary["spans"]));

    desk.write("accent.txt", "the foode\u{301} was good but the staff\u{301} was bad .\n");
    desk.ok("extract accent.txt --model model -o accent.jsonl");
    assert!(desk.rows("accent.jsonl").iter().any(|row| row["span_text"] == "staff\u{301}"));

    desk.ok("extract new.jsonl --model model --threads 1 -o again.jsonl");
    assert_eq!(desk.read("again.jsonl"), desk.read("found.jsonl"));
}

#[test]
fn every_encoder_family_learns_spans_and_is_saved_as_a_token_classifier() {
    let desk = desk();
    // These tiny models spell most words out, so they are taught only the article before each thing.
    let article = |row: &Value| {
        let end = number(&row["start"]) as usize - 1;
        format!(
            "{}\n",
            json!({"text": row["text"], "gold": "article", "start": end - 3, "end": end})
        )
    };
    desk.write(
        "marked.jsonl",
        desk.rows("marked.jsonl")[..60].iter().map(article).collect::<String>(),
    );
    desk.write("new.txt", format!("{}\n", "crème <s> [SEP] the food, was\u{a0}good  ".repeat(60)));
    for family in
        ["bert", "roberta", "xlm-roberta", "albert", "electra", "mpnet", "deberta-v3", "modernbert"]
    {
        desk.family(family);
        desk.ok(&format!("{TRAIN} {family} --set epochs=40 --set learning_rate=0.02"));
        assert!(desk.read("model/teacher/config.json").contains("ForTokenClassification"));
        desk.ok("extract marked.jsonl --model model -o saved.jsonl");
        desk.ok("extract marked.jsonl --model model/teacher -o checkpoint.jsonl");
        assert_eq!(desk.read("saved.jsonl"), desk.read("checkpoint.jsonl"), "{family}");
        let is_right =
            |row: &&Value| row["span_start"] == row["start"] && row["span_end"] == row["end"];
        assert!(desk.rows("saved.jsonl").iter().filter(is_right).count() > 50, "{family}");

        desk.ok("extract new.txt --model model -o long.jsonl");
        for row in desk.rows("long.jsonl").iter().filter(|row| row["span_text"].is_string()) {
            assert_eq!(row["span_text"], between(row, "span_start", "span_end").trim(), "{family}");
        }
    }
}

#[test]
fn a_model_or_an_option_of_the_wrong_kind_is_refused() {
    let desk = desk();
    desk.ok(&format!("{TRAIN} tiny --set epochs=1"));
    for command in [
        "predict marked.jsonl --model",
        "score marked.jsonl --teacher",
        "profile marked.jsonl --model",
    ] {
        desk.refuses(&format!("{command} model"), &["extract"]);
        desk.refuses(&format!("{command} model/teacher"), &["extract"]);
    }
    desk.checkpoint("texts", Some(&["bad", "good"]));
    desk.refuses("extract marked.jsonl --model texts", &["predict", "--span"]);
    let plain = "train marked.jsonl --label gold --save other --span start,end";
    desk.refuses(&format!("{plain} --backbone linear"), &["transformer"]);
    desk.refuses("extract marked.jsonl --model model --text text --text gold", &["one column"]);
    desk.refuses(&format!("{TRAIN} tiny --folds 3"), &["--folds"]);
    desk.refuses(&format!("train marked.jsonl --label gold --save other {OPINION}"), &["--span"]);
    desk.refuses("train marked.jsonl --label gold --save other --span start", &["two columns"]);
    desk.write(
        "marked.jsonl",
        marked() + r#"{"text": "short", "gold": "up", "start": 2, "end": 9}"#,
    );
    desk.refuses(&format!("{TRAIN} tiny"), &["line 801", "5 characters"]);
}

#[test]
fn a_token_classifier_from_the_hub_gives_the_spans_of_transformers() {
    let desk = Desk::new();
    let text = "Zoë Wolfgang flew from São Paulo to Berlin for the United Nations.";
    desk.write(
        "texts.txt",
        format!("{text}\n{}\n", format!("{text} It rained all day. ").repeat(60)),
    );
    desk.ok("extract texts.txt --model dslim/bert-base-NER -o found.jsonl");
    let rows = desk.rows("found.jsonl");
    let found =
        rows.iter().map(|row| (between(row, "span_start", "span_end"), row["span_label"].clone()));
    let expected = [
        ("Zoë Wolfgang", "PER"),
        ("São Paulo", "LOC"),
        ("Berlin", "LOC"),
        ("United Nations", "ORG"),
    ];
    let expected = expected.map(|(words, label)| (words.to_owned(), json!(label)));
    let found = Vec::from_iter(found);
    assert_eq!(found[..4], expected);
    // The long text takes three windows. Its repeats mislead the model about all but the places.
    for place in &expected[1..3] {
        assert_eq!(found.iter().filter(|it| *it == place).count(), 61, "{found:?}");
    }
}
