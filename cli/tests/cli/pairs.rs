//! Rows of two texts.

use crate::desk::{Desk, TINY_TRAINING, assert_close, reviews};

/// The same opening in every row, and the review that decides the class as the second text.
fn desk() -> Desk {
    let desk = Desk::new();
    for (name, ids) in [("rows.csv", 0..100), ("labelled.csv", 1000..1400)] {
        let table = reviews(ids).replace('\n', ",the story\n");
        desk.write(name, table.replacen("text,gold,the story", "reply,gold,text", 1));
    }
    desk.checkpoint("tiny", None);
    desk
}

#[test]
fn every_backbone_learns_from_the_second_text() {
    for backbone in [format!("tiny {TINY_TRAINING}"), "linear".to_owned()] {
        let (desk, columns) = (desk(), "--text text --pair reply");
        desk.ok(&format!(
            "train labelled.csv {columns} --label gold --backbone {backbone} --save m"
        ));
        desk.ok(&format!("predict rows.csv {columns} --model m --prefix t -o out.jsonl"));
        assert!(desk.accuracy("out.jsonl") > 0.95, "{backbone}");
        desk.ok(&format!(
            "score rows.csv {columns} --teacher m --recipe teacher --prefix t -o scored.jsonl"
        ));
        let [predicted, scored] =
            ["out.jsonl", "scored.jsonl"].map(|it| desk.numbers(it, "t_p_positive"));
        assert_close(&predicted, &scored);
    }
}

#[test]
fn a_model_is_not_given_more_or_fewer_texts_than_it_learned_from() {
    let desk = desk();
    let train = "train labelled.csv --label gold --backbone linear";
    desk.ok(&format!("{train} --text text --pair reply --save two"));
    desk.ok(&format!("{train} --text reply --save one"));
    desk.family("deberta-v3");
    for model in ["two", "deberta-v3"] {
        desk.refuses(&format!("predict rows.csv --text text --model {model}"), &["--pair"]);
    }
    desk.refuses("predict rows.csv --text text --pair reply --model one", &["single texts"]);
    desk.refuses("predict rows.csv --text text --pair replies --model two", &["replies", "reply"]);
}

#[test]
fn an_entailment_model_is_not_asked_about_other_classes_of_a_pair() {
    let desk = desk();
    desk.family("deberta-v3");
    for command in ["predict rows.csv --model", "score rows.csv --recipe teacher --teacher"] {
        desk.refuses(
            &format!(
                "{command} deberta-v3 --text text --pair reply --classes entailment,contradiction"
            ),
            &["its own classes"],
        );
    }
}

#[test]
fn a_classifier_of_single_texts_may_have_any_name() {
    let desk = desk();
    for name in ["reranker-topics", "after-entailment"] {
        desk.checkpoint(name, Some(&["film", "food"]));
        desk.ok(&format!("predict rows.csv --text reply --model {name} --prefix t -o out.jsonl"));
        assert_eq!(desk.numbers("out.jsonl", "t_p_film").len(), 100);
    }
}

#[test]
fn pairs_that_share_their_first_text_are_measured_scored_and_shown_by_both() {
    let desk = desk();
    for name in ["rows.csv", "labelled.csv"] {
        desk.write(name, desk.read(name).replace(",the story\n", ",2024\n"));
    }
    let columns = "--text text --pair reply";
    let trained =
        desk.json(&format!("train labelled.csv {columns} --label gold --backbone linear --save m"));
    assert!(trained["cross_validation"]["accuracy"].as_f64() > Some(0.95), "{trained}");
    let scored =
        desk.json(&format!("score rows.csv {columns} --teacher m --recipe teacher -o out.csv"));
    assert_eq!(scored["junk"], 0);
    assert!(desk.read("out.csv.run/report.html").matches("2024 | the ").count() > 3);
}

/// Every two of some notes. Each has function words drawn at random, and those that `habit` gives it.
fn note_pairs(notes: std::ops::Range<u64>, habit: fn(u64) -> &'static str) -> String {
    const WORDS: [&str; 12] =
        ["the", "of", "to", "in", "it", "that", "as", "by", "for", "or", "at", "on"];
    let note = |id: u64| {
        let word = |at| WORDS[textassay::random::derive(id, "word", &[at]) as usize % WORDS.len()];
        format!("{} {}", Vec::from_iter((0..30).map(word)).join(" "), habit(id))
    };
    let pairs = notes.clone().flat_map(|a| (notes.start..a).map(move |b| (a, b)));
    let same = |a: u64, b: u64| if a % 2 == b % 2 { "yes" } else { "no" };
    let line = |(a, b)| format!("{},{},{}\n", note(a), note(b), same(a, b));
    std::iter::once("text,other,gold\n".to_owned()).chain(pairs.map(line)).collect()
}

const VERIFY: &str = "train pairs.csv --pair other --label gold --backbone style --save m";

#[test]
fn style_tells_whether_two_new_texts_have_one_author() {
    let desk = Desk::new();
    let habit = |id| ["upon which; whilst thus;", "with me! from you!"][id as usize % 2];
    desk.write("pairs.csv", note_pairs(0..20, habit));
    desk.write("new.csv", note_pairs(20..30, habit));
    let found = &desk.json(VERIFY)["cross_validation"];
    assert!(found["rows"] == 190 && found["accuracy"].as_f64() > Some(0.95), "{found}");
    desk.ok("predict new.csv --text text --pair other --model m -o out.jsonl");
    desk.ok("predict new.csv --text other --pair text --model m -o turned.jsonl");
    assert!(desk.accuracy("out.jsonl") > 0.95);
    assert_eq!(desk.numbers("out.jsonl", "task_p_yes"), desk.numbers("turned.jsonl", "task_p_yes"));
    desk.refuses("predict new.csv --text text --model m", &["--pair"]);
}

#[test]
fn remembering_the_texts_of_other_pairs_earns_no_accuracy() {
    let desk = Desk::new();
    // A pair's label says whether it has one of the first ten notes, which nothing in a new note tells.
    let table = note_pairs(0..30, |_| "");
    let firsts = (0..30).flat_map(|a| (0..a).map(|b| if b < 10 { "yes" } else { "no" }));
    let relabel =
        |(line, gold): (&str, _)| format!("{},{gold}\n", line.rsplit_once(',').unwrap().0);
    let rows: String = table.lines().skip(1).zip(firsts).map(relabel).collect();
    desk.write("pairs.csv", format!("text,other,gold\n{rows}"));
    let found = &desk.json(&VERIFY.replace("style", "linear"))["cross_validation"];
    assert!(found["rows"] == 435 && found["accuracy"].as_f64() < Some(0.75), "{found}");

    // The same holds of a number, and of held-out rows in place of folds.
    let numbers = desk.read("pairs.csv").replace(",yes\n", ",1.5\n").replace(",no\n", ",0.5\n");
    desk.write("pairs.csv", numbers);
    let train = VERIFY.replace("style", "linear");
    for method in ["--folds 5", "--set held_back=0.3"] {
        let fit = &desk.json(&format!("{train} --kind regression {method}"))["fit"];
        assert!(fit["mean_absolute_error"].as_f64() > Some(0.25), "{method}: {fit}");
    }
}
