//! Rows in and out of the binary: formats, several inputs, and answers as rows arrive.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::desk::{Desk, Said, assert_close, succeed};

#[test]
fn every_format_gives_the_same_scores_and_can_be_evaluated() {
    let desk = Desk::with_teacher();
    desk.ok("predict reviews.csv --model teacher -o plain.jsonl");
    for format in ["json", "parquet", "xlsx"] {
        desk.ok(&format!("predict reviews.csv --model teacher -o a.{format}"));
        assert_eq!(desk.accuracy(&format!("a.{format}")), desk.accuracy("plain.jsonl"));
        // Standard output takes the input's format.
        let mut again = desk.command(&format!("predict a.{format} --model teacher --prefix again"));
        succeed(again.stdout(File::create(desk.path("piped")).unwrap()));
        desk.ok(&format!("augment piped --format {format} --with swap --rate 0 -o b.jsonl"));
        for column in ["sentiment_score", "again_score"] {
            assert_eq!(
                desk.numbers("b.jsonl", column),
                desk.numbers("plain.jsonl", "sentiment_score")
            );
        }
    }
}

#[test]
fn several_files_are_one_corpus_and_several_columns_one_text() {
    let desk = Desk::new();
    desk.write("a.csv", "title,body\nLate again,The bus never came.\n,Only a body here.\n");
    desk.write("b.json", r#"[{"Title": "Only a title here."}]"#);
    desk.refuses("augment a.csv b.json --with swap", &["`title`, `body`", "--text"]);
    desk.refuses("augment a.csv b.json --with swap --text body", &["b.json", "`body`"]);
    desk.ok("augment a.csv b.json --with swap --rate 0 --text title,body -o c.jsonl");
    let texts: Vec<_> = desk.rows("c.jsonl").iter().map(|row| row["augmented"].clone()).collect();
    assert_eq!(
        texts,
        ["Late again\nThe bus never came.", "Only a body here.", "Only a title here."]
    );
}

#[test]
fn predict_answers_each_line_before_the_next_is_sent() {
    let desk = Desk::with_teacher();
    let lines = [
        r#"{"text":"the film was so good"}"#,
        r#"{"id":1.50,"text":"the plot was very dull"}"#,
        r#"{"id":3,"text":null}"#,
        r#"{"late":[1]}"#,
    ];
    desk.write("a.jsonl", lines.join("\n"));
    let whole = desk.ok("predict a.jsonl --model teacher").out;

    let mut command = desk.command("predict - --model teacher");
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
    assert_eq!(whole.lines().count(), lines.len());
    for (line, expected) in lines.iter().zip(whole.lines()) {
        stdin.write_all(format!("{line}\n").as_bytes()).unwrap();
        assert_eq!(answers.next().unwrap().unwrap(), expected);
    }
    stdin.write_all(b"not json\n").unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(Said::from(&output).err.contains("error: standard input, line 5"));
}

#[test]
fn predict_gives_a_pipe_the_numbers_of_a_file_in_any_format() {
    let desk = Desk::with_teacher();
    desk.ok("predict reviews.csv --model teacher -o a.jsonl");
    let piped = |name: &str, flags: &str| {
        let mut command = desk.command(&format!("predict - --model teacher {flags}"));
        succeed(command.stdin(File::open(desk.path(name)).unwrap())).out
    };
    desk.write("b.jsonl", piped("a.jsonl", "--prefix again"));
    assert_close(
        &desk.numbers("b.jsonl", "again_score"),
        &desk.numbers("a.jsonl", "sentiment_score"),
    );
    assert_eq!(piped("a.jsonl", "--prefix again --shard 1/3").lines().count(), 100);
    assert_eq!(piped("reviews.csv", ""), desk.ok("predict reviews.csv --model teacher").out);
}
