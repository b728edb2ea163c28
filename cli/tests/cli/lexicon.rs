//! The `lexicon` backbone.

use crate::desk::{Desk, reviews};

const LIST: &str =
    "Word;Valence\r\ngood;1,5\r\ngreat;3\r\nlovely;2\r\nbad;-2\r\nawful;-3\r\ndull;-1\r\n";
const SCORE: &str = "score rows.csv --teacher lexicon --set teacher.file=list.csv";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("rows.csv", reviews(0..200));
    desk.write("list.csv", LIST);
    desk
}

#[test]
fn a_list_is_a_teacher_and_its_model_needs_no_other_file() {
    for recipe in ["teacher", "fast"] {
        let desk = desk();
        desk.ok(&format!("{SCORE} --recipe {recipe} -o scored.jsonl"));
        assert_eq!(desk.accuracy("scored.jsonl"), 1.0, "{recipe}");
        std::fs::remove_file(desk.path("list.csv")).unwrap();
        desk.ok("predict rows.csv --model scored.jsonl.run -o again.jsonl");
        assert_eq!(desk.read("again.jsonl"), desk.read("scored.jsonl"));
    }
}

#[test]
fn a_text_without_listed_words_is_neutral_and_an_edit_to_the_list_is_noticed() {
    let desk = desk();
    desk.write("rows.csv", "text\nIt was not good.\nIt came on Monday.\nIt was lovely.\n");
    let labels = || {
        desk.ok(&format!("{SCORE} --recipe teacher --task sentiment3 --prefix t -o out.jsonl"));
        Vec::from_iter(desk.rows("out.jsonl").iter().map(|row| row["t_label"].clone()))
    };
    assert_eq!(labels(), ["negative", "neutral", "positive"]);
    desk.write("list.csv", format!("{LIST}Monday;-3\r\n"));
    assert_eq!(labels(), ["negative", "negative", "positive"]);
}

#[test]
fn seed_words_grow_into_a_list_that_can_be_used_again() {
    let desk = desk();
    let rows = reviews(0..400).replace("good", "good and crisp").replace("bad", "bad and soggy");
    desk.write("rows.csv", rows);
    let grow = "score rows.csv --teacher lexicon --recipe teacher";
    desk.ok(&format!("{grow} -o grown.jsonl --threads 1"));
    desk.ok(&format!("{grow} -o second.jsonl --threads 3"));
    let list = "grown.jsonl.run/model/teacher/lexicon.tsv";
    let grown = desk.read(list);
    let valence = |word| grown.lines().find_map(|it| it.strip_prefix(word)?.parse::<f32>().ok());
    assert!(valence("crisp\t").unwrap() > 0.5 && valence("soggy\t").unwrap() < -0.5, "{grown}");
    desk.ok(&format!("{grow} --set teacher.file={list} -o reused.jsonl"));
    for other in ["second.jsonl", "reused.jsonl"] {
        assert_eq!(desk.read(other), desk.read("grown.jsonl"), "{other}");
    }
}

#[test]
fn labels_fit_a_list_to_classes_of_other_names() {
    let desk = desk();
    desk.write("rows.csv", reviews(0..200).replace("negative", "low").replace("positive", "high"));
    let train = "train rows.csv --label gold --backbone lexicon --set file=list.csv --save model";
    assert_eq!(desk.json(train)["cross_validation"]["accuracy"], 1.0);
    desk.refuses(&format!("{SCORE} --recipe teacher --classes low,high"), &["no words for"]);
    assert_eq!(desk.json("check lexicon")["passed"], true);
}

#[test]
fn a_missing_or_malformed_list_is_refused() {
    let (desk, score) = (desk(), format!("{SCORE} --recipe teacher -o out.csv"));
    desk.refuses(&score.replace("list.csv", "lost.csv"), &["no file lost.csv"]);
    desk.refuses(&score.replace("teacher.file", "file"), &["teacher.file"]);
    desk.refuses("score rows.csv --teacher list.csv", &["word list"]);
    desk.write("list.csv", LIST.replace("-2", "minus two"));
    desk.refuses(&score, &["list.csv, line 5", "minus two"]);
}

#[test]
fn a_negated_keyword_still_names_its_topic() {
    let desk = desk();
    desk.write("list.csv", "refund,billing\npassword,login\ncannot,login\n");
    desk.write("rows.csv", "text\nI did not get my refund.\nI cannot get in.\nHello there.\n");
    desk.ok(&format!(
        "{SCORE} --recipe teacher --classes billing,login,other --prefix t -o out.jsonl"
    ));
    let labels = Vec::from_iter(desk.rows("out.jsonl").iter().map(|row| row["t_label"].clone()));
    assert_eq!(labels, ["billing", "login", "other"]);
}

#[test]
fn of_two_classes_a_text_without_listed_words_gets_the_more_common() {
    let (desk, score) = (desk(), format!("{SCORE} --recipe teacher -o out.jsonl"));
    for (word, class) in [("good", "positive"), ("bad", "negative")] {
        desk.write("rows.csv", format!("text\nIt came on Monday.\nIt was {word}.\n"));
        let said = desk.ok(&score).err;
        assert!(said.contains("1 row was without any word that the model knows"), "{said}");
        assert_eq!(desk.rows("out.jsonl")[0]["sentiment_label"], class);
    }
    let foreign = String::from_iter((0..30).map(|day| format!("Tag {day} war gut.\n")));
    desk.write("rows.csv", format!("text\n{foreign}"));
    desk.refuses(&score, &["no word of the list"]);
}

#[test]
fn the_output_does_not_replace_the_list() {
    let desk = desk();
    desk.refuses(&format!("{SCORE} --recipe teacher -o list.csv"), &["also an input"]);
    assert_eq!(desk.read("list.csv"), LIST);
}
